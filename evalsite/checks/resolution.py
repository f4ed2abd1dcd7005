"""The validation of a check against the registry and the items, and the systems and groups that it applies to."""

import json

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.errors import EvalsiteError, Problem
from evalsite.measures.groups import AnswerGroups, Groups, group_all_items, group_by_label, group_by_slice
from evalsite.measures.measure import Subject
from evalsite.measures.registry import MEASURES, are_preconditions_met, get_operands
from evalsite.plan.model import FRACTION_BOUND_MESSAGE, Check, ResolvedPlan, System
from evalsite.plan.options import format_option
from evalsite.utils.formatting import format_suggestion, format_value_list, quote_value

_MAX_LISTED_MEASURES = 20


def validate_check(check: Check) -> None:
    """Raise EvalsiteError if the measure of `check` cannot be checked, or does not take its bounds or its `each`."""
    names = [name for name, measure in MEASURES.items() if measure.is_checkable]
    if check.measure not in names:
        cause = f"a check names the unknown measure {quote_value(check.measure)}"
        remedy = (
            f"{format_suggestion(check.measure, names)}The measures are "
            f"{format_value_list(names, _MAX_LISTED_MEASURES)}."
        )
        raise EvalsiteError(Problem(cause, remedy, code="unknown_measure"))
    measure = MEASURES[check.measure]
    if measure.formula.is_count and (list(check.bounds) != ["max"] or check.bounds["max"] % 1):
        cause = f'a check of {measure.name} accepts only "max", an integer item count; got {json.dumps(check.bounds)}'
        raise EvalsiteError(Problem(cause, code="invalid_check_bound"))
    if not measure.formula.is_count and not get_operands(measure)[0].summed_role and max(check.bounds.values()) > 1:
        raise EvalsiteError(Problem(FRACTION_BOUND_MESSAGE, code="invalid_check_bound"))
    if measure.allowed_scopes == "label" and check.each == "slice":
        cause = f'"each": "slice" is invalid for {measure.name}, which is computed per label'
        raise EvalsiteError(Problem(cause, code="invalid_check_grouping"))
    if measure.allowed_scopes == "except_label" and check.each == "label":
        cause = f'"each": "label" is invalid for {measure.name}, which is a mean over the labels'
        raise EvalsiteError(Problem(cause, 'Remove "each", or check f1 or recall.', code="invalid_check_grouping"))


def needs_baseline(check: Check, bound_key: str) -> bool:
    """Return whether the bound `bound_key` of `check` compares a system with its baseline."""
    return bound_key == "max_drop" or MEASURES[check.measure].subject_kind == "pair"


def resolve_systems(plan: ResolvedPlan, check: Check, bound_key: str) -> list[System]:
    """Return the system that `check` names, or else all that have a baseline, or else the only one.

    Raise EvalsiteError if the name is unknown, or if the bound `bound_key` needs a baseline that a system lacks.
    """
    systems = [pair.system for pair in plan.pairs] or list(plan.systems)
    if check.system:
        systems = [system for system in plan.systems if system.name == check.system]
    if check.system and not systems:
        cause = f"a check names the unknown system {quote_value(check.system)}"
        remedy = format_suggestion(check.system, [system.name for system in plan.systems], 0)
        raise EvalsiteError(Problem(cause, remedy, code="unknown_system"))
    if needs_baseline(check, bound_key) and not all(map(plan.get_pair, systems)):
        cause = "a check compares the baseline with itself"
        remedy = f"Add a second system, or use {format_option('--min-match')}."
        raise EvalsiteError(Problem(cause, remedy, code="check_needs_baseline"))
    return systems


def resolve_groups(items: AlignedItems, check: Check) -> Groups:
    """Return the groups of `items` for `check`. Raise EvalsiteError if it needs absent scores, labels or slices."""
    measure, first_system = MEASURES[check.measure], items.plan.systems[0]
    summed_role = get_operands(measure)[0].summed_role
    if summed_role and not items.get_column_name(summed_role, first_system):
        cause = f"a check of {measure.name} requires scores, but the inputs have none"
        remedy = f"Use {format_option('--match', 'given')} with {format_option('--threshold')}, or remove the check."
        raise EvalsiteError(Problem(cause, remedy, code="check_needs_scores"))
    is_per_label = check.each == "label" or measure.allowed_scopes == "label"
    # Only max_drop can group by accepted answer instead of by label.
    allows_free_text = not is_per_label or list(check.bounds) == ["max_drop"]
    if not items.labels and not (allows_free_text and are_preconditions_met(measure, Subject(items, first_system))):
        cause = f"a check of {measure.name} is computed per label, but there are no labels"
        raise EvalsiteError(Problem(cause, "Declare labels, or remove the check.", code="check_needs_labels"))
    if is_per_label:
        return group_by_label(items) if items.labels else AnswerGroups(items).groups
    if check.each == "slice" and not items.plan.slice_fields:
        cause = 'a check has "each": "slice", but there are no slices'
        remedy = f"Set {format_option('--slice')}, or remove the check."
        raise EvalsiteError(Problem(cause, remedy, code="check_needs_slices"))
    return group_by_slice(items) if check.each == "slice" else group_all_items(items)
