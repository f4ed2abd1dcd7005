"""Give each table an ID column. Row numbers are the IDs only in a join by position, or if there is one table.

An index is the unnamed first column that pandas and R write. A range index holds consecutive row numbers.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.errors import EvalsiteError, Problem, map_collecting_errors
from evalsite.loaders.missing_columns import find_id_like_column, raise_missing_id_column
from evalsite.loaders.requests import ID_LIKE_COLUMNS, RESET_INDEX_COLUMN
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.readers.source import INDEX_COLUMN, Source, normalize_column_name
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import to_numpy_mask

_RANGE_INDEX_STARTS = (0, 1)  # pandas, R


def assign_item_ids(plan: Plan, sources: list[Source]) -> list[Source]:
    """Return `sources`, of which the first is the items table, each with the column `plan.columns.id`.

    Raise `EvalsiteError` if a table has no usable IDs, or if the rows cannot be joined by position.
    """
    if plan.join == "position" or (len(sources) == 1 and not plan.columns.system):
        return _assign_ids_by_position(plan, sources)
    sources = _convert_range_indexes_to_ids(plan, sources)
    sources_with_ids = map_collecting_errors(lambda source: _ensure_id_column(plan, source, sources), sources)
    map_collecting_errors(lambda source: _validate_index_values(plan, sources_with_ids[0], source), sources[1:])
    return sources_with_ids


def has_range_index(source: Source) -> bool:
    """Return whether the index of `source` holds consecutive row numbers that start at 0 or 1."""
    index = source.columns.get(INDEX_COLUMN)
    return index is not None and any(
        index.equals(_make_row_numbers(len(index), start)) for start in _RANGE_INDEX_STARTS
    )


def drop_index(source: Source) -> Source:
    """Return `source` without its index."""
    return replace(source, columns={name: values for name, values in source.columns.items() if name != INDEX_COLUMN})


def _make_row_numbers(row_count: int, start: int = 0) -> pa.Array:
    return pa.array(np.arange(start, start + row_count)).cast(pa.string())


def _is_in_memory(source: Source) -> bool:
    """Return whether `source` was read from a Python object, which has a name in angle brackets."""
    return source.file.startswith("<")


def _is_permutation(values: pa.Array, reference: pa.Array) -> bool:
    """Return whether `values` are the distinct values of `reference` in a different order."""
    return (
        len(values) == len(reference)
        and not values.equals(reference)
        and pc.index(values, reference[0]).as_py() >= 0  # rejects most other columns without hashing
        and pc.all(pc.is_in(reference, values)).as_py()
    )


def _find_first_columns(sources: list[Source], names: Sequence[str]) -> list[tuple[Source, str]]:
    """Return each of `sources` that has any of the columns `names`, with the first of `names` that it has."""
    matches = ((source, [name for name in names if name in source.columns]) for source in sources)
    return [(source, matching_names[0]) for source, matching_names in matches if matching_names]


def _convert_range_indexes_to_ids(plan: Plan, sources: list[Source]) -> list[Source]:
    """Make the items' range index the IDs if a prediction file's index is a permutation of it.

    The converse does not hold: new predictions for shuffled items get row numbers that are not the items' index.
    """
    items = sources[0]
    if not has_range_index(items) or find_id_like_column(items) or plan.columns.system:
        return sources
    item_index = items.columns[INDEX_COLUMN]
    file_indexes = (source.columns.get(INDEX_COLUMN) for source in sources if not _is_in_memory(source))
    if not any(index is not None and _is_permutation(index, item_index) for index in file_indexes):
        return sources
    return [
        source.rename_column(INDEX_COLUMN, plan.columns.id)
        if INDEX_COLUMN in source.columns
        and source.columns[INDEX_COLUMN].equals(item_index)
        and not find_id_like_column(source)
        else source
        for source in sources
    ]


def _ensure_id_column(plan: Plan, source: Source, sources: list[Source]) -> Source:
    """Return `source` with its index as the ID column if it has none, unless the index may be row numbers."""
    id_column = plan.columns.id
    if id_column in source.columns:
        return source
    if (
        INDEX_COLUMN not in source.columns
        or plan.columns.system
        or (has_range_index(source) and find_id_like_column(source))
    ):
        raise_missing_id_column(plan, drop_index(source))
    if has_range_index(source) or _is_in_memory(source):
        names = format_value_list(
            [name for name in (*source.columns, *source.unused_columns) if name != INDEX_COLUMN], 20
        )
        cause = f"has no column {quote_value(id_column)}, and its unnamed index may be row numbers; it has {names}"
        remedy = (
            f"If all tables have the same row order, add {format_option('--join', 'position')}. "
            f"If the index holds the items' IDs, name it {id_column}; "
            f"if a column does, use {format_option('--id-column', 'NAME')}."
        )
        if shuffled := _find_shuffled_index(id_column, sources):  # a join by position would be refused too
            remedy = _format_shuffled_index_remedy(*shuffled)
        raise EvalsiteError(Problem(cause, remedy, source.file, code="ambiguous_index"))
    return source.rename_column(INDEX_COLUMN, id_column)


def _validate_index_values(plan: Plan, items: Source, source: Source) -> None:
    """Raise if the index of `source` substitutes for its IDs, and fits the row numbers of `items` but not its IDs."""
    id_column, index = plan.columns.id, source.columns.get(INDEX_COLUMN)
    if id_column in source.columns or index is None or not len(index):
        return
    is_item_id = to_numpy_mask(pc.is_in(index, items.columns[id_column]))
    row_numbers = (_make_row_numbers(len(items.positions), start) for start in _RANGE_INDEX_STARTS)
    if is_item_id.all() or not any(pc.all(pc.is_in(index, numbers)).as_py() for numbers in row_numbers):
        return
    value = quote_value(source.get_cell_text(INDEX_COLUMN, int(np.argmin(is_item_id))))
    cause = f"has no column {quote_value(id_column)}, and its unnamed index may be row numbers: "
    cause += f"{value} is not an ID in {items.file}"
    remedy = (
        f"Add the column {id_column} with the IDs of {items.file}. Alternatively, if the index numbers all rows of "
        f"that file, sort by it (pandas: sort_index()) and add {format_option('--join', 'position')}."
    )
    raise EvalsiteError(Problem(cause, remedy, source.file, code="ambiguous_index"))


def _assign_ids_by_position(plan: Plan, sources: list[Source]) -> list[Source]:
    id_column = plan.columns.id
    map_collecting_errors(lambda source: _validate_row_count(sources[0], source), sources)
    _validate_id_like_column_order(id_column, sources)
    _validate_shared_column_order(plan, sources)
    _validate_index_order(id_column, sources)
    sources = [_drop_order_columns(plan, source) for source in sources]
    ids = _choose_shared_ids(id_column, sources)
    return [_set_ids(source, id_column, ids) for source in sources]


def _validate_row_count(items: Source, source: Source) -> None:
    if len(items.positions) == len(source.positions):
        return
    shorter, longer = sorted((items, source), key=lambda table: len(table.positions))
    min_count, max_count = len(shorter.positions), len(longer.positions)
    cause = f"row count mismatch: {longer.file} has {max_count:,} rows and {shorter.file} has {min_count:,}"
    remedy = (
        "A join by position requires one row per item in each file. If rows are missing, add an ID column to each file."
    )
    line = longer.get_line_number(min_count)
    raise EvalsiteError(Problem(cause, remedy, longer.file, line, longer.unit, code="row_count_mismatch"))


def _validate_id_like_column_order(id_column: str, sources: list[Source]) -> None:
    """Raise if columns such as `id` hold mostly the same values in different orders.

    Such columns are not known to be the IDs, but they show that a join by position would pair the wrong rows.
    """
    candidates = _find_first_columns(sources, (id_column, *ID_LIKE_COLUMNS))
    for source, name in candidates[1:]:
        reference, reference_name = candidates[0]
        if name == reference_name == id_column:  # `_choose_shared_ids` requires these to be equal
            continue
        is_shared = to_numpy_mask(pc.is_in(source.columns[name], reference.columns[reference_name]))
        if is_shared.sum() > len(is_shared) / 2:
            _validate_same_order(reference, reference_name, source, name)


def _validate_shared_column_order(plan: Plan, sources: list[Source]) -> None:
    """Raise if a column that is not scored has the same unique values in two tables, but in different orders."""
    first_column_by_key: dict[str, tuple[Source, str]] = {}
    for source in sources:
        for name in (*source.unused_columns, *plan.show):
            if name not in source.columns or source.columns[name].type != pa.string():
                continue
            reference, reference_name = first_column_by_key.setdefault(normalize_column_name(name), (source, name))
            values = reference.columns[reference_name]
            if _is_permutation(source.columns[name], values) and len(values.unique()) == len(values):
                _validate_same_order(reference, reference_name, source, name)


def _find_shuffled_index(id_column: str, sources: list[Source]) -> tuple[Source, str] | None:
    """Return a table and its column of shuffled row numbers, if another is still in the order of those numbers."""
    items = sources[0]
    has_items_in_order = has_range_index(items) or not _find_first_columns([items], (id_column, INDEX_COLUMN))
    if not has_items_in_order and not any(map(has_range_index, sources)):
        return None
    names = [INDEX_COLUMN]
    # A named column can contradict the items' order only if the items have no IDs of their own.
    if has_items_in_order and not _find_first_columns([items], (*ID_LIKE_COLUMNS, RESET_INDEX_COLUMN)):
        names += [id_column, RESET_INDEX_COLUMN]
    for source, name in product(sources, names):
        row_numbers = (_make_row_numbers(len(items.positions), start) for start in _RANGE_INDEX_STARTS)
        if name in source.columns and any(_is_permutation(source.columns[name], numbers) for numbers in row_numbers):
            return source, name
    return None


def _validate_index_order(id_column: str, sources: list[Source]) -> None:
    if shuffled := _find_shuffled_index(id_column, sources):
        source, name = shuffled
        subject = "its index" if name == INDEX_COLUMN else quote_value(name)
        cause = f"{subject} contains shuffled row numbers, so its row order may differ from that of the other tables"
        remedy = _format_shuffled_index_remedy(source, name)
        raise EvalsiteError(Problem(cause, remedy, source.file, code="shuffled_index"))


def _format_shuffled_index_remedy(source: Source, name: str) -> str:
    if name == INDEX_COLUMN:
        subject, sort_hint = f"the index of {source.file} (pandas: reset_index(drop=True))", " (pandas: sort_index())"
    else:
        subject, sort_hint = f"the row numbers of {source.file}", ""
    return (
        f"If the rows of all tables are in the same order, drop {subject}. "
        f"If the numbers refer to the other tables' rows, sort by them instead{sort_hint}. "
        f"In both cases, then use {format_option('--join', 'position')}."
    )


def _validate_same_order(reference: Source, reference_name: str, source: Source, name: str) -> None:
    """Raise for the rows in which the column `name` of `source` differs from `reference_name` of `reference`."""

    def describe_mismatch(row: int) -> str:
        subject = "its index" if name == INDEX_COLUMN else quote_value(name)
        value, reference_value = (
            quote_value(source.get_cell_text(name, row)),
            quote_value(reference.get_cell_text(reference_name, row)),
        )
        return f"{subject} is {value}, but {reference_value} in {reference.file}"

    remedy = (
        f"The rows are not in the same order. Remove {format_option('--join', 'position')}, "
        f"and add an ID column to each table or specify it with {format_option('--id-column')}. "
        "If the column does not identify the items, rename it in one table."
    )
    is_different = to_numpy_mask(pc.not_equal(source.columns[name], reference.columns[reference_name]))
    source.raise_for_rows(is_different, describe_mismatch, remedy, code="row_order_mismatch")


def _drop_order_columns(plan: Plan, source: Source) -> Source:
    """Drop the columns that were read only to validate the row order."""
    used_names = {
        *plan.columns.model_dump().values(),
        *plan.slice_fields,
        *plan.show,
        plan.images,
        *(system.column for system in plan.systems),
    }
    dropped_names = [name for name in ID_LIKE_COLUMNS if name in source.columns and name not in used_names]
    unused_names = (*source.unused_columns, *dropped_names)
    columns = {
        name: values for name, values in source.columns.items() if name in used_names or name not in unused_names
    }
    return replace(source, columns=columns, unused_columns=unused_names)


def _choose_shared_ids(id_column: str, sources: list[Source]) -> pa.Array:
    """Return the IDs of the tables that have any, which must be equal, or else row numbers."""
    candidates = _find_first_columns(sources, (id_column, INDEX_COLUMN))
    if not candidates:
        return _make_row_numbers(len(sources[0].positions))
    id_candidates = [(source, name) for source, name in candidates if name == id_column or not has_range_index(source)]
    (reference, name), *other_candidates = id_candidates or candidates[:1]
    map_collecting_errors(lambda candidate: _validate_same_order(reference, name, *candidate), other_candidates)
    ids = reference.columns[name]
    # `pd.concat` leaves duplicates in the index.
    has_duplicates = name == INDEX_COLUMN and not has_range_index(reference) and len(ids.unique()) < len(ids)
    return _make_row_numbers(len(ids)) if has_duplicates else ids


def _set_ids(source: Source, id_column: str, ids: pa.Array) -> Source:
    if INDEX_COLUMN in source.columns:
        source = source.rename_column(INDEX_COLUMN, id_column)
    return source.with_column(id_column, ids)
