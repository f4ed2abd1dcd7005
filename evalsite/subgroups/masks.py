"""The evaluation of conditions on all rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import TagsColumn
from evalsite.dataset.selection import ALL_ITEMS
from evalsite.subgroups.features import Condition, convert_to_numbers
from evalsite.subgroups.words import has_word
from evalsite.utils.string_arrays import Mask


class ConditionMasks:
    """Evaluates conditions on all rows of `items`, each once."""

    def __init__(self, items: AlignedItems) -> None:
        self._items = items
        self._mask_by_condition: dict[Condition, Mask] = {}
        self._numbers_by_column: dict[str, NDArray[np.float64]] = {}

    def get_numbers(self, column: str) -> NDArray[np.float64]:
        """Return `column` as numbers, with NaN for a blank."""
        if column not in self._numbers_by_column:
            self._numbers_by_column[column] = convert_to_numbers(self._items.arrays[column])
        return self._numbers_by_column[column]

    def get_mask(self, conditions: Sequence[Condition]) -> Mask:
        """Return whether each row meets all of `conditions`."""
        mask = np.ones(len(self._items), bool)
        for condition in conditions:
            if condition not in self._mask_by_condition:
                self._mask_by_condition[condition] = self._evaluate_condition(condition)
            mask &= self._mask_by_condition[condition]
        return mask

    def _evaluate_condition(self, condition: Condition) -> Mask:
        column, kind, value, _ = condition
        values = self._items.columns[column]
        if kind in ("min", "max"):
            return np.asarray((np.greater_equal if kind == "min" else np.less_equal)(self.get_numbers(column), value))
        if kind == "word":
            return has_word(values, value)
        if kind == "tag" and not isinstance(values, TagsColumn):
            return TagsColumn.from_text(values).get_membership_mask([value])
        return self._items.get_mask(ALL_ITEMS.filter(column, value))
