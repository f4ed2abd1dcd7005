"""Evaluation of `max_drop`, for all the checks of one system and its baseline together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from evalsite.checks import significance
from evalsite.checks.group_values import compute_group_values, get_operand_groups, to_fraction
from evalsite.checks.results import CheckResult, CheckStatus, DetectableDrop
from evalsite.dataset.columns import ANSWERED_STATUSES, CORRECT
from evalsite.dataset.selection import ALL_ITEMS, Selection
from evalsite.measures.groups import Groups, group_by_label
from evalsite.measures.measure import Subject
from evalsite.measures.registry import MEASURES, get_operands
from evalsite.plan.model import Check
from evalsite.utils.string_arrays import IntegerArray, Mask


@dataclass(frozen=True)
class _GroupChanges:
    """The change in one check's measure from the baseline to the system. Each array has an entry for each group."""

    check: Check
    groups: Groups
    item_counts: IntegerArray
    baseline_success_counts: IntegerArray  # items that count towards the baseline's numerator
    lost_counts: IntegerArray
    gained_counts: IntegerArray
    exceeds_bound: Mask
    is_zero: Mask  # the system's value is 0
    is_exact: Mask  # the bound alone decides, without a significance test

    @property
    def is_tested(self) -> Mask:
        return ~self.is_exact & (self.item_counts > 0)


class _NeverPredicted(NamedTuple):
    """The result of the rule that fails a label which the system never predicts."""

    mask: Mask | None = None  # the groups that fail; None if the rule does not apply
    spent_alpha: float = 0  # the probability that any group fails for an equally good system


def evaluate_drops(subject: Subject, checks: Sequence[tuple[Check, Groups]]) -> list[CheckResult]:
    """Return a result for each of `checks`, whose groups must be of `subject.items`.

    Items that the baseline did not answer can only be gained, and could hide a drop. If there are any, each check is
    evaluated a second time without them.
    """
    answered = subject.baseline.select("status", *ANSWERED_STATUSES)
    subsets = [ALL_ITEMS] if subject.items.count(answered) == len(subject.items) else [ALL_ITEMS, answered]
    changes_by_check = [
        [_count_changes(subject, check, groups, subset) for subset in subsets] for check, groups in checks
    ]
    test_family = [changes for *_, changes in changes_by_check if changes.check.alpha is not None]
    changed_counts = [(changes.lost_counts + changes.gained_counts)[changes.is_tested] for changes in test_family]
    never_predicted = [_find_never_predicted(subject, check, groups) for check, groups in checks]
    # Not a sum, because all checks by label find the same labels.
    spent_alpha = max(labels.spent_alpha for labels in never_predicted)

    def get_threshold(check: Check, groups: Groups) -> float | None:
        if check.alpha is None or not groups.kind:
            return None
        alpha = max(check.alpha - spent_alpha, check.alpha / 2)
        return significance.get_tarone_threshold(np.concatenate(changed_counts), alpha)

    return [
        _build_result(subject, changes_by_subset, get_threshold(check, groups), labels.mask)
        for (check, groups), changes_by_subset, labels in zip(checks, changes_by_check, never_predicted, strict=True)
    ]


def _count_changes(subject: Subject, check: Check, groups: Groups, subset: Selection) -> _GroupChanges:
    measure = MEASURES[check.measure]
    old = compute_group_values(subject.baseline, measure, groups, subset)
    new = compute_group_values(subject, measure, groups, subset)
    is_lost, is_gained = old.success_mask & ~new.success_mask, new.success_mask & ~old.success_mask
    lost_counts, gained_counts = groups.count(is_lost), groups.count(is_gained)
    for operand in get_operands(measure):
        if operand.is_grouped_by_prediction and groups.kind == "label":  # false positives also change the measure
            lost_counts = lost_counts + get_operand_groups(subject, operand, groups).count(is_lost)
            gained_counts = gained_counts + get_operand_groups(subject.baseline, operand, groups).count(is_gained)
    # The larger count is used, so that a label that is no longer predicted does not fall below min_items.
    item_counts = np.maximum(old.item_counts, new.item_counts)
    is_exact = _get_exact_mask(check, groups, item_counts)

    bound = to_fraction(check.bounds["max_drop"])
    is_lower = old.numerators * np.maximum(new.denominators, 1) > new.numerators * old.denominators
    is_undefined = (old.denominators == 0) | (new.denominators == 0)
    exceeds_bound = is_undefined & (is_exact | is_lower)
    indices = np.flatnonzero(is_lower & ~is_undefined)
    # As Python integers, because the products with the bound can overflow int64.
    old_numerators, old_denominators, new_numerators, new_denominators = (
        array[indices].astype(object) for array in (old.numerators, old.denominators, new.numerators, new.denominators)
    )
    drops = old_numerators * new_denominators - new_numerators * old_denominators
    exceeds_bound[indices] = drops * bound.denominator > old_denominators * new_denominators * bound.numerator
    return _GroupChanges(
        check=check,
        groups=groups,
        item_counts=item_counts,
        baseline_success_counts=groups.count(old.success_mask),
        lost_counts=lost_counts,
        gained_counts=gained_counts,
        exceeds_bound=exceeds_bound,
        is_zero=np.asarray(new.numerators == 0),
        is_exact=is_exact,
    )


def _get_exact_mask(check: Check, groups: Groups, item_counts: IntegerArray) -> Mask:
    """Return whether the bound alone decides each group, without a significance test."""
    if check.alpha is None or not groups.kind:
        return item_counts >= check.min_items
    if check.alpha == 1:
        return item_counts > 0
    return item_counts >= check.min_items if check.min_items else np.zeros(len(item_counts), bool)


