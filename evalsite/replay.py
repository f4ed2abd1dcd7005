"""`evalsite replay`: render a site again, in a separate process and directory, and compare every file."""

import logging
import os
import re
import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from evalsite.artifacts.manifest import Manifest, hash_file
from evalsite.errors import EvalsiteError, OutputError, Problem
from evalsite.plan.loading import validate_plan
from evalsite.quarto.executable import find_quarto
from evalsite.site.directory import (
    NOTHING_CHANGED,
    read_managed_paths,
    summarize_unmanaged_paths,
    validate_no_overwrite,
    validate_site_directory,
)
from evalsite.utils.filesystem import encode_json, replace_file, wrap_write_errors
from evalsite.utils.formatting import truncate_text

logger = logging.getLogger(__name__)
REPLAY_RECORD_FILE = "replay_record.json"
# The two renders differ in settings that must not affect the output.
_ENVIRONMENT_BY_SITE_NAME = {
    "first": {"PYTHONHASHSEED": "1", "TZ": "UTC0"},
    "second": {"PYTHONHASHSEED": "2", "TZ": "NZST-12", "LC_ALL": "C"},
}
_LINE_WITH_CODE = re.compile(r"(.*) \[([a-z][a-z0-9_]*)\]")  # as `str(problem)` writes it
_REMEDY_INDENT = "  "
_MAX_REPORTED_LINE_COUNT, _MAX_REPORTED_LINE_LENGTH = 3, 200  # for each file that differs


def replay_site(input_arguments: Sequence[str], output_directory: Path, reference_site: Path | None) -> dict[str, Any]:
    """Render twice under `output_directory`, or once if `reference_site` is given, and compare the two sites.

    `input_arguments` name the inputs, as `evalsite render` takes them. Write replay_record.json, and return its data.
    """
    first_site, second_site = reference_site or output_directory / "first", output_directory / "second"
    outputs: Collection[str] = ["index.html", "report.pdf"] if find_quarto() else ["index.html"]
    if reference_site:
        if reference_site.resolve() in (second_site.resolve(), output_directory.resolve()):
            cause = f"the replay would write into the reference site {reference_site}"
            raise EvalsiteError(Problem(cause, "Choose another --out.", code="invalid_output_directory"))
        outputs = Manifest.read(reference_site).outputs
    command = ["render", "--pdf"] if "report.pdf" in outputs else ["render" if "index.html" in outputs else "build"]
    new_sites = [second_site] if reference_site else [first_site, second_site]
    _render_sites(command, input_arguments, new_sites, output_directory / REPLAY_RECORD_FILE)
    record = _compare_sites(first_site, second_site)
    replace_file(output_directory / REPLAY_RECORD_FILE, encode_json(record))
    return record


def _render_sites(command: list[str], input_arguments: Sequence[str], sites: Sequence[Path], record_path: Path) -> None:
    """Run `command` for each of `sites`.

    The previous record is deleted, since it must not outlive a failed replay, unless no directory was changed.
    """
    for site in sites:
        validate_site_directory(site, ())
        validate_no_overwrite(site, ["index.html", "report.pdf"] if "--pdf" in command else [])
    with wrap_write_errors(record_path.parent):
        previous_record = record_path.read_bytes() if record_path.exists() else None
        record_path.unlink(missing_ok=True)
    for site in sites:
        logger.info("Rendering into %s", site)
        try:
            _run_evalsite([*command, "--out", str(site), *input_arguments], _ENVIRONMENT_BY_SITE_NAME[site.name])
        except EvalsiteError as error:
            # Only the subprocess knows its inputs and all its output paths, so it can reject the directory too.
            if NOTHING_CHANGED in str(error) and site != sites[0]:
                status = f"Only {sites[0]} was rendered."
                problems = (
                    replace(problem, remedy=problem.remedy.replace(NOTHING_CHANGED, status))
                    for problem in error.problems
                )
                raise EvalsiteError(*problems) from None
            if NOTHING_CHANGED in str(error) and previous_record is not None:
                replace_file(record_path, previous_record)
            raise


