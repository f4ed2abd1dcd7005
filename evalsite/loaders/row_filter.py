"""Filter rows by `plan.where`, and detect files that need a filter because some of their rows are not results."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.errors import EvalsiteError, Problem
from evalsite.loaders.item_ids import drop_index, has_range_index
from evalsite.loaders.requests import list_file_systems
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.readers.conversion import ANSWER_LIST_TYPE
from evalsite.readers.source import INDEX_COLUMN, Source
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import Mask, is_among, is_blank, sort_naturally, to_numpy_mask

ColumnReader = Callable[[Sequence[str]], Source | None]

_MAX_TYPE_COLUMNS = 50
_MAX_RECORD_TYPES = 20
_MAX_SORTED_VALUES = 1000
_FAILURE_PATTERN = re.compile("err|fail|time.?out|timed|exception|crash|refus|abort|cancel|skip", re.IGNORECASE)


@dataclass(frozen=True)
class FilterCounts:
    """The counts of what `plan.where` excludes."""

    row_count: int = 0  # of all files
    unshared_item_count: int = 0  # items that are excluded although their row in some system's file matches
    # By system name: those of the unshared items that match in the file of its baseline, but not in its own.
    absent_counts: dict[str, int] = field(default_factory=dict)


def filter_rows(plan: Plan, sources: Sequence[Source]) -> tuple[list[Source], FilterCounts]:
    """Return `sources`, the tables of `plan.files`, without the rows that `plan.where` excludes, and the counts.

    The predictions of an excluded item are also excluded, even from a file that lacks the filter column. Raise
    `EvalsiteError` if no row of a file matches.
    """
    if not plan.where:
        return list(sources), FilterCounts()
    filtered_sources, counts = (_filter_by_position if plan.join == "position" else _filter_by_id)(plan, sources)
    row_count = sum(len(old.positions) - len(new.positions) for old, new in zip(sources, filtered_sources, strict=True))
    return filtered_sources, replace(counts, row_count=row_count)


def _filter_by_id(plan: Plan, sources: Sequence[Source]) -> tuple[list[Source], FilterCounts]:
    items, id_column = sources[0], plan.columns.id
    masks = [_get_where_mask(plan, source) for source in sources]
    unshared_ids = set()
    if len(sources) > 1:
        item_ids = items.columns[id_column]
        excluded_ids = item_ids.filter(~masks[0])
        excluded_ids = excluded_ids.filter(pc.invert(pc.is_in(excluded_ids, item_ids.filter(masks[0]))))
        for source, mask in zip(sources, masks, strict=True):
            is_excluded = to_numpy_mask(pc.is_in(source.columns[id_column], excluded_ids))
            has_filter_columns = all(name in source.columns for name in plan.where if name in items.columns)
            if has_filter_columns and list_file_systems(plan, plan.items):
                unshared_ids.update(source.columns[id_column].filter(mask & is_excluded).to_pylist())
            mask &= ~is_excluded
    filtered_sources = [source.take(np.flatnonzero(mask)) for source, mask in zip(sources, masks, strict=True)]
    return filtered_sources, FilterCounts(unshared_item_count=len(unshared_ids))


def _filter_by_position(plan: Plan, sources: Sequence[Source]) -> tuple[list[Source], FilterCounts]:
    """Drop a row that any table excludes from all the tables of the same length."""
    item_count = len(sources[0].positions)
    tables = {}
    for path, source in zip(plan.files, sources, strict=True):
        # A range index with gaps would be mistaken for IDs.
        table = drop_index(source) if has_range_index(source) else source
        rows = np.flatnonzero(_get_where_mask(plan, table))
        # A log with other records corresponds to the items only without those records.
        tables[path] = table.take(rows) if len(rows) == item_count else table
    masks = {path: _get_where_mask(plan, table) for path, table in tables.items()}
    mask_by_length: dict[int, Mask] = {}
    for mask in masks.values():
        mask_by_length[len(mask)] = mask_by_length.get(len(mask), mask) & mask
    if not all(mask.any() for mask in mask_by_length.values() if len(mask)):
        cause = f"no row matches the filter on {format_value_list(plan.where)} in all files"
        remedy = f"Correct the value of {format_option('--where')}."
        raise EvalsiteError(Problem(cause, remedy, sources[0].file, code="no_matching_rows"))
    filtered_sources = [table.take(np.flatnonzero(mask_by_length[len(table.positions)])) for table in tables.values()]
    aligned_tables = {path: table for path, table in tables.items() if len(table.positions) == item_count}
    return filtered_sources, _count_unshared_rows(plan, aligned_tables, masks)


def _count_unshared_rows(plan: Plan, tables: dict[str, Source], masks: dict[str, Mask]) -> FilterCounts:
    """Count the rows of `tables`, which are aligned, on which the systems' files disagree in a filter column."""
    is_unshared = ~np.all([masks[path] for path in tables], axis=0)
    for name, values in plan.where.items():
        if columns := [table.columns[name] for table in tables.values() if name in table.columns]:
            is_unshared &= np.any([_match_values(column, values) for column in columns], axis=0)
    if not list_file_systems(plan, plan.items):
        is_unshared &= masks[plan.items]
    absent_counts = {}
    systems = tuple(sorted(plan.systems, key=lambda system: system.name != plan.baseline))
    for pair in plan.model_copy(update={"systems": systems}).pairs:
        path, reference_path = (system.predictions or plan.items for system in (pair.system, pair.reference))
        if path in tables and reference_path in tables:
            absent_counts[pair.system.name] = int(np.count_nonzero(is_unshared & masks[reference_path] & ~masks[path]))
    return FilterCounts(
        unshared_item_count=int(np.count_nonzero(is_unshared)),
        absent_counts={name: count for name, count in absent_counts.items() if count},
    )


