"""Display names, phrases and links that the sections share, so that each is worded in one place."""

from collections.abc import Sequence
from dataclasses import replace

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import BASELINE_ONLY, BOTH_CORRECT, BOTH_WRONG, CANDIDATE_ONLY
from evalsite.matching.matchers import get_matcher
from evalsite.measures.claims import Claim
from evalsite.measures.registry import MEASURES
from evalsite.measures.scope import Scope
from evalsite.plan.model import Pair, ResolvedPlan, System
from evalsite.plotting.charts import SYSTEM_COLOURS
from evalsite.report.blocks import Hyperlink, Text, UserText, format_aside, format_text, join_with_and
from evalsite.utils.formatting import quote_value, truncate_text

NO_VALUE, NO_PREDICTION = "(no value)", "(no prediction)"
_MAX_NAME_LENGTH = 240  # in characters; the evidence page has the full value
_MAX_OUTCOME_TITLE_LENGTH = 18  # of a system's title within the name of a paired outcome
MAX_LISTED_COUNT = 5
MANIFEST_PATH = "evaluation_manifest.json"  # contains the resolved plan, and so the bound of each check


def get_system_colour(plan: ResolvedPlan, system: System) -> str:
    """Return the colour of `system`, by its index in `plan.systems`."""
    return SYSTEM_COLOURS[plan.systems.index(system) % len(SYSTEM_COLOURS)]


def format_system_name(plan: ResolvedPlan, system: System) -> UserText:
    """Return the title of `system` in bold, with its colour."""
    return UserText(system.title, "strong", get_system_colour(plan, system))


def format_label_name(plan: ResolvedPlan, label: str) -> UserText:
    """Return the truncated display name of `label`, or NO_PREDICTION if it is empty."""
    return (
        UserText(truncate_text(plan.label_names.get(label, label), _MAX_NAME_LENGTH))
        if label
        else UserText(NO_PREDICTION, "marked")
    )


def format_scope_name(plan: ResolvedPlan, scope: Scope) -> UserText:
    """Return the truncated display name of the label or slice of `scope`, or "all items"."""
    if scope.kind == "all":
        return UserText("all items")
    if scope.kind in ("label", "answer"):
        return format_label_name(plan, scope.value)
    return UserText(truncate_text(scope.value, _MAX_NAME_LENGTH)) if scope.value else UserText(NO_VALUE, "marked")


def format_bold_scope_name(plan: ResolvedPlan, scope: Scope) -> UserText:
    """Return the name of `scope` in bold, unless it is a placeholder."""
    name = format_scope_name(plan, scope)
    return replace(name, style="strong") if name.style == "plain" else name


def get_measure_name(plan: ResolvedPlan, measure: str = "match_fraction") -> str:
    """Return the display name of `measure`. With normalized matching, the match fraction is called "accuracy"."""
    if measure == "match_fraction" and get_matcher(plan).is_normalizing:
        return "accuracy"
    return MEASURES[measure].display_name or measure.replace("_", " ")


def to_sentence_case(text: str) -> str:
    """Return `text` with its first character in upper case. Unlike `str.capitalize`, keep the case of the rest."""
    return text[:1].upper() + text[1:]


def get_baseline_name(plan: ResolvedPlan) -> str:
    """Return the baseline's title, or "the one before" if several systems are each compared with the previous one."""
    return "the one before" if plan.compare == "previous" and len(plan.pairs) > 1 else plan.systems[0].title


def describe_pair(plan: ResolvedPlan, pair: Pair, separator: str = " ") -> Text:
    """Return `separator` and "from A to B" for a caption, or nothing if `pair` is the only pair."""
    names = (UserText(system.title) for system in pair.systems)
    return format_text("{}from {} to {}", separator, *names) if len(plan.pairs) > 1 else ()


def get_outcome_name(plan: ResolvedPlan, pair: Pair, outcome: str) -> str:
    """Return the display name of the paired `outcome` for `pair`, such as "Only model-a correct"."""
    baseline_title, system_title = pair.reference.title, pair.system.title
    if max(len(baseline_title), len(system_title)) > _MAX_OUTCOME_TITLE_LENGTH:
        # Two long titles could be identical once a chart truncates them.
        baseline_title = "the baseline"
        system_title = "this system" if len(plan.pairs) > 1 else "the other"
    return {
        BOTH_CORRECT: "Both correct",
        BASELINE_ONLY: f"Only {baseline_title} correct",
        CANDIDATE_ONLY: f"Only {system_title} correct",
        BOTH_WRONG: "Neither correct",
    }[outcome]


