"""The bounds of checks, and the summary that `evalsite check` prints."""

import re

import pytest
from helpers import (
    EXAMPLE_FILES,
    SHARED_DATA_DIRECTORY,
    assert_problem,
    evaluate_labels,
    generate_inputs,
    get_error_message,
    get_summary_text,
    needs_shared,
    run_evalsite,
    write_file,
)
from scipy.stats import binom

from evalsite.measures.statistics import compute_sign_test_p_value

# Baseline: 8 of 10, with recall 4/5 for each label. Candidate: 7 of 10, with recall 5/5 and 2/5, and one item missing.
LABELS_AND_PREDICTIONS = ("a a a a a b b b b b", "a a a a b b b b b a", ["a"] * 5 + ["b", "b", "a", "a", None])


@pytest.mark.parametrize(
    ("check", "passed"),
    [
        ({"min": 0.7}, True),
        ({"min": 0.7000001}, False),
        ({"min": 0.8, "system": "baseline"}, True),
        ({"max": 0.69}, False),
        ({"max_drop": 0.1}, True),  # in floats, 0.8 - 0.7 > 0.1
        ({"max_drop": 0.099}, False),
        ({"measure": "coverage", "min": 0.9}, True),
        ({"measure": "coverage", "max_drop": 0}, False),
        ({"measure": "recall", "max_drop": 0.4}, True),
        ({"measure": "recall", "min": 0.5}, False),
        ({"measure": "precision", "min": 0.7}, True),
        ({"measure": "precision", "min": 0.72}, False),
        ({"measure": "baseline_only", "max": 2}, True),
        ({"measure": "baseline_only", "each": "label", "max": 1}, False),
        ({"measure": "recall", "min": 0, "min_items": 6}, False),  # no label has min_items items
    ],
)
def test_bounds_are_exact(check, passed):
    assert evaluate_labels(*LABELS_AND_PREDICTIONS, missing="incorrect", checks=[check]).passed is passed


@pytest.mark.parametrize("check", [{"min": 0}, {"max_drop": 1, "min_items": 1}])
def test_undefined_ratio_fails_check(check):
    result = evaluate_labels("a b", "a b", "a a", checks=[{"measure": "precision", **check}])
    assert not result.passed
    assert "not defined" in result._repr_html_()


@pytest.mark.parametrize(
    ("check", "code", "values"),
    [
        ({"max_drop": 0.1}, "check_needs_baseline", []),
        ({"each": "slice", "min": 0}, "check_needs_slices", []),
        ({"system": "base", "min": 0}, "unknown_system", ['"base"', '"baseline"']),
    ],
)
def test_inapplicable_check_raises_error(check, code, values):
    assert_problem(get_error_message(lambda: evaluate_labels("a", "a", checks=[check]).passed), code, *values)


def test_max_drop_reports_injected_slice_and_label_regressions(tmp_path):
    files = generate_inputs(tmp_path, 100_000, 10)
    stdout = run_evalsite(
        "check", *files, "--max-drop", "0.02", "--site-url", "https://example.org/r", status=1, cwd=tmp_path
    ).stdout
    assert get_failed_groups(stdout) == ["`source_group`: forum", "label_3", "label_9"]
    assert "(https://example.org/r/evidence/index.html#source_group=forum&candidate_status=correct)" in stdout
    assert not (tmp_path / "output").exists()


def test_min_items_applies_exact_bound_to_large_groups():
    flags = ["--max-drop", "0.02", "--min-match", "0.8"]
    assert (
        "not significant: the slice phone and the label privacy" in run_evalsite("check", *EXAMPLE_FILES, *flags).stdout
    )
    assert run_evalsite("check", *EXAMPLE_FILES, *flags, "--min-items", "100").stdout.count("| Not checked |") == 2
    for alpha_flags in ([], ["--alpha", "0.01"]):
        stdout = run_evalsite("check", *EXAMPLE_FILES, *flags, "--min-items", "20", *alpha_flags, status=1).stdout
        assert get_failed_groups(stdout) == ["`source_group`: phone"]


def test_check_command_requires_checks():
    assert_problem(run_evalsite("check", *EXAMPLE_FILES, status=2).stderr, "no_checks")


def test_report_shows_check_status(tmp_path):
    run_evalsite("render", *EXAMPLE_FILES, "--min-match", "0.9", "--pdf", "--out", tmp_path)
    assert "Not every check passed" in (tmp_path / "index.html").read_text()
    run_evalsite("verify", tmp_path)


