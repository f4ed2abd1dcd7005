"""The labels section: recall, precision and F1 for each label, and their averages."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalsite.dataset.columns import EXPECTED_COLUMN
from evalsite.dataset.selection import ALL_ITEMS
from evalsite.measures.claims import Claims
from evalsite.report import group_tables, wording
from evalsite.report.blocks import Block, Figure, Finder, Table, Text, UserText, format_aside, make_column_header
from evalsite.report.sections.slices import MAX_ROW_COUNT
from evalsite.report.truncation import select_displayed_groups

_TRUNCATED_ROW_COUNT = 20  # displayed if there are more than MAX_ROW_COUNT labels
_MAX_COMPARED_LABEL_COUNT = 8  # with more, the expanded blocks of a comparison may lack some
_AVERAGE_MEASURES = ("macro_f1", "weighted_f1", "balanced_accuracy")
_MEASURES_NOTE = "Recall is out of the items that expect the label, and precision out of those predicted as it. "
_MEASURES_NOTE += "F1 is their harmonic mean."


def build_label_blocks(claims: Claims, is_condensed: bool) -> Iterator[Block]:
    """Yield the per-label results and their averages, if there are labels. If `is_condensed`, show only recall."""
    if not claims.items.labels:
        return
    if len(claims.items.labels) > (_MAX_COMPARED_LABEL_COUNT if claims.plan.pairs else MAX_ROW_COUNT):
        yield _build_finder(claims)
    yield from _build_per_label_blocks(claims, is_condensed)
    yield _build_averages_table(claims)


def _build_per_label_blocks(claims: Claims, is_condensed: bool) -> Iterator[Figure | Table]:
    plan, grouping_name = claims.plan, UserText("label")
    if is_condensed:
        yield from group_tables.build_heat_map_blocks(
            claims, "labels", "labels", EXPECTED_COLUMN, grouping_name, "recall"
        )
        return
    columns = {
        wording.get_measure_name(plan, name): group_tables.build_measure_columns(claims, name)
        for name in ("recall", "precision", "f1")
    }
    columns["paired outcomes"] = group_tables.build_paired_columns(claims)
    displayed = select_displayed_groups(claims, EXPECTED_COLUMN, plan.pairs, MAX_ROW_COUNT, _TRUNCATED_ROW_COUNT)
    tables = list(
        group_tables.build_group_tables(claims, "labels", grouping_name, "Label", displayed, columns, (_MEASURES_NOTE,))
    )
    if plan.pairs:
        figure = group_tables.build_group_figure(claims, "labels", "labels", EXPECTED_COLUMN, grouping_name)
        yield replace(figure, is_collapsed=not tables[0].is_collapsed)
    yield from tables


def _build_finder(claims: Claims) -> Finder:
    items = claims.items.all_items
    options = [
        wording.link_groups(items, EXPECTED_COLUMN, [label], wording.format_label_name(claims.plan, label).text)
        for label in items.labels
    ]
    return Finder("Find a label", options)


def _build_averages_table(claims: Claims) -> Table:
    plan, items = claims.plan, claims.items
    expected_counts, rows = items.count_by(ALL_ITEMS, EXPECTED_COLUMN), []
    count_link = wording.link_breakdown(items, EXPECTED_COLUMN, f"{np.count_nonzero(expected_counts):,}")
    for system in plan.systems:
        predicted_counts = items.count_by(ALL_ITEMS, system.get_column_name("label"))[: len(expected_counts)]
        row: list[Text] = [(wording.format_system_name(plan, system),)]
        for measure in _AVERAGE_MEASURES:
            template = "over {} label" if count_link.text == "1" else "over {} labels"
            if measure == "macro_f1" and predicted_counts[expected_counts == 0].any():
                template += " and those only predicted"
            row.append((claims(measure, system), format_aside(template, count_link)))
        rows.append(row)
    head = [
        make_column_header("System", 1.5),
        *(
            make_column_header(wording.to_sentence_case(wording.get_measure_name(plan, name)))
            for name in _AVERAGE_MEASURES
        ),
    ]
    note = (
        "Macro F1 counts alike each label that is expected or predicted. Weighted F1 weighs each by its items. ",
        "Balanced accuracy is the mean recall.",
    )
    return Table(
        name="averages",
        caption=("Means over the labels",),
        head=head,
        rows=rows,
        note=note,
        is_collapsed=True,
    )
