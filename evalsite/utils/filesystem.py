"""File output that reports a failure as a `Problem` and leaves no partially written file."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from evalsite.errors import EvalsiteError, OutputError, Problem
from evalsite.utils.formatting import format_value_list


@contextmanager
def wrap_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` in the `with` block to an `OutputError` that names `path`."""
    try:
        yield
    except OSError as error:
        remedy = "Check the directory's permissions and the free disk space. Existing files are unchanged."
        raise OutputError(
            Problem(f"cannot be written: {error.strerror or error}", remedy, str(path), code="write_failed")
        ) from None


def encode_json(value: Any) -> bytes:
    """Return `value` as indented UTF-8 JSON with a final newline. Raise `ValueError` for NaN or infinity."""
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False).encode(errors="backslashreplace") + b"\n"


def replace_file(path: Path, content: bytes) -> None:
    """Write `content` to `path` atomically, keeping the permissions of an existing file."""
    with wrap_write_errors(path):
        temporary_path = path.with_name(f".{path.name}.new")
        temporary_path.write_bytes(content)
        if path.exists():
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)


def merge_lines(path: Path, lines: Iterable[str]) -> bytes:
    """Return the content of `path`, if it exists, followed by those of `lines` that it lacks."""
    content = path.read_bytes() if path.exists() else b""
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    missing = b"".join(line.encode() + newline for line in lines if line.encode() not in content.splitlines())
    return content + (newline if missing and content and not content.endswith(b"\n") else b"") + missing


def create_files(directory: Path, files: Mapping[str, bytes | Path]) -> None:
    """Create all of `files` in `directory`, or none. `files` maps a relative path to bytes or to a file to copy.

    Raise `EvalsiteError` if one of the paths exists, and `OutputError` if a write fails.
    """
    if existing_paths := [path for path in files if os.path.lexists(directory / path)]:
        raise EvalsiteError(
            Problem(
                f"already contains {format_value_list(existing_paths)}",
                "Choose another directory. Nothing was changed.",
                str(directory),
                code="file_exists",
            )
        )
    with wrap_write_errors(directory), ExitStack() as rollback:
        for path, content in files.items():
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            rollback.callback((directory / path).unlink, missing_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, directory / path)
            else:
                (directory / path).write_bytes(content)
        rollback.pop_all()
