"""The sentences on how each system's total differs from that of its baseline."""

from collections.abc import Sequence

from evalsite.dataset.columns import BASELINE_ONLY, CANDIDATE_ONLY
from evalsite.measures.claims import Claim, Claims
from evalsite.plan.model import Pair
from evalsite.report import wording
from evalsite.report.blocks import Strong, Text, UserText, format_text, join_texts, join_with_and

_MAX_NAMED_PAIR_COUNT = 7  # with more, only the largest fall is named
_MAX_NAMED_COUNT = 3  # systems that share the largest fall, or whose macro F1 moved the other way
_VERB_BY_SIGN = {-1: "fell", 1: "rose", 0: "did not change"}  # in the order of the sentence


def describe_total_changes(claims: Claims) -> Text:
    """Return the paragraph on the change of each pair's total, and on any macro F1 that moved the other way."""
    pairs = claims.plan.pairs
    if len(pairs) == 1:
        return _describe_one_pair(claims, pairs[0])
    text = _describe_each_pair(claims) if len(pairs) <= _MAX_NAMED_PAIR_COUNT else _describe_largest_fall(claims)
    texts = [
        format_text("{} (from {} to {})", UserText(pair.system.title), *macro_f1)
        for pair in pairs
        if (macro_f1 := _get_opposed_macro_f1(claims, pair))
    ]
    if texts:
        names = wording.list_first(texts, len(texts), "systems", _MAX_NAMED_COUNT)
        text += format_text(" {} for {}.", Strong("Accuracy and macro F1 moved in opposite directions"), names)
    return text


def _get_difference(claims: Claims, pair: Pair) -> int:
    return int(claims("difference", pair.system).value or 0)


def _get_sign(claims: Claims, pair: Pair) -> int:
    return max(-1, min(_get_difference(claims, pair), 1))


def _get_opposed_macro_f1(claims: Claims, pair: Pair) -> Sequence[Claim]:
    """Return the macro F1 of both systems of `pair` if, as displayed, it moved against the total. Otherwise ()."""
    if not claims.items.labels:
        return ()
    before, after = (claims.get_pair_claims(pair)("macro_f1", system) for system in pair.systems)
    is_opposed = ((after.value or 0) - (before.value or 0)) * _get_sign(claims, pair) < 0
    return (before, after) if is_opposed and before.text != after.text else ()


def _describe_one_pair(claims: Claims, pair: Pair) -> Text:
    pair_claims, sign = claims.get_pair_claims(pair), _get_sign(claims, pair)
    baseline_name, system_name = (UserText(system.title) for system in pair.systems)
    results = (
        format_text(
            "{} correct ({}) for {}",
            pair_claims("correct_count", system),
            pair_claims("match_fraction", system),
            UserText(system.title),
        )
        for system in pair.systems
    )
    template = "{} from {} to {}" if sign else "{}: it is {} and {}"
    text = format_text(template, Strong(f"The total {_VERB_BY_SIGN[sign]}"), *results)
    lost, gained = (claims(outcome, pair.system) for outcome in (BASELINE_ONLY, CANDIDATE_ONLY))
    text += format_text(", which lost {} and gained {}", wording.format_item_count(lost), gained)
    text += format_text(", a difference of {}.", claims("difference", pair.system)) if sign else (".",)
    if macro_f1 := _get_opposed_macro_f1(claims, pair):
        text += format_text(" {}, from {} to {}.", Strong(f"But macro F1 {_VERB_BY_SIGN[-sign]}"), *macro_f1)
    for outcome, name, count in ((BASELINE_ONLY, system_name, lost), (CANDIDATE_ONLY, baseline_name, gained)):
        if (unanswered := claims(f"{outcome}_unanswered", pair.system)).count:
            text += format_text(" Of the {} that only it missed, {} left {} unanswered.", count, name, unanswered)
    return text


def _format_difference(claims: Claims, pair: Pair) -> Text:
    return format_text("{} ({})", UserText(pair.system.title), claims("points", pair.system))


def _describe_each_pair(claims: Claims) -> Text:
    clauses = [
        format_text("{} for {}", Strong(verb), join_with_and(_format_difference(claims, pair) for pair in pairs))
        for sign, verb in _VERB_BY_SIGN.items()
        if (pairs := [pair for pair in claims.plan.pairs if _get_sign(claims, pair) == sign])
    ]
    baseline_name = UserText(wording.get_baseline_name(claims.plan))
    return format_text("Against {}, the total {}.", baseline_name, join_texts(clauses, ("; it ",)))


def _describe_largest_fall(claims: Claims) -> Text:
    baseline_name = UserText(wording.get_baseline_name(claims.plan))
    min_difference = min(_get_difference(claims, pair) for pair in claims.plan.pairs)
    if min_difference >= 0:
        return format_text("Against {}, {}.", baseline_name, Strong("no total fell"))
    texts = [
        format_text(
            "{} ({})", UserText(pair.system.title), wording.format_item_count(claims("difference", pair.system))
        )
        for pair in claims.plan.pairs
        if _get_difference(claims, pair) == min_difference
    ]
    names = wording.list_first(texts, len(texts), "systems", _MAX_NAMED_COUNT)
    return format_text("Against {}, the total {} for {}.", baseline_name, Strong("fell most"), names)
