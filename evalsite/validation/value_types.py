"""Columns that contain the wrong type of value, so that nearly every answer would count as wrong.

Each test uses the majority of a column's values, so that one outlier cannot affect it. None depends on `match`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.alignment.aligned_sources import AlignedSources
from evalsite.alignment.predictions import Predictions
from evalsite.errors import Problem
from evalsite.matching.containment import get_containment_mask
from evalsite.matching.lookalikes import DIGITS_BY_TRUTH_VALUE, find_lookalikes
from evalsite.matching.normalization import AcceptedAnswers, normalize_text, remove_punctuation
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.list_parser import LIST_PATTERN
from evalsite.utils.string_arrays import IntegerArray, get_byte_lengths, has_match, is_among, is_blank, sort_naturally
from evalsite.validation.policy import get_severity

_SAMPLE_SIZE = 20_000  # rows, evenly spread, that represent a longer column
_MAX_CONTAINED_LABEL_COUNT = 200
_MIN_SCORE_COUNT = 3
_MAX_STRAY_PROBABILITY_SHARE = 0.1  # among predictions of two truth values
_MIN_KNOWN_CODE_SHARE, _MIN_KNOWN_LABEL_SHARE = 0.5, 0.05
_PLACEHOLDER_LABELS = ("-1", "-1.0", "-100")
_FRACTION = r"-?(?:\d*\.\d*[1-9]\d*(?:[eE][+-]?\d+)?|\d(?:\.0)?[eE]-\d+)"
_SCORE = rf"^{_FRACTION}$|^\[[\d\s,.eE+-]*{_FRACTION}[\d\s,.eE+-]*\]$|^0,\d+$|^\d+([.,]\d+)? ?%$"
_PROBABILITY = r"^0?[.,]\d*[1-9]\d*$|^[\d.]+[eE]-\d+$|%$|^\[.*\.\d"
_CLASS_CODE = r"(?i)^(?:(?:label|class)[_ -]?)?\d+(?:\.0)?$"


@dataclass(frozen=True)
class _ValueCounts:
    """The distinct values of a sample of a column, without the blank, and the count of each."""

    values: pa.Array
    counts: IntegerArray

    @classmethod
    def from_text(cls, text: pa.Array) -> "_ValueCounts":
        sample = text.take(np.arange(0, len(text), len(text) // _SAMPLE_SIZE + 1))
        value_counts = pc.value_counts(sample.filter(~is_blank(sample)))
        return cls(value_counts.field("values"), value_counts.field("counts").to_numpy())

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def is_categorical(self) -> bool:
        """Whether the values repeat, as labels do and free text does not."""
        return 1 < len(self.values) <= self.total / 2

    def count(self, pattern: str) -> int:
        return int(self.counts[has_match(self.values, pattern)].sum())

    def is_mostly(self, pattern: str) -> bool:
        return self.count(pattern) > self.total / 2

    def __str__(self) -> str:
        return format_value_list(sort_naturally(self.values.to_pylist()), 4)


def find_mismatched_value_types(aligned: AlignedSources) -> list[Problem]:
    """Return the problems of the expected column of `aligned`, or else the first error of each system's column."""
    expected = _ValueCounts.from_text(AcceptedAnswers.from_column(aligned.expected).text)
    systems = [_ValueCounts.from_text(predictions.text) for predictions in aligned.systems]
    problems = [*_find_placeholder_labels(aligned, expected, systems), *_find_multi_hot_rows(aligned, expected)]
    for predictions, predicted in () if problems else zip(aligned.systems, systems, strict=True):
        problems += (
            _find_scores(aligned, expected, predictions, predicted)
            or _find_lists_as_text(aligned, expected, predicted)
            or _find_other_labels(aligned.plan, expected, predictions, predicted)
        )
    return problems


def _find_placeholder_labels(
    aligned: AlignedSources, expected: _ValueCounts, systems: Sequence[_ValueCounts]
) -> Iterator[Problem]:
    if len(expected.values) != 1 or (value := expected.values[0].as_py()) not in _PLACEHOLDER_LABELS:
        return
    if not any(predicted.is_mostly(f"^{value}$") for predicted in systems):
        cause = f"every item expects {quote_value(value)}, which is a placeholder for no label"
        remedy = "Test splits often omit their labels. Use a labelled split."
        yield Problem(cause, remedy, aligned.items.file, code="placeholder_labels")


def _find_multi_hot_rows(aligned: AlignedSources, expected: _ValueCounts) -> Iterator[Problem]:
    if not pa.types.is_list(aligned.expected.type) or len(expected.values) != 2:
        return
    is_binary = {DIGITS_BY_TRUTH_VALUE.get(value.lower()) for value in expected.values.to_pylist()} == {"0", "1"}
    if is_binary and get_byte_lengths(aligned.expected).min() > 1:
        cause = "the expected labels are rows of 0 and 1, but not all are one-hot"
        remedy = "Each row requires exactly one 1. Sets of labels are not supported."
        yield Problem(cause, remedy, aligned.items.file, code="multi_hot_labels")


