"""Uncalculated formulas, hidden sheets, R's NA, null tokens and decimal commas."""

import json
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from helpers import assert_problem, get_error_message, write_file

import evalsite
from evalsite.readers.dispatch import read_source
from evalsite.readers.source import ReadRequest

pytestmark = pytest.mark.usefixtures("working_directory")

HEADER = ["item_id", "expected_label", "predicted_label"]
SCORE_OPTIONS = {"match": "given", "threshold": 0.5, "missing": "incorrect"}


def get_statuses(path, **options):
    return evalsite.evaluate(path, **options).aligned_items.system_status.tolist()


def write_workbook(sheets, hidden_title=None):
    workbook = openpyxl.Workbook()  # its first sheet stays empty
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        sheet.sheet_state = "hidden" if title == hidden_title else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save("results.xlsx")
    return "results.xlsx"


def write_formulas(results, calculation_attributes):
    """Write a workbook whose predictions are formulas with the saved `results`, for the expected labels 0 and 1."""
    path, remaining_results = write_workbook({"run": [HEADER, ["a", 0, "=B2"], ["b", 1, "=B3"]]}), iter(results)
    with zipfile.ZipFile(path) as source, zipfile.ZipFile("formulas.xlsx", "w") as target:
        for name in source.namelist():
            xml = source.read(name).decode()
            xml = re.sub(r"</f><v ?/>|</f><v></v>", lambda _: f"</f><v>{next(remaining_results)}</v>", xml)
            target.writestr(name, re.sub(r"<calcPr[^>]*>", f'<calcPr calcId="124519" {calculation_attributes}/>', xml))
    return "formulas.xlsx"


@pytest.mark.parametrize("attributes", ['fullCalcOnLoad="1"', 'calcMode="manual" calcOnSave="0"'])
def test_placeholder_formula_results_are_rejected(attributes):
    message = get_error_message(get_statuses, write_formulas([0, 0], attributes))
    assert_problem(message, "uncalculated_formula", '"predicted_label"', "row 2", "recalculate")


def test_calculated_formula_results_are_read():
    assert get_statuses(write_formulas([0, 0], "")) == ["correct", "wrong"]
    assert get_statuses(write_formulas([0, 1], 'fullCalcOnLoad="1"')) == ["correct", "correct"]


def test_hidden_sheet_is_never_chosen_over_a_visible_one():
    sheets = {"old": [HEADER, ["a", "x", "y"]], "new": [["item_id", "gold", "answer"], ["a", "x", "x"]]}
    path = write_workbook(sheets, hidden_title="old")
    assert_problem(get_error_message(get_statuses, path), "hidden_sheet", 'hidden sheet "old"', '"new"')
    assert get_statuses(path, columns={"expected": "gold", "predicted": "answer"}) == ["correct"]


def test_optional_column_does_not_select_a_sheet():
    sheets = {"old": [[*HEADER, "source_group"], ["a", "x", "y", "g"]], "new": [HEADER, ["a", "x", "x"]]}
    assert_problem(get_error_message(get_statuses, write_workbook(sheets)), "multiple_tables", '"old", "new"')


R_HEADER = '"","item_id","expected_label","predicted_label"\n'
R_CSV = R_HEADER + '"1","a","cat","cat"\n"2","NA NA","dog",NA\n'
NA_REMEDY_OPTIONS = ['missing_values=["NA"]', 'ignore_labels=["NA"]', 'na = ""']


@pytest.mark.parametrize(
    ("text", "line", "column", "expected_options"),
    [
        (R_CSV, 3, "predicted_label", ['missing_values=["NA"]']),
        (R_HEADER + '"1",1,NA,NA\n"2",2,0,0\n', 2, "expected_label", ['missing_values=["NA"]', 'ignore_labels=["NA"]']),
        (R_CSV + '"3","c","NA","NA"\n', 3, "predicted_label", ['na = ""']),
    ],
)
def test_unquoted_na_among_quoted_text_is_rejected(text, line, column, expected_options):
    message = get_error_message(get_statuses, write_file(Path("results.csv"), text))
    assert_problem(message, "unquoted_na", f'"{column}"', line=line)
    assert [option for option in NA_REMEDY_OPTIONS if option in message] == expected_options


