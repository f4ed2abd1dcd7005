"""Edits to Quarto's output, so that a site works from file://, has no timestamps, and has no stale PDF.

All patches to Quarto's JavaScript are in `_patch_quarto_scripts`.
"""

import re
import shutil
from binascii import unhexlify
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from evalsite.plan.document import DOCUMENT_FILENAME
from evalsite.plan.website import HOME_PAGE
from evalsite.quarto.drafts import is_empty_page
from evalsite.quarto.page_outputs import REPORT_SETTINGS_PATH, PageOutput
from evalsite.verification.markup import NOT_FOUND_PAGE

_TABSETS_IMPORT = b'import * as tabsets from "./tabsets/tabsets.js";'
_ENCODED_FRAGMENT = re.compile(rb"(<a [^<>]*?#)evalsite-hex=((?:[0-9a-f]{2})+)")  # as links.lua writes it
_PDF_LINK_SPAN = re.compile(rb'(<span class="evalsite-pdf">).*?(</span>)')
# Up to the end of the title block, or of the first heading if that block is empty.
_PAGE_START = re.compile(
    rb'<main\b[^<>]*>(?:\s*<header id="title-block-header"[^<>]*>'
    rb"(?:</header>\s*(?:<section[^<>]*>\s*)?<h1\b.*?</h1>|.*?</header>))?|(?=</body>)",
    re.DOTALL,
)


def decode_explorer_links(output_directory: Path) -> None:
    """Restore the fragments that links.lua encoded in the pages of `output_directory`."""
    for page_path in output_directory.rglob("*.html"):
        if b"#evalsite-hex=" in (page := page_path.read_bytes()):
            page_path.write_bytes(_ENCODED_FRAGMENT.sub(lambda match: match[1] + unhexlify(match[2]), page))


def patch_output(
    output_directory: Path, project_directory: Path, pages: Sequence[PageOutput], rendered_paths: Sequence[Path]
) -> None:
    """Edit the files that Quarto wrote for `pages` from `project_directory` to `output_directory`, in place.

    `rendered_paths` are the outputs of this render. If there are any, other generated PDFs are deleted as stale.
    """
    _patch_quarto_scripts(output_directory)
    _add_empty_favicons(output_directory)
    _replace_in_file(output_directory / "sitemap.xml", rb"\s*<lastmod>[^<]*</lastmod>", b"")
    _copy_report_to_home_page(output_directory, project_directory, pages)
    _remove_stale_and_draft_pdfs(output_directory, project_directory, rendered_paths)
    for page in pages:
        pdf_path = output_directory / page.pdf_path
        has_pdf = pdf_path.is_file() and not (project_directory / page.pdf_path).exists()
        if has_pdf and page.html_path == NOT_FOUND_PAGE:
            pdf_path.unlink()
        elif (output_directory / page.html_path).is_file():
            _set_pdf_link(output_directory / page.html_path, pdf_path.name if has_pdf else None)


def _copy_report_to_home_page(output_directory: Path, project_directory: Path, pages: Sequence[PageOutput]) -> None:
    """Replace the redirect that Quarto writes as the home page if report.qmd does not name its output."""
    report_source = project_directory / DOCUMENT_FILENAME
    report_path = output_directory / report_source.with_suffix(".html").name
    is_home_page = any((page.source, page.html_path) == (report_source, HOME_PAGE) for page in pages)
    # A notebook can be the home page too.
    has_other_index = any((project_directory / f"index.{suffix}").exists() for suffix in ("ipynb", "Rmd", "md"))
    if not is_home_page or has_other_index or not report_path.is_file():
        return
    if (
        REPORT_SETTINGS_PATH.encode() not in report_source.read_bytes()
    ):  # otherwise report.html is from an earlier render
        shutil.copyfile(report_path, output_directory / HOME_PAGE)


