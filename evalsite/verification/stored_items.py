"""Reading the aligned items back from a site of any format version."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from evalsite.alignment.slices import format_bin_names
from evalsite.artifacts.manifest import Manifest
from evalsite.artifacts.tables import ITEMS_PARQUET
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import (
    ABSENT,
    EXPECTED_COLUMN,
    ID_COLUMN,
    NO_YES,
    NOT_COMPARED,
    OUTCOMES,
    STATUSES,
    CategoricalColumn,
    ColumnValues,
    TagsColumn,
)
from evalsite.dataset.schema import Column, Role
from evalsite.dataset.selection import Selection
from evalsite.matching import lookalikes
from evalsite.plan.model import Plan, ResolvedPlan
from evalsite.scoring.agreement import add_agreement_columns, list_agreement_values
from evalsite.verification.migrations import Format2Tags


def read_stored_items(site_directory: Path, plan: Plan, manifest: Manifest) -> AlignedItems:
    """Return the items in `site_directory`, typed by `manifest` and `plan`.

    Raise `ValueError` if the stored columns are not those of `manifest`.
    """
    labels = plan.labels or ()
    has_uneven_coverage = any(column.role == "common" for column in manifest.columns)
    categories_by_role: dict[Role, Sequence[str]] = {
        "expected": labels,
        "label": (*labels, ""),
        "status": (*STATUSES, ABSENT) if has_uneven_coverage else STATUSES,
        "outcome": (*OUTCOMES, NOT_COMPARED) if has_uneven_coverage else OUTCOMES,
        "common": NO_YES,
        "punctuation": NO_YES,
        "contains_answer": NO_YES,
        "lookalike": lookalikes.LOOKALIKE_NAMES,
        "agreement": list_agreement_values(len(plan.systems)),
        "shared": NO_YES,
        "in_subgroup": NO_YES,
    }
    columns: list[tuple[Column, ColumnValues]] = []
    with pyarrow.parquet.ParquetFile(site_directory / ITEMS_PARQUET) as file:
        schema = manifest.columns or list(_infer_format_1_schema(plan, file.schema_arrow.names))
        if [column.name for column in schema] != file.schema_arrow.names:
            raise ValueError("the columns are not those of the manifest")
        for column in schema:
            values = file.read([column.name])[column.name].combine_chunks()
            if column.kind != "number":
                values = values.cast(pa.string())
            if column.kind == "tags":
                values = (TagsColumn if manifest.format_version >= 3 else Format2Tags).from_text(values)
            elif column.role == "slice" and column.name in plan.bins:
                used_bins = set(values.unique().to_pylist())
                values = CategoricalColumn.from_text(
                    values, [name for name in format_bin_names(plan.bins[column.name]) if name in used_bins]
                )
            elif column.kind == "category":
                values = CategoricalColumn.from_text(values, categories_by_role.get(column.role, ()))
            columns.append((column, values))
    items = AlignedItems.from_columns(ResolvedPlan.from_plan(plan), columns, manifest.left_out)
    subgroups = {name: tuple(map(Selection.from_terms, entries)) for name, entries in manifest.subgroups.items()}
    items = replace(items, subgroups=subgroups)
    return items if items.get_column_name("agreement") else add_agreement_columns(items)  # which format 1 did not store


def _infer_format_1_schema(plan: Plan, names: Sequence[str]) -> Iterator[Column]:
    """Yield the column for each of `names`. A manifest of format 1 has no schema, but `plan` determines it."""
    known_columns = [
        Column(ID_COLUMN, "id", "text"),
        Column(EXPECTED_COLUMN, "expected", "category" if plan.labels else "text"),
    ]
    for system in plan.systems:
        known_columns.append(
            Column(system.get_column_name("label"), "label", "category" if plan.labels else "text", system.name)
        )
        categorical_roles: tuple[Role, ...] = ("status", "outcome", "punctuation")
        known_columns += [
            Column(system.get_column_name(role), role, "category", system.name) for role in categorical_roles
        ]
    column_by_name = {
        column.name: column
        for column in known_columns
        if column.name not in plan.show or column.name in (ID_COLUMN, EXPECTED_COLUMN)
    }
    column_by_name |= {field: Column(field, "slice", "category") for field in plan.slice_fields}
    return (column_by_name.get(name, Column(name, "shown", "text")) for name in names)
