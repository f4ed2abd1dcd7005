"""Readers of JSON and JSON Lines. Arrow parses uniform records; `json` parses the rest and locates errors."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import chain, product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from evalsite.errors import EvalsiteError
from evalsite.readers import nested_fields
from evalsite.readers.conversion import ANSWER_LIST_TYPE, convert_arrow_column, convert_python_column
from evalsite.readers.json_documents import find_table
from evalsite.readers.json_scan import find_member_lines, find_record_number, find_records_with_new_keys
from evalsite.readers.source import ReadRequest, Source, make_row_numbers, normalize_column_name
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import IntegerArray

_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), list: ANSWER_LIST_TYPE}
_ARROW_BLOCK_BYTES = 1 << 21


class _DuplicateKeyObject(dict[str, Any]):
    """A JSON object with a duplicate key. A plain dict would silently keep the last value."""

    pairs: list[tuple[str, Any]]


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) == len(pairs):
        return members
    duplicate_key_object = _DuplicateKeyObject(members)
    duplicate_key_object.pairs = pairs
    return duplicate_key_object


class _FloatWithText(float):
    """A float that keeps its source text, since the labels 1.50 and 1.5 differ."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


_DECODER = json.JSONDecoder(object_pairs_hook=_build_object, parse_float=_FloatWithText)


def read_json(data: bytes, request: ReadRequest) -> Source:
    """Return the columns of `request` from the UTF-8 JSON document `data`."""
    # pandas and datasets write JSON Lines under this suffix too.
    if re.match(rb"\s*+\{[^\n]*\}[ \t\r]*+\n\s*+\{", data):
        return read_json_lines(data, request)
    get_member_lines = cache(lambda: find_member_lines(data.decode()))
    has_lines = b"\n" in data.strip()  # otherwise errors give record numbers
    if arrow_source := _read_with_arrow(_convert_to_json_lines(data), request):
        if has_lines:
            return replace(arrow_source, position_to_line=lambda number: get_member_lines()[number - 1])
        return replace(arrow_source, unit="record")
    document = _decode_json(data.decode(), request, 1, count_records=not has_lines) if data.strip() else []
    table = find_table(document, request) if isinstance(document, dict) else document
    has_lines = has_lines and table is document
    if isinstance(table, dict):
        pairs = table.pairs if isinstance(table, _DuplicateKeyObject) else table.items()
        table = [_build_keyed_record(key, value, request) for key, value in pairs]
    if not isinstance(table, list):
        request.raise_problem(
            "the document is a single value, not a list or an object",
            "Save a list of records, or an object that maps IDs to labels.",
            code="invalid_json_layout",
        )
    if not any(isinstance(member, dict) for member in table):
        table = [{request.value_column: member} for member in table]
    if has_lines:
        return _build_source(table, request, make_row_numbers(len(table), 0), lambda member: get_member_lines()[member])
    return _build_source(table, request, make_row_numbers(len(table)), int, "record")


def _convert_to_json_lines(data: bytes) -> bytes:
    """Return the list of flat records `data` as JSON Lines, or b"" if it is not a list.

    A line break that is inserted inside a string or a record produces invalid JSON, so it cannot change a value.
    """
    data = data.strip()
    if not (data.startswith(b"[") and data.endswith(b"]")):
        return b""
    data = data[1:-1].strip().replace(b"\n", b"\r")
    record_separator = re.search(rb"\}\s*,\s*\{", data)  # a serializer uses the same one throughout
    return data.replace(record_separator[0], b"}\n{") if record_separator else data


def _build_keyed_record(key: str, value: Any, request: ReadRequest) -> Any:
    """Return the record for one member of an object that is keyed by ID."""
    if isinstance(value, _DuplicateKeyObject):
        return value
    is_record = isinstance(value, dict) and (
        request.count_matching_names(value) or request.value_column not in request.probability_prefixes
    )
    return {request.id_column: key} | (value if is_record else {request.value_column: value})


def read_json_lines(data: bytes, request: ReadRequest) -> Source:
    """Return the columns of `request` from the UTF-8 JSON Lines `data`."""
    if re.match(rb"\s*\[", data):
        return read_json(data, request)
    if arrow_source := _read_with_arrow(data.rstrip(), request):
        return arrow_source
    lines = [(number, line) for number, line in enumerate(data.splitlines(), 1) if line.strip()]
    records = [_decode_json(line.decode(), request, number) for number, line in lines]
    return _build_source(records, request, np.array([number for number, _ in lines], np.int32), int)


