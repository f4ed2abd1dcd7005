"""Report the columns that the plan requires and the input files lack, with the option that names each."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from evalsite.errors import EvalsiteError, Problem, raise_if_problems
from evalsite.loaders.column_roles import ValueRole, suggest_column
from evalsite.loaders.requests import ID_LIKE_COLUMNS, find_output_columns, get_output_column_name, list_file_systems
from evalsite.matching.matchers import get_matcher
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.plan.values import get_name_parts
from evalsite.readers.source import INDEX_COLUMN, ReadRequest, Source, normalize_column_name
from evalsite.utils.formatting import format_suggestion, format_value_list, quote_value

_DEFAULT_ID_COLUMN = "item_id"
_MIN_ID_SIMILARITY = 0.4
_MAX_LISTED_COLUMNS = 20


class _Requirement(NamedTuple):
    """The reason why a column is required."""

    option: str  # the formatted option that names the column
    role: ValueRole | None = None


def validate_required_columns(plan: Plan, path: str, request: ReadRequest, source: Source) -> None:
    """Raise `EvalsiteError` if `source`, which `request` read from `path`, lacks a column that `plan` requires."""
    file_columns = [name for name in (*source.columns, *source.unused_columns) if name != INDEX_COLUMN]
    if not file_columns:
        remedy = "A file must have a header, then one row per item."
        raise EvalsiteError(Problem("is empty", remedy, source.file, code="empty_file"))
    requirements: dict[str, _Requirement] = {}
    has_custom_id = request.id_column != _DEFAULT_ID_COLUMN and not request.is_joined_by_position
    if has_custom_id and len(file_columns) > 1 and request.id_column not in source.columns:
        requirements |= dict.fromkeys(get_name_parts(request.id_column), _Requirement(_format_id_options(source)))
    system_parts = get_name_parts(plan.columns.system)
    if any(part in source.columns for part in system_parts) and list_file_systems(plan, path):
        requirements |= dict.fromkeys(system_parts, _Requirement(format_option("--system-column")))
    if path == plan.items:
        requirements |= _get_item_requirements(plan)
    requirements |= _get_output_requirements(plan, path, source)
    problems = []
    for name, (option, role) in requirements.items():
        if name in source.columns:
            continue
        hint = suggest_column(name, role, source.unused_columns)
        if role != "expected" or not hint:
            hint = _suggest_likely_cause(plan, path, name, file_columns) or hint
        remedy = f"{hint}Specify the column with {option}."
        if plan.header and len(file_columns) == 1:
            options = f"{format_option('--no-header')} and {format_option('--join', 'position')}"
            remedy += f" Only if {quote_value(file_columns[0])} is a value, not a column name, add {options}."
        cause = f"has no column {quote_value(name)}; it has {format_value_list(file_columns, _MAX_LISTED_COLUMNS)}"
        problems.append(Problem(cause, remedy, source.file, code="missing_column"))
    raise_if_problems(problems)


def _get_item_requirements(plan: Plan) -> dict[str, _Requirement]:
    """Return the requirements of the items file, by column name."""
    requirements = {}
    if get_matcher(plan).compares_answers or "expected" in plan.columns.model_fields_set:
        requirements[plan.columns.expected] = _Requirement(format_option("--expected-column"), "expected")
    for name in plan.slice_fields:
        requirements[name] = _Requirement(f"{format_option('--slice')} or {format_option('--bins')}")
    if plan.images:
        requirements[plan.images] = _Requirement(format_option("--image"))
    return requirements


def _get_output_requirements(plan: Plan, path: str, source: Source) -> dict[str, _Requirement]:
    """Return the requirements of the systems in `path`, by column name, except outputs that `source` has."""
    columns, has_verdicts = plan.columns, not get_matcher(plan).compares_answers
    prediction_requirement = _Requirement(format_option("--predicted-column"), "predicted")
    if has_verdicts:
        option, role = _Requirement(format_option("--correct-column"), "correct")
    else:
        option, role = (
            _Requirement(format_option("--probabilities")) if columns.probabilities else prediction_requirement
        )
    requirements = {}
    for system in list_file_systems(plan, path):
        if has_verdicts and "predicted" in columns.model_fields_set:
            requirements[columns.predicted] = prediction_requirement
        name = get_output_column_name(plan, system)
        if not find_output_columns(plan, source, name):
            alternative = "" if system.predictions else ", or provide prediction files"
            requirements[name] = _Requirement(option + alternative, role)
    return requirements


def _suggest_likely_cause(plan: Plan, path: str, name: str, file_columns: list[str]) -> str:
    """Return a sentence on the mistake that would explain why `file_columns` lacks `name`, or ""."""
    expected, predicted = plan.columns.expected, plan.columns.predicted
    if name == expected:
        has_opposite_role = predicted in file_columns
    else:
        has_opposite_role = name == predicted and path != plan.items and expected in file_columns
    if has_opposite_role and len(plan.files) > 1:
        return "Are the arguments swapped? The items file comes first, then the predictions. "
    if name != predicted:
        return ""
    if plan.columns.correct in file_columns:
        return f"For precomputed verdicts, use {format_option('--match', 'given')}. "
    prefixes = [column.rpartition("_")[0] + "_" for column in file_columns if "_" in column]
    for prefix in prefixes:
        if prefix.startswith("p") and prefixes.count(prefix) > 1:
            option = format_option("--probabilities", prefix)
            return f"If the columns {prefix}... are class probabilities, add {option}. "
    return ""


def validate_columns_in_any_file(plan: Plan, sources: Sequence[Source]) -> None:
    """Raise `EvalsiteError` if none of `sources` has a shown, confidence, filter or system column of `plan`."""
    unused_columns = list(dict.fromkeys(name for source in sources for name in source.unused_columns))
    flag_by_column = dict.fromkeys(plan.show, "--show")
    if plan.columns.confidence:
        flag_by_column[plan.columns.confidence] = "--confidence-column"
    flag_by_column |= dict.fromkeys(plan.where, "--where")
    flag_by_column |= dict.fromkeys(get_name_parts(plan.columns.system), "--system-column")
    problems = []
    for name, flag in flag_by_column.items():
        if name and not any(name in source.columns for source in sources):
            option, choices = format_option(flag), format_value_list(unused_columns, _MAX_LISTED_COLUMNS)
            remedy = format_suggestion(name, unused_columns)
            remedy += f"Choose {option} from {choices}." if unused_columns else f"Remove it from {option}."
            problems.append(Problem(f"no file has the column {quote_value(name)}", remedy, code="missing_column"))
    raise_if_problems(problems)


def find_id_like_column(source: Source) -> str | None:
    """Return the first unused column of `source` with a name that is common for IDs, such as `sample_id`, or None."""
    return next(
        (
            name
            for name in source.unused_columns
            if normalize_column_name(name) in map(normalize_column_name, ID_LIKE_COLUMNS)
        ),
        None,
    )


def raise_missing_id_column(plan: Plan, source: Source) -> NoReturn:
    """Raise the `EvalsiteError` for a `source` that lacks the column `plan.columns.id`."""
    file_columns = [*source.columns, *source.unused_columns]
    position_remedy = f"If all files have the same row order, add {format_option('--join', 'position')}."
    if len(file_columns) == 1:
        raise EvalsiteError(Problem("has no ID column", position_remedy, source.file, code="missing_ids"))
    if id_like_column := find_id_like_column(source):
        hint = f"Did you mean {quote_value(id_like_column)}? "
    else:
        hint = format_suggestion(plan.columns.id, source.unused_columns, _MIN_ID_SIMILARITY)
    remedy = f"{hint}Specify the column with {_format_id_options(source)}."
    if not hint and not plan.columns.system:
        remedy += f" {position_remedy}"
    cause = (
        f"has no column {quote_value(plan.columns.id)}; it has {format_value_list(file_columns, _MAX_LISTED_COLUMNS)}"
    )
    raise EvalsiteError(Problem(cause, remedy, source.file, code="missing_column"))


def _format_id_options(source: Source) -> str:
    file_option = format_option("--id-column", f"{Path(source.file).name}=NAME")
    return f"{format_option('--id-column', 'NAME')}, or for this file only {file_option}"
