"""Read columns that the plan does not use, to validate a file's record types or row order."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from evalsite.errors import EvalsiteError
from evalsite.loaders.requests import RESET_INDEX_COLUMN, build_request
from evalsite.plan.loading import Inputs
from evalsite.plan.model import Plan
from evalsite.readers.dispatch import read_source
from evalsite.readers.source import Source, normalize_column_name


def read_extra_columns(inputs: Inputs, path: str, names: Sequence[str]) -> Source | None:
    """Return the table of `path` with the additional columns `names`, or None if they cannot be read."""
    origin = inputs.objects.get(path, inputs.base_directory / path)
    if isinstance(origin, Path) and origin.is_fifo():  # a pipe can be read only once
        return None
    request = build_request(inputs.result_file_plan or inputs.plan, path, path)
    with suppress(EvalsiteError):
        return read_source(origin, replace(request, other_columns=(*request.other_columns, *names)))[0]
    return None


def add_order_columns(inputs: Inputs, plan: Plan, tables: dict[str, Source]) -> list[Source]:
    """Return `tables` with the unused columns that can show their row order: those that several have, and `index`.

    The added columns remain listed in `unused_columns`.
    """
    if len(tables) == 1 or not plan.header:
        return list(tables.values())
    table_counts = Counter(
        key for table in tables.values() for key in set(map(normalize_column_name, table.unused_columns))
    )
    sources = []
    for path, table in tables.items():
        names = [
            name
            for name in table.unused_columns
            if name not in table.columns
            and (name == RESET_INDEX_COLUMN or table_counts[normalize_column_name(name)] > 1)
        ]
        sources.append(replace(table, columns=table.columns | _read_readable_columns(inputs, path, table, names)))
    return sources


def _read_readable_columns(inputs: Inputs, path: str, table: Source, names: list[str]) -> dict[str, pa.Array]:
    """Return the columns `names` for the rows of `table`, except those that are not text, such as images."""
    source = read_extra_columns(inputs, path, names) if names else None
    if source is not None and len(source.positions) == len(table.positions):
        return {name: source.columns[name] for name in names if name in source.columns}
    if len(names) < 2:
        return {}
    first_half, second_half = names[: len(names) // 2], names[len(names) // 2 :]
    return _read_readable_columns(inputs, path, table, first_half) | _read_readable_columns(
        inputs, path, table, second_half
    )
