"""The files under artifacts/ that depend only on the aligned items. `evalsite verify` regenerates them."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from evalsite.analysis import confusion
from evalsite.artifacts import csv
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import (
    BASELINE_ONLY,
    CANDIDATE_ONLY,
    EXPECTED_COLUMN,
    ID_COLUMN,
    OUTCOMES,
    CategoricalColumn,
)
from evalsite.measures import results
from evalsite.measures.measure import ResultTableName
from evalsite.plan.model import Pair, System, encode_name
from evalsite.utils.filesystem import encode_json

ByteChunks = Iterable[bytes | memoryview]  # the content of a file

ITEMS_CSV = "artifacts/aligned_items.csv"
ITEMS_PARQUET = "artifacts/aligned_items.parquet"
CLAIMS_JSON = "artifacts/claims.json"
PAIRWISE_CSV = "artifacts/pairwise_counts.csv"

PAIRED_COUNTS_HEADER = ("system", "outcome", "count")
PAIRWISE_HEADER = ("reference", "system", "gained", "lost")
PAIRED_ITEMS_HEADER = (ID_COLUMN, "system", EXPECTED_COLUMN, "baseline_label", "candidate_label", "outcome")

_MAX_DENSE_LABEL_COUNT = 2000  # with more labels, a confusion matrix is written as its nonzero cells
_KEYS_OMITTED_IF_ZERO = ("filtered_rows", "overruled_answers")  # earlier format versions lack them


def generate_artifacts(items: AlignedItems) -> dict[str, ByteChunks]:
    """Return the content of each artifact of `items` by path. Each is a generator, and can be read once."""
    files: dict[str, ByteChunks] = {
        ITEMS_CSV: csv.encode_table(list(items.columns), list(items.all_items.text_arrays.values())),
        "artifacts/summary.json": _encode_summary(items),
        "artifacts/slice_results.csv": csv.encode_records(get_slice_header(items), iter_slice_records(items)),
    }
    if items.plan.pairs:
        files["artifacts/paired_comparison.csv"] = csv.encode_table(
            PAIRED_ITEMS_HEADER, *build_paired_item_columns(items)
        )
        files["artifacts/paired_counts.csv"] = csv.encode_records(
            PAIRED_COUNTS_HEADER, iter_paired_count_records(items)
        )
        files[PAIRWISE_CSV] = csv.encode_records(PAIRWISE_HEADER, results.iter_pairwise_counts(items))
    if items.labels:
        files["artifacts/per_label_results.csv"] = csv.encode_records(
            get_label_header(items), iter_label_records(items)
        )
        is_dense = len(items.labels) <= _MAX_DENSE_LABEL_COUNT
        encode_confusion = _encode_dense_confusion if is_dense else _encode_sparse_confusion
        for system in items.plan.systems:
            files[f"artifacts/{encode_name(system.name)}_confusion.csv"] = encode_confusion(items, system)
    return files


def build_summary_data(items: AlignedItems) -> dict[str, Any]:
    """Return the content of summary.json for `items`."""
    plan = items.plan

    def measure_system(system: System) -> dict[str, Any]:
        labels = {"per_label": results.compute_label_results(items, system)} if items.labels else {}
        slices = {field: results.compute_slice_results(items, system, field) for field in plan.slice_fields}
        return {**results.compute_totals(items, system, "system"), **labels, "per_slice": slices}

    def measure_pairs(scope: ResultTableName) -> dict[str, Any]:
        return {
            pair.system.name: results.compute_totals(items.get_pair_items(pair), pair.system, scope)
            for pair in plan.pairs
        }

    exclusion_counts = {
        key: count for key, count in asdict(items.left_out).items() if count or key not in _KEYS_OMITTED_IF_ZERO
    }
    content = {
        "item_count": len(items),
        "left_out": {"item_count": items.left_out.item_count, **exclusion_counts},
        "baseline": plan.systems[0].name,
        "compare": plan.compare,
        "systems": {system.name: measure_system(system) for system in plan.systems},
        "paired": measure_pairs("paired"),
        "unanswered": measure_pairs("unanswered"),
        "agreement": results.count_agreement_levels(items),
    }
    if plan.subgroups and plan.pairs:
        content["subgroups"] = {pair.system.name: list(iter_subgroup_records(items, pair)) for pair in plan.pairs}
    if plan.intervals:
        content["intervals"] = measure_pairs("intervals")
    return content


def iter_subgroup_records(items: AlignedItems, pair: Pair) -> Iterator[dict[str, Any]]:
    """Yield the entry in summary.json of each subgroup of `pair`."""
    pair_items = items.get_pair_items(pair)
    view_state = {} if pair.reference == items.plan.systems[0] else {"_baseline": pair.reference.name}
    for selection in items.subgroups.get(pair.system.name, ()):
        outcome_counts = pair_items.count_by(selection, pair.outcome_column).tolist()
        yield {
            "link": (pair_items.subset_selection & selection).build_link(**view_state),
            "item_count": sum(outcome_counts),
            "gained_count": outcome_counts[OUTCOMES.index(CANDIDATE_ONLY)],
            "lost_count": outcome_counts[OUTCOMES.index(BASELINE_ONLY)],
        }


def get_label_header(items: AlignedItems) -> list[str]:
    """Return the column names of per_label_results.csv for `items`."""
    return ["system", "label", *results.get_stored_measures(items, "label")]


def get_slice_header(items: AlignedItems) -> list[str]:
    """Return the column names of slice_results.csv for `items`."""
    return ["slice_field", "slice", "system", *results.get_stored_measures(items, "slice")]


def iter_label_records(items: AlignedItems) -> Iterator[dict[str, Any]]:
    """Yield the rows of per_label_results.csv: one for each system and label of `items`."""
    for system in items.plan.systems if items.labels else ():
        for label, measures in results.compute_label_results(items, system).items():
            yield {"system": system.name, "label": label, **measures}


def iter_slice_records(items: AlignedItems) -> Iterator[dict[str, Any]]:
    """Yield the rows of slice_results.csv: one for each slice and system of `items`."""
    for field in items.plan.slice_fields:
        results_by_system = {
            system.name: results.compute_slice_results(items, system, field) for system in items.plan.systems
        }
        for value in items.get_categorical_column(field).groups:
            for system_name, measures_by_slice in results_by_system.items():
                yield {"slice_field": field, "slice": value, "system": system_name, **measures_by_slice[value]}


def iter_paired_count_records(items: AlignedItems) -> Iterator[dict[str, Any]]:
    """Yield the rows of paired_counts.csv: one for each compared system and paired outcome of `items`."""
    for pair in items.plan.pairs:
        for outcome, count in results.compute_totals(items.get_pair_items(pair), pair.system, "paired").items():
            yield {"system": pair.system.name, "outcome": outcome, "count": count}


def build_paired_item_columns(items: AlignedItems) -> list[list[pa.Array]]:
    """Return the columns of paired_comparison.csv, as one list for each compared system of `items`."""
    column_sets = []
    for pair in items.plan.pairs:
        names = (EXPECTED_COLUMN, *(system.get_column_name("label") for system in pair.systems), pair.outcome_column)
        arrays = items.all_items.arrays
        system_column = csv.create_constant_column(pair.system.name, len(arrays[ID_COLUMN]))
        column_sets.append([arrays[ID_COLUMN], system_column, *(arrays[name] for name in names)])
    return column_sets


def _encode_summary(items: AlignedItems) -> ByteChunks:
    yield encode_json(build_summary_data(items))


def _encode_dense_confusion(items: AlignedItems, system: System) -> ByteChunks:
    header = [EXPECTED_COLUMN, *confusion.get_confusion_column_names(items, system)]
    counts = pa.FixedSizeListArray.from_arrays(
        confusion.compute_confusion_matrix(items, system).ravel(), len(header) - 1
    )
    yield from csv.encode_table(header, [pa.array(items.labels), counts])


def _encode_sparse_confusion(items: AlignedItems, system: System) -> ByteChunks:
    row_indices, column_indices, counts = confusion.compute_confusion_cells(items, system)
    expected = CategoricalColumn.from_codes(row_indices, items.labels).to_arrow()
    predicted = CategoricalColumn.from_codes(
        column_indices, confusion.get_confusion_column_names(items, system)
    ).to_arrow()
    yield from csv.encode_table([EXPECTED_COLUMN, "predicted_label", "count"], [expected, predicted, pa.array(counts)])
