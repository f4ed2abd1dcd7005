"""The input and output of every reader: a request for columns, and the `Source` table that results."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from evalsite.errors import MAX_REPORTED_PROBLEMS, EvalsiteError, Problem, raise_if_problems, truncate_problems
from evalsite.readers.nested_fields import split_first_key
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import IntegerArray, Mask

NumberedRow = tuple[int, list[str]]  # a 1-based line or row number, and its cells
INDEX_COLUMN = ""  # the column name of a table's index, which can substitute for the ID column
INDEX_HEADERS = (INDEX_COLUMN, "Unnamed: 0")  # headers that mark the first column as an index
_PANDAS_INDEX = "__index_level_0__"
_UNDERSCORE_BY_SEPARATOR = str.maketrans(" -", "__")


def get_filled_width(cells: Sequence[str]) -> int:
    """Return the number of `cells`, excluding trailing blank ones."""
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)


def normalize_column_name(name: str) -> str:
    """Return `name` case-folded and without separators, so that `Item ID` equals `item_id`.

    Whitespace, underscores and hyphens are separators, except that one between two digits is kept.
    """
    return re.sub(r"(?<!\d)[\s_\ufeff-]+|[\s_\ufeff-]+(?!\d)", "", unicodedata.normalize("NFC", name).casefold())


def has_prefix(name: str, prefixes: Iterable[str]) -> bool:
    """Return whether `name` starts with one of `prefixes`, ignoring case and the kind of separator."""
    return (
        name.casefold()
        .translate(_UNDERSCORE_BY_SEPARATOR)
        .startswith(tuple(prefix.casefold().translate(_UNDERSCORE_BY_SEPARATOR) for prefix in prefixes))
    )


@dataclass(frozen=True)
class ReadRequest:
    """The columns to read from one input, their roles, and the parsing options."""

    file: str  # the name of the input in messages
    id_column: str
    value_column: str  # the column that a mapping from ID to value fills
    scored_columns: tuple[str, ...]  # the columns of labels, answers and verdicts
    other_columns: tuple[str, ...] = ()  # slice fields and shown columns
    answers_column: str | None = None  # the column whose cells may be lists
    numeric_columns: tuple[str, ...] = ()  # columns that may keep a numeric type, or be lists or objects of numbers
    probability_prefixes: tuple[str, ...] = ()  # names that may be the prefix of one probability column for each label
    image_column: str | None = None  # the column that may keep a binary type
    encoding: str = "utf-8"
    has_header: bool = True
    is_joined_by_position: bool = False
    missing_values: tuple[str, ...] = ()  # strings that the user declared to be missing values

    @property
    def is_for_items(self) -> bool:
        """Whether this is the items file, in which a single column contains expected labels rather than predictions."""
        return self.value_column == self.answers_column

    @property
    def column_names(self) -> tuple[str, ...]:
        """The distinct names of all requested columns."""
        return tuple(dict.fromkeys((self.id_column, *self.scored_columns, *self.other_columns)))

    def raise_problem(
        self, cause: str, remedy: str, line: int | None = None, unit: str = "line", *, code: str
    ) -> NoReturn:
        """Raise an `EvalsiteError` with one `Problem` in this file, which has the given fields."""
        raise EvalsiteError(Problem(cause, remedy, self.file, line, unit, code=code))

    def find_column_indices(self, header: Sequence[str], allow_nested: bool = False) -> dict[str, int]:
        """Return the index in `header` of each requested column that exists, by requested name.

        An exact match takes precedence over a normalized one. If `allow_nested`, a dotted name also matches its
        top-level column. The result includes probability columns that match a prefix and, if the ID column is missing,
        an index column. Raise `EvalsiteError` if several columns match one name.
        """
        index_by_name = {}
        stripped_names = [name.strip() for name in header]
        normalized_names = [normalize_column_name(name) for name in header]
        for name in self.column_names:
            normalized_name = normalize_column_name(name)
            indices = [index for index, candidate in enumerate(stripped_names) if candidate == name]
            indices = indices or [
                index
                for index, candidate in enumerate(normalized_names)
                if normalized_name and candidate == normalized_name
            ]
            if allow_nested and not indices and "." in name:
                parent, _ = split_first_key(name.split("."), stripped_names)
                indices = [index for index, candidate in enumerate(stripped_names) if candidate == parent]
            if len(indices) > 1:
                names = format_value_list([header[index] for index in indices])
                self.raise_problem(
                    f"ambiguous column name: {names} all match {quote_value(name)}",
                    "Rename or remove all but one.",
                    code="ambiguous_column",
                )
            if indices:
                index_by_name[name] = indices[0]
        prefixes = tuple(prefix for prefix in self.probability_prefixes if prefix not in index_by_name)
        reserved_indices = {index for name, index in index_by_name.items() if name not in self.other_columns}
        index_by_name |= {
            name: index
            for index, name in enumerate(stripped_names)
            if has_prefix(name, prefixes) and index not in reserved_indices
        }
        if self.id_column not in index_by_name and len(header) > 1:
            if stripped_names[0] in INDEX_HEADERS:
                index_by_name[INDEX_COLUMN] = 0
            elif _PANDAS_INDEX in stripped_names:
                index_by_name[INDEX_COLUMN] = stripped_names.index(_PANDAS_INDEX)
        return index_by_name

    def get_nested_path(self, name: str, top_level_name: str) -> list[str]:
        """Return the keys that lead from the column `top_level_name` to the dotted `name`; [] if it is not nested."""
        prefix = f"{top_level_name.strip()}."
        return name.removeprefix(prefix).split(".") if name.startswith(prefix) else []

    def list_unused_columns(self, header: Sequence[str]) -> tuple[str, ...]:
        """Return the non-blank names in `header` that match no requested column."""
        used_indices = self.find_column_indices(header).values()
        return tuple(name.strip() for index, name in enumerate(header) if index not in used_indices and name.strip())

    def count_matching_names(self, cells: Iterable[str]) -> int:
        """Return the number of requested column names in `cells`. All prefix matches together count as one.

        If the file has no header, a column number does not count as a name.
        """
        names = {normalize_column_name(cell) for cell in cells}
        requested_names = (
            normalize_column_name(name) for name in self.column_names if self.has_header or not name.isdigit()
        )
        has_prefix_match = any(
            name.startswith(tuple(map(normalize_column_name, self.probability_prefixes))) for name in names
        )
        return sum(name in names for name in requested_names) + has_prefix_match

    def is_numeric(self, name: str) -> bool:
        """Return whether the column `name` is requested only as numbers."""
        return name in self.numeric_columns or (
            has_prefix(name, self.probability_prefixes) and name not in self.column_names
        )


@dataclass(frozen=True)
class MultilineRow:
    """A CSV row with a multi-line field, parsed as if each of its lines were a row.

    Two stray quotes produce valid CSV in which the rows between them are merged into one field.
    """

    line: int  # on which the row starts
    records: list[dict[str, str]]  # the requested columns of each line, including the first
    has_row_width: bool  # each line has exactly one field for each column
    separator: str


@dataclass(frozen=True)
class Source:
    """The requested columns of one input, with the position of each row for error messages."""

    file: str
    columns: dict[str, pa.Array]  # the requested columns that exist, by requested name
    unused_columns: tuple[str, ...]  # the names of the columns that were not requested
    positions: IntegerArray  # of each row in the input; `position_to_line` converts one to a number for messages
    unit: str = "line"  # what that number counts: "line", "row" or "record"
    position_to_line: Callable[[int], int] = int  # a function, because line numbers in JSON are expensive
    multiline_rows: Sequence[MultilineRow] = ()
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of columns of integer class codes
    confidences: Mapping[str, pa.Array] = field(default_factory=dict)  # by the name of a column of predictions
    positive_label: str | None = None  # the label that a single probability column refers to
    decimal_comma: bool = False  # whether 0,75 is a number
    one_hot_width: int = 0  # the row length of a one-hot array that was read as the index of each 1

    def get_line_number(self, row: int) -> int:
        """Return the 1-based line, row or record number in the input of the row at index `row`."""
        return self.position_to_line(int(self.positions[row]))

    def get_cell_text(self, column: str, row: int) -> str:
        """Return the cell of `column` at index `row` as a string."""
        return str(self.columns[column][row].as_py())

    def with_column(self, name: str, values: pa.Array) -> "Source":
        """Return a copy in which the column `name` is added or replaced with `values`."""
        return replace(self, columns=self.columns | {name: values})

    def take(self, rows: IntegerArray) -> "Source":
        """Return a copy that has only the rows at the indices `rows`, in that order."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        confidences = {name: values.take(rows) for name, values in self.confidences.items()}
        return replace(self, columns=columns, confidences=confidences, positions=self.positions[rows])

    def rename_column(self, old_name: str, new_name: str) -> "Source":
        """Return a copy in which the column `old_name` is called `new_name`, replacing any column of that name."""

        def rename_keys(values: Mapping[str, Any]) -> dict[str, Any]:
            return {
                new_name if name == old_name else name: value
                for name, value in values.items()
                if name == old_name or name != new_name
            }

        multiline_rows = [replace(row, records=list(map(rename_keys, row.records))) for row in self.multiline_rows]
        return replace(self, columns=rename_keys(self.columns), multiline_rows=multiline_rows)

    def raise_for_rows(self, mask: Mask, cause: Callable[[int], str], remedy: str, *, code: str) -> None:
        """Raise an `EvalsiteError` with the problems of `describe_rows`, if `mask` selects any row."""
        raise_if_problems(self.describe_rows(mask, cause, remedy, code=code))

    def describe_rows(self, mask: Mask, cause: Callable[[int], str], remedy: str, *, code: str) -> list[Problem]:
        """Return the problems of the rows that `mask` selects, each with `cause(row)`, `remedy` and `code`.

        The first `MAX_REPORTED_PROBLEMS` rows in file order are reported, and the rest are counted.
        """
        rows = np.flatnonzero(mask)
        first_rows = rows[np.argsort(self.positions[rows])[:MAX_REPORTED_PROBLEMS]].tolist()
        problems = (
            Problem(cause(row), remedy, self.file, self.get_line_number(row), self.unit, code=code)
            for row in first_rows
        )
        return truncate_problems(problems, len(rows))


