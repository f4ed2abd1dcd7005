"""The report's name in a website's navigation.

Quarto names a page before any filter gives it a title, and so uses its first heading or its file name.
"""

import html
import posixpath
import re
from pathlib import Path
from typing import Any

from evalsite.artifacts.manifest import Manifest
from evalsite.plan.document import DOCUMENT_FILENAME
from evalsite.plan.quarto_settings import find_quarto_settings, iter_quarto_settings
from evalsite.quarto.paths import BUILD_ID_TAG, RenderContext

# Quarto's elements that contain the links of each key under `website`.
_CONTAINER_BY_SETTING = {
    "navbar": re.compile(r'<nav class="navbar .*?</nav>', re.DOTALL),
    "sidebar": re.compile(
        r'<nav (?:id="quarto-sidebar"|class="(?:quarto-page-breadcrumbs|page-navigation)).*?</nav>', re.DOTALL
    ),
    "page-footer": re.compile(r'<footer class="footer".*?</footer>', re.DOTALL),
}
_LINK = re.compile(r'<a [^>]*?\bhref="(?P<href>[^"]*)"[^>]*>.*?</a>(?:</li></ol>)?', re.DOTALL)
# A label is in a span, in a footer's paragraph, or in the last breadcrumb. Earlier breadcrumbs name sections.
_LABEL = re.compile(
    r'(<span class="(?:menu|dropdown|nav-page)-text">).*(</span>)|(<p>).*(</p>)|^(<a [^>]*>).*(</a></li></ol>)',
    re.DOTALL,
)
_ARIA_LABEL = re.compile(r'(?<= aria-label=")[^"]*')


def get_report_output_name(project_directory: Path) -> str:
    """Return the file name of the HTML page that Quarto renders from the report in `project_directory`."""
    name = None
    for _, keys in iter_quarto_settings(project_directory / DOCUMENT_FILENAME):
        name = _get_nested_value(keys, "format", "html", "output-file") or keys.get("output-file") or name
    return f"{str(name or Path(DOCUMENT_FILENAME).stem).removesuffix('.html')}.html"


def set_report_navigation_title(context: RenderContext) -> None:
    """Label the navigation links to the report with the plan's title, unless the author has set a title or a label."""
    project_directory = context.project_directory
    all_settings = [keys for _, keys in iter_quarto_settings(find_quarto_settings(project_directory))]
    report_settings = [keys for _, keys in iter_quarto_settings(project_directory / DOCUMENT_FILENAME)]
    if any("title" in keys for keys in (*all_settings, *report_settings)):
        return
    output_name = get_report_output_name(project_directory)
    containers = []
    for key, container in _CONTAINER_BY_SETTING.items():
        entries = [entry for settings in all_settings if (entry := _get_nested_value(settings, "website", key))]
        if entries and not _has_report_label(entries, {DOCUMENT_FILENAME, output_name}):
            containers.append(container)
    title = html.escape(Manifest.read(context.staging_directory).plan["title"])
    for path in context.output_directory.rglob("*.html") if containers else ():
        if not BUILD_ID_TAG.search(page := path.read_bytes()):  # a resource of the author's
            continue
        text = page.decode(errors="surrogateescape")
        report_href = "../" * (len(path.relative_to(context.output_directory).parts) - 1) + output_name
        for container in containers:
            text = _replace_labels(text, container, report_href, title)
        path.write_bytes(text.encode(errors="surrogateescape"))


def _get_nested_value(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _has_report_label(entry: Any, report_names: set[str]) -> bool:
    """Return whether the navigation `entry`, or one within it, links to one of `report_names` with its own label."""
    if isinstance(entry, dict):
        href = posixpath.normpath(str(entry.get("href") or entry.get("file"))).lstrip("/")
        if href in report_names and entry.keys() & {"text", "section"}:
            return True
        entry = list(entry.values())
    return isinstance(entry, list) and any(_has_report_label(child, report_names) for child in entry)


def _replace_labels(page: str, container: re.Pattern[str], report_href: str, title: str) -> str:
    """Return `page` with the markup `title` as the label of each link to `report_href` in a `container` element."""

    def replace_label(link: re.Match[str]) -> str:
        if posixpath.normpath(link["href"]) != report_href:
            return link[0]
        markup = _LABEL.sub(lambda label: title.join(filter(None, label.groups())), link[0], count=1)
        return _ARIA_LABEL.sub(lambda _: title, markup) if "pagination-link" in markup else markup

    return container.sub(lambda element: _LINK.sub(replace_label, element[0]), page)
