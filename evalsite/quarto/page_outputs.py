"""The output files of a project's pages, and which page is the home page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evalsite.errors import EvalsiteError, Problem
from evalsite.plan.document import DOCUMENT_FILENAME, Document
from evalsite.plan.website import HOME_PAGE, find_home_source, get_output_path, get_report_page
from evalsite.quarto.paths import WORK_DIRECTORY_NAME

# The front matter of report.qmd includes this file, since only front matter can name the output of a single page.
REPORT_SETTINGS_PATH = f"{WORK_DIRECTORY_NAME}/report.yml"


@dataclass(frozen=True)
class PageOutput:
    """A page's source, and the paths that its outputs have in the site if they are rendered."""

    source: Path
    html_path: str
    pdf_path: str


def list_page_outputs(project_directory: Path, sources: Sequence[Path]) -> list[PageOutput]:
    """Return the outputs of `sources`. The report has two entries if the home page can be a copy of it."""
    report_source = project_directory / DOCUMENT_FILENAME
    outputs = []
    for source in sources:
        html_path, pdf_path = (
            get_output_path(source, suffix).relative_to(project_directory).as_posix() for suffix in (".html", ".pdf")
        )
        html_paths = {html_path, get_report_page(source, sources)} if source == report_source else {html_path}
        outputs += [PageOutput(source, path, pdf_path) for path in sorted(html_paths)]
    return outputs


def resolve_report_page(document: Document) -> str:
    """Return the path of the report in the site. Raise `EvalsiteError` if two pages of `document` are the home page."""
    report_source = document.project_directory / DOCUMENT_FILENAME
    report_page = get_report_page(report_source, document.pages)
    if report_page == HOME_PAGE and (home_source := find_home_source(report_source, document.pages)):
        cause = f"has output-file: {HOME_PAGE}, which is also the output of {home_source.name}"
        remedy = f"Run: evalsite init --upgrade. It makes {home_source.name} the home page, and the report report.html."
        raise EvalsiteError(Problem(cause, remedy, str(report_source), code="duplicate_home_page"))
    return report_page


def write_report_settings(project_directory: Path, report_page: str) -> None:
    """Write the settings that name the report's output `report_page`, unless they are unchanged."""
    path, content = project_directory / REPORT_SETTINGS_PATH, f"format:\n  html:\n    output-file: {report_page}\n"
    if not path.exists() or path.read_text("utf-8") != content:
        path.write_text(content, "utf-8")
