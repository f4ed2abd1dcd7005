"""The searched columns, each encoded as integer codes on a sample of the rows, and the conditions that they offer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalsite import limits
from evalsite.alignment.slices import are_tag_lists
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import OUTCOMES, CategoricalColumn, TagsColumn
from evalsite.dataset.schema import Column
from evalsite.dataset.selection import ALL_TAGS_PREFIX, BOUND_PREFIXES
from evalsite.readers.numbers import parse_numbers
from evalsite.subgroups.statistics import Counts
from evalsite.subgroups.words import encode_words
from evalsite.utils.string_arrays import (
    NUMBER_PATTERN,
    IntegerArray,
    Mask,
    get_byte_lengths,
    has_match,
    is_blank,
    to_numpy_mask,
)

MIN_GROUP_SIZE = 8  # a smaller group cannot be significant, even if it lost every item
_MAX_VALUE_BYTES = 200  # a longer text is described by its words
_MAX_BIN_COUNT = 24
_BIN_QUANTILES = (0, 0.01, 0.025, *np.linspace(0.05, 0.95, 19), 0.975, 0.99)

ConditionKind = Literal["value", "tag", "word", "min", "max"]
_PROSE_PATTERN = r"\pL\S*\s|\s\S*\pL"  # several tokens with some letter, which a timestamp is not
_NUMBER_PROBE_COUNT = 20  # the distinct values of which one must be a number before all are parsed
_MAX_NON_NUMBER_SHARE = 0.01  # of a text column that is searched as numbers
_KEY_PREFIXES = (*BOUND_PREFIXES.values(), ALL_TAGS_PREFIX)


class Condition(NamedTuple):
    """That `column` has the value, tag or word `value`, or satisfies the inclusive bound `value`."""

    column: str
    kind: ConditionKind
    value: Any  # a float for a bound, otherwise a string
    log_test_count: float  # the logarithm of the number of conditions among which it was chosen


@dataclass(frozen=True, eq=False)
class Feature:
    """One column's codes for the sampled rows. A candidate is a condition on them: one code, or a range of bins."""

    column: str
    kind: Literal["value", "tag", "word", "range"]
    codes: IntegerArray | pa.Array  # a list array for tags and words; the code len(values) meets no condition
    values: Sequence[Any]  # of each code; for a range, the lower edge of each bin

    @cached_property
    def _code_ranges(self) -> tuple[IntegerArray, IntegerArray]:
        """The first and last code of each candidate."""
        if self.kind == "range":
            first, last = np.triu_indices(len(self.values))
            return first, last
        return np.arange(len(self.values)), np.arange(len(self.values))

    @property
    def log_candidate_count(self) -> float:
        return math.log(len(self._code_ranges[0]))

    def count_candidates(self, rows: IntegerArray, outcomes: IntegerArray) -> Counts:
        """Count `rows`, which have `outcomes`, by outcome and candidate."""
        code_count = len(self.values) + 1
        cells = outcomes * code_count
        if isinstance(self.codes, np.ndarray):
            cells += self.codes.take(rows)
        else:
            lists = self.codes.take(rows)
            cells = cells.repeat(np.diff(lists.offsets.to_numpy())) + lists.flatten().to_numpy()
        counts = np.bincount(cells, minlength=len(OUTCOMES) * code_count).reshape(-1, code_count)[:, :-1]
        if self.kind != "range":
            return counts
        (first, last), cumulative = self._code_ranges, counts.cumsum(axis=1)
        return np.asarray(cumulative[:, last] - (cumulative - counts)[:, first])

    def filter_rows(self, rows: IntegerArray, candidate: int) -> IntegerArray:
        """Return those of `rows` that meet `candidate`."""
        first, last = (int(codes[candidate]) for codes in self._code_ranges)
        if isinstance(self.codes, np.ndarray):
            codes = self.codes.take(rows)
            return rows[(codes >= first) & (codes <= last)]
        lists = self.codes.take(rows)
        entry_indices = np.flatnonzero(lists.flatten().to_numpy() == first)
        return rows[np.searchsorted(lists.offsets.to_numpy(), entry_indices, "right") - 1]

    def get_conditions(self, candidate: int, log_test_count: float) -> Iterator[Condition]:
        """Yield the condition that `candidate` stands for, or the bounds of its range."""
        first, last = (int(codes[candidate]) for codes in self._code_ranges)
        if self.kind != "range":
            yield Condition(self.column, self.kind, self.values[first], log_test_count)
            return
        if first > 0 or last == len(self.values) - 1:
            yield Condition(self.column, "min", self.values[first], log_test_count)
        if last < len(self.values) - 1:
            yield Condition(self.column, "max", math.nextafter(self.values[last + 1], -math.inf), log_test_count)


def get_searched_columns(items: AlignedItems) -> list[Column]:
    """Return the published columns that describe an item, as opposed to a system's output.

    Columns such as `_min.x` and its `x` are excluded, since a link could not tell a condition on one from the other.
    """
    return [
        column
        for column in items.schema
        if column.role in ("slice", "expected", "shown")
        and not column.system
        and not any(column.name.startswith(prefix) or prefix + column.name in items.columns for prefix in _KEY_PREFIXES)
    ]


