"""The summary section: each system's overall result, the main findings, and remarks on the scoring."""

from collections.abc import Iterator
from dataclasses import replace

from evalsite.checks.doubts import find_doubts
from evalsite.dataset.columns import BASELINE_ONLY, CANDIDATE_ONLY, ID_COLUMN
from evalsite.dataset.schema import Role
from evalsite.matching.lookalikes import LOOKALIKE_KINDS
from evalsite.measures.claims import Claim, Claims
from evalsite.plan.model import ResolvedPlan, System
from evalsite.report import wording
from evalsite.report.blocks import (
    Block,
    Bullets,
    Hyperlink,
    Paragraph,
    Strong,
    Table,
    Text,
    UserText,
    format_aside,
    format_text,
    join_with_and,
    make_column_header,
)
from evalsite.report.sections.doubts import describe_doubts
from evalsite.report.sections.findings import describe_findings, describe_unsolved_items
from evalsite.report.sections.intervals import build_interval_tables
from evalsite.report.sections.mistakes import build_confident_error_tables
from evalsite.report.sections.overview import build_overview_figure
from evalsite.report.sections.suspect_values import describe_suspect_values
from evalsite.report.sections.totals import describe_total_changes

_MAX_NAMED_SYSTEM_COUNT = 8  # with more, the first sentence only counts the systems


def build_summary_blocks(claims: Claims, is_condensed: bool, has_failed_check: bool) -> Iterator[Block]:
    """Yield the blocks of the summary section. `is_condensed` is whether there are many systems."""
    plan = claims.plan
    system_names = join_with_and((UserText(system.title),) for system in plan.systems)
    if len(plan.systems) > _MAX_NAMED_SYSTEM_COUNT:
        # The evidence page starts with a row for each system. verify takes digits for a claim, unless an order is set.
        link = claims.items.subset_selection.build_link(_sort=ID_COLUMN)
        system_names = format_text("{} systems", Hyperlink(f"{len(plan.systems):,}", link, len(claims.items)))
    yield Paragraph(
        format_text(
            "Results of {} on {}, judged {}.",
            system_names,
            wording.format_item_count(claims.get_item_count()),
            wording.describe_scoring(plan),
        )
        + _describe_exclusions(claims)
        + ((" ", Strong("A check failed.")) if has_failed_check else ())
    )
    if doubts := find_doubts(claims.items):
        yield Paragraph(format_text("{} {}", Strong("These results are in doubt."), describe_doubts(claims, doubts)))
    if plan.pairs:
        yield Paragraph(describe_total_changes(claims))
    findings, leading_findings = describe_findings(claims, is_condensed), []
    if is_condensed or (plan.compare == "previous" and len(plan.pairs) > 1):  # the figure may fill the first screen
        leading_findings, findings = findings[:1], findings[1:]
    if is_condensed:
        leading_findings += describe_unsolved_items(claims)
    if leading_findings:
        yield Bullets(leading_findings)
    yield build_overview_figure(claims)
    if findings:
        yield Bullets(findings)
    yield replace(_build_results_table(claims), is_sortable=is_condensed)
    yield from map(Paragraph, _iter_scoring_remarks(claims))
    yield from build_interval_tables(claims)
    yield from build_confident_error_tables(claims)


def _describe_exclusions(claims: Claims) -> Text:
    text: Text = (" Rows were paired by position, not by ID.",) if claims.plan.join == "position" else ()
    reasons = [
        format_text("{} {}", wording.link_count(count, "summary.json"), UserText(description))
        for count, description in wording.describe_exclusion_counts(claims.items)
    ]
    if reasons:
        text += format_text(" {} {}.", Strong("Left out:"), join_with_and(reasons))
    if claims.items.superset is not None:
        text += (" Gains and losses are counted on all the items that the two systems share.",)
    return text


