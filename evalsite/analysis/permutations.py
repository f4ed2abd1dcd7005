"""Detection of predictions whose labels appear to be permuted."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from evalsite.analysis.confusion import count_label_pairs
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import CORRECT, EXPECTED_COLUMN, WRONG
from evalsite.matching.matchers import get_matcher
from evalsite.plan.model import System
from evalsite.utils.string_arrays import IntegerArray

_FREE_TEXT_SAMPLE_SIZE = 20_000
_MAX_INVERTED_ACCURACY = 0.4
_MIN_INVERTED_Z_SCORE = 3
_MIN_PERMUTED_CELL_COUNT = 3  # of items in one cell of the matrix
_MIN_PERMUTED_TO_CORRECT_RATIO = 3  # of a cell's count to the correct count of either of its labels
_MIN_PERMUTED_LABEL_COUNT = 2
_MIN_PERMUTED_ERROR_SHARE = 0.25  # of the items that are not correct


def detect_label_permutation(items: AlignedItems, system: System) -> list[tuple[str, str]]:
    """Return the (expected, predicted) label pairs if the labels of `system` appear to be permuted, otherwise []."""
    if items.labels:
        return _find_permuted_pairs(items.labels, *count_label_pairs(items, system, CORRECT, WRONG), len(items))
    matcher = get_matcher(items.plan)
    if not matcher.compares_answers:
        return []
    rows = np.arange(0, len(items), len(items) // _FREE_TEXT_SAMPLE_SIZE + 1)
    columns = (EXPECTED_COLUMN, system.get_column_name("label"))
    expected, predicted = (matcher.normalize(items.arrays[name].take(rows)) for name in columns)
    answers = pc.unique(expected)
    if len(answers) > len(rows) / _MIN_PERMUTED_CELL_COUNT:  # only answers that repeat are labels in all but name
        return []
    codes = np.column_stack([pc.index_in(text, answers).fill_null(-1) for text in (expected, predicted)])
    cells, counts = np.unique(codes[codes[:, 1] >= 0], axis=0, return_counts=True)
    return _find_permuted_pairs(answers.to_pylist(), cells, counts, len(rows))


def _find_permuted_pairs(
    labels: Sequence[str], cells: IntegerArray, counts: IntegerArray, item_count: int
) -> list[tuple[str, str]]:
    """`cells` has the indices in `labels` of each (expected, predicted) pair that occurs, and `counts` its items."""
    is_correct = cells[:, 0] == cells[:, 1]
    correct_counts = np.bincount(cells[is_correct, 0], counts[is_correct], len(labels))
    if inverted_codes := _find_inverted_pair(cells, counts):
        first, second = (labels[code] for code in inverted_codes)
        return [(first, second), (second, first)]
    predicted_counts = np.bincount(cells[:, 1], counts, len(labels))
    is_column_majority = (counts > predicted_counts[cells[:, 1]] / 2) & (counts >= _MIN_PERMUTED_CELL_COUNT)
    cells, counts = cells[is_column_majority], counts[is_column_majority]
    expected_codes, predicted_codes = cells[:, 0], cells[:, 1]
    diagonal_counts = np.maximum(correct_counts[expected_codes], correct_counts[predicted_codes])
    is_permuted = (expected_codes != predicted_codes) & (counts >= _MIN_PERMUTED_TO_CORRECT_RATIO * diagonal_counts)
    is_permuted &= np.bincount(expected_codes, minlength=len(predicted_counts))[expected_codes] == 1  # one-to-one
    # Among many small classes, a few cells meet these conditions by chance.
    min_item_count = _MIN_PERMUTED_ERROR_SHARE * (item_count - correct_counts.sum())
    if np.count_nonzero(is_permuted) < _MIN_PERMUTED_LABEL_COUNT or counts[is_permuted].sum() < min_item_count:
        return []
    return [(labels[expected], labels[predicted]) for expected, predicted in cells[is_permuted].tolist()]


def _find_inverted_pair(cells: IntegerArray, counts: IntegerArray) -> list[int]:
    """Return the codes of the expected labels if there are two and the predictions correlate negatively with them.

    The majority rule does not detect this: with unbalanced labels, most predictions of either label are made for the
    larger one, inverted or not.
    """
    codes = np.unique(cells[:, 0]).tolist()
    if len(codes) != 2:
        return []
    table = np.array([[counts[(cells == (row, column)).all(axis=1)].sum() for column in codes] for row in codes], float)
    margin_product = table.sum(axis=0).prod() * table.sum(axis=1).prod()
    if not margin_product or table.trace() > _MAX_INVERTED_ACCURACY * table.sum():
        return []
    z_score = (table[0, 1] * table[1, 0] - table[0, 0] * table[1, 1]) * np.sqrt(table.sum() / margin_product)
    return list(codes) if z_score >= _MIN_INVERTED_Z_SCORE else []
