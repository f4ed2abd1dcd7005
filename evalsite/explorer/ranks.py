"""Precomputed ranks, with which the explorer sorts a million rows in linear time."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalsite import limits
from evalsite.dataset.schema import Column
from evalsite.utils.string_arrays import IntegerArray, get_byte_lengths


@dataclass(frozen=True)
class SortRanks:
    """The dense ranks of the values of a column."""

    codes: IntegerArray  # the rank of each row; `count` for a null
    count: int  # of distinct ranks
    numbers: NDArray[np.float64] | None = None  # the value of each rank, for a numeric column


def compute_sort_ranks(column: Column, values: pa.Array) -> SortRanks | None:
    """Return the ranks of the `values` of a numeric or ID `column`, or None if the column needs none."""
    if column.role == "id":
        return _rank_ids(values)
    if column.kind != "number":
        return None
    codes, distinct_values = _compute_dense_ranks(values)
    return SortRanks(codes, len(distinct_values), distinct_values.to_numpy().astype(float))


def _compute_dense_ranks(values: pa.Array) -> tuple[IntegerArray, pa.Array]:
    """Return the rank of each of `values`, with nulls last, and the sorted distinct values."""
    encoded = values.dictionary_encode()
    distinct_count = len(encoded.dictionary)
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    ranks = np.full(distinct_count + 1, distinct_count, np.min_scalar_type(distinct_count))
    ranks[order] = np.arange(distinct_count)
    return ranks[encoded.indices.fill_null(distinct_count).to_numpy()], encoded.dictionary.take(order)


def _rank_ids(ids: pa.Array) -> SortRanks | None:
    """Return ranks by which a stable sort puts the lexicographically sorted `ids` in natural order, if it differs.

    Among IDs with the same prefix, a shorter numeric suffix is the smaller number.
    """
    lengths = get_byte_lengths(ids)
    if lengths.min() == lengths.max():
        return None
    prefixes = pc.ascii_rtrim(ids, "0123456789")
    sample_size = 10 * limits.MAX_SLICE_VALUE_COUNT
    if len(pc.unique(prefixes[:sample_size])) > limits.MAX_SLICE_VALUE_COUNT:  # such as hashes
        return None
    prefix_ranks = _compute_dense_ranks(prefixes)[0].astype(np.int64)
    codes, distinct_keys = _compute_dense_ranks(pa.array(prefix_ranks * (lengths.max() + 1) + lengths))
    return SortRanks(codes, len(distinct_keys)) if (codes[1:] < codes[:-1]).any() else None
