"""File formats, dialects and encodings, and the errors for malformed or oversized files."""

import gzip
import io
import json
import re
import resource
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import assert_problem, get_error_message, run_evalsite, write_file

import evalsite
from evalsite import limits

pytestmark = pytest.mark.usefixtures("working_directory")

ITEMS_CSV = "item_id,expected_label,source_group\n007,None,NA\n7,NA,x\n9007199254740993,null,x\n"
PREDICTIONS_CSV = "item_id,predicted_label\n007,None\n7,null\n9007199254740993,null\n"
LABELS_BY_ID = {"007": "None", "7": "null", "9007199254740993": "null"}
RECORDS = [{"item_id": id, "predicted_label": label} for id, label in LABELS_BY_ID.items()]
PREDICTIONS_JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)
EXPECTED_ROWS = [
    ["007", "NA", "None", "None", "correct"],
    ["7", "x", "NA", "null", "wrong"],
    ["9007199254740993", "x", "null", "null", "correct"],
]


def evaluate_rows(name, content=None, items=ITEMS_CSV, **options):
    """Write `content`, if any, to the prediction file `name`, and return the aligned items as lists."""
    if content is not None:
        write_file(Path(name), content)
    result = evalsite.evaluate(write_file(Path("items.csv"), items), {"s": name}, **options)
    return result.aligned_items.to_numpy().tolist()