def _find_scores(
    aligned: AlignedSources, expected: _ValueCounts, predictions: Predictions, predicted: _ValueCounts
) -> list[Problem]:
    if expected.count(_SCORE):
        return []
    plan, source = aligned.plan, predictions.source
    are_truth_values = is_among(normalize_text(expected.values), DIGITS_BY_TRUTH_VALUE).all()
    # Answers to an arithmetic task may be decimals, so only labels rule out those outside 0 to 1.
    is_suspect = expected.is_categorical or are_truth_values or predicted.is_mostly(_PROBABILITY)
    if not (is_suspect and predicted.is_mostly(_SCORE) and predicted.count(_SCORE) >= _MIN_SCORE_COUNT):
        is_probability = has_match(predicted.values, _SCORE) & has_match(predicted.values, _PROBABILITY)
        probability_count = predicted.counts[is_probability & ~is_among(predicted.values, plan.labels or ())].sum()
        is_allowed = plan.labels and plan.unlisted == "incorrect"
        if not are_truth_values or is_allowed or probability_count <= _MAX_STRAY_PROBABILITY_SHARE * predicted.total:
            return []

    def describe_row(row: int) -> str:
        item, value = (
            aligned.describe_item(source, row),
            quote_value(source.get_cell_text(predictions.output_column, row)),
        )
        return f"{item} is predicted as {value}, which looks like a score or probability, not like {expected}"

    remedy = (
        f"For class probabilities, add {format_option('--probabilities', predictions.output_column)}. "
        f"Or specify the label column with {format_option('--predicted-column')}."
    )
    return predictions.describe_rows(has_match(predictions.text, _SCORE), describe_row, remedy, code="scores_as_labels")


def _find_lists_as_text(aligned: AlignedSources, expected: _ValueCounts, predicted: _ValueCounts) -> list[Problem]:
    """pandas writes a list to CSV as ['a', 'b'], which no single answer would match."""
    if pa.types.is_list(aligned.expected.type) or get_severity(aligned.plan, "list_as_text") == "allowed":
        return []
    if not predicted.total or not expected.is_mostly(LIST_PATTERN) or predicted.is_mostly(LIST_PATTERN):
        return []
    return aligned.items.describe_rows(
        has_match(aligned.expected, LIST_PATTERN),
        lambda row: f"{aligned.describe_item(aligned.items, row)} expects a list that is written as text",
        "For several accepted answers, save a list column in JSON Lines or Parquet. "
        f"If each list is itself the answer, add {format_option('--lookalikes', 'incorrect')}.",
        code="list_as_text",
    )


def _find_other_labels(
    plan: Plan, expected: _ValueCounts, predictions: Predictions, predicted: _ValueCounts
) -> list[Problem]:
    are_codes = len(predicted.values) > 1 and predicted.is_mostly(_CLASS_CODE) and not expected.count(r"^-?\d")
    if not are_codes and not (expected.is_categorical and predicted.is_categorical):
        return []
    labels = pa.concat_arrays([expected.values, pa.array(plan.labels or (), pa.string())])
    text, normalized_labels = normalize_text(predicted.values), normalize_text(labels)
    is_known = is_among(remove_punctuation(text), remove_punctuation(normalized_labels).to_pylist())
    is_known |= is_among(predicted.values, find_lookalikes(predicted.values, labels))  # which have their own validator
    min_known_share = _MIN_KNOWN_CODE_SHARE if are_codes else _MIN_KNOWN_LABEL_SHARE
    if predicted.counts[is_known].sum() >= min_known_share * predicted.total:
        return []
    if not are_codes:  # labels inside sentences are wrong answers, which the summary counts
        candidates = normalized_labels[:_MAX_CONTAINED_LABEL_COUNT]
        rows, label_indices = np.divmod(np.arange(len(text) * len(candidates)), len(candidates))
        is_known |= get_containment_mask(AcceptedAnswers(candidates.take(label_indices), rows), text)
        if predicted.counts[is_known].sum() >= predicted.total / 2:
            return []
    cause = f"label mismatch: {quote_value(predictions.system.name)} predicts {predicted}; the items expect {expected}"
    remedy = (
        f"Write the same labels in both files, recode each with {format_option('--rename', 'OLD=NEW')}, "
        f"or check {format_option('--predicted-column')}. "
        f"If they indicate a failed run, declare each with {format_option('--missing-value')}. "
        f"If they are wrong labels, add them to {format_option('--labels')}."
    )
    return [Problem(cause, remedy, predictions.source.file, code="different_labels")]
