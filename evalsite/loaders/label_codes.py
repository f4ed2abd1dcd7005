"""Decode expected labels that are given as class codes: one-hot rows, or integer indices into `plan.labels`."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.matching.lookalikes import DIGITS_BY_TRUTH_VALUE
from evalsite.matching.matchers import get_matcher
from evalsite.plan.model import Plan
from evalsite.readers.source import Source
from evalsite.utils.list_parser import parse_list
from evalsite.utils.string_arrays import get_byte_lengths, has_match, is_among

_ONE_SPELLINGS = [text for text, digit in DIGITS_BY_TRUTH_VALUE.items() if digit == "1"]
_ZERO_SPELLINGS = [text for text, digit in DIGITS_BY_TRUTH_VALUE.items() if digit == "0"]
_SAMPLE_ROW_COUNT = 100


def decode_expected_labels(plan: Plan, source: Source, has_list_predictions: bool, is_zero_based: bool) -> Source:
    """Return `source` with one-hot expected labels as codes, and with `plan.labels` as the class names of its codes.

    If `has_list_predictions`, the predictions are lists written as text, so an expected list is an ordinary answer.
    `is_zero_based` says that the predictions show class codes to start at 0.
    """
    name = plan.columns.expected
    if name not in source.columns or not len(source.positions) or not get_matcher(plan).compares_answers:
        return source
    # Numeric labels cannot be class names of codes, since a value could then be either.
    numeric_labels = plan.labels if plan.labels and any(map(_is_code_like, plan.labels)) else ()
    codes = None if has_list_predictions else _decode_one_hot(source.columns[name], numeric_labels)
    if numeric_labels and len(numeric_labels) == source.one_hot_width:
        codes = pa.array(numeric_labels, pa.string()).take(source.columns[name].cast(pa.int64()))
    if codes is not None:
        source = source.with_column(name, codes)
    if name not in source.class_names and _are_label_indices(
        plan, source.columns[name], is_zero_based or codes is not None
    ):
        source = replace(source, class_names={**source.class_names, name: plan.labels or ()})
    return source


def _decode_one_hot(expected: pa.Array, labels: Sequence[str]) -> pa.Array | None:
    """Return the index of each row's 1 as text, or None unless every row of `expected` is one-hot.

    If `labels` has one entry for each element of a row, return the label at that index instead.
    """
    if expected.type == pa.string():
        if not has_match(expected[:1], r"(?i)^\[\s*(0|1|true|false)\b")[0]:
            return None
        encoded = expected.dictionary_encode()
        lists = pa.array([parse_list(text) or [] for text in encoded.dictionary.to_pylist()], pa.list_(pa.string()))
        codes = _decode_one_hot(lists, labels)
        return codes and codes.take(encoded.indices)
    list_lengths = get_byte_lengths(expected)  # the offsets of a list array count elements
    if list_lengths.min() < 2 or list_lengths.min() != list_lengths.max():
        return None
    elements = expected.flatten()
    is_one = is_among(elements, _ONE_SPELLINGS).reshape(len(expected), -1)
    is_zero = is_among(elements, _ZERO_SPELLINGS).reshape(len(expected), -1)
    if not (is_one | is_zero).all() or (is_one.sum(axis=1) != 1).any():
        return None
    indices = pa.array(np.argmax(is_one, axis=1))
    return pa.array(labels, pa.string()).take(indices) if len(labels) == is_one.shape[1] else indices.cast(pa.string())


def _are_label_indices(plan: Plan, expected: pa.Array, is_zero_based: bool) -> bool:
    """Return whether the values of `expected` are zero-based indices into `plan.labels`."""
    if not plan.labels or expected.type != pa.string() or any(_is_code_like(label) for label in plan.labels):
        return False
    if not has_match(expected[:_SAMPLE_ROW_COUNT], r"^\d+$").any():
        return False
    values = set(pc.unique(expected).to_pylist())
    # Without a 0, the codes may start at 1.
    known_values = {"", *plan.ignore_labels, *map(str, range(len(plan.labels)))}
    return (is_zero_based or "0" in values) and values <= known_values


def _is_code_like(label: str) -> bool:
    return bool(re.fullmatch(r"[+-]?[\d.]+", label)) or label.lower() in DIGITS_BY_TRUTH_VALUE
