"""Build item IDs and system names by concatenating several columns."""

import pyarrow as pa
import pyarrow.compute as pc

from evalsite.plan.values import CompositeName
from evalsite.readers.source import Source
from evalsite.utils.string_arrays import has_match, is_blank, transform_where

_SEPARATOR = " / "
_AMBIGUOUS_SLASH_PATTERN = r"(^| )(\\*/)( |$)"


def add_composite_column(source: Source, name: str | None, blank_part: str | None = None) -> Source:
    """Return `source` with the column `name` added, if `name` is composite and `source` has all its parts.

    `blank_part` replaces a blank part. If it is None, a blank part makes the whole value blank.
    """
    if not isinstance(name, CompositeName) or not all(part in source.columns for part in name.parts):
        return source
    parts = [_escape_separators(source.columns[part]) for part in name.parts]
    filled_parts = [pc.if_else(is_blank(part), pa.scalar(blank_part, pa.string()), part) for part in parts]
    return source.with_column(name, pc.binary_join_element_wise(*filled_parts, _SEPARATOR).fill_null(""))


def _escape_separators(text: pa.Array) -> pa.Array:
    """Escape slashes, so that ("a / b", "c") and ("a", "b / c") give different keys."""
    needs_escape = has_match(text, _AMBIGUOUS_SLASH_PATTERN)
    return transform_where(needs_escape, text, lambda values: pc.replace_substring_regex(values, r"[\\/]", r"\\\0"))
