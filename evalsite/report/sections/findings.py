"""The summary's bullet points: where each change lies, losses first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evalsite.analysis import comparisons, outlying_groups
from evalsite.analysis.confusion import count_correct_by_label
from evalsite.analysis.outlying_groups import OutlyingGroups
from evalsite.dataset.columns import EXPECTED_COLUMN, ID_COLUMN
from evalsite.dataset.selection import ALL_ITEMS
from evalsite.measures.claims import Claims
from evalsite.measures.scope import Scope
from evalsite.plan.model import Pair, System
from evalsite.report import wording
from evalsite.report.blocks import Hyperlink, Strong, Text, UserText, format_text, join_with_and
from evalsite.report.item_tables import format_item_id, get_first_row_indices
from evalsite.report.sections import subgroups
from evalsite.report.truncation import get_group_scope

_MAX_SUBGROUP_COUNT, _MAX_CONDENSED_SUBGROUP_COUNT = 5, 3
_MAX_SIMILAR_FINDING_COUNT = 2  # of any other kind
_MAX_NAMED_COUNT = 3  # groups, systems or items in one finding
_MAX_MISSING_COUNT_RATIO = 20  # the largest missing count over that of any other named system


@dataclass(frozen=True)
class _Finding:
    """A bullet point on `item_count` items that `system` lost, or gained if the count is negative."""

    item_count: int
    text: Text
    system: System


def describe_findings(claims: Claims, is_condensed: bool) -> list[Text]:
    """Return the text of each finding: losses, then gains, then the changes that lie in no subgroup.

    If `is_condensed`, there are fewer subgroups.
    """
    plan = claims.plan
    zero_recall_codes = {system: _find_zero_recall_labels(claims, system) for system in plan.systems}
    zero_recall = [_describe_zero_recall(claims, system, codes) for system, codes in zero_recall_codes.items() if codes]
    # A baseline's weakness is no change, so it follows the losses.
    of_baseline = [finding for finding in zero_recall if plan.pairs and not plan.get_pair(finding.system)]
    zero_recall = [finding for finding in zero_recall if finding not in of_baseline]
    zero_recall.sort(key=lambda finding: -finding.item_count)
    unnamed_systems = [finding.system for finding in zero_recall[_MAX_SIMILAR_FINDING_COUNT:]]
    del zero_recall[_MAX_SIMILAR_FINDING_COUNT:]
    zero_recall_codes |= {system: [] for system in unnamed_systems}  # so that the label can be its largest fall
    found = _describe_subgroups(claims, _MAX_CONDENSED_SUBGROUP_COUNT if is_condensed else _MAX_SUBGROUP_COUNT)
    falls = [finding for finding in found if finding.item_count > 0]
    # The first finding of each kind precedes the second of any, so that none is displaced from the first screen.
    losses = [
        (rank, -finding.item_count, finding.text)
        for kind in (falls, zero_recall, list(_describe_missing_answers(claims)))
        for rank, finding in enumerate(kind)
    ]
    texts = [text for *_, text in sorted(losses, key=lambda entry: entry[:2])]
    if plan.pairs:
        pairs = [pair for pair in plan.pairs if all(finding.system != pair.system for finding in falls)]
        texts += _describe_largest_falls(claims, pairs, zero_recall_codes)
    else:
        texts += _describe_lowest_results(claims, plan.systems[0], zero_recall_codes[plan.systems[0]])
    texts += [finding.text for finding in of_baseline]
    texts += [finding.text for finding in found if finding.item_count <= 0]
    if len(found) < sum(map(len, claims.items.subgroups.values())):
        texts.append(format_text("More subgroups are in {}.", wording.link_artifact("summary.json")))
    systems = [pair.system for pair in plan.pairs if pair.system not in unnamed_systems]
    named_systems = [finding.system for finding in zero_recall]
    return [*texts, *subgroups.describe_systems_without_subgroups(claims, systems, named_systems)]


def _describe_subgroups(claims: Claims, max_count: int) -> list[_Finding]:
    """Return up to `max_count` subgroups, falls first, with each pair's remaining items after the last of its own."""
    ranked = []
    for pair in claims.plan.pairs:
        for rank, scope in enumerate(subgroups.iter_subgroup_scopes(claims.items, pair)):
            fall = -int(claims("difference", pair.system, scope=scope).value or 0)
            ranked.append(((fall <= 0, rank, -abs(fall)), fall, pair, scope))
    selected = sorted(ranked, key=lambda entry: entry[0])[:max_count]
    last_scope_by_pair = {pair: scope for *_, pair, scope in selected}
    findings = []
    for _, fall, pair, scope in selected:
        text = subgroups.describe_subgroup(claims, pair, scope)
        if last_scope_by_pair[pair] == scope:
            text += (" ", *subgroups.describe_remaining_items(claims, pair))
        findings.append(_Finding(fall, text, pair.system))
    return findings