def _build_results_table(claims: Claims) -> Table:
    plan = claims.plan
    compares_with_previous = plan.compare == "previous"
    has_missing_answers = any(claims("missing_count", system).count for system in plan.systems)
    head = [
        make_column_header("System", 1.5),
        make_column_header("Correct"),
        make_column_header(_format_accuracy_title(plan)),
    ]
    if claims.items.labels:
        head.append(make_column_header("Macro F1"))
    if has_scores := claims.items.get_column_name("score", plan.systems[0]):
        head.append(make_column_header("Mean score"))
    if has_missing_answers:
        head.append(make_column_header("Coverage"))
    if plan.pairs:
        head.append(make_column_header(("Lost", format_aside("no longer correct"))))
        head.append(make_column_header(("Gained", format_aside("newly correct"))))
        head.append(make_column_header("Difference"))
    if has_pair_specific_items := claims.items.superset is not None:
        head.append(make_column_header(("Compared", format_aside("items that both have"))))
    rows = []
    for system in plan.systems:
        match_fraction, correct_count, item_count = claims.get_with_operands("match_fraction", system)
        name: Text = (wording.format_system_name(plan, system),)
        if (
            plan.pairs
            and not compares_with_previous
            and not plan.get_pair(system)
            and system.title.casefold() != "baseline"
        ):
            name += (format_aside("baseline"),)
        row: list[Text] = [name, format_text("{} of {}", correct_count, item_count), (match_fraction,)]
        if claims.items.labels:
            row.append((claims("macro_f1", system),))
        if has_scores:
            answered_mean = format_aside("{} of those answered", claims("answered_mean_score", system))
            is_partly_answered = 0 < claims("missing_count", system).count < item_count.count
            row.append((claims("mean_score", system), *([answered_mean] if is_partly_answered else [])))
        if has_missing_answers:
            row.append(wording.format_ratio_cell(claims.get_with_operands("coverage", system)))
        if pair := plan.get_pair(system):
            row += [_build_outcome_cell(claims, system, outcome) for outcome in (BASELINE_ONLY, CANDIDATE_ONLY)]
            row.append((claims("difference", system), format_aside("{}", claims("points", system))))
            row += [(claims.get_pair_claims(pair).get_item_count(),)] if has_pair_specific_items else []
        rows.append(row + [()] * (len(head) - len(row)))
    return Table(name="results", caption=("Results",), head=head, rows=rows)


def _format_accuracy_title(plan: ResolvedPlan) -> Text:
    name = wording.get_measure_name(plan)
    return ("Accuracy",) if name == "accuracy" else (wording.to_sentence_case(name), format_aside("accuracy"))


def _build_outcome_cell(claims: Claims, system: System, outcome: str) -> Text:
    """Return the count of the paired `outcome`, with how many of those items the other system did not answer."""
    count = claims(outcome, system)
    unanswered = claims(f"{outcome}_unanswered", system)
    return (count, format_aside("{} unanswered", unanswered)) if unanswered.count else (count,)


def _iter_scoring_remarks(claims: Claims) -> Iterator[Text]:
    """Yield remarks on answers outside the labels, near misses and suspect values."""
    unlisted_counts = {
        system: claim for system in claims.plan.systems if (claim := claims("unlisted_count", system)).count
    }
    if unlisted_counts:
        yield format_text(
            "Some answers lie {}, and count as not correct: {}.",
            Strong("outside the labels"),
            _list_system_counts(unlisted_counts),
        )
    yield from _describe_near_misses(claims)
    yield from describe_suspect_values(claims)


def _list_system_counts(claims_by_system: dict[System, Claim]) -> Text:
    texts = [format_text("{} from {}", claim, UserText(system.title)) for system, claim in claims_by_system.items()]
    texts[_MAX_NAMED_SYSTEM_COUNT:] = [("some from others",)] if len(texts) > _MAX_NAMED_SYSTEM_COUNT else []
    return join_with_and(texts)


def _describe_near_misses(claims: Claims) -> Iterator[Text]:
    def get_counts(role: Role, measure: str) -> dict[System, Claim]:
        systems = (system for system in claims.plan.systems if claims.items.get_column_name(role, system))
        return {system: claims(measure, system) for system in systems}

    for kind in LOOKALIKE_KINDS:
        if counts := {
            system: claim for system, claim in get_counts("lookalike", f"{kind.name}_lookalikes").items() if claim.count
        }:
            template = "Some answers differ from a right one {}, and count as wrong: {}."
            yield format_text(template, Strong(f"only by {kind.description}"), _list_system_counts(counts))
    counts = get_counts("punctuation", "punctuation_only")
    if any(claim.count for claim in counts.values()):
        template = "Some wrong answers differ from an accepted one {}, and still count as wrong: {}."
        yield format_text(template, Strong("only in punctuation"), _list_system_counts(counts))
    if counts := {
        system: claim for system, claim in get_counts("contains_answer", "contains_answer").items() if claim.count
    }:
        yield format_text(
            "Some wrong answers {}, and still count as wrong: {}.",
            Strong("contain an accepted one"),
            _list_system_counts(counts),
        )
