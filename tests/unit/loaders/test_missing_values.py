"""Values that mark a missing prediction: failure codes, error messages, and rows without probabilities."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_problem, get_error_message, write_file
from interfaces import evaluate_arguments, evaluate_both, get_correct_counts, get_error, write_table

import evalsite

pytestmark = pytest.mark.usefixtures("working_directory")


def get_score_options(threshold, **keywords):
    return f"--match given --threshold {threshold}", {"match": "given", "threshold": threshold, **keywords}


@pytest.mark.parametrize(
    ("scores", "threshold", "failure_code"),
    [("8 9 7 -1", 8, "-1"), ("0.9 0.8 0.1 -1.0", 0.5, "-1"), ("5 4 1 999", 4, "999"), ("2 1 -2 -999", 1, "-999")],
)
def test_failure_code_among_scores_is_rejected_unless_declared_missing(scores, threshold, failure_code):
    write_table("t.csv", correct=scores)
    flags, keywords = get_score_options(threshold)
    message = get_error("t.csv", flags, **keywords)
    assert_problem(message, "score_out_of_range", f"--missing-value {failure_code}.", file="t.csv", line=5)
    result = evaluate_both(
        "t.csv", f"{flags} --missing-value {failure_code}", **keywords, missing_values=int(failure_code)
    )
    assert result.aligned_items.system_status.tolist() == ["correct", "correct", "wrong", "missing"]


@pytest.mark.parametrize("scores", ["1 0 -1 1", "1 -1 -1 1", "2 -2 -1 1", "1 -0.4 -1 1", "99 0 -0 45", "1 0 0 1"])
def test_scores_without_outliers_are_accepted(scores):
    write_table("t.csv", correct=scores)
    flags, keywords = get_score_options(1)
    assert get_correct_counts(evaluate_both("t.csv", flags, **keywords)) == {"system": 2}


def test_score_range_defines_valid_scores():
    write_table("t.csv", correct="3 2 0 -1")
    flags, keywords = get_score_options(2)
    assert_problem(get_error("t.csv", flags, **keywords), "score_out_of_range", "--score-range MIN MAX")
    result = evaluate_both("t.csv", f"{flags} --score-range -3 3", **keywords, score_range=(-3, 3))
    assert result.summary["systems"]["system"]["mean_score"] == 1
    message = get_error("t.csv", f"{flags} --score-range 1 3", **keywords, score_range=(1, 3))
    assert_problem(message, "score_out_of_range", "--missing-value 0")


@pytest.mark.parametrize("baseline_values", ["true false true", "pass 5 4", "1 0 1", "0.9 0.2 0.8"])
def test_systems_on_different_scales_are_rejected(baseline_values):
    write_table("old.csv", correct=baseline_values)
    write_table("new.csv", correct="5 1 4")
    flags, keywords = get_score_options(4)
    assert_problem(get_error("old.csv new.csv", flags, **keywords), "mixed_scales", file="old.csv")


def test_verdicts_are_compatible_with_scores_from_0_to_1():
    write_table("old.csv", correct="true false true")
    write_table("new.csv", correct="0.9 0.2 0.4")
    flags, keywords = get_score_options(0.5)
    assert get_correct_counts(evaluate_both("old.csv new.csv", flags, **keywords)) == {"old": 2, "new": 1}


@pytest.mark.parametrize(
    ("errors", "code"),
    [
        (["ERROR"], "no_expected_label_predicted"),
        (["it's down: 503"], "no_expected_label_predicted"),
        (["timeout", "refused"], "different_labels"),
    ],
)
def test_missing_value_remedy_for_failed_system_keeps_all_systems(errors, code):
    write_table("items.csv", expected_label="a b a b")
    write_table("old.csv", predicted_label="a b a a")
    write_table("new.csv", predicted_label=(errors * 4)[:4])
    assert_problem(get_error("items.csv old.csv new.csv"), code, "--missing-value", file="new.csv")
    flags = " ".join(f'--missing-value "{error}"' for error in errors)
    result = evaluate_both("items.csv old.csv new.csv", flags, missing_values=errors)
    assert get_correct_counts(result) == {"old": 3, "new": 0}
    assert result.summary["systems"]["new"]["answered_count"] == 0
    if len(errors) == 1:
        message = get_error_message(evalsite.evaluate, "items.csv", "new.csv")
        assert_problem(message, code, f"missing_values={json.dumps(errors)}")


def test_expected_label_equal_to_missing_value_must_be_ignored():
    write_table("t.csv", expected_label="a NA b", predicted_label="a NA NA")
    message = get_error("t.csv", "--missing-value NA", missing_values="NA")
    assert_problem(message, "missing_expected_label", "--ignore-label NA")
    result = evaluate_arguments("t.csv --missing-value NA --ignore-label NA")
    assert result.aligned_items.system_status.tolist() == ["correct", "missing"]


def test_missing_value_applies_to_verdicts_confidences_and_bins():
    write_table("t.csv", correct="true skipped false", confidence="0.9 -1 0.2", size="5 -1.0 20")
    flags = "--match given --confidence-column confidence --bins size=10 --missing-value skipped --missing-value -1"
    rows = evaluate_arguments(f"t.csv {flags}").aligned_items.fillna(9)
    assert rows.loc[1, ["system_status", "system_confidence", "size"]].tolist() == ["missing", 9, ""]


EMPTY_PROBABILITY_CELLS = [
    {},
    {"a": None, "b": None},
    {"a": 0, "b": 0},
    [],
    [None, None],
    [0, 0],
    [np.nan, np.nan],
    None,
]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("empty_cell", EMPTY_PROBABILITY_CELLS, ids=str)
def test_row_without_probabilities_is_missing(empty_cell, suffix):
    valid_cell = {"a": 0.2, "b": 0.8} if isinstance(empty_cell, dict) else [0.2, 0.8]
    table = pd.DataFrame(
        {"item_id": range(3), "expected_label": ["a", "b", "a"], "p": [empty_cell, valid_cell, empty_cell]}
    )
    write_file(Path("t.jsonl"), "".join(json.dumps(record) + "\n" for record in table.to_dict("records")))
    table.to_csv("t.csv", index=False)
    table.to_parquet("t.parquet")
    flags, keywords = "--probabilities p --labels a,b", {"columns": {"probabilities": "p"}, "labels": ["a", "b"]}
    assert_problem(get_error(f"t.{suffix}", flags, **keywords), "missing_prediction", "--missing incorrect")
    result = evaluate_arguments(f"t.{suffix} {flags} --missing incorrect")
    assert result.aligned_items.p_status.tolist() == ["missing", "correct", "missing"]


def test_zero_or_nan_rows_of_columns_and_arrays_are_missing():
    rows = [[0, 0], [0.2, 0.8], [np.nan, np.nan]]
    table = pd.DataFrame(rows, columns=["p_0", "p_1"]).assign(expected_label=[0, 1, 0])
    for result in (
        evalsite.evaluate([0, 1, 0], np.array(rows), missing="incorrect"),
        evalsite.evaluate(table, columns={"probabilities": "p_"}, missing="incorrect"),
    ):
        assert result.aligned_items.system_status.tolist() == ["missing", "correct", "missing"]


def test_missing_value_remedy_counts_unquoted_na_as_missing():
    write_file(Path("t.csv"), '"item_id","expected_label","predicted_label"\n1,"a","a"\n2,"b",NA\n3,NA,NA\n')
    assert_problem(get_error("t.csv"), "unquoted_na", "--missing-value NA", "--ignore-label NA")
    result = evaluate_both("t.csv", "--missing-value NA --ignore-label NA", missing_values="NA", ignore_labels="NA")
    assert result.aligned_items.system_status.tolist() == ["correct", "missing"]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("cells", [[[-1, -1], [0.2, 0.8]], [{"a": -1, "b": -1}, {"a": 0.2, "b": 0.8}]], ids=str)
def test_missing_value_applies_to_lists_and_objects_of_probabilities(cells, suffix):
    table = pd.DataFrame({"expected_label": ["a", "b"], "p": cells})
    table.to_json("t.jsonl", orient="records", lines=True)
    table.to_csv("t.csv", index=False)
    table.to_parquet("t.parquet")
    arguments = f"t.{suffix} --probabilities p --labels a,b"
    assert_problem(get_error_message(evaluate_arguments, arguments), "invalid_probability", "--missing-value -1")
    result = evaluate_arguments(f"{arguments} --missing-value -1")
    assert result.aligned_items.p_status.tolist() == ["missing", "correct"]