def _describe_groups(claims: Claims, groups: OutlyingGroups) -> Text:
    """Return a phrase that names `groups`, such as "in the region slice W (and equally in E)".

    The counts that follow it are those of the first group. A sentence on extreme groups has already named the column.
    """
    first_name, *other_names = (
        (wording.format_bold_scope_name(claims.plan, get_group_scope(groups.column, value)),)
        for value in groups.values[:_MAX_NAMED_COUNT]
    )
    preposition, noun = ("on", "label") if groups.column == EXPECTED_COLUMN else ("in", "slice")
    kind = (noun,) if groups.column == EXPECTED_COLUMN else format_text("{} slice", _format_column_name(groups))
    text = format_text("{} {}{}", preposition, () if groups.is_extreme else format_text("the {} ", kind), first_name)
    if other_names:
        names = wording.list_first(other_names, len(groups.values) - 1, f"{noun}s")
        text += format_text(" (and equally {} {})", preposition, names)
    return text


def _format_column_name(groups: OutlyingGroups) -> UserText:
    return UserText("label") if groups.column == EXPECTED_COLUMN else UserText(groups.column, "code")


def _format_fall_prefix(system: System, groups: OutlyingGroups) -> Text:
    if not groups.is_extreme:
        return format_text("{} {}", UserText(system.title), Strong("fell"))
    return format_text(
        "By {}, {} has {}", _format_column_name(groups), UserText(system.title), Strong("its largest fall")
    )


def _describe_largest_falls(
    claims: Claims, pairs: Sequence[Pair], zero_recall_codes: dict[System, list[int]]
) -> Iterator[Text]:
    """Yield the largest fall of those of `pairs` in which it is largest, relative to the group's size."""
    falls = [
        (groups, pair)
        for pair in pairs
        if (groups := outlying_groups.find_largest_fall(claims.items, pair, zero_recall_codes[pair.system]))
    ]
    for groups, pair in sorted(falls, key=lambda fall: -fall[0].magnitude)[:_MAX_SIMILAR_FINDING_COUNT]:
        pair_claims, scope = claims.get_pair_claims(pair), get_group_scope(groups.column, groups.values[0])
        yield format_text(
            "{} {}: from {} to {} correct of {} ({}).",
            _format_fall_prefix(pair.system, groups),
            _describe_groups(claims, groups),
            *(pair_claims("correct_count", system, scope=scope) for system in pair.systems),
            pair_claims.get_item_count(scope),
            pair_claims("points", pair.system, scope=scope),
        )


def _describe_lowest_results(claims: Claims, system: System, zero_recall_codes: list[int]) -> Iterator[Text]:
    for groups in outlying_groups.find_lowest_results(claims.items, system, zero_recall_codes)[:_MAX_NAMED_COUNT]:
        scope = get_group_scope(groups.column, groups.values[0])
        match_fraction, correct_count, item_count = claims.get_with_operands("match_fraction", system, scope)
        yield format_text(
            "{} {} is {} {}: {} correct of {} ({}).",
            format_text("By {}, the", _format_column_name(groups)) if groups.is_extreme else "The",
            wording.get_measure_name(claims.plan),
            Strong("lowest" if groups.is_extreme else "below the total"),
            _describe_groups(claims, groups),
            correct_count,
            item_count,
            match_fraction,
        )


