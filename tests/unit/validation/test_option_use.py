"""Repeated options and options without effect produce an error or a note."""

import json
from pathlib import Path

import pytest
from helpers import assert_problem, get_error_message, write_file
from interfaces import evaluate_arguments, evaluate_both, get_correct_counts, get_error, write_table

from evalsite.cli.arguments import parse_arguments

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.fixture(autouse=True)
def input_tables(working_directory):
    write_table("items.csv", expected_label="0 1 0 1 unknown", size="1 2 3 4 5")
    write_table("old.csv", predicted_label="0 1 0 0 0", score="1 2 3 4 5")
    write_table("new.csv", predicted_label="1 0 1 0 1", score="5 4 3 2 1")


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        ("build t.csv --threshold 1 --threshold 2", "--threshold"),
        ("check t.csv --max-drop 0.1 --max-drop=0.2", "--max-drop"),
        ("render --labels a,b t.csv --labels a,b", "--labels"),
        ("render t.csv --out a --out b", "--out"),
        ("import inspect logs --out a --epoch 1 --epoch 2", "--epoch"),
    ],
)
def test_single_value_flag_cannot_be_repeated(arguments, flag, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse_arguments(arguments.split())
    assert f"{flag}: is given more than once" in capsys.readouterr().err  # argparse errors have no code


@pytest.mark.parametrize(
    ("flag", "key", "values"),
    [("--bins", "size", ["2", "3"]), ("--rename", "0", ["1", "2"]), ("--encoding", "old.csv", ["utf-8", "cp1252"])],
)
def test_repeatable_flag_cannot_repeat_its_key(flag, key, values):
    flags = " ".join(f"{flag} {key}={value}" for value in values)
    message = get_error_message(evaluate_arguments, f"items.csv old.csv {flags}")
    assert_problem(message, "invalid_option", flag, f'"{key}"', "more than once")


@pytest.mark.parametrize(
    ("flags", "keywords", "values"),
    [
        ("--ignore-label unkown", {"ignore_labels": "unkown"}, ['"unkown"', 'Did you mean "unknown"']),
        ("--rename 2=1", {"rename": {2: 1}}, ["--rename", '"2"']),
        ("--rename 0=0 --rename odl:1=0", {"rename": {0: 0, "odl": {1: 0}}}, ['"odl:1"', '"old"']),
        ("--positive-label 1", {"positive_label": 1}, ["--positive-label", "--probabilities"]),
        (
            "--match given --correct-column score --threshold 3 --rename 5=1",
            {"match": "given", "columns": {"correct": "score"}, "threshold": 3, "rename": {5: 1}},
            ["--rename", '"5"', "--missing-value"],
        ),
    ],
)
def test_unused_flag_is_an_error(flags, keywords, values):
    assert_problem(get_error("items.csv old.csv", flags, **keywords), "unused_option", *values)


def test_unused_plan_key_is_a_note():
    systems = [{"name": "old", "predictions": "old.csv", "rename": {"2": "1"}}]
    write_file(Path("plan.json"), json.dumps({"items": "items.csv", "systems": systems, "ignore_labels": ["-1"]}))
    assert sum(note.startswith("No effect") for note in evaluate_arguments("--plan plan.json").notes) == 2
    message = get_error_message(evaluate_arguments, "--plan plan.json --ignore-label -1")
    assert_problem(message, "unused_option", '"-1"', "--ignore-label")


@pytest.mark.parametrize(
    "flags", ["--missing-value NA", "--unlisted incorrect", "--compare previous", "--rename 0=0 --rename 2=1"]
)
def test_conditional_option_without_effect_is_a_note(flags):
    result = evaluate_arguments(f"items.csv old.csv {flags}")
    assert get_correct_counts(result) == {"old": 3}
    assert sum(note.startswith("No effect") for note in result.notes) == 1


def test_rename_can_be_scoped_to_a_system():
    result = evaluate_both(
        "items.csv old.csv new.csv", "--rename new:0=1 --rename new:1=0", rename={"new": {0: 1, 1: 0}}
    )
    assert get_correct_counts(result) == {"old": 3, "new": 4}


def test_rename_can_be_scoped_to_a_system_of_a_long_table():
    write_table(
        "long.csv", item_id="1 2 1 2", model="m:1 m:1 m:2 m:2", expected_label="a b a b", predicted_label="a b b a"
    )
    result = evaluate_arguments("long.csv --system-column model --rename m:2:a=b --rename m:2:b=a")
    assert get_correct_counts(result) == {"m:1": 2, "m:2": 2}
