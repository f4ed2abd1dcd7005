"""Lookalikes: values that would be equal but for one mechanical respelling, such as 1.0 for 1."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.matching.normalization import AcceptedAnswers, normalize_text, normalize_value
from evalsite.utils.formatting import quote_value
from evalsite.utils.list_parser import LIST_PATTERN, parse_list
from evalsite.utils.string_arrays import IntegerArray, Mask, get_byte_lengths, has_match, map_strings, transform_where

DIGITS_BY_TRUTH_VALUE = {
    "true": "1",
    "1": "1",
    "1.0": "1",
    "false": "0",
    "0": "0",
    "0.0": "0",
}  # by normalized spelling

_NUMBER = r"^[+−-]?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?$"
_NON_CANONICAL_NUMBER = r"^[+−]|^-?[0.]|^[\d,.-]+(?:[,.]\d*0|\.|,[\d.]+|e[+-]?\d+)$"
_TRUTH_VALUE = r"^(?:true|false|[01]\.0)$"
_ESCAPE = "\x1b\\[[0-?]*[ -/]*[@-~]|[\u200b\u200e\u200f\u2060\ufeff]"
_FULL_WIDTH = "[\uff01-\uffee]+"
_MAX_SEPARATOR_BYTES = 7  # between two joined answers
_WRITE_ALIKE = "Write them alike in both files"


@dataclass(frozen=True)
class LookalikeKind:
    """One way in which a value can be respelt."""

    name: str  # its value in a system's column of lookalikes
    description: str  # follows "differs only by"
    remedy: str  # {normalized} and {given} stand for those values of the option `match`
    pattern: str = ""  # matches the normalized values that `canonicalize_value` may change
    canonicalize_value: Callable[[str], str] = str

    def normalize(self, text: pa.Array) -> pa.Array:
        """Return the normalized `text` with this respelling undone."""

        def normalize_distinct(values: pa.Array) -> pa.Array:
            encoded = values.dictionary_encode()
            return map_strings(encoded.dictionary, self.canonicalize_value).take(encoded.indices)

        return transform_where(has_match(text, self.pattern), text, normalize_distinct) if self.pattern else text


def normalize_number(value: str) -> str:
    """Return the number `value` without separators or needless zeros. Return any other `value` as it is."""
    if not re.match(_NUMBER, value):
        return value
    return f"{Decimal(value.replace(',', '').replace('−', '-')).normalize(Context(len(value))):zf}"


def _to_half_width(value: str) -> str:
    return normalize_value(re.sub(_FULL_WIDTH, lambda match: unicodedata.normalize("NFKC", match[0]), value))


def _parse_members(value: str) -> list[str]:
    return list(map(normalize_value, parse_list(value) or ()))


_CASE = LookalikeKind("case", "case or spacing", f"{_WRITE_ALIKE}, or ignore case and spacing with {{normalized}}.")
_LIST = LookalikeKind(
    "list",
    "a list written as text",
    "Save one value for each prediction, and several accepted answers as real lists, in JSON Lines or Parquet.",
    LIST_PATTERN,
    lambda value: "\n".join(_parse_members(value)),
)
RESPELLING_KINDS = (
    _CASE,
    LookalikeKind("width", "the width of its letters", f"{_WRITE_ALIKE}.", _FULL_WIDTH, _to_half_width),
    LookalikeKind(
        "number",
        "the spelling of a number",
        f"{_WRITE_ALIKE}. pandas drops leading zeros and adds .0 unless it reads the column with dtype=str.",
        _NON_CANONICAL_NUMBER,
        normalize_number,
    ),
    LookalikeKind(
        "truth", "the spelling of a truth value", f"{_WRITE_ALIKE}.", _TRUTH_VALUE, DIGITS_BY_TRUTH_VALUE.__getitem__
    ),
    LookalikeKind(
        "escapes",
        "terminal escape codes or invisible characters",
        "Remove them where the file is written.",
        _ESCAPE,
        lambda value: normalize_value(re.sub(_ESCAPE, "", value)),
    ),
    _LIST,
)
JOINED_ANSWERS = LookalikeKind(
    "joined",
    "naming all the accepted answers",
    "A list accepts any one of its answers; sets of labels are not supported. Write each set as one text, "
    "in the same order in both files, or judge the answers yourself and use {given}.",
)
LOOKALIKE_KINDS = (*RESPELLING_KINDS, JOINED_ANSWERS)
LOOKALIKE_NAMES = ("no", *(kind.name for kind in LOOKALIKE_KINDS))
_ANY_PATTERN = "|".join(kind.pattern for kind in RESPELLING_KINDS if kind.pattern)


@dataclass(frozen=True)
class Lookalike:
    """The known `value` that another respells, and the `kind` of respelling."""

    value: str
    kind: LookalikeKind


def find_lookalikes(
    values: pa.Array, known_values: pa.Array, kinds: Sequence[LookalikeKind] = RESPELLING_KINDS
) -> dict[str, Lookalike]:
    """Return, for each of `values` that respells one of `known_values` in one of `kinds`, the first that it does."""
    lookalikes: dict[str, Lookalike] = {}
    for kind, answers, text in _list_canonical_forms(
        AcceptedAnswers.from_column(normalize_text(known_values)), normalize_text(values), kinds
    ):
        indices = pc.index_in(text, answers.text)
        originals = known_values.take(answers.item_indices[indices.drop_null().to_numpy()])
        for value, original in zip(values.filter(indices.is_valid()).to_pylist(), originals.to_pylist(), strict=True):
            lookalikes.setdefault(value, Lookalike(original, kind))
    return lookalikes


def find_label_lookalikes(
    values: Collection[str], labels: Sequence[str], kinds: Sequence[LookalikeKind] = RESPELLING_KINDS
) -> dict[str, Lookalike]:
    """Return `find_lookalikes` for the Python collections `values` and `labels`."""
    return (
        find_lookalikes(pa.array(sorted(values), pa.string()), pa.array(labels, pa.string()), kinds) if values else {}
    )


def describe_lookalike(lookalike: Lookalike) -> str:
    """Return the phrase that says how a value differs from the label of `lookalike`."""
    return f"differs from the label {quote_value(lookalike.value)} only by {lookalike.kind.description}"


def classify_lookalikes(answers: AcceptedAnswers, text: pa.Array) -> IntegerArray:
    """Return, for each wrong answer in `text`, the index in LOOKALIKE_NAMES of the first kind that would make it match.

    `answers` and `text` are normalized.
    """
    masks = [answers.match(text), _get_joined_mask(answers, text)]
    codes = np.select(masks, [LOOKALIKE_NAMES.index(_CASE.name), LOOKALIKE_NAMES.index(JOINED_ANSWERS.name)])
    is_candidate = has_match(text, _ANY_PATTERN)  # one pass spares most answers a pass for each kind
    is_candidate[answers.item_indices[has_match(answers.text, _ANY_PATTERN)]] = True
    is_candidate &= codes == 0
    forms = _list_canonical_forms(answers.filter_items(is_candidate), text.filter(is_candidate), RESPELLING_KINDS)
    masks = [canonical_answers.match(canonical_text) for _, canonical_answers, canonical_text in forms]
    codes[is_candidate] = np.select(masks, [LOOKALIKE_NAMES.index(kind.name) for kind, _, _ in forms])
    return codes


def _list_canonical_forms(
    answers: AcceptedAnswers, text: pa.Array, kinds: Sequence[LookalikeKind]
) -> list[tuple[LookalikeKind, AcceptedAnswers, pa.Array]]:
    forms = [(kind, answers.transform(kind.normalize), kind.normalize(text)) for kind in kinds]
    if (is_list := has_match(answers.text, LIST_PATTERN)).any():  # any one member would match, were it a real list
        lists = pa.array(map(_parse_members, answers.text.filter(is_list).to_pylist()), pa.list_(pa.string()))
        members = AcceptedAnswers.from_column(lists)
        forms.append((_LIST, AcceptedAnswers(members.text, answers.item_indices[is_list][members.item_indices]), text))
    return forms


def _get_joined_mask(answers: AcceptedAnswers, text: pa.Array) -> Mask:
    """Return which values of `text` name all of their several `answers`, and little else."""
    answer_counts = np.bincount(answers.item_indices, minlength=len(text))
    extra_bytes = get_byte_lengths(text) - np.bincount(answers.item_indices, get_byte_lengths(answers.text), len(text))
    mask: Mask = (answer_counts > 1) & (extra_bytes >= 0) & (extra_bytes <= _MAX_SEPARATOR_BYTES * answer_counts)
    accepted = iter(answers.filter_items(mask).text.to_pylist())
    candidates = zip(text.filter(mask).to_pylist(), answer_counts[mask].tolist(), strict=True)
    mask[mask] = [_is_joined(prediction, list(islice(accepted, count))) for prediction, count in candidates]
    return mask


def _is_joined(prediction: str, accepted: list[str]) -> bool:
    if not all(answer and answer in prediction for answer in accepted):
        return False
    return prediction == "".join(sorted(accepted)) or _sort_words(prediction) == _sort_words(" ".join(accepted))


def _sort_words(text: str) -> list[str]:
    return sorted(word for word in re.findall(r"\w+", text) if word != "and")
