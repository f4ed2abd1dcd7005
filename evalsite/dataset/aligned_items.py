"""The table of aligned items, with one row for each item, and the aggregation of selections of its rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalsite.dataset.columns import (
    ID_COLUMN,
    NO_YES,
    OUTCOMES,
    CategoricalColumn,
    ColumnValues,
    TagsColumn,
    describe_column,
)
from evalsite.dataset.schema import Column, ExclusionCounts, Role
from evalsite.dataset.selection import (
    ALL_ITEMS,
    ALL_TAGS_PREFIX,
    BOUND_PREFIXES,
    AllTagsPredicate,
    BoundPredicate,
    Predicate,
    Selection,
)
from evalsite.dataset.signature import compute_signature
from evalsite.errors import EvalsiteError, Problem
from evalsite.plan.model import Pair, ResolvedPlan, System
from evalsite.utils.formatting import format_suggestion, format_value_list, quote_value
from evalsite.utils.string_arrays import NUMBER_PATTERN, IntegerArray, Mask, format_numbers, has_match, is_among

_MAX_CACHED_CROSSTAB_CELLS = 1 << 18  # a report caches hundreds of crosstabs
_MAX_CACHED_MASK_COUNT = 32
_MAX_LISTED_COLUMNS = 40


@dataclass(frozen=True)
class AlignedItems:
    """The items with every system's results, sorted by ID, or a subset of them.

    If the systems have rows for different items, totals use one subset of the site's rows and each pair uses another.
    """

    plan: ResolvedPlan
    schema: tuple[Column, ...]
    columns: dict[str, ColumnValues]  # by name, in the schema's order
    left_out: ExclusionCounts = field(default_factory=ExclusionCounts)
    superset: "AlignedItems | None" = field(default=None, repr=False)  # all of the site's rows, if these are a subset
    subset_selection: Selection = ALL_ITEMS  # selects this subset from all of the site's rows
    subgroups: Mapping[str, tuple[Selection, ...]] = field(default_factory=dict)  # by system name, if it has any
    _subsets: dict[Selection, "AlignedItems"] = field(default_factory=dict, init=False, repr=False, compare=False)
    _masks: dict[Predicate, Mask] = field(default_factory=dict, init=False, repr=False, compare=False)
    _crosstabs: dict[tuple[str, ...], IntegerArray] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def from_columns(
        cls, plan: ResolvedPlan, columns: Sequence[tuple[Column, ColumnValues]], left_out: ExclusionCounts
    ) -> "AlignedItems":
        """Create the table for `plan` from `columns`, each a schema entry with its values."""
        schema = tuple(column for column, _ in columns)
        return cls(plan, schema, {column.name: values for column, values in columns}, left_out)

    def with_column(self, name: str, role: Role, values: ColumnValues, system: System | None = None) -> "AlignedItems":
        """Return the table with one more, derived column. Its `name` gains underscores while another column has it."""
        while name in self.columns:
            name += "_"
        column, _ = describe_column(name, role, values, system.name if system else None)
        return replace(self, schema=(*self.schema, column), columns=self.columns | {name: values})

    def __len__(self) -> int:
        return len(self.columns[ID_COLUMN])  # type: ignore[arg-type]

    @property
    def labels(self) -> tuple[str, ...]:
        """The class labels, or () if the answers are free text."""
        return self.plan.labels or ()

    @property
    def all_items(self) -> "AlignedItems":
        """All of the site's rows, whether or not this is a subset."""
        return self if self.superset is None else self.superset

    def get_common_items(self) -> "AlignedItems":
        """Return the items for which every system has a row."""
        column = self.get_column_name("common")
        return self.all_items._get_subset(ALL_ITEMS.filter(column, NO_YES[1])) if column else self

    def get_pair_items(self, pair: Pair) -> "AlignedItems":
        """Return the items for which both systems of `pair` have a row."""
        has_absent_rows = self.get_column_name("common") is not None
        return self.all_items._get_subset(ALL_ITEMS.filter(pair.outcome_column, *OUTCOMES)) if has_absent_rows else self

    def _get_subset(self, selection: Selection) -> "AlignedItems":
        if selection not in self._subsets:
            mask = self.get_mask(selection)
            columns = {
                name: replace(values, codes=values.codes[mask])
                if isinstance(values, CategoricalColumn)
                else values.filter(mask)
                for name, values in self.columns.items()
            }
            self._subsets[selection] = replace(self, columns=columns, superset=self, subset_selection=selection)
        return self._subsets[selection]

    @cached_property
    def arrays(self) -> dict[str, pa.Array]:
        """Each column as an Arrow array, by name."""
        return {
            name: values.to_arrow() if isinstance(values, CategoricalColumn) else values
            for name, values in self.columns.items()
        }

    @cached_property
    def text_arrays(self) -> dict[str, pa.Array]:
        """`arrays`, with the numeric columns formatted as strings."""
        return self.arrays | {name: format_numbers(self.arrays[name]) for name in self._numeric_column_names}

    @cached_property
    def signature(self) -> str:
        """A line that is equal for reports with the same items, expected labels and scoring rules."""
        return compute_signature(pa.table(self.arrays), self.plan, self.left_out)

    @cached_property
    def bound_keys(self) -> frozenset[str]:
        """The valid keys of a bound, such as `_min.score`: two for each numeric column."""
        return frozenset(prefix + name for prefix in BOUND_PREFIXES.values() for name in self._numeric_column_names)

    @property
    def _numeric_column_names(self) -> list[str]:
        return [column.name for column in self.schema if column.kind == "number"]

    @cached_property
    def _name_by_role_and_system(self) -> dict[tuple[Role, str | None], str]:
        return {(column.role, column.system): column.name for column in reversed(self.schema)}

    def get_column_name(self, role: Role, system: System | None = None) -> str | None:
        """Return the name of the first column that has `role` and belongs to `system`, or None."""
        return self._name_by_role_and_system.get((role, system.name if system else None))

    def get_categorical_column(self, column: str) -> CategoricalColumn:
        """Return the values of `column`, which must be categorical."""
        values = self.columns[column]
        assert isinstance(values, CategoricalColumn), column
        return values

    def get_cell_text(self, column: str, row_index: int) -> str:
        """Return the cell of `column` at `row_index`, as text."""
        values = self.columns[column]
        if isinstance(values, CategoricalColumn):
            return values.values[int(values.codes[row_index])]
        return str(self.text_arrays[column][row_index].as_py())

    def get_mask(self, selection: Selection) -> Mask:
        """Return whether each row is in `selection`."""
        mask = np.ones(len(self), bool)
        for predicate in selection.predicates:
            predicate_mask = self._masks.get(predicate)
            if predicate_mask is None:
                predicate_mask = self._evaluate_predicate(predicate)
                # Comparing texts and numbers is slow, and the claims of a subgroup repeat the same few predicates.
                is_categorical = isinstance(self.columns.get(predicate.key), CategoricalColumn)
                if not is_categorical and len(self._masks) < _MAX_CACHED_MASK_COUNT:
                    self._masks[predicate] = predicate_mask
            mask &= predicate_mask
        return mask

    def _evaluate_predicate(self, predicate: Predicate) -> Mask:
        # A column that is itself named like a bound, such as `_min.score`, takes precedence over the bound.
        if isinstance(predicate, BoundPredicate) and predicate.key not in self.columns:
            numbers = self.arrays[predicate.column].to_numpy(zero_copy_only=False)
            return np.asarray(numbers >= predicate.limit if predicate.side == "min" else numbers <= predicate.limit)
        if isinstance(predicate, AllTagsPredicate) and predicate.key not in self.columns:
            tags = self.get_categorical_column(predicate.column)
            return np.asarray(np.logical_and.reduce([tags.get_membership_mask([tag]) for tag in predicate.values]))
        column = self.columns[predicate.key]
        if isinstance(column, CategoricalColumn):
            return column.get_membership_mask(predicate.values)
        return is_among(self.text_arrays[predicate.key], predicate.values)

    def count(self, selection: Selection) -> int:
        """Return the number of rows in `selection`."""
        return int(self.count_by(selection))

    def count_by(self, selection: Selection, *by: str) -> IntegerArray:
        """Return the row count of `selection` for each value of the categorical columns `by`, with an axis for each."""
        columns = (*by, *(predicate.key for predicate in selection.predicates))
        if not self._can_cache_crosstab(columns):
            return self._compute_crosstab(by, self.get_mask(selection))
        # A report counts thousands of selections over a few sets of columns, so each set is cross-tabulated once.
        if columns not in self._crosstabs:
            self._crosstabs[columns] = self._compute_crosstab(columns, None)
        crosstab = self._crosstabs[columns]
        for predicate in selection.predicates:
            crosstab = crosstab.take(
                self.get_categorical_column(predicate.key).get_codes(predicate.values), len(by)
            ).sum(len(by))
        return crosstab

    def sum_column(self, selection: Selection, column: str, by: str | None = None) -> NDArray[np.float64]:
        """Return the sum of `column` over `selection` for each value of `by`, or one total. Nulls count as 0."""
        mask = self.get_mask(selection)
        numbers = self.arrays[column].fill_null(0).to_numpy()
        if by is None:
            return np.array([numbers[mask].sum()])
        return np.asarray(
            np.bincount(
                self.get_categorical_column(by).codes[mask], numbers[mask], len(self.get_categorical_column(by).values)
            ),
            float,
        )

    def count_combinations(self, selection: Selection, *by: str) -> tuple[IntegerArray, IntegerArray]:
        """Return the sorted combinations of codes of the columns `by` in `selection`, one per row, and their counts."""
        if self._can_cache_crosstab((*by, *(predicate.key for predicate in selection.predicates))):
            crosstab = self.count_by(selection, *by)
            return np.argwhere(crosstab), crosstab[crosstab > 0]
        cell_indices, counts = np.unique(self._get_cell_indices(by, self.get_mask(selection)), return_counts=True)
        return np.column_stack(np.unravel_index(cell_indices, self._get_crosstab_shape(by))), counts

    def _can_cache_crosstab(self, columns: Sequence[str]) -> bool:
        """Return whether `columns` are all categorical and their crosstab is small enough to cache."""
        column_values = map(self.columns.get, columns)
        shape = (len(column.values) if isinstance(column, CategoricalColumn) else math.inf for column in column_values)
        return math.prod(shape) <= _MAX_CACHED_CROSSTAB_CELLS

    def _get_crosstab_shape(self, columns: Sequence[str]) -> list[int]:
        return [len(self.get_categorical_column(name).values) for name in columns]

    def _get_cell_indices(self, columns: Sequence[str], mask: Mask | None) -> IntegerArray:
        """Return, for each row in `mask`, its index in the flattened crosstab of `columns`."""
        indices = np.zeros(len(self) if mask is None else np.count_nonzero(mask), np.int64)
        for column in map(self.get_categorical_column, columns):
            indices *= len(column.values)
            indices += column.codes if mask is None else column.codes[mask]
        return indices

    def _compute_crosstab(self, columns: Sequence[str], mask: Mask | None) -> IntegerArray:
        shape = self._get_crosstab_shape(columns)
        return np.bincount(self._get_cell_indices(columns, mask), minlength=math.prod(shape)).reshape(shape)

    def validate_selection(self, selection: Selection, description: str) -> None:
        """Raise EvalsiteError if `selection` has an unknown column or value, or a bound that is not a number.

        A typo in a user's selection would otherwise count zero rows. The message starts with `description`.
        """
        for key, values in selection.terms:
            if key in self.columns:
                _validate_values(self.columns[key], key, values, description)
            elif isinstance(tags := self.columns.get(key.removeprefix(ALL_TAGS_PREFIX)), TagsColumn):
                _validate_values(tags, key.removeprefix(ALL_TAGS_PREFIX), values, description)
            elif key not in self.bound_keys:
                cause = f"{description} names the unknown column {quote_value(key)}"
                remedy = (
                    f"{format_suggestion(key, self.columns)}The columns are "
                    f"{format_value_list(self.columns, _MAX_LISTED_COLUMNS)}."
                )
                raise EvalsiteError(Problem(cause, remedy, code="missing_column"))
            elif not has_match(pa.array(values), NUMBER_PATTERN).all():
                cause = f"{description} has a non-numeric bound for {quote_value(key)}: got {format_value_list(values)}"
                raise EvalsiteError(Problem(cause, "Specify a number.", code="not_a_number"))


def _validate_values(column: ColumnValues, column_name: str, values: Sequence[str], description: str) -> None:
    for value in values:
        if isinstance(column, CategoricalColumn) and not column.get_codes([value]):
            cause = (
                f"{description} has the value {quote_value(value)}, "
                f"which does not occur in column {quote_value(column_name)}"
            )
            remedy = f"{format_suggestion(value, column.groups)}Its values are {format_value_list(column.groups)}."
            raise EvalsiteError(Problem(cause, remedy, code="unknown_selection_value"))
