"""File layouts, headers and joins. Each layout contains the same four items, three of them predicted correctly."""

import io
import json
import re
import shlex
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from helpers import (
    assert_problem,
    get_error_message,
    run_evalsite,
    write_file,
)

import evalsite

ITEMS = pd.DataFrame({"item_id": list("abcd"), "expected_label": ["cat", "dog", "cat", "dog"]})
PREDICTIONS = pd.DataFrame({"item_id": list("abcd"), "predicted_label": ["cat", "dog", "dog", "dog"]})
EXPECTED_STATUSES = ["correct", "correct", "wrong", "correct"]
NESTED_RECORDS = [
    {"meta": {"id": item_id}, "response": {"choices": [{"text": label}, {"text": "other"}]}}
    for item_id, label in PREDICTIONS.to_numpy()
]


@pytest.fixture(autouse=True)
def items_file(working_directory):
    ITEMS.to_csv("items.csv", index=False)


def get_statuses(items, predictions=None, **options):
    return evalsite.evaluate(items, predictions, **options).aligned_items.system_status.tolist()


def run_check(*arguments, status=0):
    """Return the stderr of `evalsite check`, or, if that is empty, its stdout with Markdown links replaced by text."""
    process = run_evalsite("check", *arguments, "--min-match", "0", status=status)
    return process.stderr or re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", process.stdout)


def format_json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def build_workbook(**options):
    with pd.ExcelWriter(stream := io.BytesIO()) as writer:
        PREDICTIONS.to_excel(writer, index=False, **options)
        writer.book.active["A1"] = "Results of the second run"
    return stream.getvalue()


def serialize_arrow(create_writer):
    table, sink = pa.Table.from_pandas(PREDICTIONS), pa.BufferOutputStream()
    with create_writer(sink, table.schema) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


CONTENT_BY_FILE_NAME = {
    "title.csv": "Results, second run\n\n# made on Monday\n" + PREDICTIONS.to_csv(index=False),
    "padded title.csv": "Results;\n" + PREDICTIONS.to_csv(index=False, sep=";"),
    "title.xlsx": build_workbook(startrow=2),
    "index.csv": PREDICTIONS.to_csv(),
    "nameless.csv": PREDICTIONS.set_index("item_id").rename_axis(None).to_csv(),
    "r.csv": '"","predicted_label"\n"a","cat"\n"b","dog"\n"c","dog"\n"d","dog"\n',
    "write_table.txt": '"item_id" "predicted_label"\n"1" "a" "cat"\n"2" "b" "dog"\n"3" "c" "dog"\n"4" "d" "dog"\n',
    "write_table_row_names.txt": '"predicted_label"\n"d" "dog"\n"a" "cat"\n"b" "dog"\n"c" "dog"\n',
    "write_table_commas.csv": '"predicted_label"\n"d","dog"\n"a","cat"\n"b","dog"\n"c","dog"\n',
    "write_table_unquoted.tsv": PREDICTIONS.to_csv(sep="\t").lstrip(),
    "write_table_no_row_names.txt": PREDICTIONS.to_csv(sep=" ", index=False),
    "columns.json": PREDICTIONS.to_json(),
    "indexed.json": PREDICTIONS.set_index("item_id").to_json(),
    "split.json": PREDICTIONS.to_json(orient="split"),
    "table.json": PREDICTIONS.to_json(orient="table"),
    "lists.json": json.dumps(PREDICTIONS.to_dict("list")),
    "wrapped.json": json.dumps({"model": "m", "config": {"seed": 1}, "results": PREDICTIONS.to_dict("records")}),
    "file.arrow": serialize_arrow(pa.ipc.new_file),
    "stream.arrow": serialize_arrow(pa.ipc.new_stream),
}


@pytest.mark.parametrize("name", CONTENT_BY_FILE_NAME)
def test_common_layout_is_read_without_options(tmp_path, name):
    assert get_statuses("items.csv", write_file(tmp_path / name, CONTENT_BY_FILE_NAME[name])) == EXPECTED_STATUSES


def test_line_numbers_include_title_lines(tmp_path):
    path = write_file(tmp_path / "p.csv", CONTENT_BY_FILE_NAME["title.csv"] + "z,cat\n")
    assert_problem(get_error_message(get_statuses, "items.csv", path), "unknown_id", '"z"', file="p.csv", line=9)


def test_data_row_above_header_is_rejected(tmp_path):
    path = write_file(tmp_path / "p.csv", "a,cat\nitem_id,predicted_label\nb,dog\nc,cat\n")
    message = get_error_message(get_statuses, "items.csv", path, missing="incorrect")
    assert_problem(message, "misplaced_header", line=1)


