"""Convert the tables of the input files to one items table and one table for each system, all sorted by ID."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from evalsite.loaders.decoding import decode_tables
from evalsite.loaders.extra_columns import add_order_columns, read_extra_columns
from evalsite.loaders.input_files import InputFiles
from evalsite.loaders.item_ids import assign_item_ids
from evalsite.loaders.long_table import extract_items
from evalsite.loaders.requests import DEFAULT_SLICE_FIELD, can_add_items, list_file_output_columns, list_file_systems
from evalsite.loaders.result_files import add_items_from_result_files
from evalsite.loaders.row_filter import FilterCounts, filter_rows, validate_rows_are_items
from evalsite.loaders.systems import assign_renames, record_renames, sort_baseline_first, split_tables_by_system
from evalsite.plan.document import Fingerprint
from evalsite.plan.loading import Inputs
from evalsite.plan.model import Plan, System
from evalsite.readers.source import Source
from evalsite.utils.concurrency import map_in_threads
from evalsite.utils.sorting import get_sort_indices


@dataclass(frozen=True)
class Sources:
    """The items table and each system's table, sorted by ID but not yet joined."""

    plan: Plan  # with the systems and slice fields that the data has
    declared_plan: Plan  # as a plan file would declare it
    items: Source
    predictions: dict[str, Source]  # by system name; the items' own table for a system that is a column of it
    fingerprints: tuple[Fingerprint, ...]
    filter_counts: FilterCounts
    absent_missing_values: tuple[str, ...]  # the values of `plan.missing_values` that occur in no file


def load_sources(inputs: Inputs, files: InputFiles) -> Sources:
    """Return the items and each system's predictions in `files`, the result of `read_files(inputs)`.

    This empties `files.tables`, so that each table is freed once it has been converted. Raise `EvalsiteError` if the
    tables do not have the layout that the plan declares.
    """
    plan = files.plan
    tables, filter_counts = _select_rows(inputs, plan, files.tables)
    files.tables.clear()
    tables, absent_missing_values = decode_tables(plan, tables)
    tables = _sort_tables_by_id(plan, tables)
    items, slice_fields = tables[plan.items], plan.slice_fields
    if plan.slice_field is None and DEFAULT_SLICE_FIELD in items.columns:
        slice_fields = tuple(dict.fromkeys((DEFAULT_SLICE_FIELD, *slice_fields)))
    table_by_system = assign_renames(split_tables_by_system(plan, tables), inputs.renames)
    if plan.columns.system in items.columns and list_file_systems(plan, plan.items):
        items = extract_items(plan, replace(items, confidences={}), slice_fields)
    if can_add_items(plan):
        items = add_items_from_result_files(
            plan, replace(items, confidences={}), table_by_system.values(), slice_fields
        )
    systems = sort_baseline_first(plan, list(table_by_system))
    return Sources(
        plan=_update_plan(plan, systems, slice_fields),
        declared_plan=record_renames(plan, list(table_by_system)) if inputs.renames else plan,
        items=items,
        predictions={system.name: source for system, source in table_by_system.items()},
        fingerprints=_build_fingerprints(inputs, files, systems),
        filter_counts=filter_counts,
        absent_missing_values=absent_missing_values,
    )


def _select_rows(inputs: Inputs, plan: Plan, tables: dict[str, Source]) -> tuple[dict[str, Source], FilterCounts]:
    """Return the rows of `tables` that `plan.where` keeps, with their IDs, and the counts of the others."""
    if plan.join == "position":  # the files correspond row by row only after filtering
        _validate_record_types_by_position(inputs, plan, tables)
        sources, filter_counts = filter_rows(plan, add_order_columns(inputs, plan, tables))
        sources = assign_item_ids(plan, sources)
    else:
        sources, filter_counts = filter_rows(plan, assign_item_ids(plan, list(tables.values())))
    return dict(zip(tables, sources, strict=True)), filter_counts


def _validate_record_types_by_position(inputs: Inputs, plan: Plan, tables: dict[str, Source]) -> None:
    """Raise if a table has rows that are not items. One with as many rows as the items table has none."""
    for path, table in tables.items():
        if len(tables) > 1 and (path == plan.items or len(table.positions) != len(tables[plan.items].positions)):
            output_columns = list_file_output_columns(plan, path, table)
            validate_rows_are_items(plan, table, output_columns, partial(read_extra_columns, inputs, path))


def _sort_tables_by_id(plan: Plan, tables: dict[str, Source]) -> dict[str, Source]:
    """Return the sorted tables. Each is removed from `tables` first, so that not all are in memory twice."""
    id_column = plan.columns.id
    shared_order = get_sort_indices(tables[plan.items].columns[id_column]) if plan.join == "position" else None

    def sort_table(path: str) -> Source:
        table = tables.pop(path)
        return table.take(get_sort_indices(table.columns[id_column]) if shared_order is None else shared_order)

    return dict(zip(plan.files, map_in_threads(sort_table, plan.files), strict=True))


def _update_plan(plan: Plan, systems: list[System], slice_fields: tuple[str, ...]) -> Plan:
    updates: dict[str, Any] = {"systems": tuple(systems), "slice_field": slice_fields}
    if plan.columns.system and [system.name for system in systems] == [system.name for system in plan.systems]:
        updates["baseline"] = systems[0].name  # the order was declared, not taken from the data
    return plan.model_copy(update=updates)


def _build_fingerprints(inputs: Inputs, files: InputFiles, systems: list[System]) -> tuple[Fingerprint, ...]:
    path_by_role = {"items": files.plan.items}
    path_by_role |= {f"predictions:{system.name}": system.predictions for system in systems if system.predictions}
    return tuple(
        Fingerprint(role, inputs.base_directory / path, files.sha256_by_path[path])
        for role, path in path_by_role.items()
    )
