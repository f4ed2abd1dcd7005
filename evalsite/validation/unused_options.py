"""Options that have no effect on the inputs.

A flag that names something absent from the data is an error, since it is likely mistyped. A plan file outlives the
data that it was written for, so its keys give a note, as does a rule whose condition does not arise.
"""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow.compute as pc

from evalsite.alignment.exclusions import find_absent_ignored_labels
from evalsite.errors import Problem
from evalsite.loaders.requests import get_output_column_name
from evalsite.loaders.sources import Sources
from evalsite.matching.matchers import get_matcher
from evalsite.plan.loading import Inputs
from evalsite.plan.options import format_option
from evalsite.utils.formatting import format_value_list
from evalsite.utils.string_arrays import is_among


def find_unused_options(inputs: Inputs, sources: Sources) -> Iterator[Problem]:
    """Yield a problem for each option of `inputs` that has no effect on `sources`."""
    for is_error, problem in _iter_unused_options(inputs, sources):
        yield replace(problem, code="unused_option") if is_error else replace(problem, code="option_without_effect")


def _iter_unused_options(inputs: Inputs, sources: Sources) -> Iterator[tuple[bool, Problem]]:
    plan, compares_answers = sources.plan, get_matcher(sources.plan).compares_answers

    def build_problem(cause: str, remedy: str = "") -> Problem:
        return Problem(cause, remedy, code="unused_option")

    for problem in _find_absent_labels(sources):
        yield "ignore_labels" not in inputs.file_keys, problem
    unused_renames, is_any_used = _list_unused_renames(sources)
    if unused_renames:
        cause = f"{format_option('--rename')} recodes {format_value_list(unused_renames, 5)}, which no system predicts"
        remedy = "It recodes predictions, not verdicts or scores. "
        remedy += f"Remove it; declare a failure code with {format_option('--missing-value')}."
        if compares_answers:
            option = format_option("--rename", "SYSTEM:OLD=NEW")
            remedy = f"Specify the prediction exactly as it appears in its file. For one system, write {option}; "
            remedy += f"the systems are {format_value_list(sources.predictions, 50)}."
        # A label may go unpredicted, so one unused pair among used ones is a note, unless it seems to name a system.
        is_mistyped = not is_any_used or any(":" in value for value in unused_renames)
        yield bool(inputs.renames) and is_mistyped, build_problem(cause, remedy)
    if plan.positive_label and not any(source.positive_label for source in sources.predictions.values()):
        cause = f"no system has a single probability for {format_option('--positive-label')}"
        remedy = f"Specify the column of one probability with {format_option('--probabilities')}, or remove the option."
        yield "positive_label" not in inputs.file_keys, build_problem(cause, remedy)
    given = format_option("--match", "given")
    if "correct" in plan.columns.model_fields_set and compares_answers:
        cause = f"{format_option('--correct-column')} names verdicts, which only {given} reads"
        yield "columns" not in inputs.file_keys, build_problem(cause, f"Add {given}.")
    for value in sources.absent_missing_values:
        yield False, build_problem(f"no prediction, verdict or number equals {format_option('--missing-value', value)}")
    if plan.unlisted == "incorrect" and not plan.labels:
        option, labels = format_option("--unlisted", "incorrect"), format_option("--labels")
        yield False, build_problem(f"{option} applies to predictions outside {labels}, which is not given")
    if plan.lookalikes == "incorrect" and not compares_answers:
        option = format_option("--lookalikes", "incorrect")
        yield False, build_problem(f"{option} applies to answers, which {given} does not compare")
    if plan.compare == "previous" and not plan.pairs:
        yield False, build_problem(f"{format_option('--compare', 'previous')} requires two systems")


def _find_absent_labels(sources: Sources) -> list[Problem]:
    """With `expected_from`, the expected labels of any file may apply."""
    plan = sources.plan
    problems = find_absent_ignored_labels(plan, sources.items)
    for source in sources.predictions.values() if plan.expected_from else ():
        causes = {problem.cause for problem in find_absent_ignored_labels(plan, source)}
        problems = [problem for problem in problems if problem.cause in causes]
    return problems


def _list_unused_renames(sources: Sources) -> tuple[list[str], bool]:
    """Return the values that are to be renamed and that no system predicts, and whether any other is predicted."""
    plan, old_values, used_values = sources.plan, dict[str, None](), set[str]()
    for system in (system for system in plan.systems if system.rename):
        old_values |= dict.fromkeys(system.rename)
        source, column = sources.predictions[system.name], get_output_column_name(plan, system)
        if not get_matcher(plan).compares_answers:
            column = "" if column == plan.columns.predicted else plan.columns.predicted
        if column in source.columns:
            values = pc.unique(source.columns[column])
            used_values.update(values.filter(is_among(values, system.rename)).to_pylist())
    return [value for value in old_values if value not in used_values], bool(used_values)
