"""Loads and validates a plan from a file or a project, together with what is needed to find its inputs."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evalsite.errors import EvalsiteError, Problem, truncate_problems
from evalsite.plan.document import DOCUMENT_FILENAME, Document, Fingerprint, read_document
from evalsite.plan.model import Check, Plan, PlanLimitError
from evalsite.plan.quarto_settings import apply_quarto_site_url
from evalsite.utils.formatting import quote_value

PROJECT_PLAN_PATH = Path("plans/evaluation_config.json")
DOCUMENT_UNUSED_NOTE = f"{DOCUMENT_FILENAME} was not used, because flags override the plan for which it was written."
_DEFAULT_FILE_FORMAT_VERSION = 2  # of a plan file that has no `format_version`


@dataclass(frozen=True)
class Inputs:
    """A plan, and everything else that an interface passes to the pipeline."""

    plan: Plan
    base_directory: Path = Path()  # the plan's paths are relative to this directory
    fingerprints: tuple[Fingerprint, ...] = ()
    document: Document | None = None  # the author's pages, if they are to be rendered
    notes: tuple[str, ...] = ()
    objects: Mapping[str, Any] = field(default_factory=dict)  # in-memory tables, by their placeholder paths
    flag_checks: tuple[Check, ...] = ()  # checks from flags; those for each slice are dropped if there are no slices
    result_file_plan: Plan | None = None  # replaces `plan` if the items file also contains predictions
    renames: Mapping[str, str] = field(default_factory=dict)  # by OLD or SYSTEM:OLD; systems may come from the data
    file_keys: frozenset[str] = frozenset()  # the plan keys whose values come from the plan file, not from flags


def validate_plan(data: Any, file: str | None = None) -> Plan:
    """Return the plan with the keys in `data`, or raise `EvalsiteError` with problems that are located in `file`."""
    try:
        return Plan.model_validate(data)
    except ValidationError as error:
        errors = error.errors()
        problems = [_build_problem(details, file) for details in errors if not _is_secondary_error(details, errors)]
        raise EvalsiteError(*truncate_problems(problems, len(problems))) from None


def _is_secondary_error(details: Mapping[str, Any], errors: Sequence[Mapping[str, Any]]) -> bool:
    """Return whether `details` only follows from another of `errors`.

    Pydantic reports an invalid value for each member of a union, and a list of invalid entries as too short.
    """
    if details["type"].endswith("_type") and "[" in str(details["loc"][-1:]):
        return any(other["type"] == "value_error" and other["loc"][:-1] == details["loc"][:-1] for other in errors)
    return bool(details["type"] == "too_short" and len(details["input"]))


def _build_problem(details: Mapping[str, Any], file: str | None) -> Problem:
    key_path = ".".join(str(key) for key in details["loc"] if "[" not in str(key))
    message = details["msg"].removeprefix("Value error, ").replace("tuple", "list").replace("Tuple", "List")
    if details["type"] == "string_unicode":
        message = "the value contains bytes that are not UTF-8. Retype it or, if it is a path, rename the file"
    cause = f"{key_path}: {message}" if key_path else message
    if isinstance(details.get("ctx", {}).get("error"), PlanLimitError):
        return Problem(cause, file=file, code="limit_exceeded")
    return Problem(cause, file=file, code="invalid_plan")


def load_plan_file(path: Path, overrides: Mapping[str, Any]) -> Inputs:
    """Load the plan file `path`, and replace its keys with those in `overrides`. Raise `EvalsiteError` if invalid."""
    try:
        data = path.read_bytes()
    except (OSError, ValueError) as error:  # the second is for a path that contains NUL
        cause = f"cannot read the plan: {getattr(error, 'strerror', error)}"
        raise EvalsiteError(Problem(cause, "Check the path.", str(path), code="unreadable_file")) from None
    keys = {"format_version": _DEFAULT_FILE_FORMAT_VERSION} | _parse_json_object(data, str(path))
    plan = validate_plan(keys, str(path))
    column_overrides = overrides.get("columns", {})
    overrides_predictions = column_overrides.keys() & {"predicted", "correct", "probabilities"}
    if overrides_predictions and any(system.column for system in plan.systems):
        cause = 'a flag cannot override the prediction column, because systems in the plan set "column"'
        remedy = 'Change "column" of each system in the plan.'
        raise EvalsiteError(Problem(cause, remedy, str(path), code="conflicting_options"))
    if overrides:
        columns = plan.columns.model_dump(exclude_unset=True) | column_overrides
        plan = validate_plan(keys | dict(overrides) | {"columns": columns})
    file_keys = frozenset(keys.keys() - overrides.keys())
    return Inputs(plan, path.parent, (Fingerprint.from_bytes("plan", path, data),), file_keys=file_keys)


def _parse_json_object(data: bytes, file: str) -> dict[str, Any]:
    try:
        keys = json.loads(data, object_pairs_hook=_build_dict_with_unique_keys, parse_float=str)
    except json.JSONDecodeError as error:
        cause = f"the plan is not valid JSON: {error.msg}"
        remedy = "Use double quotes, no comments, no trailing commas, and / in paths."
        raise EvalsiteError(Problem(cause, remedy, file, error.lineno, code="invalid_json")) from None
    except (ValueError, RecursionError) as error:
        cause = f"the plan is not valid UTF-8 JSON: {error}"
        raise EvalsiteError(Problem(cause, file=file, code="invalid_json")) from None
    if not isinstance(keys, dict):
        remedy = 'For example: {"title": "My report"}'
        raise EvalsiteError(Problem("the plan must be a JSON object", remedy, file, code="invalid_plan"))
    return keys


def _build_dict_with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values_by_key: dict[str, Any] = {}
    for key, value in pairs:
        if key in values_by_key:
            raise ValueError(f"duplicate key {quote_value(key)}. Remove one")
        values_by_key[key] = value
    return values_by_key


def load_project_inputs(project: Path, overrides: Mapping[str, Any]) -> Inputs:
    """Load the plan and document in the directory `project`. Any of `overrides` but `site_url` drops the document."""
    if not (project / PROJECT_PLAN_PATH).exists():
        cause = f"no inputs were given, and {PROJECT_PLAN_PATH} does not exist in the working directory"
        remedy = "Give the files (ITEMS PREDICTIONS...) or --plan FILE, or start a project with: evalsite init"
        raise EvalsiteError(Problem(cause, remedy, code="no_inputs"))
    inputs = load_plan_file(project / PROJECT_PLAN_PATH, overrides)
    if not (project / DOCUMENT_FILENAME).is_file():
        return inputs
    if "site_url" not in overrides:
        plan, notes = apply_quarto_site_url(inputs.plan, project)
        inputs = replace(inputs, plan=plan, notes=notes)
    if overrides.keys() - {"site_url"}:
        return replace(inputs, notes=(*inputs.notes, DOCUMENT_UNUSED_NOTE))
    document = read_document(project)
    return replace(inputs, document=document, fingerprints=inputs.fingerprints + document.fingerprints)


def parse_named_path(argument: str) -> tuple[str | None, str]:
    """Split `argument`, which is [NAME=]PATH, into the name or None and the path. An existing path is never split."""
    name, equals_sign, path = argument.partition("=")
    return (name, path) if equals_sign and not Path(argument).exists() else (None, argument)


def derive_system_names(paths: Sequence[Path]) -> list[str]:
    """Return a system name for each of `paths`: its stem, or the name of its directory if the stem is not unique."""
    stems = [re.sub(r"(_predictions)?(\.[a-z]+)?(\.gz)?$", "", path.name, flags=re.IGNORECASE) for path in paths]
    return [
        stem if stems.count(stem) == 1 else path.resolve().parent.name for stem, path in zip(stems, paths, strict=True)
    ]
