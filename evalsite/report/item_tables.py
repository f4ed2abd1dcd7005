"""Tables with one row per item."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from evalsite.dataset.columns import EXPECTED_COLUMN, ID_COLUMN, MISSING
from evalsite.dataset.selection import ALL_ITEMS
from evalsite.matching.normalization import deserialize_answers
from evalsite.measures.claims import Claim, Claims
from evalsite.plan.model import System
from evalsite.report import wording
from evalsite.report.blocks import (
    Hyperlink,
    Table,
    Text,
    Thumbnail,
    UserText,
    format_aside,
    format_text,
    join_texts,
    make_column_header,
)
from evalsite.utils.formatting import truncate_text

# In characters.
_MAX_ID_LENGTH = 64
_MAX_SHORT_ID_LENGTH = 16  # longer IDs need a wider column
_MAX_ITEM_TEXT_LENGTH = 160
_MAX_ANSWER_LENGTH = 100

_MAX_ACCEPTED_ANSWER_COUNT = 3


def get_first_row_indices(claims: Claims, claim: Claim, max_count: int) -> list[int]:
    """Return the indices of the first `max_count` rows that the link of `claim` selects."""
    return list(np.flatnonzero(claims.items.all_items.get_mask(claim.linked_selection))[:max_count].tolist())


def format_item_id(item_id: str) -> UserText:
    """Return `item_id` truncated, as code."""
    return UserText(truncate_text(item_id, _MAX_ID_LENGTH), "code")


def build_item_table(
    claims: Claims, name: str, caption: Text, systems: Sequence[System], row_indices: list[int]
) -> Table:
    """Return a table of the items at `row_indices`, with the shortcode argument `name` and `caption`.

    Its columns are the item, the expected answer, the prediction of each of `systems`, and a link to the evidence page.
    """
    plan, items = claims.plan, claims.items.all_items
    text_columns = [
        column.name for column in items.schema if column.role == "shown" and column.kind == "text" and not column.system
    ][:1]
    image_column = items.get_column_name("image")

    def build_item_cell(row_index: int) -> Text:
        item_id = format_item_id(items.get_cell_text(ID_COLUMN, row_index))
        texts = [
            UserText(truncate_text(" ".join(value.split()), _MAX_ITEM_TEXT_LENGTH))
            for column in text_columns
            if (value := items.get_cell_text(column, row_index))
        ]
        cell: Text = (texts[0], format_aside("{}", item_id)) if texts else (item_id,)
        path = items.get_cell_text(image_column, row_index) if image_column else ""
        return (Thumbnail(path, f"Image of item {item_id.text}"), *cell) if path else cell

    def build_answer_cell(column: str, row_index: int) -> Text:
        value = items.get_cell_text(column, row_index)
        values = deserialize_answers(value) if column == EXPECTED_COLUMN and not items.labels else [value]
        names = [
            UserText(truncate_text(" ".join(plan.label_names.get(answer, answer).split()), _MAX_ANSWER_LENGTH))
            for answer in values
            if answer
        ]
        if len(names) > _MAX_ACCEPTED_ANSWER_COUNT:
            names[_MAX_ACCEPTED_ANSWER_COUNT:] = [UserText("others", "marked")]
        return join_texts(((name,) for name in names), format_text(" {} ", UserText("or", "marked")))

    def build_prediction_cell(system: System, row_index: int) -> Text:
        status = items.get_cell_text(system.get_column_name("status"), row_index)
        text = build_answer_cell(system.get_column_name("label"), row_index)
        if text:
            return (*text, format_aside(status))
        return (UserText(wording.NO_PREDICTION, "marked"),) if status == MISSING else (status,)

    def build_link_cell(row_index: int) -> Text:
        return (Hyperlink("open", ALL_ITEMS.filter(ID_COLUMN, items.get_cell_text(ID_COLUMN, row_index)).link, 1),)

    if text_columns:
        item_column_width: float = 10 if items.labels else 6  # label columns are narrower than free-text columns
    else:
        has_long_id = any(
            len(items.get_cell_text(ID_COLUMN, row_index)) > _MAX_SHORT_ID_LENGTH for row_index in row_indices
        )
        item_column_width = 6 if image_column or has_long_id else 2.2
    system_headers = [make_column_header(wording.format_system_name(plan, system), 3.2) for system in systems]
    head = [
        make_column_header("Item", item_column_width),
        make_column_header("Expected", 3.2),
        *system_headers,
        make_column_header("Row"),
    ]
    cells = [
        [
            build_item_cell(row_index),
            build_answer_cell(EXPECTED_COLUMN, row_index),
            *(build_prediction_cell(system, row_index) for system in systems),
            build_link_cell(row_index),
        ]
        for row_index in row_indices
    ]
    return Table(name=name, caption=caption, head=head, rows=cells)


def drop_empty_columns(table: Table) -> Table:
    """Return `table` without the columns whose cells are all empty, as the expected answers are beside verdicts."""
    is_used = [any(column) for column in zip(*table.rows, strict=True)] or [True] * len(table.head)
    rows = [list(compress(row, is_used)) for row in table.rows]
    return replace(table, head=list(compress(table.head, is_used)), rows=rows)
