"""Arguments, plans, messages and exit codes."""

import json
import os
import pty
import subprocess
import sys

import pytest
from helpers import (
    EXAMPLE_FILES,
    ROOT,
    assert_problem,
    build_command,
    get_error_message,
    read_json,
    run_evalsite,
    write_file,
)

from evalsite.cli.arguments import parse_arguments
from evalsite.cli.flags import load_command_inputs
from evalsite.plan.loading import load_plan_file


def parse_plan(*arguments):
    return load_command_inputs(parse_arguments(["build", *arguments])).plan


@pytest.mark.parametrize(
    ("arguments", "expected_names"),
    [
        (["a_predictions.csv", "b.jsonl.gz"], ["a", "b"]),
        (["old=a.csv", "--title", "T", "b.csv"], ["old", "b"]),
        (["llama-3.1", "P.CSV.GZ"], ["llama-3.1", "P"]),
        (["v1/out.csv", "v2/out.csv"], ["v1", "v2"]),
        (["--predicted-column", "x", "--predicted-column", "y"], ["x", "y"]),
        (["--match", "given", "--correct-column", "x", "--correct-column", "y"], ["x", "y"]),
    ],
)
def test_system_names_are_derived_from_arguments(arguments, expected_names):
    assert [system.name for system in parse_plan("items.csv", *arguments).systems] == expected_names


def test_flags_override_plan_values():
    plan = parse_plan(
        "--plan", str(ROOT / "plans/evaluation_config.json"), "--labels", 'a, "b,c"', "--id-column", "key"
    )
    assert (plan.labels, plan.columns.id, plan.title) == (("a", "b,c"), "key", "Routing support messages")


@pytest.mark.parametrize(
    ("text", "code", "values"),
    [
        ('{"lables": []}', "invalid_plan", ['"lables"', '"labels"?']),
        ('{"items": "caf\\udce9.csv"}', "invalid_plan", ["items:", "UTF-8"]),
        (
            '{"systems": [{"name": "a", "prediction": "x"}]}',
            "invalid_plan",
            ["systems.0:", '"prediction"', '"predictions"?'],
        ),
        ('{"title": "a",\n\n "match": exact}', "invalid_json", ["line 3:"]),
        ('{"title": "a", "title": "b"}', "invalid_json", ['"title"']),
        ('{"match": "fuzzy"}', "invalid_plan", ["match:", "'exact'", "'normalized'", "'given'"]),
        ('{"systems": [{"name": "a"}, {"name": "A"}]}', "invalid_plan", ['"a"', "NAME=PATH"]),
        (json.dumps({"systems": [{"name": str(n)} for n in range(51)]}), "limit_exceeded", ["51 systems", "of 50"]),
        ('{"labels": ["a", " a"]}', "invalid_plan", ["labels", '"a"']),
        ('{"format_version": 4, "new_key": 1}', "invalid_plan", ["format_version 4"]),
        ('{"site_url": "javascript:alert(1)"}', "invalid_plan", ["site_url:", "https://"]),
        ('{"encoding": "klingon"}', "invalid_plan", ["encoding:", '"klingon"']),
        ('{"checks": [{"min": 80}]}', "invalid_plan", ["checks.0:", "80%", "0.8"]),
        ("[]", "invalid_plan", ["JSON object"]),
    ],
)
def test_invalid_plan_is_rejected(tmp_path, text, code, values):
    message = get_error_message(load_plan_file, write_file(tmp_path / "plan.json", text), {})
    assert_problem(message, code, *values, file="plan.json")


def test_invalid_value_of_a_key_with_two_types_is_one_problem(tmp_path):
    message = get_error_message(load_plan_file, write_file(tmp_path / "plan.json", '{"encoding": "ebcdic9"}'), {})
    assert message.count("[invalid_plan]") == 1


def test_summary_is_printed_to_stdout_and_lists_excluded_columns(tmp_path):
    process = run_evalsite("build", *EXAMPLE_FILES, cwd=tmp_path)
    assert "candidate  78 of 94 correct (83.0%); gained 18, lost 9" in process.stdout
    assert 'left out of the site: "text"' in process.stdout
    assert read_json(tmp_path / "output/site/evaluation_manifest.json")["signature"] in process.stdout
    assert process.stderr == ""


def test_invalid_input_exits_2_writes_nothing_and_escapes_control_characters(tmp_path):
    invalid_file = write_file(tmp_path / "bad.csv", EXAMPLE_FILES[1].read_text() + "\x1b[2Jx,billing\n")
    process = run_evalsite("render", EXAMPLE_FILES[0], invalid_file, status=2, cwd=tmp_path)
    assert_problem(process.stderr, "unknown_id", r'"\x1b[2Jx"', file="bad.csv", line=96)
    assert process.stdout == ""
    assert list(tmp_path.iterdir()) == [invalid_file]


def test_render_without_inputs_or_project_suggests_init(tmp_path):
    assert_problem(run_evalsite("render", status=2, cwd=tmp_path).stderr, "no_inputs", "evalsite init")


def test_open_starts_default_browser_on_finished_page(tmp_path):
    browser = write_file(tmp_path / "browser", '#!/bin/sh\ntest -f "my site/index.html" && echo "$1" >url.txt\n')
    browser.chmod(0o755)
    arguments = ("render", *EXAMPLE_FILES, "--out", "my site", "--open")
    url = (tmp_path / "my site/index.html").as_uri()
    assert url not in run_evalsite(*arguments, cwd=tmp_path, env=os.environ | {"BROWSER": str(browser)}).stdout
    assert (tmp_path / "url.txt").read_text() == f"{url}\n"
    assert url in run_evalsite(*arguments, cwd=tmp_path, env={"PATH": str(tmp_path)}).stdout  # there is no browser


def test_progress_is_shown_when_stderr_is_terminal(tmp_path):
    master_fd, slave_fd = pty.openpty()
    os.mkfifo(fifo_path := tmp_path / "slow.csv")
    with subprocess.Popen(
        build_command("build", EXAMPLE_FILES[0], fifo_path), cwd=tmp_path, stderr=slave_fd, stdout=subprocess.DEVNULL
    ) as process:
        os.close(slave_fd)
        terminal_output = b""
        while b"Reading the inputs" not in terminal_output:
            terminal_output += os.read(master_fd, 1000)
        fifo_path.write_bytes(EXAMPLE_FILES[1].read_bytes())
    assert process.returncode == 0


def test_help_imports_no_heavy_dependency():
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "evalsite", "--help"], capture_output=True, text=True
    )
    assert "render" in process.stdout
    assert not any(name in process.stderr for name in ("numpy", "pyarrow", "pydantic", "jinja2"))
