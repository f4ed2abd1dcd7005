"""Keeping the explorer current in `quarto preview`, which renders only when one of Quarto's own pages is requested."""

import json
import re
from pathlib import Path

from evalsite.dataset.selection import EVIDENCE_PAGE
from evalsite.quarto.navigation import get_report_output_name
from evalsite.quarto.paths import RenderContext
from evalsite.utils.filesystem import wrap_write_errors

_EXPLORER_SCRIPT_TAG = re.compile(r'<script src="(explorer\.js\?\w+)"></script>')


def add_explorer_refresh(context: RenderContext) -> None:
    """Make the explorer in the output directory of `context` request the report before it starts.

    Call this after the site is installed, so that only the preview has the script.
    """
    page_path = context.output_directory / EVIDENCE_PAGE
    if not page_path.is_file():  # the pages show an error
        return
    report_url = f"../{get_report_output_name(context.project_directory)}"
    source = Path(__file__).with_name("preview.js").read_text("utf-8")

    def build_script_tag(match: re.Match[str]) -> str:
        arguments = json.dumps([report_url, match[1]]).replace("<", "\\u003c")
        return f"<script>{source}startExplorerWhenCurrent(...{arguments});</script>"

    page = _EXPLORER_SCRIPT_TAG.sub(build_script_tag, page_path.read_text("utf-8"))
    with wrap_write_errors(page_path):
        page_path.write_text(page, "utf-8")
