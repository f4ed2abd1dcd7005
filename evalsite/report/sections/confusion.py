"""Blocks on label confusion: full matrices for few labels and systems, otherwise the largest off-diagonal cells."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from evalsite.analysis.confusion import count_label_pairs, get_confusion_column_names, get_extra_column_statuses
from evalsite.dataset.columns import BASELINE_ONLY, CANDIDATE_ONLY, WRONG
from evalsite.measures.claims import Claim, Claims
from evalsite.measures.scope import Scope
from evalsite.plan.model import Pair, System, encode_name
from evalsite.plotting.charts import CONFUSION_SEPARATOR, Matrix
from evalsite.report import charts, wording
from evalsite.report.blocks import Block, Figure, Table, Text, UserText, format_text, make_column_header

_MAX_MATRIX_LABEL_COUNT = 20
_MAX_LABEL_COUNT_WITH_ZEROS = 10  # a larger matrix leaves its zero cells blank
_MAX_TOP_CONFUSION_COUNT = 12
_MAX_EXPANDED_MATRIX_COUNT = 2
_MAX_SYSTEM_COLUMN_COUNT = 8  # with more systems, the top confusions are transposed to a row for each system


def build_confusion_blocks(claims: Claims, is_condensed: bool) -> Iterator[Block]:
    """Yield the confusion matrices, or only the top confusions if `is_condensed` or there are too many labels."""
    if len(claims.items.labels) > _MAX_MATRIX_LABEL_COUNT or (is_condensed and claims.items.labels):
        yield from _build_top_confusion_blocks(claims)
    elif claims.items.labels:
        yield from _build_matrix_blocks(claims)
        for pair in claims.plan.pairs:
            yield from _build_difference_figures(claims, pair)


def _build_matrix_blocks(claims: Claims) -> Iterator[Block]:
    plan, items = claims.plan, claims.items
    grids = {system: [_get_confusion_row(claims, system, label) for label in items.labels] for system in plan.systems}
    max_error_count = max(
        (cell.count for grid in grids.values() for i, row in enumerate(grid) for j, cell in enumerate(row) if i != j),
        default=0,
    )
    matrices = [
        _build_matrix_chart(
            claims,
            system,
            f"{encode_name(system.name)}_confusion",
            system.title,
            grid,
            max_error_count,
            len(grid) <= _MAX_LABEL_COUNT_WITH_ZEROS,
        )
        for system, grid in grids.items()
    ]
    note = (
        "Rows are expected labels and columns are predictions. Only errors are shaded, on one scale for all systems.",
    )
    is_large = len(matrices) > (_MAX_EXPANDED_MATRIX_COUNT if len(items.labels) <= _MAX_LABEL_COUNT_WITH_ZEROS else 1)
    yield Figure("confusion", ("Confusion between labels",), matrices, note, is_collapsed=is_large)
    for (system, grid), chart in zip(grids.items(), matrices, strict=True):
        head = [make_column_header("Expected", 2), *(make_column_header(UserText(name)) for name in chart.columns)]
        rows: list[list[Text]] = [
            [(UserText(name),), *((claim,) for claim in row)] for name, row in zip(chart.rows, grid, strict=True)
        ]
        yield Table(
            name=f"confusion/{encode_name(system.name)}",
            caption=format_text("Confusion table of {}", UserText(system.title)),
            head=head,
            rows=rows,
            is_collapsed=True,
        )


def _get_confusion_row(claims: Claims, system: System, expected: str) -> list[Claim]:
    """Return the counts for the label `expected`: one per predicted label, then those of other statuses."""
    status_counts = [
        claims(f"{status}_count", system, scope=Scope.from_label(expected))
        for status in get_extra_column_statuses(claims.items, system)
    ]
    return [*(claims("confusion", system, expected, predicted) for predicted in claims.items.labels), *status_counts]


def _build_matrix_chart(
    claims: Claims,
    system: System,
    name: str,
    title: str,
    grid: list[list[Claim]],
    max_error_count: int,
    show_zeros: bool,
) -> Matrix:
    plan, items = claims.plan, claims.items
    label_names = tuple(wording.format_label_name(plan, label).text for label in items.labels)
    cells = ((row, column, claim) for row, row_claims in enumerate(grid) for column, claim in enumerate(row_claims))
    return Matrix(
        name=name,
        title=title,
        description=f"{title}: heat map of item counts, with expected labels as rows and predicted labels as columns.",
        rows=label_names,
        columns=(*label_names, *get_confusion_column_names(items, system)[len(label_names) :]),
        axis_titles=("Expected", "Predicted"),
        points=tuple(
            charts.make_point(row, column, claim, show_zeros or claim.count > 0) for row, column, claim in cells
        ),
        measure="Items",
        limits=(0, max_error_count),
        colour=wording.get_system_colour(plan, system),
        is_diagonal_masked=True,
    )


def _build_difference_figures(claims: Claims, pair: Pair) -> Iterator[Figure]:
    """Yield a figure with a matrix for each system of `pair`, of the errors that only it makes, if there are any.

    Subtracting the two confusion matrices would give cells that correspond to no selection of items.
    """
    items, (baseline, system) = claims.items, pair.systems

    grids = {}
    for incorrect_system, outcome in ((system, BASELINE_ONLY), (baseline, CANDIDATE_ONLY)):
        columns = [(f"{outcome}/predicted", label) for label in items.labels]
        columns += [(f"{outcome}/status", status) for status in get_extra_column_statuses(items, incorrect_system)]
        grids[incorrect_system, outcome] = [
            [claims(measure, system, label, value) for measure, value in columns] for label in items.labels
        ]
    if max_error_count := max(claim.count for grid in grids.values() for row in grid for claim in row):
        name = encode_name(system.name)
        matrices = [
            _build_matrix_chart(
                claims,
                incorrect_system,
                f"{name}_{outcome}",
                f"Only {incorrect_system.title} errs",
                grid,
                max_error_count,
                show_zeros=False,
            )
            for (incorrect_system, outcome), grid in grids.items()
        ]
        caption = format_text("Where {} and {} differ", UserText(baseline.title), UserText(system.title))
        note = ("The errors that one system makes on items that the other has correct. Empty cells have none.",)
        yield Figure(f"difference/{name}", caption, matrices, note)


def _build_top_confusion_blocks(claims: Claims) -> Iterator[Block]:
    plan, items = claims.plan, claims.items
    max_count_by_cell: Counter[tuple[int, int]] = Counter()
    for system in plan.systems:
        cells, counts = count_label_pairs(items, system, WRONG)
        top_indices = np.argsort(-counts, kind="stable")[:_MAX_TOP_CONFUSION_COUNT]
        max_count_by_cell |= Counter(
            dict(zip(map(tuple, cells[top_indices].tolist()), counts[top_indices].tolist(), strict=True))
        )
    confused_labels = [
        (items.labels[row], items.labels[column])
        for row, column in sorted(max_count_by_cell, key=lambda cell: (-max_count_by_cell[cell], cell))
    ]
    confused_labels = confused_labels[
        : _MAX_TOP_CONFUSION_COUNT if len(plan.systems) <= _MAX_SYSTEM_COLUMN_COUNT else _MAX_TOP_CONFUSION_COUNT // 2
    ]
    if not confused_labels:
        return
    names = [[wording.format_label_name(plan, label) for label in label_pair] for label_pair in confused_labels]
    grid = [[claims("confusion", system, *label_pair) for system in plan.systems] for label_pair in confused_labels]
    yield from _build_confusion_overview(claims, names, grid)


def _build_confusion_overview(claims: Claims, names: list[list[UserText]], grid: list[list[Claim]]) -> Iterator[Block]:
    """Yield a heat map and a table of `grid`, which has a column for each system.

    `grid` has a row for each (expected, predicted) pair of labels in `names`.
    """
    plan = claims.plan
    system_titles = [system.title for system in plan.systems]
    confusion_names = [f"{expected.text}{CONFUSION_SEPARATOR}{predicted.text}" for expected, predicted in names]
    head = [
        make_column_header("Expected", 2),
        make_column_header("Predicted", 2),
        *(make_column_header(wording.format_system_name(plan, system)) for system in plan.systems),
    ]
    rows: list[list[Text]] = [
        [*((name,) for name in name_pair), *((claim,) for claim in row)]
        for name_pair, row in zip(names, grid, strict=True)
    ]
    chart = charts.build_heat_map("confusion", "items", ("Confusion", "System"), (confusion_names, system_titles), grid)
    if len(plan.systems) > _MAX_SYSTEM_COLUMN_COUNT:
        transposed_grid = list(zip(*grid, strict=True))
        chart = charts.build_heat_map(
            "confusion", "items", ("System", "Confusion"), (system_titles, confusion_names), transposed_grid
        )
        head = [make_column_header("System", 2), *(make_column_header(UserText(name)) for name in confusion_names)]
        rows = [
            [(wording.format_system_name(plan, system),), *((claim,) for claim in row)]
            for system, row in zip(plan.systems, transposed_grid, strict=True)
        ]
    artifact_link = wording.link_artifact(f"{encode_name(plan.systems[0].name)}_confusion.csv")
    template = (
        "Each is an expected label and what it was taken for. These have the largest counts in any system; "
        "others may tie with the last. Every cell is in {}{}."
    )
    note = format_text(template, artifact_link, " and its like for each other system" if plan.pairs else "")
    yield Figure(
        "confusion", ("The commonest confusions",), [chart], note, is_collapsed=len(rows) > _MAX_TOP_CONFUSION_COUNT
    )
    yield Table(
        name="confusion",
        caption=("The commonest confusions as a table",),
        head=head,
        rows=rows,
        note=note,
        is_collapsed=True,
    )
