"""The evaluation of a measure, which claims, artifacts and checks share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalsite.dataset.selection import Selection
from evalsite.measures.formulas import to_exact_sum
from evalsite.measures.measure import Measure, Subject
from evalsite.measures.registry import get_operands

# Reduces the selection of a primitive measure to its value: a scalar, or an array with an entry for each group.
Aggregator: TypeAlias = Callable[[Subject, Measure, Selection], Any]


class MeasureValue(NamedTuple):
    """The exact value of a measure, as scalars or as arrays by group. It is undefined where `denominator` is 0."""

    numerator: Any
    denominator: Any
    operand_values: list[Any]


def aggregate_total(subject: Subject, operand: Measure, selection: Selection) -> Any:
    """Return the value of `operand` on `selection`: a row count as an int, or a column's sum as a Fraction."""
    if operand.summed_role:
        return to_exact_sum(subject.items.sum_column(selection, subject.get_column_name(operand.summed_role))[0])
    return subject.items.count(selection)


def aggregate_by_column(column: str, subject: Subject, operand: Measure, selection: Selection) -> NDArray[Any]:
    """Return the value of `operand` on `selection` for each group of the categorical `column`."""
    items = subject.items
    if operand.summed_role:
        sums = items.sum_column(selection, subject.get_column_name(operand.summed_role), column)
        return np.array(list(map(to_exact_sum, items.get_categorical_column(column).sum_by_group(sums))), object)
    return items.get_categorical_column(column).sum_by_group(items.count_by(selection, column))


def aggregate_by_label(subject: Subject, operand: Measure, selection: Selection) -> NDArray[Any]:
    """Return the value of `operand` on `selection` for each label."""
    values = aggregate_by_column(operand.get_label_column(subject), subject, operand, selection)
    return values[: len(subject.items.labels)]  # the blank and any unlisted predictions follow the labels


def evaluate_measure(
    subject: Subject,
    measure: Measure,
    selections: Sequence[Selection] | None = None,
    aggregate: Aggregator = aggregate_total,
) -> MeasureValue:
    """Reduce each operand of `measure` with `aggregate`, and apply the measure's formula to the results.

    `selections` has one selection for each operand, by default the operand's own for `subject`. An average over the
    labels is always a scalar, so it cannot be combined with another `aggregate`.
    """
    operands = get_operands(measure)
    if selections is None:
        selections = [operand.select(subject) for operand in operands]
    if measure.formula.is_label_average:
        assert aggregate is aggregate_total, f"{measure.name} must be evaluated for one group at a time"
        aggregate = aggregate_by_label
    values = [aggregate(subject, operand, selection) for operand, selection in zip(operands, selections, strict=True)]
    return MeasureValue(*measure.formula.compute_quotient(*values), values)
