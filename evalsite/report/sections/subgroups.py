"""The sentences on subgroups: each rule in words with both systems' counts, and the change in the remaining items."""

from collections.abc import Collection, Iterator

import pyarrow.compute as pc

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import EXPECTED_COLUMN, NO_YES, CategoricalColumn
from evalsite.dataset.schema import Column
from evalsite.dataset.selection import ALL_ITEMS, BoundPredicate, Selection
from evalsite.measures.claims import Claims
from evalsite.measures.scope import Scope
from evalsite.plan.model import Pair, System
from evalsite.report import wording
from evalsite.report.blocks import Strong, Text, UserText, format_text, join_with_and
from evalsite.subgroups.features import get_searched_columns

_MAX_LISTED_COUNT = 10  # once this many are listed, no further pair is started
_MIN_CHANGED_COUNT = 20  # with fewer changed items, the search can miss even a group that has them all


def iter_subgroup_scopes(items: AlignedItems, pair: Pair) -> Iterator[Scope]:
    """Yield the scope of each subgroup of `pair`, the most significant first."""
    return map(Scope.from_selection, items.subgroups.get(pair.system.name, ()))


def describe_subgroup(claims: Claims, pair: Pair, scope: Scope) -> Text:
    """Return the sentence on the subgroup of `pair` with `scope`."""
    claims = claims.get_pair_claims(pair)
    change, remaining_change = (
        float(claims("points", pair.system, scope=group).value or 0)
        for group in (scope, _get_remaining_scope(claims, pair))
    )
    is_baseline_implied = pair.reference == claims.plan.systems[0]
    return format_text(
        "{} {}{} on the {} where {}: {}.",
        UserText(pair.system.title),
        Strong(_get_change_verb(change, remaining_change)),
        () if is_baseline_implied else format_text(" against {}", UserText(pair.reference.title)),
        wording.format_item_count(claims.get_item_count(scope)),
        describe_rule(claims.items, scope.base_selection),
        _describe_change(claims, pair, scope),
    )


def _get_change_verb(change: float, remaining_change: float) -> str:
    """Return the verb for a group with `change`. It can stand out only because the remaining items moved."""
    if not change:
        return "did not change"
    if change * remaining_change > 0:
        is_steadier = abs(change) < abs(remaining_change)
    else:  # a large move in the other direction is a fall or a rise of its own
        is_steadier = abs(change) < abs(remaining_change) / 2
    if is_steadier:
        return "changed less"
    return "fell" if change < 0 else "rose"


def describe_remaining_items(claims: Claims, pair: Pair) -> Text:
    """Return the sentence on the items that are in no subgroup of `pair`, which must have one."""
    claims = claims.get_pair_claims(pair)
    scope = _get_remaining_scope(claims, pair)
    subgroup_count = len(claims.items.subgroups[pair.system.name])
    return format_text(
        "On the other {}, it went {}." if subgroup_count == 1 else "On the {} in none of its subgroups, it went {}.",
        wording.format_item_count(claims.get_item_count(scope)),
        _describe_change(claims, pair, scope),
    )


def _get_remaining_scope(claims: Claims, pair: Pair) -> Scope:
    column = str(claims.items.get_column_name("in_subgroup", pair.system))
    return Scope.from_selection(ALL_ITEMS.filter(column, NO_YES[0]))


def describe_subgroups(claims: Claims) -> list[Text]:
    """Return the sentence on each subgroup, of as many pairs as fit, and on each pair's remaining items."""
    texts: list[Text] = []
    for pair in claims.plan.pairs:
        if scopes := list(iter_subgroup_scopes(claims.items, pair)):
            if len(texts) >= _MAX_LISTED_COUNT:
                return [
                    *texts,
                    format_text("{} has the other systems' too.", wording.link_artifact("summary.json")),
                ]
            texts += [describe_subgroup(claims, pair, scope) for scope in scopes]
            texts[-1] += (" ", *describe_remaining_items(claims, pair))
    return texts