def run_check(directory, rows, *flags, status):
    """Return stdout. Each of `rows` is (item count, expected label, slice, old prediction, new prediction)."""
    table = [row for item_count, *row in rows for _ in range(item_count)]
    header = ["item_id", "expected_label", "source_group", "old", "new"]
    path = write_file(directory / "table.csv", [header, *([index, *row] for index, row in enumerate(table))])
    return run_evalsite(
        "check", path, "--predicted-column", "old", "--predicted-column", "new", *flags, status=status
    ).stdout


def get_failed_groups(stdout):
    return [line.split(" | ")[2] for line in stdout.splitlines() if line.startswith("| **Failed**")]


def get_first_line(stdout):
    return re.sub(r"\[([^]]*)\]\([^)]*\)|[*`\\]", r"\1", stdout.splitlines()[0])


def test_max_drop_excludes_items_without_baseline_prediction(tmp_path):
    rows = [(800, "a", "g", "a", "a"), (24, "b", "g", "b", "b"), (5, "b", "g", "b", "a"), (20, "a", "g", "", "a")]
    stdout = run_check(tmp_path, rows, "--max-drop", "0.005", "--missing", "incorrect", "--alpha", "1", status=1)
    assert get_failed_groups(stdout)[0] == "all items (that old answered)"
    assert "| `source_group`: g (that old answered) |" in stdout
    assert "On the 829 items that old answered: from 100.0% to 99.4% for new." in get_first_line(stdout)
    assert "Missing answers: 20 of 849 from old" in get_first_line(stdout)
    assert "[824](evidence/index.html#old_status=correct&old_status=wrong&old_status=unlisted&new_status=" in stdout


def build_correct_rows(label_count, items_per_label):
    return [(items_per_label, f"label{index}", "g", f"label{index}", f"label{index}") for index in range(label_count)]


def test_max_drop_reports_small_label_with_zero_recall(tmp_path):
    rows = [*build_correct_rows(76, 20), (19, "rare", "g", "rare", "label0"), (1, "rare", "g", "label0", "label0")]
    stdout = run_check(tmp_path, rows, "--max-drop", "0.02", status=1)
    assert get_failed_groups(stdout) == ["rare"]
    assert get_first_line(stdout) == "Not every check passed. Failed: the label rare."
    assert "and never predicted |" in stdout


@pytest.mark.parametrize(
    ("group_count", "kept_count", "lost_count", "gained_count", "passed"),
    [
        (1, 5, 5, 0, False),  # p = 1/32
        (2, 5, 5, 0, True),  # p = 1/32 exceeds the threshold 0.05 / 2
        (2, 5, 6, 0, False),
        (1, 5, 6, 1, True),  # p = 8/128
        (1, 5, 7, 1, False),  # p = 9/256
        (50, 0, 5, 0, False),  # the correct count drops from 5 to 0
        (50, 0, 4, 0, True),
    ],
)
def test_small_group_fails_on_significant_sign_test_or_zero_recall(
    group_count, kept_count, lost_count, gained_count, passed
):
    other_labels = [f"other{index}" for index in range(group_count - 1)] + ["big"] * 100
    expected = ["x"] * (kept_count + lost_count + gained_count) + other_labels
    old, new = (
        ["x"] * (kept_count + lost_count) + ["big"] * gained_count,
        ["x"] * kept_count + ["big"] * lost_count + ["x"] * gained_count,
    )
    checks = [{"measure": "recall", "max_drop": 0.02, "min_items": 100}]
    assert evaluate_labels(expected, old + other_labels, new + other_labels, checks=checks).passed is passed


@pytest.mark.parametrize(
    ("lost_count", "gained_count"), [(0, 0), (1, 0), (7, 1), (30, 12), (400, 350), (3, 9), (0, 4), (150_000, 149_000)]
)
def test_sign_test_p_value_matches_scipy(lost_count, gained_count):
    assert compute_sign_test_p_value(lost_count, gained_count) == pytest.approx(
        binom.sf(lost_count - 1, lost_count + gained_count, 0.5)
    )


def test_max_drop_detects_large_precision_drop_of_small_label():
    checks = [{"measure": "precision", "max_drop": 0.02, "min_items": 100}]
    expected = ["x"] * 5 + ["big"] * 200
    assert not evaluate_labels(expected, expected, ["x"] * 35 + ["big"] * 170, checks=checks).passed
    assert evaluate_labels(expected, expected, ["x"] * 7 + ["big"] * 198, checks=checks).passed


def test_drops_of_groups_below_min_items_are_listed_with_counts(tmp_path):
    rows = [*build_correct_rows(3, 200), (8, "rare", "g", "rare", "rare"), (2, "rare", "g", "rare", "label0")]
    stdout = run_check(tmp_path, rows, "--max-drop", "0.02", "--min-items", "100", status=0)
    [line] = [line for line in stdout.splitlines() if line.startswith("| Too small to judge")]
    assert "rare | from 100.0% to 80.0% (10 of 10, then 8 of 10)" in get_first_line(line)
    assert "Too small to judge: 1 label, of which 1 fell" in get_first_line(stdout)