def _find_zero_recall_labels(claims: Claims, system: System, min_count: int | None = None) -> list[int]:
    """Return the codes of the labels on which `system` has no correct item and its baseline `min_count`, largest first.

    If `system` has no baseline, return the codes of the labels of at least `min_count` items that it never predicts.
    The default `min_count` is that of a reported change.
    """
    pair, min_count = claims.plan.get_pair(system), min_count or comparisons.get_min_reported_item_count(claims.items)
    items = claims.items.get_pair_items(pair) if pair else claims.items
    if not items.labels:
        return []
    if pair:
        counts, system_counts = (count_correct_by_label(items, member) for member in pair.systems)
    else:
        counts = items.count_by(ALL_ITEMS, EXPECTED_COLUMN)
        system_counts = items.all_items.count_by(ALL_ITEMS, system.get_column_name("label"))[: len(counts)]
    codes = np.flatnonzero((system_counts == 0) & (counts >= min_count)).tolist()
    return sorted(codes, key=lambda code: -counts[code])


def _describe_zero_recall(claims: Claims, system: System, label_codes: Sequence[int]) -> _Finding:
    pair = claims.plan.get_pair(system)
    label_count = len(_find_zero_recall_labels(claims, system, min_count=1))
    claims = claims.get_pair_claims(pair)
    scopes = [Scope.from_label(claims.items.labels[code]) for code in label_codes[:_MAX_NAMED_COUNT]]
    label_texts, affected_counts = [], []
    for scope in scopes:
        name, item_count = wording.format_bold_scope_name(claims.plan, scope), claims.get_item_count(scope)
        affected_counts.append(claims("correct_count", pair.reference, scope=scope) if pair else item_count)
        label_texts.append(
            format_text("{} ({} had {} of {})", name, UserText(pair.reference.title), affected_counts[-1], item_count)
            if pair
            else format_text("{} (expected on {})", name, wording.format_item_count(item_count))
        )
    if any(claims("predicted_count", system, scope=scope).count for scope in scopes):
        text = format_text(
            "{} for {}.", Strong("has nothing correct"), wording.list_first(label_texts, label_count, "labels")
        )
    else:
        text = format_text("{} {}.", Strong("never predicts"), join_with_and(label_texts))
        text += (" It has nothing correct for further labels.",) if label_count > len(scopes) else ()
    return _Finding(affected_counts[0].count, (UserText(system.title), " ", *text), system)


def _describe_missing_answers(claims: Claims) -> Iterator[_Finding]:
    counts = [(claim, system) for system in claims.plan.systems if (claim := claims("missing_count", system)).count]
    counts.sort(key=lambda entry: -entry[0].count)
    if not counts or counts[0][0].count < comparisons.get_min_reported_item_count(claims.items):
        return
    largest_count, largest_system = counts[0]
    texts = [
        format_text("{} by {}", wording.format_item_count(claim), UserText(system.title))
        for claim, system in counts[:_MAX_NAMED_COUNT]
        if claim.count >= largest_count.count / _MAX_MISSING_COUNT_RATIO
    ]
    texts += [("some by others",)] if len(counts) > len(texts) else []
    text = format_text("{} {}. They count as not correct.", Strong("Left unanswered:"), join_with_and(texts))
    yield _Finding(largest_count.count, text, largest_system)


def describe_unsolved_items(claims: Claims) -> Iterator[Text]:
    """Yield the finding on the items that no system has correct, if there are any."""
    items, unsolved = claims.items.all_items, claims("agreement", None, "0")
    links: list[Text] = []
    for row_index in get_first_row_indices(claims, unsolved, _MAX_NAMED_COUNT):
        item_id = items.get_cell_text(ID_COLUMN, row_index)
        # verify takes digits in a link's text for a claim, unless the link sets an order.
        link = ALL_ITEMS.filter(ID_COLUMN, item_id).build_link(_sort=ID_COLUMN)
        links.append((Hyperlink(format_item_id(item_id).text, link, 1),))
    if links:
        yield format_text(
            "{} on {}: {}.",
            Strong("No system is correct"),
            wording.format_item_count(unsolved),
            wording.list_first(links, unsolved.count, "items"),
        )
