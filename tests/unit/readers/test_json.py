"""Keys, wrappers and error positions in JSON."""

import json
from pathlib import Path

import pandas as pd
import pytest
from helpers import assert_problem, get_error_message, run_evalsite, write_file

import evalsite
from evalsite.readers.dispatch import read_source
from evalsite.readers.source import ReadRequest

pytestmark = pytest.mark.usefixtures("working_directory")

EXPECTED = {"a": "cat", "b": "dog", "c": "cat", "d": "dog"}
PREDICTED = {"a": "cat", "b": "dog", "c": "dog", "d": "dog"}
RECORDS = [{"item_id": id, "predicted_label": label} for id, label in PREDICTED.items()]
STATUSES = ["correct", "correct", "wrong", "correct"]
REQUEST = ReadRequest("p", "item_id", "predicted_label", ("predicted_label",), other_columns=("user_note",))


def write_records(records, name="p.jsonl"):
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    return write_file(Path(name), "\n".join(lines) if name.endswith("l") else f"[{', '.join(lines)}]")


def get_statuses(predictions, **options):
    return evalsite.evaluate(EXPECTED, predictions, **options).aligned_items.system_status.tolist()


@pytest.mark.parametrize("name", ["p.jsonl", "p.json"])
def test_keys_absent_from_the_first_record_are_read_or_listed(name):
    extras = [{"meta": {"email": 1}}, {"email": 'x": {'}, {"User Note": "hi", "meta": {"inner": 2}}, {"naïve.key": []}]
    records = [record | extra for record, extra in zip(RECORDS, extras, strict=True)]
    source, _ = read_source(write_records(records, name), REQUEST)
    assert source.unused_columns == ("meta", "email", "naïve.key")
    assert source.columns["user_note"].to_pylist() == ["", "", "hi", ""]


def test_every_key_is_listed_when_records_have_distinct_keys():
    records = [{"item_id": str(index), "predicted_label": "x", f"key{index}": 0} for index in range(50)]
    assert read_source(write_records(records), REQUEST)[0].unused_columns == tuple(f"key{index}" for index in range(50))


@pytest.mark.parametrize("format", ["p.jsonl", "p.json", "parquet", "frame"])
@pytest.mark.parametrize("parent", ["preds", "v1.2"])
def test_nested_keys_may_contain_dots(format, parent):
    records = [{"item_id": id, parent: {"gpt-3": "cat", "gpt-3.5": label}} for id, label in PREDICTED.items()]
    table = pd.DataFrame(records)
    if format != "frame":
        table = (
            write_file(Path("p.parquet"), table.to_parquet()) if format == "parquet" else write_records(records, format)
        )
    assert get_statuses(table, columns={"predicted": f"{parent}.gpt-3.5"}) == STATUSES


def test_command_reads_systems_from_keys_with_dots():
    write_records({"expected_label": "cat", "preds": {"gpt-3.5": "cat", "gpt-4.1": "cat"}} for _ in range(2))
    flags = ["--predicted-column", "preds.gpt-3.5", "--predicted-column", "preds.gpt-4.1"]
    run_evalsite("check", "p.jsonl", *flags, "--min-match", "1")


@pytest.mark.parametrize(
    "document",
    [
        {"accuracy": 0.75, "correct": 3, "results": PREDICTED},
        {"totals": {"correct": 3}, "config": {"seed": 1}, "predictions": PREDICTED},
        {"count": 4, "by_question": PREDICTED},
        {"count": 4, "errors": [{"code": 500}], "results": {record["item_id"]: record for record in RECORDS}},
    ],
)
def test_object_keyed_by_id_is_selected_among_metadata_keys(document):
    assert get_statuses(write_file(Path("p.json"), json.dumps(document))) == STATUSES


def test_two_objects_keyed_by_id_are_rejected():
    path = write_file(Path("p.json"), json.dumps({"answers": EXPECTED, "predictions": PREDICTED}))
    assert_problem(get_error_message(get_statuses, path), "multiple_tables", '"answers", "predictions"')


@pytest.mark.parametrize(
    ("text", "code", "record_number", "values"),
    [
        (json.dumps([*RECORDS, RECORDS[1]]), "duplicate_id", 5, ['"b"', "record 2"]),
        (json.dumps(PREDICTED | {"c": ["x"]}), "nested_value", 3, ['"predicted_label"']),
        (json.dumps(RECORDS).replace('"c"', "c"), "invalid_json", 3, []),
        (json.dumps(RECORDS).replace('"c"', '"x, y}\t"'), "invalid_json", 3, []),
        (json.dumps({"a": 1, "results": RECORDS})[:-9], "invalid_json", 4, []),
        (
            '{"columns": ["item_id", "predicted_label"], "data": [["a", "cat"], 5]}',
            "invalid_json_layout",
            2,
            ['"data"'],
        ),
    ],
)
def test_error_in_single_line_json_gives_the_record_number(text, code, record_number, values):
    message = get_error_message(get_statuses, write_file(Path("p.json"), text))
    assert_problem(message, code, f"record {record_number}:", *values)


@pytest.mark.parametrize(("key", "total_count"), [("samples", 9), ("rows", 1)])
def test_list_of_records_is_preferred_to_totals_named_results(key, total_count):
    records = [{"doc": {"id": id, "answer": label}} for id, label in PREDICTED.items()]
    totals = {f"metric{index}": 0.5 for index in range(total_count)}
    path = write_file(Path("p.json"), json.dumps({"results": totals, key: records}))
    assert get_statuses(path, columns={"predicted": "doc.answer"}, id_column={"system": "doc.id"}) == STATUSES