def convert_to_numbers(values: pa.Array) -> NDArray[np.float64]:
    """Return the numbers or texts `values` as floats, with NaN for each that is not a finite number."""
    numbers = np.asarray(parse_numbers(values).to_numpy(zero_copy_only=False), float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def encode_features(items: AlignedItems, sample: IntegerArray) -> list[Feature]:
    """Return the features of the rows of `items` at the indices `sample`, except those that cannot split them."""
    features = (feature for column in get_searched_columns(items) for feature in _encode_column(items, column, sample))
    return [feature for feature in features if feature]


def _encode_column(items: AlignedItems, column: Column, sample: IntegerArray) -> Iterator[Feature | None]:
    name, values = column.name, items.columns[column.name]
    if isinstance(values, TagsColumn):
        yield _encode_tags(name, replace(values, codes=values.codes[sample]))
    elif isinstance(values, CategoricalColumn):
        yield _encode_frequent_values(name, "value", values.codes[sample], pa.array(values.values))
    elif column.kind == "number":
        numbers = convert_to_numbers(values.take(sample))
        if MIN_GROUP_SIZE <= np.isnan(numbers).sum() <= len(numbers) - MIN_GROUP_SIZE:
            yield Feature(name, "value", np.isfinite(numbers).astype(np.int32), [""])  # the blanks
        yield _encode_bins(name, numbers)
    else:
        texts = values.take(sample).dictionary_encode()
        is_short = get_byte_lengths(texts.dictionary) <= _MAX_VALUE_BYTES
        yield _encode_frequent_values(name, "value", texts.indices.to_numpy(), texts.dictionary, is_short)
        if column.role == "shown":
            yield _encode_shown_text(name, texts)


def _encode_shown_text(column: str, texts: pa.Array) -> Feature | None:
    """Return the dictionary-encoded `texts` as what they hold: numbers such as 1.50 and NA, lists of tags, or prose."""
    distinct_texts, codes = texts.dictionary, texts.indices.to_numpy()
    if has_match(distinct_texts[:_NUMBER_PROBE_COUNT], NUMBER_PATTERN).any():
        is_not_number = to_numpy_mask(pc.is_nan(parse_numbers(distinct_texts)).fill_null(False))
        if is_not_number[codes].mean() <= _MAX_NON_NUMBER_SHARE:
            return _encode_bins(column, convert_to_numbers(distinct_texts)[codes])
    if len(distinct_texts) <= limits.MAX_SLICE_VALUE_COUNT and are_tag_lists(distinct_texts):
        return _encode_tags(column, TagsColumn.from_text(texts), has_empty_tag=False)
    if not has_match(distinct_texts, _PROSE_PATTERN).any():
        return None
    word_codes, words = encode_words(distinct_texts)
    return _encode_frequent_values(column, "word", word_codes.take(codes), words, ~is_blank(words))


def _encode_tags(column: str, values: TagsColumn, has_empty_tag: bool = True) -> Feature | None:
    tag_lists = pa.array(values.tags_by_code, pa.list_(pa.string()))
    tags = tag_lists.flatten().dictionary_encode()
    codes = pa.ListArray.from_arrays(tag_lists.offsets, tags.indices).take(values.codes)
    return _encode_frequent_values(column, "tag", codes, tags.dictionary, has_empty_tag | ~is_blank(tags.dictionary))


def _encode_frequent_values(
    column: str,
    kind: Literal["value", "tag", "word"],
    codes: IntegerArray | pa.Array,
    values: pa.Array,
    is_allowed: Mask | bool = True,
) -> Feature | None:
    """Return the feature of the `values` for which `is_allowed` holds, and that enough rows have and enough lack."""
    flat_codes = codes if isinstance(codes, np.ndarray) else codes.flatten().to_numpy()
    row_counts = np.bincount(flat_codes, minlength=len(values))
    is_kept = is_allowed & (row_counts >= MIN_GROUP_SIZE) & (row_counts <= len(codes) - MIN_GROUP_SIZE)
    if not is_kept.any():
        return None
    new_codes = np.where(is_kept, is_kept.cumsum() - 1, is_kept.sum()).astype(np.int32).take(flat_codes)
    if not isinstance(codes, np.ndarray):
        new_codes = pa.ListArray.from_arrays(codes.offsets, new_codes)
    return Feature(column, kind, new_codes, pc.filter(values, is_kept).to_pylist())


def _encode_bins(column: str, numbers: NDArray[np.float64]) -> Feature | None:
    finite_numbers = np.sort(numbers[np.isfinite(numbers)])
    edges = finite_numbers[np.diff(finite_numbers, prepend=-np.inf) > 0]
    if len(edges) < 2:
        return None
    if len(edges) > _MAX_BIN_COUNT:
        edges = np.unique(finite_numbers[(np.array(_BIN_QUANTILES) * len(finite_numbers)).astype(int)])
    codes = np.where(np.isnan(numbers), len(edges), np.searchsorted(edges[1:], numbers, "right"))
    return Feature(column, "range", codes.astype(np.int32), edges.tolist())
