"""The layout of a project's website: which Markdown files are pages, and the output path of each page."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from evalsite.plan.quarto_settings import iter_quarto_settings

HOME_PAGE = "index.html"
_FRONT_MATTER = re.compile(r"\A\s*---\s*\n.*?\n---\s*$", re.DOTALL | re.MULTILINE)
_OUTPUT_FILE = re.compile(r"""^[^#\n]*\boutput-file:[ \t]*(?:"([^"]+)"|'([^']+)'|([^,}#\r\n]+))""", re.MULTILINE)
_NAVIGATION_KEYS = ("navbar", "sidebar", "page-footer")


def list_markdown_pages(settings_path: Path) -> list[Path]:
    """Return the .md files that the Quarto settings in `settings_path` name in the navigation or in `render`.

    Other .md files are not pages, since a project's notes must not be published by default.
    """
    settings = _read_settings(settings_path)
    website = settings.get("website")
    entries = [website.get(key) for key in _NAVIGATION_KEYS] if isinstance(website, dict) else []
    names = (text.partition("#")[0].lstrip("/") for text in _iter_strings([entries, _get_render_list(settings)]))
    relative_paths = (Path(os.path.normpath(name)) for name in names if name.endswith(".md"))
    paths = (settings_path.parent / path for path in relative_paths if path.parts[0] != "..")
    return sorted({path for path in paths if os.path.isfile(path)})  # noqa: PTH113 (Path.is_file raises for a long name)


def list_extra_render_targets(settings_path: Path) -> list[Path]:
    """Return the Markdown pages to add to `render` in `settings_path`. Without that list, Quarto renders them all."""
    return list_markdown_pages(settings_path) if _get_render_list(_read_settings(settings_path)) else []


def get_output_path(source: Path, suffix: str = ".html") -> Path:
    """Return the path of the output with `suffix`, beside the page `source`, as its front matter names it."""
    front_matter = _FRONT_MATTER.match(source.read_text("utf-8-sig", "replace")) if source.is_file() else None
    for groups in _OUTPUT_FILE.findall(front_matter[0] if front_matter else ""):
        name = "".join(groups).strip()
        if name and Path(name).suffix in (suffix, ""):
            return source.parent / (name.removesuffix(suffix) + suffix)
    return source.with_suffix(suffix)


def find_home_source(report_source: Path, sources: Iterable[Path]) -> Path | None:
    """Return the page among `sources`, other than `report_source`, whose output is the home page."""
    siblings = (source for source in sources if source.parent == report_source.parent and source != report_source)
    return next((source for source in siblings if get_output_path(source).name == HOME_PAGE), None)


def get_report_page(report_source: Path, sources: Iterable[Path]) -> str:
    """Return the name of the page that shows `report_source`: the home page, unless that is another of `sources`."""
    name = get_output_path(report_source).name
    is_default_name = name == report_source.with_suffix(".html").name
    return HOME_PAGE if is_default_name and not find_home_source(report_source, sources) else name


def _read_settings(settings_path: Path) -> dict[str, Any]:
    """Return the settings without their metadata-files, since _evalsite.yml lists the pages of the previous render."""
    return next(iter_quarto_settings(settings_path))[1]


def _get_render_list(settings: dict[str, Any]) -> Any:
    project = settings.get("project")
    return project.get("render") if isinstance(project, dict) else None


def _iter_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _iter_strings(child)
