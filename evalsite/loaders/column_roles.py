"""The roles of input columns: validate that each column has only one, and suggest a column for a role by its name."""

import re
from collections.abc import Collection
from itertools import combinations
from typing import Literal

from evalsite.errors import Problem, raise_if_problems
from evalsite.loaders.requests import get_output_column_name, list_file_systems
from evalsite.matching.matchers import get_matcher
from evalsite.plan.model import Plan
from evalsite.plan.values import get_name_parts
from evalsite.readers.source import ReadRequest, Source, normalize_column_name
from evalsite.utils.formatting import format_suggestion, format_value_list, quote_value

ValueRole = Literal["expected", "predicted", "correct"]
_WORD_PATTERNS: dict[ValueRole, str] = {
    "expected": "expect.*|gold.*|true|truth|ground.*|gt|targets?|ref|references?|actual|ideal|solution",
    "predicted": "pred.*|outputs?|responses?|guess.*|completions?|generat.*|hyp|hypothesis|hat|estimated?",
    "correct": "correct|pass|passed|success|verdict|resolved|scores?|reward|grade",
}
_NEUTRAL_NAMES = ("label", "labels", "answer", "answers", "class", "y")
_MIN_SIMILARITY = 0.7
_MIN_TYPO_SIMILARITY = 0.85  # a name this similar is preferred to one that implies the role


def _get_implied_role(name: str) -> ValueRole | None:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    # "correct_answer" is an expected answer, not a verdict, and "model_answer" is a prediction.
    if set(words).intersection(_NEUTRAL_NAMES):
        words = [{"correct": "expected", "key": "expected", "model": "predicted"}.get(word, word) for word in words]
    roles = [role for role, pattern in _WORD_PATTERNS.items() if any(re.fullmatch(pattern, word) for word in words)]
    return roles[0] if len(roles) == 1 else None


def suggest_column(name: str, role: ValueRole | None, candidates: Collection[str]) -> str:
    """Return a sentence that suggests one of `candidates` for the missing column `name`, or "".

    A candidate that implies a role other than `role` is never suggested: string similarity alone would suggest
    pred_label for expected_label.
    """
    if role is None:
        return format_suggestion(name, candidates, _MIN_SIMILARITY)
    allowed = [candidate for candidate in candidates if _get_implied_role(candidate) in (role, None)]
    matching = [candidate for candidate in allowed if _get_implied_role(candidate) == role]
    if role == "expected" and not matching:
        matching = [candidate for candidate in allowed if candidate.lower() in _NEUTRAL_NAMES]
    role_hint = f"Did you mean {quote_value(matching[0])}? " if len(matching) == 1 else ""
    return (
        format_suggestion(name, allowed, _MIN_TYPO_SIMILARITY)
        or role_hint
        or format_suggestion(name, matching, _MIN_SIMILARITY)
    )


def validate_distinct_roles(plan: Plan, path: str, request: ReadRequest, source: Source) -> None:
    """Raise `EvalsiteError` if `plan` gives two roles to a column of `source`, which `request` read from `path`."""
    roles = [(role, name) for role, name in _list_exclusive_roles(plan, path, request) if name in source.columns]
    other_columns = format_value_list(source.unused_columns, 20) or "none"
    remedy = f"Specify a different column for each role. The file's other columns are: {other_columns}."
    causes = [
        f"the column {quote_value(name)} is specified as both {role} and {other_role}"
        for (role, name), (other_role, other_name) in combinations(roles, 2)
        if normalize_column_name(name) == normalize_column_name(other_name)
        and source.columns[name].equals(source.columns[other_name])
    ]
    raise_if_problems([Problem(cause, remedy, source.file, code="conflicting_column_roles") for cause in causes])


def _list_exclusive_roles(plan: Plan, path: str, request: ReadRequest) -> list[tuple[str, str]]:
    """Return (role description, column name) for each column of `path` that cannot have a second role."""
    columns, has_verdicts = plan.columns, not get_matcher(plan).compares_answers
    roles = [("the ID", part) for part in get_name_parts(request.id_column)]
    if path == plan.items and (not has_verdicts or "expected" in columns.model_fields_set):
        roles.append(("the expected answer", columns.expected))
    if systems := list_file_systems(plan, path):
        output_columns = dict.fromkeys(get_output_column_name(plan, system) for system in systems)
        roles += [("the verdict" if has_verdicts else "the prediction", name) for name in output_columns]
        roles += [("the system", part) for part in get_name_parts(columns.system)]
        if columns.confidence:
            roles.append(("the confidence", columns.confidence))
        if has_verdicts and "predicted" in columns.model_fields_set:
            roles.append(("the prediction", columns.predicted))
    return roles
