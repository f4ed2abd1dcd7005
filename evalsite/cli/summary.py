"""The summary of an evaluation that the command prints."""

from collections.abc import Iterator

from evalsite.analysis.permutations import detect_label_permutation
from evalsite.checks.doubts import find_doubts
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import BASELINE_ONLY, CANDIDATE_ONLY
from evalsite.matching.lookalikes import LOOKALIKE_KINDS
from evalsite.measures.claims import Claims
from evalsite.pipeline import Evaluation
from evalsite.plan.model import System
from evalsite.report import wording
from evalsite.report.blocks import to_plain_text
from evalsite.report.sections.doubts import describe_doubt
from evalsite.report.sections.subgroups import describe_subgroups
from evalsite.report.sections.suspect_values import describe_suspect_values
from evalsite.utils.formatting import quote_value

_MAX_RELABELLED_PAIRS = 5


def iter_summary_lines(evaluation: Evaluation) -> Iterator[str]:
    """Yield a line for each system of `evaluation`, then its subgroups, warnings, exclusions, notes and signature."""
    items = evaluation.items
    claims = Claims(items)
    title_width = max(len(system.title) for system in claims.plan.systems)
    for system in claims.plan.systems:
        yield f"{system.title:{title_width}}  {_describe_system(items, claims, system)}"
    yield from map(to_plain_text, describe_subgroups(claims))
    for doubt in find_doubts(items):
        if doubt.cause == "relabelling":
            yield from (_describe_relabelling(items, system) for system in doubt.systems)
        else:
            yield to_plain_text(describe_doubt(claims, doubt))
    yield from map(to_plain_text, describe_suspect_values(claims))
    if exclusions := [f"{count:,} {reason}" for count, reason in wording.describe_exclusion_counts(items)]:
        yield f"Left out: {'; '.join(exclusions)}."
    yield from evaluation.notes
    yield items.signature


def _describe_system(items: AlignedItems, claims: Claims, system: System) -> str:
    plan = claims.plan
    ratio, correct, total = claims.get_with_operands("match_fraction", system)
    line = f"{correct.text:>{len(total.text)}} of {total.text} correct ({ratio.text})"
    if plan.intervals:
        line += f", 95% interval {claims('interval_low', system).text} to {claims('interval_high', system).text}"
    if claims("missing_count", system).count:
        line += f", {claims('answered_count', system).text} answered"
    if (unlisted := claims("unlisted_count", system)).count:
        line += f", {unlisted.text} outside the labels"
    for kind in LOOKALIKE_KINDS if items.get_column_name("lookalike", system) else ():
        if (lookalikes := claims(f"{kind.name}_lookalikes", system)).count:
            line += f", {lookalikes.text} wrong only by {kind.description}"
    if items.get_column_name("contains_answer", system) and (containing := claims("contains_answer", system)).count:
        line += f", {containing.text} wrong but containing an accepted answer"
    if pair := plan.get_pair(system):
        gained, lost = (claims(outcome, system) for outcome in (CANDIDATE_ONLY, BASELINE_ONLY))
        line += f"; gained {gained.text}, lost {lost.text}"
        if plan.compare == "previous":
            line += f" from {pair.reference.title}"
        if items.superset is not None:
            line += f" on {claims.get_pair_claims(pair).get_item_count().text} shared items"
        if plan.intervals:
            line += f" (p: {claims('p_value', system).text})"
    if items.get_column_name("score", system):
        line += f"; mean score {claims('mean_score', system).text}"
        if 0 < claims("missing_count", system).count < total.count:
            line += f", or {claims('answered_mean_score', system).text} of those answered"
    if items.labels:
        line += f"; macro F1 {claims('macro_f1', system).text}"
    return line


def _describe_relabelling(items: AlignedItems, system: System) -> str:
    """Quote the labels as the files spell them, which --rename takes. The report uses their display names."""
    pairs = detect_label_permutation(items, system)
    text = ", ".join(
        f"{quote_value(predicted)} for {quote_value(expected)}" for expected, predicted in pairs[:_MAX_RELABELLED_PAIRS]
    )
    suffix = ", and so on" if len(pairs) > _MAX_RELABELLED_PAIRS else ""
    return f"A relabelling would fit {system.title}: it says {text}{suffix}."
