"""Long tables: one row per item and system, with a column of system names."""

import pandas as pd
import pytest
from helpers import (
    SHARED_DATA_DIRECTORY,
    assert_problem,
    get_error_message,
    hash_files,
    needs_shared,
    read_json,
    run_evalsite,
    write_file,
)

import evalsite

pytestmark = pytest.mark.usefixtures("working_directory")
ITEMS = pd.DataFrame({"item_id": list("abcd"), "expected_label": ["cat", "dog", "cat", "dog"]})
PREDICTIONS = pd.DataFrame({"item_id": list("abcd"), "predicted_label": ["cat", "dog", "dog", "dog"]})


def build_long_table():
    candidate = PREDICTIONS.assign(predicted_label="cat", model="new")
    return pd.concat([PREDICTIONS.assign(model="old"), candidate], ignore_index=True)


@pytest.mark.parametrize("has_items", [True, False])
def test_long_table_and_per_system_files_give_same_artifacts(tmp_path, has_items):
    ITEMS.to_csv("items.csv", index=False)
    for name, rows in build_long_table().groupby("model"):
        rows.drop(columns="model").to_csv(f"{name}.csv", index=False)
    (build_long_table().merge(ITEMS) if has_items else build_long_table()).to_csv("long.csv", index=False)
    files = ["long.csv"] if has_items else ["items.csv", "long.csv"]
    stderr = run_evalsite("check", *files, "--min-match", "0", status=2).stderr
    assert_problem(stderr, "duplicate_id", "--system-column")
    run_evalsite("build", "items.csv", "old.csv", "new.csv", "--out", "separate")
    run_evalsite("build", *files, "--system-column", "model", "--out", "long")
    assert hash_files(tmp_path / "long/artifacts") == hash_files(tmp_path / "separate/artifacts")
    run_evalsite("verify", "long")
    run_evalsite("build", *files, "--system-column", "model", "--baseline", "new", "--out", "long")
    assert read_json(tmp_path / "long/artifacts/summary.json")["paired"]["old"]["candidate_only"] == 2


@pytest.mark.parametrize(
    ("row", "code", "values"),
    [
        ("a,dog,new,cat", "duplicate_id", ['"a"', "line 6"]),
        ("a,dog,third,dog", "conflicting_item_values", ['"a"', '"expected_label"', "line 6"]),
        ("a,dog,,cat", "blank_system_name", ['"model"']),
    ],
)
def test_invalid_long_table_row_is_rejected_with_line_number(tmp_path, row, code, values):
    path = write_file(tmp_path / "long.csv", build_long_table().merge(ITEMS, how="left").to_csv(index=False) + row)
    message = get_error_message(evalsite.evaluate, path, columns={"system": "model"}, missing="incorrect")
    assert_problem(message, code, *values, line=10)


@needs_shared
def test_nq_open_long_table_gives_same_artifacts(tmp_path):
    items = SHARED_DATA_DIRECTORY / "nq_open/items.jsonl"
    files = sorted((SHARED_DATA_DIRECTORY / "nq_open").glob("*_predictions.csv"))
    tables = {
        path.name.removesuffix("_predictions.csv"): pd.read_csv(path, dtype=str, na_filter=False) for path in files
    }
    long_table = pd.concat(table.assign(model=name) for name, table in tables.items())
    long_table.merge(pd.read_json(items, lines=True, dtype={"item_id": str}), how="left").to_parquet("long.parquet")
    run_evalsite("build", items, *files, "--match", "normalized", "--out", "separate")
    run_evalsite("build", "long.parquet", "--system-column", "model", "--match", "normalized", "--out", "long")
    assert hash_files(tmp_path / "long/artifacts") == hash_files(tmp_path / "separate/artifacts")
