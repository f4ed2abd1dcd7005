"""Detect and merge result files, which hold both the expected answers and a system's predictions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.errors import EvalsiteError, Problem
from evalsite.loaders.requests import find_output_columns, get_output_column_name
from evalsite.matching.matchers import get_matcher
from evalsite.matching.normalization import serialize_answers
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.readers.source import Source, normalize_column_name
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.list_parser import parse_list
from evalsite.utils.sorting import get_sort_indices
from evalsite.utils.string_arrays import has_match, is_among, is_blank, to_numpy_mask

# These match normalized names. They omit `response`, `output` and `hypothesis`, which are often an item's input.
_PREDICTION_COLUMN_PATTERN = (
    r"(y|model|label)?(preds?|predicted|predictions?)(labels?|class|answer)?|yhat|guess|model(answer|output)"
)
_VERDICT_COLUMN_PATTERN = r"iscorrect|pass(ed)?|verdict|resolved|success"


def is_result_file(plan: Plan, sources: Sequence[Source]) -> bool:
    """Return whether the first of `sources`, the items file, has predictions for the first of `plan.systems`.

    Raise `EvalsiteError` if that is ambiguous, the other files have several systems, and `plan.baseline` is unset.
    """
    items, *others = sources
    output_column = get_output_column_name(plan, plan.systems[0])
    if normalize_column_name(output_column) == normalize_column_name(plan.columns.expected):
        return False
    # Without a header, a column's number does not imply its role unless every file has both roles.
    if not plan.header and not all(plan.columns.expected in source.columns for source in sources):
        return False
    names = _find_filled_output_columns(plan, sources, output_column)
    expected = plan.columns.expected
    has_same_layout = expected not in items.columns or all(expected in source.columns for source in others)
    has_long_table = plan.columns.system not in items.columns and plan.columns.system in sources[-1].columns
    has_several_systems = len(others) > 1 or has_long_table
    if not names:
        if has_same_layout and has_several_systems and not plan.baseline:
            _validate_no_unread_output(plan, items, others)
        return False
    if has_same_layout:
        return True
    if _is_placeholder_column(plan, items, names[0]):
        return False
    if has_several_systems and not plan.baseline:
        cause = f"has {format_value_list(names, 3)}, but not all the other files have expected answers"
        _raise_ambiguous_baseline(plan, items, cause, format_option("--baseline", plan.systems[0].name))
    return not has_several_systems or plan.baseline == plan.systems[0].name


def _find_filled_output_columns(plan: Plan, sources: Sequence[Source], output_column: str) -> list[str]:
    """Return the columns of the first of `sources` that hold `output_column`, except blank ones."""
    items = sources[0]
    names = find_output_columns(plan, items, output_column)
    is_prefix_match = output_column not in names and names != [plan.columns.predicted]
    # Unrelated columns may have the prefix, so require several that the next file has too.
    if is_prefix_match and not (len(names) > 1 and set(names) <= sources[1].columns.keys()):
        return []
    return [name for name in names if _has_any_value(items.columns[name])]


def _is_placeholder_column(plan: Plan, items: Source, name: str) -> bool:
    """Return whether the column `name` has a constant that no item expects, or letters instead of verdicts."""
    values = items.columns[name]
    if values.type != pa.string():
        return False
    if not get_matcher(plan).compares_answers:
        return bool(has_match(values, r"^\D?$").all())
    unique_values = set(pc.unique(values).to_pylist()) - {""}
    expected = serialize_answers(items.columns[plan.columns.expected])
    return len(unique_values) == 1 and not is_among(expected, unique_values).any()


def _validate_no_unread_output(plan: Plan, items: Source, others: Sequence[Source]) -> None:
    """Raise `EvalsiteError` if only `items` has an unused column whose name is that of predictions or verdicts."""
    compares_answers = get_matcher(plan).compares_answers
    pattern = _PREDICTION_COLUMN_PATTERN if compares_answers else _VERDICT_COLUMN_PATTERN
    shared_names = {name for source in others for name in source.unused_columns}
    for name in items.unused_columns:
        if name not in shared_names and re.fullmatch(pattern, normalize_column_name(name)):
            flag = "--predicted-column" if compares_answers else "--correct-column"
            columns = [name, *(get_output_column_name(plan, system) for system in plan.systems[1:])]
            cause = f"has {quote_value(name)} where the other files have {quote_value(columns[1])}"
            _raise_ambiguous_baseline(plan, items, cause, " ".join(format_option(flag, column) for column in columns))


def _raise_ambiguous_baseline(plan: Plan, items: Source, cause: str, system_options: str) -> NoReturn:
    next_system = plan.systems[1].name if len(plan.files) > 2 else "NAME"
    remedy = (
        f"If it is the baseline system, add {system_options}. "
        f"If it has only the items, add {format_option('--baseline', next_system)}."
    )
    cause = f"may be a result file or only the items: it {cause}"
    raise EvalsiteError(Problem(cause, remedy, items.file, code="ambiguous_baseline"))


def _has_any_value(values: pa.Array) -> bool:
    return not (is_blank(values).all() if values.type == pa.string() else values.null_count == len(values))


def add_items_from_result_files(
    plan: Plan, items: Source, sources: Iterable[Source], slice_fields: Sequence[str]
) -> Source:
    """Return `items` with the additional items of `sources`, sorted by ID.

    A source is skipped if it lacks the expected answers, the images or one of the `slice_fields` that `items` has.
    """
    id_column = plan.columns.id
    required_columns = {*slice_fields, plan.columns.expected, plan.images} & items.columns.keys()
    for source in (source for source in sources if required_columns <= source.columns.keys()):
        new_rows = np.flatnonzero(~to_numpy_mask(pc.is_in(source.columns[id_column], items.columns[id_column])))
        new_columns = source.take(new_rows).columns
        columns = {
            name: pa.concat_arrays([values, _convert_column(new_columns.get(name), values.type, len(new_rows))])
            for name, values in items.columns.items()
        }
        # The new items have no line number in the items file.
        positions = np.append(items.positions, np.zeros(len(new_rows), np.int32))
        items = replace(items, columns=columns, positions=positions)
    return items.take(get_sort_indices(items.columns[id_column]))


def _convert_column(values: pa.Array | None, data_type: pa.DataType, row_count: int) -> pa.Array:
    """Return `values` as `data_type`, or `row_count` blanks if they are None or cannot be converted."""
    if values is not None and values.type == data_type:
        return values
    if values is not None and values.type == pa.string() and pa.types.is_list(data_type):
        return pa.array([parse_list(text) or [text] for text in values.to_pylist()], data_type)
    return pa.repeat("", row_count) if data_type == pa.string() else pa.nulls(row_count, data_type)
