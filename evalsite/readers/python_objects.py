"""Reader of in-memory inputs: DataFrames, Series, mappings and arrays."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_float_dtype, is_integer_dtype

from evalsite.readers import nested_fields
from evalsite.readers.arrays import read_array
from evalsite.readers.conversion import convert_arrow_column, convert_python_column
from evalsite.readers.source import INDEX_COLUMN, ReadRequest, Source, make_row_numbers


def read_object(table: Any, request: ReadRequest) -> Source:
    """Return the columns of `request` from `table`. Raise `EvalsiteError` if its type is not supported."""
    if isinstance(table, np.ndarray):
        return read_array(table, request)
    if isinstance(table, pd.Series):
        has_id_index = table.index.nlevels == 1 and (table.index.name is not None or not is_integer_dtype(table.index))
        header = [request.id_column if has_id_index else INDEX_COLUMN, request.value_column]
        series = [_get_index_series(table), table]
    elif isinstance(table, pd.DataFrame):
        header = [str(name) for name in table.columns]
        series = [table.iloc[:, index] for index in range(len(header))]
        has_column_per_label = (
            len(header) > 1 and all(map(is_float_dtype, table.dtypes)) and not request.count_matching_names(header)
        )
        if has_column_per_label and not request.is_for_items:
            # As from pd.DataFrame(model.predict_proba(x), columns=model.classes_)
            probabilities = pa.StructArray.from_arrays([pa.array(column.to_numpy(float)) for column in series], header)
            ids = read_object(pd.Series("", table.index), request)
            return ids.with_column(request.value_column, probabilities)
        for level, name in enumerate(table.index.names):
            if name is not None and str(name) not in header:
                header.append(str(name))
                series.append(pd.Series(table.index.get_level_values(level)))
        if (
            table.index.is_unique
            and not any(table.index.names)
            and request.id_column not in request.find_column_indices(header)
        ):
            header, series = [INDEX_COLUMN, *header], [_get_index_series(table), *series]
    elif isinstance(table, Mapping):
        header = [request.id_column, request.value_column]
        series = [pd.Series(list(values), dtype=object) for values in (table.keys(), table.values())]
    else:
        request.raise_problem(
            f"unsupported input type {type(table).__name__}",
            "Pass a path, a DataFrame, a mapping, a list or an array.",
            code="unsupported_format",
        )
    columns = {}
    for name, index in request.find_column_indices(header, allow_nested=True).items():
        values = series[index]
        if path := request.get_nested_path(name, header[index]):
            values = pd.Series([nested_fields.get_nested_value(value, path) for value in values], dtype=object)
        if not path or values.notna().any():
            columns[name] = _convert_series(values, name, request)
    return Source(request.file, columns, request.list_unused_columns(header), make_row_numbers(len(table)), "row")


def _get_index_series(table: "pd.DataFrame | pd.Series[Any]") -> "pd.Series[Any]":
    return pd.Series(table.index.to_flat_index())


def _convert_series(values: "pd.Series[Any]", name: str, request: ReadRequest) -> pa.Array:
    if values.dtype.kind in "biuf" or getattr(values.dtype, "storage", "") == "pyarrow":
        with suppress(TypeError):  # as for a sparse column
            return convert_arrow_column(pa.array(values), name, request)
    objects = values.astype(object).where(values.notna(), None).tolist()
    return convert_python_column(objects, name, request)
