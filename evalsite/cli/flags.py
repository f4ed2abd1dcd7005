"""Converts the parsed arguments to the inputs of an evaluation."""

import re
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalsite.cli.check_flags import build_flag_checks
from evalsite.errors import EvalsiteError, Problem
from evalsite.plan.flag_values import parse_id_columns_by_file, parse_renames
from evalsite.plan.loading import PROJECT_PLAN_PATH, Inputs, load_plan_file, load_project_inputs
from evalsite.plan.options import KEY_FLAGS, format_option
from evalsite.plan.systems import apply_system_options, build_inputs_from_files

_MAX_PLAN_BYTES = 10**6  # a larger JSON file is assumed to be data


def load_command_inputs(arguments: Namespace) -> Inputs:
    """Return the inputs that `arguments` specify, with the checks that their flags define."""
    return replace(load_plan_inputs(arguments), flag_checks=build_flag_checks(arguments))


def load_plan_inputs(arguments: Namespace) -> Inputs:
    """Return the inputs from the files in `arguments`, from --plan, or from the project in the working directory."""
    _validate_column_flags(arguments)
    keys = _build_plan_keys(arguments)
    if arguments.files:
        _validate_files(arguments)
        inputs = build_inputs_from_files(arguments.files, _get_system_columns(arguments), keys)
    elif max(map(len, (arguments.predicted_column, arguments.correct_column, arguments.probabilities))) > 1:
        cause = "multiple prediction columns cannot be given as flags when a plan is used"
        raise EvalsiteError(Problem(cause, 'Give each system its "column" in the plan.', code="conflicting_options"))
    else:
        inputs = load_plan_file(arguments.plan, keys) if arguments.plan else load_project_inputs(Path(), keys)
    return apply_system_options(inputs, parse_id_columns_by_file(arguments.id_column), parse_renames(arguments.rename))


def _build_plan_keys(arguments: Namespace) -> dict[str, Any]:
    """Return the plan keys that the flags in `arguments` set."""
    keys: dict[str, Any] = {}
    for flag in KEY_FLAGS:
        argument = getattr(arguments, flag.dest)
        if argument not in (None, []) and (value := flag.parse(argument)) is not None:
            parent_key, _, key = flag.key.rpartition(".")
            parent = keys.setdefault(parent_key, {}) if parent_key else keys
            parent[key] = value
    return keys


def _get_system_columns(arguments: Namespace) -> list[str]:
    """Return the names of the columns that are scored: none, one for all systems, or one for each."""
    if arguments.match == "given":
        return list(arguments.correct_column)
    return list(arguments.probabilities or arguments.predicted_column)


def _validate_files(arguments: Namespace) -> None:
    if arguments.plan:
        cause = "input files and --plan are mutually exclusive"
        raise EvalsiteError(Problem(cause, "Give one or the other.", code="conflicting_options"))
    if len(arguments.files) == 1 and _is_plan_file(Path(arguments.files[0])):
        cause = "expected an items file, but this appears to be a plan"
        raise EvalsiteError(Problem(cause, "Give it with --plan.", arguments.files[0], code="plan_given_as_items"))


def _is_plan_file(path: Path) -> bool:
    is_small_json = path.suffix == ".json" and path.is_file() and path.stat().st_size < _MAX_PLAN_BYTES
    return path.name == PROJECT_PLAN_PATH.name or (
        is_small_json and bool(re.search(rb'"systems"\s*:\s*\[', path.read_bytes()))
    )


def _validate_column_flags(arguments: Namespace) -> None:
    match_given, probabilities = format_option("--match", "given"), format_option("--probabilities")
    predicted_column, correct_column = format_option("--predicted-column"), format_option("--correct-column")
    if arguments.correct_column and arguments.files and arguments.match != "given":
        cause = f"{correct_column} names a verdict column, and requires {match_given}"
        raise EvalsiteError(Problem(cause, f"Add {match_given}.", code="unused_option"))
    if arguments.match == "given" and len(arguments.predicted_column) > 1:
        cause = f"with {match_given}, {predicted_column} can be given only once"
        remedy = f"Name each system's verdicts with {correct_column}."
        raise EvalsiteError(Problem(cause, remedy, code="conflicting_options"))
    if arguments.probabilities and len(arguments.predicted_column) > 1:
        cause = f"with {probabilities}, {predicted_column} can be given only once"
        remedy = f"For one table, give each system's column with {predicted_column}, or each with {probabilities}."
        raise EvalsiteError(Problem(cause, remedy, code="conflicting_options"))
