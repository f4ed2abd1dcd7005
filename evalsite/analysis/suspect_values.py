"""Detection of values that suggest an upstream error: an error message as an answer, a mistyped label or slice."""

import json
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import CORRECT, EXPECTED_COLUMN, UNLISTED, WRONG
from evalsite.dataset.selection import ALL_ITEMS, select_statuses
from evalsite.matching.matchers import get_matcher
from evalsite.matching.normalization import normalize_text, normalize_value
from evalsite.plan.model import System
from evalsite.utils.string_arrays import is_among

_MIN_REPEAT_COUNT = 3
_MAX_CANDIDATE_COUNT = 5  # of a system's most frequent wrong answers
# Shares of a system's wrong answers. A short answer, such as a year, repeats by coincidence, and a sentence does not.
_MIN_SHORT_TEXT_SHARE, _MIN_LONG_TEXT_SHARE, _LONG_TEXT_LENGTH = 0.1, 0.01, 20


def find_repeated_wrong_answers(items: AlignedItems, system: System) -> list[str]:
    """Return the texts that no item accepts and that `system` often gives as a wrong answer, most frequent first."""
    answers = items.arrays[system.get_column_name("label")].filter(
        items.get_mask(select_statuses(system, WRONG, UNLISTED))
    )
    if len(answers) < _MIN_REPEAT_COUNT:
        return []
    if items.labels:
        counts_by_text = count_unexpected_labels(items, system)
    else:
        value_counts = pc.value_counts(answers)
        counts = value_counts.field("counts").to_numpy()
        indices = np.flatnonzero(counts >= max(_MIN_REPEAT_COUNT, _MIN_LONG_TEXT_SHARE * len(answers)))
        counts_by_text = dict(
            zip(value_counts.field("values").take(indices).to_pylist(), counts[indices].tolist(), strict=True)
        )

    def is_frequent(text: str) -> bool:
        min_share = _MIN_LONG_TEXT_SHARE if len(text) >= _LONG_TEXT_LENGTH else _MIN_SHORT_TEXT_SHARE
        return counts_by_text[text] >= max(_MIN_REPEAT_COUNT, min_share * len(answers))

    texts = sorted(filter(is_frequent, filter(None, counts_by_text)), key=lambda text: (-counts_by_text[text], text))
    return [text for text in texts[:_MAX_CANDIDATE_COUNT] if items.labels or not _is_accepted(items, text)]


def _is_accepted(items: AlignedItems, text: str) -> bool:
    """Return whether any item accepts `text`, by its expected answers or by a supplied verdict."""
    expected = normalize_text(pc.unique(items.arrays[EXPECTED_COLUMN]).cast(pa.string()))
    list_member = json.dumps(normalize_value(text), ensure_ascii=False)
    if is_among(expected, [normalize_value(text)]).any() or pc.any(pc.match_substring(expected, list_member)).as_py():
        return True
    selections = (
        select_statuses(system, CORRECT).filter(system.get_column_name("label"), text) for system in items.plan.systems
    )
    return not get_matcher(items.plan).compares_answers and any(map(items.count, selections))


def count_unexpected_labels(items: AlignedItems, system: System) -> dict[str, int]:
    """Return how often `system` predicts each label that no item expects."""
    if not items.labels:
        return {}
    column = system.get_column_name("label")
    counts = items.count_by(ALL_ITEMS, column).copy()
    counts[np.flatnonzero(items.count_by(ALL_ITEMS, EXPECTED_COLUMN))] = 0  # both columns start with the labels
    values = items.get_categorical_column(column).values
    return {values[code]: int(counts[code]) for code in np.flatnonzero(counts).tolist() if values[code]}


def find_case_variant_slices(items: AlignedItems, field: str) -> list[list[str]]:
    """Return each set of slices of `field` that differ only in case."""
    variants = defaultdict(list)
    for value in items.get_categorical_column(field).groups:
        variants[value.casefold()].append(value)
    return [values for values in variants.values() if len(values) > 1]
