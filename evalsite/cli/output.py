"""The result of a command, and how its text is written to stdout."""

import io
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from evalsite.errors import OutputError, Problem
from evalsite.utils.formatting import escape_control_characters


@dataclass(frozen=True)
class CommandOutput:
    """The text that a command prints, and whether its check, audit or replay passed."""

    text: str
    has_passed: bool = True


def join_lines(lines: Iterable[str]) -> str:
    """Join `lines` with newlines, after escaping their control characters."""
    return "\n".join(map(escape_control_characters, lines))


def write_stdout(text: str) -> None:
    """Print `text` unless it is empty. Raise `OutputError` if stdout cannot be written."""
    if not text:
        return
    try:
        if sys.stdout is None:
            raise OSError("it is closed")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        print(text, flush=True)
    except OSError as error:
        cause = f"cannot be written: {error.strerror or error}"
        raise OutputError(Problem(cause, file="stdout", code="write_failed")) from None
