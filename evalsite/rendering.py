"""Rendering a whole site: a project with Quarto, and any other report with Jinja, plus Quarto for its PDF.

Each branch imports what only it needs, because start-up is most of the time of a small report.
"""

import webbrowser
from pathlib import Path
from tempfile import TemporaryDirectory

from evalsite.artifacts.manifest import compute_build_id
from evalsite.pipeline import Evaluation
from evalsite.plotting.worker import PlotWorker
from evalsite.report.compose import compose_report
from evalsite.site.build import add_pages, stage_site
from evalsite.site.install import install_site
from evalsite.utils.filesystem import wrap_write_errors


def render_site(evaluation: Evaluation, site_directory: Path, plot_worker: PlotWorker, pdf: bool) -> list[str]:
    """Render `evaluation` into `site_directory`, with a PDF if `pdf` is true, and return warnings."""
    with wrap_write_errors(site_directory):
        if not evaluation.document:
            return _render_without_project(evaluation, site_directory, plot_worker, pdf)
        from evalsite.quarto.render import render_project

        return render_project(evaluation, evaluation.document.project_directory, site_directory, plot_worker, pdf)


def open_site(site_directory: Path) -> list[str]:
    """Open the home page of `site_directory` in the default browser. Return a warning if none starts."""
    url = (site_directory / "index.html").resolve().as_uri()
    return [] if webbrowser.open(url) else [f"No browser could be started. Open {url}"]


def _render_without_project(
    evaluation: Evaluation, site_directory: Path, plot_worker: PlotWorker, pdf: bool
) -> list[str]:
    versions, warnings = {}, list[str]()
    if pdf:
        from evalsite.quarto.executable import get_quarto_version

        versions["quarto"] = get_quarto_version()
    report = compose_report(evaluation)
    with TemporaryDirectory(prefix="evalsite-") as temporary_directory:
        staging_directory = Path(temporary_directory)
        figures = stage_site(evaluation, report, staging_directory, plot_worker)
        from evalsite.report.renderers.page import render_page

        page = render_page(report, figures, compute_build_id(staging_directory), has_pdf=pdf)
        pages = {"index.html": page.encode()}
        if pdf:
            from evalsite.quarto.pdf import render_pdf

            pages["report.pdf"], warnings = render_pdf(report, figures)
        add_pages(staging_directory, pages, versions)
        install_site(staging_directory, site_directory, evaluation.paths)
    return warnings
