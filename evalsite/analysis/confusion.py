"""A system's confusion matrix."""

import numpy as np

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import CORRECT, EXPECTED_COLUMN, MISSING, UNLISTED, WRONG
from evalsite.dataset.selection import select_statuses
from evalsite.plan.model import System
from evalsite.utils.string_arrays import IntegerArray


def get_extra_column_statuses(items: AlignedItems, system: System) -> list[str]:
    """Return the statuses of `system` that need their own column for each row of the matrix to sum to its items."""
    return [status for status in (MISSING, UNLISTED) if items.count(select_statuses(system, status))]


def get_confusion_column_names(items: AlignedItems, system: System) -> list[str]:
    """Return the column names of the matrix of `system`: the labels, then statuses in parentheses, all distinct."""
    names = list(items.labels)
    for status in get_extra_column_statuses(items, system):
        name = f"({status})"
        while name in names:
            name = f"({name})"
        names.append(name)
    return names


def count_correct_by_label(items: AlignedItems, system: System) -> IntegerArray:
    """Count, by expected label, the items on which `system` is correct."""
    return items.count_by(select_statuses(system, CORRECT), EXPECTED_COLUMN)


def count_label_pairs(items: AlignedItems, system: System, *statuses: str) -> tuple[IntegerArray, IntegerArray]:
    """Return the (expected, predicted) code pairs of the items where `system` has one of `statuses`, and the counts."""
    return items.count_combinations(
        select_statuses(system, *statuses), EXPECTED_COLUMN, system.get_column_name("label")
    )


def compute_confusion_cells(items: AlignedItems, system: System) -> tuple[IntegerArray, IntegerArray, IntegerArray]:
    """Return the row indices, column indices and counts of the matrix's nonzero cells, in row-major order."""
    code_pairs, counts = count_label_pairs(items, system, CORRECT, WRONG)
    blocks = [np.column_stack([code_pairs, counts])]
    for column_index, status in enumerate(get_extra_column_statuses(items, system), len(items.labels)):
        row_indices, counts = items.count_combinations(select_statuses(system, status), EXPECTED_COLUMN)
        blocks.append(np.column_stack([row_indices, np.full(len(row_indices), column_index), counts]))
    cells = np.concatenate(blocks)
    cells = cells[np.argsort(cells[:, 0], kind="stable")]
    return cells[:, 0], cells[:, 1], cells[:, 2]


def compute_confusion_matrix(items: AlignedItems, system: System) -> IntegerArray:
    """Return the dense confusion matrix of `system`, with expected labels as rows and predictions as columns."""
    row_indices, column_indices, counts = compute_confusion_cells(items, system)
    matrix = np.zeros((len(items.labels), len(get_confusion_column_names(items, system))), np.int64)
    matrix[row_indices, column_indices] = counts
    return matrix
