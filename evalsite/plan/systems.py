"""Builds a plan's `systems` from input paths, and applies the options that are set for each system."""

import os.path
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

from evalsite.errors import EvalsiteError, Problem
from evalsite.plan.loading import DOCUMENT_UNUSED_NOTE, Inputs, derive_system_names, parse_named_path, validate_plan
from evalsite.plan.model import Plan, System
from evalsite.plan.options import format_option
from evalsite.utils.formatting import format_value_list, quote_value


def build_inputs_from_files(files: Sequence[str], columns: Sequence[str], keys: Mapping[str, Any]) -> Inputs:
    """Return the inputs for `files`, each [NAME=]PATH, with the systems' prediction `columns` and the plan's `keys`."""
    names, paths = zip(*map(parse_named_path, files), strict=True)
    items_path = paths[0]
    paths = tuple(items_path if is_same_file(path, items_path) else path for path in paths)
    if len(files) == 1:
        return Inputs(validate_plan({**keys, "items": items_path, "systems": _build_column_systems(names[0], columns)}))

    def build_systems(start: int, system_columns: Sequence[str]) -> list[dict[str, Any]]:
        defaults = derive_system_names(list(map(Path, paths[start:])))
        column_cycle = cycle(system_columns or [None])
        return [
            {"name": name or default, "predictions": path, "column": column}
            for name, default, path, column in zip(names[start:], defaults, paths[start:], column_cycle, strict=False)
        ]

    first_system_index = 0 if names[0] or len(columns) == len(files) else 1
    if len(columns) not in (0, 1, len(files) - first_system_index):
        cause = (
            f"column count mismatch: {len(columns)} columns for {len(files) - first_system_index} prediction files; "
            f"give {format_option('--predicted-column')} once, or once for each prediction file"
        )
        raise EvalsiteError(Problem(cause, code="invalid_option"))
    plan = validate_plan({**keys, "items": items_path, "systems": build_systems(first_system_index, columns)})
    if items_path in paths[first_system_index:]:
        return Inputs(plan)
    # If the items file is a system too, its name takes part in making the default names unique.
    items_system, *other_systems = build_systems(0, columns if len(columns) == 1 else ())
    renamed_systems = [
        system.model_copy(update={"name": system_keys["name"] or system.name})
        for system, system_keys in zip(plan.systems, other_systems, strict=True)
    ]
    result_file_plan = add_items_system(plan, items_system["name"], items_system["column"], renamed_systems)
    return Inputs(plan, result_file_plan=result_file_plan)


def _build_column_systems(name: str | None, columns: Sequence[str]) -> list[dict[str, str]]:
    """Return the keys of a system for each of `columns` of the items file. `name` names the only system."""
    systems = [{"name": column, "column": column} for column in columns] or [{"name": "system"}]
    if name and len(systems) > 1:
        cause = f"the system name {quote_value(name)} is given for a table that has {len(systems)} systems"
        raise EvalsiteError(Problem(cause, "Give the path without NAME=.", code="conflicting_options"))
    systems[0]["name"] = name or systems[0]["name"]
    return systems


def add_items_system(plan: Plan, name: str, column: str | None, other_systems: Sequence[System]) -> Plan:
    """Return `plan` with `column` of the items file as a system before `other_systems`, under `name` made unique."""
    while not name.strip() or name.casefold() in (system.name.casefold() for system in other_systems):
        name += "_"
    (items_system,) = validate_plan({"systems": [{"name": name, "predictions": plan.items, "column": column}]}).systems
    return plan.model_copy(update={"systems": (items_system, *other_systems)})


def is_same_file(path: str | os.PathLike[str], other_path: str | os.PathLike[str]) -> bool:
    """Return whether `path` and `other_path` both exist and refer to the same file."""
    return os.path.exists(path) and os.path.exists(other_path) and Path(path).samefile(other_path)  # noqa: PTH110


def apply_system_options(
    inputs: Inputs, id_columns: Mapping[str, str | Sequence[str]], renames: Mapping[str, str]
) -> Inputs:
    """Return `inputs` with `id_columns`, by file or system name, and `renames`, by OLD or SYSTEM:OLD.

    Either changes the plan, so the author's document is dropped.
    """
    plan, result_file_plan = inputs.plan, inputs.result_file_plan
    if not id_columns and not renames:
        return inputs
    systems = (*plan.systems, *(result_file_plan.systems if result_file_plan else ()))
    known_names = {*plan.files, *(Path(path).name for path in plan.files), *(system.name for system in systems)}
    if unknown_names := id_columns.keys() - known_names:
        cause = (
            f"an ID column is given for {format_value_list(sorted(unknown_names))}, "
            "which is not an input file or system"
        )
        raise EvalsiteError(Problem(cause, f"The inputs are {format_value_list(plan.files)}.", code="invalid_option"))
    return replace(
        inputs,
        plan=_set_id_columns(plan, id_columns),
        result_file_plan=result_file_plan and _set_id_columns(result_file_plan, id_columns),
        renames=renames,
        document=None,
        fingerprints=inputs.fingerprints[:1],
        notes=(DOCUMENT_UNUSED_NOTE,) if inputs.document else inputs.notes,
    )


def _set_id_columns(plan: Plan, id_columns: Mapping[str, str | Sequence[str]]) -> Plan:
    def get_id_column(path: str) -> str | Sequence[str] | None:
        return id_columns.get(path) or id_columns.get(Path(path).name)

    columns = plan.columns
    if items_column := get_id_column(plan.items):
        columns = validate_plan({"columns": columns.model_dump(exclude_unset=True) | {"id": items_column}}).columns
    systems: list[System] = []
    for system in plan.systems:
        keys = system.model_dump()
        if system.predictions:
            system_column = id_columns.get(system.name) or get_id_column(system.predictions) or system.id_column
            keys["id_column"] = system_column or (plan.columns.id if items_column else None)
        systems += validate_plan({"systems": [keys]}).systems
    return plan.model_copy(update={"columns": columns, "systems": tuple(systems)})
