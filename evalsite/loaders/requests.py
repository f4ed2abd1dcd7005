"""Determine which columns to read from each of the plan's files.

A system's output is what is scored: its predicted labels, answers, class probabilities or verdicts.
"""

from pathlib import Path

from evalsite.errors import Problem, raise_if_problems
from evalsite.matching.matchers import get_matcher
from evalsite.plan.model import Plan, System
from evalsite.plan.values import CompositeName, get_name_parts
from evalsite.readers.source import ReadRequest, Source, has_prefix, normalize_column_name
from evalsite.utils.formatting import format_value_list, quote_value

DEFAULT_SLICE_FIELD = "source_group"
RESET_INDEX_COLUMN = "index"  # the name that pandas' `reset_index` gives to an unnamed index
ID_LIKE_COLUMNS = ("id", "idx", "uid", "qid", "guid", "sample_id", "example_id", "doc_id", "question_id", "image_id")


def get_output_column_name(plan: Plan, system: System) -> str:
    """Return the name that `plan` gives to the output column of `system`. It may be a prefix of probability columns."""
    columns = plan.columns
    if get_matcher(plan).compares_answers:
        return system.column or columns.probabilities or columns.predicted
    return system.column or columns.correct


def find_output_columns(plan: Plan, source: Source, name: str) -> list[str]:
    """Return the columns of `source` that hold the output `name`, which may be a prefix of probability columns."""
    if name in source.columns:
        return [name]
    columns = plan.columns
    if not columns.probabilities:
        return []
    reserved_names = (columns.id, columns.expected, columns.predicted, *plan.slice_fields, *_list_key_columns(plan))
    other_prefixes = [system.column for system in plan.systems if system.column and system.column != name]
    longer_prefixes = [prefix for prefix in other_prefixes if prefix.startswith(name)]
    probability_columns = [
        column
        for column in source.columns
        if has_prefix(column, [name]) and not has_prefix(column, longer_prefixes) and column not in reserved_names
    ]
    # A file may hold predicted labels although the other files hold probabilities.
    return probability_columns or [column for column in source.columns if column == columns.predicted]


def list_file_output_columns(plan: Plan, path: str, source: Source) -> list[str]:
    """Return the columns of `source`, the table of `path`, that hold the output of any system of `plan`."""
    names = (get_output_column_name(plan, system) for system in list_file_systems(plan, path))
    return list(dict.fromkeys(column for name in names for column in find_output_columns(plan, source, name)))


def list_file_systems(plan: Plan, path: str) -> list[System]:
    """Return the systems of `plan` whose outputs are in the file `path`."""
    return [system for system in plan.systems if (system.predictions or plan.items) == path]


def can_add_items(plan: Plan) -> bool:
    """Return whether later result files of `plan` may share items that the first, which is the items file, lacks."""
    return plan.common_items and len(plan.files) > 2 and bool(list_file_systems(plan, plan.items))


def build_request(plan: Plan, path: str, display_path: str) -> ReadRequest:
    """Return the columns and reader settings that `plan` requires for `path`. Messages call it `display_path`."""
    columns, systems = plan.columns, list_file_systems(plan, path)
    is_items_file = path == plan.items
    output_columns = [get_output_column_name(plan, system) for system in systems]
    scored_columns = [columns.expected, *output_columns] if is_items_file else output_columns
    numeric_columns = [columns.confidence] if columns.confidence else []
    if columns.probabilities or plan.threshold is not None:
        numeric_columns += output_columns
    text_columns = (*plan.slice_fields, *plan.show, *_list_key_columns(plan))
    return ReadRequest(
        file=display_path,
        id_column=next((system.id_column for system in systems if system.id_column), columns.id),
        value_column=scored_columns[0],
        scored_columns=tuple(scored_columns),
        other_columns=tuple(_list_auxiliary_columns(plan, path, output_columns)),
        answers_column=columns.expected if is_items_file else None,
        numeric_columns=tuple(name for name in numeric_columns if name not in text_columns),
        probability_prefixes=tuple(output_columns) if columns.probabilities else (),
        image_column=plan.images,
        encoding=_get_encoding(plan, path),
        has_header=plan.header,
        is_joined_by_position=plan.join == "position",
        missing_values=plan.missing_values if systems else (*plan.missing_values, *plan.ignore_labels),
    )


def _list_auxiliary_columns(plan: Plan, path: str, output_columns: list[str]) -> list[str]:
    """Return the columns to read from `path` other than the IDs, `output_columns` and the items' expected answers."""
    columns = plan.columns
    names = [*plan.show, *_list_key_columns(plan), *filter(None, [columns.confidence])]
    if not get_matcher(plan).compares_answers or columns.probabilities:
        names.append(columns.predicted)
    if path != plan.items and normalize_column_name(columns.expected) not in map(normalize_column_name, output_columns):
        names.append(columns.expected)  # to compare with that of the items file
    if path == plan.items or can_add_items(plan):
        names += [plan.images] if plan.images else []
        names += [*plan.slice_fields, DEFAULT_SLICE_FIELD] if plan.slice_field is None else plan.slice_fields
    if plan.join == "position":  # only to validate that the files have the same row order
        names += ID_LIKE_COLUMNS
    return names


def _list_key_columns(plan: Plan) -> list[str]:
    """Return the columns that are read only to build composite IDs, to name systems or to filter rows."""
    id_columns = (plan.columns.id, *(system.id_column for system in plan.systems))
    id_parts = [part for name in id_columns if isinstance(name, CompositeName) for part in name.parts]
    return [*id_parts, *get_name_parts(plan.columns.system), *plan.where]


def _get_encoding(plan: Plan, path: str) -> str:
    if isinstance(plan.encoding, str):
        return plan.encoding
    return plan.encoding.get(path) or plan.encoding.get(Path(path).name, "utf-8")


def validate_encoding_files(plan: Plan) -> None:
    """Raise `EvalsiteError` if a key of `plan.encoding` is neither the path nor the name of an input file."""
    if isinstance(plan.encoding, str):
        return
    file_names = {*plan.files, *(Path(path).name for path in plan.files)}
    unknown_names = [name for name in plan.encoding if name not in file_names]
    causes = [f"an encoding is specified for {quote_value(name)}, which is not an input file" for name in unknown_names]
    raise_if_problems(
        [
            Problem(cause, f"The input files are {format_value_list(plan.files)}.", code="unused_option")
            for cause in causes
        ]
    )
