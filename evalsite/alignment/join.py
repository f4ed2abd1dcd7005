"""Validate item IDs, and join predictions to items by ID. Every table here is already sorted by ID."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.errors import EvalsiteError, Problem, run_collecting_errors
from evalsite.matching import lookalikes
from evalsite.plan.options import format_option
from evalsite.readers.source import Source
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import is_among, is_blank, to_numpy_mask


def validate_ids(source: Source, id_column: str) -> None:
    """Raise `EvalsiteError` if `id_column` of `source`, which is sorted by it, has a blank or duplicate ID."""
    ids = source.columns[id_column]
    if len(ids) == 0:
        return
    is_blank_id = is_blank(ids)
    is_duplicate = np.append(False, to_numpy_mask(pc.equal(ids[1:], ids[:-1]))) & ~is_blank_id

    def describe_duplicate(row: int) -> str:
        first_row = pc.index(ids, ids[row]).as_py()
        return (
            f"duplicate ID {quote_value(source.get_cell_text(id_column, row))}, "
            f"also on {source.unit} {source.get_line_number(first_row)}"
        )

    differs_from_previous = np.zeros(len(ids), bool)
    if is_duplicate.any():
        for values in (values for values in source.columns.values() if values.type == pa.string()):
            differs_from_previous[1:] |= to_numpy_mask(pc.not_equal(values[1:], values[:-1]))
    duplicate_remedy = "Keep one row for each ID."
    if (is_duplicate & differs_from_previous).any() or source.unused_columns:
        duplicate_remedy = (
            "The rows may differ. Use a unique ID for each item, "
            f"or specify the column that identifies the system with {format_option('--system-column')}."
        )
    blank_remedy = "Add the ID, or delete the row."
    run_collecting_errors(
        lambda: source.raise_for_rows(is_blank_id, lambda _: "the ID is blank", blank_remedy, code="blank_id"),
        lambda: source.raise_for_rows(is_duplicate, describe_duplicate, duplicate_remedy, code="duplicate_id"),
    )


def join_by_id(items: Source, predictions: Source, id_column: str) -> pa.Array | None:
    """Return the row in `predictions` of each of `items`, or null; or None if their `id_column` is identical.

    Raise `EvalsiteError` if `predictions` has rows, but no ID in common with `items`.
    """
    item_ids, prediction_ids = items.columns[id_column], predictions.columns[id_column]
    if item_ids.equals(prediction_ids):
        return None
    rows = pc.index_in(item_ids, prediction_ids)
    if rows.null_count == len(item_ids) and len(prediction_ids):
        cause = (
            f"no ID in common with {items.file}: this file has {format_value_list(prediction_ids[:3].to_pylist())}, "
            f"and {items.file} has {format_value_list(item_ids[:3].to_pylist())}"
        )
        option = format_option("--id-column")
        remedy = f"Use identical IDs in both files (007 is not 7, and 7.0 is not 7), or check {option}."
        raise EvalsiteError(Problem(cause, remedy, predictions.file, code="no_common_ids"))
    return rows


def validate_prediction_ids(
    items: Source, predictions: Source, rows: pa.Array, id_column: str, are_left_out: bool
) -> None:
    """Raise `EvalsiteError` if `id_column` of `predictions` has IDs that `items` lacks. `rows` is from `join_by_id`.

    If `are_left_out`, the plan excludes such rows, so raise only for another spelling of an unmatched item's ID.
    """
    ids = predictions.columns[id_column]
    # Only the first row of each ID is a candidate, since `validate_ids` reports duplicates and blanks.
    is_unknown = np.append(True, to_numpy_mask(pc.not_equal(ids[1:], ids[:-1])))[: len(ids)] & ~is_blank(ids)
    is_unknown[rows.drop_null().to_numpy()] = False
    if not is_unknown.any():
        return
    # Excluding a row with a misspelled ID, and counting its item as missing, would lose a prediction.
    lookalike_by_id = lookalikes.find_lookalikes(
        ids.filter(is_unknown), items.columns[id_column].filter(rows.is_null())
    )

    def describe_unknown_id(row: int) -> str:
        return f"the ID {quote_value(predictions.get_cell_text(id_column, row))} is not in {items.file}"

    def describe_misspelled_id(row: int) -> str:
        item_id = lookalike_by_id[predictions.get_cell_text(id_column, row)].value
        return f"{describe_unknown_id(row)}, but {quote_value(item_id)} is"

    remedy = "Use identical IDs in both files. IDs are compared as text: 007 is not 7."
    predictions.raise_for_rows(is_among(ids, lookalike_by_id), describe_misspelled_id, remedy, code="misspelled_id")
    if not are_left_out:
        remedy = (
            "Add the item, or delete the prediction. "
            f"If the test set has changed, exclude such rows with {format_option('--items', 'common')}."
        )
        predictions.raise_for_rows(is_unknown, describe_unknown_id, remedy, code="unknown_id")
