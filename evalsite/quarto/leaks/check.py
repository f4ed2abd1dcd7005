"""The leak check. Quarto copies any file that a page, style sheet or setting names, so its output is searched."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from evalsite.artifacts.manifest import Manifest
from evalsite.errors import EvalsiteError, Problem, raise_if_problems
from evalsite.quarto.drafts import is_empty_page
from evalsite.quarto.leaks.contents import read_contents, unpack_archives
from evalsite.quarto.leaks.markup import extract_data_uris, has_data_like_content, remove_generated_markup
from evalsite.quarto.paths import BUILD_ID_TAG, RenderContext
from evalsite.site.directory import list_files
from evalsite.utils.formatting import format_value_list

if TYPE_CHECKING:
    from evalsite.quarto.leaks.detector import LeakDetector

_SITE_INDEXES = ("search.json", "sitemap.xml", "robots.txt", "listings.json")  # which Quarto derives from the pages
_REMEDY = (
    "Remove it from the project's pages and resources, and link to artifacts/aligned_items.csv instead; "
    "or publish those columns by naming them in show. The site was not changed."
)


def validate_no_leaks(context: RenderContext, input_paths: Sequence[Path], included_paths: Sequence[Path]) -> None:
    """Raise if an output file of `context`, or one of `included_paths`, contains unpublished values of `input_paths`.

    `included_paths` are the data files that pages include. Such output is deleted first, so that it cannot be uploaded.
    """

    @cache
    def get_detector() -> "LeakDetector":
        from evalsite.quarto.leaks.detector import LeakDetector  # loads Arrow, which most renders do not need here

        encoding = Manifest.read(context.staging_directory).plan["encoding"]
        return LeakDetector(
            input_paths, context.staging_directory, [encoding] if isinstance(encoding, str) else [*encoding.values()]
        )

    def find_problem(name: str, contents: Iterator[bytes]) -> Problem | None:
        try:
            leak = next(filter(None, (get_detector().find_leak(data) for data in contents if data.strip())), None)
        except EvalsiteError as error:
            return error.problems[0]
        if not leak:
            return None
        input_name, column_names = leak
        columns = format_value_list(sorted(set(column_names)))
        cause = f"contains unpublished values of {input_name}, and would publish its columns {columns}"
        return Problem(cause, _REMEDY, name, code="unpublished_data")

    problems = {
        name: find_problem(name, _read_authored_contents(context, name))
        for name in list_files(context.output_directory)
    }
    leaking_paths = [context.output_directory / name for name, problem in problems.items() if problem]
    include_problems = [find_problem(path.name, read_contents(path)) for path in included_paths]
    if any(include_problems):
        leaking_paths += context.output_directory.rglob("*.html")
    if any(path.suffix == ".html" for path in leaking_paths):  # these repeat the text of the pages
        leaking_paths += [
            *context.output_directory.rglob("*.pdf"),
            *(context.output_directory / name for name in _SITE_INDEXES),
        ]
    for path in leaking_paths:
        path.unlink(missing_ok=True)
    raise_if_problems(list(filter(None, [*include_problems, *problems.values()])))


def _read_authored_contents(context: RenderContext, name: str) -> Iterator[bytes]:
    """Yield the parts of the output file `name` that come from the author and can hold data."""
    path = context.output_directory / name
    if not path.is_file() or (name in _SITE_INDEXES and not (context.project_directory / name).exists()):
        return
    is_library = name.startswith("site_libs/")
    for data in () if is_library and path.suffix != ".css" else read_contents(path):
        is_page = path.suffix == ".html" and (BUILD_ID_TAG.search(data) or is_empty_page(path))
        if not (is_library or is_page):
            yield data
            continue
        text = data.decode(errors="replace")
        for media_type, content in extract_data_uris(text):
            if content and not media_type.startswith(("image/svg", "font/")):
                yield from unpack_archives(content, name)
        if is_page and has_data_like_content(authored := remove_generated_markup(text)):
            yield authored.encode()
