"""The evaluation of all of a plan's checks. Values are compared with their bounds exactly, as fractions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evalsite.checks.doubts import Doubt, find_doubts, select_check_doubts
from evalsite.checks.drops import evaluate_drops
from evalsite.checks.group_values import GroupValues, compute_group_values, to_fraction
from evalsite.checks.resolution import needs_baseline, resolve_groups, resolve_systems, validate_check
from evalsite.checks.results import CheckResult, CheckStatus
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import STATUSES
from evalsite.dataset.selection import select_statuses
from evalsite.errors import Problem, raise_if_problems
from evalsite.measures.measure import Subject
from evalsite.measures.registry import MEASURES
from evalsite.plan.model import Check, System
from evalsite.plan.options import format_option
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import IntegerArray

OverallCheckStatus = Literal["passed", "failed", "inconclusive"]


@dataclass(frozen=True)
class CheckSuiteResult:
    """The results of all of a plan's checks, and the reasons why they may be inconclusive."""

    results: list[CheckResult]
    doubts: list[Doubt]  # only those that concern the checks
    usage_problems: list[Problem]  # for the doubts that only a change of the plan or the options can resolve
    # The systems that violate a "min" or "max" on all their rows, including those that common_items excludes.
    systems_failing_on_own_rows: list[System]

    def has_status(self, *statuses: CheckStatus) -> bool:
        """Return whether any group of any check has one of `statuses`."""
        return any(np.isin(result.statuses, statuses).any() for result in self.results)

    @property
    def has_checked_group(self) -> bool:
        """Whether at least one group was evaluated, and not skipped as empty, too small or unanswered."""
        return self.has_status(CheckStatus.PASSED, CheckStatus.NOT_SIGNIFICANT, CheckStatus.FAILED)

    @property
    def status(self) -> OverallCheckStatus:
        """The overall status. To pass, at least one group must be evaluated and there must be no doubts."""
        # A failure against an undeclared baseline may be a gain.
        if self.has_status(CheckStatus.FAILED) and not self.usage_problems:
            return "failed"
        is_conclusive = self.has_checked_group and not self.doubts and not self.systems_failing_on_own_rows
        return "passed" if is_conclusive else "inconclusive"


def evaluate_checks(items: AlignedItems) -> CheckSuiteResult:
    """Evaluate the plan's checks on `items` for a report, which states `usage_problems` as doubts."""
    results = compute_check_results(items)
    doubts = select_check_doubts(items.plan, find_doubts(items)) if results else []
    usage_problems = [problem for doubt in doubts if (problem := _get_usage_problem(items, doubt))]
    failing_systems = dict.fromkeys(result.system for result in results if _fails_on_own_rows(items, result))
    return CheckSuiteResult(results, doubts, usage_problems, list(failing_systems))


def run_checks(items: AlignedItems) -> CheckSuiteResult:
    """Evaluate the plan's checks on `items` as a gate, and raise EvalsiteError if there are `usage_problems`."""
    results = evaluate_checks(items)
    raise_if_problems(results.usage_problems)
    return results


def compute_check_results(items: AlignedItems) -> list[CheckResult]:
    """Return a result for each check, bound and system, in that order. Raise EvalsiteError for an invalid check."""
    for check in items.plan.checks:
        validate_check(check)
    bounds = [
        (check, bound_key, system)
        for check in items.plan.checks
        for bound_key in check.bounds
        for system in resolve_systems(items.plan, check, bound_key)
    ]
    # A system's max_drop checks are evaluated together, because they share one multiple-testing correction.
    drop_checks_by_system: dict[System, list[Check]] = {}
    for check, bound_key, system in bounds:
        if bound_key == "max_drop":
            drop_checks_by_system.setdefault(system, []).append(check)
    drop_results = {}
    for system, checks in drop_checks_by_system.items():
        pair_items = _get_checked_items(items, checks[0], "max_drop", system)
        grouped_checks = [(check, resolve_groups(pair_items, check)) for check in checks]
        drop_results[system] = iter(evaluate_drops(Subject(pair_items, system), grouped_checks))
    results = [
        next(drop_results[system]) if bound_key == "max_drop" else _evaluate_bound(items, check, bound_key, system)
        for check, bound_key, system in bounds
    ]
    if items.superset is not None:
        for result in results:
            _mark_excluded_groups(result, items.all_items)
    return results


def _get_checked_items(items: AlignedItems, check: Check, bound_key: str, system: System) -> AlignedItems:
    pair = items.plan.get_pair(system)
    return items.get_pair_items(pair) if pair and needs_baseline(check, bound_key) else items


def _evaluate_bound(items: AlignedItems, check: Check, bound_key: str, system: System) -> CheckResult:
    """Evaluate the "min" or the "max" of `check` on `system`."""
    items = _get_checked_items(items, check, bound_key, system)
    groups = resolve_groups(items, check)
    values = compute_group_values(Subject(items, system), MEASURES[check.measure], groups)
    violations = _compute_violations(values, check, bound_key)
    is_satisfied = (violations <= 0) & (values.denominators > 0)
    is_too_small = values.item_counts < check.min_items
    statuses = np.select([is_too_small, is_satisfied], [CheckStatus.TOO_SMALL, CheckStatus.PASSED], CheckStatus.FAILED)
    return CheckResult(
        check, bound_key, system, groups, statuses, violations.astype(int), np.zeros(len(statuses), bool)
    )


def _compute_violations(values: GroupValues, check: Check, bound_key: str) -> IntegerArray:
    """Return the excess of each of `values` over the "min" or the "max" of `check`, in the numerator's units."""
    bound = to_fraction(check.bounds[bound_key])
    margins: IntegerArray = values.numerators.astype(object) - values.denominators.astype(object) * bound
    return -margins if bound_key == "min" else margins


def _fails_on_own_rows(items: AlignedItems, result: CheckResult) -> bool:
    """Return whether a group that did not fail in `result` violates the bound on all the rows that its system has."""
    check, all_items = result.check, items.all_items
    if items.superset is None or needs_baseline(check, result.bound_key):
        return False
    subject, own_rows = Subject(all_items, result.system), select_statuses(result.system, *STATUSES)
    values = compute_group_values(subject, MEASURES[check.measure], resolve_groups(all_items, check), own_rows)
    is_checked = (values.denominators > 0) & (values.item_counts >= check.min_items)
    is_violated = _compute_violations(values, check, result.bound_key) > 0
    return bool((is_checked & is_violated & (result.statuses != CheckStatus.FAILED)).any())


def _mark_excluded_groups(result: CheckResult, all_items: AlignedItems) -> None:
    """Set the status EMPTY on each group that has items in `all_items` but none in the subset that was checked."""
    total_counts = resolve_groups(all_items, result.check).count_all()
    result.statuses[(result.groups.count_all() == 0) & (total_counts > 0)] = CheckStatus.EMPTY


def _get_usage_problem(items: AlignedItems, doubt: Doubt) -> Problem | None:
    if doubt.cause == "undeclared_baseline":
        names = [system.name for system in items.plan.systems]
        cause = (
            "the checks depend on the baseline, which is undeclared; "
            f"{quote_value(names[0])} is first only by row order"
        )
        remedy = f"Set it with {format_option('--baseline')}. The systems are {format_value_list(names)}."
        return Problem(cause, remedy, code="undeclared_baseline")
    if doubt.cause == "unbounded_drop":
        cause = '"max_drop": 1 allows a drop of 100 points, so it cannot fail'
        return Problem(cause, "Write 1 point as 0.01.", code="unbounded_drop")
    return None
