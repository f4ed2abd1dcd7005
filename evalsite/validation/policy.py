"""What a validator's problem leads to: an error, a note, or nothing if the plan allows it."""

from collections.abc import Callable, Iterable
from typing import Literal, ParamSpec

from evalsite.errors import Problem, raise_if_problems
from evalsite.plan.model import Plan

_Parameters = ParamSpec("_Parameters")
_LOOKALIKE_CODES = ("lookalike_prediction", "lookalike_label", "list_as_text", "label_sets")


def get_severity(plan: Plan, code: str) -> Literal["error", "note", "allowed"]:
    """Return how a problem with `code` is treated under `plan`."""
    policies = {"missing_prediction": plan.missing_policy, "unlisted_prediction": plan.unlisted}
    policies |= dict.fromkeys(_LOOKALIKE_CODES, plan.lookalikes)
    if policies.get(code) == "incorrect":
        return "allowed"
    return "note" if code == "option_without_effect" else "error"


def run_validators(
    plan: Plan,
    validators: Iterable[Callable[_Parameters, Iterable[Problem]]],
    *arguments: _Parameters.args,
    **keywords: _Parameters.kwargs,
) -> list[Problem]:
    """Call each of `validators` with the arguments, and return the problems that are notes under `plan`.

    Raise the errors of the first validator that has any, since those of later ones may only follow from them.
    """
    notes = []
    for validator in validators:
        problems = list(validator(*arguments, **keywords))
        raise_if_problems([problem for problem in problems if get_severity(plan, problem.code) == "error"])
        notes += [problem for problem in problems if get_severity(plan, problem.code) == "note"]
    return notes
