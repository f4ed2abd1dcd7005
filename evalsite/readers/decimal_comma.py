"""Numbers with a decimal comma, in delimited files whose separator is not a comma."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evalsite.readers.source import ReadRequest, Source
from evalsite.utils.string_arrays import has_match

_COMMA_NUMBER = r"^\s*([+-]?\d+),(\d+(?:[eE][+-]?\d+)?)\s*$"
_THOUSANDS_NUMBER = r"^\s*[+-]?[1-9]\d{0,2},\d{3}\s*$"
_POINT_NUMBER = r"^\s*[+-]?\d*\.\d"


def apply_decimal_comma(source: Source, request: ReadRequest) -> Source:
    """Return `source`, marked and with its numeric columns converted if any column has decimal commas."""
    if not any(map(_has_decimal_comma, source.columns.values())):
        return source
    converted = {
        name: replace_decimal_commas(text) for name, text in source.columns.items() if request.is_numeric(name)
    }
    return replace(source, columns=source.columns | converted, decimal_comma=True)


def replace_decimal_commas(text: pa.Array) -> pa.Array:
    """Return `text` with 0,75 converted to 0.75, unless it also has points: either mark may then group thousands."""
    return text if has_match(text, _POINT_NUMBER).any() else pc.replace_substring_regex(text, _COMMA_NUMBER, r"\1.\2")


def _has_decimal_comma(text: pa.Array) -> bool:
    """Return whether `text` has an unambiguous decimal comma. 1,234 may be an integer; 1,2 beside 1,2,3 is a list."""
    text = text.filter(pc.match_substring(text, ","))
    is_decimal = has_match(text, _COMMA_NUMBER) & ~has_match(text, _THOUSANDS_NUMBER)
    return bool(is_decimal.any() and not has_match(text, r"^[\d\s]+,[\d\s]+,").any())
