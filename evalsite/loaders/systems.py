"""Resolve the plan's systems against the data: their tables, their label renames and their order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from evalsite.errors import EvalsiteError, Problem
from evalsite.loaders.long_table import split_long_table
from evalsite.loaders.requests import list_file_systems
from evalsite.plan.loading import validate_plan
from evalsite.plan.model import Plan, System
from evalsite.readers.source import Source
from evalsite.utils.formatting import format_suggestion, format_value_list, quote_value


def split_tables_by_system(plan: Plan, tables: Mapping[str, Source]) -> dict[System, Source]:
    """Return the table of each system, from `tables` by path. A long table may add systems to those of `plan`."""
    system_tables: list[tuple[System, Source]] = []
    for system in plan.systems:
        path = system.predictions or plan.items
        source, declared_systems = tables[path], list_file_systems(plan, path)
        if plan.columns.system not in source.columns:
            system_tables.append((system, source))
        elif system == declared_systems[0]:
            system_tables += split_long_table(source, plan.columns.id, plan.columns.system, declared_systems).items()
    validate_plan({"systems": [system for system, _ in system_tables]})  # their names may have come from the data
    return dict(system_tables)


def assign_renames(table_by_system: Mapping[System, Source], renames: Mapping[str, str]) -> dict[System, Source]:
    """Return `table_by_system` with `renames` added to the systems' `rename`.

    A key SYSTEM:OLD of `renames` applies to that system, and any other key to every system.
    """
    system_names = sorted((system.name for system in table_by_system), key=len, reverse=True)
    renames_by_system = defaultdict[str | None, dict[str, str]](dict)
    for key, new_label in renames.items():
        name = next((name for name in system_names if key.startswith(f"{name}:")), None)
        renames_by_system[name][key.removeprefix(f"{name}:") if name else key] = new_label
    definitions = [
        system.model_dump() | {"rename": system.rename | renames_by_system[None] | renames_by_system[system.name]}
        for system in table_by_system
    ]
    return dict(zip(validate_plan({"systems": definitions}).systems, table_by_system.values(), strict=True))


def record_renames(plan: Plan, systems: Sequence[System]) -> Plan:
    """Return `plan` with the renames of `systems`, as a plan file would declare them.

    One declared system remains the template for those of a long table only if they all have the same renames.
    """
    if len(systems) > len(plan.systems) and all(system.rename == systems[0].rename for system in systems):
        systems = [system.model_copy(update={"rename": systems[0].rename}) for system in plan.systems]
    return plan.model_copy(update={"systems": tuple(systems)})


def sort_baseline_first(plan: Plan, systems: Sequence[System]) -> list[System]:
    """Return `systems` with `plan.baseline` first. Raise `EvalsiteError` if none has that name."""
    names = [system.name for system in systems]
    if plan.baseline and plan.baseline not in names:
        cause = f"the baseline {quote_value(plan.baseline)} is not the name of a system"
        remedy = f"{format_suggestion(plan.baseline, names)}The systems are {format_value_list(names, 50)}."
        raise EvalsiteError(Problem(cause, remedy, code="unknown_system"))
    return sorted(systems, key=lambda system: system.name != plan.baseline)
