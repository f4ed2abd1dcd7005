"""The formulas that turn counts and sums into a measure's value, and the formatting of that value."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from evalsite.measures import statistics
from evalsite.utils.string_arrays import IntegerArray

NOT_DEFINED = "not defined"
_MIN_SHOWN_P_VALUE = 0.0001


@dataclass(frozen=True)
class Formula:
    """A function of operands, each of which is the row count of a selection or the sum of a column over one."""

    kind: str  # its name in claims.json
    roles: tuple[str, ...]  # the names of its operands in claims.json
    # From the operands, as scalars or arrays, to (numerator, denominator). A denominator of 0 means undefined.
    compute_quotient: Callable[..., tuple[Any, Any]]
    format_value: Callable[[Fraction], str]
    linked_operands: tuple[int, ...] = (0,)  # a claim's link opens the union of the selections at these indices
    is_count: bool = False
    is_label_average: bool = False  # each operand is an array with an entry for each label

    def to_json_number(self, numerator: Any, denominator: Any) -> float | None:
        """Return `numerator` / `denominator` as an int for a count, otherwise a float, or None if it is undefined."""
        if not denominator:
            return None
        return int(numerator) if self.is_count else float(numerator / denominator)


def to_exact_sum(total: float) -> Fraction:
    """Round `total` to 12 significant digits, so that ten scores of 0.7 meet a bound of 0.7 despite float error."""
    return Fraction(f"{total:.12g}")


def format_percent_number(ratio: Fraction) -> str:
    """Format 100 * `ratio` with one decimal, or with more if 0 < `ratio` < 1 would round to 0 or 100."""
    decimals = 1
    while (scaled := int(ratio * 100 * 10**decimals + Fraction(1, 2))) in (0, 100 * 10**decimals) and 0 < ratio < 1:
        decimals += 1
    return f"{scaled // 10**decimals}.{scaled % 10**decimals:0{decimals}}"


def _format_sign(value: Fraction) -> str:
    if not value:
        return ""
    return "+" if value > 0 else "−"


def _format_percent(value: Fraction) -> str:
    return f"{format_percent_number(value)}%"


def _format_points(value: Fraction) -> str:
    return f"{_format_sign(value)}{format_percent_number(abs(value))} points"


def _format_decimal(value: Fraction) -> str:
    """Format `value` with three decimals, rounding half away from zero as percentages and the explorer do."""
    thousandths = int(abs(value) * 1000 + Fraction(1, 2))
    return f"{'−' if value < 0 and thousandths else ''}{thousandths // 1000:,}.{thousandths % 1000:03}"


def _format_p_value(value: Fraction) -> str:
    return f"<{_MIN_SHOWN_P_VALUE}" if value < _MIN_SHOWN_P_VALUE else f"{float(value):#.2g}"


def _compute_mean_ratio(
    numerators: IntegerArray, denominators: IntegerArray, weights: IntegerArray | int = 1
) -> tuple[Fraction, int]:
    """Return the exact weighted mean of the ratios that are defined, as (weighted sum, total weight)."""
    weights = np.where(denominators > 0, weights, 0)
    # Fraction arithmetic is slow and few denominators are distinct, so ratios that share one are added as integers.
    unique_denominators, inverse_indices = np.unique(denominators, return_inverse=True)
    numerator_sums = np.zeros(len(unique_denominators), np.int64)
    np.add.at(numerator_sums, inverse_indices, numerators * weights)
    ratios = zip(numerator_sums.tolist(), unique_denominators.tolist(), strict=True)
    terms = (Fraction(numerator, denominator) for numerator, denominator in ratios if denominator)
    return sum(terms, Fraction(0)), int(weights.sum())


def _compute_f1(correct: Any, expected: Any, predicted: Any) -> tuple[Any, Any]:
    return 2 * correct, expected + predicted


def _make_label_average(roles: tuple[str, ...], compute_quotient: Callable[..., tuple[Fraction, int]]) -> Formula:
    return Formula("mean", roles, compute_quotient, _format_percent, linked_operands=(1,), is_label_average=True)


def _make_wilson_bound(endpoint_index: int) -> Formula:
    return Formula(
        kind="bound",
        roles=RATIO.roles,
        compute_quotient=lambda *counts: (statistics.compute_wilson_interval(*counts)[endpoint_index], 1),
        format_value=_format_percent,
    )


def _make_newcombe_bound(endpoint_index: int) -> Formula:
    return Formula(
        kind="bound",
        roles=("gained", "lost", "both_correct", "both_wrong"),
        compute_quotient=lambda *counts: (statistics.compute_newcombe_interval(*counts)[endpoint_index], 1),
        format_value=_format_points,
        linked_operands=(1, 0),
    )


COUNT = Formula("count", ("items",), lambda count: (count, 1), lambda value: f"{int(value):,}", is_count=True)
RATIO = Formula(
    "ratio", ("numerator", "denominator"), lambda numerator, denominator: (numerator, denominator), _format_percent
)
SUM = Formula("sum", ("items",), COUNT.compute_quotient, _format_decimal)
MEAN = Formula("mean_score", ("summed", "denominator"), RATIO.compute_quotient, _format_decimal)
DIFFERENCE = Formula(
    kind="difference",
    roles=("gained", "lost"),
    compute_quotient=lambda gained, lost: (gained - lost, 1),
    format_value=lambda value: f"{_format_sign(value)}{abs(int(value)):,}",
    linked_operands=(1, 0),
    is_count=True,
)
RATIO_DIFFERENCE = Formula(
    kind="ratio_difference",
    roles=("gained", "lost", "denominator"),
    compute_quotient=lambda gained, lost, item_count: (gained - lost, item_count),
    format_value=_format_points,
    linked_operands=(1, 0),
)
F1 = Formula("f1", ("correct", "expected", "predicted"), _compute_f1, _format_percent, linked_operands=(1,))
MACRO_F1 = _make_label_average(F1.roles, lambda *counts: _compute_mean_ratio(*_compute_f1(*counts)))
WEIGHTED_F1 = _make_label_average(
    F1.roles, lambda *counts: _compute_mean_ratio(*_compute_f1(*counts), weights=counts[1])
)
MEAN_RECALL = _make_label_average(("correct", "expected"), _compute_mean_ratio)
WILSON_LOW, WILSON_HIGH = _make_wilson_bound(0), _make_wilson_bound(1)
NEWCOMBE_LOW, NEWCOMBE_HIGH = _make_newcombe_bound(0), _make_newcombe_bound(1)
MCNEMAR = Formula(
    kind="p_value",
    roles=DIFFERENCE.roles,
    compute_quotient=lambda gained, lost: (statistics.compute_mcnemar_p_value(gained, lost), 1),
    format_value=_format_p_value,
    linked_operands=(1, 0),
)
SIGN_TEST = replace(
    MCNEMAR, compute_quotient=lambda gained, lost: (statistics.compute_sign_test_p_value(lost, gained), 1)
)
