"""Split a long table, which has a row for each item and system, into an items table and a table for each system."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite import limits
from evalsite.errors import EvalsiteError, Problem, raise_if_problems
from evalsite.matching.normalization import normalize_value, serialize_answers
from evalsite.plan.model import Plan, System
from evalsite.plan.options import format_option
from evalsite.plan.values import get_name_parts
from evalsite.readers.source import Source
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import Mask, is_blank, to_numpy_mask

_IGNORED_NAME_AFFIXES = ".,;:!?'\" "
_MIN_NAME_SIMILARITY = 0.6
_MAX_COMPARED_NAME_LENGTH = 200


def split_long_table(
    source: Source, id_column: str, system_column: str, declared_systems: list[System]
) -> dict[System, Source]:
    """Return the rows of `source` for each system that `system_column` names.

    A single entry in `declared_systems` is a template for all the systems, in order of first appearance. Several
    entries select systems by name. Raise `EvalsiteError` for a blank, mistyped or missing name.
    """
    system_names = source.columns[system_column]
    blank_cause = f"{quote_value(system_column)} is blank"
    source.raise_for_rows(
        is_blank(system_names), lambda _: blank_cause, "Add the system name to the row.", code="blank_system_name"
    )
    encoded = system_names.dictionary_encode()
    is_template = len(declared_systems) == 1
    if is_template and (system_count := len(encoded.dictionary)) > limits.MAX_SYSTEM_COUNT:
        cause = (
            f"{quote_value(system_column)} has {system_count:,} system names, "
            f"which exceeds the limit of {limits.MAX_SYSTEM_COUNT}"
        )
        option = format_option("--where", f"{get_name_parts(system_column)[0]}=NAME")
        remedy = f"Select the systems to compare with {option}, once per system."
        raise EvalsiteError(Problem(cause, remedy, source.file, code="limit_exceeded"))
    names, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    selected_names = names if is_template else [system.name for system in declared_systems]
    tables = {
        name: source.take(np.flatnonzero(codes == code)) for code, name in enumerate(names) if name in selected_names
    }
    systems = declared_systems
    if is_template and names:
        _validate_system_names(id_column, system_column, tables)
        ordered_names = sorted(names, key=lambda name: tables[name].positions.min())
        systems = [systems[0].model_copy(update={"name": name, "display_name": None}) for name in ordered_names]
    causes = [
        f"has no rows for the system {quote_value(system.name)}" for system in systems if system.name not in tables
    ]
    remedy = f"Its systems are: {format_value_list(names) or 'none'}."
    raise_if_problems([Problem(cause, remedy, source.file, code="unknown_system") for cause in causes])
    return {system: tables[system.name] for system in systems}


def _validate_system_names(id_column: str, system_column: str, tables: Mapping[str, Source]) -> None:
    """Raise for a name with few rows that is a variant of another, or is similar to one that lacks all its IDs."""
    for (name, table), (other_name, other_table) in permutations(tables.items(), 2):
        row_count, other_row_count = len(table.positions), len(other_table.positions)
        is_variant = normalize_value(name).strip(_IGNORED_NAME_AFFIXES) == normalize_value(other_name).strip(
            _IGNORED_NAME_AFFIXES
        )
        is_small = row_count <= other_row_count / 2
        if row_count > other_row_count or not (is_variant or (is_small and _are_names_similar(name, other_name))):
            continue
        is_disjoint = not pc.any(pc.is_in(table.columns[id_column], other_table.columns[id_column])).as_py()
        if is_disjoint or (is_variant and is_small):
            _raise_mistyped_name(table, system_column, name, other_name)


def _are_names_similar(name: str, other_name: str) -> bool:
    matcher = SequenceMatcher(None, name[:_MAX_COMPARED_NAME_LENGTH], other_name[:_MAX_COMPARED_NAME_LENGTH])
    return matcher.ratio() >= _MIN_NAME_SIMILARITY


def _raise_mistyped_name(table: Source, system_column: str, name: str, intended_name: str) -> None:
    cause = (
        f"{quote_value(system_column)} is {quote_value(name)}, which looks like a mistyped {quote_value(intended_name)}"
    )
    remedy = "Correct the name. If they are two systems, give them more distinct names."
    table.raise_for_rows(np.ones(len(table.positions), bool), lambda _: cause, remedy, code="mistyped_system_name")


def extract_items(plan: Plan, source: Source, slice_fields: tuple[str, ...]) -> Source:
    """Return one row for each item of `source`, which is sorted by ID, with the columns that are constant per item.

    Raise `EvalsiteError` if an item's rows differ in `slice_fields`, in the image, or in the expected answer when
    `plan.expected_from` is not set.
    """
    id_column, expected_column = plan.columns.id, plan.columns.expected
    is_repeated_id = ~_get_run_start_mask(source.columns[id_column])
    columns = {}
    for name in dict.fromkeys((id_column, expected_column, *slice_fields, *plan.show, plan.images or id_column)):
        if name in source.columns:
            is_conflict = is_repeated_id & _get_run_start_mask(serialize_answers(source.columns[name]))
            if name in (*slice_fields, plan.images) or (name == expected_column and not plan.expected_from):
                _raise_for_conflicts(source, is_conflict, id_column, name, is_expected_column=name == expected_column)
            if not is_conflict.any() or name == expected_column:
                columns[name] = source.columns[name]
    return replace(source, columns=columns).take(np.flatnonzero(~is_repeated_id))


def _get_run_start_mask(values: pa.Array) -> Mask:
    """Return True for the first of `values`, and for each that differs from the previous one."""
    return np.append(True, to_numpy_mask(pc.not_equal(values[1:], values[:-1]).fill_null(False)))[: len(values)]


def _raise_for_conflicts(
    source: Source, is_conflict: Mask, id_column: str, name: str, is_expected_column: bool
) -> None:
    def describe_conflict(row: int) -> str:
        item_id = quote_value(source.get_cell_text(id_column, row))
        return f"item {item_id} has a different {quote_value(name)} on {source.unit} {source.get_line_number(row - 1)}"

    remedy = "This column describes the item, so it must have the same value in all of the item's rows."
    if is_expected_column:
        option = format_option("--expected-from", "SYSTEM")
        remedy += (
            f" If the answers were corrected between the runs, select the system that takes precedence with {option}"
        )
    source.raise_for_rows(is_conflict, describe_conflict, remedy, code="conflicting_item_values")
