"""A `max_drop` without a measure also bounds the mean of scores from 0 to 1."""

import pandas as pd
import pytest
from helpers import get_summary_text, run_evalsite

import evalsite

OLD, NEW = [1, 0.8, 0.75, 0.9] * 5, [1, 0.2, 0.25, 0.3] * 5


def evaluate_scores(old, new, *checks, threshold=1):
    table = pd.DataFrame({"old": old, "new": new})
    return evalsite.evaluate(table, ["old", "new"], match="given", threshold=threshold, checks=list(checks))


def test_mean_score_drop_fails_max_drop_flag(tmp_path):
    pd.DataFrame({"old": OLD, "new": NEW}).to_csv(tmp_path / "t.csv", index_label="item_id")
    flags = ["--match", "given", "--threshold", "1", "--correct-column", "old", "--correct-column", "new"]
    assert (
        "Mean score of new" in run_evalsite("check", tmp_path / "t.csv", *flags, "--max-drop", "0.02", status=1).stdout
    )


def test_mean_score_drop_fails_plan_check_and_site_verifies(tmp_path):
    result = evaluate_scores(OLD, NEW, {"max_drop": 0.02})
    assert result.check_status == "failed"
    run_evalsite("verify", result.build(tmp_path))


@pytest.mark.parametrize("new", [OLD, OLD[::-1], [1, 0.79, 0.74, 0.89] * 5])
def test_mean_score_within_bound_passes(new):
    assert evaluate_scores(OLD, new, {"max_drop": 0.02}).passed


@pytest.mark.parametrize(
    "checks",
    [
        [{"measure": "match_fraction", "max_drop": 0.02}],
        [{"max_drop": 0.02}, {"measure": "mean_score", "max_drop": 0.5}],
    ],
)
def test_named_measure_takes_precedence(checks):
    assert evaluate_scores(OLD, NEW, *checks).passed


@pytest.mark.parametrize(("old", "new", "threshold"), [([5, 3], [4, 2], 4), ([1, 0], [1, 0], 1)])
def test_mean_of_binary_scores_or_of_another_scale_is_not_checked(old, new, threshold):
    result = evaluate_scores(old, new, {"max_drop": 0.02}, threshold=threshold)
    assert result.passed
    assert "Mean score of new may drop" not in get_summary_text(result)
