"""Rows merged by stray quotes in delimited text, and valid multi-line fields that resemble them."""

from pathlib import Path

import pytest
from helpers import assert_problem, get_error_message, write_file

import evalsite

pytestmark = pytest.mark.usefixtures("working_directory")


def evaluate_csv(items, prediction_rows, **options):
    """Return the aligned items for the CSV text `items` and the headerless CSV text `prediction_rows`."""
    predictions = write_file(Path("p.csv"), "item_id,predicted_label\n" + prediction_rows)
    return evalsite.evaluate(write_file(Path("items.csv"), items), {"s": predictions}, **options).aligned_items


def test_merged_item_rows_are_distinguished_from_a_multi_line_field():
    items = 'item_id,expected_label,text\na,cat,"x\nb,{},5"\n'
    message = get_error_message(evaluate_csv, items.format("cat"), "a,cat\n")
    assert_problem(message, "merged_rows", file="items.csv", line=2)
    assert evaluate_csv(items.format("then"), 'a,"It is\n3,000"\n', match="normalized").s_label[0] == "It is\n3,000"


@pytest.mark.parametrize("separator", ["\t", ","])
def test_merged_rows_are_rejected_in_a_single_free_text_table(separator):
    rows = [["item_id", "expected_label", "s", "text"]]
    rows += [[f"q{index}", f"answer {index}", "x", "plain"] for index in range(5)]
    text = "".join(separator.join(row) + "\n" for row in rows)
    text = text.replace("plain\nq2", '"Big\nq2').replace("plain\nq4", '12"\nq4')
    message = get_error_message(evalsite.evaluate, write_file(Path("t.txt"), text), ["s"], match="normalized")
    assert_problem(message, "merged_rows", '"q2"', line=3)


def test_merged_rows_are_rejected_when_the_last_line_contains_a_separator():
    items = "item_id,expected_label\n1,a\n2,b\n3,c\n"
    message = get_error_message(evaluate_csv, items, '1,"a\n2,b\n3,c, or 12"\n', match="normalized")
    assert_problem(message, "merged_rows", file="p.csv", line=2)


def test_merged_item_rows_are_not_reported_as_unknown_prediction_ids():
    items = 'item_id,expected_label,text\nann,x,"Big\nbob,y,12"\n'
    message = get_error_message(evaluate_csv, items, "ann,x\nbob,y\n", match="normalized")
    assert_problem(message, "merged_rows", '"bob"', file="items.csv")
    assert "[unknown_id]" not in message


def test_multi_line_field_may_contain_a_comma_on_each_line():
    items = 'item_id,text,expected_label\n1,"Hi, there\nthanks, bye",cat\n2,plain,cat\n'
    assert len(evaluate_csv(items, "1,cat\n2,cat\n")) == 2


def test_line_of_a_multi_line_field_may_start_with_a_number():
    items = 'item_id,text,expected_label\n1,"Hello, Tom\n2019, as I said, was bad",a\n2,x,b\n'
    assert len(evaluate_csv(items, "1,a\n2,b\n")) == 2


@pytest.mark.parametrize(
    "content",
    [
        'text,correct\nfine,true\n"Hello there,false\nbad,false\nsize 5",true\ngood,true\n',
        'text;correct\nfine;1\n"Hello, you;0\nsize 5";1\n',
        'text,correct\nfine,0\n"Hello there,0\nsize 5",1\n' + "plain,1\n" * 100,
        'correct,answer,text\n1,x,fine\n0,y,"Hello\n1,z,size 5"\n',
    ],
)
def test_merged_rows_are_rejected_without_an_id_column(content):
    message = get_error_message(evalsite.evaluate, write_file(Path("t.csv"), content), match="given")
    assert_problem(message, "merged_rows", file="t.csv", line=3)


@pytest.mark.parametrize(
    ("text", "row_count"),
    [("Hi, you\nbye", 3), ("Dear Ann,\nbye", 3), ("It is 1,000\nor so", 3), ("a\nb\nc", 3), ("hi,you\nbye", 100)],
)
def test_multi_line_field_is_read_without_an_id_column(text, row_count):
    path = write_file(Path("t.csv"), [["text", "correct"], [text, 0], *[["plain", 1]] * (row_count - 1)])
    texts = evalsite.evaluate(path, match="given", show="text").aligned_items.text
    assert (texts[0], len(texts)) == (text, row_count)
