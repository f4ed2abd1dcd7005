"""The groups and the predictions in which a system differs most from its baseline."""

from collections.abc import Sequence

import numpy as np

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import ANSWERED_STATUSES, BASELINE_ONLY, CANDIDATE_ONLY, CORRECT, EXPECTED_COLUMN
from evalsite.dataset.selection import ALL_ITEMS, select_statuses
from evalsite.measures.measure import Subject
from evalsite.measures.selectors import select_discordant_unanswered
from evalsite.plan.model import Pair, System
from evalsite.utils.string_arrays import IntegerArray

_MIN_REPORTED_ITEM_COUNT = 3
_MAX_SMALL_DATASET_SIZE = 30  # up to this item count, a change of one item is reported


def count_correct(items: AlignedItems, system: System) -> int:
    """Count the items on which `system` is correct."""
    return items.count(select_statuses(system, CORRECT))


def compute_total_difference(items: AlignedItems, pair: Pair) -> int:
    """Return the correct count of the system of `pair` minus that of its baseline."""
    items = items.get_pair_items(pair)
    return count_correct(items, pair.system) - count_correct(items, pair.reference)


def find_most_changed_pair(items: AlignedItems) -> Pair:
    """Return the pair whose total moved most on the items that both answered. A fall precedes an equal rise."""

    def get_rank(pair: Pair) -> tuple[int, bool, int]:
        answered = select_statuses(pair.reference, *ANSWERED_STATUSES) & select_statuses(
            pair.system, *ANSWERED_STATUSES
        )
        lost_count, gained_count = (
            items.all_items.count(answered.filter(pair.outcome_column, outcome))
            for outcome in (BASELINE_ONLY, CANDIDATE_ONLY)
        )
        difference = gained_count - lost_count
        return abs(difference), difference < 0, lost_count

    return max(items.plan.pairs, key=get_rank)


def count_items_by_group(items: AlignedItems, column: str) -> IntegerArray:
    """Count the items in each group of `column`."""
    return items.get_categorical_column(column).sum_by_group(items.count_by(ALL_ITEMS, column))


def compute_correct_count_differences(items: AlignedItems, pair: Pair, column: str) -> IntegerArray:
    """Return the correct count of the system of `pair` minus that of its baseline, for each group of `column`."""
    items = items.get_pair_items(pair)
    gained_counts, lost_counts = (
        items.count_by(ALL_ITEMS.filter(pair.outcome_column, outcome), column)
        for outcome in (CANDIDATE_ONLY, BASELINE_ONLY)
    )
    return items.get_categorical_column(column).sum_by_group(gained_counts - lost_counts)


def count_discordant_unanswered(items: AlignedItems, pair: Pair, outcome: str, column: str) -> IntegerArray:
    """Count, by group of `column`, the items with `outcome` that the incorrect system of `pair` did not answer."""
    items = items.get_pair_items(pair)
    selection = select_discordant_unanswered(outcome, Subject(items, pair.system))
    return items.get_categorical_column(column).sum_by_group(items.count_by(selection, column))


def count_not_correct(items: AlignedItems, system: System, column: str) -> IntegerArray:
    """Count, by group of `column`, the items on which `system` is not correct."""
    correct_counts = items.count_by(select_statuses(system, CORRECT), column)
    return items.get_categorical_column(column).sum_by_group(items.count_by(ALL_ITEMS, column) - correct_counts)


def get_min_reported_item_count(items: AlignedItems) -> int:
    """Return the minimum item count of a reported change: 3 if `len(items) > 30`, otherwise 1."""
    return _MIN_REPORTED_ITEM_COUNT if len(items) > _MAX_SMALL_DATASET_SIZE else 1


def find_most_changed_groups(
    items: AlignedItems, column: str, pairs: Sequence[Pair], candidates: Sequence[int], limit: int
) -> tuple[list[int], bool]:
    """Return the `limit` groups of `column` that changed most in any of `pairs`, and whether the cutoff is a tie.

    The groups are sorted indices, among `candidates`. A fall takes precedence over an equal rise. Without pairs, groups
    are ranked by their count of items that are not correct.
    """
    falls = np.array(
        [-compute_correct_count_differences(items, pair, column) for pair in pairs]
        or [count_not_correct(items, items.plan.systems[0], column)]
    )
    magnitudes, max_falls = abs(falls).max(axis=0), falls.max(axis=0)
    ranking = sorted(candidates, key=lambda index: (-magnitudes[index], -max_falls[index]))
    is_tied = len(ranking) > limit and bool(magnitudes[ranking[limit - 1]] == magnitudes[ranking[limit]])
    return sorted(ranking[:limit]), is_tied


def find_frequent_changes(items: AlignedItems, pair: Pair, limit: int) -> list[tuple[str, ...]]:
    """Return the `limit` most frequent (expected, baseline's, system's) labels where the predictions of `pair` differ.

    Ties are broken by label order.
    """
    items, (baseline, system) = items.get_pair_items(pair), pair.systems
    names = (EXPECTED_COLUMN, baseline.get_column_name("label"), system.get_column_name("label"))
    codes, counts = items.count_combinations(ALL_ITEMS, *names)
    columns = _, baseline_column, system_column = [items.get_categorical_column(name) for name in names]
    # The two columns share their codes for the labels and the blank, but not for unlisted predictions.
    baseline_codes = np.array([baseline_column.index_by_value.get(value, -1) for value in system_column.values])
    is_changed = codes[:, 1] != baseline_codes[codes[:, 2]]
    most_frequent = codes[is_changed][np.argsort(-counts[is_changed], kind="stable")[:limit]]
    return [
        tuple(column.values[code] for column, code in zip(columns, row, strict=True)) for row in most_frequent.tolist()
    ]
