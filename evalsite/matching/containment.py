"""Wrong answers that contain an accepted one, as "The answer is 12" does. This is an observation, not a match."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.matching.normalization import AcceptedAnswers
from evalsite.utils.string_arrays import Mask, get_byte_lengths, has_match, transform_where

_THOUSANDS = r"(\d),(\d{3})\b"
# Scripts from U+2E80 on put no spaces between words.
_WORD_CHARACTER = re.compile(r"[^\W_\u2e80-\U0010ffff]")
_NUMBER_BEFORE = re.compile(r"(\d[.,/]|(?<!\w)[-−.])\Z")
_NUMBER_AFTER = re.compile(r"[.,/]\d*[1-9]")


def get_containment_mask(answers: AcceptedAnswers, text: pa.Array) -> Mask:
    """Return which values of `text` hold one of their `answers` as whole words or numbers. All are normalized."""
    answers, text = answers.transform(_remove_thousands_separators), _remove_thousands_separators(text)
    lengths = get_byte_lengths(answers.text)
    may_fit = (lengths > 0) & (get_byte_lengths(text)[answers.item_indices] > lengths)
    rows, predictions = answers.item_indices[may_fit].tolist(), text.to_pylist()
    pairs = zip(rows, answers.text.filter(may_fit).to_pylist(), strict=True)
    mask = np.zeros(len(text), bool)
    mask[[row for row, answer in pairs if answer in predictions[row] and _has_token(predictions[row], answer)]] = True
    return mask


def _remove_thousands_separators(text: pa.Array) -> pa.Array:
    while (has_separator := has_match(text, _THOUSANDS)).any():
        text = transform_where(
            has_separator, text, lambda values: pc.replace_substring_regex(values, _THOUSANDS, r"\1\2")
        )
    return text


def _has_token(text: str, token: str) -> bool:
    start = text.find(token)
    while start >= 0:
        end = start + len(token)
        is_in_word = (start and _WORD_CHARACTER.match(text, start - 1)) or _WORD_CHARACTER.match(text, end)
        is_in_number = (token[0].isdigit() and _NUMBER_BEFORE.search(text, max(start - 2, 0), start)) or (
            token[-1].isdigit() and _NUMBER_AFTER.match(text, end)
        )
        if not is_in_word and not is_in_number:
            return True
        start = text.find(token, start + 1)
    return False
