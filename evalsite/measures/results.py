"""The measures that the artifacts store, as JSON values: in total, for each label and for each slice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import CORRECT, NOT_CORRECT_STATUSES
from evalsite.dataset.selection import select_statuses
from evalsite.measures.evaluator import Aggregator, aggregate_by_column, aggregate_by_label, evaluate_measure
from evalsite.measures.measure import Measure, ResultTableName, Subject
from evalsite.measures.registry import MEASURES, is_applicable
from evalsite.plan.model import System


def get_stored_measures(items: AlignedItems, table: ResultTableName) -> dict[str, Measure]:
    """Return the measures that `table` stores for `items`, by key. The "label" table has all, even without labels."""
    subject = Subject(items, items.plan.systems[0])
    return {
        measure.get_table_key(table): measure
        for measure in MEASURES.values()
        if table in measure.table_keys and (table == "label" or _is_available(measure, subject))
    }


def compute_totals(items: AlignedItems, system: System, table: ResultTableName) -> dict[str, Any]:
    """Return the values that `table` stores for `system`. Measures that share a key (an interval) form a list."""
    subject, values_by_key = Subject(items, system), defaultdict(list)
    for measure in MEASURES.values():
        if table in measure.table_keys and _is_available(measure, subject):
            numerator, denominator, _ = evaluate_measure(subject, measure)
            values_by_key[measure.get_table_key(table)].append(measure.formula.to_json_number(numerator, denominator))
    return {key: values if len(values) > 1 else values[0] for key, values in values_by_key.items()}


def count_agreement_levels(items: AlignedItems) -> list[int]:
    """Return a list whose entry at index k counts the `items` on which exactly k systems are correct."""
    levels = range(len(items.plan.systems) + 1)
    return [items.count(MEASURES["agreement"].select(Subject(items), str(level))) for level in levels]


def iter_pairwise_counts(items: AlignedItems) -> Iterator[dict[str, Any]]:
    """Yield the counts of gained and lost `items` for every two systems."""
    all_items, systems = items.all_items, items.plan.systems

    # Bit sets, because fifty systems make over a thousand pairs.
    def pack_statuses(*statuses: str) -> dict[str, Any]:
        return {system.name: np.packbits(all_items.get_mask(select_statuses(system, *statuses))) for system in systems}

    correct, not_correct = pack_statuses(CORRECT), pack_statuses(*NOT_CORRECT_STATUSES)
    for reference, candidate in combinations(correct, 2):
        changes = correct[candidate] & not_correct[reference], correct[reference] & not_correct[candidate]
        gained, lost = (int(np.bitwise_count(bits).sum()) for bits in changes)
        yield {"reference": reference, "system": candidate, "gained": gained, "lost": lost}


def compute_label_results(items: AlignedItems, system: System) -> dict[str, dict[str, Any]]:
    """Return the stored values of `system`, by label and then by key."""
    return _compute_group_results(Subject(items, system), "label", items.labels, aggregate_by_label)


def compute_slice_results(items: AlignedItems, system: System, field: str) -> dict[str, dict[str, Any]]:
    """Return the stored values of `system`, by slice of `field` and then by key."""
    aggregate = partial(aggregate_by_column, field)
    return _compute_group_results(
        Subject(items, system), "slice", items.get_categorical_column(field).groups, aggregate
    )


def _is_available(measure: Measure, subject: Subject) -> bool:
    """Return whether a system's results include `measure`. They repeat the measures of the items alone."""
    return measure.subject_kind == "items" or is_applicable(measure, subject)


def _compute_group_results(
    subject: Subject, table: ResultTableName, group_names: Sequence[str], aggregate: Aggregator
) -> dict[str, dict[str, Any]]:
    columns = {}
    for key, measure in get_stored_measures(subject.items, table).items():
        value = evaluate_measure(subject, measure, aggregate=aggregate)
        numerators, denominators = np.broadcast_arrays(value.numerator, value.denominator)
        columns[key] = list(map(measure.formula.to_json_number, numerators.tolist(), denominators.tolist()))
    rows = zip(*columns.values(), strict=True)
    return {name: dict(zip(columns, row, strict=True)) for name, row in zip(group_names, rows, strict=True)}
