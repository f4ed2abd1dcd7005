"""The paragraphs that summarize the results of the checks, above their table."""

from collections import defaultdict
from dataclasses import replace
from fractions import Fraction

from evalsite.checks.evaluation import CheckSuiteResult
from evalsite.checks.results import CheckResult, CheckStatus
from evalsite.checks.significance import DEFAULT_ALPHA
from evalsite.dataset.columns import BASELINE_ONLY, CANDIDATE_ONLY
from evalsite.measures.claims import Claims
from evalsite.measures.formulas import format_percent_number
from evalsite.measures.scope import OVERALL
from evalsite.report import wording
from evalsite.report.blocks import Hyperlink, Strong, Text, UserText, format_text, join_texts
from evalsite.report.sections.check_groups import (
    GroupResult,
    count_groups,
    describe_group_counts,
    link_group_count,
    select_worst_groups,
)
from evalsite.report.sections.doubts import describe_doubts
from evalsite.report.wording import MANIFEST_PATH
from evalsite.utils.formatting import truncate_text

_MAX_OVERALL_FAILURE_COUNT = 3
_MAX_CANDIDATE_COUNT = 20  # groups considered for naming; several checks may report the same group
_MAX_GROUP_NAME_LENGTH = 60
_HEADLINES = {
    "passed": "Every check that was made passed.",
    "failed": "Not every check passed.",
    "inconclusive": "Inconclusive.",
}


def describe_check_status(claims: Claims, results: CheckSuiteResult) -> Text:
    """Return the first paragraph on `results`, which must suffice without the table.

    It gives the overall status, the failures, the reasons for an inconclusive status, and what was not checked.
    """
    check_results = results.results
    sentences = [describe_doubts(claims, results.doubts)] if results.doubts else []
    if results.has_status(CheckStatus.FAILED):
        failures = _describe_groups(claims, check_results, CheckStatus.FAILED, "Failed")
        sentences.insert(0 if results.status == "failed" else len(sentences), failures)
    if systems := results.systems_failing_on_own_rows:
        template = "A bound is violated by {}, once the items that only some systems have are counted."
        sentences.append(format_text(template, wording.list_systems(systems)))
    if not results.has_checked_group:
        sentences.append(("Nothing could be checked.",))
    sentences += _describe_overall_failures(claims, check_results) + _describe_shared_items(claims, check_results)
    text = join_texts([(Strong(_HEADLINES[results.status]),), *sentences], (" ",))
    if excluded_count := claims.items.left_out.item_count:
        text += format_text(" Items left out: {}.", wording.link_count(excluded_count, "summary.json"))
    if unanswered_groups := describe_group_counts(check_results, CheckStatus.UNANSWERED):
        baselines = [
            result.baseline
            for result in check_results
            if result.baseline and len(result.get_group_indices(CheckStatus.UNANSWERED))
        ]
        text += format_text(
            " Not judged, since {} answered none of their items: {}.",
            wording.list_systems(baselines),
            unanswered_groups,
        )
    if small_groups := describe_group_counts(check_results, CheckStatus.TOO_SMALL, CheckStatus.TOO_SMALL_WITH_DROP):
        text += format_text(" Too small to judge: {}", small_groups)
        if dropped_counts := count_groups(check_results, CheckStatus.TOO_SMALL_WITH_DROP):
            text += format_text(
                ", of which {} fell", link_group_count(sum(dropped_counts.values()), next(iter(dropped_counts)))
            )
        text += (".",)
    missing_counts = [(system, claims("missing_count", system)) for system in claims.plan.systems]
    missing_texts = [
        format_text("{} of {} from {}", claim, claims.get_item_count(), UserText(system.title))
        for system, claim in missing_counts
        if claim.count
    ]
    if missing_texts:
        text += format_text(" Missing answers: {}.", wording.list_first(missing_texts, len(missing_texts), "systems"))
    return text


def _describe_overall_failures(claims: Claims, check_results: list[CheckResult]) -> list[Text]:
    """Return a sentence on the significance of each failed `max_drop` bound on the overall match fraction."""
    failures = {
        result.system: result
        for result in check_results
        if result.baseline
        and result.check.measure == "match_fraction"
        and not result.groups.kind
        and result.statuses[0] == CheckStatus.FAILED
    }
    sentences = []
    for system, result in list(failures.items())[:_MAX_OVERALL_FAILURE_COUNT]:
        scope = GroupResult(result, 0).measured_scope
        lost, gained, p_value = (
            claims(measure, system, scope=scope) for measure in (BASELINE_ONLY, CANDIDATE_ONLY, "drop_p_value")
        )
        alpha = result.check.alpha if result.check.alpha and result.check.alpha < 1 else DEFAULT_ALPHA
        is_significant = p_value.value is not None and p_value.value <= alpha
        explanation = "chance is unlikely to explain" if is_significant else "chance could explain"
        template = "{} lost {} and gained {}, which {} (one-sided p: {})."
        sentences.append(
            format_text(template, UserText(system.title), wording.format_item_count(lost), gained, explanation, p_value)
        )
    return sentences


