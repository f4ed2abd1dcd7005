"""`evaluate(features=...)` joins a DataFrame to the items, and shows its columns."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_problem, get_error_message, write_file

import evalsite

IDS, LABELS = ["c", "a", "b"], ["x", "y", "z"]
FEATURES = pd.DataFrame({"size": [3, 1, 2], "name": ["cc", "aa", "bb"]})
BY_ID = dict(zip(IDS, LABELS, strict=True))
ITEMS = pd.DataFrame({"item_id": IDS, "expected_label": LABELS})


@pytest.mark.parametrize(
    ("items", "predictions", "features"),
    [
        (LABELS, LABELS, FEATURES),
        (np.array(LABELS), LABELS, FEATURES.set_axis([9, 4, 7])),
        (pd.Series(LABELS, [9, 4, 7]), LABELS, FEATURES.set_axis([9, 4, 7])),
        (pd.Series(BY_ID), BY_ID, FEATURES.set_axis(IDS).sort_index()),
        (BY_ID, BY_ID, FEATURES.assign(item_id=IDS).iloc[::-1]),
        (ITEMS, BY_ID, FEATURES),
        (ITEMS, BY_ID, FEATURES.assign(item_id=IDS).iloc[::-1].reset_index(drop=True)),
        ("items.csv", BY_ID, FEATURES.set_axis(pd.Index(IDS, name="ticket")).sort_index()),
    ],
)
def test_features_are_joined_to_their_items(working_directory, items, predictions, features):
    write_file(working_directory / "items.csv", ITEMS.to_csv(index=False))
    rows = evalsite.evaluate(items, {"model": predictions}, features=features).aligned_items
    expected = [["x", 3, "cc"], ["y", 1, "aa"], ["z", 2, "bb"]]
    assert sorted(rows[["expected_label", "size", "name"]].values.tolist()) == expected


def test_feature_can_be_a_slice_field_and_an_array_gets_numbered_columns():
    result = evalsite.evaluate(LABELS, LABELS, features=FEATURES, slice_field="name")
    assert sorted(result.slice_results["slice"]) == ["aa", "bb", "cc"]
    assert evalsite.evaluate(LABELS, LABELS, features=np.eye(3)).aligned_items["2"].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("items", "features", "code", "value"),
    [
        (LABELS, FEATURES[:2], "features_mismatch", "2"),
        (ITEMS, FEATURES.iloc[::-1], "index_mismatch", "item_id"),
        (ITEMS, "features.csv", "unsupported_input_type", "str"),
        (BY_ID, FEATURES, "index_mismatch", "item_id"),
        (ITEMS, FEATURES.assign(item_id=["c", "a", "q"]), "features_mismatch", '"b"'),
        (ITEMS, FEATURES.assign(item_id=["c", "a", "a"]), "duplicate_id", '"a"'),
        (ITEMS.assign(size=0), FEATURES, "features_mismatch", '"size"'),
    ],
)
def test_features_that_do_not_match_the_items_are_refused(items, features, code, value):
    predictions = LABELS if items is LABELS else BY_ID
    assert_problem(get_error_message(evalsite.evaluate, items, {"model": predictions}, features=features), code, value)
