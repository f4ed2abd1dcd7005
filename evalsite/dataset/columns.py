"""The fixed column names and values of the aligned items, and the in-memory types of their columns."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalsite.dataset.schema import Column, Role
from evalsite.utils.list_parser import parse_list
from evalsite.utils.string_arrays import IntegerArray, Mask, sort_naturally

ID_COLUMN, EXPECTED_COLUMN = "item_id", "expected_label"
# The status of one system on one item. UNLISTED is a prediction that is not among the labels.
STATUSES = CORRECT, WRONG, MISSING, UNLISTED = "correct", "wrong", "missing", "unlisted"
ANSWERED_STATUSES = (CORRECT, WRONG, UNLISTED)
NOT_CORRECT_STATUSES = (WRONG, MISSING, UNLISTED)
# The outcome of a pair on one item: which of the baseline and the candidate are correct.
OUTCOMES = BOTH_CORRECT, BASELINE_ONLY, CANDIDATE_ONLY, BOTH_WRONG = (
    "both_correct",
    "baseline_only",
    "candidate_only",
    "both_wrong",
)
# With common_items, the status of a system that has no row for an item that others share, and its pairs' outcome.
ABSENT, NOT_COMPARED = "absent", "not_compared"
NO_YES = ("no", "yes")


@dataclass(frozen=True)
class CategoricalColumn:
    """A dictionary-encoded column: `codes` has each row's index into `values`, whose order is fixed."""

    codes: IntegerArray
    values: tuple[str, ...]

    @classmethod
    def from_codes(cls, codes: IntegerArray, values: Sequence[str]) -> "CategoricalColumn":
        """Create a column with `codes` cast to the smallest unsigned type that can index `values`."""
        dtype = np.uint8 if len(values) <= 1 << 8 else np.uint16 if len(values) <= 1 << 16 else np.uint32
        return cls(codes.astype(dtype, copy=False), tuple(values))

    @classmethod
    def from_text(cls, text: pa.Array, leading_values: Sequence[str] = ()) -> Self:
        """Encode `text`. `leading_values` come first, even if unused, and the other values follow in natural order."""
        encoded = text.dictionary_encode()
        observed_values = encoded.dictionary.to_pylist()
        values = (*leading_values, *sort_naturally(set(observed_values).difference(leading_values)))
        index_by_value = {value: index for index, value in enumerate(values)}
        recoding = cls.from_codes(np.array([index_by_value[value] for value in observed_values], np.uint32), values)
        return cls(recoding.codes.take(encoded.indices.to_numpy()), values)

    @cached_property
    def index_by_value(self) -> dict[str, int]:
        """The index in `values`, which is the code, of each value."""
        return {value: index for index, value in enumerate(self.values)}

    def get_codes(self, values: Sequence[str]) -> list[int]:
        """Return the codes of `values`, skipping those that the column does not have."""
        return [self.index_by_value[value] for value in values if value in self.index_by_value]

    def get_membership_mask(self, values: Sequence[str]) -> Mask:
        """Return whether each row holds one of `values`."""
        codes = self.get_codes(values)
        if len(codes) == 1:  # a comparison is many times faster than a table lookup
            return np.asarray(self.codes == codes[0])
        is_selected = np.zeros(len(self.values), bool)
        is_selected[codes] = True
        return is_selected.take(self.codes)

    @property
    def groups(self) -> tuple[str, ...]:
        """The names of the groups by which rows can be selected: here, one for each value."""
        return self.values

    def sum_by_group(self, value_totals: NDArray[Any]) -> NDArray[Any]:
        """Convert `value_totals`, with an entry for each of `values`, to a total for each of `groups`."""
        return value_totals

    def to_arrow(self) -> pa.Array:
        """Return the column as a dictionary array."""
        return pa.DictionaryArray.from_arrays(self.codes, pa.array(self.values, pa.string()))


@dataclass(frozen=True)
class TagsColumn(CategoricalColumn):
    """A column whose values are lists of tags, as text. A row is in the group of each tag, or in "" if it has none."""

    @staticmethod
    def parse(value: str) -> list[str]:
        """Return the members of the list `value`. Any other value is one tag."""
        tags = parse_list(value)
        return [value] if tags is None else [unicodedata.normalize("NFC", tag.strip()) for tag in tags if tag.strip()]

    @cached_property
    def tags_by_code(self) -> list[list[str]]:
        """The distinct tags of each of `values`, or [""] for an empty list."""
        return [list(dict.fromkeys(self.parse(value))) or [""] for value in self.values]

    @cached_property
    def _codes_by_tag(self) -> dict[str, list[int]]:
        codes = defaultdict(list)
        for code, tags in enumerate(self.tags_by_code):
            for tag in tags:
                codes[tag].append(code)
        return {tag: codes[tag] for tag in sort_naturally(codes)}

    @property
    def groups(self) -> tuple[str, ...]:
        """The distinct tags, in natural order."""
        return tuple(self._codes_by_tag)

    def get_codes(self, values: Sequence[str]) -> list[int]:
        """Return the codes of the lists that contain one of `values` as a tag, or whose whole text is one of them."""
        return sorted(
            {*super().get_codes(values), *(code for tag in values for code in self._codes_by_tag.get(tag, ()))}
        )

    def sum_by_group(self, value_totals: NDArray[Any]) -> NDArray[Any]:
        """Return, for each tag, the sum of `value_totals` over the lists that contain it."""
        return np.array([value_totals[codes].sum() for codes in self._codes_by_tag.values()])


ColumnValues: TypeAlias = CategoricalColumn | pa.Array


def describe_column(
    name: str, role: Role, values: ColumnValues, system: str | None = None
) -> tuple[Column, ColumnValues]:
    """Return the schema entry for `name`, `role` and `system`, with its kind inferred from `values`, and `values`."""
    if isinstance(values, CategoricalColumn):
        return Column(name, role, "tags" if isinstance(values, TagsColumn) else "category", system), values
    if role == "image":
        return Column(name, role, "image"), values
    return Column(name, role, "text" if values.type == pa.string() else "number", system), values
