"""Every value of a file, as sparse columns of text. Unlike `evalsite.readers`, it selects and validates nothing."""

import csv
import io
import re
import sqlite3
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet

from evalsite.quarto.leaks.words import normalize_values
from evalsite.readers.conversion import convert_to_text
from evalsite.readers.delimited import SEPARATORS
from evalsite.readers.field_size_limit import allow_large_csv_fields
from evalsite.readers.source import normalize_column_name
from evalsite.utils.string_arrays import IntegerArray, is_blank, trim_strings

UNNAMED_VALUE = "(value)"  # the only column of an array, of a list, or of a mapping from ID to value
_KEY_AND_VALUE = re.compile(r"""(?<![\w/])(\w+)(?:["']?[ ]?[:=] ?|>)("[^"\n]*"|'[^'\n]*'|[^,<>{}\[\n]+)""")
_ARRAY_MEMBER = re.compile(r'( ?"[^"]*"|[^,;\t]*)[,;\t]')
_HEADER_SEARCH_ROW_COUNT, _MIN_SEQUENCE_LENGTH = 20, 10
_NAME_LENGTH_LIMIT = 200
_SAMPLE_CHARACTER_COUNT = 1 << 18


@dataclass(frozen=True, eq=False)
class SparseColumn:
    """The non-blank cells of a column, with their row indices."""

    name: str
    row_indices: IntegerArray  # ascending; a list has one for each member, and a blank cell has none
    texts: pa.Array

    @classmethod
    def from_texts(cls, name: str, row_indices: IntegerArray, texts: pa.Array) -> "SparseColumn":
        """Return the column `name` with the trimmed, non-blank `texts` and their `row_indices`."""
        texts = trim_strings(texts.fill_null(""))
        return cls(name, row_indices[~is_blank(texts)], texts.filter(~is_blank(texts)))

    @cached_property
    def short_name(self) -> str:
        """The normalized last key of `name`, which a copy keeps however it nests its records."""
        return normalize_column_name(self.name.rpartition(".")[2])

    @cached_property
    def values(self) -> pa.Array:
        """The normalized `texts`."""
        return normalize_values(self.texts)

    @cached_property
    def distinct_values(self) -> pa.Array:
        """The distinct normalized `texts`."""
        return self.values.unique()

    def get_values_at(self, row_indices: IntegerArray) -> pa.Array:
        """Return the first value in each of the rows `row_indices`, or null where the cell is blank."""
        if np.array_equal(row_indices, self.row_indices):
            return self.values
        indices = np.searchsorted(self.row_indices, row_indices).clip(max=len(self.row_indices) - 1)
        return self.values.take(pa.array(indices, mask=self.row_indices[indices] != row_indices))

    def filter(self, mask: Any) -> "SparseColumn":
        """Return a column with the cells that `mask` selects."""
        return self if np.all(mask) else SparseColumn(self.name, self.row_indices[mask], self.texts.filter(mask))


SparseTable = list[SparseColumn]


def build_table(cells: Iterable[tuple[str, int, Any]]) -> SparseTable:
    """Return the table of `cells`, each a column name, a row index and a value."""
    row_indices, texts = defaultdict[str, list[int]](list), defaultdict[str, list[bytes]](list)
    for name, row_index, value in cells:
        row_indices[name].append(row_index)
        texts[name].append(convert_to_text(value).encode(errors="replace"))
    return [
        SparseColumn.from_texts(name, np.array(row_indices[name]), pa.array(texts[name], pa.string())) for name in texts
    ]


def convert_arrow_table(table: pa.Table) -> SparseTable:
    """Return the columns of `table`, with structs, maps and lists flattened."""
    row_indices = np.arange(len(table))
    arrays = zip(table.column_names, table.columns, strict=True)
    return [column for name, array in arrays for column in _flatten_array(name, row_indices, array.combine_chunks())]


