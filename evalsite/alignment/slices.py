"""Group the items by a slice field: by its values, by its tags, or by bins of its numbers."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite import limits
from evalsite.dataset.columns import CategoricalColumn, TagsColumn
from evalsite.errors import EvalsiteError, Problem
from evalsite.loaders.requests import DEFAULT_SLICE_FIELD
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.readers.numbers import parse_numbers, parse_numeric_column
from evalsite.readers.source import Source, list_values_within_limit, normalize_column_name
from evalsite.utils.formatting import quote_value
from evalsite.utils.list_parser import LIST_PATTERN, parse_list
from evalsite.utils.string_arrays import has_match, is_blank, to_numpy_mask

_DEFAULT_BIN_COUNT = 5
_MAX_EDGE_SHIFT_DIVISOR = 3  # rounding moves an edge by at most a third of the distance to the next quantile
_MAX_PARSED_VALUES = 1000


def validate_slice_field(plan: Plan, items: Source, name: str) -> None:
    """Raise `EvalsiteError` if the slice field `name` of `items` is the ID, or is `source_group` and has a blank."""
    if name == plan.columns.id:
        cause = f"the slice field {quote_value(name)} is the ID column"
        raise EvalsiteError(Problem(cause, _format_slice_remedy(), items.file, code="invalid_option"))
    if normalize_column_name(name) == normalize_column_name(DEFAULT_SLICE_FIELD):
        items.raise_for_rows(
            is_blank(items.columns[name]),
            lambda row: (
                f"item {quote_value(items.get_cell_text(plan.columns.id, row))} has a blank {DEFAULT_SLICE_FIELD}"
            ),
            'Assign it a group, such as "unknown".',
            code="blank_slice_value",
        )


def _format_slice_remedy() -> str:
    return (
        f"The column may contain IDs, free text or scores. Set {format_option('--slice')} to a categorical column, "
        f"or group numbers with {format_option('--bins')}."
    )


def encode_slice_field(items: Source, name: str) -> CategoricalColumn:
    """Return the column `name` of `items` as categories, or as tags if it holds lists.

    Raise `EvalsiteError` if it has too many groups.
    """
    encoded = items.columns[name].dictionary_encode()
    description = f"the slice field {quote_value(name)}"
    if are_tag_lists(encoded.dictionary):
        tags = TagsColumn.from_text(encoded)
        list_values_within_limit(
            pa.array(tags.groups), description, items.file, limits.MAX_SLICE_VALUE_COUNT, _format_slice_remedy()
        )
        return tags
    list_values_within_limit(
        encoded.dictionary, description, items.file, limits.MAX_SLICE_VALUE_COUNT, _format_slice_remedy()
    )
    return CategoricalColumn.from_text(encoded)


def are_tag_lists(values: pa.Array) -> bool:
    """Return whether `values` are lists of tags, possibly mixed with single tags.

    Pairs of numbers are intervals, not lists, beside other ranges, as from `pd.cut`, or if they are adjacent.
    """
    is_bracketed = has_match(values, r"""(?s)^\[.*\]$|^[({]\s*["']""")
    is_list = is_bracketed & has_match(values, rf"{LIST_PATTERN}|^\[\s*\]$")
    if not is_list.any():
        # The pattern does not match JSON lists with nested elements.
        candidates = values.filter(is_bracketed)[:_MAX_PARSED_VALUES].to_pylist()
        return any(value.startswith('["') and parse_list(value) for value in candidates)
    pairs = values.filter(is_list)
    if not has_match(pairs, r"^\[-?[\d.]*\d(e[+-]?\d+)?,\s*-?[\d.]*\d(e[+-]?\d+)?\]$").all():
        return True
    return not has_match(values.filter(~is_list), r"\d").any() and not _are_adjacent_intervals(pairs)


def _are_adjacent_intervals(pairs: pa.Array) -> bool:
    """Return whether `pairs` follow one another, as [0, 10] and [11, 20] do. Consecutive numbers are no interval."""
    bounds = parse_numbers(pc.utf8_trim(pc.split_pattern(pairs, ",").flatten(), "[] ")).to_numpy().reshape(-1, 2)
    starts, ends = bounds[np.argsort(bounds[:, 0])].T
    return len(pairs) > 1 and bool(
        ((ends > starts) & (ends - starts != 1)).all() and np.isin(starts[1:] - ends[:-1], (0, 1)).all()
    )


def bin_slice_field(items: Source, name: str, edges: Sequence[float]) -> tuple[CategoricalColumn, tuple[float, ...]]:
    """Return the bin of each number in the column `name` of `items`, and the bin edges.

    If `edges` is empty, the edges are rounded quantiles. Empty bins are omitted from the categories.
    """
    numbers = parse_numeric_column(items, name)
    edges = tuple(edges or _compute_quantile_edges(numbers.drop_null().to_numpy()))
    codes = np.searchsorted(edges, numbers.to_numpy(zero_copy_only=False), side="right")
    codes[to_numpy_mask(numbers.is_null())] = len(edges) + 1
    names = format_bin_names(edges)
    is_used = np.bincount(codes, minlength=len(edges) + 2) > 0
    return CategoricalColumn.from_codes(
        (np.cumsum(is_used) - 1)[codes], [names[code] for code in np.flatnonzero(is_used)]
    ), edges


def format_bin_names(edges: Sequence[float]) -> list[str]:
    """Return the names of the bins that `edges` define, in ascending order, then "" for blank values."""
    bounds = [np.format_float_positional(edge, trim="-") for edge in edges]
    if not bounds:
        return ["any", ""]
    inner_names = [f"{lower} to under {upper}" for lower, upper in pairwise(bounds)]
    return [f"under {bounds[0]}", *inner_names, f"{bounds[-1]} and over", ""]


def _compute_quantile_edges(numbers: np.ndarray) -> list[float]:
    """Return the inner quantiles of `numbers`, each rounded as coarsely as its distance to the adjacent ones allows."""
    if not len(numbers):
        return []
    quantiles = np.unique(np.quantile(numbers, np.linspace(0, 1, _DEFAULT_BIN_COUNT + 1), method="higher")).tolist()
    if len(quantiles) == 2:
        return [quantiles[1]]
    return [
        _round_within_tolerance(quantile, min(quantile - lower, upper - quantile) / _MAX_EDGE_SHIFT_DIVISOR)
        for lower, quantile, upper in zip(quantiles, quantiles[1:], quantiles[2:], strict=False)
    ]


def _round_within_tolerance(value: float, tolerance: float) -> float:
    """Round `value` to the coarsest power of ten, or half of one, that changes it by at most `tolerance`."""
    min_digits = -math.ceil(math.log10(tolerance)) - 1
    candidates = (
        round(round(value * 10.0**digits * divisor) / divisor / 10.0**digits, max(digits + 1, 0))
        for digits in range(min_digits, min_digits + 3)
        for divisor in (1, 2)
    )
    return float(next((candidate for candidate in candidates if abs(candidate - value) <= tolerance), value))
