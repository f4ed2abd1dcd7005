"""Baselines whose answers cannot show a drop, in each match mode."""

import pytest
from helpers import evaluate_labels, get_summary_text

CHECKS = [{"max_drop": 0.02}]
EXPECTED = ["yes", "no"] * 20


def flip_labels(correct_count):
    """Return EXPECTED with all but its first `correct_count` labels flipped."""
    return EXPECTED[:correct_count] + [{"yes": "no", "no": "yes"}[label] for label in EXPECTED[correct_count:]]


@pytest.mark.parametrize("match", ["exact", "normalized"])
def test_flipped_labels_make_check_inconclusive(match):
    result = evaluate_labels(EXPECTED, flip_labels(2), flip_labels(12), match=match, checks=CHECKS)
    assert result.check_status == "inconclusive"
    assert "A relabelling would fit baseline: it says" in get_summary_text(result)
    assert evaluate_labels(EXPECTED, flip_labels(30), flip_labels(32), match=match, checks=CHECKS).passed


@pytest.mark.parametrize("match", ["exact", "normalized"])
@pytest.mark.parametrize(("error_count", "status"), [(21, "inconclusive"), (20, "passed")])
def test_baseline_that_mostly_repeats_an_error_makes_check_inconclusive(match, error_count, status):
    baseline = ["rate limit exceeded"] * error_count + EXPECTED[error_count:]
    assert evaluate_labels(EXPECTED, baseline, flip_labels(30), match=match, checks=CHECKS).check_status == status


def test_constant_baseline_of_an_expected_label_is_compared():
    assert evaluate_labels(list("abcd") * 10, ["a"] * 40, list("abcd") * 10, checks=CHECKS).passed


def test_weak_baseline_is_compared_where_every_item_expects_one_label():
    baseline, candidate = ["comply"] * 30 + ["refuse"] * 10, ["comply"] * 5 + ["refuse"] * 35
    assert evaluate_labels(["refuse"] * 40, baseline, candidate, checks=[{"max_drop": 0.02}]).check_status == "passed"
