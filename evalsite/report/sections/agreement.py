"""Blocks on the agreement between systems: pairwise counts, and the items that no system has correct."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np

from evalsite.measures import results
from evalsite.measures.claims import Claim, Claims
from evalsite.plotting.charts import PRIMARY_COLOUR, Bars, Matrix, Point
from evalsite.report import charts, wording
from evalsite.report.blocks import (
    Block,
    Figure,
    Paragraph,
    Table,
    Text,
    UserText,
    format_aside,
    format_text,
    make_column_header,
)
from evalsite.report.item_tables import build_item_table, get_first_row_indices

_MAX_REFERENCE_COLUMN_COUNT = 6  # per pairwise table
_MAX_PAIRWISE_SYSTEM_COUNT = 13  # with more, the pairwise heat map has no numbers
_EXAMPLE_COUNT = 5


def build_agreement_blocks(claims: Claims, is_condensed: bool) -> Iterator[Block]:
    """Yield the blocks that compare all systems with each other. If `is_condensed`, charts replace the tables."""
    systems = claims.plan.systems
    if len(systems) > 1:
        yield from _build_shared_error_blocks(claims, is_condensed)
    if is_condensed:
        yield _build_pairwise_figure(claims)
        yield _build_agreement_figure(claims)
    elif len(systems) > 2:
        yield from _build_pairwise_tables(claims)
    if len(systems) > 2:
        yield _build_agreement_table(claims)


def _build_pairwise_figure(claims: Claims) -> Figure:
    systems = claims.plan.systems
    counts = np.zeros((len(systems), len(systems)), int)
    for (i, j), pair_counts in zip(
        combinations(range(len(systems)), 2), results.iter_pairwise_counts(claims.items), strict=True
    ):
        counts[j, i], counts[i, j] = pair_counts["gained"], pair_counts["lost"]
    cells = list(permutations(range(len(systems)), 2))
    note = format_text("Each cell counts the items that the row's system has correct and the column's has not. ")
    note += format_text("So a row is a system's gains, and a column its losses.")
    if len(systems) <= _MAX_PAIRWISE_SYSTEM_COUNT:
        points = [charts.make_point(i, j, claims("gained_over", systems[i], systems[j].name)) for i, j in cells]
    else:
        points = [Point(i, j, counts[i, j]) for i, j in cells]
        note += format_text(" The numbers are in {}.", wording.link_artifact("pairwise_counts.csv"))
    chart = Matrix(
        name="pairs",
        description="Heat map of the items that each system gains over each other.",
        rows=tuple(system.title for system in systems),
        columns=tuple(system.title for system in systems),
        axis_titles=("Correct in", "Not in"),
        points=tuple(points),
        measure="Items",
        limits=(0, counts.max()),
    )
    return Figure("pairs", ("Each system against each other",), [chart], note, is_collapsed=True)


def _build_agreement_figure(claims: Claims) -> Figure:
    system_count = len(claims.plan.systems)
    claims_by_count = {
        correct_system_count: claims("agreement", None, str(correct_system_count))
        for correct_system_count in range(system_count + 1)
    }
    claims_by_count = {
        correct_system_count: claim
        for correct_system_count, claim in claims_by_count.items()
        if claim.count or correct_system_count in (0, system_count)
    }
    chart = Bars(
        name="agreement",
        description="Bar chart of the items by how many systems have them correct. A table follows.",
        rows=tuple(
            _format_system_count(correct_system_count, system_count) for correct_system_count in claims_by_count
        ),
        points=tuple(charts.make_point(row, 0, claim) for row, claim in enumerate(claims_by_count.values())),
        measure="Items",
        limits=(0, max(claim.count for claim in claims_by_count.values())),
        colours=(PRIMARY_COLOUR,) * len(claims_by_count),
    )
    return Figure("agreement", ("Items by how many systems have them correct",), [chart], is_collapsed=True)


def _format_system_count(correct_system_count: int, system_count: int) -> str:
    return {0: "None", system_count: "All"}.get(correct_system_count, f"Exactly {correct_system_count}")


def _build_pairwise_tables(claims: Claims) -> Iterator[Table]:
    plan, systems = claims.plan, claims.plan.systems[:_MAX_PAIRWISE_SYSTEM_COUNT]
    note = format_text("Lost: only the column's system is correct. Gained: only the row's is.")
    if len(plan.systems) > len(systems):
        note += format_text(
            " These are the first systems; {} has every pair.", wording.link_artifact("pairwise_counts.csv")
        )
    for start in range(0, len(systems) - 1, _MAX_REFERENCE_COLUMN_COUNT):
        references, rows = systems[:-1][start : start + _MAX_REFERENCE_COLUMN_COUNT], []
        for reference_count, system in enumerate(systems[start + 1 :], 1):
            row: list[Text] = [(wording.format_system_name(plan, system),)]
            for reference in references[:reference_count]:
                gained = claims("gained_over", system, reference.name)
                lost = claims("lost_to", system, reference.name)
                row.append(format_text("{} lost{}", lost, format_aside("{} gained", gained)))
            rows.append(row + [()] * (len(references) + 1 - len(row)))
        head = [
            make_column_header("System", 1.5),
            *(
                make_column_header(format_text("against {}", wording.format_system_name(plan, reference)))
                for reference in references
            ),
        ]
        yield Table(
            name="pairs",
            caption=("Each system against each other",),
            head=head,
            rows=rows,
            note=note,
            is_collapsed=True,
        )


def _build_agreement_table(claims: Claims) -> Table:
    system_count, rows = len(claims.plan.systems), list[list[Text]]()
    for correct_system_count in range(system_count + 1):
        claim = claims("agreement", None, str(correct_system_count))
        if claim.count or correct_system_count in (0, system_count):
            rows.append(
                [
                    (UserText(_format_system_count(correct_system_count, system_count)),),
                    (claim,),
                    (claims("agreement_share", None, str(correct_system_count)),),
                ]
            )
    head = [make_column_header("Systems that are correct", 2), make_column_header("Items"), make_column_header("Share")]
    return Table(
        name="agreement", caption=("How many systems have each item correct",), head=head, rows=rows, is_collapsed=True
    )


def _build_shared_error_blocks(claims: Claims, is_condensed: bool) -> Iterator[Block]:
    """Yield examples of the items that no system has correct, preferring those with one wrong answer from all."""
    none_correct = claims("agreement", None, "0")
    same_wrong_answer = claims("same_wrong_answer")
    if is_condensed and none_correct.count and not same_wrong_answer.count:
        table = build_item_table(
            claims,
            "missed",
            ("Items that no system has correct",),
            [],
            get_first_row_indices(claims, none_correct, _EXAMPLE_COUNT),
        )
        yield replace(table, note=_describe_sample(none_correct), is_collapsed=True)
    if not same_wrong_answer.count:
        return
    template = "Of the {} that no system has correct, {} got the same wrong answer from every system."
    yield Paragraph(format_text(template, wording.format_item_count(none_correct), same_wrong_answer))
    row_indices = get_first_row_indices(claims, same_wrong_answer, _EXAMPLE_COUNT)
    table = build_item_table(
        claims, "shared", ("Items that every system misses alike",), claims.plan.systems[:1], row_indices
    )
    item_header, expected_header, answer_header, link_header = table.head
    note = (*_describe_sample(same_wrong_answer), " Their expected answers may deserve a second look.")
    yield replace(
        table,
        head=[item_header, expected_header, replace(answer_header, text=("Every system",)), link_header],
        note=note,
        is_collapsed=True,
    )


def _describe_sample(claim: Claim) -> Text:
    """Return the note for a table of up to _EXAMPLE_COUNT of the items that `claim` counts."""
    template = "Only some of the {} are shown." if claim.count > _EXAMPLE_COUNT else "That is {} in all."
    return format_text(template, wording.format_item_count(claim))