def test_saved_dataset_is_read_without_cache_files(tmp_path):
    write_file(tmp_path / "set/dataset_dict.json", '{"splits": ["test"]}')
    for name in ("state.json", "dataset_info.json"):
        write_file(tmp_path / "set/test" / name, "{}")
    for name in ("data-00000-of-00001.arrow", "cache-5f.arrow"):
        write_file(tmp_path / "set/test" / name, CONTENT_BY_FILE_NAME["stream.arrow"])
    assert_problem(get_error_message(get_statuses, "items.csv", "set"), "multiple_splits", '"set/test"')
    assert get_statuses("items.csv", "set/test") == EXPECTED_STATUSES


@pytest.mark.parametrize("name", ["p.jsonl", "irregular.jsonl", "p.json", "p.parquet", "frame"])
def test_dotted_column_name_selects_nested_field(tmp_path, name):
    contents = {
        "p.jsonl": format_json_lines(NESTED_RECORDS),
        "irregular.jsonl": "\n" + format_json_lines(NESTED_RECORDS),
        "p.json": json.dumps(NESTED_RECORDS),
    }
    pyarrow.parquet.write_table(pa.Table.from_pylist(NESTED_RECORDS), "p.parquet")
    if name in contents:
        write_file(tmp_path / name, contents[name])
    table, options = pd.DataFrame(NESTED_RECORDS) if name == "frame" else name, {"id_column": {"system": "meta.id"}}
    assert (
        get_statuses("items.csv", table, columns={"predicted": "response.choices.0.text"}, **options)
        == EXPECTED_STATUSES
    )
    message = get_error_message(get_statuses, "items.csv", table, columns={"predicted": "response.txt"}, **options)
    assert_problem(message, "missing_column", '"response.txt"')


def test_unselected_nested_field_is_not_published(tmp_path):
    records = [
        {"item_id": item_id, "out": {"label": label, "email": "x@y.z"}} for item_id, label in PREDICTIONS.to_numpy()
    ]
    path = write_file(tmp_path / "p.jsonl", format_json_lines(records))
    result = evalsite.evaluate("items.csv", path, columns={"predicted": "out.label"})
    assert 'Columns left out of the site: "out"' in result.notes[-1]


def test_id_column_can_be_specified_per_file():
    ITEMS.rename(columns={"item_id": "qid"}).to_csv("gold.csv", index=False)
    PREDICTIONS.rename(columns={"item_id": "uid"}).to_csv("new.csv", index=False)
    PREDICTIONS.to_csv("old.csv", index=False)
    files = ["gold.csv", "old.csv", "new.csv"]
    assert_problem(run_check(*files, status=2), "missing_column", "--id-column new.csv=NAME")
    assert "3 of 4" in run_check(*files, "--id-column", "gold.csv=qid", "--id-column", "new.csv=uid")


def test_single_table_does_not_require_ids():
    ITEMS.assign(predicted_label=PREDICTIONS.predicted_label).drop(columns="item_id").to_csv("t.csv", index=False)
    rows = evalsite.evaluate("t.csv").aligned_items
    assert (rows.item_id.tolist(), rows.system_status.tolist()) == (list("0123"), EXPECTED_STATUSES)


@pytest.mark.parametrize(("has_index", "code"), [(True, "ambiguous_index"), (False, "missing_ids")])
def test_position_join_must_be_requested(has_index, code):
    ITEMS[["expected_label"]].to_csv("gold.csv", index=has_index)
    PREDICTIONS[["predicted_label"]].to_csv("p.csv", index=has_index)
    assert_problem(run_check("gold.csv", "p.csv", status=2), code, "--join position")
    assert get_statuses("gold.csv", "p.csv", join="position") == EXPECTED_STATUSES
    assert "paired by position" in str(evalsite.evaluate("items.csv", "p.csv", join="position"))


def test_position_join_requires_equal_row_counts_and_ids():
    PREDICTIONS[["predicted_label"]][:3].to_csv("short.csv", index=False)
    message = get_error_message(get_statuses, "items.csv", "short.csv", join="position")
    assert_problem(message, "row_count_mismatch", "items.csv has 4", "short.csv has 3", file="items.csv", line=5)
    PREDICTIONS[::-1].to_csv("reversed.csv", index=False)
    message = get_error_message(get_statuses, "items.csv", "reversed.csv", join="position")
    assert_problem(message, "row_order_mismatch", '"d"', file="reversed.csv", line=2)


def test_position_join_validates_id_like_columns():
    ITEMS.rename(columns={"item_id": "id"}).to_csv("gold.csv")
    PREDICTIONS.rename(columns={"item_id": "id"})[::-1].reset_index(drop=True).to_csv("p.csv")
    assert_problem(get_error_message(get_statuses, "gold.csv", "p.csv"), "missing_column", 'Did you mean "id"')
    message = get_error_message(get_statuses, "gold.csv", "p.csv", join="position")
    assert_problem(message, "row_order_mismatch", '"id"', '"d"', '"a"', "gold.csv", file="p.csv", line=2)
    assert '"id"' in evalsite.evaluate("gold.csv", PREDICTIONS[["predicted_label"]], join="position").notes[-1]