def format_item_count(claim: Claim) -> Text:
    """Return `claim` followed by "item" or "items"."""
    return format_text("{} item" if abs(claim.value or 0) == 1 else "{} items", claim)


def format_ratio_cell(claims: Sequence[Claim]) -> Text:
    """Return a table cell for `claims`, which are a ratio, its numerator and its denominator."""
    ratio, numerator, denominator = claims
    return (ratio, format_aside("{} of {}", numerator, denominator))


def link_count(count: int, file_name: str) -> Hyperlink:
    """Return `count` as a link to the artifact `file_name`, for a number that has no selection of items to open."""
    return Hyperlink(f"{count:,}", f"artifacts/{file_name}")


def list_first(texts: Sequence[Text], total_count: int, plural_noun: str, max_count: int = MAX_LISTED_COUNT) -> Text:
    """Join the first `max_count` of `texts`, then "other `plural_noun`" if there are fewer than `total_count`."""
    listed = list(texts[:max_count])
    return join_with_and([*listed, (f"other {plural_noun}",)] if total_count > len(listed) else listed)


def list_systems(systems: Sequence[System]) -> Text:
    """Join the titles of the first MAX_LISTED_COUNT distinct `systems`, and mention any others."""
    names: list[Text] = [(UserText(system.title),) for system in dict.fromkeys(systems)]
    return list_first(names, len(names), "systems")


def link_artifact(file_name: str) -> Hyperlink:
    """Return a link to the artifact `file_name`, with that name as its label."""
    return Hyperlink(file_name, f"artifacts/{file_name}")


def link_breakdown(items: AlignedItems, column: str, text: str) -> Hyperlink:
    """Return `text` as a link to the evidence page's table of all groups of `column`."""
    return Hyperlink(text, items.subset_selection.build_link(_by=column), len(items))


def link_groups(items: AlignedItems, column: str, values: Sequence[str], text: str = "") -> Hyperlink:
    """Return `text`, or else the number of `values`, as a link to the table of only those groups of `column`."""
    selection = items.subset_selection.filter(column, *values)
    return Hyperlink(text or f"{len(values):,}", selection.build_link(_by=column), items.count(selection))


def describe_scoring(plan: ResolvedPlan) -> Text:
    """Return the phrase that follows "judged" for `plan.match` and `plan.threshold`, such as "by exact match"."""
    if not get_matcher(plan).compares_answers and plan.threshold is not None:
        return format_text("by scores that were supplied, and correct from {} up", link_threshold(plan))
    phrase = {
        "exact": "by exact match",
        "normalized": "by match, ignoring case and spacing",
        "given": "by verdicts that were supplied",
    }[plan.match]
    return (
        (phrase,)
        if plan.threshold is None
        else format_text("{}, with the probability cut at {}", phrase, link_threshold(plan))
    )


def link_threshold(plan: ResolvedPlan) -> Hyperlink:
    """Return `plan.threshold` as a link to the manifest."""
    return Hyperlink(f"{plan.threshold:.15g}", MANIFEST_PATH)


def describe_exclusion_counts(items: AlignedItems) -> list[tuple[int, str]]:
    """Return (count, description) for each nonzero exclusion count of `items`. The description follows the count."""
    counts = items.left_out
    condition = " and ".join(
        f"{name} is {' or '.join(map(quote_value, values))}" for name, values in items.plan.where.items()
    )
    reasons = [
        (counts.filtered_rows, "row", f"other than those where {condition}"),
        (counts.ignored, "item", f"with the label {' or '.join(map(quote_value, items.plan.ignore_labels))}"),
        (counts.not_common, "item", "for which some system has no row"),
        (counts.other_predictions, "prediction", "for other IDs"),
        (counts.overruled_answers, "expected answer", f"overruled by {items.plan.expected_from}"),
    ]
    return [(count, f"{noun}{'' if count == 1 else 's'} {reason}") for count, noun, reason in reasons if count]
