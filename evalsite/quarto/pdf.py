"""The PDF of a report that has no project: Quarto renders the default document in a temporary project."""

import logging
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from evalsite.quarto.executable import run_quarto
from evalsite.quarto.fragments import write_fragments
from evalsite.quarto.paths import WORK_DIRECTORY_NAME
from evalsite.report.compose import Report

logger = logging.getLogger(__name__)


def render_pdf(report: Report, figures: Mapping[str, str]) -> tuple[bytes, list[str]]:
    """Return the PDF of `report` and the warnings. `figures` is the result of `stage_site`."""
    logger.info("Rendering the PDF with Quarto")
    with TemporaryDirectory(prefix="evalsite-", ignore_cleanup_errors=True) as temporary_directory:
        project_directory = Path(temporary_directory, "project")
        shutil.copytree(Path(__file__).parent / "default_document", project_directory, copy_function=shutil.copyfile)
        warnings = write_fragments(project_directory / WORK_DIRECTORY_NAME, report, figures, ["typst"], "", None)
        warnings += run_quarto(["render"], project_directory).warnings
        return (project_directory / "report.pdf").read_bytes(), warnings
