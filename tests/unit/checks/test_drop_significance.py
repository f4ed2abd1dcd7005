"""The significance test that `--max-drop` applies to slices and labels."""

import re
import runpy

import numpy as np
import pandas as pd
import pytest
from helpers import EXAMPLE_FILES, ROOT, assert_problem, get_summary_text, run_evalsite
from scipy.stats import binomtest

import evalsite
from evalsite.checks.significance import get_min_significant_loss, get_tarone_threshold

SIMULATION = runpy.run_path(str(ROOT / "benchmarks/check_error_rates.py"))
Scenario, measure_failure_rate = SIMULATION["Scenario"], SIMULATION["measure_failure_rate"]
GROUP_CHECKS = [
    {"each": "slice", "max_drop": 0.02, "alpha": 0.05},
    {"measure": "recall", "max_drop": 0.02, "alpha": 0.05},
]


def build_table(*groups):
    """Each group is (label, slice, kept count, lost count, gained count). A wrong prediction is the label "rest"."""
    rows = [("rest", "rest", "rest", "rest")] * 1000
    for label, slice_name, kept_count, lost_count, gained_count in groups:
        predictions = [(label, label)] * kept_count + [(label, "rest")] * lost_count + [("rest", label)] * gained_count
        rows += [(label, slice_name, *pair) for pair in predictions]
    return pd.DataFrame(rows, columns=["expected_label", "source_group", "old", "new"])


def evaluate_table(table, checks=GROUP_CHECKS):
    return evalsite.evaluate(table, ["old", "new"], checks=checks)


def run_check(directory, table, *flags, status):
    table.to_csv(directory / "table.csv", index_label="item_id")
    column_flags = ["--predicted-column", "old", "--predicted-column", "new"]
    stdout = run_evalsite("check", directory / "table.csv", *column_flags, *flags, status=status).stdout
    return re.sub(r"\[([^]]*)\]\([^)]*\)|[*`\\]", r"\1", stdout)


@pytest.mark.parametrize(
    ("changed_counts", "divisor"),
    [([], 1), ([5], 1), ([5, 5], 2), ([6, 6, 6], 3), ([6] * 50, 4), ([30] * 7 + [4] * 900, 7), ([5000] * 3, 3)],
)
def test_tarone_threshold_counts_only_testable_groups(changed_counts, divisor):
    assert get_tarone_threshold(np.array(changed_counts, int), 0.05) == 0.05 / divisor


@pytest.mark.parametrize("seed", range(8))
def test_failed_labels_match_scipy(seed):
    rng = np.random.default_rng(seed)
    counts = {f"label{index}": (int(rng.integers(14)), int(rng.integers(3))) for index in range(15)}
    table = build_table(*((label, "rest", 40, *pair) for label, pair in counts.items()))
    divisor = next(k for k in range(1, 17) if sum(0.5 ** sum(pair) <= 0.05 / k for pair in counts.values()) <= k)
    expected_failed_labels = {
        label
        for label, (lost_count, gained_count) in counts.items()
        if lost_count > gained_count
        and binomtest(lost_count, lost_count + gained_count, alternative="greater").pvalue <= 0.05 / divisor
    }
    report = str(evaluate_table(table, GROUP_CHECKS[1:]))
    assert set(re.findall(r"^Failed .* (label\d+) ", report, re.MULTILINE)) == expected_failed_labels


@pytest.mark.parametrize(("gained_count", "threshold"), [(0, 0.05), (0, 0.0625), (3, 0.001), (400, 0.0001)])
def test_min_significant_loss_matches_scipy(gained_count, threshold):
    lost_count = get_min_significant_loss(gained_count, threshold)
    p_values = [binomtest(n, n + gained_count, alternative="greater").pvalue for n in (lost_count, lost_count - 1)]
    assert p_values[0] <= threshold < p_values[1]


def test_slices_and_labels_share_one_family():
    table = build_table(("cat", "chat", 20, 5, 0))  # p = 1/32, for the label and for the slice
    assert evaluate_table(table, GROUP_CHECKS[:1]).check_status == "failed"
    assert evaluate_table(table).check_status == "passed"


def test_significant_drop_within_bound_passes():
    assert evaluate_table(build_table(("cat", "chat", 980, 20, 0))).passed
    assert not evaluate_table(build_table(("cat", "chat", 979, 21, 0))).passed


