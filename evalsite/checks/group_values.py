"""The exact value of a measure in each group of items."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np

from evalsite.dataset.columns import CORRECT
from evalsite.dataset.selection import ALL_ITEMS, Selection
from evalsite.measures.evaluator import evaluate_measure
from evalsite.measures.formulas import to_exact_sum
from evalsite.measures.groups import Groups, group_by_label
from evalsite.measures.measure import Measure, Subject
from evalsite.measures.registry import get_operands
from evalsite.utils.string_arrays import IntegerArray, Mask


def to_fraction(bound: float) -> Fraction:
    """Return `bound` as the decimal that the user wrote, not as the nearest binary float."""
    return Fraction(repr(bound))


@dataclass(frozen=True)
class GroupValues:
    """The value of a measure for one system, as a quotient for each group."""

    numerators: IntegerArray
    denominators: IntegerArray  # 0 where the value is undefined
    item_counts: IntegerArray  # to compare with min_items
    success_mask: Mask  # for each item, whether it counts towards the numerator


def compute_group_values(
    subject: Subject, measure: Measure, groups: Groups, subset: Selection = ALL_ITEMS
) -> GroupValues:
    """Evaluate `measure` for `subject` in each of `groups`, on only the items in `subset`."""
    items, operands = subject.items, get_operands(measure)
    get_mask = cache(items.get_mask)
    selections = [subset & operand.select(subject) for operand in operands]
    # An item's score is lost or gained where it crosses the threshold.
    successes = subset & subject.select("status", CORRECT) if operands[0].summed_role else selections[0]

    if measure.formula.is_label_average:
        group_selections = (groups.get_scope(index).base_selection for index in range(len(groups)))
        values = (
            evaluate_measure(subject, measure, [group_selection & selection for selection in selections])
            for group_selection in group_selections
        )
        quotients = np.array([(value.numerator, value.denominator) for value in values], object)
        return GroupValues(quotients[:, 0], quotients[:, 1], groups.count(get_mask(subset)), get_mask(successes))

    def aggregate_by_group(subject: Subject, operand: Measure, selection: Selection) -> IntegerArray:
        if operand.summed_role:
            weights = items.arrays[subject.get_column_name(operand.summed_role)].fill_null(0).to_numpy()
            return np.array(list(map(to_exact_sum, groups.count(get_mask(selection), weights))), object)
        return get_operand_groups(subject, operand, groups).count(get_mask(selection))

    numerator, denominator, operand_values = evaluate_measure(subject, measure, selections, aggregate_by_group)
    numerators, denominators = np.broadcast_arrays(numerator, denominator)
    item_counts = np.max(operand_values[1:] or [groups.count(get_mask(subset))], axis=0)
    return GroupValues(numerators, denominators, item_counts, get_mask(successes))


def get_operand_groups(subject: Subject, operand: Measure, groups: Groups) -> Groups:
    """Return `groups`, or the groups by the predicted label of `subject` if `operand` counts predictions."""
    if operand.is_grouped_by_prediction:
        return group_by_label(subject.items, operand.get_label_column(subject))
    return groups
