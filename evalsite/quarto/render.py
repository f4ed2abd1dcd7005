"""`evalsite render` in a project: run the pre-render step, Quarto and the post-render step, as `quarto render` does."""

import logging
import shutil
from pathlib import Path

from evalsite.errors import EvalsiteError, OutputError, Problem
from evalsite.pipeline import Evaluation
from evalsite.plan.quarto_settings import find_quarto_settings
from evalsite.plotting.worker import PlotWorker
from evalsite.quarto.executable import get_quarto_version, run_quarto
from evalsite.quarto.fragments import OUTPUT_FORMATS
from evalsite.quarto.generated import GENERATED_SETTINGS_FILE, OUTDATED_PROJECT_PROBLEM, update_generated_settings
from evalsite.quarto.paths import WORK_DIRECTORY_NAME, RenderContext
from evalsite.quarto.post_render import run_post_render
from evalsite.quarto.pre_render import run_pre_render
from evalsite.site.directory import lock_directory

logger = logging.getLogger(__name__)
_OUTPUT_DIRECTORY = f"{WORK_DIRECTORY_NAME}/pages"


def render_project(
    evaluation: Evaluation, project_directory: Path, site_directory: Path, plot_worker: PlotWorker, pdf: bool
) -> list[str]:
    """Render `evaluation` with the pages in `project_directory` into `site_directory`, and return warnings."""
    settings_path = find_quarto_settings(project_directory)
    if not settings_path.is_file():
        remedy = "Restore it, or copy it from a new project that evalsite init creates."
        raise EvalsiteError(Problem("does not exist", remedy, str(settings_path), code="not_a_project"))
    if GENERATED_SETTINGS_FILE not in settings_path.read_text("utf-8", "replace"):
        raise EvalsiteError(OUTDATED_PROJECT_PROBLEM)
    update_generated_settings(project_directory, evaluation.items.plan)
    quarto_version = get_quarto_version()
    context = RenderContext(project_directory, project_directory / _OUTPUT_DIRECTORY, site_directory)
    with lock_directory(context.output_directory):
        warnings = run_pre_render(evaluation, context, plot_worker, OUTPUT_FORMATS if pdf else ["html"])
        warnings += _render_pages(context, pdf)
        run_post_render(context, list(context.output_directory.rglob("*.*")), quarto_version)
    return warnings


def _render_pages(context: RenderContext, pdf: bool) -> list[str]:
    """Run Quarto for all formats if `pdf` is true, else for HTML, and return its warnings."""
    logger.info("Rendering with Quarto")
    output_directory = context.output_directory
    arguments = ["render", "--output-dir", _OUTPUT_DIRECTORY, *([] if pdf else ["--to", "html"])]
    try:
        warnings = run_quarto(arguments, context.project_directory).warnings
    except BaseException:
        shutil.rmtree(output_directory, ignore_errors=True)  # its files have not been searched for leaks
        raise
    if not (output_directory / "index.html").is_file() or (pdf and not any(output_directory.glob("*.pdf"))):
        remedy = "Keep html and typst among the formats of report.qmd."
        raise OutputError(Problem("Quarto did not write every output format", remedy, code="missing_output_format"))
    return warnings
