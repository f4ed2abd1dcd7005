"""The evidence that a file holds unpublished values. Each rule yields the names of the input columns that it found."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.quarto.leaks.markup import MIN_QUOTED_ITEM_COUNT
from evalsite.quarto.leaks.published import InputRows, PublishedItems
from evalsite.quarto.leaks.tables import UNNAMED_VALUE, SparseColumn, SparseTable
from evalsite.quarto.leaks.words import WordIndex
from evalsite.readers.source import normalize_column_name
from evalsite.utils.string_arrays import Mask, get_byte_lengths, has_match, to_numpy_mask

_MAX_CHANCE_PROBABILITY, _MIN_MATCH_FRACTION = 1e-3, 0.8
_SAMPLE_CELL_COUNT = 500
_MAX_KEY_COLUMN_COUNT = 3  # so that the time is linear in a table's width
_MAX_CATEGORY_COUNT = 1000
_VARIED_DISTINCT_RATIO, _UNIQUE_DISTINCT_RATIO = 0.25, 0.9  # of distinct values to values
# Lengths are in bytes of a normalized value.
_MIN_SEARCHED_LENGTH, _MIN_DISTINCTIVE_LENGTH, _PREFIX_LENGTH = 8, 16, 40
_MIN_SENTENCE_LENGTH, _MIN_SENTENCE_WORD_COUNT = 30, 5
_MAX_LONG_VALUE_PROBABILITY = 1e-4
_EMAIL_OR_KEY = r"\w@[\w-]+\.\w|^[\w-]*(?:[a-zA-Z]\d|\d[a-zA-Z])[a-zA-Z\d]{16}"
_DECIMAL_OR_DATE = r"^[+-]?\d*[.,]\d+(?:[eE][+-]?\d+)?$|^\d{4}-\d\d-\d\d(?:[T ]00:00:00\S*)?$"


def _is_varied(column: SparseColumn, min_distinct_ratio: float) -> bool:
    """Return False for categories and metadata, such as a model's name, which unrelated files mention too."""
    is_metadata = column.row_indices[-1] == 0 and column.name != UNNAMED_VALUE
    max_category_count = min(_MAX_CATEGORY_COUNT, min_distinct_ratio * len(column.values))
    return not is_metadata and len(column.distinct_values) > max_category_count


def _get_distinctive_mask(column: SparseColumn, texts: pa.Array, values: pa.Array) -> Mask:
    """Return which of `texts`, cells of `column` with the normalized `values`, no unrelated file holds by chance."""
    lengths, word_counts = get_byte_lengths(values), pc.count_substring(values, " ").to_numpy() + 1
    is_sentence = (lengths >= _MIN_SENTENCE_LENGTH) & (word_counts >= _MIN_SENTENCE_WORD_COUNT)
    is_distinctive = has_match(texts, _EMAIL_OR_KEY) | is_sentence
    if _is_varied(column, _VARIED_DISTINCT_RATIO):
        has_code_characters = has_match(values, r"\d") & has_match(values, r"[^\d ]|(?:\d ?){9}")
        is_code = (lengths >= _MIN_SEARCHED_LENGTH) & has_code_characters
        is_distinctive |= ((lengths >= _MIN_DISTINCTIVE_LENGTH) | is_code) & ~has_match(texts, _DECIMAL_OR_DATE)
    return np.asarray(is_distinctive)


