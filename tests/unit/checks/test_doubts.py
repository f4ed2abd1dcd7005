"""Doubts make a check inconclusive, and remarks on suspect values do not."""

import re

import pandas as pd
import pytest
from helpers import (
    SHARED_DATA_DIRECTORY,
    assert_problem,
    evaluate_labels,
    extract_pdf_text,
    get_error_message,
    get_summary_text,
    needs_shared,
    read_item_rows,
    read_json,
    run_evalsite,
    select_rows,
    write_file,
)

import evalsite

EXPECTED = ["cat", "dog"] * 20
MAX_DROP = [{"max_drop": 0.02}]


def write_input_files(directory, expected, old, new):
    """Write items.csv, old.csv and new.csv, and return their paths. A value of None omits its row."""
    columns = {"items": ("expected_label", expected), "old": ("predicted_label", old), "new": ("predicted_label", new)}
    return [
        write_file(
            directory / f"{name}.csv", [["item_id", column], *(row for row in enumerate(values) if row[1] is not None)]
        )
        for name, (column, values) in columns.items()
    ]


def get_first_line(stdout):
    return re.sub(r"\[([^]]*)\]\([^)]*\)|[*`\\]", r"\1", stdout.splitlines()[0])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--match", "normalized"], "old answered 3 of 40"),
        (["--missing", "incorrect"], "old answered 3 of 40"),
        (["--items", "common"], "37 were left out because some system has no row, which leaves 3"),
    ],
)
def test_sparse_baseline_is_inconclusive_in_check_stdout_and_report(tmp_path, flags, cause):
    files = write_input_files(tmp_path, EXPECTED, EXPECTED[:3], EXPECTED[:20] + ["cat"] * 20)
    sentence = f"Most items were not compared: {cause}."
    stdout = run_evalsite("check", *files, *flags, "--max-drop", "0.02", status=1).stdout
    assert get_first_line(stdout).startswith(f"Inconclusive. {sentence}")
    assert sentence in run_evalsite("build", *files, *flags, "--out", tmp_path / "site").stdout
    assert "**These results are in doubt.** Most items" in (tmp_path / "site/report.md").read_text()


@pytest.mark.parametrize(("answered_count", "status"), [(19, "inconclusive"), (20, "passed")])
@pytest.mark.parametrize("options", [{"missing": "incorrect"}, {"common_items": True}])
def test_half_of_items_must_be_compared(answered_count, status, options):
    result = evaluate_labels(EXPECTED, EXPECTED[:answered_count], EXPECTED, checks=MAX_DROP, **options)
    assert (result.check_status, result.passed) == (status, status == "passed")


def test_absent_rows_and_blank_answers_both_count_as_not_compared():
    result = evaluate_labels(
        EXPECTED, EXPECTED[:18] + [""] * 10, EXPECTED, checks=MAX_DROP, common_items=True, missing="incorrect"
    )
    assert result.check_status == "inconclusive"


def test_single_system_with_most_items_excluded_is_inconclusive():
    assert (
        evaluate_labels(EXPECTED, EXPECTED[:2], common_items=True, checks=[{"min": 0.9}]).check_status == "inconclusive"
    )


def test_short_result_file_as_items_is_inconclusive(tmp_path):
    write_file(
        tmp_path / "old.csv", [["item_id", "expected_label", "predicted_label"], [0, "cat", "cat"], [1, "dog", "dog"]]
    )
    write_file(tmp_path / "new.csv", [["item_id", "predicted_label"], *enumerate(EXPECTED)])
    arguments = ["old.csv", "old.csv", "new.csv", "--items", "common", "--max-drop", "0"]
    assert "38 were left out" in get_first_line(run_evalsite("check", *arguments, status=1, cwd=tmp_path).stdout)


def test_failure_takes_precedence_and_states_doubts():
    result = evaluate_labels(EXPECTED, EXPECTED[:4], ["dog"] * 40, missing="incorrect", checks=MAX_DROP)
    assert result.check_status == "failed"
    assert "Not every check passed. Failed: all items. Most items were not compared" in get_summary_text(result)