EQUIVALENT_FILES = {
    "clean.csv": PREDICTIONS_CSV,
    "UPPER.CSV": PREDICTIONS_CSV,
    "bom.csv": "\ufeff" + PREDICTIONS_CSV,
    "crlf.csv": PREDICTIONS_CSV.replace("\n", "\r\n"),
    "cr.csv": PREDICTIONS_CSV.replace("\n", "\r"),
    "no_last_break.csv": PREDICTIONS_CSV.strip(),
    "semicolons.csv": PREDICTIONS_CSV.replace(",", ";"),
    "sep_line.csv": "sep=;\n" + PREDICTIONS_CSV.replace(",", ";"),
    "tabs.csv": PREDICTIONS_CSV.replace(",", "\t"),
    "tabs.tsv": PREDICTIONS_CSV.replace(",", "\t"),
    "spaces.csv": PREDICTIONS_CSV.replace(",", " , "),
    "space_then_quote.csv": PREDICTIONS_CSV.replace(",null", ', "null"'),
    "padded_quotes.csv": PREDICTIONS_CSV.replace("7,null", '"7" ,\t"null" '),
    "header.csv": PREDICTIONS_CSV.replace("item_id,predicted_label", "Item ID,Predicted-Label"),
    "blank_rows.csv": "\n" + PREDICTIONS_CSV.replace("\n", "\n\n,\n"),
    "rows_of_spaces.csv": PREDICTIONS_CSV.replace("\n", "\n  \n"),
    "trailing.csv": PREDICTIONS_CSV.replace("\n", ",\n"),
    "trailing_below_header.csv": PREDICTIONS_CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
    "pandas_index.csv": pd.DataFrame(RECORDS).to_csv(),
    "packed.csv.gz": gzip.compress(PREDICTIONS_CSV.encode()),
    "lines.jsonl": PREDICTIONS_JSONL,
    "lines.jsonl.gz": gzip.compress(PREDICTIONS_JSONL.encode()),
    "lines.json": PREDICTIONS_JSONL,
    "blank_lines.jsonl": PREDICTIONS_JSONL.replace("\n", "\r\n\r\n"),
    "mixed_types.jsonl": PREDICTIONS_JSONL.replace('"7"', "7").replace('"9007199254740993"', "9007199254740993"),
    "records.json": json.dumps(RECORDS, indent=1),
    "records.jsonl": json.dumps(RECORDS),
    "mapping.json": json.dumps(LABELS_BY_ID),
    "keyed.json": json.dumps({id: {"predicted_label": label} for id, label in LABELS_BY_ID.items()}),
    "table.parquet": pd.DataFrame(RECORDS).astype("category").to_parquet(),
    "indexed.parquet": pd.DataFrame(RECORDS).set_index("item_id").to_parquet(),
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_equivalent_file_gives_the_same_rows(name):
    assert evaluate_rows(name, EQUIVALENT_FILES[name]) == EXPECTED_ROWS


HEADER = "item_id,predicted_label\n"
# File name, content, problem code, line number, and the values that the problem must contain.
MALFORMED_FILES = [
    ("p.csv", PREDICTIONS_CSV + "7,null\n", "duplicate_id", 5, ['"7"', "line 3"]),
    ("p.csv", HEADER + '007,"a\r\nb"\n\n7,x\n7,x\n', "duplicate_id", 6, ['"7"', "line 5"]),
    ("p.csv", "\n" + HEADER + '007, "a\nb"\n \n7,x\n7,x\n', "duplicate_id", 7, ['"7"', "line 6"]),
    ("p.csv", PREDICTIONS_CSV + ",null\n", "blank_id", 5, []),
    ("p.csv", PREDICTIONS_CSV + HEADER, "repeated_header", 5, []),
    ("p.csv", HEADER + '007,"cat\n7,dog\n9007199254740993,"cat\n', "invalid_quoting", 2, []),
    ("p.csv", HEADER + '007,x\n7,"dog\n', "invalid_quoting", 3, []),
    ("p.csv", HEADER + '007,"cat\n7,dog"\n', "merged_rows", 2, ['"7"']),
    ("p.csv", ',item_id,predicted_label,note\n0,007,x,"a\n1,7,x,5"\n', "merged_rows", 2, ['"7"']),
    ("p.csv", HEADER + ' \n007,"cat\n7,dog"\n', "merged_rows", 3, ['"7"']),
    ("p.txt", PREDICTIONS_JSONL, "wrong_file_format", 1, ["JSON"]),
    (
        "p.jsonl",
        PREDICTIONS_JSONL.replace('"7", "predicted_label"', '"7", "Predicted Label"'),
        "inconsistent_key",
        2,
        ['"Predicted Label"'],
    ),
    (
        "p.parquet",
        pd.DataFrame({"item_id": "7", "predicted_label": pd.period_range("2020", periods=1, freq="M")}).to_parquet(),
        "unsupported_value_type",
        None,
        ['"predicted_label"', "periods"],
    ),
    ("p.csv", HEADER + "007,Paris, France\n", "field_count_mismatch", 2, ["3 fields"]),
    ("p.csv", "item_id,predicted_label,\n007,Paris, France\n", "field_count_mismatch", 2, ["3 fields"]),
    ("p.csv", "item_id,predicted_label,note\n7,x,\n007,Paris, France,\n", "field_count_mismatch", 3, ["4 fields"]),
    ("p.tsv", "item_id\tpredicted_label\na\tx\t0.9\nb\ty\t0.8\n", "field_count_mismatch", 3, ["3 fields"]),
    ("p.csv", HEADER + "007\n", "field_count_mismatch", 2, ["1 field,"]),
    ("p.csv", (HEADER + "7,café\n").encode("cp1252"), "invalid_encoding", 2, ["UTF-8"]),
    ("p.csv", PREDICTIONS_CSV.encode("utf-16"), "invalid_encoding", 1, ["encoding={"]),
    ("p.csv", PREDICTIONS_CSV.encode("utf-16-le"), "invalid_encoding", 1, ["encoding={"]),
    ("p.csv", "id,pred\n7,x\n", "missing_column", None, ['"id", "pred"']),
    ("p.csv", "item_id,pred\n7,x\n", "missing_column", None, ['columns={"predicted"']),
    ("p.csv", "item_id,predicted_label,predicted_label\n7,x,y\n", "ambiguous_column", None, ['"predicted_label"']),
    ("p.csv", ITEMS_CSV, "missing_column", None, ["swapped"]),
    ("p.csv", HEADER + "7.0,x\n", "no_common_ids", None, ["items.csv", '"7.0"', '"007"']),
    ("p.csv", "", "empty_file", None, []),
    ("p.csv.gz", gzip.compress(PREDICTIONS_CSV.encode())[:-9], "unreadable_file", None, ["gzip"]),
    ("p.pkl", "x", "unsupported_format", None, []),
    ("p.parquet", PREDICTIONS_CSV, "unreadable_file", None, ["Parquet"]),
    ("p.parquet", pd.DataFrame({"item_id": [7.0], "predicted_label": "x"}).to_parquet(), "float_id", None, []),
    ("p.xlsx", PREDICTIONS_CSV, "unreadable_file", None, ["workbook"]),
    ("p.json", '{"007": "a",\n "7": "b",\n "7": "c"}', "duplicate_id", 3, ['"7"', "line 2"]),
    (
        "p.json",
        '[{"item_id": "7", "x": [1, "]"]},\n\n {"item_id": "7", "item_id": "8"}]',
        "duplicate_key",
        3,
        ['"item_id"'],
    ),
    ("p.json", '[{"item_id": "7",\n}]', "invalid_json", None, []),
    ("p.json", "[" * 10**5, "limit_exceeded", None, ["nested"]),
    (
        "p.jsonl",
        PREDICTIONS_JSONL + '{"item_id": "8", "predicted_label": "a", "predicted_label": "b"}',
        "duplicate_key",
        4,
        ['"predicted_label"'],
    ),
    ("p.jsonl", PREDICTIONS_JSONL + '{"item_id": "8", "predi', "invalid_json", 4, []),
    ("p.jsonl", PREDICTIONS_JSONL + "null\n", "invalid_json_layout", 4, []),
    (
        "p.jsonl",
        PREDICTIONS_JSONL + '{"item_id": "8", "predicted_label": {"a": 1}}',
        "nested_value",
        4,
        ['"predicted_label"'],
    ),
    (
        "p.jsonl",
        PREDICTIONS_JSONL + '{"item_id": "8", "predicted_label": ' + "[" * 10**5 + "}",
        "limit_exceeded",
        None,
        ["nested"],
    ),
    ("absent.csv", None, "unreadable_file", None, []),
]


@pytest.mark.parametrize(
    ("name", "content", "code", "line", "values"), MALFORMED_FILES, ids=[case[2] for case in MALFORMED_FILES]
)
def test_malformed_file_is_rejected_with_its_location(name, content, code, line, values):
    message = get_error_message(evaluate_rows, name, content, match="normalized")
    assert_problem(message, code, *values, file=name, line=line)


def test_all_problems_are_reported_with_at_most_five_per_code():
    predictions = PREDICTIONS_CSV + "".join(f"x{index},NA\n" for index in range(9))
    message = get_error_message(evaluate_rows, "p.csv", predictions, items=ITEMS_CSV + "7,NA,\n")
    assert_problem(message, "duplicate_id", '"7"', "line 3", file="items.csv", line=5)
    assert_problem(message, "blank_slice_value", '"7"', "source_group", file="items.csv", line=5)
    assert len(re.findall(r"p\.csv, line \d+: .*items\.csv.* \[unknown_id\]", message)) == 5
    assert_problem(message, "unknown_id", "4 more", file="p.csv")


@pytest.mark.parametrize(
    "values", [[0.5, 12345678901.0, 1e-7], pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03"])]
)
def test_parquet_and_csv_values_convert_to_the_same_text(values):
    table = pd.DataFrame({"item_id": [1, 2, 3], "expected_label": values}).set_index("item_id")
    rows = evaluate_rows("p.parquet", table.set_axis(["predicted_label"], axis=1).to_parquet(), table.to_csv())
    assert [row[-1] for row in rows] == ["correct"] * 3


def test_encoding_is_set_per_file():
    rows = evaluate_rows(
        "p.csv",
        (HEADER + "a,café\n").encode("cp1252"),
        "item_id,expected_label\na,café\n",
        encoding={"p.csv": "cp1252"},
    )
    assert rows == [["a", "café", "café", "correct"]]
    assert evaluate_rows("p.csv", PREDICTIONS_CSV.encode("utf-16"), encoding={"p.csv": "utf-16"}) == EXPECTED_ROWS


@pytest.mark.parametrize("value", ["12", "true", "1.50", "123456789012345678901234567890", '"2020-01-01"'])
def test_json_scalars_keep_their_source_text(value):
    text = value.strip('"')
    line = f'{{"item_id": {value}, "predicted_label": {value}}}'
    assert evaluate_rows("p.jsonl", line, f"item_id,expected_label\n{text},{text}\n") == [[text, text, text, "correct"]]


def test_nullable_parquet_integers_are_not_converted_to_floats():
    pq.write_table(pa.table({"item_id": [2**53 + 1, 12], "predicted_label": [2**53 + 1, None]}), "p.parquet")
    rows = evaluate_rows(
        "p.parquet", items=f"item_id,expected_label\n12,1\n{2**53 + 1},{2**53 + 1}\n", missing="incorrect"
    )
    assert [row[-1] for row in rows] == ["missing", "correct"]


def test_partitioned_parquet_directory_is_read():
    table = pa.table({"item_id": ["a", "b"], "expected_label": [["x", "y"], ["z"]], "source_group": ["p/q", "07"]})
    pq.write_to_dataset(table, "parts", partition_cols=["source_group"])
    write_file(Path("parts/_SUCCESS"), "")
    rows = evalsite.evaluate("parts", {"s": {"a": "Y", "b": "x"}}, match="normalized").aligned_items
    assert rows[["source_group", "s_status"]].to_numpy().tolist() == [["p/q", "correct"], ["07", "wrong"]]


def test_list_column_written_to_csv_by_pandas_is_rejected():
    items = pd.DataFrame({"item_id": ["a"], "expected_label": [["x", "y"]]}).to_csv(index=False)
    message = get_error_message(evaluate_rows, "p.csv", HEADER + "a,[invalid]\n", items, match="normalized")
    assert_problem(message, "list_as_text", file="items.csv")


def test_long_cell_is_read_up_to_max_cell_bytes():
    assert len(evaluate_rows("p.csv", HEADER + "7," + "x" * 5_000_000, match="normalized")[1][3]) == 5_000_000
    content = HEADER + "7," + "x" * (limits.MAX_CELL_BYTES + 1)
    message = get_error_message(evaluate_rows, "p.csv", content, match="normalized")
    assert_problem(message, "limit_exceeded", f"{limits.MAX_CELL_BYTES:,}", line=2)


@pytest.mark.parametrize(("flag", "values"), [("--slice", ["10,000", "IDs"]), ("--expected-column", ["100,000"])])
def test_high_cardinality_column_is_rejected_within_a_memory_limit(flag, values):
    rows = "".join(f"{index},k{index},a,a\n" for index in range(200_000))
    write_file(Path("all.csv"), "item_id,key,expected_label,s\n" + rows)

    def set_memory_limit():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    arguments = ["build", "all.csv", "--predicted-column", "s", flag, "key"]
    process = run_evalsite(*arguments, status=2, preexec_fn=set_memory_limit)
    assert_problem(process.stderr, "limit_exceeded", '"key"', *values)
    assert not Path("output").exists()


@pytest.mark.parametrize(
    ("limit_name", "values"), [("MAX_FILE_BYTES", ["decompressed", "bytes"]), ("MAX_ITEM_COUNT", ["1,000 rows", "500"])]
)
def test_size_limits_apply_to_decompressed_content(monkeypatch, limit_name, values):
    monkeypatch.setattr(limits, limit_name, 500)
    message = get_error_message(evaluate_rows, "p.csv.gz", gzip.compress((HEADER + "a,b\n" * 1000).encode()))
    assert_problem(message, "limit_exceeded", *values, file="p.csv.gz")


def test_command_reads_parquet_with_nanosecond_timestamps():
    times = pd.to_datetime(["2020-01-01 00:00:00.000000001"])
    table = pd.DataFrame({"item_id": [1], "expected_label": "a", "s": "a", "at": times})
    run_evalsite("build", write_file(Path("t.parquet"), table.to_parquet()), "--predicted-column", "s", "--show", "at")
    assert "00:00:00.000000001" in Path("output/site/artifacts/aligned_items.csv").read_text()


@pytest.mark.parametrize("value", [b"\xff\xd8", {"bytes": b"\xff\xd8", "path": None}])
def test_shown_binary_column_is_rejected_with_its_row_number(value):
    table = pd.DataFrame({"expected_label": "a", "predicted_label": "a", "photo": [None, value]})
    for items in (table, write_file(Path("results.parquet"), table.to_parquet())):
        message = get_error_message(evalsite.evaluate, items, show="photo")
        assert_problem(message, "invalid_encoding", '"photo"', "row 2")


def test_zip_archive_is_rejected_with_its_member_names():
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("run.csv", PREDICTIONS_CSV)
    for name in ("results.zip", "results.csv"):
        message = get_error_message(evalsite.evaluate, write_file(Path(name), stream.getvalue()))
        assert_problem(message, "unsupported_format", "ZIP", '"run.csv"', file=name)


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("p.csv", f"```csv\n{PREDICTIONS_CSV}```\n", 1),
        ("p.jsonl", f"Here it is:\r\n\r\n```\r\n{PREDICTIONS_JSONL}```", 3),
    ],
)
def test_markdown_fence_is_rejected_with_its_line_number(name, content, line):
    assert_problem(get_error_message(evaluate_rows, name, content), "markdown_fence", file=name, line=line)


def test_markdown_fence_inside_a_field_is_read():
    assert evaluate_rows("p.csv", HEADER + '007,"See\n```\nx\n```\n"\n', match="normalized")[0][3] == "See\n```\nx\n```"
