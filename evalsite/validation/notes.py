"""Notes on the inputs, for the user who runs an evaluation. None is published."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import EXPECTED_COLUMN
from evalsite.dataset.selection import ALL_ITEMS
from evalsite.loaders.sources import Sources
from evalsite.plan.options import format_option
from evalsite.readers.numbers import parse_numbers
from evalsite.utils.formatting import format_value_list, quote_value

_MAX_NUMERIC_SLICE_COUNT = 20
_PLACEHOLDER_LABELS = ("-1", "-100")


def describe_inputs(items: AlignedItems, sources: Sources) -> Iterator[str]:
    """Yield what was inferred in making `items` from `sources`, and which columns are not published."""
    plan = items.plan
    if items.labels and not sources.plan.labels:
        option = format_option("--labels")
        yield f"Labels were taken from the data: {format_value_list(items.labels, 8)}. Declare them with {option}."
    for label in (label for label in _PLACEHOLDER_LABELS if label in items.labels):
        is_predicted = any(
            items.count(ALL_ITEMS.filter(system.get_column_name("label"), label)) for system in plan.systems
        )
        if not is_predicted and (item_count := items.count(ALL_ITEMS.filter(EXPECTED_COLUMN, label))):
            option = format_option("--ignore-label", label)
            yield f"{item_count:,} items expect {label}. If it is a placeholder, exclude them with {option}"
    for field in plan.slice_fields:
        values = items.get_categorical_column(field).groups
        if len(values) > _MAX_NUMERIC_SLICE_COUNT and not pc.any(pc.is_nan(parse_numbers(pa.array(values)))).as_py():
            option = format_option("--bins", field)
            yield f"{quote_value(field)} is numeric, and produces {len(values):,} slices. For ranges, use {option}"
    if plan.positive_label and not sources.plan.positive_label:
        option = format_option("--positive-label")
        yield (
            f"The probability is interpreted as that of {quote_value(plan.positive_label)}. For the other label, "
            f"use {option}."
        )
    if plan.labels and sources.items.class_names.get(plan.columns.expected) == plan.labels:
        yield f"The labels name the class codes in order: 0 is {quote_value(plan.labels[0])}."
    tables = [sources.items, *sources.predictions.values()]
    names = dict.fromkeys(name for source in tables for name in source.unused_columns)
    if unused_columns := [name for name in names if name not in (*plan.slice_fields, *plan.show)]:
        yield (
            f"Columns left out of the site: {format_value_list(unused_columns, 30)}. "
            f"Publish one with {format_option('--show')}."
        )