def find_distinctive_values(
    rows: InputRows, published: PublishedItems, cells: pa.Array, lines: pa.Array, text: WordIndex
) -> Iterator[str]:
    """One distinctive value among the `cells` of a file's tables is a leak, and so are those of 3 items in its `text`.

    Short phrases, such as names, count toward those 3 where they are whole `cells` or `lines`.
    """
    quoted: dict[str, tuple[int, str]] = {}
    starts = pc.binary_slice(cells.filter(get_byte_lengths(cells) >= _PREFIX_LENGTH).cast("binary"), 0, _PREFIX_LENGTH)
    for column in (*rows.unpublished_columns, *rows.converted_columns):
        indices = np.flatnonzero(get_byte_lengths(column.values) >= _MIN_SEARCHED_LENGTH)
        values = column.values.take(indices)
        is_cell = to_numpy_mask(pc.is_in(values, cells))
        is_whole = is_cell | to_numpy_mask(pc.is_in(values, lines))
        is_found = is_whole.copy()
        is_found[~is_whole] = text.contains(values.filter(~is_whole))
        indices, values = indices[is_found], values.filter(is_found)
        is_distinctive = _get_distinctive_mask(column, column.texts.take(indices), values)
        is_unique = len(values) > 0 and _is_varied(column, _UNIQUE_DISTINCT_RATIO)
        is_phrase = has_match(values, r"\pL \pL") & is_whole[is_found] & is_unique
        is_counted = is_distinctive | is_phrase
        is_counted[is_counted] = ~published.contains(values.filter(is_counted))
        if (is_counted & is_distinctive & is_cell[is_found]).any():
            yield column.name
        for index in indices[is_counted][:_SAMPLE_CELL_COUNT]:
            quoted.setdefault(column.values[index].as_py(), (column.row_indices[index], column.name))
        prefixes = pc.binary_slice(column.values[: None if len(starts) else 0].cast("binary"), 0, _PREFIX_LENGTH)
        found = prefixes.filter(pc.is_in(prefixes, starts)).unique()[:_SAMPLE_CELL_COUNT].to_pylist()
        phrases = {p.rpartition(b" ")[0].decode() for p in found if len(p) == _PREFIX_LENGTH and p.count(b" ") > 4}
        if np.sum(~published.contains(pa.array(phrases, pa.string()))) >= MIN_QUOTED_ITEM_COUNT:  # truncated texts
            yield column.name
    if len({row_index for row_index, _ in quoted.values()}) >= MIN_QUOTED_ITEM_COUNT:
        yield from (name for _, name in quoted.values())


def find_pickled_names(rows: InputRows, strings: set[str]) -> Iterator[str]:
    """A pickle is a leak if its `strings` name the ID column and an unpublished one. Arrow concatenates those names."""
    headers = [string for string in strings if rows.id_column and (rows.id_column.name or "\0") in string]
    yield from (c.name for c in rows.informative_columns if any(c.name in strings or c.name in h for h in headers))


def _get_frequencies(column: SparseColumn, values: Sequence[str]) -> list[float]:
    matching = column.values.filter(pc.is_in(column.values, pa.array(values, pa.string())))
    counts = {entry["values"]: entry["counts"] for entry in matching.value_counts().to_pylist()}
    return [counts.get(value, 0) / len(column.values) for value in values]


def _estimate_chance(value: str, frequency: float) -> float:
    """Return the probability that an unrelated cell has `value`. Frequencies in a small table overstate it."""
    is_long = len(value) > 5 or (len(value) > 3 and value.isdigit())
    return min(frequency, _MAX_LONG_VALUE_PROBABILITY) if frequency < 1 and is_long else frequency


def _has_same_name(column: SparseColumn, other: SparseColumn) -> bool:
    name = column.short_name
    return name == other.short_name and name not in ("", UNNAMED_VALUE) and not name.isdigit()


def _has_same_values(source: SparseColumn, column: SparseColumn) -> bool:
    ours, theirs = source.distinct_values, column.distinct_values
    return 2 < len(ours) <= len(theirs) <= len(ours) + 2 and bool(pc.all(pc.is_in(ours, theirs)).as_py())