def test_unquoted_na_is_read_when_declared_as_a_missing_value():
    request = ReadRequest("p", "item_id", "predicted_label", ("predicted_label",), missing_values=("NA",))
    assert read_source(write_file(Path("p.csv"), R_CSV), request)[0].columns["predicted_label"].to_pylist() == [
        "cat",
        "NA",
    ]


@pytest.mark.parametrize(
    "text",
    [
        R_HEADER + '"1","a","NA","NA"\n',
        R_HEADER + "1,a,NA,NA\n",
        'item_id,expected_label,predicted_label\n"a, b",NA,NA\n',
        '"item_id","expected_label","predicted_label","note"\n"a","NA","NA",NA\n',
    ],
)
def test_na_is_a_label_unless_quoting_marks_it_as_missing(text):
    assert get_statuses(write_file(Path("results.csv"), text)) == ["correct"]


@pytest.mark.parametrize("null", ["NaN", "nan", "NA", "N/A", "null", "#N/A"])
def test_null_token_among_scores_is_missing(null):
    rows = [["item_id", "correct"], ["a", 0.75], ["b", null], ["c", 0.25]]
    lines = "\n".join(json.dumps({"item_id": id, "correct": score}) for id, score in rows[1:])
    paths = [
        write_file(Path("results.csv"), rows),
        write_file(Path("r.csv"), f'"item_id","correct"\n"a",0.75\n"b",{null}\n"c",0.25\n'),
        write_file(Path("results.jsonl"), lines.replace('"NaN"', "NaN")),
        write_workbook({"run": rows}),
    ]
    for path in paths:
        assert get_statuses(path, **SCORE_OPTIONS) == ["correct", "missing", "wrong"], path


@pytest.mark.parametrize("separator", ";\t")
def test_decimal_comma_is_read_in_scores_probabilities_and_bins(separator):
    text = "expected_label;correct;p_a;p_b;size\na;0,75;0,9;0,1;1,250\nb;2,5e-1;1,000;0;3\n".replace(";", separator)
    path = write_file(Path("results.csv"), text)
    assert get_statuses(path, **SCORE_OPTIONS) == ["correct", "wrong"]
    assert get_statuses(path, show="correct", **SCORE_OPTIONS) == ["correct", "wrong"]
    rows = evalsite.evaluate(path, columns={"probabilities": "p_"}, bins={"size": [2]}).aligned_items
    assert rows.system_confidence.tolist() == [0.9, 1]
    assert rows["size"].tolist() == ["under 2", "2 and over"]


@pytest.mark.parametrize("scores", [("1,234", "7"), ("1,234", "0.5"), ("0,5", "1.234")])
def test_ambiguous_decimal_mark_is_rejected(scores):
    path = write_file(Path("results.csv"), "item_id;correct\na;{}\nb;{}\n".format(*scores))
    message = get_error_message(get_statuses, path, **SCORE_OPTIONS)
    assert_problem(message, "not_a_number", '"correct"', f'"{scores[0]}"', line=2)


def test_labels_keep_their_commas():
    path = write_file(Path("results.csv"), "expected_label;predicted_label;p\n0,5;0,5;0,75\n")
    row = evalsite.evaluate(path, columns={"confidence": "p"}).aligned_items.iloc[0]
    assert (row.system_label, row.system_confidence) == ("0,5", 0.75)


def test_workbook_error_among_scores_is_missing():
    path = write_workbook({"run": [["item_id", "correct"], ["a", 0.75], ["b", "#DIV/0!"]]})
    assert get_statuses(path, **SCORE_OPTIONS) == ["correct", "missing"]
