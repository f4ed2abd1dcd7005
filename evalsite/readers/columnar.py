"""Readers of Parquet and Arrow files."""

import json
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from evalsite import limits
from evalsite.readers import nested_fields
from evalsite.readers.conversion import convert_arrow_column
from evalsite.readers.source import INDEX_COLUMN, INDEX_HEADERS, ReadRequest, Source, make_row_numbers
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import clean_strings

_PARSE_ERRORS = (ValueError, OverflowError, pa.ArrowNotImplementedError, OSError)


def read_parquet(data: bytes, request: ReadRequest, partition: dict[str, str] | None = None) -> Source:
    """Return the requested columns of the Parquet file `data`. Each entry of `partition` is a constant column."""
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        return _build_source(file.schema_arrow, file.metadata.num_rows, file.read, request, partition)
    except _PARSE_ERRORS as error:
        request.raise_problem(
            f"cannot be read as Parquet text columns: {error}",
            "Check that it is a complete Parquet file.",
            code="unreadable_file",
        )


def read_arrow(data: bytes, request: ReadRequest, partition: dict[str, str] | None = None) -> Source:
    """Return the requested columns of `data`, in Arrow's file format (Feather) or stream format (Hugging Face).

    Each entry of `partition` is a constant column.
    """
    try:
        table = (pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream)(data).read_all()
        return _build_source(table.schema, len(table), table.select, request, partition)
    except _PARSE_ERRORS as error:
        request.raise_problem(
            f"cannot be read as Arrow: {error}", "Check that it is a complete Arrow file.", code="unreadable_file"
        )


def _build_source(
    schema: pa.Schema,
    row_count: int,
    read_columns: Callable[[list[str]], pa.Table],
    request: ReadRequest,
    partition: dict[str, str] | None,
) -> Source:
    if row_count > limits.MAX_ITEM_COUNT:
        request.raise_problem(
            f"{row_count:,} rows exceed the limit of {limits.MAX_ITEM_COUNT:,}",
            "Evaluate a subset.",
            code="limit_exceeded",
        )
    stored_names = schema.names
    virtual_columns = {
        name: pa.repeat(value, row_count) for name, value in (partition or {}).items()
    } | _read_range_indexes(schema, row_count)
    header = [*stored_names, *(name for name in virtual_columns if name and name not in stored_names)]
    if INDEX_COLUMN in virtual_columns and header and header[0] not in INDEX_HEADERS:
        header.insert(0, INDEX_COLUMN)
    key_by_name = {
        name: header[index] for name, index in request.find_column_indices(header, allow_nested=True).items()
    }
    table = read_columns([key for key in stored_names if key in key_by_name.values()])
    table.validate(full=True)
    for field in table.schema:
        if b"pandas." in (field.metadata or {}).get(b"ARROW:extension:name", b"") or "pandas." in str(field.type):
            request.raise_problem(
                f"column {quote_value(field.name)} contains pandas periods or intervals",
                "Save it with .astype(str).",
                code="unsupported_value_type",
            )
    columns = {}
    for name, key in key_by_name.items():
        path = request.get_nested_path(name, key)
        values = nested_fields.get_nested_column(
            _combine_chunks(table[key]) if key in stored_names else virtual_columns[key], path
        )
        if not path or values.null_count < row_count:
            columns[name] = convert_arrow_column(values, name, request)
    class_names_by_key = _read_class_names(schema)
    class_names = {name: class_names_by_key[key] for name, key in key_by_name.items() if key in class_names_by_key}
    return Source(
        request.file,
        columns,
        request.list_unused_columns(header),
        make_row_numbers(row_count),
        "row",
        class_names=class_names,
    )


def _combine_chunks(column: pa.ChunkedArray) -> pa.Array:
    plain_type = _replace_view_types(column.type)
    return (column if plain_type == column.type else column.cast(plain_type)).combine_chunks()


def _replace_view_types(data_type: pa.DataType) -> pa.DataType:
    """Polars writes `string_view` and `binary_view`, for which most of Arrow's compute functions have no kernel."""
    if pa.types.is_dictionary(data_type):
        return pa.dictionary(data_type.index_type, _replace_view_types(data_type.value_type), data_type.ordered)
    if pa.types.is_struct(data_type):
        return pa.struct([field.with_type(_replace_view_types(field.type)) for field in data_type])
    if pa.types.is_list(data_type) or pa.types.is_large_list(data_type) or pa.types.is_fixed_size_list(data_type):
        value_type = _replace_view_types(data_type.value_type)
        return data_type if value_type == data_type.value_type else pa.large_list(value_type)
    if pa.types.is_string_view(data_type):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(data_type) else data_type


def _read_class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Return the class names of each Hugging Face `ClassLabel` column, which stores only integer codes."""
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        return {
            key: clean_strings(pa.array(map(str, feature["names"]), pa.string())).to_pylist()
            for key, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
            if key in schema.names and pa.types.is_integer(schema.field(key).type)
        }
    except (LookupError, ValueError, TypeError, AttributeError):
        return {}


def _read_range_indexes(schema: pa.Schema, row_count: int) -> dict[str, pa.Array]:
    """Return the values of each pandas `RangeIndex`, which is stored only as metadata, by column name."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    ranges = [index for index in indexes if isinstance(index, dict)]
    row_indices = np.arange(row_count if ranges else 0)
    return {
        INDEX_COLUMN if spec.get("name") is None else str(spec["name"]): pa.array(
            spec["start"] + spec["step"] * row_indices
        )
        for spec in ranges
        if len(range(spec["start"], spec["stop"], spec["step"])) == len(row_indices)
    }


READERS_BY_SUFFIX = dict.fromkeys((".parquet", ".parq", ".pq"), read_parquet) | dict.fromkeys(
    (".arrow", ".feather"), read_arrow
)