def _match_values(column: pa.Array, values: Sequence[str]) -> Mask:
    """Return the mask of the cells of `column` that are among `values`. Booleans match in any case."""
    booleans = [value.lower() for value in values if value.lower() in ("true", "false")]
    return is_among(column, [*values, *booleans, *map(str.title, booleans), *map(str.upper, booleans)])


def _get_where_mask(plan: Plan, source: Source) -> Mask:
    mask = np.ones(len(source.positions), bool)
    for name, values in plan.where.items():
        if name in source.columns:
            mask &= _match_values(source.columns[name], values)
            if not mask.any():
                actual_values = format_value_list(
                    sort_naturally(pc.unique(source.columns[name])[:_MAX_SORTED_VALUES].to_pylist())
                )
                cause = (
                    f"no row remains after filtering {quote_value(name)} by {format_value_list(values)}; "
                    f"its values are {actual_values}"
                )
                remedy = f"Correct the value of {format_option('--where')}."
                raise EvalsiteError(Problem(cause, remedy, source.file, code="no_matching_rows"))
    return mask


def validate_record_types(
    plan: Plan, source: Source, output_columns: Sequence[str], read_columns: ColumnReader
) -> None:
    """Call `validate_rows_are_items`, unless several files are joined by position: their row counts decide first."""
    if plan.join != "position" or len(plan.files) == 1:
        validate_rows_are_items(plan, source, output_columns, read_columns)


