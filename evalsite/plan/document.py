"""Scans the author's Quarto pages for what a build needs before Quarto runs: includes, shortcodes and references."""

import difflib
import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evalsite.errors import EvalsiteError, Problem
from evalsite.plan.quarto_settings import find_quarto_settings
from evalsite.plan.website import list_markdown_pages
from evalsite.utils.formatting import quote_value

DOCUMENT_FILENAME = "report.qmd"
QUARTO_CONFIG_FILENAME = "_quarto.yml"
_EVALSITE_SHORTCODES = ("claim", "section", "table", "figure")
_MIN_TYPO_SIMILARITY = 0.8  # a less similar shortcode is assumed to belong to Quarto or another extension
_SHORTCODE = re.compile(r"""(?<!\{)\{\{<\s+([\w-]+)\s+["']?(.*?)["']?\s*>\}\}""")
_CROSS_REFERENCE = re.compile(r"@((?:tbl|fig)-[\w.-]*\w)")
_HTML_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


@dataclass(frozen=True)
class Fingerprint:
    """The role and hash of an input file. The manifest records its `name`, never its directory."""

    role: str
    path: Path
    sha256: str

    @classmethod
    def from_bytes(cls, role: str, path: Path, data: bytes) -> "Fingerprint":
        """Return the fingerprint of the input `path`, which has `role` and the content `data`."""
        return cls(role, path, hashlib.sha256(data).hexdigest())

    @property
    def name(self) -> str:
        """The last component of the path."""
        return self.path.name or self.path.resolve().name


@dataclass(frozen=True)
class Document:
    """The pages of a Quarto project, and what they use of evalsite."""

    project_directory: Path
    fingerprints: tuple[Fingerprint, ...]  # of report.qmd, the files that it includes, and _quarto.yml
    pages: tuple[Path, ...]
    shortcodes: tuple[tuple[str, str], ...]  # the kind and argument of each evalsite shortcode, on any page
    referenced_ids: tuple[str, ...]  # the IDs of the tables and figures that any page cross-references


def read_document(project: Path) -> Document:
    """Scan the pages in the directory `project`. Raise `EvalsiteError` for a misspelled shortcode."""
    texts = read_page_with_includes(project, project / DOCUMENT_FILENAME, {})
    roles = {path: f"include {index}" if index else "document" for index, path in enumerate(texts)}
    if (settings_path := find_quarto_settings(project)).is_file():
        roles = {project / DOCUMENT_FILENAME: "document", settings_path: "settings"} | roles
    pages = (*_iter_pages(project), *list_markdown_pages(settings_path))
    for page in pages:
        read_page_with_includes(project, page, texts)
    shortcodes = tuple(
        (kind, argument)
        for text in texts.values()
        for kind, argument in _SHORTCODE.findall(text)
        if kind in _EVALSITE_SHORTCODES
    )
    referenced_ids = tuple(element_id for text in texts.values() for element_id in _CROSS_REFERENCE.findall(text))
    fingerprints = tuple(Fingerprint.from_bytes(role, path, path.read_bytes()) for path, role in roles.items())
    return Document(project, fingerprints, pages, shortcodes, referenced_ids)


def _iter_pages(directory: Path) -> Iterator[Path]:
    """Yield the pages that Quarto renders: not hidden, and not in a nested project or a virtual environment."""
    for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
        if entry.name.startswith((".", "_")):
            continue
        if entry.name.endswith(".qmd"):
            yield Path(entry)
        elif entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK | os.X_OK):
            is_excluded = find_quarto_settings(Path(entry)).exists() or Path(entry, "pyvenv.cfg").exists()
            yield from () if is_excluded else _iter_pages(Path(entry))


def read_page_with_includes(
    project: Path, page: Path, texts: dict[Path, str], path: Path | None = None
) -> dict[Path, str]:
    """Add the text of `path` (default: `page`) and of the files that it includes to `texts`, and return `texts`.

    HTML comments are removed. At any depth, an include is relative to `page`, or to `project` if it starts with "/".
    """
    path = path or page
    if path in texts or not path.is_file():
        return texts
    text = path.read_text("utf-8", "replace")
    text = texts[path] = _HTML_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    for match in _SHORTCODE.finditer(text):
        kind, argument = match.groups()
        if kind == "include":
            base_directory = project if argument.startswith("/") else page.parent
            read_page_with_includes(project, page, texts, Path(os.path.normpath(base_directory / argument.lstrip("/"))))
        # Quarto would publish a misspelled shortcode as text.
        elif kind not in _EVALSITE_SHORTCODES and (
            close_matches := difflib.get_close_matches(kind, _EVALSITE_SHORTCODES, 1, _MIN_TYPO_SIMILARITY)
        ):
            cause, remedy = f"unknown shortcode {quote_value(kind)}", f"Did you mean {quote_value(close_matches[0])}?"
            line = text.count("\n", 0, match.start()) + 1
            raise EvalsiteError(Problem(cause, remedy, str(path), line, code="unknown_shortcode"))
    return texts
