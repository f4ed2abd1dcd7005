"""Scores on different scales, and failure codes among scores."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_problem, get_error_message

import evalsite


def evaluate_scores(threshold, *systems, **options):
    table = pd.DataFrame(dict(zip(("old", "new"), systems, strict=False)))
    return evalsite.evaluate(table, list(table), match="given", threshold=threshold, **options)


@pytest.mark.parametrize("step", [1, -1], ids=["smaller_first", "larger_first"])
@pytest.mark.parametrize(
    ("smaller", "larger", "threshold"),
    [
        ([0.7, 0.95, 0.3, 0.6], [15, 80, 25, 40], 0.5),
        ([0.7, 0.95, 0.3, 0.6], [1, 1, 3, 1], 0.5),
        ([2, 5, 4, 1], [35, 85, 20, 60], 4),
        ([1, 1, 1, 1], [3, 5, 2, 4], 4),
    ],
)
def test_mixed_scales_are_rejected_in_either_order_until_score_range_is_declared(smaller, larger, threshold, step):
    systems = (smaller, larger)[::step]
    assert_problem(get_error_message(evaluate_scores, threshold, *systems), "mixed_scales", "score_range=")
    evaluate_scores(threshold, *systems, score_range=(0, 100))


def test_threshold_above_the_scale_is_rejected():
    assert_problem(get_error_message(evaluate_scores, 7, [0.2, 0.9]), "mixed_scales", 7, "score_range=")


@pytest.mark.parametrize(
    ("old", "new", "threshold"),
    [
        ([1, 2, 2, 1], [5, 4, 5, 3], 4),
        ([0.4, 0.98, 0.7, 0.1], [0.5, 1.04, 0.8, 0.2], 0.5),
        ([4, 9, 7, 10], [6, 14, 12, 8], 8),
        ([-0.2, -7.5, -1.1, -3], [-0.4, -31.5, -22.1, -2], -2),
    ],
)
def test_systems_on_one_scale_are_accepted(old, new, threshold):
    evaluate_scores(threshold, old, new)


def test_equal_systems_with_heavy_tailed_scores_are_accepted():
    for scores in np.random.default_rng(0).lognormal(size=(30, 2, 100)):
        evaluate_scores(1, *scores)


@pytest.mark.parametrize(
    ("scores", "threshold", "codes"),
    [([7, 9, 6, 8], 7, [-1, -2]), ([7, 9, 6, 8], 7, [-3]), ([0.4, 0.9], 0.5, [-2]), ([1, 1, 0], 0.5, [-1])],
)
def test_few_negative_integers_are_rejected_until_declared(scores, threshold, codes):
    values = scores * 4 + codes
    message = get_error_message(evaluate_scores, threshold, values)
    assert_problem(message, "score_out_of_range", "missing_values=", "score_range=")
    result = evaluate_scores(threshold, values, missing_values=codes)
    assert result.summary["systems"]["old"]["answered_count"] == len(scores) * 4
    evaluate_scores(threshold, values, score_range=(-3, 10))


@pytest.mark.parametrize(
    ("scores", "threshold"),
    [
        ([-0.3, -2, -1, -4.5], -1),
        ([0, -1, -2, -3], -1),
        ([3, -2, 0, 5], 0),
        ([2.5, -0.7, -2, 1.1], 1),
        (list(range(-2, 3)), 1),
        (list(range(-5, 11)), 3),
    ],
)
def test_negative_scales_are_accepted(scores, threshold):
    assert evaluate_scores(threshold, scores).summary["systems"]["old"]["answered_count"] == len(scores)