def test_position_join_orders_parts_numerically_and_rejects_partitions(tmp_path):
    (tmp_path / "parts").mkdir()
    for row_index, part_number in enumerate([8, 9, 10, 11]):
        PREDICTIONS.loc[[row_index], ["predicted_label"]].to_parquet(f"parts/part.{part_number}.parquet", index=False)
    assert get_statuses("items.csv", "parts", join="position") == EXPECTED_STATUSES
    PREDICTIONS.to_parquet("by_label", partition_cols=["predicted_label"])
    message = get_error_message(get_statuses, "items.csv", "by_label", join="position")
    assert_problem(message, "partitioned_position_join")


def test_file_without_ids_keeps_blank_row_and_rejects_repeated_header(tmp_path):
    path = write_file(tmp_path / "p.csv", "predicted_label,note\ncat,\n,\ndog,\ndog,\n,\n")
    assert get_statuses("items.csv", path, join="position", missing="incorrect")[1:3] == ["missing", "wrong"]
    concatenated_path = write_file(tmp_path / "t.csv", "expected_label,predicted_label\na,a\n" * 2)
    assert_problem(get_error_message(get_statuses, concatenated_path), "repeated_header", line=3)


@pytest.mark.parametrize("join", ["id", "position"])
def test_row_equal_to_column_numbers_is_not_repeated_header(tmp_path, join):
    items_path = write_file(tmp_path / "gold.csv", "1,2\n2,1\n3,2\n")
    predictions_path = write_file(tmp_path / "p.csv", "1,2\n2,2\n3,2\n")
    columns = {"id": "1", "expected": "2", "predicted": "2"}
    actual_statuses = get_statuses(items_path, predictions_path, header=False, columns=columns, join=join)
    assert actual_statuses == ["correct", "wrong", "correct"]


@pytest.mark.parametrize(
    ("header", "columns"),
    [("Item ID,Expected_Label,PREDICTED-LABEL", {}), ("item_id,expected_label,1000", {"predicted": "1000"})],
)
def test_repeated_header_is_detected_with_normalized_or_numeric_names(tmp_path, header, columns):
    path = write_file(tmp_path / "t.csv", f"{header}\na,cat,cat\n{header}\nb,dog,dog\n")
    assert_problem(get_error_message(get_statuses, path, columns=columns), "repeated_header", line=3)


@pytest.mark.parametrize("second_header", ["expected_label,predicted_label,sentence", "gold,prediction,text"])
def test_repeated_header_is_detected_with_partly_different_names(tmp_path, second_header):
    rows = f"item_id,expected_label,predicted_label,text\na,cat,cat,x\nitem_id,{second_header}\nb,dog,dog,y\n"
    message = get_error_message(get_statuses, write_file(tmp_path / "t.csv", rows), show="text")
    assert_problem(message, "repeated_header", line=3)


def test_labels_equal_to_column_names_are_not_repeated_header(tmp_path):
    medals_path = write_file(tmp_path / "t.csv", "gold,silver,bronze\ngold,silver,gold\nsilver,silver,gold\n")
    result = evalsite.evaluate(medals_path, ["silver", "bronze"], columns={"expected": "gold"})
    assert result.aligned_items.silver_status.tolist() == ["wrong", "correct"]
    items_path = write_file(tmp_path / "w.csv", ",label\nx1,button\nx2,label\n")
    predictions_path = write_file(tmp_path / "p.csv", items_path.read_text())
    columns = {"expected": "label", "predicted": "label"}
    assert get_statuses(items_path, predictions_path, columns=columns) == ["correct", "correct"]


def test_blank_line_in_single_column_file_is_missing_prediction(tmp_path):
    path = write_file(tmp_path / "p.txt", "cat\n\ndog\ndog\n")
    actual_statuses = get_statuses("items.csv", path, join="position", header=False, missing="incorrect")
    assert actual_statuses == ["correct", "missing", "wrong", "correct"]


@pytest.mark.parametrize("columns", [slice(None), slice(1, None)])
def test_missing_header_remedy_makes_files_readable(columns):
    ITEMS.iloc[:, columns].to_csv("gold.txt", index=False, header=False)
    PREDICTIONS.iloc[:, columns].to_csv("p.txt", index=False, header=False)
    message = run_check("gold.txt", "p.txt", status=2)
    assert_problem(message, "missing_header", file="gold.txt", line=1)
    flags = re.findall(r"--no-header|--join position|--\w+-column \d", message.splitlines()[1])
    assert "3 of 4" in run_check("gold.txt", "p.txt", *shlex.split(" ".join(flags)))


