"""Sorting of a column of IDs."""

import os.path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.utils.string_arrays import IntegerArray, get_raw_bytes

_MAX_SORTED_RUN_COUNT = 20


def get_sort_indices(ids: pa.Array) -> IntegerArray:
    """Return the indices that sort `ids` by code point. Equal IDs keep their order.

    Sorting integer keys, and then only their ties as strings, is several times faster than sorting the strings.
    """
    if len(ids) == 0:
        return np.arange(0)
    keys = _compute_sort_keys(ids)
    # Many files consist of a few sorted runs, which the stable sort only has to merge.
    order = np.argsort(
        keys, kind="stable" if np.count_nonzero(keys[1:] < keys[:-1]) < _MAX_SORTED_RUN_COUNT else "quicksort"
    )
    keys = keys.take(order)
    equals_next = keys[1:] == keys[:-1]
    is_tied = np.append(equals_next, False) | np.append(False, equals_next)
    tied_rows = np.sort(order[is_tied])  # in file order, so that the sort is stable
    order[is_tied] = tied_rows[pc.sort_indices(ids.take(tied_rows)).to_numpy()]
    return order


def _compute_sort_keys(ids: pa.Array) -> IntegerArray:
    """Return the 8 bytes after the common prefix of `ids`, as one big-endian integer for each ID."""
    extremes = pc.min_max(ids).as_py()
    prefix_length = len(os.path.commonprefix([extremes["min"].encode(), extremes["max"].encode()]))  # noqa: RUF071
    key_bytes = pc.ascii_rpad(
        pc.binary_slice(ids.view(pa.binary()), prefix_length, prefix_length + 8).view(pa.string()), 8, "\0"
    )
    return np.frombuffer(get_raw_bytes(key_bytes), ">u8").astype(np.uint64)
