"""Sparse access to the cells of a workbook. This is the only module that imports openpyxl.

It uses private APIs (`WorkSheetParser` and the attributes that it is given), because no public one is equivalent:

- In read-only mode, `iter_rows` pads rows to the last formatted cell, and merged ranges are not available.
- The normal mode has merged ranges, but builds every cell of every sheet in memory, and must load the workbook twice
  to get both formulas and their results.
- Both modes unescape shared strings only partially, so that the literal text _x0041_ is confused with an escaped A.

pyproject.toml therefore pins openpyxl to one minor version.
"""

import io
import re
from collections.abc import Iterator
from typing import Any

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring

from evalsite.readers.conversion import convert_to_text

Cells = dict[int, Any]  # by 0-based column index

# Values of a cell's `data_type`.
FORMULA_TYPE = "f"
ERROR_TYPE = "e"


class _EscapePreservingReader(ExcelReader):  # type: ignore[misc]
    def read_strings(self) -> None:
        """Read the shared strings with their escapes intact, so that `format_cell` unescapes them exactly once."""
        if part := self.package.find(SHARED_STRINGS):
            table = fromstring(self.archive.read(part.PartName.lstrip("/")))
            self.shared_strings = [Text.from_tree(node).content for node in table.iter(f"{{{SHEET_MAIN_NS}}}si")]


def read_sheets(data: bytes) -> list["Sheet"]:
    """Return the worksheets of the .xlsx file `data`, including hidden ones."""
    reader = _EscapePreservingReader(io.BytesIO(data), read_only=True)
    reader.read()
    # Read from the XML, since openpyxl defaults `fullCalcOnLoad` to true.
    settings = fromstring(reader.archive.read(reader.parser.workbook_part_name)).find(f"{{{SHEET_MAIN_NS}}}calcPr")
    flags = {} if settings is None else settings.attrib
    needs_recalculation = flags.get("fullCalcOnLoad") in ("1", "true") or flags.get("calcOnSave") in ("0", "false")
    hidden_titles = {sheet.name for sheet in reader.parser.sheets if sheet.state != "visible"}
    return [Sheet(sheet, sheet.title in hidden_titles, needs_recalculation) for sheet in reader.wb.worksheets]


class Sheet:
    """One worksheet, whose rows are parsed on demand."""

    def __init__(self, worksheet: Any, is_hidden: bool, needs_recalculation: bool) -> None:
        self.title: str = worksheet.title
        self.is_hidden = is_hidden
        self.needs_recalculation = needs_recalculation  # stored formula results may be placeholders
        self.merged_ranges: list[Any] = []  # set when all rows have been read
        self._worksheet = worksheet

    def iter_rows(self, computed: bool = False) -> Iterator[tuple[int, Cells]]:
        """Yield the number and the cells of each non-empty row. If `computed`, results replace their formulas."""
        sheet, workbook = self._worksheet, self._worksheet.parent
        with sheet._get_source() as source:
            parser = WorkSheetParser(
                source,
                sheet._shared_strings,
                computed,
                workbook.epoch,
                workbook._date_formats,
                workbook._timedelta_formats,
            )
            for row_number, cells in parser.parse():
                # A formula whose result is the empty text has no value, and is not of the default type.
                filled_cells = [cell for cell in cells if cell["value"] is not None or cell["data_type"] != "n"]
                if filled_cells:
                    yield row_number, {cell["column"] - 1: ReadOnlyCell(sheet, **cell) for cell in filled_cells}
        self.merged_ranges = list(parser.merged_cells.mergeCell) if parser.merged_cells else []


def format_cell(cell: Any) -> str:
    """Return the text of `cell`, or "" if it is None. An integer keeps the leading zeros of its number format."""
    value = cell.value if cell else None
    if isinstance(value, str):
        # Excel writes a control character as _x000B_, and one beyond 16 bits as a surrogate pair of escapes.
        return str(unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    if type(value) in (int, float) and cell.value % 1 == 0:
        zero_format = re.fullmatch("0+", cell.number_format or "")  # 7 shown as 007
        return str(int(cell.value)).zfill(len(zero_format[0]) if zero_format else 0)
    return convert_to_text(value)


def make_na_cell(row_number: int, column_index: int) -> Any:
    """Return a cell with the error #N/A at the 1-based `row_number` and the 0-based `column_index`."""
    return ReadOnlyCell(None, row_number, column_index + 1, "#N/A", ERROR_TYPE)