def _run_evalsite(arguments: list[str], environment: dict[str, str]) -> None:
    """Run evalsite with `arguments` and the additional `environment`. If it fails, raise its problems again."""
    process = subprocess.run(
        [sys.executable, "-P", "-m", "evalsite", *arguments],
        env=os.environ | environment | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if process.returncode:
        error_type = EvalsiteError if process.returncode == EvalsiteError.exit_status else OutputError
        raise error_type(
            *_parse_problems(process.stderr or f"the render process exited with status {process.returncode}")
        )


def _parse_problems(stderr: str) -> list[Problem]:
    """Return the problems that `stderr` prints, each with its own code and remedy, so that no code is printed twice."""
    problems: list[Problem] = []
    for line in stderr.splitlines():
        if match := _LINE_WITH_CODE.fullmatch(line):
            problems.append(Problem(match[1], code=match[2]))
        elif line.startswith(_REMEDY_INDENT) and problems and not problems[-1].remedy:
            problems[-1] = replace(problems[-1], remedy=line.removeprefix(_REMEDY_INDENT))
        else:
            problems.append(Problem(line, code="render_failed"))
    return problems


def _compare_sites(first_site: Path, second_site: Path) -> dict[str, Any]:
    files = {}
    for path in sorted(read_managed_paths(first_site) | read_managed_paths(second_site)):
        hashes = [hash_file(site / path) if (site / path).is_file() else None for site in (first_site, second_site)]
        entry: dict[str, Any] = {"first": hashes[0], "second": hashes[1], "same": hashes[0] == hashes[1]}
        if not entry["same"] and all(hashes) and path.startswith("artifacts/") and path.endswith((".csv", ".json")):
            with (first_site / path).open("rb") as first_file, (second_site / path).open("rb") as second_file:
                entry["first_differences"] = _describe_differing_lines(first_file, second_file)
        files[path] = entry
    return {
        "format_version": 1,
        "status": "agreement" if all(entry["same"] for entry in files.values()) else "mismatch",
        "signature": Manifest.read(second_site).signature,
        "changes": list(_describe_changes(Manifest.read(first_site), Manifest.read(second_site))),
        "not_compared": sorted({*summarize_unmanaged_paths(first_site), *summarize_unmanaged_paths(second_site)}),
        "files": files,
    }


def _describe_changes(first: Manifest, second: Manifest) -> Iterator[str]:
    for role in _find_differing_keys(first.inputs, second.inputs):
        yield f"input changed: {role} ({(first.inputs | second.inputs)[role].get('file')})"
    # Validation fills in the defaults of the keys that a plan from an earlier release lacks.
    plans = (validate_plan(manifest.plan).model_dump(exclude={"format_version"}) for manifest in (first, second))
    for key in _find_differing_keys(*plans):
        yield f"plan changed: {key}"
    for tool in _find_differing_keys(first.versions, second.versions):
        yield f"version changed: {tool} from {first.versions.get(tool)} to {second.versions.get(tool)}"


def _find_differing_keys(first: dict[str, Any], second: dict[str, Any]) -> list[str]:
    return [key for key in first | second if first.get(key) != second.get(key)]


def _describe_differing_lines(first_lines: Iterable[bytes], second_lines: Iterable[bytes]) -> list[str]:
    pairs = zip_longest(first_lines, second_lines, fillvalue=b"(no such line)")
    differing_pairs = ((line_number, pair) for line_number, pair in enumerate(pairs, 1) if pair[0] != pair[1])
    return [
        f"line {line_number}, {site_name}: "
        f"{truncate_text(line.decode(errors='replace').strip(), _MAX_REPORTED_LINE_LENGTH)}"
        for line_number, pair in islice(differing_pairs, _MAX_REPORTED_LINE_COUNT)
        for site_name, line in zip(("first", "second"), pair, strict=True)
    ]
