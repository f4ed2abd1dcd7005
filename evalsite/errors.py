"""The exception types, the `Problem` records that they carry, and helpers that collect problems."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from evalsite.utils.formatting import escape_control_characters

MAX_REPORTED_PROBLEMS = 5  # of one kind; the rest are counted
_Input = TypeVar("_Input")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Problem:
    """One fault in the inputs, the plan or the output.

    `cause` describes the fault and `remedy` says how to fix it. `file` and the 1-based `line` locate it, where they are
    known. `code` is a stable identifier of the kind of fault; unlike the wording, it does not change between releases.
    """

    cause: str
    remedy: str = ""
    file: str | None = None
    line: int | None = None
    unit: str = "line"  # what `line` counts: "row" or "record" if the input has no lines
    code: str = field(kw_only=True)

    def __str__(self) -> str:
        return f"{self.format_message()} [{self.code}]"

    def format_message(self) -> str:
        """Return the location and the cause without the code, for use in a note or another sentence."""
        location = f"{self.file}, {self.unit} {self.line}" if self.line else self.file
        return escape_control_characters(f"{location}: {self.cause}" if location else self.cause)


class EvalsiteError(Exception):
    """The inputs or the plan are invalid. `problems` contains a `Problem` for each fault."""

    exit_status = 2

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        lines = []
        for problem, next_problem in zip(self.problems, (*self.problems[1:], None), strict=True):
            lines.append(str(problem))
            if problem.remedy and not (next_problem and next_problem.remedy == problem.remedy):
                lines.append(f"  {escape_control_characters(problem.remedy)}")
        return "\n".join(lines)


class OutputError(EvalsiteError):
    """Quarto is missing or failed, or the output cannot be written."""

    exit_status = 3


def raise_if_problems(problems: Collection[Problem]) -> None:
    """Raise one `EvalsiteError` with the distinct `problems`, if there are any."""
    if problems:
        raise EvalsiteError(*dict.fromkeys(problems))


def map_collecting_errors(function: Callable[[_Input], _Result], inputs: Iterable[_Input]) -> list[_Result]:
    """Return `function(value)` for each of `inputs`, or raise one `EvalsiteError` with the problems of all calls."""
    results, problems = [], list[Problem]()
    for value in inputs:
        try:
            results.append(function(value))
        except EvalsiteError as error:
            problems += error.problems
    raise_if_problems(problems)
    return results


def run_collecting_errors(*steps: Callable[[], object]) -> None:
    """Call each function in `steps`, then raise one `EvalsiteError` with all their problems, if any."""
    map_collecting_errors(lambda step: step(), steps)


def truncate_problems(problems: Iterable[Problem], total_count: int) -> list[Problem]:
    """Return the first `MAX_REPORTED_PROBLEMS` of `problems`, then one that counts the rest of `total_count`."""
    reported = list(islice(problems, MAX_REPORTED_PROBLEMS))
    if total_count > len(reported):
        cause = f"and {total_count - len(reported):,} more of this kind ({total_count:,} in total)"
        reported.append(Problem(cause, reported[-1].remedy, reported[-1].file, code=reported[-1].code))
    return reported