def _join_with_ids(ids: SparseColumn, column: SparseColumn, known_ids: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return the IDs and the values of the cells of `column` whose ID is among `known_ids`."""
    id_rows = ids.row_indices[to_numpy_mask(pc.is_in(ids.values, known_ids))]
    indices = np.flatnonzero(np.isin(column.row_indices, id_rows))
    return ids.get_values_at(column.row_indices[indices]), column.values.take(indices)


def _find_key_columns(id_column: SparseColumn, table: SparseTable) -> list[tuple[SparseColumn, pa.Array]]:
    """Return the columns of `table` that most likely hold IDs of `id_column`, each with those IDs."""
    keys = []
    for key in table:
        known_ids = id_column.values.filter(pc.is_in(id_column.values, key.distinct_values))
        # Any column of small integers has some IDs of an input whose IDs are row numbers.
        is_numeric = has_match(known_ids[:_SAMPLE_CELL_COUNT], r"^\d{1,6}$").all()
        if len(known_ids) and (
            not is_numeric or _has_same_name(key, id_column) or _is_varied(key, _VARIED_DISTINCT_RATIO)
        ):
            keys.append((key, known_ids))
    keys.sort(key=lambda entry: (_has_same_name(entry[0], id_column), len(entry[1])), reverse=True)
    return keys[:_MAX_KEY_COLUMN_COUNT]


def find_values_beside_ids(rows: InputRows, published: PublishedItems, table: SparseTable) -> Iterator[str]:
    """Short values, such as ages or categories, are a leak where `table` has them in the rows of the right IDs."""
    if not rows.id_column or not rows.unpublished_columns:
        return
    for key, known_ids in _find_key_columns(rows.id_column, table):
        samples = {}
        for column in (column for column in table if column is not key):
            ids, values = _join_with_ids(key, column, known_ids)
            if len(ids) and not published.has_column(published.get_item_indices(ids), values):
                samples[column] = list(zip(*(a[:_SAMPLE_CELL_COUNT].to_pylist() for a in (ids, values)), strict=True))
        if not samples:
            continue
        sampled_ids = pa.array({id for pairs in samples.values() for id, _ in pairs}, pa.string())
        sources = defaultdict[tuple[str, str], set[SparseColumn]](set)
        for source in rows.informative_columns:
            for pair in zip(*(a.to_pylist() for a in _join_with_ids(rows.id_column, source, sampled_ids)), strict=True):
                sources[pair].add(source)
        for column, pairs in samples.items():
            equal_counts = Counter(source for pair in pairs for source in sources.get(pair, ()))
            for source in (source for source, count in equal_counts.items() if 2 * count >= len(pairs)):
                is_equal = [source in sources.get(pair, ()) for pair in pairs]
                if _is_above_chance(source, [value for _, value in pairs], is_equal, _has_same_name(column, source)):
                    yield source.name


def _is_above_chance(
    source: SparseColumn, values: Sequence[str], is_equal: Sequence[bool], has_same_name: bool
) -> bool:
    """Return whether `values` equal those of `source` in the same rows too often to be unrelated."""
    if has_same_name and all(is_equal):
        return True
    frequencies = _get_frequencies(source, values)
    equal = [(value, frequency) for value, frequency, flag in zip(values, frequencies, is_equal, strict=True) if flag]
    # Against the mismatches that chance would give, since a constant agrees with most of a skewed column.
    max_mismatch_count = (0.5 if has_same_name else 0.1) * (len(values) - sum(frequencies))
    probability = math.prod(_estimate_chance(*entry) for entry in equal) * math.comb(len(values), len(equal))
    return len(values) - len(equal) <= max_mismatch_count and probability < _MAX_CHANCE_PROBABILITY


def find_equal_rows(rows: InputRows, published: PublishedItems, table: SparseTable) -> Iterator[str]:
    """Without IDs, `table` is a leak if its rows equal input rows in columns of the same name or values."""
    pairs = [(source, column) for source in rows.columns for column in table if _has_same_name(source, column)]
    renamed = [(s, c) for s in rows.informative_columns for c in table if not pairs and _has_same_values(s, c)]
    pairs += renamed if len({column for _, column in renamed}) > 1 else []
    unpublished = [(source, column) for source, column in pairs if source in rows.informative_columns]
    keys = (s for s, c in pairs if len(c.values) == len(c.distinct_values) == len(s.distinct_values) < len(s.values))
    if len(pairs) == 2 and any(key not in rows.unpublished_columns for key in keys):
        return  # an aggregate, with one row for each published category
    if not unpublished or any(rows.id_column and _has_same_name(rows.id_column, column) for _, column in pairs):
        return
    source_rows, table_rows = (_join_cells(columns) for columns in zip(*pairs, strict=True))
    if (is_equal := to_numpy_mask(pc.is_in(table_rows, source_rows))).mean() < _MIN_MATCH_FRACTION:
        return
    probabilities = np.full(len(table_rows[:_SAMPLE_CELL_COUNT]), float(len(source_rows)))
    for source, column in pairs:
        values = column.get_values_at(np.arange(len(probabilities))).fill_null("").to_pylist()
        frequencies = [frequency or 1 for frequency in _get_frequencies(source, values)]
        is_unique = _is_varied(source, _UNIQUE_DISTINCT_RATIO)
        probabilities *= list(map(_estimate_chance, values, frequencies)) if is_unique else frequencies
    is_permutation = is_equal.sum() == len(source_rows) > 1 and table_rows.filter(is_equal).sort().equals(
        source_rows.sort()
    )
    has_ids = any(normalize_column_name(s.name) in published.id_names for s, _ in pairs)  # as another sheet can
    probability = probabilities[is_equal[:_SAMPLE_CELL_COUNT]].clip(max=1).prod()
    if has_ids or is_permutation or probability < _MAX_CHANCE_PROBABILITY:
        # Rows that were left out have the same labels as published rows.
        is_left_out = rows.unpublished_columns is rows.columns
        for source, column in unpublished:
            if not (is_left_out and published.contains(column.distinct_values).all()):
                yield source.name


def _join_cells(columns: Sequence[SparseColumn]) -> pa.Array:
    row_indices = np.unique(np.concatenate([column.row_indices for column in columns]))
    return pc.binary_join_element_wise(*(column.get_values_at(row_indices).fill_null("") for column in columns), "|")
