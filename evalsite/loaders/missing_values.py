"""Clear the predictions, verdicts and numbers that `plan.missing_values` declares to be missing."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalsite.loaders.probability_matrix import parse_nested_values
from evalsite.readers.nested_fields import is_list_array
from evalsite.readers.numbers import parse_numbers
from evalsite.readers.source import Source
from evalsite.utils.string_arrays import IntegerArray, is_among, to_numpy_mask


def clear_missing_values(
    source: Source, column_names: Iterable[str], missing_values: Sequence[str]
) -> tuple[Source, set[str]]:
    """Return `source` with blanks for `missing_values` in `column_names`, and the `missing_values` that occurred."""
    matched_values = set()
    missing_numbers = parse_numbers(pa.array(missing_values, pa.string()))
    for name in column_names:
        if not missing_values or pa.types.is_nested(source.columns[name].type):
            continue
        encoded, is_text = source.columns[name].dictionary_encode(), source.columns[name].type == pa.string()
        unique_values = encoded.dictionary
        unique_numbers = parse_numbers(unique_values)
        for text, number in zip(missing_values, missing_numbers, strict=True):
            is_match = to_numpy_mask(pc.equal(unique_numbers, number).fill_null(False))  # -1 also matches -1.0
            if is_text:
                is_match |= is_among(unique_values, [text])
            if is_match.any():
                matched_values.add(text)
                unique_values = pc.if_else(is_match, "" if is_text else None, unique_values)
        source = source.with_column(name, unique_values.take(encoded.indices))
    return source, matched_values


def clear_missing_probability_rows(
    source: Source, column_names: Iterable[str], missing_values: Sequence[str]
) -> tuple[Source, set[str]]:
    """Like `clear_missing_values`, for the lists and objects whose numbers all equal one of `missing_values`."""
    matched_values = set()
    missing_numbers = parse_numbers(pa.array(missing_values, pa.string())).to_numpy(zero_copy_only=False)
    for name in column_names if np.isfinite(missing_numbers).any() else ():
        values = source.columns[name]
        rows, numbers = _flatten_numbers(parse_nested_values(values))
        number_counts = np.bincount(rows[~np.isnan(numbers)], minlength=len(values))
        for text, number in zip(missing_values, missing_numbers, strict=True):
            is_match = (number_counts > 0) & (
                np.bincount(rows[numbers == number], minlength=len(values)) == number_counts
            )
            if is_match.any():
                matched_values.add(text)
                values = values.take(pa.array(np.arange(len(values)), mask=is_match))
        source = source.with_column(name, values.fill_null("") if values.type == pa.string() else values)
    return source, matched_values


def _flatten_numbers(values: pa.Array) -> tuple[IntegerArray, NDArray[np.floating]]:
    """Return the row index and the number of each element of `values`; both are empty unless `values` is nested."""
    if is_list_array(values):
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        rows, parts = np.repeat(np.arange(len(values)), lengths), [values.flatten()]
    else:
        parts = values.flatten() if pa.types.is_struct(values.type) else []
        rows = np.tile(np.arange(len(values)), len(parts))
    return rows, np.concatenate([np.empty(0), *(parse_numbers(part).to_numpy(zero_copy_only=False) for part in parts)])