def validate_rows_are_items(
    plan: Plan, source: Source, output_columns: Sequence[str], read_columns: ColumnReader
) -> None:
    """Raise `EvalsiteError` if rows of `source` have no output, do not identify an item, and are another record type.

    `output_columns` names the predictions or verdicts. `read_columns` reads additional columns of the same file, or
    returns None if it cannot.
    """
    outputs = [source.columns[name] for name in output_columns if name in source.columns]
    if not outputs or any(name in source.columns for name in plan.where):
        return
    has_result = ~np.all([_get_blank_mask(values) for values in outputs], axis=0)
    is_empty = ~has_result
    if plan.columns.id not in source.columns and plan.columns.expected in source.columns:
        is_empty &= _get_blank_mask(source.columns[plan.columns.expected])
    if not is_empty.any() or not has_result.any() or _has_own_ids(plan, source, is_empty):
        return
    wider_source = read_columns(source.unused_columns[:_MAX_TYPE_COLUMNS]) if source.unused_columns else None
    if wider_source is None:
        return
    type_columns = {name: wider_source.columns[name] for name in source.unused_columns if name in wider_source.columns}
    _validate_type_columns(source, type_columns, has_result, is_empty)
    _validate_no_summary_records(source, type_columns, has_result, is_empty)


def _validate_type_columns(source: Source, columns: dict[str, pa.Array], has_result: Mask, is_empty: Mask) -> None:
    """Raise if one of `columns` has one value in the rows of `has_result`, and others in those of `is_empty`."""
    for name, values in sorted(columns.items(), key=lambda entry: is_blank(entry[1]).any()):
        result_types, other_types = (
            pc.unique(values.filter(mask))[:_MAX_RECORD_TYPES].to_pylist() for mask in (has_result, is_empty)
        )
        if len(result_types) > 1 or not result_types[0] or result_types[0] in other_types:
            continue
        if all(map(_FAILURE_PATTERN.search, other_types)):  # unanswered items, which belong in the denominator
            return
        cause = (
            f"{np.count_nonzero(is_empty):,} of {len(is_empty):,} rows have no result, "
            f"and their {quote_value(name)} is "
            f"{format_value_list(other_types, 4)}, not {quote_value(result_types[0])}"
        )
        remedy = (
            "If they are unanswered items, give each row an ID. "
            f"Only if they are another type of record, add {format_option('--where', f'{name}={result_types[0]}')}."
        )
        line = source.get_line_number(int(np.argmax(is_empty)))
        raise EvalsiteError(Problem(cause, remedy, source.file, line, source.unit, code="mixed_record_types"))


def _validate_no_summary_records(
    source: Source, columns: dict[str, pa.Array], has_result: Mask, is_empty: Mask
) -> None:
    """Raise for the rows of `is_empty` that have values only in columns that are blank in all rows of `has_result`."""
    value_masks = {name: ~_get_blank_mask(values) for name, values in (source.columns | columns).items()}
    value_masks.pop(INDEX_COLUMN, None)
    shared_masks = [mask for mask in value_masks.values() if mask[has_result].any()]
    other_names = [
        name for name in columns if not value_masks[name][has_result].any() and not _FAILURE_PATTERN.search(name)
    ]

    def describe_record(row: int) -> str:
        names = format_value_list([name for name in other_names if value_masks[name][row]])
        return f"this row has no result, and has values only in columns that no result has: {names}"

    is_summary = is_empty & np.any([value_masks[name] for name in other_names], axis=0) & ~np.any(shared_masks, axis=0)
    remedy = "If it holds totals or settings, delete it. If it is an unanswered item, give each row an ID."
    source.raise_for_rows(is_summary, describe_record, remedy, code="mixed_record_types")


def _get_blank_mask(values: pa.Array) -> Mask:
    if values.type == ANSWER_LIST_TYPE:
        return to_numpy_mask(pc.equal(values.value_lengths().fill_null(0), 0))
    return is_blank(values) if values.type == pa.string() else to_numpy_mask(values.is_null())


def _has_own_ids(plan: Plan, source: Source, mask: Mask) -> bool:
    """Return whether each row in `mask` has an ID that, unless `source` is a long table, no row outside `mask` has."""
    ids = source.columns.get(plan.columns.id)
    if ids is None or is_blank(ids)[mask].any():
        return False
    return plan.columns.system in source.columns or not pc.any(pc.is_in(ids.filter(~mask), ids.filter(mask))).as_py()
