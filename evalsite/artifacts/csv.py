"""A vectorized CSV writer that escapes the cells that a spreadsheet would evaluate as formulas."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.utils.string_arrays import get_byte_lengths, get_byte_offsets, get_raw_bytes, has_match, transform_where

_FORMULA_PREFIXES, _QUOTED_CHARACTERS = "-=+@\t\r", '",;\t\r\n'
# The explorer's CSV download uses these three patterns too.
# They match after leading apostrophes, so that removing one apostrophe always restores the original value.
FORMULA_PATTERN = f"^'*[{_FORMULA_PREFIXES}]"
SAFE_VALUE_PATTERN = r"^'*([=+\-@]|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)$"  # a lone sign, or a signed number
NEEDS_QUOTES_PATTERN = f"[{_QUOTED_CHARACTERS}]"
_BATCH_BYTES = 1 << 22
_MAX_MERGED_DICTIONARY_BYTES = 1 << 18  # each value takes at least 4 bytes, so the codes fit in 16 bits


def encode_table(header: Sequence[str], *column_sets: Sequence[pa.Array]) -> Iterator[bytes | memoryview]:
    """Yield the chunks of a CSV file with the line `header`, and a line for each row of the columns.

    Several `column_sets` are interleaved: row 0 of each set, then row 1 of each set, and so on.
    """
    yield (",".join(_escape_cells(pa.array(header, pa.string())).to_pylist()) + "\n").encode()
    row_count, segments = len(column_sets[0][0]), _build_segments(column_sets)
    batch_size = max(row_count * _BATCH_BYTES // max(sum(map(_count_output_bytes, segments)), 1), 1)
    distinct_segments = {id(segment): segment for segment in segments}  # every set may start with the same ID column
    for start in range(0, row_count, batch_size):
        texts = {
            key: _format_segment(segment[start : start + batch_size]) for key, segment in distinct_segments.items()
        }
        yield get_raw_bytes(pc.binary_join_element_wise(*(texts[id(segment)] for segment in segments), ""))


def encode_records(header: Sequence[str], records: Iterable[dict[str, Any]]) -> Iterator[bytes | memoryview]:
    """Yield the chunks of a CSV file with the keys `header` of `records`. None, an undefined ratio, becomes null."""
    rows = list(records)
    columns = [["null" if row[name] is None else str(row[name]) for row in rows] for name in header]
    yield from encode_table(header, [pa.array(column, pa.string()) for column in columns])


def create_constant_column(value: str, row_count: int) -> pa.Array:
    """Return a dictionary-encoded column that repeats `value` `row_count` times."""
    return pa.DictionaryArray.from_arrays(np.zeros(row_count, np.uint8), [value])


def _escape_cells(texts: pa.Array) -> pa.Array:
    """Return `texts` with an apostrophe before each formula, and with quotes where they are needed."""
    # Most columns need no escaping, and a scan of their bytes is faster than a regex match of each value.
    content = bytes(get_raw_bytes(texts))
    starts = get_byte_offsets(texts)[:-1] - get_byte_offsets(texts)[0]
    if np.isin(np.frombuffer(content + b" ", np.uint8)[starts], list(b"'" + _FORMULA_PREFIXES.encode())).any():
        is_formula = has_match(texts, FORMULA_PATTERN) & ~has_match(texts, SAFE_VALUE_PATTERN)
        texts = transform_where(is_formula, texts, lambda formulas: pc.binary_join_element_wise("'", formulas, ""))
    if any(byte in content for byte in _QUOTED_CHARACTERS.encode()):
        texts = transform_where(has_match(texts, NEEDS_QUOTES_PATTERN), texts, _quote_cells)
    return texts


def _quote_cells(texts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")


def _build_segments(column_sets: Sequence[Sequence[pa.Array]]) -> list[pa.Array]:
    """Return the arrays whose element-wise concatenation is the CSV body: the columns and their separators.

    Adjacent arrays with few distinct values are merged, so that each combination of values is joined only once.
    """
    row_count = len(column_sets[0][0])
    comma, newline = create_constant_column(",", row_count), create_constant_column("\n", row_count)
    segments: list[pa.Array] = []
    for columns in column_sets:
        for column, separator in zip(columns, [*[comma] * (len(columns) - 1), newline], strict=True):
            if _is_dictionary_encoded(column):
                column = pa.DictionaryArray.from_arrays(column.indices, _escape_cells(column.dictionary), safe=False)
            for segment in (column, separator):
                if segments and (merged := _merge_segments(segments[-1], segment)) is not None:
                    segments[-1] = merged
                else:
                    segments.append(segment)
    return segments


def _merge_segments(left: pa.Array, right: pa.Array) -> pa.Array | None:
    """Return the element-wise concatenation of `left` and `right`, dictionary-encoded, or None if it saves no time."""
    if not (_is_dictionary_encoded(left) and _is_dictionary_encoded(right)):
        return None
    left_values, right_values = left.dictionary, right.dictionary
    merged_bytes = left_values.nbytes * len(right_values) + right_values.nbytes * len(left_values)
    if merged_bytes > min(len(left), _MAX_MERGED_DICTIONARY_BYTES):
        return None
    left_indices, right_indices = np.divmod(np.arange(len(left_values) * len(right_values)), len(right_values))
    values = pc.binary_join_element_wise(left_values.take(left_indices), right_values.take(right_indices), "")
    codes = left.indices.to_numpy().astype(np.uint16) * len(right_values) + right.indices.to_numpy()
    return pa.DictionaryArray.from_arrays(codes, values, safe=False)


def _is_dictionary_encoded(column: pa.Array) -> bool:
    return isinstance(column, pa.DictionaryArray)


def _count_output_bytes(segment: pa.Array) -> int:
    if _is_dictionary_encoded(segment):
        return int(get_byte_lengths(segment.dictionary)[segment.indices.to_numpy()].sum())
    return int(segment.nbytes)


def _format_segment(segment: pa.Array) -> pa.Array:
    if segment.type == pa.string():
        return _escape_cells(segment)
    if pa.types.is_fixed_size_list(segment.type):  # a matrix, with one cell for each count
        return pc.binary_join(segment.cast(pa.list_(pa.string())), ",")
    return segment.cast(pa.string())
