"""Reader of Excel workbooks. A spreadsheet converts typed text, so a value that it may have changed is an error."""

import datetime
import io
import warnings
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from evalsite import limits
from evalsite.readers.headers import HEADER_SEARCH_ROW_COUNT, SAMPLE_ROW_COUNT, detect_header
from evalsite.readers.source import NumberedRow, ReadRequest, Source, get_filled_width
from evalsite.readers.worksheets import ERROR_TYPE, FORMULA_TYPE, Cells, Sheet, format_cell, make_na_cell, read_sheets
from evalsite.utils.formatting import format_value_list, quote_value

_PARSE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    ValueError,
    SyntaxError,
    TypeError,
    AttributeError,
)
_MIN_ROUNDED_NUMBER = 10**15  # Excel keeps 15 digits


def read_workbook(data: bytes, request: ReadRequest) -> Source:
    """Return the columns of `request` from the one sheet of the .xlsx file `data` that has them."""
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
        try:
            if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > limits.MAX_FILE_BYTES:
                request.raise_problem(
                    f"the decompressed content exceeds the limit of {limits.MAX_FILE_BYTES:,} bytes",
                    "Save it as CSV.",
                    code="limit_exceeded",
                )
            return _read_sheet(data, request)
        except _PARSE_ERRORS as error:
            request.raise_problem(
                f"cannot be read as a workbook: {error}",
                "Save it again as .xlsx, without a password.",
                code="unreadable_file",
            )


def _read_sheet(data: bytes, request: ReadRequest) -> Source:
    sheet = _select_sheet(read_sheets(data), request)
    rows = dict(_iter_filled_rows(sheet))
    formula_positions = [
        (row, index) for row, cells in rows.items() for index, cell in cells.items() if cell.data_type == FORMULA_TYPE
    ]
    if formula_positions:
        for row_number, results in sheet.iter_rows(computed=True):
            rows.get(row_number, {}).update(results)
    sample_rows = [(row_number, _format_row(cells)) for row_number, cells in islice(rows.items(), SAMPLE_ROW_COUNT)]
    leading_row_count, header = detect_header(sample_rows, request, "row")
    rows = dict(islice(rows.items(), leading_row_count, None))
    if request.is_joined_by_position and len(header) == 1 and rows:  # a blank cell is a blank value
        rows = {row_number: rows.get(row_number, {}) for row_number in range(min(rows), max(rows) + 1)}
    index_by_name, width = request.find_column_indices(header), get_filled_width(header)
    _fill_merged_cells(sheet, rows, index_by_name.values())
    for name, index in index_by_name.items():
        if sheet.needs_recalculation:
            results = {
                row: rows[row][index].value for row, column in formula_positions if column == index and row in rows
            }
            _validate_formula_results(results, name, request)
        is_compared = name == request.id_column or (name in request.scored_columns and not request.is_numeric(name))
        for row_number, cells in rows.items():
            if index in cells and cells[index].data_type == ERROR_TYPE and request.is_numeric(name):
                cells[index] = make_na_cell(row_number, index)  # any error is a null
            elif index in cells:
                _validate_cell(cells[index], name, row_number, is_compared, request)
    if width - 1 in index_by_name.values():
        for row_number, cells in rows.items():
            if format_cell(cells.get(width)).strip():
                remedy = "If a value was split at a comma, rejoin it. Otherwise add a header for the column."
                request.raise_problem(
                    "has a value beyond the header's last column",
                    remedy,
                    row_number,
                    "row",
                    code="field_count_mismatch",
                )
    text_rows = [
        (row_number, [format_cell(cells.get(index)) for index in index_by_name.values()])
        for row_number, cells in rows.items()
        if not cells or _is_filled(cells)
    ]
    columns = {
        name: pa.array([cells[position] for _, cells in text_rows], pa.string())
        for position, name in enumerate(index_by_name)
    }
    positions = np.array([row_number for row_number, _ in text_rows], np.int32)
    return Source(request.file, columns, request.list_unused_columns(header), positions, "row")


