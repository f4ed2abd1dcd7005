"""The table of the incorrect predictions with the highest confidence."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import ROUND_DOWN, Context, Decimal

import numpy as np

from evalsite.dataset.columns import UNLISTED, WRONG
from evalsite.dataset.selection import select_statuses
from evalsite.measures.claims import Claims
from evalsite.report import wording
from evalsite.report.blocks import Hyperlink, Table, Text, UserText, format_text, join_with_and, make_column_header
from evalsite.report.item_tables import build_item_table

_MAX_ROW_COUNT = 8
_MAX_SYSTEM_COUNT = 4
_CONFIDENCE_CONTEXT = Context(4, ROUND_DOWN)  # four digits, rounded down so that 0.99999 is not displayed as 1


def build_confident_error_tables(claims: Claims) -> Iterator[Table]:
    """Yield a table of the most confident errors of the last systems that have confidences, if there are any.

    Each system's errors are ranked separately, since the confidences of two systems may have different scales.
    """
    plan, items = claims.plan, claims.items.all_items
    confidence_columns = {
        system: column for system in plan.systems if (column := items.get_column_name("confidence", system))
    }
    systems = list(confidence_columns)[-_MAX_SYSTEM_COUNT:]
    rows, links = list[list[Text]](), list[Text]()
    for system in systems:
        errors = select_statuses(system, WRONG, UNLISTED)
        confidences = items.arrays[confidence_columns[system]].to_numpy(zero_copy_only=False)
        row_indices = np.flatnonzero(items.get_mask(errors) & ~np.isnan(confidences))
        order = np.argsort(-confidences[row_indices], kind="stable")
        row_indices = row_indices[order[: _MAX_ROW_COUNT // len(systems)]].tolist()
        table = build_item_table(claims, "mistakes", ("The most confident mistakes",), [system], row_indices)
        for row_index, (item, expected, answer, link) in zip(row_indices, table.rows, strict=True):
            confidence = UserText(f"{_CONFIDENCE_CONTEXT.normalize(Decimal(str(confidences[row_index]))):f}")
            system_name = wording.format_system_name(plan, system)
            rows.append([item, expected, (system_name,), answer[:-1] or answer, (confidence,), link])
        links.append(
            (Hyperlink(system.title, errors.build_link(_sort=f"-{confidence_columns[system]}"), items.count(errors)),)
        )
    if rows:
        head = [
            make_column_header("Item", 3),
            make_column_header("Expected", 1.6),
            make_column_header("System", 1.4),
            make_column_header("Its answer", 1.6),
        ]
        head += [make_column_header("Confidence"), make_column_header("Row")]
        systems_phrase = "each system" if len(systems) == len(confidence_columns) else "each of the last systems"
        note = format_text(
            "Only those of {}; others may tie with the last. See all, by confidence, of {}.",
            systems_phrase,
            join_with_and(links),
        )
        yield replace(table, head=head, rows=rows, note=note, is_collapsed=bool(plan.pairs))
