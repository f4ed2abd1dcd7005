"""Small evaluations, the command, and an independent reading of a site."""

import ast
import csv
import hashlib
import io
import json
import operator
import re
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

import evalsite
from evalsite.dataset.selection import VIEW_STATE_KEYS
from evalsite.readers.field_size_limit import allow_large_csv_fields

ROOT = Path(__file__).parents[2]
LOGO_SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"><text y="15">LOGO</text></svg>'
SHARED_DATA_DIRECTORY = ROOT.parent / "shared" / "data"
SHARED_CASES_DIRECTORY = SHARED_DATA_DIRECTORY.parent / "cases"
EXAMPLE_FILES = [
    ROOT / "data" / name for name in ("items.csv", "baseline_predictions.csv", "candidate_predictions.csv")
]
needs_shared = pytest.mark.skipif(
    not SHARED_DATA_DIRECTORY.is_dir(), reason="the public evaluation data is not beside the checkout"
)


def build_command(*arguments):
    return [sys.executable, "-m", "evalsite", *map(str, arguments)]


def run_evalsite(*arguments, status=0, **options):
    process = subprocess.run(build_command(*arguments), capture_output=True, encoding="utf-8", **options)
    assert process.returncode == status, process.stdout + process.stderr
    assert "Traceback" not in process.stderr
    return process


def run_quarto(project, *arguments, succeeds=True, program="quarto", **options):
    process = subprocess.run(
        [program, *map(str, arguments)], cwd=project, timeout=300, capture_output=True, encoding="utf-8", **options
    )
    assert (process.returncode == 0) == succeeds, process.stderr
    return process


def wait_until(condition):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.01)
    pytest.fail("the condition did not hold within 120 seconds")


def index_by_id(values):
    """Labels, as a list or separated by spaces, under the IDs i1, i2 and so on. None leaves the row out."""
    values = values.split() if isinstance(values, str) else values
    return {f"i{index}": value for index, value in enumerate(values, 1) if value is not None}


def evaluate_labels(expected, *predictions, **options):
    systems = dict(zip(("baseline", "candidate", "third"), map(index_by_id, predictions), strict=False))
    return evalsite.evaluate(index_by_id(expected), systems, **options)


def get_error_message(function, *arguments, **options):
    """Return the text of the EvalsiteError that the call raises, as the command would print it."""
    with pytest.raises(evalsite.EvalsiteError) as error_info:
        function(*arguments, **options)
    return str(error_info.value)


def assert_problem(message, code, *values, file=None, line=None):
    """Assert that the error text `message` has a problem with `code`, at `file` and `line`, that quotes `values`.

    `values` are the user's values, counts and options. They may stand in the cause or in the remedy.
    """
    location = re.escape(file or "") + (rf".*, (?:line|row|record) {line}: " if line else "")
    pattern = rf"^(?P<cause>.*{location}.* \[{code}\])$(?=(?:\n\S.*)*?\n(?P<remedy>  .*)|)"
    texts = [match["cause"] + (match["remedy"] or "") for match in re.finditer(pattern, message, re.MULTILINE)]
    assert any(all(str(value) in text for value in values) for text in texts), message


def get_summary_text(result):
    """The report's summary and checks, as plain text."""
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", "", result._repr_html_(), flags=re.DOTALL).split())


def measure_peak_memory(*arguments, **options):
    """Of one run of the command, in bytes. A small process starts it, since a child begins with its parent's peak."""
    script = "import resource as r, subprocess, sys; subprocess.check_output(sys.argv[1:]); "
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return 1024 * int(subprocess.check_output([sys.executable, "-c", script, *build_command(*arguments)], **options))


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        stream = io.StringIO()
        csv.writer(stream).writerows(content)
        content = stream.getvalue()
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def replace_text(path, old, new):
    assert old in path.read_text()
    write_file(path, path.read_text().replace(old, new, 1))


def append_text(path, text):
    write_file(path, path.read_text() + text)


def read_json(path):
    return json.loads(path.read_bytes())


def read_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file, allow_large_csv_fields():
        return list(csv.reader(file))


def unescape_csv_cell(cell):
    """Undo the escape of a formula, by the rule in docs/artifacts.md."""
    core = cell.lstrip("'")
    if not cell.startswith("'") or len(core) < 2 or core[0] not in "=+-@":
        return cell
    try:
        float(core)
        return cell if core[1:].strip("0123456789.eE+-") == "" else cell[1:]
    except ValueError:
        return cell[1:]


def read_item_rows(site):
    header, *rows = (
        [unescape_csv_cell(cell) for cell in row] for row in read_csv(site / "artifacts/aligned_items.csv")
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def select_rows(rows, link):
    values_by_key = {}
    for key, value in parse_qsl(link.partition("#")[2], keep_blank_values=True):
        if key not in VIEW_STATE_KEYS:
            values_by_key.setdefault(key, set()).add(value)
    return [row for row in rows if all(meets_condition(row, key, values) for key, values in values_by_key.items())]


def meets_condition(row, key, values):
    """Apply one key of a link by the rules in docs/explorer.md."""
    if key in row:
        return row[key] in values or not values.isdisjoint(parse_tags(row[key]))
    prefix, _, column = key.partition(".")
    if prefix == "_all":
        return values <= set(parse_tags(row[column]))
    compare = {"_min": operator.ge, "_max": operator.le}[prefix]
    return row[column] != "" and any(compare(float(row[column]), float(value)) for value in values)


@cache
def parse_tags(cell):
    with suppress(ValueError, SyntaxError):
        return (ast.literal_eval(cell) or [""]) if cell.startswith("[") else []
    return []


def hash_files(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def extract_pdf_text(path):
    return subprocess.run(["pdftotext", "-raw", path, "-"], capture_output=True, encoding="utf-8", check=True).stdout


def generate_inputs(directory, items, labels):
    subprocess.run([sys.executable, ROOT / "benchmarks/peers/gen.py", directory, str(items), str(labels)], check=True)
    return [directory / path.name for path in EXAMPLE_FILES]
