"""Builders that convert claims to the chart specifications that several sections use."""

from collections.abc import Sequence

from evalsite.dataset.columns import BASELINE_ONLY, CANDIDATE_ONLY
from evalsite.measures.claims import Claim, Claims
from evalsite.measures.scope import Scope
from evalsite.plan.model import Pair, System
from evalsite.plotting.charts import Bars, Changes, Mark, Matrix, Point
from evalsite.report import wording


def make_point(row: int, column: int, claim: Claim, has_mark: bool = True) -> Point:
    """Return the point for `claim` at `row` and `column`, with its text and link if `has_mark`.

    An undefined value becomes NaN.
    """
    mark = Mark(claim.text, claim.link, claim.count, claim.id) if has_mark else None
    return Point(row, column, float("nan" if claim.value is None else claim.value), mark)


def make_change_points(claims: Claims, rows: Sequence[tuple[System, Scope]]) -> tuple[Point, ...]:
    """Return two points for each (system, scope) in `rows`: the negated lost count, and the gained count."""
    points = []
    for row, (system, scope) in enumerate(rows):
        lost, gained = (claims(outcome, system, scope=scope) for outcome in (BASELINE_ONLY, CANDIDATE_ONLY))
        points += [Point(row, 0, -lost.count, make_point(row, 0, lost).mark), make_point(row, 1, gained)]
    return tuple(points)


def get_axis_limits(points: Sequence[Point]) -> tuple[float, float]:
    """Return the minimum and maximum value of `points`, extended to include -1 and 1."""
    values = [point.value for point in points]
    return min(-1, *values), max(1, *values)


def _get_scope_names(claims: Claims, scopes: Sequence[Scope]) -> tuple[str, ...]:
    return tuple(wording.format_scope_name(claims.plan, scope).text for scope in scopes)


def build_change_chart(claims: Claims, name: str, grouping_name: str, pair: Pair, scopes: Sequence[Scope]) -> Changes:
    """Return a chart of the items that `pair` lost and gained in each of `scopes`.

    `name` is the stem of the file name. `grouping_name` is the slice field, or "label", for the alt text.
    """
    points = make_change_points(claims, [(pair.system, scope) for scope in scopes])
    return Changes(
        name=name,
        title=f"{pair.system.title} against {pair.reference.title}",
        description=f"Bar chart of the items that {pair.system.title} lost and gained, by {grouping_name}.",
        rows=_get_scope_names(claims, scopes),
        points=points,
        measure="Items",
        limits=get_axis_limits(points),
    )


def build_match_fraction_chart(claims: Claims, name: str, grouping_name: str, scopes: Sequence[Scope]) -> Bars:
    """Return a bar chart of the match fraction in each of `scopes`, for a plan with one system.

    `name` is the stem of the file name. `grouping_name` is the slice field, for the alt text.
    """
    plan, measure_name = claims.plan, wording.get_measure_name(claims.plan)
    return Bars(
        name=name,
        description=f"Bar chart of the {measure_name} by {grouping_name}. A table follows.",
        rows=_get_scope_names(claims, scopes),
        points=tuple(
            make_point(row, 0, claims("match_fraction", plan.systems[0], scope=scope))
            for row, scope in enumerate(scopes)
        ),
        measure=wording.to_sentence_case(measure_name),
        limits=(0, 1),
        is_fraction=True,
        colours=(wording.get_system_colour(plan, plan.systems[0]),) * len(scopes),
    )


def build_heat_map(
    name: str,
    measure_name: str,
    axis_titles: tuple[str, str],
    tick_labels: tuple[Sequence[str], Sequence[str]],
    grid: Sequence[Sequence[Claim]],
) -> Matrix:
    """Return a heat map of `grid`, with a colour scale from its minimum to its maximum value.

    `name` is the stem of the file name. `axis_titles` and `tick_labels` are each in the order (rows, columns).
    """
    points = tuple(
        make_point(row, column, claim) for row, row_claims in enumerate(grid) for column, claim in enumerate(row_claims)
    )
    values = [float(claim.value) for row_claims in grid for claim in row_claims if claim.value is not None] or [0]
    row_title, column_title = axis_titles
    return Matrix(
        name=name,
        description=f"Heat map of {measure_name}, by {row_title.lower()} and {column_title.lower()}. A table follows.",
        rows=tuple(tick_labels[0]),
        columns=tuple(tick_labels[1]),
        axis_titles=axis_titles,
        points=points,
        measure=measure_name,
        limits=(min(values), max(values)),
    )
