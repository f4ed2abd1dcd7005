"""One evaluation through both interfaces: the command's arguments and `evalsite.evaluate`."""

import re
import shlex
from pathlib import Path

import pytest
from helpers import write_file

import evalsite
from evalsite.cli.arguments import parse_arguments
from evalsite.cli.flags import load_command_inputs
from evalsite.pipeline import run_evaluation


def evaluate_arguments(arguments):
    """Evaluate a command line in this process, without writing a site."""
    return evalsite.Result(run_evaluation(load_command_inputs(parse_arguments(["build", *shlex.split(arguments)]))))


def _evaluate_paths(files, keywords):
    items, *predictions = files.split()
    return evalsite.evaluate(items, {Path(path).stem: path for path in predictions} or None, **keywords)


def evaluate_both(files, flags="", **keywords):
    """Return the command's result, which must have the same numbers as Python's."""
    result = evaluate_arguments(f"{files} {flags}")
    assert _evaluate_paths(files, keywords).summary == result.summary
    return result


def get_error(files, flags="", **keywords):
    """Return the command's error, whose problems must be in the same files and lines as Python's."""
    with pytest.raises(evalsite.EvalsiteError) as command_error:
        evaluate_arguments(f"{files} {flags}")
    with pytest.raises(evalsite.EvalsiteError) as python_error:
        _evaluate_paths(files, keywords)
    locations = [[(one.file, one.line) for one in error.value.problems] for error in (command_error, python_error)]
    assert locations[0] == locations[1]
    assert not re.search(r"--[a-z]", str(python_error.value))
    return str(command_error.value)


def get_correct_counts(result):
    return {name: system["correct_count"] for name, system in result.summary["systems"].items()}


def write_table(name, **columns):
    """Write a CSV file in the working directory. `item_id` defaults to the row number, and None omits it."""
    columns = {key: values.split() if isinstance(values, str) else values for key, values in columns.items()}
    columns = {"item_id": range(len(next(filter(None, columns.values()))))} | columns
    columns = {key: values for key, values in columns.items() if values is not None}
    return write_file(Path(name), [list(columns), *map(list, zip(*columns.values(), strict=True))])