def make_row_numbers(row_count: int, start: int = 1) -> IntegerArray:
    """Return `row_count` consecutive integers from `start`."""
    return np.arange(start, start + row_count, dtype=np.int32)


def wrap_bytes(data: bytes) -> pa.Array:
    """Return an array whose only value is `data`, without a copy, so that Arrow's regex engine can scan it."""
    offsets = pa.py_buffer(np.array([0, len(data)], np.int32))
    return pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(data)])


def build_source_from_rows(
    request: ReadRequest, header: Sequence[str], rows: Sequence[NumberedRow], unit: str = "line"
) -> Source:
    """Return the `Source` of the requested columns of `rows`. Short rows are padded with blank cells."""
    columns = {
        name: pa.array([cells[index] if index < len(cells) else "" for _, cells in rows], pa.string())
        for name, index in request.find_column_indices(header).items()
    }
    lines = np.array([line for line, _ in rows], np.int32)
    return Source(request.file, columns, request.list_unused_columns(header), lines, unit)


def list_values_within_limit(
    distinct_values: pa.Array, description: str, file: str, limit: int, remedy: str
) -> list[str]:
    """Return `distinct_values` as a list, or raise `EvalsiteError` if there are more than `limit`.

    `description` names the column in the problem, which also has `file` and `remedy`.
    """
    if len(distinct_values) > limit:
        raise EvalsiteError(
            Problem(
                f"{description} has {len(distinct_values):,} distinct values, which exceeds the limit of {limit:,}",
                remedy,
                file,
                code="limit_exceeded",
            )
        )
    return list(distinct_values.to_pylist())
