"""Blocks for results by group (slice or label): tables with columns for each system, or one heat map of all."""

from collections.abc import Callable, Iterator
from functools import partial

from evalsite.analysis import comparisons
from evalsite.analysis.outlying_groups import list_grouping_columns
from evalsite.dataset.columns import BASELINE_ONLY, CANDIDATE_ONLY, EXPECTED_COLUMN, OUTCOMES
from evalsite.measures.claims import Claims
from evalsite.measures.formulas import RATIO
from evalsite.measures.registry import MEASURES
from evalsite.measures.scope import Scope
from evalsite.plan.model import System
from evalsite.report import charts, wording
from evalsite.report.blocks import (
    Figure,
    Table,
    Text,
    UserText,
    format_aside,
    format_text,
    join_with_and,
    make_column_header,
)
from evalsite.report.truncation import DisplayedGroups, select_displayed_groups

_MAX_NUMERIC_COLUMN_COUNT = 7
_MAX_HEAT_MAP_CELL_COUNT = 800  # summed over all heat maps
_MAX_EXPANDED_HEAT_MAP_ROW_COUNT = 60  # the same
_MIN_HEAT_MAP_GROUP_COUNT = 4
_MAX_GROUP_ROW_COUNT = 12  # of a heat map with a row for each group
_MAX_GROUP_COLUMN_COUNT = 10  # of a heat map with a column for each group
_MAX_BAR_COUNT, _TRUNCATED_BAR_COUNT = 15, 12  # a chart with more groups than the maximum has the truncated count
_MAX_EXPANDED_ROW_COUNT = 8  # a longer table is collapsed, unless there is only one system

GroupColumn = tuple[Text, Callable[[Scope], Text]]  # the header, and a function from a group's scope to its cell


def build_group_figure(claims: Claims, name: str, chart_name: str, column: str, grouping_name: UserText) -> Figure:
    """Return a figure of the groups of `column`: the changes of the pair that moved most, or one system's results.

    The other parameters are as for `build_heat_map_blocks`.
    """
    plan = claims.plan
    pairs = [comparisons.find_most_changed_pair(claims.items)] if plan.pairs else []
    displayed = select_displayed_groups(claims, column, pairs, _MAX_BAR_COUNT, _TRUNCATED_BAR_COUNT)
    if not pairs:
        caption = format_text("{} by {}", wording.to_sentence_case(wording.get_measure_name(plan)), grouping_name)
        bars = charts.build_match_fraction_chart(claims, chart_name, grouping_name.text, displayed.scopes)
        return Figure(name, caption, [bars], displayed.note)
    caption = format_text("Items lost and gained by {}{}", grouping_name, wording.describe_pair(plan, pairs[0], ", "))
    chart = charts.build_change_chart(claims, chart_name, grouping_name.text, pairs[0], displayed.scopes)
    return Figure(name, caption, [chart], displayed.note)


def build_heat_map_blocks(
    claims: Claims, name: str, chart_name: str, column: str, grouping_name: UserText, measure: str
) -> Iterator[Figure | Table]:
    """Yield a heat map and a table of `measure` for each system and each group of `column`.

    The systems are the columns if they fit the page width, and otherwise the rows. `name` is the shortcode argument of
    both blocks, `chart_name` is the stem of the chart's file name, and `grouping_name` ends the caption.
    """
    plan, measure_name = claims.plan, wording.get_measure_name(claims.plan, measure)
    has_system_columns = len(plan.systems) <= _MAX_NUMERIC_COLUMN_COUNT + 1
    max_group_count = _MAX_HEAT_MAP_CELL_COUNT // len(plan.systems) // (len(plan.slice_fields) + 1)
    max_group_count = min(
        max(max_group_count, _MIN_HEAT_MAP_GROUP_COUNT),
        _MAX_GROUP_ROW_COUNT if has_system_columns else _MAX_GROUP_COLUMN_COUNT,
    )
    displayed = select_displayed_groups(claims, column, plan.pairs, max_group_count, max_group_count)
    group_axis_title = "Label" if column == EXPECTED_COLUMN else "Slice"
    group_names = [wording.format_scope_name(plan, scope) for scope in displayed.scopes]
    system_names = [wording.format_system_name(plan, system) for system in plan.systems]
    grid = [[claims(measure, system, scope=scope) for scope in displayed.scopes] for system in plan.systems]
    axis_titles, row_names, column_names = ("System", group_axis_title), system_names, group_names
    if has_system_columns:
        axis_titles = (group_axis_title, "System")
        row_names = group_names
        column_names = system_names
        grid = list(map(list, zip(*grid, strict=True)))
    chart = charts.build_heat_map(
        chart_name,
        measure_name,
        axis_titles,
        ([label.text for label in row_names], [label.text for label in column_names]),
        grid,
    )
    caption = format_text("{} by {}", wording.to_sentence_case(measure_name), grouping_name)
    note = ("The shades run from the least value to the greatest.", *displayed.note)
    total_row_count = len(grid) * len(list_grouping_columns(claims.items))
    yield Figure(name, caption, [chart], note, is_collapsed=total_row_count > _MAX_EXPANDED_HEAT_MAP_ROW_COUNT)
    head = [make_column_header(axis_titles[0], 1.5), *map(make_column_header, column_names)]
    cells: list[list[Text]] = [
        [(row_name,), *((claim,) for claim in row_claims)] for row_name, row_claims in zip(row_names, grid, strict=True)
    ]
    yield Table(
        name=name,
        caption=format_text("{} as a table", caption),
        head=head,
        rows=cells,
        note=displayed.note,
        is_collapsed=True,
        is_sortable=True,
    )