def _describe_shared_items(claims: Claims, check_results: list[CheckResult]) -> list[Text]:
    """Return the match fractions on the items that a baseline answered, since its missing answers inflate gains."""
    checked_systems = {result.system for result in check_results}
    systems_by_baseline = defaultdict(list)
    for pair in claims.plan.pairs:
        pair_claims = claims.get_pair_claims(pair)  # pairs that share different items get a sentence each
        missing_count = pair_claims("missing_count", pair.reference).count
        if pair.system in checked_systems and 0 < missing_count < len(pair_claims.items):
            systems_by_baseline[pair.reference, pair_claims].append(pair.system)
    sentences = []
    for (baseline, pair_claims), systems in list(systems_by_baseline.items())[: wording.MAX_LISTED_COUNT]:
        scope = OVERALL.filter_answered_by(baseline)
        baseline_fraction = pair_claims("match_fraction", baseline, scope=scope)
        fraction_texts = [
            format_text("{} for {}", pair_claims("match_fraction", system, scope=scope), UserText(system.title))
            for system in systems[: wording.MAX_LISTED_COUNT]
        ]
        system_fractions = wording.list_first(fraction_texts, len(systems), "systems")
        item_count = wording.format_item_count(pair_claims.get_item_count(scope))
        sentences.append(
            format_text(
                "On the {} that {} answered: from {} to {}.",
                item_count,
                UserText(baseline.title),
                baseline_fraction,
                system_fractions,
            )
        )
    return sentences


def describe_not_significant(claims: Claims, check_results: list[CheckResult]) -> Text:
    """Return a paragraph on the groups in `check_results` whose drop exceeds the bound but is not significant."""
    text = _describe_groups(claims, check_results, CheckStatus.NOT_SIGNIFICANT, "Past the bound, but not significant")
    drops = [(result.min_detectable_drop, result) for result in check_results if result.min_detectable_drop]
    if not drops:
        return text + format_text(" They have too few items for the test to detect any drop.")
    drop, result = min(drops, key=lambda entry: entry[0].net_loss / entry[0].item_count)
    drop_link = Hyperlink(f"{format_percent_number(Fraction(drop.net_loss, drop.item_count))} points", MANIFEST_PATH)
    template = " The smallest drop that the test could have detected in these is {}, in {}."
    return text + format_text(template, drop_link, _format_group_name(claims, GroupResult(result, drop.group_index)))


def _format_group_name(claims: Claims, group_result: GroupResult) -> Text:
    name = wording.format_scope_name(claims.plan, group_result.scope)
    name = replace(name, text=truncate_text(name.text, _MAX_GROUP_NAME_LENGTH))
    noun = group_result.verdict.groups.kind
    return format_text("the {} {}", noun, name) if noun else (name,)


def _list_group_names(claims: Claims, check_results: list[CheckResult], status: CheckStatus) -> Text:
    """List the worst groups with `status`, each with its system if there are several, and count the rest."""
    systems = dict.fromkeys(result.system for result in check_results if len(result.get_group_indices(status)))
    names: dict[Text, None] = {}
    for group_result in select_worst_groups(check_results, status, _MAX_CANDIDATE_COUNT, keep_plan_order=False):
        name = _format_group_name(claims, group_result)
        names[
            format_text("{} for {}", name, UserText(group_result.verdict.system.title)) if len(systems) > 1 else name
        ] = None
    counts_per_system = (
        count_groups([result for result in check_results if result.system == system], status) for system in systems
    )
    return wording.list_first(
        list(names), sum(sum(system_counts.values()) for system_counts in counts_per_system), "groups"
    )


def _describe_groups(claims: Claims, check_results: list[CheckResult], status: CheckStatus, title: str) -> Text:
    systems = list(dict.fromkeys(result.system for result in check_results if len(result.get_group_indices(status))))
    if len(systems) == 1 and len(claims.plan.pairs) > 1:
        return format_text(
            "{} for {}: {}.", title, wording.list_systems(systems), _list_group_names(claims, check_results, status)
        )
    return format_text("{}: {}.", title, _list_group_names(claims, check_results, status))
