"""Finding the Quarto executable, and running it as a subprocess."""

import filecmp
import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import NamedTuple

from evalsite.errors import OutputError, Problem

_MIN_VERSION = (1, 6)
_MAX_STDERR_LINE_COUNT, _MAX_STDERR_LINE_LENGTH = 15, 300  # in an error message
_INSTALL_REMEDY = (
    "Install it from https://quarto.org, or with: conda install -c conda-forge quarto, or: pip install quarto-cli."
)


class QuartoOutput(NamedTuple):
    """The captured output of a Quarto process that succeeded."""

    stdout: str
    stderr: str

    @property
    def warnings(self) -> list[str]:
        """The distinct warnings in `stderr`."""
        return [f"Quarto: {line}" for line in dict.fromkeys(self.stderr.splitlines()) if line.startswith("WARN")]


def find_quarto() -> str | None:
    """Return the absolute path of the Quarto executable, or None if it is not installed."""
    parent_bin_directory = os.environ.get("QUARTO_BIN_PATH")  # Quarto sets it for the scripts that it runs
    for search_path in (parent_bin_directory, None, sysconfig.get_path("scripts")):
        if executable := shutil.which("quarto", path=search_path):
            return str(Path(executable).absolute())
    return None


def get_quarto_version() -> str:
    """Return the version of Quarto, or raise `OutputError` if it is not supported."""
    version = run_quarto(["--version"], Path.cwd()).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _MIN_VERSION:
        cause = f"Quarto {version} is not supported: evalsite requires {_MIN_VERSION[0]}.{_MIN_VERSION[1]} or later"
        raise OutputError(Problem(cause, _INSTALL_REMEDY, code="unsupported_quarto_version"))
    return version


def list_page_sources(project_directory: Path) -> set[Path]:
    """Return the source files that Quarto would render in `project_directory`. This takes about a second."""
    description = json.loads(run_quarto(["inspect"], project_directory).stdout)
    return {Path(path).resolve() for path in description["files"]["input"]}


def install_extension(work_directory: Path) -> None:
    """Copy the Lua extension to `work_directory`. An identical file is skipped, since Quarto may be reading it."""
    work_directory.mkdir(exist_ok=True)
    for source in (Path(__file__).parent / "extension").iterdir():
        target = work_directory / source.name
        if not target.exists() or not filecmp.cmp(source, target, shallow=False):
            shutil.copyfile(source, target)


def run_quarto(arguments: list[str], working_directory: Path) -> QuartoOutput:
    """Run Quarto with `arguments` in `working_directory`, and return its output. Raise `OutputError` if it fails."""
    if not (executable := find_quarto()):
        cause = f"A PDF or a project requires Quarto, which was not found. {_INSTALL_REMEDY.removesuffix('.')}"
        raise OutputError(Problem(cause, code="quarto_not_found"))
    with subprocess.Popen(
        [executable, *arguments],
        cwd=working_directory,
        env=os.environ | {"EVALSITE_RENDERING": "1", "NO_COLOR": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            stdout, stderr = process.communicate()
        except KeyboardInterrupt:
            process.terminate()
            raise
    if process.returncode == 0:
        return QuartoOutput(stdout, stderr)
    if extension_error := re.search(r"^evalsite: (.*?): (.*)", stderr, re.MULTILINE):
        raise OutputError(
            Problem(f"Quarto failed: {extension_error[2]}", file=extension_error[1], code="quarto_failed")
        )
    lines = [line for line in stderr.partition("Stack trace:")[0].splitlines() if line.strip()]
    raise OutputError(
        Problem(f"Quarto failed with exit status {process.returncode}", code="quarto_failed"),
        *(
            Problem(f"  {line[:_MAX_STDERR_LINE_LENGTH]}", code="quarto_failed")
            for line in lines[-_MAX_STDERR_LINE_COUNT:]
        ),
    )