def test_passing_check_reports_match_fractions_on_common_items():
    result = evaluate_labels(
        EXPECTED, EXPECTED[:25], ["dog", *EXPECTED[1:]], missing="incorrect", checks=[{"max_drop": 0.05}]
    )
    assert "passed. On the 25 items that baseline answered: from 100.0% to 96.0% for candidate." in get_summary_text(
        result
    )
    assert "from 62.5%" not in get_summary_text(result)


def build_binary_predictions(fraud_count, fraud_correct_count, legit_count, legit_correct_count):
    fraud = ["fraud"] * fraud_correct_count + ["legit"] * (fraud_count - fraud_correct_count)
    return fraud + ["legit"] * legit_correct_count + ["fraud"] * (legit_count - legit_correct_count)


@pytest.mark.parametrize(
    ("counts", "status"),
    [
        ((100, 30, 100, 30), "inconclusive"),
        ((20, 2, 380, 19), "inconclusive"),
        ((20, 12, 380, 4), "inconclusive"),
        ((100, 45, 100, 45), "passed"),
        ((20, 20, 380, 0), "passed"),  # a constant prediction
    ],
)
@pytest.mark.parametrize("check", [{"max_drop": 0.02}, {"min": 0.9}])
def test_inverted_baseline_with_two_labels_is_inconclusive(counts, status, check):
    expected = ["fraud"] * counts[0] + ["legit"] * counts[2]
    result = evaluate_labels(expected, build_binary_predictions(*counts), expected, checks=[check])
    assert result.check_status == status
    assert ("A relabelling would fit baseline" in get_summary_text(result)) == (status == "inconclusive")


def test_doubt_about_unchecked_system_does_not_affect_status():
    systems = (EXPECTED, EXPECTED, EXPECTED[::-1])
    assert evaluate_labels(EXPECTED, *systems, checks=[{"max_drop": 0, "system": "candidate"}]).passed
    assert evaluate_labels(EXPECTED, *systems, checks=[{"min": 0, "system": "third"}]).check_status == "inconclusive"


def test_incomplete_task_is_inconclusive(tmp_path):
    write_input_files(tmp_path, EXPECTED, EXPECTED, EXPECTED)
    plan = """{"items": "items.csv", "systems": [{"name": "old", "predictions": "old.csv"},
        {"name": "new", "predictions": "new.csv", "incomplete_tasks": ["arithmetic"]}]}"""
    stdout = run_evalsite(
        "check", "--plan", write_file(tmp_path / "plan.json", plan), "--min-match", "0.5", status=1
    ).stdout
    assert get_first_line(stdout) == (
        "Inconclusive. Some tasks are incomplete or contradict their logged total: arithmetic for new."
    )


def build_long_table(first_name):
    predictions = {first_name: ["cat"] * 40, "old": EXPECTED}
    rows = [
        (index, name, EXPECTED[index], value)
        for name, values in predictions.items()
        for index, value in enumerate(values)
    ]
    return pd.DataFrame(rows, columns=["item_id", "model", "expected_label", "predicted_label"])


@pytest.mark.parametrize("flags", [["--max-drop", "0.02"], ["--min-match", "0.9"]])
def test_check_of_long_table_requires_baseline(tmp_path, flags):
    build_long_table("new").to_csv(tmp_path / "long.csv", index=False)
    arguments = [tmp_path / "long.csv", "--system-column", "model", *flags]
    assert_problem(run_evalsite("check", *arguments, status=2).stderr, "undeclared_baseline", "--baseline")
    assert "Failed: all items" in run_evalsite("check", *arguments, "--baseline", "old", status=1).stdout


def test_undeclared_baseline_raises_in_passed_and_is_inconclusive_in_report():
    options = {"columns": {"system": "model"}}
    result = evalsite.evaluate(build_long_table("new"), checks=MAX_DROP, **options)
    assert_problem(get_error_message(lambda: result.passed), "undeclared_baseline", "baseline=")
    assert "Inconclusive. No baseline was named: new is taken" in get_summary_text(result)
    assert evalsite.evaluate(build_long_table("baseline"), checks=MAX_DROP, **options).passed
    assert evalsite.evaluate(build_long_table("new"), checks=[{"min": 1, "system": "old"}], **options).passed


