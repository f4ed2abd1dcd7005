"""Add the columns of the Python interface's `features` to the items."""

from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow.compute as pc

from evalsite.errors import EvalsiteError, Problem
from evalsite.loaders.composite_keys import add_composite_column
from evalsite.readers.dispatch import read_source
from evalsite.readers.source import ReadRequest, Source
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import to_numpy_mask

FEATURES_PLACEHOLDER = "<features>"  # the path of the table, in `Inputs.objects` and in messages
_ROW_REMEDY = "Give one row of features for each item."


class FeatureTable(NamedTuple):
    """A DataFrame of features, which is joined to the items by ID unless `is_positional`."""

    frame: Any
    is_positional: bool


def add_feature_columns(items: Source, table: FeatureTable, request: ReadRequest) -> tuple[Source, str]:
    """Return `items` with the columns of `request` from `table`, and their hash. Raise if the rows do not match."""
    features, sha256 = read_source(table.frame, replace(request, file=FEATURES_PLACEHOLDER))
    if not table.is_positional:
        features = _join_features_by_id(features, items, request.id_column)
    if len(features.positions) != len(items.positions):
        cause = f"row count mismatch: features has {len(features.positions):,}, and the items {len(items.positions):,}"
        raise EvalsiteError(Problem(cause, _ROW_REMEDY, features.file, code="features_mismatch"))
    columns = {name: features.columns[name] for name in request.other_columns if name in features.columns}
    for name, values in columns.items():
        if not items.columns.get(name, values).equals(values):
            cause = f"the items have a column {quote_value(name)} too, with other values"
            raise EvalsiteError(Problem(cause, "Rename one of them.", features.file, code="features_mismatch"))
    return replace(items, columns=items.columns | columns), sha256


def _join_features_by_id(features: Source, items: Source, id_column: str) -> Source:
    """Return the row of `features` for each row of `items`."""
    item_ids, ids = (add_composite_column(source, id_column).columns.get(id_column) for source in (items, features))
    if item_ids is None or ids is None:
        cause = f"has neither the index of the items nor, like them, a column {quote_value(id_column)}"
        raise EvalsiteError(Problem(cause, "Give both the same IDs or index.", features.file, code="index_mismatch"))
    if ids.equals(item_ids):
        return features
    features.raise_for_rows(
        pc.index_in(ids, ids).to_numpy() != range(len(ids)),
        lambda row: f"the ID {quote_value(ids[row].as_py())} occurs more than once",
        _ROW_REMEDY,
        code="duplicate_id",
    )
    rows = pc.index_in(item_ids, ids)
    items.raise_for_rows(
        to_numpy_mask(rows.is_null()),
        lambda row: f"the item {quote_value(item_ids[row].as_py())} has no row in features",
        _ROW_REMEDY,
        code="features_mismatch",
    )
    return features.take(rows.to_numpy())