def describe_systems_without_subgroups(
    claims: Claims, systems: Collection[System], zero_recall_systems: Collection[System]
) -> Iterator[Text]:
    """Yield a sentence for each reason why one of `systems` has no subgroup, unless the plan turns the search off.

    `zero_recall_systems` are those for which an earlier finding names a label with nothing correct.
    """
    plan, items = claims.plan, claims.items
    systems = [system for system in systems if plan.subgroups and not items.subgroups.get(system.name)]
    changed_counts = {system: claims("changed_count", system).count for system in systems}
    spread = Strong("the change is spread over the items")

    def start_sentence(subjects: list[System], text: Text) -> Text:
        if len(plan.pairs) == 1:
            return (wording.to_sentence_case(str(text[0])), *text[1:])
        if len(subjects) == len(plan.pairs):
            return format_text("In each comparison, {}", text)
        return format_text("For {}, {}", wording.list_systems(subjects), text)

    searched = [system for system, count in changed_counts.items() if count >= _MIN_CHANGED_COUNT]
    if searched and not _has_varying_column(items):
        template = "the items have no label, slice or shown column that could tell whether {}."
        yield start_sentence(searched, format_text(template, spread))
    elif searched:
        template = "as far as a search can tell, {}: no subgroup stands out by more than chance would give."
        if any(system in zero_recall_systems for system in searched):
            template = "beyond that, {}, as far as a search for subgroups can tell."
        yield start_sentence(searched, format_text(template, spread))
    if barely_changed := [system for system, count in changed_counts.items() if 0 < count < _MIN_CHANGED_COUNT]:
        yield start_sentence(barely_changed, format_text("too few items changed to tell whether {}.", spread))
    if unchanged := [system for system, count in changed_counts.items() if not count]:
        yield start_sentence(unchanged, ("no item was lost or gained.",))


def _has_varying_column(items: AlignedItems) -> bool:
    """Return whether any searched column of `items` has two distinct values."""
    columns = (items.columns[column.name] for column in get_searched_columns(items))
    return any(
        values.codes.min() != values.codes.max()
        if isinstance(values, CategoricalColumn)
        else 0 < values.null_count < len(values) or pc.any(pc.not_equal(values, values[0])).as_py()
        for values in columns
    )


def describe_rule(items: AlignedItems, selection: Selection) -> Text:
    """Return the conditions of `selection` in words, as in "region is W and age is at least 65"."""
    clauses: list[Text] = []
    previous_column = None
    for predicate in selection.predicates:
        if isinstance(predicate, BoundPredicate):
            bound = UserText(predicate.values[0], "strong")
            if predicate.column == previous_column:  # the upper bound follows the lower
                subject, _, lower_bound = clauses.pop()
                lower_text = () if lower_bound == bound else (lower_bound, " to ")
                clauses.append((subject, " is ", *lower_text, bound))
            else:
                verb = " is at least " if predicate.side == "min" else " is at most "
                clauses.append((_format_column_name(_get_column(items, predicate.column)), verb, bound))
        else:
            clauses.append(_describe_values(items, predicate.column, predicate.values))
        previous_column = predicate.column
    return join_with_and(clauses)


def _describe_values(items: AlignedItems, column_name: str, values: tuple[str, ...]) -> Text:
    column = _get_column(items, column_name)
    is_label = column.role == "expected" and all(values)
    scopes = (Scope.from_label(value) if is_label else Scope.from_slice(column_name, value) for value in values)
    names = join_with_and((wording.format_bold_scope_name(items.plan, scope),) for scope in scopes)
    if column_name == EXPECTED_COLUMN:
        return format_text("the label is {}" if items.labels else "the expected answer is {}", names)
    if column.role == "derived" and column.derivation[1] == "words":
        return format_text("{} has the word{} {}", _format_column_name(column), "s" if len(values) > 1 else "", names)
    if values == ("",):
        return format_text("{} is empty", _format_column_name(column))
    return format_text("{} has {}" if column.kind == "tags" else "{} is {}", _format_column_name(column), names)


def _get_column(items: AlignedItems, name: str) -> Column:
    return next(column for column in items.schema if column.name == name)


def _format_column_name(column: Column) -> UserText:
    return UserText(column.derivation[0] if column.role == "derived" else column.name, "code")


def _describe_change(claims: Claims, pair: Pair, scope: Scope) -> Text:
    correct_counts = (claims("correct_count", system, scope=scope) for system in pair.systems)
    return format_text("from {} to {} correct ({})", *correct_counts, claims("points", pair.system, scope=scope))
