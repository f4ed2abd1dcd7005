"""The pre-render step: stage evalsite's files, and write the fragments that Quarto inserts into the pages."""

import json
import re
import shutil
from collections.abc import Sequence

from evalsite.artifacts.manifest import compute_build_id
from evalsite.errors import EvalsiteError, Problem, raise_if_problems
from evalsite.pipeline import Evaluation
from evalsite.plan.document import DOCUMENT_FILENAME, Document
from evalsite.plan.quarto_settings import find_quarto_settings
from evalsite.plan.website import HOME_PAGE
from evalsite.plotting.worker import PlotWorker
from evalsite.quarto.drafts import is_empty_page
from evalsite.quarto.executable import list_page_sources
from evalsite.quarto.fragments import OUTPUT_FORMATS, write_error_fragments, write_fragments
from evalsite.quarto.page_outputs import resolve_report_page, write_report_settings
from evalsite.quarto.paths import WORK_DIRECTORY_NAME, RenderContext
from evalsite.report.compose import Report, compose_report
from evalsite.site.build import stage_site
from evalsite.site.directory import (
    list_files,
    lock_directory,
    read_managed_paths,
    remove_empty_directories,
    validate_site_directory,
)
from evalsite.utils.filesystem import wrap_write_errors

_GENERATED_FILE_MARKER = re.compile(rb"evalsite-build|\|evalsite:|\A\Z")  # the build ID tag, the signature, or no bytes


def run_pre_render(
    evaluation: Evaluation,
    context: RenderContext,
    plot_worker: PlotWorker,
    output_formats: Sequence[str] = OUTPUT_FORMATS,
) -> list[str]:
    """Stage the site of `evaluation` in `context`, write the fragments for `output_formats`, and return warnings."""
    if context.output_directory.resolve() == context.site_directory.resolve():
        cause = f"output-dir must differ from the site directory {context.site_directory}, since Quarto empties it"
        remedy = f"Set output-dir to {WORK_DIRECTORY_NAME}/pages. evalsite installs the site from there."
        settings_name = find_quarto_settings(context.project_directory).name
        raise EvalsiteError(Problem(cause, remedy, settings_name, code="invalid_output_directory"))
    report_page = resolve_report_page(evaluation.document) if evaluation.document else HOME_PAGE
    if evaluation.document:
        _validate_intermediate_paths(evaluation.document, output_formats)
    report = compose_report(evaluation)
    with wrap_write_errors(context.site_directory), lock_directory(context.staging_directory):
        figures = _replace_staged_build(evaluation, report, context, plot_worker, report_page)
        write_report_settings(context.project_directory, report_page)
        build_id = compute_build_id(context.staging_directory)
        return write_fragments(context.work_directory, report, figures, output_formats, build_id, evaluation.document)


def _replace_staged_build(
    evaluation: Evaluation, report: Report, context: RenderContext, plot_worker: PlotWorker, report_page: str
) -> dict[str, str]:
    """Replace the staged build of `context` with that of `evaluation` and `report`, for the post-render step.

    The explorer links back to `report_page`. Return the figures, as `stage_site` does.
    """
    validate_site_directory(context.site_directory, evaluation.paths)
    _remove_previous_build(context)
    context.staging_directory.mkdir(parents=True)
    figures = stage_site(evaluation, report, context.staging_directory, plot_worker, report_page)
    project_files = evaluation.document.fingerprints if evaluation.document else ()
    data_files = [file for file in evaluation.fingerprints if file.role != "plan" and file not in project_files]
    page_sources = evaluation.document.pages if evaluation.document else ()
    input_list = {
        "inputs": [str(path.resolve()) for path in evaluation.paths],
        "data": list(dict.fromkeys(str(file.path.resolve()) for file in data_files)),
        "pages": [source.relative_to(context.project_directory).as_posix() for source in page_sources],
    }
    context.input_list_path.write_text(json.dumps(input_list))
    return figures


def show_preview_error(context: RenderContext, error: EvalsiteError) -> None:
    """Make the preview of `context` show `error` instead of outdated results."""
    with wrap_write_errors(context.work_directory), lock_directory(context.staging_directory):
        _remove_previous_build(context)
        write_error_fragments(context.work_directory, str(error))


def _validate_intermediate_paths(document: Document, output_formats: Sequence[str]) -> None:
    """Raise if Quarto would overwrite a user's file: it writes each page beside its source before it moves it."""
    suffixes = (".html", ".typ", ".pdf") if "typst" in output_formats else (".html",)
    source_by_output = {source.with_suffix(suffix): source for source in document.pages for suffix in suffixes}
    source_by_output.setdefault(
        document.project_directory / "index.html", document.project_directory / DOCUMENT_FILENAME
    )
    existing_paths = [path for path in source_by_output if path.is_file() and not is_empty_page(path)]
    user_files = [path for path in existing_paths if not _GENERATED_FILE_MARKER.search(path.read_bytes())]
    rendered_sources = list_page_sources(document.project_directory) if user_files else set()
    conflicts = [path for path in user_files if source_by_output[path].resolve() in rendered_sources]
    cause = "would be overwritten by Quarto"
    remedy = "Rename it, or move it to another directory."
    raise_if_problems([Problem(cause, remedy, str(path), code="would_overwrite") for path in conflicts])


def _remove_previous_build(context: RenderContext) -> None:
    """Delete the staged build and its files in the output directory, which Quarto keeps in a partial render."""
    output_directory = context.output_directory
    if context.is_full_render and output_directory.resolve().is_relative_to(context.work_directory.resolve()):
        shutil.rmtree(output_directory, ignore_errors=True)  # Quarto does not clean it when it is given a format
    stale_paths = read_managed_paths(context.staging_directory).intersection(list_files(output_directory))
    stale_paths &= read_managed_paths(output_directory)
    for path in stale_paths:
        (output_directory / path).unlink()
    remove_empty_directories(output_directory, stale_paths)
    shutil.rmtree(context.staging_directory, ignore_errors=True)
