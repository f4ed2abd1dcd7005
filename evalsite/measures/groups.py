"""The groupings of items on which a check is evaluated. All the groups of one column are counted in one pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import EXPECTED_COLUMN
from evalsite.dataset.selection import ALL_ITEMS
from evalsite.matching.matchers import get_matcher
from evalsite.measures.scope import OVERALL, Scope
from evalsite.utils.string_arrays import IntegerArray, Mask, is_blank


@dataclass(frozen=True)
class _Partition:
    codes: IntegerArray  # for each item; an item with a code >= code_count is in no group
    code_count: int
    sum_by_group: Callable[[IntegerArray], IntegerArray] = np.asarray  # from totals by code; the groups of tags overlap

    def count(self, mask: Mask, weights: NDArray[np.float64] | None) -> IntegerArray:
        return self.sum_by_group(np.bincount(self.codes[mask], weights, self.code_count)[: self.code_count])


@dataclass(frozen=True)
class Groups:
    """The groups of one or more partitions of the items, indexed consecutively across the partitions."""

    kind: str  # "slice", "label" or "answer"; "" for the single group of all items
    partitions: Sequence[_Partition]
    get_scope: Callable[[int], Scope]  # returns the scope of the group at an index

    def count(self, mask: Mask, weights: NDArray[np.float64] | None = None) -> IntegerArray:
        """Return, for each group, the count of its items in `mask`, or the sum of their `weights`."""
        weights = None if weights is None else weights[mask]
        return np.concatenate([partition.count(mask, weights) for partition in self.partitions])

    def count_all(self) -> IntegerArray:
        """Return the item count of each group."""
        return self.count(np.ones(len(self.partitions[0].codes), bool))

    def __len__(self) -> int:
        return sum(len(partition.sum_by_group(np.zeros(partition.code_count, int))) for partition in self.partitions)


def group_all_items(items: AlignedItems) -> Groups:
    """Return a single group of all `items`."""
    return Groups("", [_Partition(np.zeros(len(items), np.uint8), 1)], lambda _: OVERALL)


def group_by_slice(items: AlignedItems) -> Groups:
    """Return a group for each slice of each slice field of `items`."""
    columns = {field: items.get_categorical_column(field) for field in items.plan.slice_fields}
    slices = [(field, value) for field, column in columns.items() for value in column.groups]
    partitions = [_Partition(column.codes, len(column.values), column.sum_by_group) for column in columns.values()]
    return Groups("slice", partitions, lambda index: Scope.from_slice(*slices[index]))


def group_by_label(items: AlignedItems, column: str = EXPECTED_COLUMN) -> Groups:
    """Return a group for each label, of the `items` that have it in `column`."""
    partition = _Partition(items.get_categorical_column(column).codes, len(items.labels))
    return Groups("label", [partition], lambda index: Scope.from_label(items.labels[index]))


class AnswerGroups:
    """The grouping of free-text `items` by their accepted answer, or by their list of accepted answers."""

    def __init__(self, items: AlignedItems) -> None:
        self._items = items
        self._expected: pa.Array = items.all_items.arrays[
            EXPECTED_COLUMN
        ]  # of all rows, so that all subsets have equal groups
        has_answer = ~is_blank(self._expected)
        encoded = get_matcher(items.plan).normalize(self._expected.filter(has_answer)).dictionary_encode()
        self._group_count = len(encoded.dictionary)
        self._codes = np.full(len(has_answer), self._group_count, np.int32)
        self._codes[has_answer] = encoded.indices.to_numpy()

    @property
    def groups(self) -> Groups:
        """A group for each distinct answer, as the plan's matcher compares them."""
        codes = self._codes[self._items.all_items.get_mask(self._items.subset_selection)]
        return Groups("answer", [_Partition(codes, self._group_count)], self._get_scope)

    def find_scope(self, answer: str) -> Scope | None:
        """Return the scope of the group that has an item with exactly the expected text `answer`, or None."""
        row_index = pc.index(self._expected, answer).as_py()
        if row_index < 0 or self._codes[row_index] >= self._group_count:
            return None
        return self._get_scope(int(self._codes[row_index]))

    def _get_scope(self, group_index: int) -> Scope:
        spellings = pc.unique(self._expected.filter(self._codes == group_index)).to_pylist()
        return Scope("answer", (spellings[0],), ALL_ITEMS.filter(EXPECTED_COLUMN, *spellings))