def test_nested_records_remedy_flattens_squad_file(tmp_path):
    questions = [
        {"id": item_id, "answers": [{"text": label}, {"text": f"a {label}"}]} for item_id, label in ITEMS.to_numpy()
    ]
    document = {"version": "1.1", "data": [{"title": "Pets", "paragraphs": [{"context": "...", "qas": questions}]}]}
    write_file(tmp_path / "dev.json", json.dumps(document))
    write_file(tmp_path / "p.json", json.dumps(dict(PREDICTIONS.to_numpy())))
    message = run_check("dev.json", "p.json", status=2)
    assert_problem(message, "nested_records", file="dev.json")
    expression, flags = re.search(r"(json_normalize\(.*\)).*? (--.*)", message).groups()
    with (tmp_path / "dev.json").open() as file:
        eval(expression, {"json_normalize": pd.json_normalize, "json": json, "file": file})
    assert "3 of 4" in run_check("items.jsonl", "p.json", *flags.split())


def test_backslash_escaped_quotes_are_rejected(tmp_path):
    path = write_file(tmp_path / "p.csv", 'item_id,predicted_label\na,"say \\"cat\\" now"\n')
    assert_problem(get_error_message(get_statuses, "items.csv", path), "invalid_quoting", '\\"', line=2)


def test_npy_labels_require_position_join_and_string_dtype():
    np.save("p.npy", PREDICTIONS.predicted_label.to_numpy(str))
    assert_problem(get_error_message(get_statuses, "items.csv", "p.npy"), "missing_ids", 'join="position"')
    assert get_statuses("items.csv", "p.npy", join="position") == EXPECTED_STATUSES
    np.save("pickled.npy", PREDICTIONS.predicted_label.to_numpy(object))
    message = get_error_message(get_statuses, "items.csv", "pickled.npy", join="position")
    assert_problem(message, "unreadable_file", ".astype(str)")


def test_lone_surrogate_is_replaced(tmp_path):
    path = write_file(tmp_path / "p.jsonl", '{"item_id": "a", "predicted_label": "cat \\ud83d"}\n')
    assert evalsite.evaluate("items.csv", path, match="normalized").aligned_items.system_label[0] == "cat \ufffd"


def test_parquet_timestamps_dates_and_decimals_are_formatted_as_text():
    typed_columns = {
        "moment": pa.array([1_600_000_000_000_000_001], pa.timestamp("ns")),
        "until": pa.array([date(9999, 12, 31)]),
        "fee": pa.array([Decimal(0)], pa.decimal128(38, 10)),
    }
    pyarrow.parquet.write_table(
        pa.table({"expected_label": ["a"], "predicted_label": ["a"], **typed_columns}), "t.parquet"
    )
    row = evalsite.evaluate("t.parquet", slice_field=list(typed_columns)).aligned_items.loc[0, list(typed_columns)]
    assert row.tolist() == ["2020-09-13 12:26:40.000000001", "9999-12-31", "0"]


def test_duplicate_id_remedy_suggests_deletion_only_for_identical_rows(tmp_path):
    rows = "item_id,predicted_label\na,cat\n"
    deletion_advice = "Keep one"  # This remedy has no option or value to assert on.
    message = get_error_message(get_statuses, "items.csv", write_file(tmp_path / "p.csv", rows + "a,cat\n"))
    assert_problem(message, "duplicate_id", '"a"', deletion_advice)
    message = get_error_message(get_statuses, "items.csv", write_file(tmp_path / "p.csv", rows + "a,dog\n"))
    assert_problem(message, "duplicate_id", '"a"', 'columns={"system"')
    assert deletion_advice not in message


def test_short_help_has_at_most_24_lines():
    assert len(run_evalsite("render", "--help").stdout.splitlines()) <= 24
    assert "--system-column" in run_evalsite("render", "--help-all").stdout


@pytest.mark.parametrize("dtype", [int, "float32", bool])
def test_one_hot_expected_labels_are_read_as_indexes(dtype):
    one_hot = np.eye(3, dtype=dtype)[[2, 0, 1, 2]]
    np.save("expected.npy", one_hot)
    for expected in (one_hot, one_hot.tolist(), "expected.npy"):
        rows = evalsite.evaluate(expected, [2, 0, 0, 2], join="position").aligned_items
        assert (rows.expected_label.tolist(), rows.system_status.tolist()) == (list("2012"), EXPECTED_STATUSES)


@pytest.mark.parametrize("row", [[1, 1], [0, 0], [0.9, 0.1], [0, 2], [1, -1]])
def test_expected_array_rows_that_are_not_one_hot_are_rejected(row):
    assert_problem(get_error_message(get_statuses, np.array([[0, 1], row]), [1, 0]), "invalid_array_shape")
