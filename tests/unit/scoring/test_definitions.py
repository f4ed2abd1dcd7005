"""The definitions of statuses and measures, on small inputs with known results."""

from fractions import Fraction

import pandas as pd
import pytest
from helpers import assert_problem, evaluate_labels, get_error_message, index_by_id

import evalsite
from evalsite.measures.formulas import format_percent_number


def get_measures(result, system="baseline"):
    return result.summary["systems"][system]


def test_rows_are_joined_by_id_not_by_position():
    result = evalsite.evaluate({"a": "cat", "b": "dog", "c": "cat"}, {"s": {"c": "cat", "a": "dog", "b": "dog"}})
    assert result.aligned_items.to_numpy().tolist() == [
        ["a", "cat", "dog", "wrong"],
        ["b", "dog", "dog", "correct"],
        ["c", "cat", "cat", "correct"],
    ]


def test_confusion_keeps_the_declared_order_and_empty_labels():
    table = evaluate_labels("dog dog cat", "dog cat cat", labels=["dog", "cat", "bird"]).confusion("baseline")
    assert list(table.index) == list(table.columns) == ["dog", "cat", "bird"]
    assert table.to_numpy().tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 0]]


def test_confusion_has_sentinel_columns_for_missing_and_unlisted():
    result = evaluate_labels(
        "cat cat cat dog", ["cat", None, "fox", ""], labels=["cat", "dog"], missing="incorrect", unlisted="incorrect"
    )
    table = result.confusion("baseline")
    assert list(table.columns) == ["cat", "dog", "(missing)", "(unlisted)"]
    assert table.to_numpy().tolist() == [[1, 0, 1, 1], [0, 0, 1, 0]]
    assert get_measures(result)["per_label"]["cat"]["recall"] == 1 / 3
    assert get_measures(result)["answered_count"] == 2


def test_sentinel_column_name_does_not_collide_with_a_label():
    table = evaluate_labels(["(missing)", "missing"], ["(missing)", None], missing="incorrect").confusion("baseline")
    assert list(table.columns) == ["(missing)", "missing", "((missing))"]
    assert table.to_numpy().tolist() == [[1, 0, 0], [0, 0, 1]]


def test_ratios_with_zero_denominator_are_none():
    per_label = get_measures(evaluate_labels("cat dog cat", "cat cat fox"))["per_label"]
    assert per_label["dog"] == {
        "expected_count": 1,
        "predicted_count": 0,
        "correct_count": 0,
        "recall": 0.0,
        "precision": None,
        "f1": 0.0,
    }
    assert per_label["fox"] == {
        "expected_count": 0,
        "predicted_count": 1,
        "correct_count": 0,
        "recall": None,
        "precision": 0.0,
        "f1": 0.0,
    }


def test_missing_predictions_reduce_match_fraction_and_coverage():
    measures = get_measures(evaluate_labels("a " * 10, ["a"] * 6 + ["b", "b", None, " "], match="normalized"))
    assert (measures["correct_count"], measures["answered_count"], measures["total_count"]) == (6, 8, 10)
    assert (measures["match_fraction"], measures["coverage"]) == (0.6, 0.8)


def test_absent_free_text_rows_count_in_the_denominator():
    measures = get_measures(evaluate_labels("a " * 10, "a", match="normalized"))
    assert (measures["match_fraction"], measures["coverage"]) == (0.1, 0.1)
    assert "per_label" not in measures


def test_paired_outcomes_are_counted():
    result = evaluate_labels(
        "a " * 10, "a a a b b b b b b b", ["a", "b", None, "a", "a", "a", "b", "b", "b", "b"], missing="incorrect"
    )
    assert result.summary["paired"] == {
        "candidate": {"both_correct": 1, "baseline_only": 2, "candidate_only": 3, "both_wrong": 4}
    }
    assert result.summary["unanswered"] == {"candidate": {"baseline_only": 1, "candidate_only": 0}}
    assert result.rows(candidate_outcome="baseline_only").item_id.tolist() == ["i2", "i3"]


def test_each_system_is_paired_with_the_first():
    paired = evaluate_labels("a b", "a a", "b b", "a b").summary["paired"]
    assert [list(counts.values()) for counts in paired.values()] == [[0, 1, 1, 0], [1, 0, 1, 0]]
    assert evaluate_labels("a b", "a a").summary["paired"] == {}


def test_slices_keep_their_denominators_and_natural_order():
    items = pd.DataFrame(
        {"item_id": list("abcde"), "expected_label": "x", "part": ["c10", "c2", None, "c2", "NA"], "s": list("xxxyy")}
    )
    table = evalsite.evaluate(items, ["s"], slice_field="part").slice_results
    assert table[["slice", "item_count", "correct_count"]].to_numpy().tolist() == [
        ["c2", 2, 1],
        ["c10", 1, 1],
        ["NA", 1, 0],
        ["", 1, 1],
    ]


def test_inferred_labels_list_expected_before_predicted():
    result = evaluate_labels("c10 c2 c2", "a c2 c10")
    assert list(get_measures(result)["per_label"]) == ["c2", "c10", "a"]
    assert "Labels were taken from the data" in result.notes[0]


@pytest.mark.parametrize(
    ("expected", "predicted", "status"),
    [
        ("New York", " new\t YORK\n", "correct"),
        ("New York", "new\u00a0york", "correct"),
        ("Straße", "STRASSE", "correct"),
        ("ΟΔΟΣ", "οδος", "correct"),
        ("café", "cafe\u0301", "correct"),
        (["Nile", "the Nile"], "The Nile", "correct"),
        (["Nile", "the Nile"], "", "missing"),
        ("2.5", "25", "wrong"),
        ("-5", "5", "wrong"),
        ("Paris", "Paris.", "wrong"),
        ("Nile", "the Nile", "wrong"),
        ("café", "cafe", "wrong"),
        ("x²", "x2", "wrong"),
    ],
)
def test_normalized_match_ignores_only_case_whitespace_and_unicode_composition(expected, predicted, status):
    assert evaluate_labels([expected], [predicted], match="normalized").aligned_items.baseline_status[0] == status


