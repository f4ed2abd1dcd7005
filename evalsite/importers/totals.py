"""Compare the per-sample scores with the total that the harness logged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from evalsite.importers.choices import match_task_pattern
from evalsite.importers.log import ImportOptions, Log, raise_log_error

_FLOAT32_TOLERANCE = 1e-6
_MIN_ROUNDING_DIGITS = 2


@dataclass(frozen=True)
class Total:
    """An aggregate score that the harness logged, such as accuracy."""

    name: str
    value: float
    is_mean: bool  # False for an aggregation that the task defines, which need not equal the mean of the scores

    def is_mean_of(self, scores: Sequence[float]) -> bool:
        """Return whether `value` equals the mean of `scores`, allowing for rounding and for a percentage."""
        if not scores:
            return False
        mean = math.fsum(scores) / len(scores)
        tolerance = _FLOAT32_TOLERANCE * max(1, abs(self.value))
        # A total that is exactly k / len(scores) was not rounded, however few digits it has.
        if not math.isclose(score_sum := self.value * len(scores), round(score_sum)):
            digit_count = -int(Decimal(repr(self.value)).as_tuple().exponent)
            tolerance += 0.5 * 10 ** -max(digit_count, _MIN_ROUNDING_DIGITS)
        is_percentage = self.value > 1 >= max(scores)
        return abs(mean * (100 if is_percentage else 1) - self.value) <= tolerance


def is_finite_number(value: object) -> bool:
    """Return whether `value` is an int or a finite float."""
    return isinstance(value, int | float) and math.isfinite(value)


def describe_difference(total: Total, scores: Sequence[float]) -> str:
    """Return the report's remark on a `total` that is not the mean of `scores`."""
    mean = math.fsum(scores) / max(len(scores), 1)
    return f"has a mean score of {mean:.6g}, but the harness logged {total.name} = {total.value:.6g}"


def record_difference(log: Log, total: Total, scores: Sequence[float], options: ImportOptions, remedy: str) -> Log:
    """Return `log` with a remark that `total` is not the mean of `scores`.

    Raise `EvalsiteError` with `remedy` unless `total` is a custom aggregation or `options` ignores the task's total.
    """
    difference = describe_difference(total, scores)
    if not total.is_mean:
        return replace(log, remarks=(*log.remarks, f"{difference}, which is a custom aggregation"))
    if not any(match_task_pattern(pattern, log.info.task_names) for pattern in options.ignored_totals):
        remedy += " To import the scores for a report only, use --ignore-total TASK; `evalsite check` then cannot pass."
        raise_log_error(log.info.path, difference, remedy.strip(), code="total_mismatch")
    return replace(log, remarks=(*log.remarks, difference), has_total_mismatch=True)


def describe_truncation(sample_count: int, expected_count: int) -> str:
    """Return the report's remark on a log that has only `sample_count` of `expected_count` samples."""
    return f"has {sample_count:,} of the {expected_count:,} samples that the harness counted"
