"""The items and each system's predictions in one row order, before they are scored."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import pyarrow as pa

from evalsite.alignment.exclusions import apply_exclusions
from evalsite.alignment.expected_answers import reconcile_expected_answers
from evalsite.alignment.join import join_by_id, validate_ids, validate_prediction_ids
from evalsite.alignment.predictions import Predictions
from evalsite.alignment.slices import bin_slice_field, encode_slice_field, validate_slice_field
from evalsite.dataset.columns import CategoricalColumn
from evalsite.dataset.schema import ExclusionCounts
from evalsite.errors import run_collecting_errors
from evalsite.loaders.requests import get_output_column_name
from evalsite.loaders.sources import Sources
from evalsite.plan.model import Plan, System
from evalsite.readers.source import Source
from evalsite.utils.formatting import quote_value


@dataclass(frozen=True)
class AlignedSources:
    """The items that are evaluated, sorted by ID, and the predictions of each of `plan.systems` for them."""

    plan: Plan
    items: Source
    systems: list[Predictions]
    slices: dict[str, CategoricalColumn]  # by slice field
    left_out: ExclusionCounts

    @property
    def expected(self) -> pa.Array:
        """Each item's expected label, or its list of accepted answers."""
        return self.items.columns[self.plan.columns.expected]

    @cached_property
    def encoded_expected(self) -> pa.DictionaryArray:
        """Every accepted answer, dictionary-encoded."""
        return (self.expected.flatten() if pa.types.is_list(self.expected.type) else self.expected).dictionary_encode()

    def describe_item(self, source: Source, row: int) -> str:
        """Return how a message names the item in `row` of `source`."""
        return f"item {quote_value(source.get_cell_text(self.plan.columns.id, row))}"


def align_sources(sources: Sources) -> AlignedSources:
    """Join the predictions of `sources` to its items, exclude those that the plan leaves out, and slice the rest."""
    systems = _join_systems(sources)
    plan, items, overruled_count = reconcile_expected_answers(sources.plan, sources.items, systems)
    items, systems, left_out = apply_exclusions(plan, items, systems)
    left_out = replace(
        left_out,
        not_common=left_out.not_common + sources.filter_counts.unshared_item_count,
        lacking=left_out.lacking | sources.filter_counts.absent_counts,
        filtered_rows=sources.filter_counts.row_count,
        overruled_answers=overruled_count,
    )
    slices, bin_edges = {}, {}
    for name in plan.slice_fields:
        if name in plan.bins:
            slices[name], bin_edges[name] = bin_slice_field(items, name, plan.bins[name])
        else:
            slices[name] = encode_slice_field(items, name)
    return AlignedSources(plan.model_copy(update={"bins": bin_edges}), items, systems, slices, left_out)


def _join_systems(sources: Sources) -> list[Predictions]:
    """Raise all the faults of the IDs together. Left in, they would show as missing answers."""
    plan, items, id_column = sources.plan, sources.items, sources.plan.columns.id
    systems: list[Predictions] = []

    def join_system(system: System) -> None:
        source = sources.predictions[system.name]
        rows = join_by_id(items, source, id_column)
        systems.append(Predictions(system, source, get_output_column_name(plan, system), rows))
        if rows is not None:
            validate_prediction_ids(items, source, rows, id_column, plan.common_items)

    distinct_sources = {id(source): source for source in (items, *sources.predictions.values())}
    run_collecting_errors(
        *(partial(validate_ids, source, id_column) for source in distinct_sources.values()),
        *(partial(join_system, system) for system in plan.systems),
        *(partial(validate_slice_field, plan, items, name) for name in plan.slice_fields),
    )
    return systems
