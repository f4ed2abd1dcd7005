"""From rules to selections.

The words, tags or numbers that rules read from a shown text become a derived column, so that no reader parses it again.
"""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import NO_YES, CategoricalColumn, TagsColumn
from evalsite.dataset.selection import ALL_TAGS_PREFIX, BOUND_PREFIXES, Selection
from evalsite.plan.model import System
from evalsite.subgroups.features import Condition
from evalsite.subgroups.masks import ConditionMasks
from evalsite.utils.string_arrays import sort_naturally


def publish_rules(
    items: AlignedItems, rules_by_system: Mapping[System, Sequence[Sequence[Condition]]], masks: ConditionMasks
) -> AlignedItems:
    """Return `items` with `rules_by_system` as its subgroups, and with the derived columns and the members of each."""
    conditions_by_derivation = defaultdict(list)
    all_conditions = {condition for rules in rules_by_system.values() for rule in rules for condition in rule}
    for condition in sorted(all_conditions, key=str):
        if derivation := _get_derivation(items, condition):
            conditions_by_derivation[derivation].append(condition)
    derived_names = {}
    for (column, form), conditions in conditions_by_derivation.items():
        is_number = form == "number"
        values = (
            pa.array(masks.get_numbers(column), from_pandas=True)
            if is_number
            else _build_tags_column(conditions, masks)
        )
        items = items.with_column(f"{column}_{form}", "derived", values)
        derived_names[column, form] = items.schema[-1].name
    subgroups = {
        system.name: tuple(_build_selection(items, rule, derived_names, masks) for rule in rules)
        for system, rules in rules_by_system.items()
        if rules
    }
    items = replace(items, subgroups=subgroups)
    for system in items.plan.systems:
        if system.name in subgroups:
            membership = compute_membership_column(items, system)
            items = items.with_column(f"{system.name}_in_subgroup", "in_subgroup", membership, system)
    return items


def compute_membership_column(items: AlignedItems, system: System) -> CategoricalColumn:
    """Return whether each of `items` is in a subgroup of `system`. It makes the remaining items a selection too."""
    is_member = np.zeros(len(items), bool)
    for selection in items.subgroups.get(system.name, ()):
        is_member |= items.get_mask(selection)
    return CategoricalColumn.from_codes(is_member.view(np.uint8), NO_YES)


def _get_derivation(items: AlignedItems, condition: Condition) -> tuple[str, str] | None:
    """Return the text column that `condition` parses, and the form in which it does, or None if it parses none."""
    is_text = any(column.name == condition.column and column.kind == "text" for column in items.schema)
    form = {"word": "words", "tag": "tags", "min": "number", "max": "number"}.get(condition.kind)
    return (condition.column, form) if is_text and form else None


def _build_tags_column(conditions: Sequence[Condition], masks: ConditionMasks) -> TagsColumn:
    """Return, for each row, the list of those words or tags of `conditions` that it has."""
    codes, word_lists = np.zeros(len(masks.get_mask([])), np.intp), list[list[str]]([[]])
    for condition in conditions:
        codes = 2 * codes + masks.get_mask([condition])
        is_used = np.bincount(codes, minlength=2 * len(word_lists)) > 0
        word_lists = [
            [*word_lists[code // 2], condition.value] if code % 2 else word_lists[code // 2]
            for code in np.flatnonzero(is_used)
        ]
        codes = (is_used.cumsum() - 1).take(codes)
    texts = [unicodedata.normalize("NFC", json.dumps(words, ensure_ascii=False)) for words in word_lists]
    values = sort_naturally(texts)
    column = CategoricalColumn.from_codes(np.array([values.index(text) for text in texts]).take(codes), values)
    return TagsColumn(column.codes, column.values)


def _build_selection(
    items: AlignedItems, rule: Sequence[Condition], derived_names: Mapping[Any, str], masks: ConditionMasks
) -> Selection:
    """Return the selection of `rule`, in the order of the columns of `items`."""
    values_by_key, column_names = defaultdict(list), list(items.columns)
    for condition in sorted(rule, key=lambda step: (column_names.index(step.column), step.kind == "max")):
        name = derived_names.get(_get_derivation(items, condition), condition.column)
        if condition.kind not in BOUND_PREFIXES:
            values_by_key[name].append(unicodedata.normalize("NFC", condition.value))
            continue
        numbers = masks.get_numbers(condition.column)[masks.get_mask([condition])]
        is_one_number = numbers.min() == numbers.max()  # as in a column of 0 and 1; two equal bounds read as "is"
        for side, prefix in BOUND_PREFIXES.items():
            if is_one_number or side == condition.kind:
                bound = numbers[0] if is_one_number else condition.value
                values_by_key[prefix + name] = [np.format_float_positional(bound, trim="-")]
    return Selection.from_terms(
        {key if len(values) == 1 else ALL_TAGS_PREFIX + key: sorted(values) for key, values in values_by_key.items()}
    )
