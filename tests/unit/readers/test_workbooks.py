"""Cell values, sheet selection and escapes in .xlsx workbooks."""

import datetime
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from helpers import assert_problem, get_error_message, write_file

import evalsite

pytestmark = pytest.mark.usefixtures("working_directory")

ITEMS_CSV = "item_id,expected_label,source_group\n007,None,NA\n7,NA,x\n9007199254740993,null,x\n"
HEADER = ["item_id", "predicted_label"]


def evaluate_rows(path, **options):
    """Return the aligned items, as lists, for the predictions in `path`."""
    result = evalsite.evaluate(write_file(Path("items.csv"), ITEMS_CSV), {"s": path}, **options)
    return result.aligned_items.to_numpy().tolist()


def write_workbook(*sheets, number_formats=()):
    """Write each list of rows as a sheet. `number_formats` has (cell, format) pairs for the last sheet."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, number_format in number_formats:
        sheet[cell].number_format = number_format
    workbook.save("p.xlsx")
    return "p.xlsx"


def test_cells_are_read_as_displayed():
    table = [[], ["Item ID", "predicted_label"], [7, "None"], [], [7.0, "null"], ["9007199254740993", "null"]]
    assert evaluate_rows(write_workbook([["Notes"]], table, number_formats=[("A3", "000")])) == [
        ["007", "NA", "None", "None", "correct"],
        ["7", "x", "NA", "null", "wrong"],
        ["9007199254740993", "x", "null", "null", "correct"],
    ]


@pytest.mark.parametrize(
    ("row", "code", "values"),
    [
        ([9007199254740993, "x"], "converted_cell", ['"item_id"', "15 digits"]),
        ([7, datetime.date(2020, 3, 4)], "converted_cell", ['"predicted_label"', "2020-03-04"]),
        ([7, "Paris", "France"], "field_count_mismatch", []),
        ([7, "=A1"], "uncalculated_formula", ['"predicted_label"']),
        ([7, "#N/A"], "cell_error", ["#N/A"]),
    ],
)
def test_converted_or_invalid_cell_is_rejected(row, code, values):
    message = get_error_message(evaluate_rows, write_workbook([HEADER, [], row]), match="normalized")
    assert_problem(message, code, "row 3", *values)


def test_two_sheets_with_the_requested_columns_are_rejected():
    sheet = [HEADER, [7, "x"]]
    message = get_error_message(evaluate_rows, write_workbook(sheet, sheet))
    assert_problem(message, "multiple_tables", '"Sheet", "Sheet1"')


def test_xml_escapes_are_decoded_once():
    escaped_labels = ["a_x000B_b", "x_x005F_x0041_y", "_xD83D__xDE00_"]
    path = write_workbook([HEADER, ["007", "<0>"], ["7", "<1>"], ["9007199254740993", "<2>"]])
    with zipfile.ZipFile(path) as source, zipfile.ZipFile("q.xlsx", "w") as target:
        for name in source.namelist():
            xml = source.read(name).decode()
            target.writestr(name, re.sub(r"&lt;(\d)&gt;", lambda match: escaped_labels[int(match[1])], xml))
    assert [row[3] for row in evaluate_rows("q.xlsx", match="normalized")] == ["a\x0bb", "x_x0041_y", "😀"]


def test_merged_cell_value_is_repeated_in_each_row():
    workbook = openpyxl.Workbook()
    for row in (["item_id", "expected_label", "source_group", "s"], [1, "a", "g", "a"], [2, "a"], [3, "b"]):
        workbook.active.append(row)
    workbook.active.merge_cells("C2:C4")
    workbook.active.merge_cells("D2:D4")
    workbook.save("t.xlsx")
    rows = evalsite.evaluate("t.xlsx", ["s"]).aligned_items
    assert rows[["source_group", "s_label"]].to_numpy().tolist() == [["g", "a"]] * 3
