"""Pathological inputs use bounded memory and CPU time, and an OS error is never reported as a failed check."""

import json
import os
import resource
import subprocess
import zipfile

import openpyxl
import pytest
from helpers import EXAMPLE_FILES, assert_problem, build_command, measure_peak_memory, run_evalsite, write_file

CHECK_FLAGS = ["--min-match", "0"]
MEGABYTE = 1 << 20


def test_long_predictions_are_not_copied_per_accepted_answer(tmp_path):
    accepted_answers = [f"answer {n}" for n in range(100)]
    records = ({"item_id": n, "expected_label": accepted_answers, "s": f"{n} " + "long " * 3600} for n in range(2000))
    table = write_file(tmp_path / "t.jsonl", "\n".join(map(json.dumps, records)))
    assert (
        measure_peak_memory("check", table, "--predicted-column", "s", "--match", "normalized", *CHECK_FLAGS)
        < 600 * MEGABYTE
    )


@pytest.mark.parametrize(
    ("name", "table"),
    [("t.csv", "item_id,expected_label,s\n1,a,a\n"), ("t.json", '{"1": {"expected_label": "a", "s": "a"}}')],
)
def test_blank_lines_are_parsed_in_linear_time(tmp_path, name, table):
    def limit_cpu_time():  # a parser that is quadratic in the line count would take hours
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    path = write_file(tmp_path / name, "\n" * 2_000_000 + table + "\n" * 2_000_000)
    run_evalsite("check", path, "--predicted-column", "s", *CHECK_FLAGS, preexec_fn=limit_cpu_time)


def test_formatted_empty_cells_in_last_column_do_not_increase_memory(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["item_id", "expected_label", "s"])
    for n in range(3000):
        workbook.active.append([n, "a", "a"])
    for row in range(1, 3002):
        workbook.active.cell(row, 16_384).number_format = "0.00"
    workbook.save(tmp_path / "t.xlsx")
    assert measure_peak_memory("check", tmp_path / "t.xlsx", "--predicted-column", "s", *CHECK_FLAGS) < 300 * MEGABYTE


def test_archive_over_uncompressed_size_limit_is_rejected_before_reading(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.eval", "w") as archive:
        archive.writestr("header.json", "{}")
        archive.getinfo("header.json").file_size = 2_100_000_000
    stderr = run_evalsite("import", "inspect", tmp_path / "big.eval", "--out", tmp_path / "out", status=2).stderr
    assert_problem(stderr, "limit_exceeded", "2,000,000,000 bytes")


def test_selection_on_two_high_cardinality_columns_does_not_increase_memory(tmp_path):
    systems = [f"s{n}" for n in range(20)]
    rows = ([n, n % 1000, *[n % 1000 if n % 3 else (n + 7) % 997] * 20] for n in range(5000))
    write_file(tmp_path / "t.csv", [["item_id", "expected_label", *systems], *rows])
    plan = {"items": "t.csv", "systems": [{"name": name, "column": name} for name in systems]}
    peak_bytes = [
        measure_peak_memory(
            "build", "--plan", write_file(tmp_path / "plan.json", json.dumps(plan | extra_keys)), cwd=tmp_path
        )
        for extra_keys in ({}, {"selections": {"both": {"s0_label": "1", "s1_label": "1"}}})
    ]
    assert peak_bytes[1] < peak_bytes[0] * 1.2


@pytest.mark.parametrize(
    "arguments",
    [
        ["build", *EXAMPLE_FILES, "--out", "loop"],
        ["render", *EXAMPLE_FILES, "--out", "loop/site"],
        ["replay", *EXAMPLE_FILES, "--against", "loop"],
        ["build", EXAMPLE_FILES[0], "loop", "a/loop"],
        ["build", *EXAMPLE_FILES, "--out", "x" * 300],
        ["build", EXAMPLE_FILES[0], "name=" + "x" * 300],
        ["build", "x" * 300 + ".json"],
        ["init", "x" * 300],
        ["verify", "x" * 300],
    ],
)
def test_invalid_path_is_reported_without_traceback(tmp_path, arguments):
    (tmp_path / "loop").symlink_to("loop")
    process = subprocess.run(build_command(*arguments), cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode in (2, 3)
    assert "Traceback" not in process.stderr
    assert "loop" in process.stderr or "xxx" in process.stderr


@pytest.mark.parametrize("stdout_state", ["full", "broken pipe", "closed"])
def test_unwritable_stdout_exits_3(stdout_state):
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    options = {
        "full": {"stdout": os.open("/dev/full", os.O_WRONLY)},
        "broken pipe": {"stdout": write_fd},
        "closed": {"preexec_fn": lambda: os.close(1)},
    }[stdout_state]
    process = subprocess.run(
        build_command("check", *EXAMPLE_FILES, *CHECK_FLAGS), stderr=subprocess.PIPE, text=True, **options
    )
    assert process.returncode == 3
    assert process.stderr.startswith("stdout: ")
    assert_problem(process.stderr, "write_failed", file="stdout")
    assert "Exception" not in process.stderr
