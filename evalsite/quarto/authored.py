"""Verification of what an author added to a site, so that every site that renders also passes `evalsite verify`."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from html import unescape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalsite.dataset.selection import EVIDENCE_PAGE
from evalsite.errors import Problem
from evalsite.plan.document import read_page_with_includes
from evalsite.plan.quarto_settings import find_quarto_settings
from evalsite.quarto.leaks.markup import remove_generated_blocks
from evalsite.quarto.page_outputs import PageOutput
from evalsite.quarto.paths import RenderContext
from evalsite.verification.markup import PageElement, ParsedPage, get_explorer_fragment, is_verified_page

if TYPE_CHECKING:
    from evalsite.verification.pages import PageVerifier

_UNRESOLVED_REFERENCE = re.compile(r"<strong>\?(@[^<>\s]+)</strong>")  # as Quarto writes it


def find_authored_problems(
    context: RenderContext, pages: Sequence[PageOutput], quarto_paths: Collection[str]
) -> Iterator[Problem]:
    """Yield the problems of `quarto_paths`, the files that Quarto wrote for `pages` to the completed site of `context`.

    Arrow is loaded only if the author wrote a link to a selection, or has a file in artifacts/.
    """
    site_directory = context.output_directory
    source_by_path = {page.html_path: page.source for page in pages}

    @cache
    def get_verifier() -> "PageVerifier":
        from evalsite.verification.verify import load_page_verifier

        return load_page_verifier(site_directory)

    claim_by_id = {claim["id"]: claim for claim in json.loads((site_directory / "artifacts/claims.json").read_bytes())}
    for path in filter(is_verified_page, quarto_paths):
        markup = remove_generated_blocks((site_directory / path).read_text("utf-8", "replace"))
        source = source_by_path.get(path)
        for reference in map(unescape, _UNRESOLVED_REFERENCE.findall(markup) if source else ()):
            cause = f"the cross-reference {reference} has no target in this page"
            remedy = "Correct the name, or place that table, figure or section in the page. Link to other pages."
            yield _locate_problem(context, Problem(cause, remedy, path, code="unresolved_reference"), source, reference)
        for element in ParsedPage(path, markup).elements:
            url = element.attributes.get("href", "")
            problem = _find_misplaced_explorer_link(site_directory, path, url)
            if not problem and _needs_items(path, element, claim_by_id):
                verifier = get_verifier()
                problem = verifier.find_unknown_name(path, element) or verifier.verify_element(path, element)
            if problem:
                yield _locate_problem(context, problem, source, f"{EVIDENCE_PAGE}#{url.partition('#')[2]}")
    yield from _find_reserved_artifacts(quarto_paths)


def _find_misplaced_explorer_link(site_directory: Path, path: str, url: str) -> Problem | None:
    """Return a problem if `url` is the explorer's path from the site's root, but `path` is in a subdirectory."""
    target = Path(path).parent / EVIDENCE_PAGE
    if url.partition("#")[0].removeprefix("./") != EVIDENCE_PAGE or (site_directory / target).exists():
        return None
    cause = f"a link points to {target.as_posix()}, which does not exist"
    return Problem(cause, f"In a subdirectory, start the link with /{EVIDENCE_PAGE}", path, code="invalid_link")


def _needs_items(path: str, element: PageElement, claim_by_id: dict[str, dict[str, Any]]) -> bool:
    """Return whether `element` of the file `path` can be verified only against the items."""
    attributes = element.attributes
    fragment = get_explorer_fragment(path, attributes.get("href", ""))
    if claim := claim_by_id.get(attributes.get("data-claim", "")):
        expected = (claim["link"].partition("#")[2], str(claim["count"]), claim["text"])
        return (fragment, attributes.get("data-count"), element.text) != expected
    if "data-claim" in attributes or "data-count" in attributes:
        return True
    return fragment is not None and bool(fragment or re.search(r"\d", element.text))


def _find_reserved_artifacts(quarto_paths: Collection[str]) -> Iterator[Problem]:
    if paths := [path for path in quarto_paths if path.startswith("artifacts/")]:
        from evalsite.verification.verify import is_artifact_path

        for path in filter(is_artifact_path, paths):
            yield Problem("has the name of an artifact that evalsite writes", "Rename it.", path, code="reserved_path")


def _locate_problem(context: RenderContext, problem: Problem, source: Path | None, text: str) -> Problem:
    """Return `problem` at the first line with `text` in the page `source`, its includes or the project's settings."""
    if source is None:
        return problem
    project_directory = context.project_directory
    contents = read_page_with_includes(project_directory, source, {})
    read_page_with_includes(project_directory, find_quarto_settings(project_directory), contents)
    pattern = re.compile(re.escape(text) + r"(?![\w&%=-])")
    for path, content in contents.items():
        if match := pattern.search(content):
            return replace(problem, file=str(path), line=content.count("\n", 0, match.start()) + 1)
    return replace(problem, file=str(source))
