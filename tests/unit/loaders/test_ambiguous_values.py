"""Values that have two readings: intervals or tags, scores or failure codes, codes from 0 or from 1."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_problem, get_error_message
from interfaces import get_correct_counts

import evalsite


@pytest.mark.parametrize(
    ("cells", "slices"),
    [
        (["[0, 10]", "[11, 20]"], ["[0, 10]", "[11, 20]"]),
        (["[0.0, 0.5]", "[0.5, 1.0]"], ["[0.0, 0.5]", "[0.5, 1.0]"]),
        (["[1, 2]", "[2, 3]", "none"], ["1", "2", "3", "none"]),
        (["[1, 7]", "[3, 9]"], ["1", "3", "7", "9"]),
    ],
)
def test_pairs_of_numbers_are_intervals_only_if_adjacent(cells, slices):
    result = evalsite.evaluate(pd.DataFrame({"correct": 1, "tags": cells}), match="given", slice_field="tags")
    assert result.slice_results["slice"].tolist() == slices


@pytest.mark.parametrize(
    ("values", "options", "code"),
    [
        (["1", "0", "-1"], {"threshold": 0.5}, "score_out_of_range"),
        (["8", "2", "ERROR"], {"threshold": 5}, "not_a_number"),
        (["true", "false", "skipped"], {}, "invalid_verdict"),
    ],
)
def test_failure_marker_is_rejected_until_declared_missing(values, options, code):
    table = pd.DataFrame({"correct": values})
    message = get_error_message(evalsite.evaluate, table, match="given", **options)
    assert_problem(message, code, "missing_values=", line=3)
    result = evalsite.evaluate(table, match="given", missing_values=values[-1], **options)
    assert result.aligned_items.system_status.tolist() == ["correct", "wrong", "missing"]


@pytest.mark.parametrize("predicted", [[0, 2, 2], np.eye(3)[[0, 2, 2]]], ids=["codes", "probabilities"])
def test_predictions_can_show_that_class_codes_start_at_zero(predicted):
    result = evalsite.evaluate([1, 2, 2], predicted, labels=["x", "y", "z"])
    assert result.aligned_items.expected_label.tolist() == ["y", "z", "z"]


def test_items_are_no_further_system_if_the_first_system_is_their_column():
    old = pd.DataFrame({"item_id": [1, 2], "expected_label": ["a", "b"], "predicted_label": ["a", "a"]})
    assert get_correct_counts(evalsite.evaluate(old, {"v1": old.predicted_label})) == {"v1": 1}
    assert get_correct_counts(evalsite.evaluate(old, {"v1": old.copy(), "v2": old.copy()})) == {"v1": 1, "v2": 1}
    assert get_correct_counts(evalsite.evaluate(old, {"v2": old.copy()})) == {"items": 1, "v2": 1}


def test_where_accepts_numpy_values():
    table = pd.DataFrame({"correct": [1, 0, 1], "fold": [1, 2, 3]})
    assert evalsite.evaluate(table, match="given", where={"fold": table.fold[:2]}).summary["item_count"] == 2
