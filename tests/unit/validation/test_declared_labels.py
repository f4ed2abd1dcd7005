"""Validation against declared labels."""

from helpers import assert_problem, evaluate_labels, get_error_message


def test_declared_labels_with_separators_are_not_label_sets():
    labels = ["buy;sell", "sell;buy", "buy;hold", "hold;buy"]
    expected, predicted = labels * 4, ["sell;buy", *labels[1:]] * 4
    assert_problem(get_error_message(evaluate_labels, expected, predicted), "label_sets", "labels=")
    assert len(evaluate_labels(expected, predicted, labels=labels).rows(baseline_status="wrong")) == 4


def test_class_codes_from_one_are_rejected_with_the_valid_range():
    message = get_error_message(evaluate_labels, [1, 2, 3], [1, 2, 3], labels=["low", "medium", "high"])
    assert_problem(message, "undeclared_label", "0 to 2")
