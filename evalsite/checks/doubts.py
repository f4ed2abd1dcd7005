"""Doubts: conditions that make a comparison unreliable. They appear in the summary and make checks inconclusive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evalsite.analysis.permutations import detect_label_permutation
from evalsite.analysis.suspect_values import find_repeated_wrong_answers
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import ANSWERED_STATUSES, BOTH_WRONG, EXPECTED_COLUMN, UNLISTED, WRONG
from evalsite.dataset.selection import ALL_ITEMS, select_statuses
from evalsite.measures.registry import MEASURES
from evalsite.plan.model import Check, Plan, System

DoubtCause = Literal[
    "undeclared_baseline",
    "unbounded_drop",
    "most_left_out",
    "most_overruled",
    "sparse_baseline",
    "repetitive_baseline",
    "absent_rows",
    "incomplete_tasks",
    "relabelling",
    "nothing_correct",
]
_BASELINE_NAME = "baseline"  # a first system with this name counts as a declared baseline
# A drop of 1 in any other measure can fail: precision can become undefined, and a score can exceed 1.
_UNBOUNDED_MEASURES = ("precision", "mean_score")


@dataclass(frozen=True)
class Doubt:
    """A reason why the comparison is unreliable, and the systems that it concerns."""

    cause: DoubtCause
    systems: tuple[System, ...] = ()  # empty if it concerns every system


def find_doubts(items: AlignedItems) -> list[Doubt]:
    """Return the doubts about `items`, at most one for each cause, the most fundamental first."""
    plan = items.plan
    doubts = list(_find_plan_doubts(plan))
    if 2 * items.left_out.overruled_answers > len(items.all_items):
        doubts.append(Doubt("most_overruled"))
    sparse_baselines, repetitive_baselines = [], []
    total_count = len(items) + count_unshared_items(items)
    if 2 * len(items) < total_count:
        doubts.append(Doubt("most_left_out"))
    else:
        for baseline in dict.fromkeys(pair.reference for pair in plan.pairs):
            answered_count = items.count(select_statuses(baseline, *ANSWERED_STATUSES))
            if 2 * answered_count < total_count:
                sparse_baselines.append(baseline)
            elif _is_repetitive(items, baseline, answered_count - total_count / 2):
                repetitive_baselines.append(baseline)
    systems_by_cause: dict[DoubtCause, Sequence[System]] = {
        "sparse_baseline": sparse_baselines,
        "repetitive_baseline": repetitive_baselines,
        "absent_rows": [system for system in plan.systems if system.name in items.left_out.lacking],
        "incomplete_tasks": [system for system in plan.systems if system.incomplete_tasks],
        "relabelling": [system for system in plan.systems if detect_label_permutation(items, system)],
        "nothing_correct": _find_systems_that_cannot_drop(items),
    }
    return doubts + [Doubt(cause, tuple(systems)) for cause, systems in systems_by_cause.items() if systems]


def select_check_doubts(plan: Plan, doubts: Sequence[Doubt]) -> list[Doubt]:
    """Return the `doubts` that concern a system that `plan` checks, or the baseline that it is compared with."""
    if any(check.system is None for check in plan.checks):
        return list(doubts)
    names = {check.system for check in plan.checks}
    paired_names = {check.system for check in plan.checks if _is_paired(check)}
    names |= {pair.reference.name for pair in plan.pairs if pair.system.name in paired_names}
    return [
        doubt
        for doubt in doubts
        # One system's absent rows are excluded for all systems.
        if not doubt.systems or doubt.cause == "absent_rows" or any(system.name in names for system in doubt.systems)
    ]


def count_unshared_items(items: AlignedItems) -> int:
    """Return the count of items that were excluded from `items` because some system has no row for them."""
    plan, exclusions = items.plan, items.left_out
    other_file_count = sum(system.predictions not in (None, plan.items) for system in plan.systems)
    if 0 < other_file_count < len(plan.systems):
        # The items file is one system's results, so the IDs that it lacks are items too. They were counted per file.
        return exclusions.not_common + exclusions.other_predictions // other_file_count
    return exclusions.not_common


def _is_repetitive(items: AlignedItems, system: System, max_count: float) -> bool:
    """Return whether more than `max_count` wrong answers of `system` repeat texts, as error messages do."""
    wrong = select_statuses(system, WRONG, UNLISTED)
    if items.count(wrong) <= max_count or not (texts := find_repeated_wrong_answers(items, system)):
        return False
    if items.labels and np.count_nonzero(items.count_by(ALL_ITEMS, EXPECTED_COLUMN)) == 1:
        return False  # where every item expects one label, any wrong label is one that no item accepts
    return items.count(wrong.filter(system.get_column_name("label"), *texts)) > max_count


def _is_paired(check: Check) -> bool:
    return check.max_drop is not None or (check.measure in MEASURES and MEASURES[check.measure].subject_kind == "pair")


def _find_plan_doubts(plan: Plan) -> Iterator[Doubt]:
    is_ordered_by_data = plan.columns.system and plan.baseline is None and len(plan.systems) > 1
    # A check that names no system skips the baseline, so it too depends on the order.
    depends_on_order = any(check.system is None or _is_paired(check) for check in plan.checks)
    if is_ordered_by_data and depends_on_order and plan.systems[0].name.casefold() != _BASELINE_NAME:
        yield Doubt("undeclared_baseline")
    if any(check.max_drop == 1 and check.measure not in _UNBOUNDED_MEASURES for check in plan.checks):
        yield Doubt("unbounded_drop")


def _find_systems_that_cannot_drop(items: AlignedItems) -> list[System]:
    """Return the systems with a `max_drop` check that, like their baseline, are correct on no item."""
    names = {check.system for check in items.plan.checks if check.max_drop is not None}
    items_by_pair = {pair: items.get_pair_items(pair) for pair in items.plan.pairs if names & {None, pair.system.name}}
    return [
        pair.system
        for pair, pair_items in items_by_pair.items()
        if pair_items.count(ALL_ITEMS.filter(pair.outcome_column, BOTH_WRONG)) == len(pair_items)
    ]
