"""What a staged site publishes, and which cells of an input table it does not."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from evalsite.artifacts.manifest import Manifest
from evalsite.artifacts.tables import ITEMS_PARQUET
from evalsite.dataset.columns import ID_COLUMN
from evalsite.quarto.leaks.tables import UNNAMED_VALUE, SparseColumn, SparseTable, convert_arrow_table
from evalsite.quarto.leaks.words import WordIndex
from evalsite.readers.source import normalize_column_name
from evalsite.utils.string_arrays import IntegerArray, Mask, to_numpy_mask

_MIN_ID_COVERAGE = 0.9  # the fraction of the published IDs that an ID column with another name contains
_SAMPLE_ROW_COUNT = 20
_INDEX_NAMES = ("", "Unnamed: 0", "__index_level_0__")


@dataclass(frozen=True)
class InputRows:
    """Either the rows of an input table that the site has, or those that it left out."""

    columns: SparseTable
    id_column: SparseColumn | None
    unpublished_columns: SparseTable
    converted_columns: SparseTable  # published in another form, as a verdict is published as a status
    informative_columns: SparseTable  # the unpublished ones, except constants of the published items


class PublishedItems:
    """The aligned items and the plan that the site in `staging_directory` publishes."""

    def __init__(self, staging_directory: Path) -> None:
        self._plan = plan = Manifest.read(staging_directory).plan
        table = convert_arrow_table(pyarrow.parquet.read_table(staging_directory / ITEMS_PARQUET))
        self._columns = [column for column in table if len(column.texts)]
        self._ids = next(column for column in table if column.name == ID_COLUMN)
        self.id_names = _collect_names([plan["columns"]["id"], [system["id_column"] for system in plan["systems"]]])
        unpublished_roles = ["probabilities"] if plan["match"] == "given" else ["probabilities", "correct"]
        roles = [name for role, name in plan["columns"].items() if role not in unpublished_roles]
        roles += [] if plan["columns"]["probabilities"] else [system["column"] for system in plan["systems"]]
        roles += [name for name in plan["slice_field"] or () if name not in plan["bins"]]
        self.column_names = self.id_names | _collect_names([roles, plan["show"], UNNAMED_VALUE])

    def get_item_indices(self, ids: pa.Array) -> IntegerArray:
        """Return the row index of each of the normalized `ids` in the site, or -1."""
        if len(ids) > len(self._ids.values) // 10:
            return np.asarray(pc.index_in(ids, self._ids.values).fill_null(-1))
        # Hashing the shorter array is many times faster.
        indices = np.flatnonzero(to_numpy_mask(pc.is_in(self._ids.values, ids)))
        return np.append(indices, -1).take(np.asarray(pc.index_in(ids, self._ids.values.take(indices)).fill_null(-1)))

    def has_column(self, item_indices: IntegerArray, values: pa.Array) -> bool:
        """Return whether one published column has `values` in the rows `item_indices`."""
        columns = self._columns
        for row_count in (_SAMPLE_ROW_COUNT, len(values)):  # the first rows exclude most columns
            indices, expected = item_indices[:row_count], values[:row_count]
            columns = [column for column in columns if column.get_values_at(indices).equals(expected)]
        return bool(columns)

    def contains(self, values: pa.Array) -> Mask:
        """Return whether each of the normalized `values` is a published value, or is part of one or of the plan."""
        is_published = np.zeros(len(values), bool)
        for column in self._columns if len(values) else ():
            is_published |= to_numpy_mask(pc.is_in(values, column.distinct_values))
        if not is_published.all():
            is_published[~is_published] = self._word_index.contains(values.filter(~is_published))
        return is_published

    @cached_property
    def _word_index(self) -> WordIndex:
        plan = pa.array([json.dumps(self._plan, ensure_ascii=False)])
        return WordIndex(pa.concat_arrays([plan, *(column.distinct_values for column in self._columns)]))

    def split_rows(self, table: SparseTable) -> Iterator[InputRows]:
        """Yield the rows of the input `table` whose IDs the site lacks, and then the others."""
        id_column = self._find_id_column(table)
        item_indices = np.full(max(column.row_indices[-1] for column in table) + 1, -1)
        if id_column:
            item_indices[id_column.row_indices] = self.get_item_indices(id_column.values)
            if (item_indices[id_column.row_indices] < 0).any():
                left_out, left_out_ids = _filter_rows(table, id_column, item_indices < 0)
                yield InputRows(left_out, left_out_ids, left_out, [], left_out)
                table, id_column = _filter_rows(table, id_column, item_indices >= 0)
        differing = [
            column for column in table if column is not id_column and not self._is_redundant(column, item_indices)
        ]
        converted = [column for column in differing if self._is_named_in_plan(column.name)]
        unpublished = [column for column in differing if column not in converted]
        varying = [c for c in unpublished if len(c.texts) != len(self._ids.texts) or len(c.distinct_values) > 1]
        yield InputRows(table, id_column, unpublished, converted, varying)

    def _find_id_column(self, table: SparseTable) -> SparseColumn | None:
        """Return the column that the plan names as ID, or else one that holds the published IDs, or else the index."""
        named = (column for column in table if normalize_column_name(column.name) in self.id_names)
        complete = (
            column
            for column in table
            if np.mean(to_numpy_mask(pc.is_in(self._ids.values, column.distinct_values))) > _MIN_ID_COVERAGE
        )
        indexes = (column for column in table if column.name in _INDEX_NAMES)
        for candidates in (named, complete, indexes):
            for column in candidates:
                # IDs that are joined from several columns equal none of them.
                samples = column.values[:_SAMPLE_ROW_COUNT], column.values
                if any((self.get_item_indices(ids) >= 0).any() for ids in samples):
                    return column
        return None

    def _is_redundant(self, column: SparseColumn, item_indices: IntegerArray) -> bool:
        """Return whether `column` is a row counter or equals a published column."""
        if column.name in _INDEX_NAMES and column.values[0].as_py() in ("0", "1"):
            row_numbers = np.arange(len(column.values)) + int(column.values[0].as_py())
            if column.values.equals(pa.array(row_numbers).cast(pa.string())):
                return True
        return self.has_column(item_indices[column.row_indices], column.values)

    def _is_named_in_plan(self, name: str) -> bool:
        steps = name.split(".")
        return any(normalize_column_name(".".join(steps[: end + 1])) in self.column_names for end in range(len(steps)))


def _filter_rows(table: SparseTable, id_column: SparseColumn, row_mask: Mask) -> tuple[SparseTable, SparseColumn]:
    columns = {column: column.filter(row_mask[column.row_indices]) for column in table}
    return [column for column in columns.values() if len(column.texts)], columns[id_column]


def _collect_names(names: Any) -> set[str]:
    """Return the normalized names in the nested lists `names`. The index in answers.0.text is dropped."""
    if isinstance(names, list):
        return {name for member in names for name in _collect_names(member)}
    if not isinstance(names, str):
        return set()
    first, *steps = names.split(".")
    return {
        normalize_column_name(names),
        normalize_column_name(".".join([first, *(step for step in steps if not step.isdecimal())])),
    }
