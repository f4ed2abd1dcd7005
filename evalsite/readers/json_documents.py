"""Extraction of the table from a JSON document: records, columns, pandas layouts or an object keyed by ID."""

from itertools import islice
from typing import Any

from evalsite.plan.options import format_option
from evalsite.readers.source import INDEX_COLUMN, INDEX_HEADERS, ReadRequest
from evalsite.utils.formatting import format_value_list

_RESULT_KEYS = ("results", "predictions", "preds", "answers", "outputs", "responses", "items", "samples", "data")
_MAX_INSPECTED_MEMBER_COUNT = 100


def find_table(document: dict[str, Any], request: ReadRequest) -> list[Any] | dict[str, Any]:
    """Return the list of records in `document`, or its object keyed by ID, which may be `document` itself.

    The column names of `request` select among candidates. Raise `EvalsiteError` if several tables remain.
    """
    members = dict(islice(document.items(), _MAX_INSPECTED_MEMBER_COUNT))
    if (records := _parse_pandas_document(document, request)) is not None:
        return records
    if request.count_matching_names(members) and all(isinstance(value, list | dict) for value in members.values()):
        return _convert_columns_to_records(document, request)
    lists = {key: value for key, value in members.items() if _is_table(value)}
    tables: dict[str, Any] = {key: table for key, table in lists.items() if request.count_matching_names(table[0])}
    if not tables:
        # Beside a list of records, an object named "results" may hold only the totals.
        max_list_length = max(map(len, lists.values()), default=0)
        keyed_tables = {
            key: table for key, table in _find_keyed_tables(members, request).items() if len(table) > max_list_length
        }
        tables = keyed_tables if keyed_tables and lists.keys().isdisjoint(_RESULT_KEYS) else lists
    if len(tables) > 1:
        request.raise_problem(
            f"contains several tables: {format_value_list(tables)}",
            "Save the table to evaluate in a separate file.",
            code="multiple_tables",
        )
    for key, table in tables.items():
        if isinstance(table, dict):
            return find_table(table, request)
        _validate_records_not_nested(key, table[0], request)
        return list(table)
    return document


def _parse_pandas_document(document: dict[str, Any], request: ReadRequest) -> list[Any] | None:
    """Return the records of pandas' `orient="split"` or `orient="table"`, with an unnamed index under `NAMELESS`."""
    rows, names, index = document.get("data"), document.get("columns"), document.get("index")
    if not isinstance(rows, list):
        return None
    if isinstance(schema := document.get("schema"), dict) and schema.get("primaryKey") == ["index"]:
        if "index" in request.column_names or not all(isinstance(row, dict) and "index" in row for row in rows):
            return None
        return [{INDEX_COLUMN: row.pop("index")} | row for row in rows]
    if document.keys() == {"name", "index", "data"}:  # a Series
        names, rows = [request.value_column], [[value] for value in rows]
    if not isinstance(names, list):
        return None
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            cause = f'"data" must contain lists of {len(names)} values, one for each name in "columns"'
            request.raise_problem(cause, "Write the file again.", number, "record", code="invalid_json_layout")
    records = [dict(zip(map(str, names), row, strict=True)) for row in rows]
    if not isinstance(index, list) or (names and names[0] in INDEX_HEADERS):
        return records
    if len(index) != len(rows):
        request.raise_problem(
            f'"index" has {len(index):,} values and "data" has {len(rows):,}',
            "Write the file again.",
            code="invalid_json_layout",
        )
    return [{INDEX_COLUMN: key} | record for key, record in zip(index, records, strict=True)]


def _find_keyed_tables(members: dict[str, Any], request: ReadRequest) -> dict[str, Any]:
    """Return the members that map IDs to results, beside totals or settings.

    Such a member has a conventional name, or is the only collection and is larger than the document.
    """
    collections = {key: value for key, value in members.items() if isinstance(value, list | dict)}
    objects = {key: value for key, value in collections.items() if isinstance(value, dict) and value}
    result_objects = {
        key: value
        for key, value in objects.items()
        if key.lower() in _RESULT_KEYS and not request.count_matching_names(value)
    }
    if result_objects or len(collections) > 1 or all(value is None or key in objects for key, value in members.items()):
        return result_objects
    return {key: value for key, value in objects.items() if len(value) > len(members)}


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _convert_columns_to_records(columns: dict[str, Any], request: ReadRequest) -> list[Any]:
    """Return the records of `columns`, each of which is a list or, from pandas, an object keyed by row index."""
    if len({len(values) for values in columns.values()}) > 1:
        request.raise_problem(
            "the columns differ in length", "Provide one value per item in each column.", code="column_length_mismatch"
        )
    records: dict[Any, dict[str, Any]] = {}
    for name, values in columns.items():
        for key, value in values.items() if isinstance(values, dict) else enumerate(values):
            records.setdefault(key, {INDEX_COLUMN: key})[name] = value
    return list(records.values())


def _validate_records_not_nested(key: str, record: dict[str, Any], request: ReadRequest) -> None:
    """Raise if the items are nested inside `record`, as SQuAD nests questions in paragraphs in articles."""
    path: list[str] = []
    while not request.count_matching_names(record) and "id" not in record:
        child_key = next((name for name, value in record.items() if _is_table(value)), None)
        if child_key is None:
            return
        path.append(child_key)
        record = record[child_key][0]
    if path:
        options = format_option("--id-column", "items.jsonl=id")
        if _is_table(record.get("answers")):
            options += f" {format_option('--expected-column', 'answers.text')}"
        remedy = (
            f"Flatten them with pandas: json_normalize(json.load(file)[{key!r}], {path!r})"
            f".to_json('items.jsonl', orient='records', lines=True). Then add {options}"
        )
        request.raise_problem(
            f"the records are nested inside other records, under {format_value_list([key, *path])}",
            remedy,
            code="nested_records",
        )
