"""Conversion of typed columns to string arrays, so that a value has the same text in every input format."""

import datetime
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Context, Decimal
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.plan.options import format_option
from evalsite.readers.source import ReadRequest
from evalsite.utils.formatting import quote_value

ANSWER_LIST_TYPE = pa.list_(pa.string())
_SEQUENCE_TYPES = (list, tuple, np.ndarray)
_MAX_UNPADDED_DECIMAL_PLACES = 6


def convert_arrow_column(values: pa.Array, name: str, request: ReadRequest) -> pa.Array:
    """Return the Arrow column `values`, which is named `name`, as strings.

    Depending on its role in `request`, it may instead keep numbers, image bytes or lists of answers.
    """
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if name == request.image_column and pa.types.is_struct(values.type) and {"bytes", "path"} <= set(values.type.names):
        image_bytes = pc.struct_field(values, "bytes")  # as Hugging Face stores an image
        values = image_bytes if image_bytes.null_count < len(image_bytes) else pc.struct_field(values, "path")
    if name == request.image_column and (pa.types.is_binary(values.type) or pa.types.is_large_binary(values.type)):
        return values.cast(pa.large_binary())
    if request.is_numeric(name) and (pa.types.is_floating(values.type) or pa.types.is_nested(values.type)):
        return values
    if isinstance(values.type, pa.BaseExtensionType):  # such as UUIDs
        return convert_python_column(values.to_pylist(), name, request)
    is_float = pa.types.is_floating(values.type)
    if is_float and name == request.id_column and len(values):
        _raise_float_id_error(request)
    if is_float or pa.types.is_temporal(values.type) or pa.types.is_decimal(values.type):
        # Use Python's formatting, so that a value has the same text in every input format.
        encoded = values.dictionary_encode()
        distinct_values = encoded.dictionary.to_numpy() if is_float else encoded.dictionary.to_pylist()
        return pa.array(list(map(convert_to_text, distinct_values)), pa.string()).take(encoded.indices)
    if not pa.types.is_nested(values.type):
        try:
            return values.cast(pa.string())
        except pa.ArrowInvalid:
            _validate_utf8(values.to_pylist(), name, request)
            raise
    member_type = getattr(values.type, "value_type", pa.null())
    if name == request.answers_column and (pa.types.is_string(member_type) or pa.types.is_large_string(member_type)):
        return values.cast(ANSWER_LIST_TYPE)
    if name in request.other_columns and name not in request.scored_columns and pa.types.is_string(member_type):
        # Tags have few combinations, so each is formatted once.
        keys = pc.binary_join_element_wise(
            pc.list_value_length(values).cast(pa.string()), pc.binary_join(values, "\x1f"), ""
        )
        if keys.null_count == values.null_count:
            distinct_values = values.take(pc.index_in(pc.unique(keys), keys))
            return convert_python_column(distinct_values.to_pylist(), name, request).take(
                pc.index_in(keys, pc.unique(keys))
            )
    return convert_python_column(values.to_pylist(), name, request)