def test_max_drop_of_one_builds_but_raises_in_passed(tmp_path):
    result = evaluate_labels(EXPECTED, EXPECTED, ["cat"] * 40, checks=[{"max_drop": 1}])
    assert_problem(get_error_message(lambda: result.passed), "unbounded_drop", "0.01")
    assert "**Inconclusive.**" in (result.build(tmp_path) / "report.md").read_text()
    run_evalsite("verify", tmp_path)


ERROR_TEXT = 'Error 429: <b>*slow*</b> down/"now" & {{< meta x >}} #1 $5~'


def test_repeated_wrong_answer_claim_links_to_its_rows(tmp_path, page):
    expected = [f"city {index}" for index in range(20)]
    files, site = (
        write_input_files(tmp_path, expected, expected, [ERROR_TEXT] * 8 + ["Rome", *expected[9:]]),
        tmp_path / "site",
    )
    sentence = f"8 wrong answers of new are one text: “{ERROR_TEXT}”."
    assert sentence in run_evalsite("render", *files, "--match", "normalized", "--pdf", "--out", site).stdout
    assert sentence in " ".join(extract_pdf_text(site / "report.pdf").split())
    [claim] = [claim for claim in read_json(site / "artifacts/claims.json") if "/wrong_answer/" in claim["id"]]
    assert {row["item_id"] for row in select_rows(read_item_rows(site), claim["link"])} == set("01234567")
    run_evalsite("verify", site)
    page.goto((site / "index.html").as_uri())
    assert sentence in page.inner_text("main")
    page.click("[data-claim*='/wrong_answer/']")
    page.wait_for_selector("[data-count='8']")


@pytest.mark.parametrize(
    ("expected", "wrong_answer", "options", "is_reported"),
    [
        (EXPECTED, "ERROR", {}, True),
        (EXPECTED, "ERROR", {"labels": ["cat", "dog"], "unlisted": "incorrect"}, True),
        (EXPECTED, "dog", {}, False),
        (EXPECTED, "Dog", {"match": "normalized"}, False),
        ([["cat", "kitten"], ["dog", "puppy"]] * 20, "puppy", {"match": "normalized"}, False),
    ],
)
def test_repeated_wrong_answer_is_reported_only_if_no_item_accepts_it(expected, wrong_answer, options, is_reported):
    result = evaluate_labels(expected, EXPECTED, [wrong_answer] * 10 + EXPECTED[10:], **options)
    assert ("are one text" in get_summary_text(result)) == is_reported


@needs_shared
def test_common_short_answers_are_not_reported():
    systems = {path.stem: path for path in sorted((SHARED_DATA_DIRECTORY / "nq_open").glob("*_predictions.csv"))}
    assert "one text" not in str(
        evalsite.evaluate(SHARED_DATA_DIRECTORY / "nq_open/items.jsonl", systems, match="normalized")
    )


def test_near_duplicate_values_are_named_and_do_not_change_status(tmp_path):
    table = pd.DataFrame({"expected_label": EXPECTED, "old": EXPECTED, "new": ["cat.", *EXPECTED[1:]]})
    table.assign(source_group=["mail"] * 37 + ["Mail"] * 3).to_csv(tmp_path / "table.csv", index_label="item_id")
    arguments = [tmp_path / "table.csv", "--predicted-column", "old", "--predicted-column", "new"]
    check_stdout = run_evalsite("check", *arguments, "--max-drop", "0.03").stdout
    build_stdout = run_evalsite("build", *arguments, "--out", tmp_path / "site").stdout
    for text in (check_stdout, build_stdout, (tmp_path / "site/report.md").read_text()):
        text = re.sub(r"\[([^]]*)\]\([^)]*\)|[*`\\]", r"\1", text)
        assert "labels that no item expects: “cat.” (1 from new)." in text
        assert "counted apart: “Mail” (3 items) and “mail” (37 items) in source_group." in text
