"""Selects the slices or labels to display when a table or figure cannot hold all, with a note that says so."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalsite.analysis import comparisons
from evalsite.dataset.columns import EXPECTED_COLUMN, TagsColumn
from evalsite.measures.claims import Claims
from evalsite.measures.scope import Scope
from evalsite.plan.model import Pair
from evalsite.report import wording
from evalsite.report.blocks import Text, format_text


@dataclass(frozen=True)
class DisplayedGroups:
    """The scopes of the groups to display, and a note on any truncation or overlap."""

    scopes: list[Scope]
    note: Text


def get_group_scope(column: str, value: str) -> Scope:
    """Return the scope of the items with `value` in `column`: a label if `column` is EXPECTED, otherwise a slice."""
    return Scope.from_label(value) if column == EXPECTED_COLUMN else Scope.from_slice(column, value)


def select_displayed_groups(
    claims: Claims, column: str, pairs: Sequence[Pair], max_count: int, truncated_count: int
) -> DisplayedGroups:
    """Return all groups of `column` if there are at most `max_count`, otherwise at most `truncated_count` of them.

    Truncation keeps the groups that changed most in any of `pairs` or, without pairs, those with the most incorrect
    items. It drops the untagged items, and the labels that no item expects.
    """
    items, note = claims.items.all_items, Text()
    categorical_column = items.get_categorical_column(column)
    is_tags = isinstance(categorical_column, TagsColumn)
    if isinstance(categorical_column, TagsColumn) and any(len(tags) > 1 for tags in categorical_column.tags_by_code):
        note = (" These slices are tags, so they overlap: an item counts in each of its own.",)
    values = categorical_column.groups
    if len(values) <= max_count:
        return DisplayedGroups([get_group_scope(column, value) for value in values], note)
    sizes = comparisons.count_items_by_group(items, column)
    candidates = [index for index, value in enumerate(values) if sizes[index] and (value or not is_tags)]
    indices, is_tied = comparisons.find_most_changed_groups(items, column, pairs, candidates, truncated_count)
    displayed_values = [values[index] for index in indices]
    noun = "tags" if is_tags else "slices" if column != EXPECTED_COLUMN else "labels"
    if not is_tags and len(candidates) < len(values):
        noun = f"{noun} that have items"
    total_link = wording.link_breakdown(items, column, f"{len(candidates):,}")
    if len(indices) == len(candidates):
        note += format_text(" Only the {} {} are shown.", total_link, noun)
    else:
        note += format_text(
            " Of {} {}, only {} {} are shown, in their own order{}.",
            total_link,
            noun,
            # No link opens only some tags: the breakdown of their items has those items' other tags too.
            "those" if is_tags else format_text("the {}", wording.link_groups(items, column, displayed_values)),
            _describe_ranking(pairs),
            "; some that tie with them are not" if is_tied else "",
        )
    return DisplayedGroups([get_group_scope(column, value) for value in displayed_values], note)


def _describe_ranking(pairs: Sequence[Pair]) -> str:
    if not pairs:
        return "with the most items missed"
    return "whose correct count moved most" + (" in any system" if len(pairs) > 1 else "")