def _select_sheet(sheets: list[Sheet], request: ReadRequest) -> Sheet:
    """Return the one visible sheet with the most ID and result columns. Optional columns do not break a tie."""
    scored_columns = tuple(
        name for name in request.scored_columns if name == request.value_column or name != request.answers_column
    )
    required_request = replace(request, scored_columns=scored_columns, other_columns=())
    sheets = [sheet for sheet in sheets if any(_iter_filled_rows(sheet))] or sheets[:1]
    name_counts = [_count_header_names(sheet, required_request) for sheet in sheets]
    candidates = [sheet for sheet, score in zip(sheets, name_counts, strict=True) if score == max(name_counts)]
    if not max(name_counts):
        candidates = [sheet for sheet in candidates if not sheet.is_hidden] or candidates
    if len(candidates) > 1 and (max(name_counts) or not request.has_header):
        names = ", ".join(quote_value(sheet.title) + (" (hidden)" if sheet.is_hidden else "") for sheet in candidates)
        request.raise_problem(
            f"the sheets {names} each contain the requested columns",
            "Save each in a separate file.",
            code="multiple_tables",
        )
    if candidates[0].is_hidden and (visible_titles := [sheet.title for sheet in sheets if not sheet.is_hidden]):
        hidden_title = quote_value(candidates[0].title)
        cause = (
            f"the requested columns are in the hidden sheet {hidden_title}, not in {format_value_list(visible_titles)}"
        )
        request.raise_problem(
            cause,
            "Unhide that sheet to read it. To read a visible sheet, save it in a separate file.",
            code="hidden_sheet",
        )
    return candidates[0]


def _count_header_names(sheet: Sheet, request: ReadRequest) -> int:
    """Return the largest number of requested names in any row of `sheet` that could be its header."""
    rows = islice(_iter_text_rows(sheet), HEADER_SEARCH_ROW_COUNT)
    return max((request.count_matching_names(cells) for _, cells in rows), default=0)


def _validate_formula_results(results: dict[int, Any], name: str, request: ReadRequest) -> None:
    """Raise if all `results` are 0, the placeholder that XlsxWriter stores for each formula without calculating it."""
    if results and all(type(value) is int and value == 0 for value in results.values()):
        cause = f"the formulas in {quote_value(name)} were never calculated: each has the placeholder result 0"
        remedy = "Open the workbook, recalculate it (Excel: Ctrl+Alt+F9; LibreOffice: Ctrl+Shift+F9) and save it."
        request.raise_problem(cause, remedy, min(results), "row", code="uncalculated_formula")


def _fill_merged_cells(sheet: Sheet, rows: dict[int, Cells], column_indices: Collection[int]) -> None:
    """Copy each merged cell, which is stored only at its top left, to the `column_indices` of all its `rows`."""
    row_numbers = sorted(rows)
    for merged_range in sheet.merged_ranges:
        if cell := rows.get(merged_range.min_row, {}).get(merged_range.min_col - 1):
            covered_cells = {
                index: cell for index in column_indices if merged_range.min_col <= index + 1 <= merged_range.max_col
            }
            for number in row_numbers[
                bisect_left(row_numbers, merged_range.min_row) : bisect_right(row_numbers, merged_range.max_row)
            ]:
                rows[number].update(covered_cells)


def _is_filled(cells: Cells) -> bool:
    return any(format_cell(cell).strip() for cell in cells.values())


def _iter_filled_rows(sheet: Sheet) -> Iterator[tuple[int, Cells]]:
    return ((number, cells) for number, cells in sheet.iter_rows() if _is_filled(cells))


def _iter_text_rows(sheet: Sheet) -> Iterator[NumberedRow]:
    return ((number, _format_row(cells)) for number, cells in _iter_filled_rows(sheet))


def _format_row(cells: Cells) -> list[str]:
    return [format_cell(cells.get(index)) for index in range(max(cells) + 1)]


def _validate_cell(cell: Any, name: str, row_number: int, is_compared: bool, request: ReadRequest) -> None:
    """Raise for a formula without a result and, if `is_compared` as text, for an error or a converted value."""
    value = cell.value
    remedy = "Format the column as Text and enter the values again, or use the original CSV."

    def raise_problem(content: str, remedy: str, *, code: str) -> NoReturn:
        request.raise_problem(f"column {quote_value(name)} contains {content}", remedy, row_number, "row", code=code)

    if cell.data_type == FORMULA_TYPE:
        remedy = f"Open the workbook and save it. If the cell is text: {remedy}"
        raise_problem("a formula with no saved result", remedy, code="uncalculated_formula")
    if not is_compared:
        return
    if cell.data_type == ERROR_TYPE:
        raise_problem(f"the error {value}", "Fix the formula, or clear the cell.", code="cell_error")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        raise_problem(f"a date or time ({value}), so the original text is lost", remedy, code="converted_cell")
    if type(value) in (int, float) and abs(value) >= _MIN_ROUNDED_NUMBER:
        raise_problem("a number of more than 15 digits, which a spreadsheet rounds", remedy, code="converted_cell")
    if type(value) in (int, float) and "%" in (cell.number_format or ""):
        raise_problem(f"a percentage stored as {value}", remedy, code="converted_cell")
