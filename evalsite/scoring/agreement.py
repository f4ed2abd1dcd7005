"""What all the systems did on each item. These are columns, so that their counts are selections too."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import (
    ABSENT,
    CORRECT,
    NO_YES,
    UNLISTED,
    WRONG,
    CategoricalColumn,
)
from evalsite.dataset.schema import Role
from evalsite.dataset.selection import select_statuses
from evalsite.matching.matchers import get_matcher
from evalsite.utils.string_arrays import is_blank, to_numpy_mask

_NAMES_BY_ROLE: dict[Role, str] = {
    "agreement": "systems_correct",
    "shared": "same_wrong_answer",
    "common": "in_every_system",
}


def list_agreement_values(system_count: int) -> list[str]:
    """Return the values of the agreement column for `system_count` systems: "0 of 2", "1 of 2" and so on."""
    return [f"{correct_count} of {system_count}" for correct_count in range(system_count + 1)]


def compute_agreement_columns(items: AlignedItems) -> dict[Role, CategoricalColumn]:
    """Return the columns that follow from all the systems' statuses in `items`. One system has none."""
    systems = items.plan.systems
    if len(systems) < 2:
        return {}
    correct_counts = np.zeros(len(items), np.uint8)
    is_same_error = np.ones(len(items), bool)
    for system in systems:
        correct_counts += items.get_mask(select_statuses(system, CORRECT))
        is_same_error &= items.get_mask(select_statuses(system, WRONG, UNLISTED))
    answers = [
        items.arrays[system.get_column_name("label")].filter(is_same_error).cast(pa.string()) for system in systems
    ]
    first, *others = map(get_matcher(items.plan).normalize, answers)
    is_equal = np.all([to_numpy_mask(pc.equal(first, other)) for other in others], axis=0)
    is_same_error[is_same_error] = ~is_blank(first) & is_equal
    columns: dict[Role, CategoricalColumn] = {
        "agreement": CategoricalColumn.from_codes(correct_counts, list_agreement_values(len(systems))),
        "shared": CategoricalColumn.from_codes(is_same_error.view(np.uint8), NO_YES),
    }
    if any(items.count(select_statuses(system, ABSENT)) for system in systems):
        is_common = ~np.any([items.get_mask(select_statuses(system, ABSENT)) for system in systems], axis=0)
        columns["common"] = CategoricalColumn.from_codes(is_common.view(np.uint8), NO_YES)
    return columns


def add_agreement_columns(items: AlignedItems) -> AlignedItems:
    """Return `items` with the columns of `compute_agreement_columns` at its end."""
    for role, values in compute_agreement_columns(items).items():
        items = items.with_column(_NAMES_BY_ROLE[role], role, values)
    return items
