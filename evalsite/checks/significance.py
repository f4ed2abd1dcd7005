"""Significance tests for the drops in many groups, corrected for multiple comparisons."""

from bisect import bisect_left

import numpy as np

from evalsite.measures.statistics import compute_sign_test_p_value
from evalsite.utils.string_arrays import IntegerArray, Mask

DEFAULT_ALPHA = 0.05
MIN_BASELINE_CORRECT_COUNT = 5  # of a label that fails for being never predicted
_MAX_NEVER_PREDICTED_ALPHA_SHARE = 0.5
_ROUNDING_TOLERANCE = 1e-12  # for a p-value that equals the threshold
_MAX_EXPONENT = 1000.0  # keeps 2 ** -n from underflowing


def get_tarone_threshold(changed_counts: IntegerArray, alpha: float) -> float:
    """Return `alpha` / K, for the smallest K such that at most K groups can reach p <= alpha / K (Tarone, 1990).

    `changed_counts` has each group's count n of lost and gained items. The group's smallest p-value is 2 ** -n.
    """
    min_p_values = np.sort(np.exp2(-np.minimum(changed_counts, _MAX_EXPONENT)))
    divisors = np.arange(1, len(min_p_values) + 2)
    testable_counts = np.searchsorted(min_p_values, alpha / divisors, side="right")
    return alpha / int(divisors[np.argmax(testable_counts <= divisors)])


def _is_significant(lost_count: int, gained_count: int, threshold: float) -> bool:
    return compute_sign_test_p_value(lost_count, gained_count) <= threshold * (1 + _ROUNDING_TOLERANCE)


def get_significant_mask(lost_counts: IntegerArray, gained_counts: IntegerArray, threshold: float) -> Mask:
    """Return whether the one-sided sign test of each group's `lost_counts` and `gained_counts` has p <= `threshold`."""
    counts = zip(lost_counts.tolist(), gained_counts.tolist(), strict=True)
    return np.array([_is_significant(lost, gained, threshold) for lost, gained in counts], bool)


def get_min_significant_loss(gained_count: int, threshold: float) -> int:
    """Return the smallest count of lost items that has p <= `threshold` against `gained_count`."""
    upper_bound = 1
    while not _is_significant(upper_bound, gained_count, threshold):
        upper_bound *= 2
    return bisect_left(range(upper_bound), True, key=lambda lost: _is_significant(lost, gained_count, threshold))


def get_never_predicted_minimum(
    item_counts: IntegerArray,
    correct_counts: IntegerArray,
    swap_count: int,
    no_false_positive_rate: float,
    alpha: float,
) -> tuple[int, float]:
    """Return how many correct items the baseline needs for a never-predicted label to fail, and the alpha that spends.

    The count is MIN_BASELINE_CORRECT_COUNT, unless an equally good system would often miss such a label altogether.
    That system loses `swap_count` of the baseline's correct items and gains as many, at random, and has no false
    positive for a label with probability `no_false_positive_rate`. The arrays are the baseline's, for each label.
    """
    wrong_counts = item_counts - correct_counts
    loss_rate, gain_rate = (min(swap_count / max(counts.sum(), 1), 1) for counts in (correct_counts, wrong_counts))
    probabilities = loss_rate**correct_counts * (1 - gain_rate) ** wrong_counts * no_false_positive_rate
    expected_label_counts = np.cumsum(np.bincount(correct_counts, probabilities)[::-1])[::-1]  # at each minimum
    min_correct_count = int(np.count_nonzero(expected_label_counts > alpha * _MAX_NEVER_PREDICTED_ALPHA_SHARE))
    min_correct_count = max(min_correct_count, MIN_BASELINE_CORRECT_COUNT)
    return min_correct_count, float(probabilities[correct_counts >= min_correct_count].sum())
