"""Predict labels from class probabilities. The confidence of a prediction is the probability of its label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evalsite.errors import EvalsiteError, Problem
from evalsite.loaders.probability_matrix import FloatMatrix, load_probability_matrix
from evalsite.loaders.requests import find_output_columns
from evalsite.matching.matchers import get_matcher
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.readers.numbers import parse_numbers
from evalsite.readers.source import Source
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import Mask

_DEFAULT_THRESHOLD = 0.5
_MAX_PROBABILITY = 1.001  # allows for rounding errors
_BLOCK_CELL_COUNT = 10**6


class LabelPredictions(NamedTuple):
    """The predicted label and its confidence for each row of a table."""

    labels: pa.Array  # blank for a row without probabilities
    confidences: pa.Array  # null for such a row
    positive_label: str | None  # set if each row has a single probability


def has_probabilities(plan: Plan, source: Source, column: str) -> bool:
    """Return whether the output `column` of `source`, which may be a column prefix, holds class probabilities."""
    if not get_matcher(plan).compares_answers:
        return False
    if column not in source.columns:
        return find_output_columns(plan, source, column) != [plan.columns.predicted]
    is_nested = pa.types.is_nested(source.columns[column].type)
    return bool(plan.columns.probabilities) or plan.threshold is not None or is_nested


def predict_labels_from_probabilities(plan: Plan, items: Source, source: Source, column: str) -> LabelPredictions:
    """Return the labels that the probabilities in `column` of `source` predict for `items`.

    A single probability is compared with `plan.threshold`; of several, the largest is chosen. Raise `EvalsiteError`
    if a probability is invalid or its label is unknown.
    """
    labels, matrix, is_absent = load_probability_matrix(plan, items, source, column)
    _validate_probability_range(source, column, matrix, is_absent)
    positive_label = None
    if matrix.shape[1] < len(labels):  # only the probability of the positive label
        class_name_by_code = dict(zip("01", items.class_names.get(plan.columns.expected, ()), strict=False))
        positive_label = class_name_by_code.get(labels[1], labels[1])
        label_indices = (matrix[:, 0] >= (_DEFAULT_THRESHOLD if plan.threshold is None else plan.threshold)).astype(int)
        confidences = np.where(label_indices, matrix[:, 0], np.round(1 - matrix[:, 0], 15))
    else:
        if plan.threshold is not None:
            cause = "has one probability per label, so the largest is the prediction and no threshold applies"
            remedy = f"Provide only the probability of one of two labels, or remove {format_option('--threshold')}."
            raise EvalsiteError(Problem(cause, remedy, source.file, code="unused_option"))
        order = _get_declared_order(plan, labels)
        labels = [labels[index] for index in order]
        # Reordering the columns makes a copy, so do it in blocks to bound the memory.
        blocks = np.array_split(matrix, matrix.size // _BLOCK_CELL_COUNT + 1)
        label_indices = np.concatenate([block[:, order].argmax(axis=1) for block in blocks])
        confidences = matrix.max(axis=1)
    predicted_labels = pa.array(labels, pa.string()).take(pa.array(label_indices, mask=is_absent)).fill_null("")
    return LabelPredictions(predicted_labels, parse_numbers(pa.array(confidences, mask=is_absent)), positive_label)


def _get_declared_order(plan: Plan, labels: Sequence[str]) -> list[int]:
    """Return the indices that sort `labels` as in `plan.labels`, so that ties do not depend on the column order."""
    index_by_label = {label: index for index, label in enumerate(plan.labels or ())}
    return sorted(range(len(labels)), key=lambda index: index_by_label.get(labels[index], len(index_by_label)))


def _validate_probability_range(source: Source, column: str, matrix: FloatMatrix, is_absent: Mask) -> None:
    minima, maxima = matrix.min(axis=1), matrix.max(axis=1)

    def describe_invalid_value(row: int) -> str:
        if not np.isfinite(maxima[row]):
            return f"a probability of {quote_value(column)} is NaN, blank or not a number"
        return f"a probability of {quote_value(column)} is {minima[row] if minima[row] < 0 else maxima[row]:g}"

    remedy = "A probability must be from 0 to 1. Apply softmax to logits, and exp to log probabilities."
    is_invalid = ~is_absent & ~((minima >= 0) & (maxima <= _MAX_PROBABILITY))
    invalid_values = np.unique([minima[is_invalid], maxima[is_invalid]])
    if len(invalid_values) == 1 and np.isfinite(invalid_values[0]):
        option = format_option("--missing-value", f"{invalid_values[0]:g}")
        remedy += f" If the value marks a failure, add {option}."
    source.raise_for_rows(is_invalid, describe_invalid_value, remedy, code="invalid_probability")
