"""The post-render step: complete and install the site. It loads Arrow only to check an author's content."""

import filecmp
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from evalsite.artifacts.manifest import MANIFEST_FILE, Manifest, compute_build_id, hash_file
from evalsite.errors import EvalsiteError, OutputError, Problem, raise_if_problems
from evalsite.plan.document import read_page_with_includes
from evalsite.quarto.authored import find_authored_problems
from evalsite.quarto.drafts import find_draft_sources, has_visible_draft, remove_draft_resources
from evalsite.quarto.leaks.check import validate_no_leaks
from evalsite.quarto.navigation import set_report_navigation_title
from evalsite.quarto.page_outputs import list_page_outputs
from evalsite.quarto.paths import BUILD_ID_TAG, RenderContext
from evalsite.quarto.postprocess import decode_explorer_links, patch_output
from evalsite.site.directory import list_files, lock_directory, read_managed_paths
from evalsite.site.install import install_site
from evalsite.utils.filesystem import wrap_write_errors
from evalsite.utils.formatting import format_value_list


def run_post_render(context: RenderContext, rendered_paths: Sequence[Path], quarto_version: str) -> str:
    """Complete the site in the output directory of `context`, install it, and return a status message or "".

    `rendered_paths` are the pages that this render wrote. `quarto_version` is recorded in the manifest.
    """
    site_directory = context.site_directory
    with wrap_write_errors(site_directory), lock_directory(context.staging_directory):
        if not read_managed_paths(context.staging_directory):  # the pages show an error
            return ""
        input_list = json.loads(context.input_list_path.read_text())
        sources = [context.project_directory / source for source in input_list["pages"]]
        pages = list_page_outputs(context.project_directory, sources)
        decode_explorer_links(context.output_directory)
        if sources:  # the default document has no authored content
            _exclude_unpublished_content(context, sources, input_list["data"])
        set_report_navigation_title(context)
        patch_output(context.output_directory, context.project_directory, pages, rendered_paths)
        stale_pages = _find_stale_pages(context)
        if stale_pages and context.is_full_render:
            cause = "another render changed the results during this render"
            raise OutputError(Problem(cause, "Render again.", stale_pages[0], code="concurrent_render"))
        quarto_paths = _merge_staged_build(context, quarto_version)
        if not rendered_paths:  # as at the start of `quarto preview`
            return ""
        if stale_pages or not (context.output_directory / "index.html").exists():
            return f"{site_directory} was left as it is, since only some pages were rendered."
        if (context.is_preview or not context.is_full_render) and has_visible_draft(context):
            return f"{site_directory} was left as it is, since a preview has rendered a draft."
        problems = list(find_authored_problems(context, pages, quarto_paths))
        if problems and context.is_preview:  # an error would end the preview
            return f"{site_directory} was left as it is: {problems[0]} {problems[0].remedy}".rstrip()
        raise_if_problems(problems)
        install_site(context.output_directory, site_directory, list(map(Path, input_list["inputs"])))
    return f"Wrote {site_directory / 'index.html'}. Quarto's own output directory is temporary."


def _exclude_unpublished_content(context: RenderContext, sources: Sequence[Path], data_paths: Sequence[str]) -> None:
    """Delete the resources of drafts, and raise if the remaining output has unpublished values of `data_paths`."""
    drafts = find_draft_sources(context, sources)
    remove_draft_resources(context, sources, drafts)
    # Markdown joins the lines of an included data file, so its rows are searched in the file itself.
    published = (source for source in sources if source not in drafts)
    included_paths = {
        path for source in published for path in read_page_with_includes(context.project_directory, source, {})
    }
    included_data_paths = sorted(path for path in included_paths if path.suffix not in (".qmd", ".md"))
    validate_no_leaks(context, list(map(Path, data_paths)), included_data_paths)


def _find_stale_pages(context: RenderContext) -> list[str]:
    """Return the relative paths of the pages whose build ID is not that of the staged build."""
    build_id = compute_build_id(context.staging_directory).encode()
    return [
        path.relative_to(context.output_directory).as_posix()
        for path in sorted(context.output_directory.rglob("*.html"))
        if (tag := BUILD_ID_TAG.search(path.read_bytes())) and tag[1] != build_id
    ]


def _merge_staged_build(context: RenderContext, quarto_version: str) -> list[str]:
    """Move the staged files to the output directory, write a manifest of all files, and return Quarto's paths."""
    output_directory, project_directory = context.output_directory, context.project_directory
    manifest = Manifest.read(context.staging_directory)
    quarto_paths = [path for path in list_files(output_directory) if path != MANIFEST_FILE]
    conflicts = [
        path
        for path in quarto_paths
        if path in manifest.outputs
        and (project_directory / path).is_file()
        and filecmp.cmp(project_directory / path, output_directory / path, shallow=False)
    ]
    if conflicts:
        cause = f"project files conflict with paths that evalsite writes: {format_value_list(conflicts, 4)}"
        raise EvalsiteError(Problem(cause, "Rename them.", code="reserved_path"))
    for path in manifest.outputs:
        (output_directory / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(context.staging_directory / path, output_directory / path)
    added_paths = [path for path in quarto_paths if path not in manifest.outputs]
    manifest.outputs |= {path: hash_file(output_directory / path) for path in added_paths}
    manifest.versions["quarto"] = quarto_version
    manifest.write(output_directory)
    return added_paths
