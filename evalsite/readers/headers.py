"""Detection of the header row of a table, and of headers that are repeated among its data rows."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.plan.options import format_option
from evalsite.readers.source import (
    INDEX_COLUMN,
    NumberedRow,
    ReadRequest,
    Source,
    get_filled_width,
    normalize_column_name,
)
from evalsite.utils.string_arrays import Mask, get_byte_lengths, has_match, to_numpy_mask

HEADER_SEARCH_ROW_COUNT = 20  # titles and notes may precede the header
SAMPLE_ROW_COUNT = 200  # used to detect the separator and the header
_MIN_HEADER_NAME_COUNT = 2  # a single name could be a value, such as the verdict "correct"
_NAME_SEPARATORS = r"[\s_\x{feff}-]*"


def detect_header(rows: Sequence[NumberedRow], request: ReadRequest, unit: str = "line") -> tuple[int, list[str]]:
    """Return the number of `rows` before the first data row, and the column names.

    `rows` are the first non-blank rows, numbered in `unit`. The header is the one with the most names of `request`.
    Raise `EvalsiteError` if data precedes the header, or if a required header is missing.
    """
    name_counts = [request.count_matching_names(cells) for _, cells in rows[:HEADER_SEARCH_ROW_COUNT]]
    header_index = (
        name_counts.index(max(name_counts)) if max(name_counts, default=0) >= _MIN_HEADER_NAME_COUNT else None
    )
    if header_index is None and not request.has_header:
        width = max((get_filled_width(cells) for _, cells in rows[:1]), default=1)
        return 0, [request.value_column] if width == 1 else [str(number) for number in range(1, width + 1)]
    if not rows:
        return 0, []
    header_index = header_index or 0
    for line, cells in rows[:header_index]:
        if _is_like_data_row(cells, rows[header_index + 1 :]):
            remedy = "Move the header to the top, or delete the rows above it."
            request.raise_problem(
                f"this row appears to be data, but the header is on {unit} {rows[header_index][0]}",
                remedy,
                line,
                unit,
                code="misplaced_header",
            )
    if not name_counts[header_index] and _is_like_data_row(rows[0][1], rows[1:]):
        request.raise_problem(
            "missing header: the first row appears to be data",
            _format_no_header_remedy(rows[0][1]),
            rows[0][0],
            unit,
            code="missing_header",
        )
    return header_index + 1, rows[header_index][1]


def _is_like_data_row(cells: list[str], rows: Sequence[NumberedRow]) -> bool:
    """Return whether `cells` is as wide as `rows` and has a value that recurs in its column, ignoring digits."""
    same_width_rows = [row_cells for _, row_cells in rows if len(row_cells) == len(cells)]
    columns = [{row[index].strip() for row in same_width_rows} for index in range(len(cells))]
    filled_cells = [(cell.strip(), column) for cell, column in zip(cells, columns, strict=True) if cell.strip()]
    if not same_width_rows or len(filled_cells) < get_filled_width(same_width_rows[0]):
        return False
    has_recurring_value = any(cell in column for cell, column in filled_cells)
    return has_recurring_value or any(
        re.search(r"\d", cell) and _mask_digits(cell) in map(_mask_digits, column) for cell, column in filled_cells
    )


def _mask_digits(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _format_no_header_remedy(cells: list[str]) -> str:
    no_header = format_option("--no-header")
    if get_filled_width(cells) == 1:
        return f"For one value per line, add {no_header} and {format_option('--join', 'position')}."
    number_by_flag = {"--id-column": "1", "--expected-column": "2", "--predicted-column": "2"}
    options = " ".join(format_option(flag, number) for flag, number in number_by_flag.items())
    return f"Add {no_header}, and select the columns by number: {options}"


def validate_no_repeated_header(source: Source, id_column: str) -> None:
    """Raise `EvalsiteError` for each row of `source` in which every cell equals its column name.

    A match in `id_column` and one other column also counts, since concatenated files may differ in other names.
    """
    text_columns = {
        name: column for name, column in source.columns.items() if column.type == pa.string() and name != INDEX_COLUMN
    }
    if not _can_identify_header(list(text_columns), has_index=INDEX_COLUMN in source.columns):
        return
    # Comparing lengths first excludes nearly all rows cheaply.
    is_header = np.all(
        [get_byte_lengths(column) >= len(normalize_column_name(name)) for name, column in text_columns.items()], axis=0
    )
    for name, column in text_columns.items():
        is_header = _match_column_name(column, name, among=is_header)
    if id_column in text_columns:
        has_id_name = to_numpy_mask(pc.equal(text_columns[id_column], id_column))
        for name, column in text_columns.items():
            if name != id_column and _can_identify_header([id_column, name]):
                is_header |= _match_column_name(column, name, among=has_id_name)
    source.raise_for_rows(
        is_header,
        lambda _: "this row repeats the header",
        "Delete the row; it probably results from concatenating files.",
        code="repeated_header",
    )


def _match_column_name(column: pa.Array, name: str, among: Mask) -> Mask:
    """Return a mask of the rows in the mask `among` whose cell equals `name`, ignoring case and separators."""
    letters = (rf"\x{{{ord(letter):x}}}" for letter in normalize_column_name(name))
    is_match = among.copy()
    is_match[among] = has_match(
        column.filter(among), f"(?i)^{_NAME_SEPARATORS}{_NAME_SEPARATORS.join(letters)}{_NAME_SEPARATORS}$"
    )
    return is_match


def _can_identify_header(names: list[str], has_index: bool = False) -> bool:
    """Return whether a row that equals `names` must be a header. Numbers, or one name like "correct", may be data."""
    if len(names) == 1:
        return "label" in names[0] and not (has_index and names[0] == "label")
    return not all(map(str.isdigit, names))
