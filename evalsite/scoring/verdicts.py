"""Verdicts and scores that the inputs give."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.alignment.predictions import Predictions
from evalsite.errors import raise_if_problems
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.readers.numbers import parse_numeric_column
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import Mask, apply_recoding, has_match, is_among, is_blank

_PASSING_VERDICTS = ["true", "1", "1.0", "yes", "pass", "passed", "correct"]
_FAILING_VERDICTS = ["false", "0", "0.0", "no", "fail", "failed", "incorrect"]


def parse_verdicts(plan: Plan, predictions: Predictions) -> tuple[Mask, Mask]:
    """Return which items of `predictions` passed, and which have no verdict. Raise for any other spelling."""
    source, verdicts = predictions.source, pc.ascii_lower(predictions.text)
    has_passed, is_missing = is_among(verdicts, _PASSING_VERDICTS), is_blank(verdicts)
    is_invalid = ~(has_passed | is_missing | is_among(verdicts, _FAILING_VERDICTS))

    def describe_row(row: int) -> str:
        item_id, verdict = (
            quote_value(source.get_cell_text(name, row)) for name in (plan.columns.id, predictions.output_column)
        )
        return f"item {item_id} has the verdict {verdict}"

    remedy = "Valid verdicts are true or false, 1 or 0, yes or no, pass or fail, and blank for a missing verdict."
    remedy += f" If it is a failure code, declare it with {format_option('--missing-value')}."
    if has_match(verdicts.filter(is_invalid), r"^-?[\d.]+$").any():
        remedy += f" For scores, set the minimum correct score with {format_option('--threshold')}."
    raise_if_problems(predictions.describe_rows(is_invalid, describe_row, remedy, code="invalid_verdict"))
    return has_passed, is_missing


def get_verdict_word_mask(values: pa.Array) -> Mask:
    """Return which of `values` are verdicts other than 0 and 1."""
    if values.type != pa.string():
        return np.zeros(len(values), bool)
    words = [verdict for verdict in (*_PASSING_VERDICTS, *_FAILING_VERDICTS) if verdict.isalpha()]
    return is_among(pc.ascii_lower(values), words)


def parse_scores(predictions: Predictions) -> pa.Array:
    """Return each item's score in `predictions`, or null. A verdict among scores is 1 or 0."""
    values = predictions.source.columns[predictions.output_column]
    if values.type == pa.string():
        words = pc.ascii_lower(values)
        values = pc.if_else(is_among(words, _FAILING_VERDICTS), "0", values)
        values = pc.if_else(is_among(words, _PASSING_VERDICTS), "1", values)
    scores = parse_numeric_column(predictions.source, predictions.output_column, values)
    return scores if predictions.source_rows is None else scores.take(predictions.source_rows)


def get_answer_texts(plan: Plan, predictions: Predictions) -> pa.Array:
    """Return the answers that the verdicts of `predictions` are about, or blanks.

    In a table with a column of verdicts for each system, a single column of answers belongs to none of them.
    """
    system, name = predictions.system, plan.columns.predicted
    verdict_columns = {other.column for other in plan.systems if other.predictions == system.predictions}
    if name in predictions.source.columns and name != predictions.output_column and len(verdict_columns) == 1:
        return apply_recoding(predictions.get_column(name), system.rename)
    return pa.repeat("", len(predictions.text))
