"""Probabilities, confidences, scores and class codes."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from helpers import (
    SHARED_DATA_DIRECTORY,
    assert_problem,
    evaluate_labels,
    extract_pdf_text,
    get_error_message,
    needs_shared,
    read_json,
    run_evalsite,
    write_file,
)

import evalsite

ITEMS = pd.DataFrame({"item_id": list("abcd"), "expected_label": ["cat", "dog", "fox", "dog"]})
LABELS = ["cat", "dog", "fox"]
PROBABILITY_ROWS = [[0.7, 0.2, 0.1], [0.4, 0.4, 0.2], [0.0, 0.05, 0.95], [0.1, 0.6, 0.3]]
PROBABILITY_MAPPINGS = [dict(zip(LABELS, row, strict=True)) for row in PROBABILITY_ROWS]
TABLE_BY_LAYOUT = {
    "columns": pd.DataFrame(PROBABILITY_ROWS, columns=LABELS).add_prefix("p_"),
    "lists": pd.DataFrame({"p": PROBABILITY_ROWS}),
    "objects": pd.DataFrame({"p": PROBABILITY_MAPPINGS}),
}
WRITER_BY_SUFFIX = {
    ".csv": lambda table, path: table.to_csv(path, index=False),
    ".jsonl": lambda table, path: write_file(path, "".join(json.dumps(row) + "\n" for row in table.to_dict("records"))),
    ".json": lambda table, path: write_file(path, json.dumps(table.to_dict("records"))),
    ".parquet": lambda table, path: table.to_parquet(path),
}


def get_labels_and_confidences(result):
    return result.aligned_items[["system_label", "system_confidence"]].to_numpy().tolist()


@pytest.mark.parametrize("suffix", [*WRITER_BY_SUFFIX, "frame"])
@pytest.mark.parametrize("layout", TABLE_BY_LAYOUT)
def test_prediction_is_label_with_largest_probability(tmp_path, layout, suffix):
    table = TABLE_BY_LAYOUT[layout].assign(item_id=ITEMS.item_id)[::-1]
    if suffix in WRITER_BY_SUFFIX:
        WRITER_BY_SUFFIX[suffix](table, table := tmp_path / f"p{suffix}")
    result = evalsite.evaluate(ITEMS, table, columns={"probabilities": "p"}, labels=LABELS)
    assert get_labels_and_confidences(result) == [["cat", 0.7], ["cat", 0.4], ["fox", 0.95], ["dog", 0.6]]
    assert result.rows().query("system_confidence > 0.9").item_id.tolist() == ["c"]


def test_probability_lists_require_declared_label_order():
    table = TABLE_BY_LAYOUT["lists"].assign(item_id=ITEMS.item_id)
    message = get_error_message(evalsite.evaluate, ITEMS, table, columns={"probabilities": "p"})
    assert_problem(message, "unknown_label_order", "labels=")


def test_missing_prediction_column_suggests_probabilities_option(tmp_path):
    ITEMS.to_csv(tmp_path / "items.csv", index=False)
    TABLE_BY_LAYOUT["columns"].assign(item_id=ITEMS.item_id).to_csv(tmp_path / "p.csv", index=False)
    stderr = run_evalsite("build", "items.csv", "p.csv", status=2, cwd=tmp_path).stderr
    assert_problem(stderr, "missing_column", "--probabilities p_.")
    assert "3 of 4" in run_evalsite("build", "items.csv", "p.csv", "--probabilities", "p_", cwd=tmp_path).stdout
    site = tmp_path / "output/site"
    assert pyarrow.parquet.read_table(site / "artifacts/aligned_items.parquet")["p_confidence"][2].as_py() == 0.95
    run_evalsite("verify", site)


@pytest.mark.parametrize(
    ("cell", "code", "values"),
    [
        ("[0.5, NaN, 0.5]", "invalid_probability", ["NaN"]),
        ("[1.1, -0.1, 0]", "invalid_probability", ["-0.1"]),
        ("[2.5, 1, 0]", "invalid_probability", ["2.5"]),
        ("[0.5, 0.5]", "probability_count_mismatch", ["2 probabilities", "3 labels"]),
        ('[0.5, "high", 0]', "invalid_probability", ["NaN"]),
    ],
)
def test_invalid_probabilities_are_rejected_with_line_number(tmp_path, cell, code, values):
    cells = [json.dumps(PROBABILITY_ROWS[0]), cell, *map(json.dumps, PROBABILITY_ROWS[2:])]
    text = "".join(f'{{"item_id": "{item_id}", "p": {cell}}}\n' for item_id, cell in zip("abcd", cells, strict=True))
    path = write_file(tmp_path / "p.jsonl", text)
    message = get_error_message(evalsite.evaluate, ITEMS, path, columns={"probabilities": "p"}, labels=LABELS)
    assert_problem(message, code, *values, file="p.jsonl", line=2)


@pytest.mark.parametrize(
    ("threshold", "expected_predictions"),
    [(None, [["0", 0.8], ["1", 0.5], ["1", 0.9]]), (0.9, [["0", 0.8], ["0", 0.5], ["1", 0.9]])],
)
def test_single_probability_refers_to_label_1(threshold, expected_predictions):
    table = pd.DataFrame({"expected_label": [0, 1, 1], "p": [0.2, 0.5, 0.9]})
    result = evalsite.evaluate(table, columns={"probabilities": "p"}, threshold=threshold)
    assert get_labels_and_confidences(result) == expected_predictions


def test_probability_prefix_excludes_columns_that_are_not_classes():
    table = pd.concat(
        [ITEMS, TABLE_BY_LAYOUT["columns"], TABLE_BY_LAYOUT["columns"].add_prefix("p_v2_")], axis=1
    ).assign(p_value=0.99)
    result = evalsite.evaluate(table, columns={"probabilities": "p_"})
    assert result.aligned_items.system_label.tolist() == ["cat", "cat", "fox", "dog"]
    table["p_fox"] /= 2
    message = get_error_message(evalsite.evaluate, table, columns={"probabilities": "p_"})
    assert_problem(message, "ambiguous_probability_columns", "labels=")
    result = evalsite.evaluate(table, columns={"probabilities": "p_"}, labels=LABELS)
    assert get_labels_and_confidences(result)[2] == ["fox", 0.475]


def test_ranked_probability_lists_are_rejected():
    ranked_rows = [sorted(row.items(), key=lambda entry: -entry[1]) for row in PROBABILITY_MAPPINGS]
    table = ITEMS.assign(
        labels=[[label for label, _ in row] for row in ranked_rows],
        scores=[[score for _, score in row] for row in ranked_rows],
    )
    message = get_error_message(evalsite.evaluate, table, columns={"probabilities": "scores"}, labels=LABELS)
    assert_problem(message, "ranked_probabilities", "labels.0")
    result = evalsite.evaluate(table, columns={"predicted": "labels.0", "confidence": "scores.0"})
    assert get_labels_and_confidences(result) == [["cat", 0.7], ["cat", 0.4], ["fox", 0.95], ["dog", 0.6]]


def test_spark_vectors_match_float_labels():
    vectors = [{"type": 1, "size": None, "indices": None, "values": row} for row in PROBABILITY_ROWS]
    table = pd.DataFrame({"expected_label": [0.0, 1.0, 2.0, 1.0], "p": vectors})
    assert evalsite.evaluate(table, columns={"probabilities": "p"}).summary["systems"]["system"]["correct_count"] == 3


def test_float32_threshold_includes_equal_score():
    scores = np.array([0.1, 0.2, 0.3, 0.9], np.float32)
    assert evalsite.evaluate([0, 0, 1, 1], scores, threshold=scores[2]).rows(system_status="wrong").empty


def test_one_hot_rows_are_not_lists_of_accepted_answers():
    result = evalsite.evaluate([[1, 0], [0, 1]], [[0.1, 0.9], [0.9, 0.1]])
    assert result.aligned_items.system_status.tolist() == ["wrong", "wrong"]


def test_probability_array_uses_declared_label_order(tmp_path):
    np.save(tmp_path / "p.npy", np.array(PROBABILITY_ROWS, np.float32))
    result = evalsite.evaluate(ITEMS, tmp_path / "p.npy", join="position", labels=LABELS)
    assert get_labels_and_confidences(result) == [["cat", 0.7], ["cat", 0.4], ["fox", 0.95], ["dog", 0.6]]


def test_confidence_column_must_be_numeric(tmp_path):
    rows = "item_id,predicted_label,sure\na,cat,0.25\nb,cat,1e-3\nc,fox,\nd,dog,{}\n"
    options = {"columns": {"confidence": "sure"}}
    result = evalsite.evaluate(ITEMS, write_file(tmp_path / "p.csv", rows.format(1)), **options)
    assert result.aligned_items.system_confidence.fillna(-1).tolist() == [0.25, 0.001, -1, 1]
    message = get_error_message(
        evalsite.evaluate, ITEMS, write_file(tmp_path / "p.csv", rows.format("high")), **options
    )
    assert_problem(message, "not_a_number", '"sure"', '"high"', line=5)


def test_shown_column_is_numeric_only_if_conversion_is_lossless():
    table = ITEMS.assign(
        predicted_label="cat", size=["1", "20", "", "3.5"], loss=[1e-5, 0.5, 0.25, 1e20], code=["007", "1", "2", "3"]
    )
    rows = evalsite.evaluate(table, show=["size", "code", "loss"]).aligned_items
    assert (rows["size"].sum(), rows.code[0], rows.loss[0]) == (24.5, "007", 1e-5)


SCORES_CSV_TEMPLATE = "item_id,source_group,old,new\na,x,1,0.5\nb,x,0.25,0.75\nc,y,0.5,0.49\nd,y,0,{}\n"
SCORE_FLAGS = ["--match", "given", "--correct-column", "old", "--correct-column", "new"]


def test_mean_score_is_reported_with_correct_count(tmp_path):
    table, site = write_file(tmp_path / "t.csv", SCORES_CSV_TEMPLATE.format("")), tmp_path / "site"
    stderr = run_evalsite("build", table, *SCORE_FLAGS, status=2, cwd=tmp_path).stderr
    assert_problem(stderr, "invalid_verdict", "--threshold")
    stdout = run_evalsite("render", table, *SCORE_FLAGS, "--threshold", 0.5, "--pdf", "--out", site).stdout
    assert "mean score 0.435" in stdout
    assert "threshold:0.5" in stdout
    candidate = read_json(site / "artifacts/summary.json")["systems"]["new"]
    assert (candidate["correct_count"], candidate["answered_count"], candidate["mean_score"]) == (
        2,
        3,
        pytest.approx(1.74 / 4),
    )
    assert [group["mean_score"] for group in candidate["per_slice"]["source_group"].values()] == [0.625, 0.245]
    text = " ".join(extract_pdf_text(site / "report.pdf").split())
    assert all(part in text for part in ("correct from 0.5 up", "0.435", "0.625", "0.245"))
    run_evalsite("verify", site)


def test_checks_apply_to_mean_score(tmp_path):
    table = write_file(tmp_path / "t.csv", SCORES_CSV_TEMPLATE.format(0))
    options = {"match": "given", "threshold": 0.5}
    for check, should_pass in (({"min": 0.435}, True), ({"min": 0.44}, False), ({"max_drop": 0.002}, False)):
        checks = [{"measure": "mean_score", **check}]
        assert evalsite.evaluate(table, ["old", "new"], checks=checks, **options).passed is should_pass


@pytest.mark.parametrize("score", ["good", "inf", "4/5"])
def test_non_numeric_score_is_rejected(tmp_path, score):
    table = write_file(tmp_path / "t.csv", SCORES_CSV_TEMPLATE.format(score))
    message = get_error_message(evalsite.evaluate, table, ["old", "new"], match="given", threshold=0.5)
    assert_problem(message, "not_a_number", '"new"', f'"{score}"', line=5)


def test_rename_maps_class_codes_to_labels():
    message = get_error_message(evaluate_labels, "cat dog cat dog", "LABEL_0 LABEL_1 LABEL_1 LABEL_1")
    assert_problem(message, "different_labels", "rename=")
    result = evaluate_labels(
        "cat dog cat dog", "LABEL_0 LABEL_1 LABEL_1 LABEL_1", rename={"LABEL_0": "cat", "LABEL_1": "dog"}
    )
    assert result.aligned_items.baseline_label.tolist() == ["cat", "dog", "dog", "dog"]
    assert evaluate_labels([0, 1], [1, 0], rename={0: 1, 1: 0}).summary["systems"]["baseline"]["correct_count"] == 2
    verdicts = pd.DataFrame({"predicted_label": ["LABEL_0"], "correct": [True]})
    assert evalsite.evaluate(verdicts, match="given", rename={"LABEL_0": "cat"}).aligned_items.system_label[0] == "cat"


def count_confident_errors(rows, system):
    return ((rows[f"{system}_status"] == "wrong") & (rows[f"{system}_confidence"] >= 0.9)).sum()


@needs_shared
def test_cifar10_matches_reference_results(tmp_path):
    data_directory = SHARED_DATA_DIRECTORY / "cifar10"
    run_evalsite(
        "build",
        data_directory / "labels.npy",
        f"s={data_directory / 'probabilities.npy'}",
        "--join",
        "position",
        "--out",
        tmp_path,
    )
    expected = read_json(data_directory / "expected.json")
    actual = read_json(tmp_path / "artifacts/summary.json")["systems"]["s"]
    assert actual["correct_count"] == expected["correct_count"]
    assert actual["macro_f1"] == pytest.approx(expected["macro_f1"])
    rows = pd.read_parquet(tmp_path / "artifacts/aligned_items.parquet")
    assert count_confident_errors(rows, "s") == expected["wrong_with_confidence_from_0_9"]


@needs_shared
def test_banking77_matches_reference_tag_and_confidence_counts(tmp_path):
    data_directory = SHARED_DATA_DIRECTORY / "banking77"
    expected = read_json(data_directory / "expected.json")
    files = [
        data_directory / "items.jsonl",
        *(data_directory / f"{system}_predictions.csv" for system in expected["systems"]),
    ]
    flags = ["--slice", "tags", "--bins", "n_chars=40", "--confidence-column", "confidence"]
    run_evalsite("build", *files, *flags, "--out", tmp_path)
    rows = pd.read_parquet(tmp_path / "artifacts/aligned_items.parquet")
    short_item_count = (pd.read_json(files[0], lines=True).n_chars < 40).sum()
    for system, expected_counts in expected["systems"].items():
        per_slice = read_json(tmp_path / "artifacts/summary.json")["systems"][system]["per_slice"]
        tags = {tag: group for tag, group in per_slice["tags"].items() if tag}
        assert {tag: group["item_count"] for tag, group in tags.items()} == expected["items_by_tag"]
        assert {tag: group["correct_count"] for tag, group in tags.items()} == expected_counts["correct_by_tag"]
        assert per_slice["n_chars"]["under 40"]["item_count"] == short_item_count
        assert count_confident_errors(rows, system) == expected_counts["wrong_with_confidence_from_0_9"]


@pytest.mark.parametrize("column", ["p-fox", "p fox", "P-fox"])
def test_separator_in_probability_prefix_is_ignored(column):
    table = pd.concat([ITEMS, TABLE_BY_LAYOUT["columns"]], axis=1).rename(columns={"p_fox": column})
    assert get_labels_and_confidences(evalsite.evaluate(table, columns={"probabilities": "p_"}))[2] == ["fox", 0.95]


def test_expected_label_without_probability_column_is_rejected_unless_rows_sum_to_1():
    table = pd.concat([ITEMS, TABLE_BY_LAYOUT["columns"]], axis=1).rename(columns={"p_fox": "prob_fox"})
    message = get_error_message(evalsite.evaluate, table, columns={"probabilities": "p_"})
    assert_problem(message, "probability_count_mismatch", '"fox"', '"p_fox"', "0.05", line=3)
    table["p_dog"] = 1 - table.p_cat
    result = evalsite.evaluate(table, columns={"probabilities": "p_"})
    assert result.aligned_items.system_label.tolist() == ["cat", "dog", "dog", "dog"]


@pytest.mark.parametrize("suffix", WRITER_BY_SUFFIX)
def test_null_in_probability_object_is_rejected_but_top_k_objects_are_accepted(tmp_path, suffix):
    path, mappings = tmp_path / f"p{suffix}", [*PROBABILITY_MAPPINGS]
    mappings[2] = mappings[2] | {"fox": None}
    WRITER_BY_SUFFIX[suffix](ITEMS.assign(p=mappings), path)
    assert_problem(get_error_message(evalsite.evaluate, path, columns={"probabilities": "p"}), "invalid_probability")
    WRITER_BY_SUFFIX[suffix](ITEMS.assign(p=[{label: 0.4} for label in ITEMS.expected_label]), path)
    assert evalsite.evaluate(path, columns={"probabilities": "p"}).rows(system_status="wrong").empty
