"""The slices section: a figure and tables of the results for each slice field."""

from collections.abc import Iterator
from dataclasses import replace

from evalsite.measures.claims import Claims
from evalsite.plan.model import encode_name
from evalsite.report import group_tables
from evalsite.report.blocks import Block, Figure, Table, UserText
from evalsite.report.truncation import select_displayed_groups

MAX_ROW_COUNT = 60  # a table with more groups displays only the truncated count
_TRUNCATED_ROW_COUNT = 30
_MAX_TOTAL_ROW_COUNT = 2 * MAX_ROW_COUNT  # divided among the slice fields
_MIN_ROWS_PER_FIELD = 10
_MAX_EXPANDED_FIELD_COUNT = 3  # the figures of further fields are collapsed


def build_slice_blocks(claims: Claims, is_condensed: bool) -> Iterator[Block]:
    """Yield a figure and tables for each slice field. If `is_condensed`, the figure is a heat map of all systems."""
    fields = claims.plan.slice_fields
    for field_number, field in enumerate(fields, 1):
        for block in _build_field_blocks(claims, field, f"slices_{field_number}".removesuffix("_1"), is_condensed):
            is_secondary = len(fields) > 1 if isinstance(block, Table) else field_number > _MAX_EXPANDED_FIELD_COUNT
            yield replace(block, is_collapsed=block.is_collapsed or is_secondary)


def _build_field_blocks(claims: Claims, field: str, chart_name: str, is_condensed: bool) -> Iterator[Figure | Table]:
    plan, name, field_name = claims.plan, f"slices/{encode_name(field)}", UserText(field, "code")
    if is_condensed:
        yield from group_tables.build_heat_map_blocks(claims, name, chart_name, field, field_name, "match_fraction")
        return
    yield group_tables.build_group_figure(claims, name, chart_name, field, field_name)
    columns = {"counts": group_tables.build_measure_columns(claims, "match_fraction")}
    if claims.items.get_column_name("score", plan.systems[0]):
        columns["mean scores"] = group_tables.build_measure_columns(claims, "mean_score")
    columns["paired outcomes"] = group_tables.build_paired_columns(claims)
    max_count = max(min(MAX_ROW_COUNT, _MAX_TOTAL_ROW_COUNT // len(plan.slice_fields)), _MIN_ROWS_PER_FIELD)
    displayed = select_displayed_groups(claims, field, plan.pairs, max_count, min(max_count, _TRUNCATED_ROW_COUNT))
    yield from group_tables.build_group_tables(claims, name, field_name, "Slice", displayed, columns)
