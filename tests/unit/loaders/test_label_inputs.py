"""Labels given as probabilities, codes, sets, tags or sentences."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED_DATA_DIRECTORY, assert_problem, evaluate_labels, get_error_message, needs_shared, write_file
from interfaces import evaluate_arguments, evaluate_both, get_correct_counts, get_error, write_table

import evalsite

pytestmark = pytest.mark.usefixtures("working_directory")
FRAUD_ITEMS = {"expected_label": "fraud legit legit fraud legit"}
FRAUD_PROBABILITIES = "0.9 0.1 0.2 0.4 0.3"


@pytest.mark.parametrize(
    ("column", "labels"), [("score", None), ("p_fraud", None), ("score", "fraud,legit"), ("p_fraud", "fraud,legit")]
)
def test_single_probability_requires_positive_label(column, labels):
    write_table("t.csv", **FRAUD_ITEMS, **{column: FRAUD_PROBABILITIES})
    flags = f"--probabilities {column}" + (f" --labels {labels}" if labels else "")
    keywords = {"columns": {"probabilities": column}, "labels": labels and labels.split(",")}
    assert_problem(get_error("t.csv", flags, **keywords), "ambiguous_positive_label", "--positive-label fraud")
    result = evaluate_arguments(f"t.csv {flags} --positive-label fraud")
    assert get_correct_counts(result) == {column: 4}
    assert get_correct_counts(evalsite.evaluate("t.csv", **keywords, positive_label="fraud")) == {"system": 4}
    message = get_error("t.csv", f"{flags} --positive-label scam", **keywords, positive_label="scam")
    assert_problem(message, "invalid_option", "--positive-label scam", '"fraud"', '"legit"')


@pytest.mark.parametrize(
    ("expected", "flags"),
    [
        ("1 0 0 1 0", ""),
        ("True False False True False", ""),
        ("Yes No No Yes No", ""),
        ("0 1 1 0 1", "--positive-label 0"),
        ("false true true false true", "--positive-label False"),
        ("1 0 0 1 0", "--labels legit,fraud"),
        ("0 1 1 0 1", "--labels fraud,legit --positive-label fraud"),
        (FRAUD_ITEMS["expected_label"], "--labels legit,fraud"),
    ],
)
def test_positive_label_is_inferred_or_specified(expected, flags):
    write_table("t.csv", expected_label=expected, p=FRAUD_PROBABILITIES)
    assert get_correct_counts(evaluate_arguments(f"t.csv --probabilities p {flags}")) == {"p": 4}


@pytest.mark.parametrize(
    ("version", "expected", "is_accepted"), [(2, "spam ham", True), (2, "ham spam", False), (3, "spam ham", False)]
)
def test_format_2_plan_uses_last_label_as_positive_only_if_data_agrees(version, expected, is_accepted):
    write_table("t.csv", expected_label=expected, p="0.9 0.1")
    plan = {"format_version": version, "items": "t.csv", "systems": [{"name": "s"}], "columns": {"probabilities": "p"}}
    write_file(Path("plan.json"), json.dumps(plan))
    if is_accepted:
        assert get_correct_counts(evaluate_arguments("--plan plan.json")) == {"s": 2}
    else:
        message = get_error_message(evaluate_arguments, "--plan plan.json")
        assert_problem(message, "ambiguous_positive_label", "--positive-label")


def test_probability_prefix_ignores_case():
    write_table("t.csv", expected_label="cat bird", p_cat="0.6 0.2", p_dog="0.3 0.1", P_bird="0.1 0.7")
    assert get_correct_counts(evaluate_arguments("t.csv --probabilities p_")) == {"p_": 2}


@pytest.mark.parametrize("column", ["probs", "scores"])
def test_column_name_does_not_affect_ranked_probability_detection(column):
    write_table("t.csv", expected_label="0 0 1", **{column: ["[0.9, 0.1]", "[0.8, 0.2]", "[0.6, 0.4]"]})
    assert get_correct_counts(evaluate_arguments(f"t.csv --probabilities {column}")) == {column: 2}


@pytest.mark.parametrize("expected", [list(range(200)), [0, 1] * 100])
def test_single_fraction_among_integers_is_unlisted_prediction(expected):
    predicted = [*map(str, expected[:-1]), "0.5"]
    assert get_correct_counts(evaluate_labels(expected, predicted)) == {"baseline": 199}
    message = get_error_message(evaluate_labels, expected, predicted, labels=sorted(set(expected)))
    assert_problem(message, "unlisted_prediction", '"0.5"')


@pytest.mark.parametrize(
    ("predicted", "code"),
    [
        ("0 1 0 1", "different_labels"),
        ("Katze Hund Katze Hund", "different_labels"),
        ("0 0 0 0", "no_expected_label_predicted"),
    ],
)
def test_lookalikes_incorrect_still_rejects_different_labels(predicted, code):
    write_table("items.csv", expected_label="cat dog cat dog")
    write_table("old.csv", predicted_label="Cat dog cat dog")
    write_table("new.csv", predicted_label=predicted)
    message = get_error("items.csv old.csv new.csv", "--lookalikes incorrect", lookalikes="incorrect")
    assert_problem(message, code, file="new.csv")
    labels = ",".join(dict.fromkeys(["cat", "dog", *predicted.split()]))
    assert get_correct_counts(evaluate_arguments(f"items.csv new.csv --labels {labels}")) == {"new": 0}


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("dtype", [int, float, bool])
def test_one_hot_expected_labels_are_read(suffix, dtype):
    table = pd.DataFrame({"expected_label": list(np.eye(3, dtype=dtype)[[2, 1, 1]]), "predicted_label": [2, 1, 0]})
    table.to_csv("t.csv", index=False)
    table.to_parquet("t.parquet")
    table.to_json("t.jsonl", orient="records", lines=True)
    rows = evaluate_both(f"t.{suffix}", "--labels x,y,z", labels=list("xyz")).aligned_items
    assert (rows.expected_label.tolist(), rows.system_label.tolist()) == (list("zyy"), list("zyx"))


def test_multi_hot_expected_labels_are_rejected():
    message = get_error_message(evalsite.evaluate, [[1, 1], [0, 1]], [[0.1, 0.9], [0.9, 0.1]])
    assert_problem(message, "multi_hot_labels")


@pytest.mark.parametrize("predicted", [[0, 1, 1], ["ship", "car", "car"], np.eye(3)[[0, 1, 1]]], ids=str)
def test_declared_labels_decode_integer_codes(predicted):
    result = evalsite.evaluate([0, 1, 2], predicted, labels=["ship", "car", "bird"])
    assert result.confusion("system").to_dict("list") == {"ship": [1, 0, 0], "car": [0, 1, 1], "bird": [0, 0, 0]}


def test_declared_labels_do_not_decode_possibly_one_based_codes():
    message = get_error_message(evalsite.evaluate, [1, 2, 1], [1, 2, 2], labels=["ship", "car", "bird"])
    assert_problem(message, "undeclared_label", '"1"', "labels=")


@pytest.mark.parametrize("match", ["exact", "normalized"])
@pytest.mark.parametrize(
    "expected", [[["joy", "love"], ["joy"], ["fear"]] * 4, ["joy|love", "joy", "fear"] * 4], ids=["lists", "text"]
)
def test_label_sets_are_rejected_as_ambiguous(expected, match):
    message = get_error_message(evaluate_labels, expected, ["love|joy", "joy|fear", "fear"] * 4, match=match)
    assert_problem(message, "label_sets")
    assert 'match="normalized"' not in message


def test_label_set_remedies_give_expected_correct_counts():
    expected, predicted = [["joy", "love"], ["joy"], ["fear"]] * 4, ["love|joy", "joy|fear", "fear"] * 4
    expected_texts = ["|".join(sorted(labels)) for labels in expected]
    predicted_texts = ["|".join(sorted(text.split("|"))) for text in predicted]
    assert get_correct_counts(evaluate_labels(expected_texts, predicted_texts)) == {"baseline": 8}
    assert get_correct_counts(evaluate_labels(expected, predicted, lookalikes="incorrect")) == {"baseline": 4}


@needs_shared
@pytest.mark.parametrize("match", ["exact", "normalized"])
def test_go_emotions_is_rejected_as_label_sets(match):
    files = [SHARED_DATA_DIRECTORY / "go_emotions" / name for name in ("items.jsonl", "plain_predictions.csv")]
    assert_problem(get_error_message(evalsite.evaluate, *files, match=match), "label_sets")


@pytest.mark.parametrize(
    ("expected", "predicted", "contains_answer"),
    [
        ("Oslo", "b'Oslo'", True),
        ("1200", "$1,200", True),
        ("1,200,000", "about 1200000.00 euros", True),
        ("12", "The answer is 12.", True),
        (["Nile", "the Nile"], "It is the nile!", True),
        ("東京", "答えは東京です", True),
        ("12", "112 or 12", True),
        ("12", "120", False),
        ("12", "12.5", False),
        ("12", "is -12", False),
        ("2", "1/2", False),
        ("Rome", "Romeo", False),
    ],
)
def test_contains_answer_marks_wrong_prediction_with_accepted_answer(expected, predicted, contains_answer):
    rows = evaluate_labels([expected, "x"], [predicted, "x y"], match="normalized").aligned_items
    assert rows.baseline_status.tolist() == ["wrong", "wrong"]
    assert rows.baseline_contains_answer[0] == ("yes" if contains_answer else "no")


def test_sentences_containing_label_are_counted_as_wrong():
    result = evaluate_labels("yes no yes no", ["I say yes", "I say no", "I say no", "I say no"], match="normalized")
    assert len(result.rows(baseline_contains_answer="yes", baseline_status="wrong")) == 3


@pytest.mark.parametrize(
    ("cells", "expected_item_counts"),
    [
        ([str(np.array([0, 13, 25])), str(np.array([13]))], {"0": 1, "13": 2, "25": 1}),
        (["[1,2]", "[2,null]", ""], {"1": 1, "2": 2, "": 1}),
        (["['x', 2]", "[2, None]", "plain"], {"2": 2, "plain": 1, "x": 1}),
        (["[1, 2, 3]", "none"], {"1": 1, "2": 1, "3": 1, "none": 1}),
        ([str(["10\xa0kg", "it's 5\""])], {"10\xa0kg": 1, "it's 5\"": 1}),
        (["('a', 'b')", "{'b'}"], {"a": 1, "b": 2}),
        (["[0, 10]", "(10, 20]", "(10, 20]"], {"[0, 10]": 1, "(10, 20]": 2}),
        (["[0.5, 1.0]", "over 1", ""], {"[0.5, 1.0]": 1, "over 1": 1, "": 1}),
        (["[CLS]", "[SEP]"], {"[CLS]": 1, "[SEP]": 1}),
    ],
)
def test_slice_field_parses_lists_as_tags_but_not_intervals(cells, expected_item_counts):
    write_table("t.csv", tags=cells, correct=["1"] * len(cells))
    result = evaluate_both("t.csv", "--match given --slice tags", match="given", slice_field="tags")
    assert (
        dict(zip(result.slice_results["slice"], result.slice_results.item_count, strict=True)) == expected_item_counts
    )


@pytest.mark.parametrize("labels", [[1, 2, 3], [2, 0, 1], [10, 20, 30]], ids=str)
def test_one_hot_columns_are_in_order_of_numeric_labels(labels):
    rows = np.eye(3)[[2, 1, 2, 2]]
    table = pd.DataFrame({"expected_label": rows.tolist()})
    np.save("rows.npy", rows)
    for predicted in (rows * 0.8, [labels[index] for index in (2, 1, 2, 2)]):
        for items in (table, rows, rows.tolist(), "rows.npy"):
            result = evalsite.evaluate(items, predicted, labels=labels, join="position")
            assert get_correct_counts(result) == {"system": 4}


@pytest.mark.parametrize("column", ["p0", "prob0", "pred_class0", "prob_0", "fold_0", "model_v2.0"])
def test_column_name_with_label_0_requires_positive_label_and_offers_both(column):
    write_table("t.csv", expected_label="0 1 1 0 1", **{column: FRAUD_PROBABILITIES})
    message = get_error_message(evaluate_arguments, f"t.csv --probabilities {column}")
    assert_problem(message, "ambiguous_positive_label", "--positive-label 0", "--positive-label 1")


@pytest.mark.parametrize(
    ("column", "expected"), [("p_toxic", "toxic non_toxic"), ("probSpam", "spam ham"), ("p1", "1 0"), ("run0", "1 0")]
)
def test_last_label_is_positive_if_column_name_agrees(column, expected):
    write_table("t.csv", expected_label=expected, **{column: "0.9 0.2"})
    assert get_correct_counts(evaluate_arguments(f"t.csv --probabilities {column}")) == {column: 2}


@pytest.mark.parametrize("column", ["p_not_toxic", "p_non_toxic", "not_p_toxic"])
def test_negated_label_in_column_name_requires_positive_label(column):
    write_table("t.csv", expected_label="toxic non_toxic", **{column: "0.1 0.8"})
    message = get_error_message(evaluate_arguments, f"t.csv --probabilities {column}")
    assert_problem(message, "ambiguous_positive_label", "--positive-label non_toxic", "--positive-label toxic")


@pytest.mark.parametrize("predicted", [[1, 1, 2, 2], list("xxyy")], ids=str)
def test_ignored_code_0_keeps_class_names_of_other_codes(predicted):
    result = evalsite.evaluate([0, 1, 2, 3], predicted, labels=list("wxyz"), ignore_labels=[0])
    assert result.aligned_items.expected_label.tolist() == list("xyz")
    assert get_correct_counts(result) == {"system": 2}
