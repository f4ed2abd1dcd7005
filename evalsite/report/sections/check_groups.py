"""Selects, counts and describes the groups (slices, labels or all items) in the results of checks."""

from dataclasses import dataclass

import numpy as np

from evalsite.checks.results import CheckResult, CheckStatus
from evalsite.measures.scope import Scope
from evalsite.report import wording
from evalsite.report.blocks import Hyperlink, Text, format_text, join_with_and

_ARTIFACT_BY_GROUP_NOUN = {"slice": "slice_results.csv", "label": "per_label_results.csv"}


@dataclass(frozen=True)
class GroupResult:
    """The result of one check on one system, for the group at `group_index` in `verdict.groups`."""

    verdict: CheckResult
    group_index: int

    @property
    def scope(self) -> Scope:
        """The scope of all items in the group."""
        return self.verdict.groups.get_scope(self.group_index)

    @property
    def measured_scope(self) -> Scope:
        """The scope that determined the status: `scope`, or only its items that the baseline answered."""
        baseline = self.verdict.baseline
        return (
            self.scope.filter_answered_by(baseline)
            if baseline and self.verdict.is_answered_only[self.group_index]
            else self.scope
        )


def count_groups(check_results: list[CheckResult], *statuses: CheckStatus) -> dict[str, int]:
    """Count the groups that have one of `statuses` in any of `check_results`, keyed by noun, such as "slice"."""
    counts = {}
    for noun in dict.fromkeys(result.groups.kind for result in check_results):
        masks = [np.isin(result.statuses, statuses) for result in check_results if result.groups.kind == noun]
        if count := int(np.any(masks, axis=0).sum()):
            counts[noun] = count
    return counts


def describe_group_counts(check_results: list[CheckResult], *statuses: CheckStatus) -> Text:
    """Return the counts of `count_groups` as text, such as "2 slices and 1 label", or nothing if there are none."""
    counts = [describe_group_count(count, noun) for noun, count in count_groups(check_results, *statuses).items()]
    return join_with_and(counts) if counts else ()


def describe_group_count(count: int, noun: str) -> Text:
    """Return `count` with `noun`, such as "2 slices". An empty `noun` gives "all items"."""
    if not noun:
        return ("all items",)
    return format_text("{} {}", link_group_count(count, noun), noun if count == 1 else f"{noun}s")


def link_group_count(count: int, noun: str) -> Hyperlink:
    """Return `count` as a link to the artifact that lists the groups of the kind `noun`."""
    return wording.link_count(count, _ARTIFACT_BY_GROUP_NOUN.get(noun, "aligned_items.csv"))


def select_worst_groups(
    check_results: list[CheckResult], status: CheckStatus, max_count: int, keep_plan_order: bool = True
) -> list[GroupResult]:
    """Return up to `max_count` groups with `status` in `check_results`.

    Results on all items rank first, then the groups with the most affected items. They are returned in the order of
    `check_results` and their groups if `keep_plan_order`, otherwise by rank.
    """
    ranked = []
    for result_index, result in enumerate(check_results):
        group_indices = result.get_group_indices(status)
        for group_index in group_indices[
            np.argsort(-result.severities[group_indices], kind="stable")[:max_count]
        ].tolist():
            ranked.append((bool(result.groups.kind), -result.severities[group_index], result_index, group_index))
    selected = [(result_index, group_index) for _, _, result_index, group_index in sorted(ranked)[:max_count]]
    return [
        GroupResult(check_results[result_index], group_index)
        for result_index, group_index in (sorted(selected) if keep_plan_order else selected)
    ]
