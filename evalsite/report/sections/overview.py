"""The figures of the totals: one for the summary, and that of the paired outcomes if it is another."""

import math
from collections.abc import Sequence

from evalsite.dataset.columns import CORRECT, MISSING, OUTCOMES, UNLISTED, WRONG
from evalsite.measures.claims import Claims
from evalsite.measures.scope import OVERALL
from evalsite.plan.model import ResolvedPlan, System
from evalsite.plotting.charts import (
    GAINED_COLOUR,
    LOST_COLOUR,
    NEUTRAL_COLOUR,
    PRIMARY_COLOUR,
    Bars,
    Changes,
    Line,
)
from evalsite.report import charts, wording
from evalsite.report.blocks import Figure, UserText, format_text

_MAX_PAIRED_SYSTEM_COUNT = 8  # with more, the summary's figure has only the results, in two panels
_MAX_MARKED_RUN_COUNT = 7  # with more runs, the line chart labels only its minimum and maximum
_TITLE_BY_STATUS = {CORRECT: "Correct", WRONG: "Wrong", UNLISTED: "Outside the labels", MISSING: "Unanswered"}


def is_paired_figure_in_summary(plan: ResolvedPlan) -> bool:
    """Return whether `build_overview_figure` returns the figure of the paired outcomes for `plan`."""
    return len(plan.pairs) == 1 or (plan.compare != "previous" and 1 < len(plan.systems) <= _MAX_PAIRED_SYSTEM_COUNT)


def build_overview_figure(claims: Claims) -> Figure:
    """Return the summary's figure."""
    plan, measure_title = claims.plan, wording.to_sentence_case(wording.get_measure_name(claims.plan))
    if not plan.pairs:
        return Figure("results", ("Items by result",), [_build_status_chart(claims)])
    if len(plan.pairs) == 1:
        return build_paired_figure(claims)
    if plan.compare == "previous":
        note = ("The scale is fitted to the results, so a small change can look steep.",)
        return Figure("runs", format_text("{} over the runs", measure_title), [_build_runs_chart(claims)], note)
    if is_paired_figure_in_summary(plan):
        baseline_name = UserText(wording.get_baseline_name(plan))
        caption = format_text("{}, and the items lost and gained against {}", measure_title, baseline_name)
        results_chart = _build_results_chart(claims, "results", plan.systems)
        return Figure("paired", caption, [results_chart, _build_changes_chart(claims)])
    middle = math.ceil(len(plan.systems) / 2)
    panels = [
        _build_results_chart(claims, "results", plan.systems[:middle]),
        _build_results_chart(claims, "results_2", plan.systems[middle:]),
    ]
    return Figure("results", format_text("{} of each system", measure_title), panels)


def build_paired_figure(claims: Claims) -> Figure:
    """Return the figure of the items that each system lost and gained. `claims.plan` must have a pair."""
    baseline_name = UserText(wording.get_baseline_name(claims.plan))
    if len(claims.plan.pairs) == 1:
        caption = format_text("Paired outcomes against {}", baseline_name)
        return Figure("paired", caption, [_build_outcomes_chart(claims)])
    caption = format_text("Items lost and gained against {}", baseline_name)
    return Figure("paired", caption, [_build_changes_chart(claims)], is_collapsed=True)


def _build_status_chart(claims: Claims) -> Bars:
    counts = {status: claims(f"{status}_count", claims.plan.systems[0]) for status in _TITLE_BY_STATUS}
    counts = {status: claim for status, claim in counts.items() if claim.count or status in (CORRECT, WRONG)}
    return Bars(
        name="results",
        description="Bar chart of the items that are correct, and of those that are not.",
        rows=tuple(_TITLE_BY_STATUS[status] for status in counts),
        points=tuple(charts.make_point(row, 0, claim) for row, claim in enumerate(counts.values())),
        measure="Items",
        limits=(0, max(claim.count for claim in counts.values())),
        colours=tuple(PRIMARY_COLOUR if status == CORRECT else NEUTRAL_COLOUR for status in counts),
    )


def _build_results_chart(claims: Claims, name: str, systems: Sequence[System]) -> Bars:
    plan, measure_name = claims.plan, wording.get_measure_name(claims.plan)
    is_panel = len(plan.systems) > _MAX_PAIRED_SYSTEM_COUNT
    # Without the prefix of "organization/model", a panel's rows need only one line each.
    short_titles = {system: system.title.rpartition("/")[2] for system in plan.systems}
    has_short_titles = is_panel and len(set(short_titles.values()) - {""}) == len(plan.systems)
    return Bars(
        name=name,
        description=f"Bar chart of each system's {measure_name}. The table of results has the numbers.",
        rows=tuple(short_titles[system] if has_short_titles else system.title for system in systems),
        points=tuple(charts.make_point(row, 0, claims("match_fraction", system)) for row, system in enumerate(systems)),
        measure=wording.to_sentence_case(measure_name),
        limits=(0, 1),
        is_fraction=True,
        colours=tuple(PRIMARY_COLOUR if is_panel else wording.get_system_colour(plan, system) for system in systems),
    )


def _build_outcomes_chart(claims: Claims) -> Bars:
    pair = claims.plan.pairs[0]
    return Bars(
        name="paired_outcomes",
        description="Bar chart of the items that both systems, only one, or neither has correct.",
        rows=tuple(wording.get_outcome_name(claims.plan, pair, outcome) for outcome in OUTCOMES),
        points=tuple(charts.make_point(row, 0, claims(outcome, pair.system)) for row, outcome in enumerate(OUTCOMES)),
        measure="Items",
        limits=(0, max(claims(outcome, pair.system).count for outcome in OUTCOMES)),
        colours=(NEUTRAL_COLOUR, LOST_COLOUR, GAINED_COLOUR, NEUTRAL_COLOUR),
    )


def _build_changes_chart(claims: Claims) -> Changes:
    systems = [pair.system for pair in claims.plan.pairs]
    points = charts.make_change_points(claims, [(system, OVERALL) for system in systems])
    return Changes(
        name="paired_outcomes",
        description="Bar chart of the items that each system lost and gained.",
        rows=tuple(system.title for system in systems),
        points=points,
        measure="Items",
        limits=charts.get_axis_limits(points),
    )


def _build_runs_chart(claims: Claims) -> Line:
    plan, measure_name = claims.plan, wording.get_measure_name(claims.plan)
    match_fractions = [claims("match_fraction", system) for system in plan.systems]
    values = [float(claim.value or 0) for claim in match_fractions]
    marked_indices = (
        range(len(values))
        if len(values) <= _MAX_MARKED_RUN_COUNT
        else (values.index(min(values)), values.index(max(values)))
    )
    return Line(
        name="runs",
        description=f"Line chart of each run's {measure_name}, in order. The table of results has the numbers.",
        rows=tuple(system.title for system in plan.systems),
        points=tuple(
            charts.make_point(row, 0, claim, row in marked_indices) for row, claim in enumerate(match_fractions)
        ),
        measure=wording.to_sentence_case(measure_name),
        limits=(min(values), max(values)),
        is_fraction=True,
    )