def test_large_group_needs_significance_unless_alpha_is_one_or_absent(tmp_path):
    table = build_table(("cat", "chat", 170, 20, 10))
    stdout = run_check(tmp_path, table, "--max-drop", "0.02", status=0)
    # 22 lost against 10 gained has p = 0.02505, and 23 has 0.018. The threshold is 0.05 / 2.
    assert (
        "Past the bound, but not significant: the slice chat and the label cat. "
        "The smallest drop that the test could have detected in these is 6.5 points, in the slice chat.\n"
    ) in stdout
    run_check(tmp_path, table, "--max-drop", "0.02", "--alpha", "0.2", status=1)
    assert not evaluate_table(table, [{"each": "slice", "max_drop": 0.02}]).passed


def test_alpha_one_makes_every_bound_exact(tmp_path):
    table = build_table(("cat", "chat", 5, 2, 1), ("dog", "mail", 5, 2, 1))
    table.loc[0, "new"] = "unexpected"
    stdout = run_check(tmp_path, table, "--max-drop", "0.12", "--alpha", "1", status=1)
    assert "Failed: the slice chat, the slice mail, the label cat and the label dog." in stdout
    run_check(tmp_path, table, "--max-drop", "0.125", "--alpha", "1", status=0)


@pytest.mark.parametrize(("correct_count", "status"), [(5, "failed"), (4, "passed")])
def test_never_predicted_label_fails_from_five_correct_items(correct_count, status):
    table = build_table(("rare", "rest", 0, correct_count, 0), *((f"label{n}", "rest", 30, 6, 6) for n in range(9)))
    assert evaluate_table(table).check_status == status


@pytest.mark.parametrize("alpha_flags", [[], ["--alpha", "0.05"]])
def test_min_items_fails_small_label_with_zero_recall(tmp_path, alpha_flags):
    table = build_table(("rare", "rest", 0, 5, 0), *((f"label{n}", "rest", 30, 6, 6) for n in range(9)))
    table.loc[0, "new"] = "rare"
    stdout = run_check(tmp_path, table, "--max-drop", "0.02", "--min-items", "100", *alpha_flags, status=1)
    assert "Failed: the label rare." in stdout


@pytest.mark.parametrize(
    ("lost_count", "gained_count", "explanation"),
    [(12, 6, "chance could explain"), (12, 2, "chance is unlikely to explain")],
)
def test_overall_failure_reports_significance_and_p_value(lost_count, gained_count, explanation):
    result = evaluate_table(build_table(("cat", "chat", 50, lost_count, gained_count)), [{"max_drop": 0.001}])
    p_value = binomtest(lost_count, lost_count + gained_count, alternative="greater").pvalue
    assert result.check_status == "failed"
    assert f"and gained {gained_count}, which {explanation} (one-sided p: {p_value:.2g})." in get_summary_text(result)


@pytest.mark.parametrize("scenario", [(10, 150, 0.9, True), (77, 40, 0.7, True), (1000, 7, 0.5, False)])
def test_false_positive_rate_is_at_most_five_percent(scenario):
    assert measure_failure_rate(Scenario(*scenario), 300) <= 0.05


def test_simulated_regressions_are_detected():
    assert measure_failure_rate(Scenario(77, 40, 0.9, True, slice_drop=0.2), 50, ("slice", 0)) >= 0.9
    assert measure_failure_rate(Scenario(77, 7, 0.5, True, removed_label_correct_count=5), 50, ("label", 0)) == 1


@pytest.mark.parametrize(
    ("flags", "expected_values"),
    [
        (["--max-drop", "1"], ["--max-drop", '"1"', "1 point", "0.01"]),
        (["--max-drop", "2%"], ["--max-drop", '"2%"', "1 point", "0.01"]),
        (["--max-drop", "0.02", "--alpha", "0"], ["--alpha", '"0"', "5%", "0.05"]),
        (["--max-drop", "0.02", "--min-items", "-1"], ["--min-items", '"-1"', "integer"]),
    ],
)
def test_invalid_check_flag_value_is_rejected(flags, expected_values):
    """argparse reports these errors, so they have no problem code."""
    error_line = run_evalsite("check", *EXAMPLE_FILES, *flags, status=2).stderr.splitlines()[-1]
    assert all(value in error_line for value in expected_values), error_line


@pytest.mark.parametrize(("flag", "value"), [("--alpha", "0.1"), ("--min-items", "0")])
def test_alpha_and_min_items_require_max_drop(flag, value):
    stderr = run_evalsite("check", *EXAMPLE_FILES, "--min-match", "0.5", flag, value, status=2).stderr
    assert_problem(stderr, "unused_option", flag, "--max-drop")


def test_check_prints_intervals_and_names_unused_flags():
    flags = ["--min-match", "0.5", "--intervals", "--show", "text", "--slice", "source_group"]
    stdout = run_evalsite("check", *EXAMPLE_FILES, *flags).stdout
    assert "| 95% interval |" in stdout
    assert "No check depends on `--show` and `--slice`." in stdout