@pytest.mark.parametrize("extra_flags", [[], ["--min-match", "0"]])
def test_baseline_without_predictions_is_inconclusive(tmp_path, extra_flags):
    files = [
        EXAMPLE_FILES[0],
        *(write_file(tmp_path / f"{name}.csv", "item_id,predicted_label\n") for name in ("old", "new")),
    ]
    stdout = run_evalsite("check", *files, "--match", "normalized", "--max-drop", "0", *extra_flags, status=1).stdout
    assert get_first_line(stdout).startswith("Inconclusive. Most items were not compared: old answered 0 of 94.")
    assert "Missing answers: 94 of 94 from old and 94 of 94 from new" in get_first_line(stdout)


def test_slice_without_baseline_predictions_is_skipped(tmp_path):
    rows = [(200, "a", "g", "a", "a"), (200, "a", "added", "", "a")]
    stdout = run_check(tmp_path, rows, "--max-drop", "0", "--missing", "incorrect", status=0)
    assert "Not judged, since old answered none of their items: 1 slice" in get_first_line(stdout)


@pytest.mark.parametrize("flags", [["--match", "normalized"], ["--match", "normalized", "--min-items", "500"]])
def test_free_text_items_are_grouped_by_expected_answer(tmp_path, flags):
    rows = [(9850, "no", "g", "no", "no"), (100, "yes", "g", "yes", "no"), (50, "Yes", "g", "yes", "no")]
    stdout = run_check(tmp_path, rows, "--max-drop", "0.02", *flags, status=1)
    assert get_failed_groups(stdout) == ["yes"]
    assert "[150](evidence/index.html#expected_label=yes&expected_label=Yes)" in stdout
    assert "Failed: the answer yes" in get_first_line(stdout)


def test_summary_of_1000_labels_and_30_systems_fits_github_comment_limit(tmp_path):
    labels = [f"n{index:08}_a_label_with_a_long_name" for index in range(1000)]
    header = ["item_id", "expected_label", *(f"system_{index}" for index in range(30))]
    rows = [
        [index, labels[index % 1000], labels[index % 1000], *[labels[index % 1000 if index % 2 else index % 7]] * 29]
        for index in range(6000)
    ]
    column_flags = [argument for name in header[2:] for argument in ("--predicted-column", name)]
    flags = ["--max-drop", "0.02", "--site-url", "https://example.org/reports/pull/1234"]
    stdout = run_evalsite(
        "check", write_file(tmp_path / "t.csv", [header, *rows]), *column_flags, *flags, status=1
    ).stdout
    assert len(stdout) < 50_000  # GitHub limits a comment to 65,536 characters
    assert len(stdout.splitlines()) < 50
    assert len(get_first_line(stdout)) < 600


@needs_shared
@pytest.mark.parametrize(
    ("system", "failed_labels"),
    [("characters", set()), ("naive_bayes", {"card_acceptance", "contactless_not_working"})],
)
def test_max_drop_on_banking77_fails_regressions_but_not_sampling_noise(system, failed_labels):
    files = [
        SHARED_DATA_DIRECTORY / "banking77" / name
        for name in ("items.jsonl", "words_predictions.csv", f"{system}_predictions.csv")
    ]
    stdout = run_evalsite("check", *files, "--max-drop", "0.02", status=1 if failed_labels else 0).stdout
    assert failed_labels <= set(get_failed_groups(stdout))
    assert all(label in get_first_line(stdout) for label in failed_labels)


def test_items_with_same_accepted_answers_are_grouped():
    expected, checks = [["false", "no"]] * 300 + [["true", "yes"]] * 5, [{"measure": "recall", "max_drop": 0.02}]
    assert not evaluate_labels(
        expected, ["no"] * 300 + ["yes"] * 5, ["no"] * 305, match="normalized", checks=checks
    ).passed


def test_max_drop_does_not_pass_if_both_systems_have_zero_correct():
    checks = [{"max_drop": 0}]
    assert not evaluate_labels("A B", "A. B.", "A. A.", match="normalized", checks=checks).passed
    assert evaluate_labels("A B", "A. B.", "A A", match="normalized", checks=checks).passed


def test_summary_names_failed_group_of_each_system():
    result = evaluate_labels("a b", "a b", "b b", "a a", checks=[{"measure": "recall", "max_drop": 0}])
    assert "Failed: the label a for candidate and the label b for third." in get_summary_text(result)
