"""Significance tests and confidence intervals.

Importing SciPy would take longer than most builds, so they are implemented here, and the tests compare them with it.
"""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np

_Z_95 = NormalDist().inv_cdf(0.975)  # the critical value of a two-sided 95% interval


@lru_cache(1 << 14)  # among many small groups, most have the same counts
def compute_sign_test_p_value(lost: int, gained: int) -> float:
    """Return the one-sided p-value P(X >= `lost`) for X ~ Binomial(`lost` + `gained`, 1/2)."""
    if lost < gained:
        return 1 - compute_sign_test_p_value(gained + 1, lost - 1) if lost else 1.0
    changed = lost + gained
    log_pmf = math.lgamma(changed + 1) - math.lgamma(lost + 1) - math.lgamma(gained + 1) - changed * math.log(2)
    # P(X = k) / P(X = lost), for each k > lost.
    tail_ratios = np.cumprod(np.arange(gained, 0, -1) / np.arange(lost + 1, changed + 1))
    return min(math.exp(log_pmf) * (1 + math.fsum(tail_ratios.tolist())), 1.0)


def compute_mcnemar_p_value(gained: int, lost: int) -> float:
    """Return the exact two-sided p-value of McNemar's test for the discordant counts `gained` and `lost`."""
    return 1.0 if abs(gained - lost) <= 1 else 2 * compute_sign_test_p_value(max(gained, lost), min(gained, lost))


def compute_wilson_interval(correct: int, total: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval of the proportion `correct` / `total`."""
    center, denominator = correct + _Z_95**2 / 2, total + _Z_95**2
    half_width = _Z_95 * math.sqrt(correct * (total - correct) / total + _Z_95**2 / 4)
    return (
        (center - half_width) / denominator if correct else 0.0,
        (center + half_width) / denominator if correct < total else 1.0,
    )


def compute_newcombe_interval(gained: int, lost: int, both_correct: int, both_wrong: int) -> tuple[float, float]:
    """Return the 95% interval of the paired difference (`gained` - `lost`) / total, by method 10 of Newcombe (1998)."""
    total = gained + lost + both_correct + both_wrong
    candidate_correct = both_correct + gained
    baseline_correct = both_correct + lost
    determinant = both_correct * both_wrong - gained * lost
    margin_product = candidate_correct * (total - candidate_correct) * baseline_correct * (total - baseline_correct)
    corrected_determinant = max(determinant - total / 2, 0) if determinant > 0 else determinant
    correlation = corrected_determinant / math.sqrt(margin_product) if margin_product else 0

    def combine_errors(first: float, second: float) -> float:
        return math.sqrt(max(first**2 + second**2 - 2 * correlation * first * second, 0))

    candidate_low, candidate_high = compute_wilson_interval(candidate_correct, total)
    baseline_low, baseline_high = compute_wilson_interval(baseline_correct, total)
    candidate_rate, baseline_rate = candidate_correct / total, baseline_correct / total
    difference = (gained - lost) / total
    return (
        difference - combine_errors(candidate_rate - candidate_low, baseline_high - baseline_rate),
        difference + combine_errors(candidate_high - candidate_rate, baseline_rate - baseline_low),
    )
