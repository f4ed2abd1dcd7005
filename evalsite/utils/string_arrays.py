"""Vectorized operations on Arrow string arrays."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Recoding = Mapping[str, str]  # from an old value to its replacement

Mask = NDArray[np.bool_]
IntegerArray = NDArray[np.integer]

# Latin, Greek, Cyrillic, kana, Han and Hangul letters, and common punctuation. Text of these alone is already NFC.
NFC_STABLE_RANGES = (
    r"\x00-\x{2ff}\x{388}-\x{482}\x{2010}-\x{2027}"
    r"\x{3001}-\x{301f}\x{3041}-\x{3096}\x{30a1}-\x{30fc}\x{4e00}-\x{9fff}\x{ac00}-\x{d7a3}"
)
NUMBER_PATTERN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_DECIMAL = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def to_numpy_mask(booleans: pa.Array) -> Mask:
    """Return the Arrow array `booleans` as a NumPy mask, in which a null is False."""
    return np.asarray(booleans.to_numpy(zero_copy_only=False), dtype=bool)


def has_match(strings: pa.Array, pattern: str) -> Mask:
    """Return a mask of the `strings` that contain a match of the RE2 regular expression `pattern`."""
    return to_numpy_mask(pc.match_substring_regex(strings, pattern))


def is_among(strings: pa.Array, values: Iterable[str]) -> Mask:
    """Return a mask of the `strings` that are in `values`."""
    return to_numpy_mask(pc.is_in(strings, pa.array(list(values), pa.string())))


def get_byte_offsets(strings: pa.Array) -> IntegerArray:
    """Return the start offset of each of `strings` in the data buffer, followed by the last one's end offset."""
    return np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, 4 * strings.offset)


def get_byte_lengths(strings: pa.Array) -> IntegerArray:
    """Return the length of each of `strings` in bytes."""
    return np.diff(get_byte_offsets(strings))


def is_blank(strings: pa.Array) -> Mask:
    """Return a mask of the `strings` that have length 0."""
    return np.asarray(get_byte_lengths(strings) == 0)


def get_raw_bytes(strings: pa.Array) -> memoryview:
    """Return the concatenated UTF-8 bytes of `strings`, without a copy."""
    bounds = get_byte_offsets(strings)
    return memoryview(strings.buffers()[2] or b"").cast("B")[bounds[0] : bounds[-1]]


def is_ascii(strings: pa.Array) -> bool:
    """Return whether all of `strings` are ASCII."""
    return bool(np.frombuffer(get_raw_bytes(strings), np.uint8).max(initial=0) < 128)


def transform_where(mask: Mask, strings: pa.Array, transform: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Return `strings` with the expensive function `transform` applied only to the values that `mask` selects."""
    if not mask.any():
        return strings
    return (
        transform(strings)
        if mask.all()
        else pc.replace_with_mask(strings, pa.array(mask), transform(strings.filter(mask)))
    )


def map_strings(strings: pa.Array, function: Callable[[str], str]) -> pa.Array:
    """Return the array of `function(value)` for each value of `strings`, computed in Python."""
    return pa.array(map(function, strings.to_pylist()), pa.string(), size=len(strings))


def trim_strings(strings: pa.Array) -> pa.Array:
    """Return `strings` without leading and trailing whitespace."""
    # Most columns contain no whitespace, and one scan of the buffer is faster than trimming each value.
    content = np.frombuffer(get_raw_bytes(strings), np.int8)  # non-ASCII bytes are negative
    return strings if content.min(initial=127) > ord(" ") else pc.utf8_trim_whitespace(strings)


def clean_strings(strings: pa.Array) -> pa.Array:
    """Return `strings` in the form that every comparison uses: trimmed, in Unicode NFC, and with "" for null."""
    strings = trim_strings(strings.fill_null("") if strings.null_count else strings)
    if is_ascii(strings):
        return strings
    to_nfc = partial(unicodedata.normalize, "NFC")
    return transform_where(
        has_match(strings, f"[^{NFC_STABLE_RANGES}]"), strings, lambda subset: map_strings(subset, to_nfc)
    )


def sort_naturally(values: Iterable[str]) -> list[str]:
    """Return `values` in natural order: c2 before c10, numbers by magnitude, and the empty string last."""
    non_blank = sorted(values)
    blank = [non_blank.pop(0)] if non_blank and not non_blank[0] else []
    is_numeric = all(map(_DECIMAL.fullmatch, non_blank))
    return sorted(non_blank, key=float if is_numeric else _get_natural_sort_key) + blank


def _get_natural_sort_key(value: str) -> list[tuple[int, str]]:
    pieces = re.split(r"0*([0-9]+)", value.casefold())
    return [(len(piece) if index % 2 else 0, piece) for index, piece in enumerate(pieces)]


def format_numbers(numbers: pa.Array) -> pa.Array:
    """Return `numbers` as the shortest strings that round-trip, with "" for null."""
    return numbers.cast(pa.string()).fill_null("")


def apply_recoding(strings: pa.Array, recoding: Recoding) -> pa.Array:
    """Return `strings` with each key of `recoding` replaced by its value."""
    old_values, new_values = (pa.array(list(values), pa.string()) for values in (recoding, recoding.values()))
    return pc.coalesce(new_values.take(pc.index_in(strings, old_values)), strings) if recoding else strings