def _build_result(
    subject: Subject, changes_by_subset: Sequence[_GroupChanges], threshold: float | None, never_predicted: Mask | None
) -> CheckResult:
    """Combine `changes_by_subset`: on all items and then, if those differ, on the items that the baseline answered."""
    answered_changes = changes_by_subset[-1]
    check, groups = answered_changes.check, answered_changes.groups
    statuses = _get_statuses(changes_by_subset[0], threshold)
    is_answered_only = np.zeros(len(statuses), bool)
    if len(changes_by_subset) > 1:
        item_counts = groups.count_all()
        answered_counts = groups.count(subject.items.get_mask(subject.baseline.select("status", *ANSWERED_STATUSES)))
        answered_statuses = _get_statuses(answered_changes, threshold)
        answered_statuses[(answered_counts == 0) & (item_counts > 0)] = CheckStatus.UNANSWERED
        is_answered_only = (answered_statuses >= statuses) & (answered_counts > 0) & (answered_counts < item_counts)
        statuses = np.maximum(statuses, answered_statuses)
    if never_predicted is not None:
        statuses[never_predicted] = CheckStatus.FAILED
    min_drop = _find_min_detectable_drop(answered_changes, statuses, threshold) if threshold else None
    net_losses = answered_changes.lost_counts - answered_changes.gained_counts
    system, baseline = subject.system, subject.baseline.system
    assert system
    return CheckResult(
        check, "max_drop", system, groups, statuses, net_losses, is_answered_only, baseline, never_predicted, min_drop
    )


def _get_statuses(changes: _GroupChanges, tarone_threshold: float | None) -> IntegerArray:
    """Return each group's status.

    Without `tarone_threshold`, the groups under `min_items` share DEFAULT_ALPHA by Bonferroni's correction.
    """
    threshold = tarone_threshold or significance.DEFAULT_ALPHA / max(int(changes.is_tested.sum()), 1)
    has_failed = changes.exceeds_bound & changes.is_exact
    needs_test = changes.exceeds_bound & changes.is_tested
    lost_counts, gained_counts = changes.lost_counts[needs_test], changes.gained_counts[needs_test]
    has_failed[needs_test] = significance.get_significant_mask(lost_counts, gained_counts, threshold)
    if changes.check.min_items:
        has_baseline_support = changes.baseline_success_counts >= significance.MIN_BASELINE_CORRECT_COUNT
        has_failed |= needs_test & changes.is_zero & has_baseline_support
    status_beyond_bound = CheckStatus.NOT_SIGNIFICANT if tarone_threshold else CheckStatus.TOO_SMALL_WITH_DROP
    status_within_bound = CheckStatus.PASSED if tarone_threshold else CheckStatus.TOO_SMALL
    return np.select(
        [has_failed, needs_test, changes.is_exact, changes.is_tested],
        [CheckStatus.FAILED, status_beyond_bound, CheckStatus.PASSED, status_within_bound],
        CheckStatus.EMPTY,
    )


def _find_never_predicted(subject: Subject, check: Check, groups: Groups) -> _NeverPredicted:
    """Find the labels that the system never predicts, although the baseline is correct on enough of their items.

    Free text predicts no label, so an accepted answer counts as predicted only where it is correct.
    """
    counts_correct_items = get_operands(MEASURES[check.measure])[0].name == "correct_count"
    if check.alpha is None or check.alpha == 1 or groups.kind not in ("label", "answer") or not counts_correct_items:
        return _NeverPredicted()
    items, baseline = subject.items, subject.baseline
    was_correct = items.get_mask(baseline.select("status", CORRECT))
    is_correct = items.get_mask(subject.select("status", CORRECT))
    item_counts, correct_counts = groups.count_all(), groups.count(was_correct)
    predicted_counts, no_false_positive_rate = groups.count(is_correct), 1.0
    if groups.kind == "label":
        predicted_counts = group_by_label(items, subject.get_column_name("label")).count_all()
        false_positive_counts = group_by_label(items, baseline.get_column_name("label")).count(~was_correct)
        no_false_positive_rate = float(np.mean(false_positive_counts[item_counts > 0] == 0))
    swap_count = int(min(np.count_nonzero(was_correct & ~is_correct), np.count_nonzero(is_correct & ~was_correct)))
    min_correct_count, spent_alpha = significance.get_never_predicted_minimum(
        item_counts, correct_counts, swap_count, no_false_positive_rate, check.alpha
    )
    return _NeverPredicted((predicted_counts == 0) & (correct_counts >= min_correct_count), spent_alpha)


def _find_min_detectable_drop(
    changes: _GroupChanges, statuses: IntegerArray, threshold: float
) -> DetectableDrop | None:
    """Return the smallest significant drop that a NOT_SIGNIFICANT group could have had with the same gained items."""
    indices = np.flatnonzero(statuses == CheckStatus.NOT_SIGNIFICANT)
    gained_counts = changes.gained_counts[indices]
    get_loss = cache(partial(significance.get_min_significant_loss, threshold=threshold))
    net_losses = np.fromiter(map(get_loss, gained_counts.tolist()), int, len(indices)) - gained_counts
    max_lost_counts = np.maximum(changes.baseline_success_counts, changes.lost_counts)[indices]
    is_possible = net_losses + gained_counts <= max_lost_counts
    if not is_possible.any():
        return None
    indices, net_losses = indices[is_possible], net_losses[is_possible]
    smallest = int(np.argmin(net_losses / changes.item_counts[indices]))
    group_index = int(indices[smallest])
    return DetectableDrop(group_index, int(net_losses[smallest]), int(changes.item_counts[group_index]))