def _flatten_array(name: str, row_indices: IntegerArray, array: pa.Array) -> Iterator[SparseColumn]:
    if pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _flatten_array(f"{name}.{field.name}", row_indices, child)
    elif pa.types.is_map(array.type):
        entries = array.cast(pa.list_(pa.struct([array.type.key_field, array.type.item_field])))
        yield from _flatten_array(name, row_indices, entries)
    elif hasattr(array, "value_lengths"):
        lengths = array.value_lengths().fill_null(0).to_numpy()
        yield from _flatten_array(name, np.repeat(row_indices, lengths), array.flatten())
    else:
        with suppress(pa.ArrowException):
            if not isinstance(array.type, pa.BaseExtensionType):
                yield SparseColumn.from_texts(name, row_indices, array.cast(pa.string()))
                return
        yield from build_table(zip([name] * len(array), row_indices.tolist(), array.to_pylist(), strict=True))


def read_binary_tables(data: bytes, known_names: Collection[str]) -> list[SparseTable] | None:
    """Return the tables of a Parquet, ORC, Arrow, SQLite, NumPy or Excel file, or None if `data` is none of those."""
    # The parsers raise many types of exception for a damaged file, which is then searched as text.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        if data.startswith(b"PAR1"):
            return [convert_arrow_table(pyarrow.parquet.ParquetFile(pa.BufferReader(data)).read())]
        if data.startswith(b"ORC"):
            return [convert_arrow_table(pyarrow.orc.read_table(pa.BufferReader(data)))]
        if data.startswith(b"SQLite format 3\0"):
            return list(_read_database(data))
        if data.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
            open_reader = pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream
            return [convert_arrow_table(open_reader(data).read_all())]
        if data.startswith(b"\x93NUMPY"):
            array = np.load(io.BytesIO(data))
            name = UNNAMED_VALUE if array.size == len(array) else "(array)"
            row_indices = np.arange(array.size) * len(array) // array.size
            return [list(_flatten_array(name, row_indices, pa.array(array.ravel())))]
        if data.startswith(b"PK\3\4"):
            return list(_read_workbook(data, known_names))
    return None


def _read_database(data: bytes) -> Iterator[SparseTable]:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.deserialize(data[:18] + b"\1\1" + data[20:])  # disables WAL mode, which needs a file
        for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"):
            rows = connection.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
            yield build_table((rows.description[i][0], n, v) for n, row in enumerate(rows) for i, v in enumerate(row))


def read_sequence_tables(text: str) -> Iterator[SparseTable]:
    """Yield tables of the equally long sequences in `text`: arrays, lines, and the values after each key."""
    sequences: dict[str, list[str]] = {}
    for key, value in _KEY_AND_VALUE.findall(text):
        sequences.setdefault(key, []).append(value)
    arrays = re.findall(r"\[([^\[\]]{20,})\]", text) + text.splitlines()
    sequences |= {str(index): _ARRAY_MEMBER.findall(array + ",") for index, array in enumerate(arrays[:50])}
    for length in {len(values) for values in sequences.values() if len(values) >= _MIN_SEQUENCE_LENGTH}:
        yield build_table((k, i, v) for k, vs in sequences.items() if len(vs) == length for i, v in enumerate(vs))


def split_long_table(table: SparseTable, known_names: Collection[str]) -> Iterator[SparseTable]:
    """Yield `table`, and its rows for each variable if a column holds `known_names`, as after `melt`."""
    yield table
    for key in (c for c in table if count_known_names(c.texts[:20].to_pylist(), known_names) == 20):
        for name in key.distinct_values[:50].to_pylist():
            yield [c.filter(np.isin(c.row_indices, key.row_indices[pc.equal(key.values, name)])) for c in table]


def _read_workbook(data: bytes, known_names: Collection[str]) -> Iterator[SparseTable]:
    from evalsite.readers.worksheets import read_sheets

    for sheet in read_sheets(data):
        rows = (
            {index: convert_to_text(cell.value) for index, cell in cells.items()}
            for _, cells in sheet.iter_rows(computed=True)
        )
        yield from _convert_rows([[row.get(index, "") for index in range(max(row) + 1)] for row in rows], known_names)