def convert_python_column(
    values: Sequence[Any],
    name: str,
    request: ReadRequest,
    get_line_number: Callable[[int], int] = lambda row: row + 1,
    unit: str = "row",
) -> pa.Array:
    """Return the Python objects `values` of the column `name` as strings, or as the type that `request` allows.

    A problem in a row is located by `get_line_number(row)` and `unit`.
    """
    value_types = set(map(type, values))
    if request.is_numeric(name) or (name == request.image_column and value_types & {bytes, dict}):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):  # fall back to text, which is validated later
            return convert_arrow_column(pa.array(values), name, request)
    if name == request.id_column and value_types & {float, np.float32, np.float64}:
        _raise_float_id_error(request)
    if (
        value_types & {bytes, dict}
        and name in request.other_columns
        and name not in (request.id_column, *request.scored_columns)
    ):
        _validate_utf8(values, name, request)
    has_nested_values = any(issubclass(kind, (*_SEQUENCE_TYPES, dict, set)) for kind in value_types)
    if (
        has_nested_values
        and not request.is_numeric(name)
        and (name == request.id_column or name in request.scored_columns)
    ):
        for row, value in enumerate(values):
            members = value if name == request.answers_column and isinstance(value, _SEQUENCE_TYPES) else [value]
            if any(isinstance(member, (*_SEQUENCE_TYPES, dict, set)) for member in members):
                remedy = "Provide a single value. Only an expected answer may be a list, which must be flat. "
                remedy += f"Select a nested field, as in {name}.text; "
                remedy += f"for class probabilities, use {format_option('--probabilities', name)}."
                request.raise_problem(
                    f"column {quote_value(name)} contains a nested list or object",
                    remedy,
                    get_line_number(row),
                    unit,
                    code="nested_value",
                )
    try:
        if has_nested_values and name == request.answers_column:
            lists = [value if isinstance(value, _SEQUENCE_TYPES) else [value] for value in values]
            return pa.array([list(map(_format_answer, answers)) for answers in lists], ANSWER_LIST_TYPE)
        return pa.array(values if value_types <= {str, type(None)} else list(map(convert_to_text, values)), pa.string())
    except TypeError as error:
        request.raise_problem(
            f"column {quote_value(name)} contains a value that cannot be converted to text: {error}",
            "Convert the column to text.",
            code="unsupported_value_type",
        )
    except UnicodeEncodeError:  # a model's output can end inside a character
        return convert_python_column(list(map(_replace_surrogates, values)), name, request, get_line_number, unit)


def _validate_utf8(values: Sequence[Any], name: str, request: ReadRequest) -> None:
    """Raise for bytes that are not UTF-8, also in a field of an object, which is how Hugging Face stores media."""
    for row, value in enumerate(values, 1):
        for member in value.values() if isinstance(value, dict) else (value,):
            if isinstance(member, bytes) and member.decode(errors="ignore").encode() != member:
                remedy = f"If it contains images, select it with {format_option('--image')} instead. "
                remedy += "Otherwise convert it to text."
                request.raise_problem(
                    f"column {quote_value(name)} contains bytes that are not UTF-8 text",
                    remedy,
                    row,
                    "row",
                    code="invalid_encoding",
                )


def _replace_surrogates(value: Any) -> Any:
    if isinstance(value, dict):
        return {_replace_surrogates(key): _replace_surrogates(member) for key, member in value.items()}
    if isinstance(value, _SEQUENCE_TYPES):
        return list(map(_replace_surrogates, value))
    return (
        value if isinstance(value, int | float | None) else re.sub("[\ud800-\udfff]", "\ufffd", convert_to_text(value))
    )


def _format_answer(value: Any) -> str | None:
    """Return `value` as text, or None if it is padding (None or NaN). Only the string "" accepts a blank answer."""
    return value if isinstance(value, str) else convert_to_text(value) or None


def convert_to_text(value: Any) -> str:
    """Return the canonical text of `value`: "" for None and NaN, and JSON for a boolean, a list or a dict."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, (*_SEQUENCE_TYPES, dict)):
        return json.dumps(value if isinstance(value, dict) else list(value), ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Decimal):  # Spark pads to 10 or 18 decimal places
        is_padded = -int(value.as_tuple().exponent) > _MAX_UNPADDED_DECIMAL_PLACES or not value
        return f"{value.normalize(Context(prec=100)):f}" if is_padded else f"{value:f}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None or (isinstance(value, float | np.floating) and np.isnan(value)) else str(value)


def _raise_float_id_error(request: ReadRequest) -> NoReturn:
    remedy = "pandas converts integer IDs to floats if one is blank. Save the IDs as text or as integers."
    request.raise_problem(
        f"column {quote_value(request.id_column)} contains floating-point numbers, which lose digits of long IDs",
        remedy,
        code="float_id",
    )