def test_punctuation_only_mismatch_is_flagged_and_counted_as_wrong():
    result = evaluate_labels(
        ["Paris", "St. Louis", "Rome", "?"], ["paris.", "st louis", "Rome", "!"], match="normalized"
    )
    assert result.aligned_items.baseline_punctuation_only.tolist() == ["yes", "yes", "no", "no"]
    assert get_measures(result)["correct_count"] == 1


def test_normalized_prediction_resolves_to_its_declared_label():
    rows = evaluate_labels("Cat dog", "CAT cat", match="normalized", labels=["Cat", "Dog"]).aligned_items
    assert rows.drop(columns="item_id").to_numpy().tolist() == [
        ["Cat", "Cat", "CAT", "correct"],
        ["Dog", "Cat", "cat", "wrong"],
    ]


def test_multiple_accepted_answers_are_serialized_as_json():
    rows = evaluate_labels([['say "a"', "b\\"], ['"c"']], ["b\\", '"c"']).aligned_items
    assert rows.expected_label.tolist() == [r'["say \"a\"", "b\\"]', '"c"']
    assert rows.baseline_status.tolist() == ["correct", "correct"]


def test_given_verdicts_determine_the_status():
    verdicts = pd.DataFrame({"item_id": list("abc"), "predicted_label": ["x", "", "y"], "correct": [True, False, None]})
    result = evalsite.evaluate(pd.DataFrame({"item_id": list("abcd")}), {"s": verdicts}, match="given")
    assert result.aligned_items.s_status.tolist() == ["correct", "wrong", "missing", "missing"]
    assert (
        "verdicts that were supplied"
        in evalsite.evaluate(index_by_id("x"), {"s": index_by_id("1")}, match="given")._repr_html_()
    )


@pytest.mark.parametrize(
    ("expected", "predicted", "options", "code", "values"),
    [
        ("a b", ["a"], {}, "missing_prediction", ['"i2"', "<items>, row 2"]),
        ("a b", ["a", ""], {}, "missing_prediction", ['"i2"', '"predicted_label"']),
        ("a b", ["a"], {"match": "normalized", "missing": "reject"}, "missing_prediction", ['"i2"', "<items>, row 2"]),
        ("a", "a a", {}, "unknown_id", ['"i2"']),
        (["a", " "], "a a", {}, "missing_expected_label", ['"i2"']),
        ([["a", "b"], []], "a a", {"match": "normalized"}, "missing_expected_label", ['"i2"']),
        ("a c", "a a", {"labels": ["a", "b"]}, "undeclared_label", ['"c"']),
        ("a b", "a c", {"labels": ["a", "b"]}, "unlisted_prediction", ['"c"']),
        ("a b", "a B", {"labels": ["a", "b"]}, "lookalike_prediction", ['"B"', "only by case"]),
        ("a b", "a B", {}, "lookalike_prediction", ['"B"', "only by case"]),
        ("1 2", "1.0 2.0", {}, "lookalike_prediction", ["number"]),
        ("1.0 2.0", "1 2", {}, "lookalike_prediction", ["number"]),
        ("12 7 3", [12.0, 7.0, 3.0], {"match": "normalized"}, "lookalike_prediction", ["number"]),
        ("a a a", "a x y", {}, "too_many_new_labels", ['match="normalized"']),
        ("cat dog", "fox fox", {}, "no_expected_label_predicted", ['"fox"']),
        ("cat dog", "0 1", {}, "different_labels", ['"0", "1"']),
        ("a", "a", {"labels": ["a", "A"], "match": "normalized"}, "equivalent_labels", ['"a", "A"']),
        ([["a", "b"]], "a", {"labels": ["a", "b"]}, "several_expected_labels", ['"i1"']),
        ("a", [["a"]], {}, "nested_value", ['"predicted_label"']),
        ("a", "0.5", {"match": "given"}, "invalid_verdict", ['"0.5"']),
        ("1 2", "1.0 2.0", {"labels": [1, 2]}, "lookalike_prediction", ["dtype=str"]),
        ("a", "1", {"match": "given", "columns": {"predicted": "answer"}}, "missing_column", ['"answer"']),
        ([], [], {}, "no_items", []),
        (
            "a",
            "a",
            {"selections": {"x": {"baseline_status": "corect"}}},
            "unknown_selection_value",
            ['"corect"', 'Did you mean "correct"'],
        ),
        ("a", "a", {"label_names": {"A": "Alpha"}}, "undeclared_label", ['"A"', "only by case"]),
    ],
)
def test_invalid_input_is_rejected(expected, predicted, options, code, values):
    assert_problem(get_error_message(evaluate_labels, expected, predicted, **options), code, *values)


def test_system_name_that_duplicates_a_column_name_is_rejected():
    message = get_error_message(evalsite.evaluate, index_by_id("a"), {"expected": index_by_id("a")})
    assert_problem(message, "column_name_conflict", '"expected_label"')


@pytest.mark.parametrize(
    ("ratio", "text"),
    [
        ((0, 5), "0.0"),
        ((5, 5), "100.0"),
        ((2, 3), "66.7"),
        ((1, 16), "6.3"),
        ((1, 10**6), "0.0001"),
        ((99_999, 10**5), "99.999"),
    ],
)
def test_inexact_percentage_never_rounds_to_0_or_100(ratio, text):
    assert format_percent_number(Fraction(*ratio)) == text
