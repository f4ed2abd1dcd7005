"""The slices and labels whose result is furthest below the total, relative to their size."""

from dataclasses import dataclass

import numpy as np

from evalsite.analysis import comparisons
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import BASELINE_ONLY, EXPECTED_COLUMN, TagsColumn
from evalsite.plan.model import Pair, System
from evalsite.utils.string_arrays import IntegerArray, Mask


@dataclass(frozen=True)
class OutlyingGroups:
    """The groups of `column` that most exceed their share of a count. They have equal counts and sizes."""

    column: str
    values: tuple[str, ...]
    score: float  # the excess count over the square root of the size, by which columns are compared
    magnitude: float  # the whole count over the same, by which systems are compared
    is_extreme: bool  # whether every other group has both a smaller count and a smaller rate


def list_grouping_columns(items: AlignedItems) -> list[str]:
    """Return the slice fields of `items`, and the column of expected labels if there are labels."""
    return [*items.plan.slice_fields, *([EXPECTED_COLUMN] if items.labels else [])]


def find_largest_fall(items: AlignedItems, pair: Pair, excluded_labels: list[int]) -> OutlyingGroups | None:
    """Return the groups in which `pair` fell furthest below its total change, or None if none did.

    Skip the labels with the codes `excluded_labels`, and the groups whose fall is mostly missing answers.
    """
    items, candidates = items.get_pair_items(pair), []
    total_fall = -comparisons.compute_total_difference(items, pair)
    for column in list_grouping_columns(items):
        falls = -comparisons.compute_correct_count_differences(items, pair, column)
        is_eligible = falls > 2 * comparisons.count_discordant_unanswered(items, pair, BASELINE_ONLY, column)
        if column == EXPECTED_COLUMN:
            is_eligible[excluded_labels] = False
        candidates.append(_find_outliers(items, column, falls, max(total_fall, 0), is_eligible))
    return max(filter(None, candidates), key=lambda groups: groups.score, default=None)


def find_lowest_results(items: AlignedItems, system: System, excluded_labels: list[int]) -> list[OutlyingGroups]:
    """Return the groups of each column in which `system` is furthest below its total, by descending score.

    Skip the labels with the codes `excluded_labels`.
    """
    total_count, candidates = len(items) - comparisons.count_correct(items, system), []
    for column in list_grouping_columns(items):
        counts = comparisons.count_not_correct(items, system, column)
        is_eligible = np.ones(len(counts), bool)
        if column == EXPECTED_COLUMN:
            is_eligible[excluded_labels] = False
        candidates.append(_find_outliers(items, column, counts, total_count, is_eligible))
    return sorted(filter(None, candidates), key=lambda groups: -groups.score)


def _find_outliers(
    items: AlignedItems, column: str, counts: IntegerArray, total_count: int, is_eligible: Mask
) -> OutlyingGroups | None:
    """Return the eligible groups of `column` whose `counts` most exceed their share of `total_count`, if any do."""
    values, sizes = items.get_categorical_column(column).groups, comparisons.count_items_by_group(items, column)
    excess_counts = (counts * len(items) - total_count * sizes) / len(items)
    is_eligible = is_eligible & (excess_counts > 0) & (counts >= comparisons.get_min_reported_item_count(items))
    if isinstance(items.columns[column], TagsColumn) and "" in values:
        is_eligible[values.index("")] = False  # untagged items are not a meaningful group
    is_eligible &= sizes < len(items)
    if not is_eligible.any():
        return None
    # The excess that chance gives grows with the square root of the size.
    scores = np.where(is_eligible, excess_counts / np.sqrt(np.maximum(sizes, 1)), 0)
    index = int(scores.argmax())
    is_tied = is_eligible & (counts == counts[index]) & (sizes == sizes[index])
    is_smaller = (counts < counts[index]) & (counts * sizes[index] < counts[index] * sizes)
    return OutlyingGroups(
        column,
        tuple(values[tied_index] for tied_index in np.flatnonzero(is_tied)),
        float(scores[index]),
        float(counts[index] / np.sqrt(sizes[index])),
        bool((is_tied | is_smaller | (sizes == 0)).all()),
    )
