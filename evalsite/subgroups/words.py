"""The words of a text: maximal runs of letters, digits and inner apostrophes, in lower case."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.utils.string_arrays import Mask, has_match

_APOSTROPHES = "'’"
_SEPARATOR = rf"[^\pL\pN\pM{_APOSTROPHES}]"


def encode_words(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return a list array with the codes of the distinct words of each of `texts`, and the word of each code."""
    # A regular expression is slow, so it splits only the distinct whitespace-delimited tokens.
    token_lists = pc.utf8_split_whitespace(texts)
    tokens = token_lists.flatten().dictionary_encode()
    word_lists = pc.split_pattern_regex(
        pc.replace_substring(pc.utf8_lower(tokens.dictionary), "’", "'"), f"{_SEPARATOR}+"
    )
    words = pc.utf8_trim(word_lists.flatten(), _APOSTROPHES).dictionary_encode()
    codes_by_token = pa.ListArray.from_arrays(word_lists.offsets, words.indices).take(tokens.indices)
    row_indices = pc.list_parent_indices(token_lists).take(pc.list_parent_indices(codes_by_token)).to_numpy()
    word_count = len(words.dictionary)
    keys = np.sort(row_indices * word_count + codes_by_token.flatten().to_numpy())
    keys = keys[np.diff(keys, prepend=-1) > 0]
    offsets = np.searchsorted(keys, np.arange(len(texts) + 1) * word_count).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, (keys % word_count).astype(np.int32)), words.dictionary


def has_word(texts: pa.Array, word: str) -> Mask:
    """Return a mask of the `texts` that contain `word`, which `encode_words` returned and so needs no escaping."""
    pattern = word.replace("'", f"[{_APOSTROPHES}]").replace("i", "[iİ]")  # RE2 does not fold İ, but Arrow lowers it
    return has_match(texts, rf"(?i)(^|{_SEPARATOR})[{_APOSTROPHES}]*{pattern}[{_APOSTROPHES}]*($|{_SEPARATOR})")
