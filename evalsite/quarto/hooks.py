"""The environment that Quarto gives its pre-render and post-render scripts, which run in the project directory."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from evalsite.errors import EvalsiteError, Problem
from evalsite.quarto.executable import get_quarto_version
from evalsite.quarto.hook_step import read_rendered_paths
from evalsite.quarto.paths import RenderContext
from evalsite.quarto.post_render import run_post_render
from evalsite.quarto.preview import add_explorer_refresh


def get_render_context() -> RenderContext:
    """Return the context of the render that called this hook, or raise `EvalsiteError` if Quarto did not call it."""
    if "QUARTO_PROJECT_OUTPUT_DIR" not in os.environ:
        cause = "this hook must be called by Quarto: QUARTO_PROJECT_OUTPUT_DIR is not set"
        raise EvalsiteError(Problem(cause, "Run quarto render.", code="hook_outside_quarto"))
    return RenderContext(
        project_directory=Path(),
        output_directory=Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]),
        site_directory=Path(os.environ.get("EVALSITE_SITE") or "output/site"),
        is_full_render="QUARTO_PROJECT_RENDER_ALL" in os.environ,
    )


def run_post_render_hook() -> str:
    """Run the post-render step on the pages that Quarto lists in the environment, and return its status message."""
    context = replace(get_render_context(), is_preview=is_preview())
    message = run_post_render(context, read_rendered_paths(), get_quarto_version())
    if context.is_preview:
        add_explorer_refresh(context)
    return message


def is_preview() -> bool:
    """Return whether `quarto preview` called this hook. No variable says so, but a lock file has its process ID."""
    try:
        server_pid = int(Path(".quarto/preview/lock").read_text())
        return sys.platform != "win32" and os.getpgid(server_pid) == os.getpgid(0)
    except (OSError, ValueError):
        return False
