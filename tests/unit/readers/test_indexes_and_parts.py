"""pandas indexes, directories of parts, and Arrow's view types."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pytest
from helpers import assert_problem, get_error_message, run_evalsite

import evalsite

pytestmark = pytest.mark.usefixtures("working_directory")

ITEMS = pd.DataFrame({"expected_label": list("aabbcc")})
PREDICTIONS = pd.DataFrame({"predicted_label": list("aabbca")})  # 5 correct; 0 if SHUFFLED_ORDER is paired by position
SHUFFLED_ORDER = [2, 4, 5, 0, 1, 3]
WRITERS = {
    "csv": pd.DataFrame.to_csv,
    "parquet": pd.DataFrame.to_parquet,
    "feather": pd.DataFrame.to_feather,
    "split.json": lambda table, path: table.to_json(path, orient="split"),
    "table.json": lambda table, path: table.to_json(path, orient="table"),
    "columns.json": pd.DataFrame.to_json,
}


def write_table(table, stem, suffix="parquet"):
    path = Path(f"{stem}.{suffix}")
    path.parent.mkdir(parents=True, exist_ok=True)
    WRITERS[suffix](table, path)
    return path


def count_correct(items, predictions=None, **options):
    return evalsite.evaluate(items, predictions, **options).summary["systems"]["system"]["correct_count"]


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("order", [SHUFFLED_ORDER, slice(None, None, -1)])
def test_shuffled_index_is_joined_as_the_id(suffix, order):
    predictions = write_table(PREDICTIONS.iloc[order], "predictions", suffix)
    assert count_correct(write_table(ITEMS, "items", suffix), predictions) == 5
    assert count_correct(write_table(ITEMS.rename_axis("item_id"), "named", "csv"), predictions) == 5


def test_series_in_split_json_keeps_its_index():
    PREDICTIONS.predicted_label[SHUFFLED_ORDER].to_json("predictions.json", orient="split")
    assert count_correct(write_table(ITEMS, "items"), "predictions.json") == 5


def test_command_joins_ordered_and_shuffled_predictions_by_index():
    tables = {"items": ITEMS, "old": PREDICTIONS, "new": PREDICTIONS.iloc[SHUFFLED_ORDER]}
    run_evalsite("check", *(write_table(table, stem) for stem, table in tables.items()), "--min-match", "0.83")


@pytest.mark.parametrize("suffix", WRITERS)
def test_join_by_position_rejects_shuffled_index(suffix):
    predictions = write_table(PREDICTIONS.iloc[SHUFFLED_ORDER], "predictions", suffix)
    ITEMS.to_csv("no_index.csv", index=False)
    for items in (write_table(ITEMS, "items", suffix), "no_index.csv"):
        assert_problem(get_error_message(count_correct, items, predictions, join="position"), "shuffled_index")


def test_join_by_position_rejects_id_column_of_shuffled_row_numbers():
    predictions = write_table(PREDICTIONS.iloc[SHUFFLED_ORDER].reset_index(names="item_id"), "predictions")
    message = get_error_message(count_correct, write_table(ITEMS, "items"), predictions, join="position")
    assert_problem(message, "shuffled_index", '"item_id"')


def test_reset_index_is_not_joined_to_shuffled_items():
    items = write_table(ITEMS.iloc[SHUFFLED_ORDER], "items")
    predictions = write_table(PREDICTIONS.iloc[SHUFFLED_ORDER].reset_index(drop=True), "predictions")
    assert_problem(get_error_message(count_correct, items, predictions), "ambiguous_index")


@pytest.mark.parametrize("suffix", WRITERS)
def test_test_split_is_paired_by_position_with_a_reset_index(suffix):
    items = write_table(ITEMS.set_axis([40, 7, 19, 3, 88, 12]), "items", suffix)
    assert count_correct(items, write_table(PREDICTIONS, "predictions", suffix), join="position") == 5


def test_single_table_with_duplicate_index_is_numbered():
    assert count_correct(write_table(pd.concat([ITEMS.join(PREDICTIONS)] * 2), "results", "split.json")) == 10


@pytest.mark.parametrize("suffix", ["csv", "parquet", "columns.json"])
@pytest.mark.parametrize("name", ["index", "filename"])
def test_join_by_position_rejects_shuffled_shared_column(suffix, name):
    items, predictions = (table.assign(**{name: list("uvwxyz")}) for table in (ITEMS, PREDICTIONS))
    files = write_table(items, "items", suffix), write_table(predictions, "p", suffix)
    assert count_correct(*files, join="position") == 5
    write_table(predictions.iloc[SHUFFLED_ORDER].reset_index(drop=True), "p", suffix)
    assert_problem(get_error_message(count_correct, *files, join="position"), "row_order_mismatch", f'"{name}"', '"w"')


def test_shared_column_is_validated_beside_a_binary_column():
    items, predictions = (table.assign(image=b"\xff", uuid=list("uvwxyz")) for table in (ITEMS, PREDICTIONS))
    files = write_table(items, "items"), write_table(predictions[::-1].reset_index(drop=True), "p")
    assert_problem(get_error_message(count_correct, *files, join="position"), "row_order_mismatch", '"uuid"')


def test_join_by_position_ignores_shared_columns_that_are_not_unique_permutations():
    items = ITEMS.assign(worker=list("112233"), time=range(6))
    assert count_correct(items, PREDICTIONS.assign(worker=list("321321"), time=range(6, 0, -1)), join="position") == 5


def test_join_by_position_rejects_shuffled_json_keys_and_reset_index():
    ITEMS.to_csv("items.csv", index=False)
    PREDICTIONS.iloc[SHUFFLED_ORDER].to_json("p.json", orient="index")
    PREDICTIONS.iloc[SHUFFLED_ORDER].reset_index().to_csv("p.csv", index=False)
    for path in ("p.json", "p.csv"):
        assert_problem(
            get_error_message(count_correct, "items.csv", path, join="position"), "shuffled_index", file=path
        )


@pytest.mark.parametrize("common_items", [False, True])
def test_shuffled_row_numbers_are_not_joined_to_ids_that_start_at_one(common_items):
    items, predictions = ITEMS.assign(item_id=range(1, 7)), PREDICTIONS.iloc[SHUFFLED_ORDER]
    message = get_error_message(count_correct, items, write_table(predictions, "p", "csv"), common_items=common_items)
    assert_problem(message, "ambiguous_index", '"0"', "sort_index()")
    assert count_correct(items, write_table(predictions.sort_index(), "p", "csv"), join="position") == 5


@pytest.mark.parametrize(("join", "code"), [("id", "ambiguous_index"), ("position", "shuffled_index")])
def test_remedy_for_shuffled_items_covers_both_row_orders(join, code):
    items = ITEMS.iloc[SHUFFLED_ORDER]
    same_order = write_table(PREDICTIONS.iloc[SHUFFLED_ORDER].reset_index(drop=True), "p")
    message = get_error_message(count_correct, write_table(items, "items"), same_order, join=join)
    assert_problem(message, code, "items.parquet", "reset_index(drop=True)", "sort_index()")
    assert count_correct(write_table(items.reset_index(drop=True), "items"), same_order, join="position") == 5
    assert count_correct(write_table(items.sort_index(), "items"), write_table(PREDICTIONS, "p"), join="position") == 5


def write_parts(*stems):
    for stem in stems:
        write_table(ITEMS.join(PREDICTIONS), f"data/{stem}")
    return "data"


@pytest.mark.parametrize(
    ("stems", "code", "values"),
    [
        (["train-00000-of-00001", "test-00000-of-00001"], "multiple_splits", ["test-00000", "train-00000"]),
        (["dev_matched-0", "dev_mismatched-0"], "multiple_splits", ["dev_matched-0", "dev_mismatched-0"]),
        (["train", "holdout"], "multiple_splits", ["holdout.parquet", "train.parquet"]),
        (["validation/0000", "test/0000"], "multiple_splits", ["test/0000", "validation/0000"]),
        (["split=train/part-0", "split=test/part-0"], "multiple_splits", ["split=test", "split=train"]),
        (["part.0", "part.1", "part.3"], "missing_part", ['"part.2.parquet"']),
        (["test-00000-of-00003", "test-00002-of-00003"], "missing_part", ["2 of 3", '"test-00001-of-00003"']),
        (["shard_2_of_3", "shard_3_of_3"], "missing_part", ['"shard_1-of-3"']),
    ],
)
def test_several_splits_or_missing_parts_are_rejected(stems, code, values):
    assert_problem(get_error_message(count_correct, write_parts(*stems)), code, *values)


@pytest.mark.parametrize(
    "stems",
    [
        ["test-00000-of-00002", "test-00001-of-00002"],
        ["test-1-of-2", "test-2-of-2"],
        ["part.0", "part.1"],
        ["rank0-00000-of-00001", "rank1-00000-of-00001"],
        ["data", "data_1"],
        ["test-00000-of-00002-5f3a9c0be1d24f77", "test-00001-of-00002-c9e07ab1440d8e2f"],
        ["year=1/0b1f6c7de2a94f0c8a3d5e6f7a8b9c0d-0", "year=2/fe1f6c7de2a94f0c8a3d5e6f7a8b9cab-0"],
        [
            "part-00000-3f2b8c1e-9a4d-4e7f-b6a1-0c5d2e8f7a9b-c000.snappy",
            "part-00002-ad2b8c1e-face-4e7f-86a1-ec5d2e8f7a91-c000.snappy",
        ],
    ],
)
def test_complete_parts_of_one_split_are_read(stems):
    assert count_correct(write_parts(*stems)) == 10


def test_split_partition_is_read_when_it_is_a_slice():
    assert count_correct(write_parts("split=train/part-0", "split=test/part-0"), slice_field="split") == 10


def test_string_view_is_read_inside_dictionaries_lists_and_structs():
    view = pa.string_view()
    columns = {
        "item_id": pa.array(["a", "b"], view),
        "expected_label": pa.array([["cat", "a cat with a long name"], ["dog"]], pa.large_list(view)),
        "predicted_label": pa.DictionaryArray.from_arrays(pa.array([1, 1], "uint32"), pa.array(["x", "cat"], view)),
        "meta": pa.array([{"tags": ["x", "y"]}, {"tags": ["y"]}], pa.struct({"tags": pa.large_list(view)})),
    }
    pyarrow.feather.write_feather(pa.table(columns), "results.arrow")
    result = evalsite.evaluate("results.arrow", match="normalized", slice_field="meta.tags")
    assert result.aligned_items.system_status.tolist() == ["correct", "wrong"]
    assert list(result.summary["systems"]["system"]["per_slice"]["meta.tags"]) == ["x", "y"]
