"""The checks section, for the report and `evalsite check`. Its length is bounded to fit a pull request comment."""

from collections.abc import Iterator
from decimal import Decimal

from evalsite.checks.evaluation import CheckSuiteResult
from evalsite.checks.results import CheckResult, CheckStatus
from evalsite.dataset.columns import BASELINE_ONLY
from evalsite.measures.claims import Claim, Claims
from evalsite.measures.formulas import MEAN, RATIO
from evalsite.measures.registry import MEASURES
from evalsite.measures.scope import Scope
from evalsite.plan.model import System
from evalsite.report import wording
from evalsite.report.blocks import (
    Block,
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
from evalsite.report.sections.check_groups import GroupResult, describe_group_count, select_worst_groups
from evalsite.report.sections.check_summary import describe_check_status, describe_not_significant
from evalsite.report.wording import MANIFEST_PATH

_MAX_FAILED_ROW_COUNT = 20
_MAX_SMALL_DROP_ROW_COUNT = 8  # groups under `min_items` whose drop exceeds the bound
_MAX_CHECK_ROW_COUNT = 6  # for each other status
_MAX_NAMED_GROUP_COUNT = 5  # in one row; more groups are only counted


def build_check_blocks(claims: Claims, results: CheckSuiteResult) -> Iterator[Block]:
    """Yield the summary paragraphs and the table of `results`, or nothing if the plan has no checks."""
    check_results = results.results
    if not check_results:
        return
    yield Paragraph(describe_check_status(claims, results))
    if results.has_status(CheckStatus.NOT_SIGNIFICANT):
        yield Paragraph(describe_not_significant(claims, check_results))
    rows = [
        *_build_group_rows(claims, check_results, CheckStatus.FAILED, (Strong("Failed"),), _MAX_FAILED_ROW_COUNT),
        *_build_group_rows(
            claims, check_results, CheckStatus.TOO_SMALL_WITH_DROP, ("Too small to judge",), _MAX_SMALL_DROP_ROW_COUNT
        ),
        *_build_check_rows(claims, check_results, CheckStatus.UNANSWERED, "Not judged"),
        *_build_check_rows(claims, check_results, CheckStatus.PASSED, "Passed"),
        *_build_check_rows(claims, check_results, CheckStatus.TOO_SMALL, "Not checked"),
    ]
    head = [
        make_column_header("Outcome", 0.8),
        make_column_header("Check", 2.2),
        make_column_header("Where", 1.4),
        make_column_header("Found", 2.2),
    ]
    yield Table(name="checks", caption=("Checks",), head=head, rows=rows)


def _build_group_rows(
    claims: Claims, check_results: list[CheckResult], status: CheckStatus, title: Text, max_count: int
) -> Iterator[list[Text]]:
    """Yield a row with the measured values for each of the worst `max_count` groups with `status`."""
    displayed = select_worst_groups(check_results, status, max_count)
    for group_result in displayed:
        yield [title, _describe_bound(claims, group_result.verdict), *_build_result_cells(claims, group_result)]
    if omitted_count := sum(len(result.get_group_indices(status)) for result in check_results) - len(displayed):
        yield [
            title,
            (),
            format_text("{} more, by fewer items", Hyperlink(f"{omitted_count:,}", "artifacts/summary.json")),
            (),
        ]


def _build_check_rows(
    claims: Claims, check_results: list[CheckResult], status: CheckStatus, title: str
) -> Iterator[list[Text]]:
    """Yield a row for each of `check_results` that has groups with `status`, naming or counting those groups."""
    matching_results = [result for result in check_results if len(result.get_group_indices(status))]
    for result in matching_results[:_MAX_CHECK_ROW_COUNT]:
        group_results = [
            GroupResult(result, group_index)
            for group_index in result.get_group_indices(status)[: _MAX_NAMED_GROUP_COUNT + 1].tolist()
        ]
        scope_cell = describe_group_count(len(result.get_group_indices(status)), result.groups.kind)
        detail_cell = format_text("")
        if status != CheckStatus.PASSED and len(group_results) <= _MAX_NAMED_GROUP_COUNT:
            scope_cell = join_with_and(_describe_scope(claims, group_result.scope) for group_result in group_results)
        if status == CheckStatus.TOO_SMALL:
            detail_cell = format_text("fewer than {} items", Hyperlink(f"{result.check.min_items:,}", MANIFEST_PATH))
        elif status == CheckStatus.UNANSWERED and result.baseline:
            detail_cell = format_text("no answer from {}", UserText(result.baseline.title))
        elif len(group_results) == 1:
            scope_cell, detail_cell = _build_result_cells(claims, group_results[0])
        yield [(title,), _describe_bound(claims, result), scope_cell, detail_cell]
    if len(matching_results) > _MAX_CHECK_ROW_COUNT:
        yield [
            (title,),
            format_text("{} more", Hyperlink(f"{len(matching_results) - _MAX_CHECK_ROW_COUNT:,}", MANIFEST_PATH)),
            (),
            (),
        ]


def _describe_bound(claims: Claims, result: CheckResult) -> Text:
    plan, check = claims.plan, result.check
    system_name = UserText(result.system.title)
    if check.measure == "baseline_only":
        return format_text(
            "{} may lose at most {} items", system_name, Hyperlink(f"{int(result.bound):,}", MANIFEST_PATH)
        )
    percentage = f"{(Decimal(repr(result.bound)) * 100).normalize():f}"
    template = {"min": "must be at least {}", "max": "must be at most {}", "max_drop": "may drop by at most {}"}[
        result.bound_key
    ]
    bound = Hyperlink(percentage + (" points" if result.bound_key == "max_drop" else "%"), MANIFEST_PATH)
    if MEASURES[check.measure].formula is MEAN:
        bound = Hyperlink(f"{result.bound:.15g}", MANIFEST_PATH)
    return format_text(
        "{} of {} {}",
        wording.to_sentence_case(wording.get_measure_name(plan, check.measure)),
        system_name,
        format_text(template, bound),
    )


def _describe_scope(claims: Claims, scope: Scope) -> Text:
    field_prefix = format_text("{}: ", UserText(scope.id_segments[0], "code")) if scope.kind == "slice" else ()
    return (*field_prefix, wording.format_scope_name(claims.plan, scope))


def _build_result_cells(claims: Claims, group_result: GroupResult) -> tuple[Text, Text]:
    """Return the "Where" and "Found" cells for `group_result`: its scope and its measured values."""
    result, scope, baseline = group_result.verdict, group_result.measured_scope, group_result.verdict.baseline
    scope_cell = _describe_scope(claims, group_result.scope)
    if baseline or result.check.measure == "baseline_only":
        claims = claims.get_pair_claims(claims.plan.get_pair(result.system))
    if baseline and result.is_answered_only[group_result.group_index]:
        scope_cell += (format_aside("that {} answered", UserText(baseline.title)),)
    if result.check.measure == "baseline_only":
        return scope_cell, format_text(
            "{} of {}", claims(BASELINE_ONLY, result.system, scope=scope), claims.get_item_count(scope)
        )
    is_ratio = MEASURES[result.check.measure].formula is RATIO

    def get_measure_claims(system: System) -> list[Claim]:
        measure = result.check.measure
        return claims.get_with_operands(measure, system, scope) if is_ratio else [claims(measure, system, scope=scope)]

    system_claims = get_measure_claims(result.system)
    if not baseline:
        return scope_cell, wording.format_ratio_cell(system_claims) if is_ratio else (system_claims[0],)
    baseline_claims = get_measure_claims(baseline)
    reason: Text = ()
    if result.is_never_predicted is not None and result.is_never_predicted[group_result.group_index]:
        reason = (", and never predicted" if result.groups.kind == "label" else ", and never correct",)
    if not is_ratio:
        return scope_cell, format_text("from {} to {}{}", baseline_claims[0], system_claims[0], reason)
    counts = format_aside("{} of {}, then {} of {}", *baseline_claims[1:], *system_claims[1:])
    return scope_cell, format_text("from {} to {}{}{}", baseline_claims[0], system_claims[0], counts, reason)
