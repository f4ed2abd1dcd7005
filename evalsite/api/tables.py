"""Interprets the objects that `evaluate` accepts as items and predictions, and decides how to join them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_list_like

from evalsite import limits
from evalsite.errors import EvalsiteError, Problem
from evalsite.loaders.features import FEATURES_PLACEHOLDER, FeatureTable
from evalsite.plan.systems import is_same_file
from evalsite.plan.values import get_name_parts
from evalsite.readers.source import normalize_column_name

ITEMS_PLACEHOLDER = "<items>"  # the path of in-memory items, in a plan and in messages


class ItemsColumn(str):
    """The name of a column of the items, as opposed to a path."""


def is_path(data: Any) -> bool:
    """Return whether `data` is a string or a path object."""
    return isinstance(data, str | os.PathLike)


def is_same_table(data: Any, items: Any) -> bool:
    """Return whether `data` is the same file or the same DataFrame as `items`."""
    if is_path(data) and is_path(items):
        return is_same_file(data, items)
    return data is items and isinstance(data, pd.DataFrame)


def has_same_column(data: Any, items: Any, name: str) -> bool:
    """Return whether `data` is, or has, a copy of the column `name` of the DataFrame `items`."""
    if not isinstance(items, pd.DataFrame) or name not in items.columns:
        return False
    values = data.get(name) if isinstance(data, pd.DataFrame) else data
    return isinstance(values, pd.Series) and values.equals(items[name])


def get_predictions_by_system(items: Any, systems: Any) -> dict[Any, Any]:
    """Return the predictions in `systems` by system name. An `ItemsColumn` or None means that `items` has them."""

    def is_column(data: Any) -> bool:
        return isinstance(data, str) and isinstance(items, pd.DataFrame) and data in items.columns

    if systems is None:
        return {"system": None}
    if isinstance(systems, Mapping):
        if _is_label_by_id(systems, items):
            return {"system": systems}
        return {name: ItemsColumn(data) if is_column(data) else data for name, data in systems.items()}
    if is_column(systems):
        return {systems: ItemsColumn(systems)}
    # A list of strings is either column names or one system's labels.
    if isinstance(systems, list | tuple) and all(isinstance(name, str) for name in systems):
        if isinstance(items, pd.DataFrame):
            are_column_names = len(systems) != len(items) or any(map(is_column, systems))
        else:
            are_column_names = is_path(items) and len(set(systems)) == len(systems) <= limits.MAX_SYSTEM_COUNT
        if are_column_names:
            return {name: ItemsColumn(name) for name in systems}
    return {"system": systems}


def _is_label_by_id(mapping: Mapping[Any, Any], items: Any) -> bool:
    """Return whether `mapping` maps keys of `items` to scalars, and so is one system's predictions."""
    if not isinstance(items, Mapping) or not mapping:
        return False
    return all(key in items and not is_list_like(value) for key, value in mapping.items())


def convert_table(data: Any, placeholder: str) -> Any:
    """Return `data` as a path, DataFrame, Series, mapping or NumPy array. `placeholder` names it in an error."""
    if is_path(data) or isinstance(data, pd.DataFrame | pd.Series | Mapping):
        return data
    if hasattr(data, "detach"):  # a PyTorch tensor
        data = data.detach().cpu()
    if isinstance(data, pd.Index | pd.api.extensions.ExtensionArray):  # NumPy converts integers with NA to floats
        data = [None if value is pd.NA else value for value in data]
    if hasattr(data, "__array__"):
        return np.asarray(data)
    if not isinstance(data, Sequence):
        cause = f"expected an ordered sequence, got {type(data).__name__}"
        raise EvalsiteError(Problem(cause, "Give a list or an array.", placeholder, code="unsupported_input_type"))
    if data and all(isinstance(record, Mapping) for record in data):
        return pd.DataFrame(data)
    is_predictions = placeholder != ITEMS_PLACEHOLDER
    if data and (hasattr(data[0], "__array__") or (is_predictions and isinstance(data[0], list | tuple))):
        with suppress(ValueError, TypeError):  # rows of probabilities, or scalar tensors
            if (array := np.asarray(data)).dtype.kind in "biuf":
                return array
    return np.fromiter(data, object, len(data))


def _has_ids(table: Any, id_columns: Sequence[str]) -> bool:
    if isinstance(table, pd.Series):
        return table.index.name is not None or not is_integer_dtype(table.index)
    names = {normalize_column_name(str(name)) for name in (*table.columns, *table.index.names)}
    return not names.isdisjoint(map(normalize_column_name, id_columns))


def should_join_by_position(tables: list[Any], id_columns: Sequence[str]) -> bool:
    """Return whether `tables` are all arrays or pandas objects, and one has neither `id_columns` nor an ID index.

    Raise `EvalsiteError` if a pandas object has no IDs and the indexes differ.
    """
    indexed_tables = [table for table in tables if isinstance(table, pd.DataFrame | pd.Series)]
    arrays = [table for table in tables if isinstance(table, np.ndarray)]
    if len(tables) == 1 or len(indexed_tables) + len(arrays) < len(tables):
        return False
    lacks_ids = not all(_has_ids(table, id_columns) for table in indexed_tables)
    if lacks_ids and not all(table.index.equals(indexed_tables[0].index) for table in indexed_tables):
        cause = "the indexes differ, so joining by position and joining by index give different results"
        remedy = (
            'If the indexes are the items\' IDs, name each: .rename_axis("item_id"). '
            "To join by position, pass .to_numpy()."
        )
        raise EvalsiteError(Problem(cause, remedy, code="index_mismatch"))
    return bool(arrays) or lacks_ids


def drop_unusable_indexes(tables: dict[str, Any], id_columns: Sequence[str]) -> dict[str, Any]:
    """Return `tables`, whose indexes are equal, with the index reset where it cannot provide the item IDs.

    It cannot if it has duplicates, or if another table has `id_columns` or an ID index.
    """
    indexed_tables = {path: data for path, data in tables.items() if isinstance(data, pd.DataFrame | pd.Series)}
    tables_without_ids = {path: table for path, table in indexed_tables.items() if not _has_ids(table, id_columns)}
    are_indexes_unique = all(table.index.is_unique for table in indexed_tables.values())
    if len(tables_without_ids) == len(indexed_tables) and are_indexes_unique:
        return tables
    return tables | {path: table.reset_index(drop=True) for path, table in tables_without_ids.items()}


def convert_features(features: Any, items: Any, id_column: str) -> FeatureTable:
    """Return `features` as a DataFrame, and whether to join it to the table `items` by position or by `id_column`."""
    try:
        frame, id_columns = pd.DataFrame(features), get_name_parts(id_column)
    except ValueError:
        cause, remedy = f"expected a table, got {type(features).__name__}", "Give a DataFrame."
        raise EvalsiteError(Problem(cause, remedy, FEATURES_PLACEHOLDER, code="unsupported_input_type")) from None
    frame = frame.set_axis([str(name) or "(unnamed)" for name in frame.columns], axis=1)
    has_ids = _has_ids(frame, id_columns)
    if isinstance(items, pd.DataFrame | pd.Series) and frame.index.equals(items.index):
        return FeatureTable(frame, is_positional=not (has_ids and _has_ids(items, id_columns)))
    if isinstance(items, np.ndarray) or not isinstance(features, pd.DataFrame | pd.Series):
        return FeatureTable(frame, is_positional=True)
    is_index_id = not has_ids and frame.index.nlevels == 1 and _has_ids(frame.index.to_series(), id_columns)
    return FeatureTable(frame.rename_axis(id_column) if is_index_id else frame, is_positional=False)
