"""Select the metric, filter, scorer and reducer of each task, and report all ambiguous selections together."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from evalsite.errors import Problem, raise_if_problems
from evalsite.utils.formatting import format_value_list, quote_value

_TASK_PREFIX = re.compile(r"((?:[^=(]|\([^)]*\))+)=(.*)", re.DOTALL)  # a task's label can contain "="


def match_task_pattern(pattern: str, names: Iterable[str]) -> bool:
    """Return whether the glob `pattern` matches any of `names`, with or without Inspect's package prefix."""
    return any(name == pattern or fnmatchcase(name, pattern) or fnmatchcase(name, f"*/{pattern}") for name in names)


def split_task_prefix(argument: str) -> tuple[str, str]:
    """Split `argument`, of the form [TASK=]VALUE, into the task pattern, which may be empty, and the value."""
    return (match[1], match[2]) if (match := _TASK_PREFIX.fullmatch(argument)) else ("", argument)


def select_task_values(arguments: Sequence[str], task_names: Sequence[str]) -> tuple[str, ...]:
    """Return the values of the TASK=VALUE `arguments` that match `task_names`, or else of those without a task."""
    pairs = list(map(split_task_prefix, arguments))
    task_values = tuple(value for pattern, value in pairs if pattern and match_task_pattern(pattern, task_names))
    return task_values or tuple(value for pattern, value in pairs if not pattern)


class SelectorResolver:
    """Resolves the values of --metric, --filter, --scorer and --reducer against those that each log contains."""

    def __init__(self, selectors: Mapping[str, Sequence[str]]) -> None:
        """`selectors` maps each kind, such as "metric", to values of the form NAME or TASK=NAME."""
        self._selectors = selectors
        self._unmatched = {(kind, selector): dict[str, None]() for kind in selectors for selector in selectors[kind]}
        self._ambiguous: dict[tuple[str, tuple[str, ...]], dict[str, None]] = defaultdict(dict)

    def select(self, task_names: Sequence[str], kind: str, available: Iterable[str]) -> str:
        """Return the name in `available` that the first matching selector of `kind` selects; TASK=NAME precedes NAME.

        `task_names` are the task's name, then its groups. If the selection is ambiguous, record that and return the
        first name, so that the remaining tasks can be read.
        """
        candidates, selected = tuple(dict.fromkeys(available)), []
        for selector in sorted(self._selectors.get(kind, ()), key=lambda selector: "=" not in selector):
            pattern, _, name = ("", "", selector) if selector in candidates else selector.rpartition("=")
            matching = [candidate for candidate in candidates if name in (candidate, candidate.rpartition("/")[2])]
            if len(matching) == 1 and (not pattern or match_task_pattern(pattern, task_names)):
                selected += matching
                self._unmatched.pop((kind, selector), None)
            elif (kind, selector) in self._unmatched:
                self._unmatched[kind, selector] |= dict.fromkeys(candidates)
        if not selected and len(candidates) > 1:
            self._ambiguous[kind, candidates][task_names[0]] = None
        return (selected or candidates)[0]

    def raise_if_ambiguous(self) -> None:
        """Raise `EvalsiteError` if any task had several candidates and no selector that matched."""
        problems = []
        for (kind, candidates), tasks in self._ambiguous.items():
            subject = (
                f"the tasks {format_value_list(tasks, 6)} have"
                if len(tasks) > 1
                else f"the task {format_value_list(tasks)} has"
            )
            remedy = f"Select one with --{kind} NAME (repeatable), or for specific tasks with --{kind} TASK=NAME."
            problems.append(
                Problem(
                    f"{subject} several {kind}s: {format_value_list(candidates, 30)}",
                    remedy,
                    code="ambiguous_selection",
                )
            )
        raise_if_problems(sorted(problems, key=lambda problem: problem.remedy))

    def raise_if_unmatched(self) -> None:
        """Raise `EvalsiteError` if any selector matched no task."""
        raise_if_problems(
            [
                Problem(
                    f"no task has the {kind} {quote_value(selector)}",
                    f"Available {kind}s: {format_value_list(candidates, 30) or 'none'}.",
                    code="unmatched_selector",
                )
                for (kind, selector), candidates in self._unmatched.items()
            ]
        )
