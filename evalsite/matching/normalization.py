"""When a prediction equals an expected answer, and how several accepted answers are held."""

import json
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.utils.list_parser import parse_list
from evalsite.utils.string_arrays import (
    NFC_STABLE_RANGES,
    IntegerArray,
    Mask,
    get_byte_lengths,
    has_match,
    is_ascii,
    is_blank,
    map_strings,
    to_numpy_mask,
    transform_where,
)

_SPECIAL_CASE_LETTERS = "".join(c for c in map(chr, range(0x483)) if c.casefold() != c.lower() or len(c.lower()) > 1)
_NEEDS_FULL_NORMALIZATION = rf"[^{NFC_STABLE_RANGES}]|[{_SPECIAL_CASE_LETTERS}\t-\r\x1c-\x1f\x85\xa0]|  "
_PUNCTUATION = r"\pP"
# A number's sign, point, bar or percent sign is part of it. The dash in a name such as COVID-19 is not.
_PUNCTUATION_OUTSIDE_NUMBERS = r"(\pL)\pP+|(\p{Pd}?\.?\d+(?:\pP\d+)*%?)|\pP"


def normalize_value(value: str) -> str:
    """Return `value` case-folded, with each run of whitespace as one space."""
    return unicodedata.normalize("NFC", " ".join(value.casefold().split()))


def normalize_text(text: pa.Array) -> pa.Array:
    """Return `normalize_value` of each value of the cleaned column `text`. Most only need lowercasing."""
    lowercase = pc.ascii_lower(text) if is_ascii(text) else pc.utf8_lower(text)
    if not (mask := has_match(text, _NEEDS_FULL_NORMALIZATION)).any():
        return lowercase
    return pc.replace_with_mask(lowercase, pa.array(mask), map_strings(text.filter(mask), normalize_value))


def remove_punctuation(text: pa.Array, keep_numbers: bool = False) -> pa.Array:
    """Return the normalized `text` without punctuation. With `keep_numbers`, that inside a number stays."""
    pattern, replacement = (_PUNCTUATION_OUTSIDE_NUMBERS, r"\1\2") if keep_numbers else (_PUNCTUATION, "")

    def strip_values(values: pa.Array) -> pa.Array:
        stripped = pc.ascii_trim(pc.replace_substring_regex(values, pattern, replacement), " ")
        collapse_spaces = partial(pc.replace_substring_regex, pattern=" +", replacement=" ")
        return transform_where(has_match(stripped, "  "), stripped, collapse_spaces)

    return transform_where(has_match(text, _PUNCTUATION), text, strip_values)


@dataclass(frozen=True)
class AcceptedAnswers:
    """Every accepted answer, and the index of the item that accepts it."""

    text: pa.Array
    item_indices: IntegerArray

    @classmethod
    def from_column(cls, expected: pa.Array) -> "AcceptedAnswers":
        """Return the answers of the column `expected`, which holds one text or one list for each item."""
        if pa.types.is_list(expected.type):
            return cls(expected.flatten(), expected.value_parent_indices().to_numpy())
        return cls(expected, np.arange(len(expected)))

    def transform(self, function: Callable[[pa.Array], pa.Array]) -> "AcceptedAnswers":
        """Return the answers with `function` applied to their text."""
        return AcceptedAnswers(function(self.text), self.item_indices)

    def filter_items(self, item_mask: Mask) -> "AcceptedAnswers":
        """Return the answers of the items in `item_mask`, which are renumbered from 0."""
        is_kept = item_mask[self.item_indices]
        return AcceptedAnswers(self.text.filter(is_kept), (np.cumsum(item_mask) - 1)[self.item_indices[is_kept]])

    def match(self, predicted: pa.Array) -> Mask:
        """Return which items have an answer that equals their value in `predicted`."""
        # Only texts of equal length are compared, so that a long prediction is not copied for each answer.
        has_same_length = get_byte_lengths(predicted)[self.item_indices] == get_byte_lengths(self.text)
        indices = self.item_indices[has_same_length]
        is_accepted = np.zeros(len(predicted), bool)
        is_accepted[indices[to_numpy_mask(pc.equal(predicted.take(indices), self.text.filter(has_same_length)))]] = True
        return is_accepted


def get_punctuation_only_mask(answers: AcceptedAnswers, text: pa.Array) -> Mask:
    """Return which values of `text` would match their `answers` without punctuation. Both are normalized."""
    mask = answers.transform(remove_punctuation).match(remove_punctuation(text))
    # Keeping the punctuation of numbers is slow, so it is done only for what matches without it.
    remove_outside_numbers = partial(remove_punctuation, keep_numbers=True)
    stripped = remove_outside_numbers(text.filter(mask))
    mask[mask] = answers.filter_items(mask).transform(remove_outside_numbers).match(stripped) & ~is_blank(stripped)
    return mask


def serialize_answers(expected: pa.Array) -> pa.Array:
    """Return `expected` as text: one accepted answer as it is, and several as a JSON array."""
    if not pa.types.is_list(expected.type):
        return expected
    answers, answer_counts = expected.flatten(), get_byte_lengths(expected)
    needs_escapes = np.repeat(answer_counts > 1, answer_counts) & has_match(answers, r'["\\\x00-\x1f]')
    answers = transform_where(needs_escapes, answers, lambda values: map_strings(values, _escape_json))
    offsets = pc.subtract(expected.offsets, expected.offsets[0])
    cells = pc.binary_join(pa.ListArray.from_arrays(offsets, answers), '", "')
    return transform_where(answer_counts > 1, cells, lambda values: pc.binary_join_element_wise('["', values, '"]', ""))


def _escape_json(answer: str) -> str:
    return json.dumps(answer, ensure_ascii=False)[1:-1]


def deserialize_answers(cell: str) -> list[str]:
    """Return the answers that `serialize_answers` wrote as `cell`."""
    answers = parse_list(cell) or []
    return answers if len(answers) > 1 and json.dumps(answers, ensure_ascii=False) == cell else [cell]
