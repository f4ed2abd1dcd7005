"""Which step Quarto is running _evalsite.lua for, and which files it has rendered.

Quarto lists its inputs for the pre-render step and its outputs for the post-render step. Each list is in the variable
QUARTO_PROJECT_<KIND>_FILES, or in the file that QUARTO_USE_FILE_FOR_PROJECT_<KIND>_FILES names, if that is set.
"""

import os
from pathlib import Path

from evalsite.errors import EvalsiteError, Problem

_INPUT_FILE_VARIABLE = "QUARTO_USE_FILE_FOR_PROJECT_INPUT_FILES"
_OUTPUT_FILE_VARIABLE = "QUARTO_USE_FILE_FOR_PROJECT_OUTPUT_FILES"


def is_post_render_step() -> bool:
    """Return whether Quarto has rendered the pages. _evalsite.lua detects that only if a variable lists them."""
    if "QUARTO_PROJECT_OUTPUT_FILES" in os.environ:
        return True
    if "QUARTO_PROJECT_INPUT_FILES" in os.environ or not os.environ.get(_OUTPUT_FILE_VARIABLE):
        return False
    if not os.environ.get(_INPUT_FILE_VARIABLE):
        return True
    # Both steps have the same environment, but Quarto writes each list just before its step.
    input_list_path, output_list_path = _get_list_path(_INPUT_FILE_VARIABLE), _get_list_path(_OUTPUT_FILE_VARIABLE)
    if input_list_path == output_list_path:
        cause = f"{_INPUT_FILE_VARIABLE} and {_OUTPUT_FILE_VARIABLE} name the same file"
        raise EvalsiteError(Problem(cause, "Name two files.", str(input_list_path), code="conflicting_options"))
    if not input_list_path.exists():  # a shell between Quarto and this process has reset PWD
        cause = f"{_INPUT_FILE_VARIABLE} names a file that was not found"
        raise EvalsiteError(Problem(cause, "Give absolute paths.", str(input_list_path), code="unreadable_file"))
    return output_list_path.exists() and output_list_path.stat().st_mtime_ns > input_list_path.stat().st_mtime_ns


def read_rendered_paths() -> list[Path]:
    """Return the files that Quarto has rendered, relative to the project directory."""
    if os.environ.get(_OUTPUT_FILE_VARIABLE):
        text = _get_list_path(_OUTPUT_FILE_VARIABLE).read_text("utf-8")
    else:
        text = os.environ.get("QUARTO_PROJECT_OUTPUT_FILES", "")
    return list(map(Path, text.splitlines()))


def _get_list_path(variable: str) -> Path:
    """Return the file that `variable` names, relative to Quarto's working directory, which a hook does not inherit."""
    return Path(os.environ.get("PWD", ""), os.environ[variable]).resolve()