def build_measure_columns(claims: Claims, measure: str) -> list[GroupColumn]:
    """Return a column of `measure` for each system. The cells of a ratio include its numerator and denominator."""

    def build_cell(system: System, scope: Scope) -> Text:
        if MEASURES[measure].formula is not RATIO:
            return (claims(measure, system, scope=scope),)
        return wording.format_ratio_cell(claims.get_with_operands(measure, system, scope))

    plan = claims.plan
    if len(plan.systems) == 1:
        return [
            ((wording.to_sentence_case(wording.get_measure_name(plan, measure)),), partial(build_cell, plan.systems[0]))
        ]
    subtitle = () if measure == "match_fraction" else (format_aside(wording.get_measure_name(plan, measure)),)
    return [
        ((wording.format_system_name(plan, system), *subtitle), partial(build_cell, system)) for system in plan.systems
    ]


def build_paired_columns(claims: Claims) -> list[GroupColumn]:
    """Return the columns that compare each pair of systems.

    One pair has its difference and all four paired outcomes. Several pairs each have one column, with the difference
    and the lost and gained counts.
    """
    plan = claims.plan

    def build_count_cell(outcome: str, scope: Scope) -> Text:
        return (claims(outcome, plan.pairs[0].system, scope=scope),)

    def build_difference_cell(system: System, scope: Scope) -> Text:
        gained, lost = (claims(outcome, system, scope=scope) for outcome in (CANDIDATE_ONLY, BASELINE_ONLY))
        detail = (
            format_aside("{}", claims("points", system, scope=scope))
            if len(plan.pairs) == 1
            else format_aside("{} lost, {} gained", lost, gained)
        )
        return (claims("difference", system, scope=scope), detail)

    if len(plan.pairs) != 1:
        systems = [pair.system for pair in plan.pairs]
        return [
            (
                (wording.format_system_name(plan, system), format_aside("difference")),
                partial(build_difference_cell, system),
            )
            for system in systems
        ]
    pair = plan.pairs[0]
    outcome_columns: list[GroupColumn] = [
        ((UserText(wording.get_outcome_name(plan, pair, outcome)),), partial(build_count_cell, outcome))
        for outcome in OUTCOMES
    ]
    return [(("Difference",), partial(build_difference_cell, pair.system)), *outcome_columns]


def build_group_tables(
    claims: Claims,
    name: str,
    grouping_name: UserText,
    row_header_title: str,
    displayed: DisplayedGroups,
    columns_by_subject: dict[str, list[GroupColumn]],
    note: Text = (),
) -> Iterator[Table]:
    """Yield tables with a row for each of `displayed`, packing the columns into as few tables as fit the page width.

    The columns of one subject in `columns_by_subject` stay in one table if they fit. Each caption lists the table's
    subjects and `grouping_name`. All tables have the shortcode argument `name`. Only the first has `note`, and
    only it may be expanded.
    """
    table_layouts: list[dict[str, list[GroupColumn]]] = [{}]
    for subject, columns in columns_by_subject.items():
        for start in range(0, len(columns), _MAX_NUMERIC_COLUMN_COUNT):
            chunk = columns[start : start + _MAX_NUMERIC_COLUMN_COUNT]
            if sum(map(len, table_layouts[-1].values())) + len(chunk) > _MAX_NUMERIC_COLUMN_COUNT:
                table_layouts.append({})
            table_layouts[-1][subject] = chunk
    for index, layout in enumerate(table_layouts):
        columns = [column for chunk in layout.values() for column in chunk]
        first_subject, *other_subjects = layout
        caption = format_text(
            "{} by {}",
            join_with_and((subject,) for subject in (wording.to_sentence_case(first_subject), *other_subjects)),
            grouping_name,
        )
        rows = [
            [(wording.format_scope_name(claims.plan, scope),), *(build_cell(scope) for _, build_cell in columns)]
            for scope in displayed.scopes
        ]
        head = [make_column_header(row_header_title, 1.5), *(make_column_header(text) for text, _ in columns)]
        is_long = len(rows) > _MAX_EXPANDED_ROW_COUNT and bool(claims.plan.pairs)
        yield Table(
            name=name,
            caption=caption,
            head=head,
            rows=rows,
            note=displayed.note if index else note + displayed.note,
            is_collapsed=is_long or index > 0,
            is_sortable=len(rows) > _MAX_EXPANDED_ROW_COUNT,
        )