def _read_with_arrow(data: bytes, request: ReadRequest) -> Source | None:
    """Return the requested columns, or None unless each line is one object and each requested key has one type."""
    line_count = data.count(b"\n") + 1
    if not data.startswith(b"{") or data.count(b"\n{") != line_count - 1:
        return None
    try:
        sample: dict[str, Any] = {}
        for line in find_records_with_new_keys(data, sample):
            record = _decode_json(line.decode(), request, 1)
            sample.update({key: value for key, value in record.items() if key not in sample})
        keys = list(sample)
        key_by_name = {
            name: keys[index] for name, index in request.find_column_indices(keys, allow_nested=True).items()
        }
        # Explicit types, because Arrow would read "2020-01-01" as a time and a long integer as a float.
        paths = {
            (key, *request.get_nested_path(name, key)): request.is_numeric(name) for name, key in key_by_name.items()
        }
        schema = pa.schema(_infer_arrow_type(sample, paths))
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=_ARROW_BLOCK_BYTES),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except (pa.ArrowException, EvalsiteError, LookupError, TypeError, UnicodeError):
        return None
    if len(table) != line_count or any(
        table[key].null_count and data.count(f'"{key}"'.encode()) < line_count for key in key_by_name.values()
    ):
        return None
    raw_columns = {
        name: nested_fields.get_nested_column(table[key].combine_chunks(), request.get_nested_path(name, key))
        for name, key in key_by_name.items()
    }
    columns = {name: convert_arrow_column(values, name, request) for name, values in raw_columns.items()}
    return Source(request.file, columns, request.list_unused_columns(keys), make_row_numbers(line_count))


def _infer_arrow_type(value: Any, paths: dict[tuple[str, ...], bool]) -> pa.DataType:
    """Return the Arrow type of the fields of `value` at `paths`, which maps each path to whether it is numeric."""
    if () in paths and len(paths) > 1:
        raise TypeError("a field is requested both as a whole and by a nested path")
    if paths.get(()):
        return pa.list_(pa.float64()) if isinstance(value, list) else pa.float64()
    if () in paths:
        return _ARROW_TYPES.get(type(value), pa.string())
    if isinstance(value, list):
        return pa.list_(
            _infer_arrow_type(
                value[0], {path[1:] if path[0].isdecimal() else path: is_numeric for path, is_numeric in paths.items()}
            )
        )
    paths_by_key: dict[str, dict[tuple[str, ...], bool]] = {}
    for path, is_numeric in paths.items():
        key, rest = nested_fields.split_first_key(path, value)
        paths_by_key.setdefault(key, {})[tuple(rest)] = is_numeric
    return pa.struct({key: _infer_arrow_type(value[key], child_paths) for key, child_paths in paths_by_key.items()})


def _decode_json(text: str, request: ReadRequest, first_line: int, count_records: bool = False) -> Any:
    """Decode `text`, which starts on `first_line`. If `count_records`, locate a syntax error by record number."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        remedy = (
            "JSON requires double quotes, no comments and no trailing commas; JSON Lines requires one object per line."
        )
        cause = f"not valid JSON: {error.msg} (column {error.colno})"
        if count_records and (number := find_record_number(text, error.pos)):
            request.raise_problem(cause, remedy, number, "record", code="invalid_json")
        request.raise_problem(cause, remedy, first_line + error.lineno - 1, code="invalid_json")
    except RecursionError:
        request.raise_problem(
            "the JSON is nested too deeply to read", "Save flat records.", first_line, code="limit_exceeded"
        )
    except ValueError:
        request.raise_problem(
            "an integer has too many digits to parse (thousands)", "Save it as text.", first_line, code="limit_exceeded"
        )


def _build_source(
    records: list[Any],
    request: ReadRequest,
    positions: IntegerArray,
    position_to_line: Callable[[int], int],
    unit: str = "line",
) -> Source:
    def get_line_number(row: int) -> int:
        return position_to_line(int(positions[row]))

    for row, record in enumerate(records):
        if isinstance(record, _DuplicateKeyObject):
            keys = [key for key, _ in record.pairs]
            duplicate_key = next(key for index, key in enumerate(keys) if key in keys[:index])
            request.raise_problem(
                f"duplicate key {quote_value(duplicate_key)} in one object",
                "Keep one occurrence of the key.",
                get_line_number(row),
                unit,
                code="duplicate_key",
            )
        if not isinstance(record, dict):
            example = json.dumps({request.id_column: "a", request.value_column: "cat"})
            remedy = f"Write each item as an object such as {example}."
            request.raise_problem(
                "this record is not a JSON object", remedy, get_line_number(row), unit, code="invalid_json_layout"
            )
    keys = list(dict.fromkeys(chain.from_iterable(records))) if records else list(request.column_names)
    key_by_name = {name: keys[index] for name, index in request.find_column_indices(keys, allow_nested=True).items()}
    for key, other_key in product(key_by_name.values(), keys):
        if other_key != key and normalize_column_name(other_key) == normalize_column_name(key):
            for row, record in enumerate(records):
                if other_key in record and key not in record:
                    cause = (
                        f"this record has the key {quote_value(other_key)}, but other records have {quote_value(key)}"
                    )
                    request.raise_problem(
                        cause, "Use the same key in all records.", get_line_number(row), unit, code="inconsistent_key"
                    )
    columns = {}
    for name, key in key_by_name.items():
        values = [record.get(key) for record in records]
        if path := request.get_nested_path(name, key):
            values = [nested_fields.get_nested_value(value, path) for value in values]
        if not path or any(value is not None for value in values):
            columns[name] = convert_python_column(values, name, request, get_line_number, unit)
    return Source(request.file, columns, request.list_unused_columns(keys), positions, unit, position_to_line)
