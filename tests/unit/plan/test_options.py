"""The table of options, and `format_option` in each syntax."""

import ast
import json
from typing import Literal, get_args, get_origin

import pytest
from helpers import ROOT

import evalsite
from evalsite.cli.main import main
from evalsite.plan.model import Plan
from evalsite.plan.options import FLAGS_BY_NAME, KEY_FLAGS, format_option
from evalsite.plan.syntax import use_option_syntax

SYNTAXES = ("flags", "python", "plan")
COMMAND_ONLY_FLAGS = {"--out", "--plan", "--pdf", "--against", "--upgrade"}


def format_in_each_syntax(*arguments):
    return [use_option_syntax(syntax)(format_option)(*arguments) for syntax in SYNTAXES]


@pytest.mark.parametrize(
    ("arguments", "expected_python", "expected_plan"),
    [
        ("--missing incorrect", 'missing="incorrect"', '"missing": "incorrect"'),
        ("--items common", "common_items=True", '"common_items": true'),
        ("--labels", "labels=", '"labels"'),
        ("--no-header", "header=False", '"header": false'),
        ("--rename", "rename=", '"systems": [{"rename": ...}]'),
        ("--rename OLD=NEW", 'rename={"OLD": "NEW"}', '"systems": [{"rename": {"OLD": "NEW"}}]'),
        ("--rename S:A=B", 'rename={"S": {"A": "B"}}', '"systems": [{"name": "S", "rename": {"A": "B"}}]'),
        ("--where event=graded", 'where={"event": "graded"}', '"where": {"event": "graded"}'),
        ("--id-column key", 'columns={"id": "key"}', '"columns": {"id": "key"}'),
        ("--id-column a.csv=N", 'id_column={"a.csv": "N"}', '"systems": [{"predictions": "a.csv", "id_column": "N"}]'),
        ("--encoding a.csv=cp1252", 'encoding={"a.csv": "cp1252"}', '"encoding": {"a.csv": "cp1252"}'),
        ("--score-range MIN MAX", "score_range=(MIN, MAX)", '"score_range": [MIN, MAX]'),
        ("--ignore-label -1", "ignore_labels=[-1]", '"ignore_labels": [-1]'),
        ("--ignore-label 01", 'ignore_labels=["01"]', '"ignore_labels": ["01"]'),
        ("--bins size", 'bins="size"', '"bins": "size"'),
        ("--min-match", 'checks=[{"min": ...}]', '"checks": [{"min": ...}]'),
        ("--max-drop 0.02", 'checks=[{"max_drop": 0.02}]', '"checks": [{"max_drop": 0.02}]'),
        ("--expected-column", 'columns={"expected": ...}', '"columns": {"expected": ...}'),
        ("--probabilities p_", 'columns={"probabilities": "p_"}', '"columns": {"probabilities": "p_"}'),
        ("--out site", "--out site", "--out site"),
    ],
)
def test_format_option(arguments, expected_python, expected_plan):
    assert format_in_each_syntax(*arguments.split()) == [arguments, expected_python, expected_plan]


def test_values_are_quoted_and_repeatable_flags_are_repeated():
    assert format_in_each_syntax("--missing-value", "it's down", 'a"b') == [
        """--missing-value 'it'"'"'s down' --missing-value 'a"b'""",
        r"""missing_values=["it's down", "a\"b"]""",
        r""""missing_values": ["it's down", "a\"b"]""",
    ]


@pytest.mark.parametrize("values", [(), ("",), ("NAME",), ("=",), ("a=b", "a=b"), (1.5,), ("x" * 200_000,)])
def test_format_option_accepts_any_placeholder(values):
    for flag in FLAGS_BY_NAME:
        assert all(format_in_each_syntax(flag, *values))


def iter_format_option_calls():
    """Yield the path and arguments of each call with a literal flag. A computed value becomes a placeholder."""
    for path in (ROOT / "evalsite").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "format_option":
                arguments = [argument.value if isinstance(argument, ast.Constant) else "X" for argument in node.args]
                if arguments[0] != "X":
                    yield path, arguments


def test_every_option_in_a_message_has_each_syntax():
    calls = list(iter_format_option_calls())
    assert calls
    for path, (flag, *values) in calls:
        as_flag, as_keyword, as_plan_key = format_in_each_syntax(flag, *values)
        assert as_flag.startswith(flag)
        if flag not in COMMAND_ONLY_FLAGS and "importers" not in path.parts:
            assert "--" not in as_keyword + as_plan_key, path
            choices = FLAGS_BY_NAME[flag].choices
            assert not choices or set(values) <= {*choices, "X"}, path


def test_flag_choices_equal_the_literal_type():
    for flag in KEY_FLAGS:
        annotation = Plan.model_fields[flag.key.partition(".")[0]].annotation
        for member in (annotation, *get_args(annotation)):
            if get_origin(member) is Literal:
                assert flag.choices == get_args(member)


def test_python_messages_keep_a_label_that_looks_like_a_flag():
    notes = evalsite.evaluate(["--show", "b"], ["--show", "b"]).notes
    assert any('"--show"' in note for note in notes)
    assert format_option("--show") == "--show"


def test_pre_render_errors_name_plan_keys(tmp_path, monkeypatch, capsys):
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans/evaluation_config.json").write_text(json.dumps({"threshold": 5}))
    monkeypatch.chdir(tmp_path)
    assert main(["pre-render"]) == 2
    assert '"match": "given"' in capsys.readouterr().err
