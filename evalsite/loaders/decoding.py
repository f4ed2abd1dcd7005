"""Decode the values of each table: missing values to blanks, one-hot rows to codes, and probabilities to labels."""

from dataclasses import replace

import pyarrow as pa

from evalsite.errors import EvalsiteError, Problem
from evalsite.loaders.label_codes import decode_expected_labels
from evalsite.loaders.missing_values import clear_missing_probability_rows, clear_missing_values
from evalsite.loaders.probabilities import has_probabilities, predict_labels_from_probabilities
from evalsite.loaders.requests import (
    DEFAULT_SLICE_FIELD,
    get_output_column_name,
    list_file_output_columns,
    list_file_systems,
)
from evalsite.plan.model import Plan
from evalsite.readers.nested_fields import is_list_array
from evalsite.readers.numbers import parse_numeric_column
from evalsite.readers.source import Source, has_prefix
from evalsite.utils.concurrency import map_in_threads
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import has_match, is_among

_SAMPLE_ROW_COUNT = 100


def decode_tables(plan: Plan, tables: dict[str, Source]) -> tuple[dict[str, Source], tuple[str, ...]]:
    """Return the decoded `tables` by path, and the values of `plan.missing_values` that occur in none of them.

    The entries of `tables` are overwritten with intermediate results, so that the original columns are freed.
    """
    output_columns = {path: list_file_output_columns(plan, path, source) for path, source in tables.items()}
    samples = [tables[path].columns[name][:_SAMPLE_ROW_COUNT] for path in tables for name in output_columns[path]]
    has_list_predictions = not plan.columns.probabilities and any(
        sample.type == pa.string() and has_match(sample, r"^\[").any() for sample in samples
    )
    is_zero_based = any(is_list_array(s) or (s.type == pa.string() and is_among(s, ["0"]).any()) for s in samples)
    matched_values = set[str]()
    for path, source in tables.items():
        numeric_columns = [name for name in (plan.columns.confidence, *plan.bins) if name and name in source.columns]
        source, values = clear_missing_values(source, [*output_columns[path], *numeric_columns], plan.missing_values)
        matched_values |= values
        nested_columns = [name for name in output_columns[path] if has_probabilities(plan, source, name)]
        source, values = clear_missing_probability_rows(source, nested_columns, plan.missing_values)
        matched_values |= values
        if plan.columns.expected not in output_columns[path]:
            source = decode_expected_labels(plan, source, has_list_predictions, is_zero_based)
        tables[path] = source
    decoded = map_in_threads(lambda path: _decode_outputs(plan, tables[plan.items], path, tables[path]), plan.files)
    absent_values = tuple(value for value in plan.missing_values if value not in matched_values)
    return dict(zip(plan.files, decoded, strict=True)), absent_values


def _decode_outputs(plan: Plan, items: Source, path: str, source: Source) -> Source:
    """Return `source` with one output column for each system in `path`, and with their confidences.

    Probability columns are dropped once they have given the labels, since they may be many.
    """
    columns = plan.columns
    output_names = tuple(
        dict.fromkeys(get_output_column_name(plan, system) for system in list_file_systems(plan, path))
    )
    outputs, confidences, positive_label = {}, {}, None
    for name in output_names:
        if has_probabilities(plan, source, name):
            outputs[name], confidences[name], positive_label = predict_labels_from_probabilities(
                plan, items, source, name
            )
        elif name not in source.columns:  # this file holds labels, while others hold probabilities
            outputs[name] = source.columns[columns.predicted]
        elif columns.confidence in source.columns:
            if len(output_names) > 1:
                cause = f"contains several systems, but only one confidence column, {quote_value(columns.confidence)}"
                remedy = "Use a separate file for each system."
                raise EvalsiteError(Problem(cause, remedy, source.file, code="ambiguous_confidence_column"))
            confidences[name] = parse_numeric_column(source, columns.confidence)
    used_names = {columns.id, columns.expected, columns.system, DEFAULT_SLICE_FIELD, plan.images}
    used_names.update(plan.slice_fields, plan.show)
    prefixes = output_names if columns.probabilities else ()
    kept_columns = {
        name: values for name, values in source.columns.items() if name in used_names or not has_prefix(name, prefixes)
    }
    source = replace(source, columns=kept_columns | outputs, positive_label=positive_label)
    return replace(source, confidences=confidences)
