"""The comparison of a group's change with that of the other items.

`counts` has the number of a group's items with each of OUTCOMES along its first axis, and may hold many groups along
a second. `totals` has the same for the group and the other items together.
"""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalsite.dataset.columns import OUTCOMES
from evalsite.utils.string_arrays import IntegerArray

Counts = NDArray[Any]
_MAX_DIFFICULTY_RATIO = 4  # a baseline with few errors gives arbitrarily large ratios
_UNCHANGED_GROUP_WEIGHT = 0.8  # of a group and its complement, prefer the one that moved


class Contrast(NamedTuple):
    """How far the change of each group is from that of the other items."""

    z_score: NDArray[np.float64]  # decides whether a group is reported
    fit: NDArray[np.float64]  # ranks groups: a log-likelihood ratio, which falls if unaffected items are added


def count_outcomes(outcomes: IntegerArray) -> Counts:
    """Return how many of the codes `outcomes` stand for each of OUTCOMES. Any higher code is ignored."""
    return np.bincount(outcomes, minlength=len(OUTCOMES))[: len(OUTCOMES)]


def compute_contrast(counts: Counts, totals: Counts) -> Contrast:
    """Return the contrast of each group in `counts` with the other items in `totals`."""
    totals = totals.reshape(-1, *[1] * (counts.ndim - 1))
    size, change, discordance, accuracy = _compute_rates(counts)
    other_size, other_change, other_discordance, other_accuracy = _compute_rates(totals - counts)
    # An even change moves a group in proportion to the items that the baseline has correct, or to those that it has
    # wrong, or by anything between. So a group that is merely hard has no contrast.
    ratios = np.minimum([accuracy / other_accuracy, (1 - accuracy) / (1 - other_accuracy)], _MAX_DIFFICULTY_RATIO)
    even_changes = ratios * other_change
    excess = change - np.clip(change, even_changes.min(axis=0), even_changes.max(axis=0))
    # The pooled rate bounds the variance from below, since a small group may have no discordant item by chance.
    pooled = max(float(_compute_rates(totals)[2].item()), 1e-12)
    variance = np.maximum(discordance, pooled) / size + np.maximum(other_discordance, pooled) / other_size
    weight = np.where(abs(change) >= abs(other_change), 1, _UNCHANGED_GROUP_WEIGHT)
    fit = weight * excess**2 / (2 * pooled * (1 / size + 1 / other_size))
    return Contrast(abs(excess) / np.sqrt(variance), fit)


def _compute_rates(counts: Counts) -> tuple[NDArray[np.float64], ...]:
    """Return the size (never 0), the net change, the discordant share and the baseline's accuracy (never 0 or 1)."""
    both_correct, lost, gained, both_wrong = counts
    size = np.maximum(both_correct + lost + gained + both_wrong, 1e-9)
    return size, (gained - lost) / size, (gained + lost) / size, (both_correct + lost + 0.5) / (size + 1)


def get_critical_z_score(alpha: float, log_test_count: float) -> float:
    """Return the two-sided critical value at the level `alpha`, with Bonferroni's correction for `log_test_count`."""
    return -NormalDist().inv_cdf(alpha * math.exp(-log_test_count) / 2)
