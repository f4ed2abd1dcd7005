"""Load class probabilities into a matrix from prefixed columns, or from one column of lists, objects or numbers."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalsite.errors import EvalsiteError, Problem
from evalsite.loaders.positive_label import resolve_binary_labels
from evalsite.loaders.requests import find_output_columns
from evalsite.matching.lookalikes import DIGITS_BY_TRUTH_VALUE
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.readers.nested_fields import is_list_array
from evalsite.readers.numbers import parse_numbers
from evalsite.readers.source import Source, normalize_column_name
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import Mask, has_match, is_blank, sort_naturally, to_numpy_mask

FloatMatrix = NDArray[np.floating]
_MAX_ROW_SUM = 1.05  # allows for rounded probabilities
_SPARK_VECTOR_FIELDS = ["type", "size", "indices", "values"]
_RANKING_SAMPLE_ROW_COUNT = 1000
_MIN_RANKED_ROW_COUNT = 20  # fewer rows may all be in descending order by chance


class ProbabilityMatrix(NamedTuple):
    """The class probabilities of each row of a table."""

    labels: list[str]
    values: FloatMatrix  # a column for each label, or a single column for the second of two labels
    is_absent: Mask  # True for a row without probabilities


def load_probability_matrix(plan: Plan, items: Source, source: Source, column: str) -> ProbabilityMatrix:
    """Return the probabilities in `column` of `source`, or in the columns that have `column` as a prefix.

    Labels that `source` does not name come from `plan.labels` or `items`. Raise `EvalsiteError` if they are ambiguous.
    """
    values = parse_nested_values(source.columns[column]) if column in source.columns else None
    if values is None:
        labels, matrix = _load_prefixed_columns(plan, items, source, column)
        _validate_no_omitted_column(plan, items, source, column, labels, matrix)
    elif is_list_array(values):
        labels, matrix = _load_lists(plan, items, source, column, values)
    elif pa.types.is_struct(values.type):
        labels = values.type.names
        matrix = _load_objects(values)
    else:
        numbers = parse_numbers(values)
        labels = resolve_binary_labels(plan, items, source, column, numbers, _list_expected_labels(plan, items))
        return ProbabilityMatrix(labels, _build_matrix([numbers]), to_numpy_mask(numbers.is_null()))
    if not labels:
        cause, remedy = f"{quote_value(column)} contains no probabilities", f"Check {format_option('--probabilities')}."
        raise EvalsiteError(Problem(cause, remedy, source.file, code="no_probabilities"))
    return ProbabilityMatrix(labels, matrix, _get_empty_row_mask(matrix))


def _get_empty_row_mask(matrix: FloatMatrix) -> Mask:
    """Return which rows hold only zeros and NaN. Their argmax would wrongly predict the first label."""
    return np.asarray(~(np.fmax.reduce(matrix, axis=1) > 0) & ~(np.fmin.reduce(matrix, axis=1) < 0))


def _get_incomplete_row_mask(matrix: FloatMatrix) -> Mask:
    """Return the non-empty rows whose remainder to a sum of 1 exceeds their maximum, so could change the argmax."""
    maxima = matrix.max(axis=1, initial=0)
    return np.asarray((maxima > 0) & (matrix.min(axis=1, initial=0) >= 0) & (1 - matrix.sum(axis=1) > maxima))


def _build_matrix(columns: Sequence[pa.Array]) -> FloatMatrix:
    return np.array([column.to_numpy(zero_copy_only=False) for column in columns], float).T


def _list_expected_labels(plan: Plan, items: Source) -> list[str]:
    values = items.columns[plan.columns.expected]
    values = values.flatten() if is_list_array(values) else values
    return sort_naturally(set(pc.unique(values).to_pylist()) - {"", *plan.ignore_labels})


def parse_nested_values(values: pa.Array) -> pa.Array:
    """Convert Spark vectors, maps, and lists or objects written as text (as in CSV) to lists or structs."""
    if pa.types.is_struct(values.type) and values.type.names == _SPARK_VECTOR_FIELDS:
        return pc.struct_field(values, "values")
    if pa.types.is_map(values.type):
        return pa.array([row and {str(label): number for label, number in row} for row in values.to_pylist()])
    if values.type != pa.string():
        return values
    text = pc.if_else(is_blank(values), None, values)
    if has_match(values, r"^\[").any():
        numbers = pc.utf8_trim(pc.replace_substring_regex(text, r"[\[\],\s]+", " "), " ")
        return pc.split_pattern(pc.if_else(pc.equal(numbers, ""), None, numbers), " ")
    if has_match(values, r"^\{").any():
        return pa.array([_parse_object(cell) if cell else None for cell in values.to_pylist()])
    return values


def _parse_object(cell: str) -> dict[str, float | None]:
    """Parse `cell` as a JSON object or a Python dict. On failure, return infinity, so that the row is reported."""
    for parse in (json.loads, lambda text: ast.literal_eval(re.sub(r": nan\b", ": None", text))):
        with suppress(ValueError, SyntaxError, TypeError, AttributeError, RecursionError):
            return {str(label): None if number is None else float(number or 0) for label, number in parse(cell).items()}
    return {"": float("inf")}


def _load_objects(objects: pa.Array) -> FloatMatrix:
    """Return a column for each key of `objects`. An omitted key is 0, since a row may have only its top k labels.

    Arrow stores a null value as an omitted key. If most rows have every key, a null that could be the maximum is NaN.
    """
    fields = [parse_numbers(field) for field in objects.flatten()]
    matrix = _build_matrix([field.fill_null(0) for field in fields])
    if fields:
        has_null = np.any([to_numpy_mask(field.is_null()) for field in fields], axis=0)
        if np.count_nonzero(~has_null) >= np.count_nonzero(has_null & ~_get_empty_row_mask(matrix)):
            rows = np.flatnonzero(has_null & _get_incomplete_row_mask(matrix))
            matrix[rows] = _build_matrix([field.take(rows) for field in fields])
    return matrix


def _validate_no_omitted_column(
    plan: Plan, items: Source, source: Source, prefix: str, labels: list[str], matrix: FloatMatrix
) -> None:
    """Raise `EvalsiteError` if an expected label is not in `labels`, and a row of `matrix` sums to well under 1."""
    class_names = {str(code): name for code, name in enumerate(items.class_names.get(plan.columns.expected, ()))}
    normalized_labels = set(map(normalize_column_name, labels))
    expected_labels = _list_expected_labels(plan, items)
    omitted_labels = [
        label
        for label in expected_labels
        if normalized_labels.isdisjoint(map(normalize_column_name, (label, class_names.get(label, label))))
    ]
    if 0 < len(omitted_labels) < len(expected_labels):  # if none has a column, the labels may be renamed later
        source.raise_for_rows(
            _get_incomplete_row_mask(matrix),
            lambda row: (
                f"the probabilities sum to {matrix[row].sum():g}, and no column with the prefix {quote_value(prefix)} "
                f"is for the expected {format_value_list(omitted_labels, 4)}"
            ),
            f"Name its column {quote_value(prefix + omitted_labels[0])}, or add one of zeros if the system lacks it.",
            code="probability_count_mismatch",
        )


def _load_prefixed_columns(plan: Plan, items: Source, source: Source, prefix: str) -> tuple[list[str], FloatMatrix]:
    names = find_output_columns(plan, source, prefix)
    if len(names) < 2:
        cause = f"only one column matches the probability prefix {quote_value(prefix)}: {format_value_list(names)}"
        remedy = f"Specify the full column name: {format_option('--probabilities', names[0])}"
        raise EvalsiteError(Problem(cause, remedy, source.file, code="ambiguous_probability_columns"))
    labels = [re.sub(r"^[_.: ]", "", name[len(prefix) :]) for name in names]
    matrix = _build_matrix([parse_numbers(source.columns[name]) for name in names])
    # An unrelated column, such as p_value, may have the prefix. It is a class only if the row sums stay at most 1.
    is_known_label = np.isin(labels, plan.labels or _list_expected_labels(plan, items))
    if is_known_label.all() or is_known_label.sum() < 2:
        return labels, matrix
    is_present = ~_get_empty_row_mask(matrix[:, is_known_label])
    if (matrix[is_present].sum(axis=1) <= _MAX_ROW_SUM).all():
        return labels, matrix
    if not plan.labels and not (abs(matrix[is_present][:, is_known_label].sum(axis=1) - 1) <= _MAX_ROW_SUM - 1).all():
        unknown_names = format_value_list(list(compress(names, ~is_known_label)))
        cause = f"{unknown_names} may not be a class, since the probabilities sum to more than 1"
        remedy = f"Declare the classes with {format_option('--labels')}."
        raise EvalsiteError(Problem(cause, remedy, source.file, code="ambiguous_probability_columns"))
    return list(compress(labels, is_known_label)), matrix[:, is_known_label]


def _load_lists(
    plan: Plan, items: Source, source: Source, column: str, lists: pa.Array
) -> tuple[list[str], FloatMatrix]:
    if pa.types.is_struct(lists.type.value_type):
        cause, remedy = f"{quote_value(column)} contains a list of records", _format_ranking_remedy(f"{column}.0.label")
        raise EvalsiteError(Problem(cause, remedy, source.file, code="ranked_probabilities"))
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    is_absent = lengths == 0
    most_common_length = int(np.bincount(lengths[~is_absent], minlength=1).argmax())
    labels = list(plan.labels or map(str, range(most_common_length)))
    source.raise_for_rows(
        ~is_absent & (lengths != len(labels)),
        lambda row: f"{quote_value(column)} has {lengths[row]:,} probabilities, for {len(labels):,} labels",
        "Each row must have one probability per label.",
        code="probability_count_mismatch",
    )
    if not plan.labels and plan.columns.expected not in items.class_names:
        labels = _match_index_labels(source, labels, _list_expected_labels(plan, items))
    elements = lists.flatten()
    numbers = (elements if pa.types.is_floating(elements.type) else parse_numbers(elements)).to_numpy(
        zero_copy_only=False
    )
    present_rows = numbers.reshape(-1, max(len(labels), 1))
    _validate_not_ranked(source, column, present_rows)
    if not is_absent.any():
        return labels, present_rows
    matrix = np.zeros((len(lists), len(labels)), numbers.dtype)
    matrix[~is_absent] = present_rows if labels else 0
    return labels, matrix


def _match_index_labels(source: Source, index_labels: list[str], expected_labels: list[str]) -> list[str]:
    """Return `index_labels` ("0", "1", ...) in the notation of `expected_labels`, which must all be such indices."""
    remedy = f"List the labels in the order of the probabilities with {format_option('--labels')}."
    are_numeric = all(
        re.fullmatch(r"-?\d+(\.0)?", label) or label.lower() in DIGITS_BY_TRUTH_VALUE for label in expected_labels
    )
    if index_labels and not are_numeric:
        cause = f"the order of the probabilities is unknown for the labels {format_value_list(expected_labels, 4)}"
        raise EvalsiteError(Problem(cause, remedy, source.file, code="unknown_label_order"))
    if not {DIGITS_BY_TRUTH_VALUE.get(label.lower(), label.removesuffix(".0")) for label in expected_labels} <= set(
        index_labels
    ):
        cause = (
            f"has probabilities for 0 to {len(index_labels) - 1}, "
            f"but the items expect {format_value_list(expected_labels, 8)}"
        )
        raise EvalsiteError(Problem(cause, remedy, source.file, code="unknown_label_order"))
    if expected_labels and all(label.endswith(".0") for label in expected_labels):
        return [f"{label}.0" for label in index_labels]
    return index_labels


def _validate_not_ranked(source: Source, column: str, matrix: FloatMatrix) -> None:
    """Raise if the rows of `matrix` are sorted by probability, not by label.

    Hugging Face's pipelines sort each row, and list its labels in another column.
    """
    has_label_lists = any(normalize_column_name(name).endswith(("labels", "classes")) for name in source.unused_columns)
    sample = matrix[:_RANKING_SAMPLE_ROW_COUNT]
    sample = sample[~_get_empty_row_mask(sample)]
    may_be_ranked = has_label_lists or (len(sample) >= _MIN_RANKED_ROW_COUNT and matrix.shape[1] > 2)
    if may_be_ranked and (np.diff(sample) <= 0).all() and (sample != sample[:1]).any():
        cause = f"each row of {quote_value(column)} is sorted by descending probability, not by label"
        raise EvalsiteError(
            Problem(cause, _format_ranking_remedy("labels.0"), source.file, code="ranked_probabilities")
        )


def _format_ranking_remedy(example_column: str) -> str:
    return (
        f"Specify the top label with {format_option('--predicted-column')}, as in {example_column}, "
        f"and its score with {format_option('--confidence-column')}."
    )
