"""Parsing of numeric columns, which may be stored as numbers or as text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.plan.options import format_option
from evalsite.readers.decimal_comma import replace_decimal_commas
from evalsite.readers.source import Source
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import NUMBER_PATTERN, format_numbers, has_match, is_blank, to_numpy_mask

_NULL = r"(?i)^([+-]?nan|#?n/a|na|<na>|null|none)?$"
_PYTHON_EXPONENT_NOTATION = r"^-?\d(\.\d{1,16})?e[+-]\d\d+$"  # a very small or large number
_SAMPLE_SIZE = 100


def parse_numbers(values: pa.Array) -> pa.Array:
    """Return `values` as float64: null for a blank, NaN or a null token such as NA, and NaN for other non-numbers."""
    if values.type == pa.float32():  # a direct cast would turn 0.1 into 0.10000000149
        values = values.cast(pa.string()).fill_null("")
    if pa.types.is_nested(values.type):
        return pa.array(np.full(len(values), np.nan))
    try:
        nullable_values = pc.if_else(is_blank(values), None, values) if values.type == pa.string() else values
        numbers = nullable_values.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        text = pc.if_else(has_match(values, NUMBER_PATTERN), values, "nan")
        return pc.if_else(has_match(values, _NULL), None, text).cast(pa.float64())
    return pc.if_else(pc.is_nan(numbers), None, numbers)


def parse_numeric_column(source: Source, name: str, values: pa.Array | None = None) -> pa.Array:
    """Return the column `name` of `source`, or `values` in its place, as float64 with null for a blank.

    Raise `EvalsiteError` for values that are not finite numbers.
    """
    values = source.columns[name] if values is None else values
    numbers = parse_numbers(
        replace_decimal_commas(values) if source.decimal_comma and values.type == pa.string() else values
    )
    source.raise_for_rows(
        ~to_numpy_mask(pc.is_finite(numbers).fill_null(True)),
        lambda row: (
            f"column {quote_value(name)} contains {quote_value(source.get_cell_text(name, row))}, which is not a number"
        ),
        "Write a number such as 0.75, with no thousands separator and one decimal mark throughout, or leave it blank. "
        f"If it marks a failure, name it with {format_option('--missing-value')}.",
        code="not_a_number",
    )
    return numbers


def convert_to_numbers_if_lossless(text: pa.Array) -> pa.Array:
    """Return `text` as int64 or float64 if every value round-trips, ignoring a ".0" suffix, otherwise `text`.

    For example, 007 and 1.50 do not round-trip.
    """
    nullable_text = pc.if_else(is_blank(text), None, text)
    if (
        nullable_text.null_count == len(text)
        or not has_match(nullable_text.drop_null()[:_SAMPLE_SIZE], NUMBER_PATTERN).all()
    ):
        return text
    for number_type in (pa.int64(), pa.float64()):
        try:
            numbers = nullable_text.cast(number_type)
        except pa.ArrowInvalid:
            continue
        is_finite = pc.all(pc.is_finite(numbers)).as_py()
        round_trips = to_numpy_mask(pc.equal(format_numbers(numbers), pc.replace_substring_regex(text, r"\.0$", "")))
        return numbers if is_finite and has_match(text.filter(~round_trips), _PYTHON_EXPONENT_NOTATION).all() else text
    return text