def _set_pdf_link(page_path: Path, pdf_name: str | None) -> None:
    """Link the page to the file `pdf_name` in its directory, or remove the link if `pdf_name` is None."""
    page = page_path.read_bytes()
    if pdf_name and not _PDF_LINK_SPAN.search(page):  # only the report has the span, in its subtitle
        hint = b'<div class="evalsite-hint"><span class="evalsite-pdf"></span></div>'
        page = _PAGE_START.sub(lambda match: match[0] + hint, page, count=1)
    link = f' <a href="{quote(pdf_name)}">Get the PDF.</a>'.encode() if pdf_name else b""
    page_path.write_bytes(_PDF_LINK_SPAN.sub(rb"\1%b\2" % link, page))


def _add_empty_favicons(output_directory: Path) -> None:
    """Declare an empty icon in each page that has none, so that browsers do not request /favicon.ico."""
    for page_path in output_directory.rglob("*.html"):
        if b'rel="icon"' not in page_path.read_bytes():
            _replace_in_file(page_path, rb'(?=<meta name="evalsite-build")', b'<link rel="icon" href="data:,">\n')


def _remove_stale_and_draft_pdfs(
    output_directory: Path, project_directory: Path, rendered_paths: Sequence[Path]
) -> None:
    current_paths = {path.resolve() for path in rendered_paths}
    for pdf_path in output_directory.rglob("*.pdf"):
        is_draft = is_empty_page(pdf_path.with_suffix(".html"))  # Quarto empties a draft's page, but not its PDF
        is_stale = current_paths and pdf_path.resolve() not in current_paths
        if (is_draft or is_stale) and not (project_directory / pdf_path.relative_to(output_directory)).exists():
            pdf_path.unlink()


def _patch_quarto_scripts(output_directory: Path) -> None:
    """Apply the patches for which Quarto has no option. Each does nothing if the code that it targets is absent."""
    _convert_modules_to_classic_scripts(output_directory)
    _disable_link_rewriting(output_directory)


def _convert_modules_to_classic_scripts(output_directory: Path) -> None:
    """Inline tabsets.js into quarto.js, and load the result as a deferred classic script.

    Browsers do not load ES modules from file://, so the table of contents would not work. Quarto's options either
    remove these scripts with their features (`minimal`) or copy every library into each page (`embed-resources`).
    """
    script_path = output_directory / "site_libs/quarto-html/quarto.js"
    tabsets_path = script_path.parent / "tabsets/tabsets.js"
    if not tabsets_path.is_file():
        return
    tabsets_source = tabsets_path.read_bytes().replace(b"export ", b"")
    inlined_tabsets = b"const tabsets = (() => {%b; return { init }; })();" % tabsets_source
    source = script_path.read_bytes()
    if source.startswith(_TABSETS_IMPORT):
        source = b"{%b}" % source.replace(_TABSETS_IMPORT, inlined_tabsets)
    if re.search(rb"^\W?(import|export) ", source, re.MULTILINE):  # a later Quarto with other modules is not patched
        return
    script_path.write_bytes(source)
    for page_path in output_directory.rglob("*.html"):
        _replace_in_file(page_path, rb'<script src="[^"]*/tabsets/tabsets\.js" type="module"></script>\n', b"")
        _replace_in_file(page_path, rb'/quarto\.js" type="module"', b'/quarto.js" defer')


def _disable_link_rewriting(output_directory: Path) -> None:
    """Stop quarto-nav.js from removing "index.html" from every link.

    The result fails on a host that has no directory index, and the script stops with an error at the first SVG link.
    """
    script_path = output_directory / "site_libs/quarto-nav/quarto-nav.js"
    _replace_in_file(script_path, rb'window\.document\.querySelectorAll\("a"\)', b"[]")


def _replace_in_file(path: Path, pattern: bytes, replacement: bytes) -> None:
    if path.is_file():
        path.write_bytes(re.sub(pattern, replacement, path.read_bytes()))
