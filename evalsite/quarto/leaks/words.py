"""Values as sequences of lowercase words, which no separator, quoting or typography changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.utils.string_arrays import (
    Mask,
    clean_strings,
    get_byte_offsets,
    get_raw_bytes,
    has_match,
    is_blank,
    to_numpy_mask,
    transform_where,
)

_LOWERCASE_OR_SPACE = bytes(b if b > 127 else ord(chr(b).lower() if chr(b).isalnum() else " ") for b in range(256))
# Formats differ in how they write 1.50, 2.0, a time and a date.
_TRAILING_ZEROS = r"^(-?\d+)(?:([.,]\d*[1-9])0+|\.0+)$"
_TIMESTAMP = r"^(\d{4}-\d\d-\d\d)[T ](?:00:00:00|(\d\d:\d\d:\d\d))(?:\.\d+)?(?:Z|\+00:?00)?$"
_MAX_WORD_COUNT = 200  # of a value, that are searched for
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def split_words(texts: pa.Array) -> pa.Array:
    """Return the list of lowercase words, that is of runs of letters and digits, in each of `texts`."""
    texts = clean_strings(texts)
    texts = transform_where(
        ~to_numpy_mask(pc.string_is_ascii(texts)),
        texts,
        lambda subset: pc.utf8_lower(pc.replace_substring_regex(subset, r"[^\pL\pN\pM]+", " ")),
    )
    buffers = (
        get_byte_offsets(texts) - get_byte_offsets(texts)[0],
        bytes(get_raw_bytes(texts)).translate(_LOWERCASE_OR_SPACE),
    )
    texts = pa.StringArray.from_buffers(len(texts), *map(pa.py_buffer, buffers))
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts))


def normalize_values(texts: pa.Array) -> pa.Array:
    """Return the words of each of `texts`, joined by spaces. A text without words, such as "+", is unchanged."""
    encoded = texts.dictionary_encode() if len(texts[:1000].unique()) < 900 else None  # faster only if values repeat
    distinct = texts if encoded is None else encoded.dictionary
    first_bytes = np.append(np.frombuffer(get_raw_bytes(distinct), np.uint8), np.uint8(0))[
        get_byte_offsets(distinct)[:-1] - get_byte_offsets(distinct)[0]
    ]
    for pattern in (_TRAILING_ZEROS, _TIMESTAMP):
        is_match = first_bytes <= ord("9")  # much faster than the pattern
        is_match[is_match] = has_match(distinct.filter(is_match), pattern)
        if is_match.any():
            replaced = pc.replace_substring_regex(distinct.filter(is_match), pattern, r"\1 \2")
            distinct = pc.replace_with_mask(distinct, pa.array(is_match), replaced)
    values = pc.binary_join(split_words(distinct), " ")
    values = pc.if_else(is_blank(values), distinct, values)
    return values if encoded is None else values.take(encoded.indices)


@dataclass(frozen=True)
class WordIndex:
    """Finds many values at once in `texts`."""

    texts: pa.Array

    @cached_property
    def _words(self) -> pa.DictionaryArray:
        words = split_words(self.texts).flatten()
        return words.filter(~is_blank(words)).dictionary_encode()

    def contains(self, values: pa.Array) -> Mask:
        """Return, for each of the normalized `values`, whether its words occur consecutively in `texts`."""
        lists = pc.ascii_split_whitespace(values)
        value_codes = pc.index_in(lists.flatten(), self._words.dictionary).fill_null(-1).to_numpy()
        text_codes = np.append(self._words.indices.to_numpy(), np.full(_MAX_WORD_COUNT, -1, np.int32))
        starts, lengths = get_byte_offsets(lists)[:-1], np.minimum(np.diff(get_byte_offsets(lists)), _MAX_WORD_COUNT)
        is_found, is_possible = np.zeros(len(values), bool), np.ones(len(values), bool)
        is_possible[lists.value_parent_indices().to_numpy()[value_codes < 0]] = False
        indices = np.flatnonzero(is_possible)
        positions = np.flatnonzero(np.isin(text_codes, value_codes[starts[indices]]))
        value_hashes, text_hashes = np.zeros(len(indices), np.uint64), np.zeros(len(positions), np.uint64)
        # Each iteration extends the hashes by one word, and keeps the values and positions that still match.
        for offset in range(_MAX_WORD_COUNT):
            if not len(indices):
                break
            value_hashes = value_hashes * _HASH_MULTIPLIER + value_codes[starts[indices] + offset].astype(np.uint64)
            text_hashes = text_hashes * _HASH_MULTIPLIER + text_codes[positions + offset].astype(np.uint64)
            is_matching = to_numpy_mask(pc.is_in(value_hashes, pa.array(text_hashes)))
            is_complete = lengths[indices] == offset + 1
            is_found[indices[is_matching & is_complete]] = True
            indices, value_hashes = indices[is_matching & ~is_complete], value_hashes[is_matching & ~is_complete]
            is_needed = to_numpy_mask(pc.is_in(text_hashes, pa.array(value_hashes)))
            positions, text_hashes = positions[is_needed], text_hashes[is_needed]
        return is_found
