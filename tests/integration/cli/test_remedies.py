"""Applying the remedy of an error gives the expected `correct_count`, or a different error."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest
from helpers import assert_problem, get_error_message, read_json, run_evalsite, write_file

import evalsite

ITEMS = "item_id,expected_label\n1,cat\n2,dog\n3,cat\n4,dog\n"
HEADER = "item_id,predicted_label\n"
VALID_PREDICTIONS = HEADER + "1,cat\n2,dog\n3,cat\n4,cat\n"
DIFFERENT_ERROR = None


class Remedy(NamedTuple):
    option: str | None  # the option that the remedy names; if None, the problem's code identifies the remedy
    change: list[str] | dict[str, str]  # the flags to pass, or the new content by file name
    correct_count: int | None  # after `change`, or DIFFERENT_ERROR
    values: tuple[str, ...] = ()  # other values that the problem must contain


# Each case is (items, predictions, flags, the problem's code, its remedies).
CASES = [
    (ITEMS, VALID_PREDICTIONS.replace("dog", "Dog"), [], "lookalike_prediction", [
        Remedy("--match normalized", ["--match", "normalized"], 3),
        Remedy("--lookalikes incorrect", ["--lookalikes", "incorrect"], 2),
        Remedy(None, {"p.csv": VALID_PREDICTIONS}, 3),
    ]),
    (ITEMS, HEADER + "1,Cat\n2,Dog\n3,Cat\n4,Cat\n", [], "lookalike_prediction", [
        Remedy("--match normalized", ["--match", "normalized"], 3),
        Remedy("--lookalikes incorrect", ["--lookalikes", "incorrect"], 0),
    ]),
    (ITEMS, HEADER + "1,CAT\n2,\x1b[1mdog\n3,\x1b[1mcat\n4,\x1b[1mdog\n", [], "lookalike_prediction", [
        Remedy("--match normalized", ["--match", "normalized"], DIFFERENT_ERROR),
        Remedy(None, {"p.csv": VALID_PREDICTIONS}, 3, values=(r'"\x1b[1mdog"',)),
    ]),
    (ITEMS.replace("4,dog", "4,Cat"), VALID_PREDICTIONS, [], "lookalike_label", [
        Remedy(None, {"i.csv": ITEMS.replace("4,dog", "4,cat")}, 4),
        Remedy("--lookalikes incorrect", ["--lookalikes", "incorrect"], 3),
    ]),
    (ITEMS, HEADER + "1,cat\n2,a dog\n3,It is a cat\n4,no idea\n", [], "too_many_new_labels", [
        Remedy("--match normalized", ["--match", "normalized"], 1),
        Remedy("--labels", ["--labels", "cat,dog,a dog,It is a cat,no idea"], 1),
    ]),
    (ITEMS, HEADER + "1,0\n2,1\n3,0\n4,0\n", [], "different_labels", [
        Remedy("--rename", ["--rename", "0=cat", "--rename", "1=dog"], 3),
        Remedy(None, {"p.csv": VALID_PREDICTIONS}, 3),
        Remedy("--labels", ["--labels", "cat,dog,0,1"], 0),
    ]),
    (ITEMS, "item_id,predicted_label,top\n1,.9,cat\n2,.2,dog\n3,.7,cat\n4,.6,cat\n", [], "scores_as_labels", [
        Remedy("--predicted-column", ["--predicted-column", "top"], 3),
        Remedy("--probabilities", ["--probabilities", "predicted_label", "--positive-label", "cat"], 3),
    ]),
    (ITEMS, "item_id,predicted_prob\n1,.9\n2,.2\n3,.7\n4,.6\n", ["--match", "normalized"], "missing_column", [
        Remedy(
            "--predicted-column", ["--predicted-column", "predicted_prob"], DIFFERENT_ERROR,
            values=('"predicted_prob"?',),
        ),
    ]),
    (re.sub("cat|dog", "-1", ITEMS), VALID_PREDICTIONS, [], "placeholder_labels", [
        Remedy(None, {"i.csv": ITEMS}, 3),
    ]),
    (ITEMS, VALID_PREDICTIONS.replace("4,cat\n", ""), [], "missing_prediction", [
        Remedy("--missing incorrect", ["--missing", "incorrect"], 3),
        Remedy(None, {"p.csv": VALID_PREDICTIONS}, 3),
    ]),
    (ITEMS, VALID_PREDICTIONS.replace("1,cat", "01,cat"), [], "misspelled_id", [
        Remedy(None, {"p.csv": VALID_PREDICTIONS}, 3),
    ]),
    (ITEMS, VALID_PREDICTIONS + "5,dog\n", [], "unknown_id", [
        Remedy(None, {"i.csv": ITEMS + "5,dog\n"}, 4),
        Remedy(None, {"p.csv": VALID_PREDICTIONS}, 3),
    ]),
    (ITEMS, VALID_PREDICTIONS + "4,cat\n", [], "duplicate_id", [
        Remedy(None, {"p.csv": VALID_PREDICTIONS}, 3),
    ]),
    (ITEMS, VALID_PREDICTIONS.replace("4,cat", "4,fox"), ["--labels", "cat,dog"], "unlisted_prediction", [
        Remedy("--labels", ["--labels", "cat,dog,fox"], 3),
        Remedy("--unlisted incorrect", ["--unlisted", "incorrect"], 3),
    ]),
    (ITEMS, VALID_PREDICTIONS, ["--labels", "cat"], "undeclared_label", [
        Remedy("--labels", ["--labels", "cat,dog"], 3),
    ]),
    (ITEMS.replace("4,dog", "4,"), VALID_PREDICTIONS, [], "missing_expected_label", [
        Remedy(None, {"i.csv": ITEMS}, 3),
        Remedy(None, {"i.csv": ITEMS.replace("4,dog\n", "")}, DIFFERENT_ERROR),
    ]),
    (ITEMS, "item_id,correct\n1,true\n2,true\n3,true\n4,false\n", [], "missing_column", [
        Remedy("--match given", ["--match", "given"], 3),
    ]),
    (ITEMS, "item_id,correct\n1,01\n2,1\n3,1\n4,0\n", ["--match", "given"], "invalid_verdict", [
        Remedy(None, {"p.csv": "item_id,correct\n1,true\n2,1\n3,1\n4,0\n"}, 3, values=("true", "false")),
    ]),
    (ITEMS, VALID_PREDICTIONS.encode("utf-16"), [], "invalid_encoding", [
        Remedy("--encoding", ["--encoding", "p.csv=utf-16"], 3, values=("utf-16",)),
        Remedy("--encoding", ["--encoding", "p.csv=cp1252"], DIFFERENT_ERROR, values=("cp1252",)),
    ]),
    (ITEMS, VALID_PREDICTIONS.replace("item_id", "key"), [], "missing_column", [
        Remedy("--id-column", ["--id-column", "key"], DIFFERENT_ERROR),
    ]),
    (ITEMS, VALID_PREDICTIONS.replace("2,dog", '2,"dog').replace("3,cat", '3,cat"'), [], "merged_rows", [
        Remedy(None, {"p.csv": VALID_PREDICTIONS}, 3),
    ]),
    (ITEMS, VALID_PREDICTIONS.replace("4,cat", "4,cat, dog"), [], "field_count_mismatch", [
        Remedy(None, {"p.csv": VALID_PREDICTIONS.replace("4,cat", '4,"cat, dog"')}, 3),
    ]),
]  # fmt: skip


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize(
    ("items", "predictions", "flags", "code", "remedy"),
    [
        pytest.param(items, predictions, flags, code, remedy, id=remedy.option or code)
        for items, predictions, flags, code, remedies in CASES
        for remedy in remedies
    ],
)
def test_applying_remedy_gives_expected_count_or_different_error(items, predictions, flags, code, remedy):
    write_file(Path("i.csv"), items)
    write_file(Path("p.csv"), predictions)
    first_stderr = run_evalsite("check", "i.csv", "p.csv", "--min-match", "0", *flags, status=2).stderr
    assert_problem(first_stderr, code, remedy.option or code, *remedy.values)
    if isinstance(remedy.change, dict):
        for name, content in remedy.change.items():
            write_file(Path(name), content)
    else:
        flags = remedy.change if remedy.change[0] in flags else flags + remedy.change
    if remedy.correct_count is DIFFERENT_ERROR:
        assert run_evalsite("check", "i.csv", "p.csv", "--min-match", "0", *flags, status=2).stderr != first_stderr
    else:
        run_evalsite("build", "i.csv", "p.csv", *flags)
        summary = read_json(Path("output/site/artifacts/summary.json"))
        assert summary["systems"]["p"]["correct_count"] == remedy.correct_count


@pytest.mark.parametrize(
    ("predictions", "code"),
    [(VALID_PREDICTIONS.replace("1,cat", "01,cat"), "misspelled_id"), (VALID_PREDICTIONS + "4,dog\n", "duplicate_id")],
)
def test_remedy_does_not_suggest_discarding_prediction(tmp_path, predictions, code):
    message = get_error_message(
        evalsite.evaluate, write_file(tmp_path / "i.csv", ITEMS), {"s": write_file(tmp_path / "p.csv", predictions)}
    )
    assert_problem(message, code)
    # The remedies of unknown_id, of an identical duplicate row, and of missing_prediction, respectively.
    assert not re.search("(?i)delete|keep one|missing=", message)
