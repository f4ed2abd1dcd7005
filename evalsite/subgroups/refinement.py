"""The exact stage, on all rows: fit a proposed rule's bounds, drop its needless conditions, and test what is left."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalsite.dataset.columns import OUTCOMES
from evalsite.subgroups.features import Condition
from evalsite.subgroups.masks import ConditionMasks
from evalsite.subgroups.statistics import Counts, compute_contrast, count_outcomes, get_critical_z_score
from evalsite.utils.string_arrays import IntegerArray

_CONDITION_ALPHA = 0.05  # the level at which each condition must sharpen the rule of the others
_ROUNDNESS_WEIGHT = 1.5  # the fit overstates the log-likelihood of a subgroup by about this factor
_MAX_BOUND_DIGITS = 8
_MIN_MAGNITUDE = 1e-290  # a smaller rounding step would underflow


class RefinedRule(NamedTuple):
    """A significant conjunction of `conditions`."""

    conditions: list[Condition]
    score: float  # its fit, less a penalty for the number of rules like it


def refine_rule(
    rule: Sequence[Condition], masks: ConditionMasks, outcomes: IntegerArray, alpha: float
) -> RefinedRule | None:
    """Return the refined `rule`, or None if it is not significant at the level `alpha`.

    `outcomes` has each row's code, which is beyond OUTCOMES for a row to ignore.
    """

    def count_rule_outcomes(conditions: Sequence[Condition]) -> Counts:
        return count_outcomes(outcomes.compress(masks.get_mask(conditions)))

    rule, totals = list(rule), count_rule_outcomes([])
    while True:
        for index, condition in enumerate(rule):
            if condition.kind in ("min", "max"):
                mask = masks.get_mask(rule[:index] + rule[index + 1 :]) & (outcomes < len(OUTCOMES))
                rule[index] = _fit_bound(condition, masks.get_numbers(condition.column)[mask], outcomes[mask], totals)
        counts = count_rule_outcomes(rule)
        if len(rule) == 1 or (index_to_drop := _find_needless_condition(rule, counts, count_rule_outcomes)) is None:
            break
        del rule[index_to_drop]
    # The two bounds of a range were one choice.
    choices = {(column, None if kind in ("min", "max") else value): count for column, kind, value, count in rule}
    z_score, fit = map(float, compute_contrast(counts, totals))
    log_test_count = sum(choices.values()) - math.log(math.factorial(len(choices)))
    is_significant = z_score >= get_critical_z_score(alpha, log_test_count)
    return RefinedRule(rule, fit - log_test_count) if is_significant else None


def _find_needless_condition(
    rule: list[Condition], counts: Counts, count_rule_outcomes: Callable[[Sequence[Condition]], Counts]
) -> int | None:
    """Return the index of the weakest condition, if the rows that it excludes change like those in `counts`."""
    margins = [
        float(compute_contrast(counts, count_rule_outcomes(rule[:index] + rule[index + 1 :])).z_score)
        - get_critical_z_score(_CONDITION_ALPHA, condition.log_test_count)
        for index, condition in enumerate(rule)
    ]
    return int(np.argmin(margins)) if min(margins) < 0 else None


def _fit_bound(bound: Condition, numbers: NDArray[np.float64], outcomes: IntegerArray, totals: Counts) -> Condition:
    """Return `bound` at the number that fits best, with a preference for round numbers.

    `numbers` and `outcomes` are those of the rows that meet the rule's other conditions.
    """
    sign = -1.0 if bound.kind == "min" else 1.0  # a lower bound is an upper bound on the negated numbers
    is_finite = np.isfinite(numbers)
    limits, codes = np.unique(sign * numbers[is_finite], return_inverse=True)
    cells = outcomes[is_finite].astype(np.intp) * len(limits) + codes
    counts = np.bincount(cells, minlength=len(OUTCOMES) * len(limits)).reshape(len(OUTCOMES), -1).cumsum(axis=1)
    fits = compute_contrast(counts, totals).fit
    best_limit = float(limits[fits.argmax()])
    scores: dict[float, float] = {}
    magnitude = math.floor(math.log10(max(abs(limits[0]), abs(limits[-1]), _MIN_MAGNITUDE)))
    for digits, scale in product(range(-magnitude, _MAX_BOUND_DIGITS - magnitude), (1, 2)):
        step = 10.0**-digits / scale  # a power of ten, or half of one
        limit = round(round(best_limit / step) * step, digits + 1)
        start, index, stop = np.searchsorted(limits, [limit - step / 2, limit, limit + step / 2], "right") - 1
        if index >= 0:  # the prior of a round number is the count of the values that round to it
            scores.setdefault(limit, fits[index] + _ROUNDNESS_WEIGHT * math.log(max(stop - start, 1)))
    scores.setdefault(best_limit, fits.max())
    return bound._replace(value=sign * max(scores, key=scores.__getitem__) + 0.0)