def count_known_names(names: Iterable[str], known_names: Collection[str]) -> int:
    """Return how many of `names`, once normalized, are in `known_names`."""
    return sum(normalize_column_name(name) in known_names for name in names if len(name) < _NAME_LENGTH_LIMIT)


def _find_header(rows: Sequence[Sequence[str]], known_names: Collection[str]) -> tuple[int, list[str]]:
    """Return the index of the first data row and the column names: (0, []) if no row has one of `known_names`."""
    counts = [count_known_names(row, known_names) for row in rows[:_HEADER_SEARCH_ROW_COUNT]]
    if not any(counts):
        return 0, []
    start = counts.index(max(counts)) + 1
    header = [name.strip() for name in rows[start - 1]]
    has_row_names = {len(row) for row in rows[start : start + 5] if row and row[-1]} == {len(header) + 1}  # as R writes
    return start, [""] * has_row_names + header


def _convert_rows(rows: Sequence[Sequence[str]], known_names: Collection[str]) -> Iterator[SparseTable]:
    start, header = _find_header(rows, known_names)
    width = max(map(len, rows), default=0)
    names = header + [str(index + 1) if width > 1 else UNNAMED_VALUE for index in range(len(header), width)]
    titles = (cell for row in rows[: max(start - 1, 0)] for cell in row if not cell.startswith("sep="))
    yield build_table(("(above the header)", 0, cell) for cell in titles)
    yield build_table((names[i], index, cell) for index, row in enumerate(rows[start:]) for i, cell in enumerate(row))


@allow_large_csv_fields()
def read_delimited_tables(text: str, known_names: Collection[str]) -> list[SparseTable]:
    """Return the tables of `text`, or none if it has neither a header with `known_names` nor regular rows."""
    sample = text[:_SAMPLE_CHARACTER_COUNT]
    punctuation = (character for character in sample[:200] if not character.isalnum() and character not in '"\r\n\0')
    separators = dict.fromkeys([*SEPARATORS, " ", *punctuation])
    row_count = _HEADER_SEARCH_ROW_COUNT + 5
    samples = {candidate: list(islice(_split_rows(sample, candidate), row_count)) for candidate in separators}
    scores = {candidate: _score_separator(candidate, rows, sample, known_names) for candidate, rows in samples.items()}
    separator = max(scores, key=scores.__getitem__)
    if not any(scores[separator]):
        return []
    start, header = _find_header(samples[separator], known_names)
    if start == 1 and separator != " " and f'{separator} "' not in text:
        with suppress(pa.ArrowException, ValueError):
            names = list(map(str, range(len(header))))
            table = pyarrow.csv.read_csv(
                pa.py_buffer(text.encode()),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values='"' in text),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            return [convert_arrow_table(table.slice(1).rename_columns(header))]
    return list(_convert_rows(list(_split_rows(text, separator)), known_names))


def _split_rows(text: str, separator: str) -> Iterator[list[str]]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return (row for row in rows if row and row[0] != "sep=")


def _score_separator(
    separator: str, rows: Sequence[Sequence[str]], sample: str, known_names: Collection[str]
) -> tuple[int, int]:
    """Return the number of known names in the header, and the row width if it is regular. Prose scores (0, 0)."""
    _, header = _find_header(rows, known_names)
    name_count, widths = count_known_names(header, known_names), {len(row) for row in rows[:-1] or rows}
    if separator not in SEPARATORS:
        return (name_count if name_count > max(1, len(header) / 2) or (len(rows) > 1 and len(widths) == 1) else 0), 0
    is_punctuation = separator in ",;" and sample.count(f"{separator} ") * 2 > sample.count(separator)
    is_regular = len(widths) == 1 and min(widths) > 1 and not is_punctuation
    return name_count, min(widths) if is_regular else 0
