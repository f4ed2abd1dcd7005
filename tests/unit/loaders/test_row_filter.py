"""`where` across several files, and rows that are not items."""

import pandas as pd
import pytest
from helpers import assert_problem, get_error_message, run_evalsite, write_file

import evalsite

pytestmark = pytest.mark.usefixtures("working_directory")

LABELS = list("abcabcabca")


def write_csv(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def count_correct_and_items(*tables, **options):
    summary = evalsite.evaluate(*tables, **options).summary
    return summary["systems"]["system"]["correct_count"], summary["item_count"]


def test_where_by_position_drops_a_row_from_all_files():
    items = write_csv("items.csv", expected_label=LABELS, split=["dev"] * 4 + ["test"] * 6)
    predictions = write_csv("p.csv", predicted_label=LABELS, language=["en"] * 6 + ["fr"] * 4)
    where = {"split": "test", "language": "en"}
    assert count_correct_and_items(items, predictions, join="position", where=where) == (2, 2)


def test_where_by_position_selects_the_results_of_a_log_before_the_items():
    items = write_csv("items.csv", expected_label=LABELS, split=["dev"] * 4 + ["test"] * 6)
    log = write_csv("log.csv", predicted_label=["", *LABELS], event=["start"] + ["result"] * 10)
    where = {"split": "test", "event": "result"}
    assert count_correct_and_items(items, log, join="position", where=where) == (6, 6)


def check_statuses(join, old_status, new_status, exit_status):
    columns = {"item_id": range(10), "expected_label": LABELS, "predicted_label": LABELS}
    files = write_csv("old.csv", **columns, status=old_status), write_csv("new.csv", **columns, status=new_status)
    flags = f"--join {join} --where status=ok --max-drop .02".split()
    return run_evalsite("check", *files, *flags, status=exit_status).stdout


@pytest.mark.parametrize("join", ["id", "position"])
def test_check_is_inconclusive_if_where_excludes_most_rows_of_the_baseline_only(join):
    statuses = ["ok"] * 3 + ["error"] * 7
    check_statuses(join, statuses, "ok", 1)
    check_statuses(join, statuses, statuses, 0)
    check_statuses(join, ["ok"] * 9 + ["error"], "ok", 0)


def test_check_is_inconclusive_if_where_by_position_excludes_rows_of_the_candidate_only():
    check_statuses("position", "ok", ["ok"] * 9 + ["error"], 1)


@pytest.mark.parametrize("path", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("value", [True, "True", "true", "TRUE"])
def test_where_matches_booleans_in_any_case(path, value):
    table = pd.DataFrame({"expected_label": LABELS, "predicted_label": LABELS, "is_test": [True] * 4 + [False] * 6})
    table.to_csv("t.csv")
    table.to_parquet("t.parquet")
    assert count_correct_and_items(path, where={"is_test": value}) == (4, 4)


def test_unanswered_rows_without_ids_are_items():
    columns = {"predicted_label": ["", "", *LABELS[2:]], "finish_reason": ["length"] * 2 + ["stop"] * 8}
    results = write_csv("results.csv", expected_label=LABELS, **columns)
    assert count_correct_and_items(results, missing="incorrect") == (8, 10)
    files = write_csv("items.csv", expected_label=LABELS), write_csv("p.csv", **columns)
    assert count_correct_and_items(*files, missing="incorrect", join="position") == (8, 10)


RESULT_LINES = '{"question": "a", "correct": true}\n{"question": "b", "correct": false}\n'


def test_summary_record_is_rejected(tmp_path):
    path = write_file(tmp_path / "log.jsonl", RESULT_LINES + '{"mean": 0.5, "total": 2}\n')
    message = get_error_message(evalsite.evaluate, path, match="given")
    assert_problem(message, "mixed_record_types", '"mean", "total"', line=3)


@pytest.mark.parametrize("record", ['{"error": "HTTP 500"}', '{"question": "c", "note": "no verdict"}'])
def test_record_of_an_unanswered_item_is_counted(tmp_path, record):
    path = write_file(tmp_path / "log.jsonl", RESULT_LINES + record)
    assert count_correct_and_items(path, match="given") == (1, 3)
