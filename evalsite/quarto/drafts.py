"""Detection of drafts. Quarto empties the page of a draft, but can still copy the files that the draft uses."""

import html
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from evalsite.plan.document import read_page_with_includes
from evalsite.plan.quarto_settings import find_quarto_settings
from evalsite.quarto.paths import RenderContext
from evalsite.site.directory import list_files, remove_empty_directories

_EMPTY_PAGE_SIZE_LIMIT = 200  # in bytes
_REFERENCE = re.compile(r"""(?:=|@import)\s*(?:"([^"]*)"|'([^']*)')|url\(\s*["']?([^"')]*)""")


def find_draft_sources(context: RenderContext, sources: Sequence[Path]) -> list[Path]:
    """Return those of the page `sources` whose output Quarto emptied."""
    empty_pages = {path for path in context.output_directory.rglob("*.html") if is_empty_page(path)}

    def is_draft(source: Path) -> bool:
        page = context.output_directory / source.relative_to(context.project_directory).with_suffix(".html")
        # With output-file, the page has another name.
        return page in empty_pages if page.exists() else _read_metadata(source).get("draft") is True

    return list(filter(is_draft, sources)) if empty_pages else []


def has_visible_draft(context: RenderContext) -> bool:
    """Return whether the output of `context` has a draft with its content, as a preview renders it."""
    marker = b'<meta name="quarto:status" content="draft">'
    return any(marker in path.read_bytes() for path in context.output_directory.rglob("*.html"))


def is_empty_page(path: Path) -> bool:
    """Return whether `path` is the empty HTML document that Quarto writes for a draft."""
    return (
        path.is_file()
        and path.stat().st_size < _EMPTY_PAGE_SIZE_LIMIT
        and path.read_bytes().rstrip().endswith(b"></html>")
    )


def remove_draft_resources(context: RenderContext, sources: Sequence[Path], drafts: Sequence[Path]) -> None:
    """Delete each output file that one of `drafts` uses, unless the project or another of `sources` uses it too."""
    if not drafts:
        return
    outputs = {context.output_directory / name for name in list_files(context.output_directory)}
    text = unquote(
        "".join(
            text for draft in drafts for text in read_page_with_includes(context.project_directory, draft, {}).values()
        )
    )
    copies = {
        path for path in outputs if (context.project_directory / path.relative_to(context.output_directory)).is_file()
    }
    used_by_drafts = {path for path in copies if path.name in text}
    for draft in drafts:
        figures = context.output_directory / draft.relative_to(context.project_directory).with_name(
            f"{draft.stem}_files"
        )
        used_by_drafts |= {*_find_declared_resources(context, draft), *figures.rglob("*")}
    used_by_site = {path for path in outputs - copies if path.suffix == ".html"}
    settings = _read_metadata(find_quarto_settings(context.project_directory))
    for globs in (settings.get("resources"), (settings.get("project") or {}).get("resources")):
        used_by_site |= _match_globs(context, context.output_directory, globs)
    for source in set(sources).difference(drafts):
        used_by_site |= _find_declared_resources(context, source)
    used_by_site |= {
        path for path in outputs if path.parent == context.output_directory and path.name in ("CNAME", ".nojekyll")
    }
    unused = (_add_referenced_files(context, used_by_drafts) - _add_referenced_files(context, used_by_site)) & outputs
    for path in unused:
        path.unlink()
    remove_empty_directories(
        context.output_directory, [path.relative_to(context.output_directory).as_posix() for path in unused]
    )


def _read_metadata(path: Path) -> dict[str, Any]:
    """Return the keys of the YAML file `path`, or the front matter of the page `path`."""
    from ruamel.yaml import YAML  # slow to load, and needed only for drafts
    from ruamel.yaml.error import YAMLError

    with suppress(OSError, YAMLError, StopIteration):
        keys = next(YAML(typ="safe", pure=True).load_all(re.split(r"\n---", path.read_text("utf-8-sig", "replace"))[0]))
        return keys if isinstance(keys, dict) else {}
    return {}


def _find_declared_resources(context: RenderContext, source: Path) -> set[Path]:
    """Return the output files that match `resources` in the front matter of `source` or in a _metadata.yml above it."""
    relative = source.relative_to(context.project_directory)
    resources = set()
    for path in (relative, *(directory / "_metadata.yml" for directory in relative.parents)):
        keys = _read_metadata(context.project_directory / path)
        html_options = keys["format"].get("html") if isinstance(keys.get("format"), dict) else None
        for options in (keys, html_options if isinstance(html_options, dict) else {}):
            for directory in {path.parent, relative.parent}:
                resources |= _match_globs(context, context.output_directory / directory, options.get("resources"))
    return resources


def _match_globs(context: RenderContext, directory: Path, globs: Any) -> set[Path]:
    """Return the paths that match `globs`. As in Quarto, a directory includes its files, and * matches at any depth."""
    matches = set[Path]()
    for glob in map(str, globs if isinstance(globs, list) else filter(None, [globs])):
        pattern = glob.removeprefix("!")
        root = context.output_directory if pattern.startswith("/") else directory
        pattern = f"**/{pattern}" if "*" in pattern and not pattern.startswith(("/", ".")) else pattern.lstrip("/")
        paths = root.glob(re.sub(r"\*\*(?=[^/])", "**/*", pattern)) if Path(pattern).parts else [root]
        files = {Path(os.path.normpath(file)) for path in paths for file in (path, *path.rglob("*"))}
        matches = matches - files if glob.startswith("!") else matches | files
    return matches


def _add_referenced_files(context: RenderContext, paths: Iterable[Path]) -> set[Path]:
    """Return `paths` and the output files that they refer to, directly or indirectly."""
    visited, pending = set[Path](), set(paths)
    while pending:
        visited |= pending
        pending = {target for path in pending for target in _resolve_references(context, path)} - visited
    return visited


def _resolve_references(context: RenderContext, path: Path) -> Iterator[Path]:
    if path.suffix in (".html", ".css", ".svg") and path.is_file():
        for groups in set(_REFERENCE.findall(path.read_text("utf-8", "replace"))):
            url = unquote(re.split("[?#]", html.unescape("".join(groups)))[0])
            target = os.path.normpath(
                context.output_directory / url.lstrip("/") if url.startswith("/") else path.parent / url
            )
            if os.path.isfile(target):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
                yield Path(target)
