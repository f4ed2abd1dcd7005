"""The fragments: one JSON file for each output format, with the markup that the Lua filters and shortcodes insert."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalsite.plan.document import Document
from evalsite.quarto.executable import install_extension
from evalsite.quarto.fonts import get_font_warnings
from evalsite.report.blocks import Block, Figure, Finder, Table, UserText
from evalsite.report.compose import Report
from evalsite.report.renderers.formats import get_template_environment, load_macros
from evalsite.utils.formatting import format_suggestion

OUTPUT_FORMATS = ("html", "typst")
_TEMPLATE_SUFFIXES = {"html": "html", "typst": "typ"}
# A table or figure within these limits may be kept on one page.
_MAX_UNBROKEN_ROW_COUNT, _MAX_UNBROKEN_CHART_COUNT = 10, 2
_MIN_SUGGESTION_SIMILARITY = 0.3


def write_fragments(
    work_directory: Path,
    report: Report,
    figures: Mapping[str, str],
    output_formats: Sequence[str],
    build_id: str,
    document: Document | None,
) -> list[str]:
    """Write the extension and the fragments of `report` for `output_formats` to `work_directory`. Return warnings.

    `figures` is the result of `stage_site`, `build_id` is written into each page, and `document` describes the
    author's project, if there is one.
    """
    json_by_format = {}
    page_paths = (
        [page.relative_to(document.project_directory).as_posix() for page in document.pages] if document else []
    )
    shortcodes, referenced_ids = (document.shortcodes, document.referenced_ids) if document else ((), ())
    for output_format in output_formats:
        fragments = _build_page_fragments(report, output_format, build_id)
        fragments |= _build_section_fragments(report, figures, output_format, referenced_ids)
        fragments["pages"] = dict.fromkeys(page_paths, True)  # a .md file is a page only if it is among them
        renderer = _get_renderer(report, output_format)
        fragments["claim"] = {
            claim_id: {"id": claim.id, "text": claim.text, "link": claim.link, "count": str(claim.count)}
            if output_format == "html"
            else {"text": claim.text, "markup": _wrap_inline(output_format, renderer.text([claim]))}
            for claim_id, claim in report.claims.items()
        }
        # Only Quarto knows which shortcodes are expanded, so the Lua extension raises the error, with this suggestion.
        fragments["suggestions"] = {
            f"{kind} {name}": format_suggestion(name, fragments[kind], _MIN_SUGGESTION_SIMILARITY).strip()
            for kind, name in shortcodes
            if name not in fragments[kind]
        }
        json_by_format[output_format] = json.dumps(fragments, ensure_ascii=False)
    _write_files(work_directory, json_by_format)
    return get_font_warnings(json_by_format["typst"]) if "typst" in json_by_format else []


def write_error_fragments(work_directory: Path, message: str) -> None:
    """Write fragments to `work_directory` that make each page show the error `message`."""
    _write_files(work_directory, dict.fromkeys(OUTPUT_FORMATS, json.dumps({"error": message})))


def _write_files(work_directory: Path, json_by_format: Mapping[str, str]) -> None:
    install_extension(work_directory)
    for output_format, text in json_by_format.items():
        (work_directory / f"{output_format}.json").write_bytes(text.encode(errors="replace"))


def _get_renderer(report: Report, output_format: str, figures: Mapping[str, str] | None = None) -> Any:
    """Return the Jinja macros that render blocks and text in `output_format`."""
    site_url = report.plan.site_url if output_format == "typst" else None
    return load_macros(_TEMPLATE_SUFFIXES[output_format], site_url, figures)


def _wrap_inline(output_format: str, markup: str) -> str:
    return f"#{markup};" if output_format == "typst" else markup


def _build_page_fragments(report: Report, output_format: str, build_id: str) -> dict[str, Any]:
    plan, suffix = report.plan, _TEMPLATE_SUFFIXES[output_format]
    head = (
        get_template_environment(suffix)
        .get_template(f"head.{suffix}")
        .render(signature=report.signature, build=build_id)
    )
    fragments = {"head": head, "plain_title": plan.title, "site_url": plan.site_url or False}
    for key, text in (("title", plan.title), ("question", plan.question)):
        fragments[key] = _wrap_inline(output_format, load_macros(suffix).text([UserText(text)])) if text else False
    return fragments


def _build_section_fragments(
    report: Report, figures: Mapping[str, str], output_format: str, referenced_ids: Collection[str]
) -> dict[str, Any]:
    """Return the list of blocks, and the sections, tables and figures as lists of indices into it."""
    is_pdf = output_format == "typst"
    renderer = _get_renderer(report, output_format, figures)
    entries: list[dict[str, Any]] = []
    sections = {}
    indices_by_kind: dict[str, dict[str, list[int]]] = {"table": defaultdict(list), "figure": defaultdict(list)}
    for section in report.sections:
        # A section is in the page whole or not at all, so that its numbers are those of the PDF.
        is_shown = (
            is_pdf or not section.is_pdf_only or any(_is_cited(block, referenced_ids) for block in section.blocks)
        )
        included_indices, omitted_kinds = [], []
        for block in section.blocks:
            if is_pdf and isinstance(block, Finder):
                continue
            entry: dict[str, Any] = {"markup": renderer.block(block)}
            if isinstance(block, Table | Figure):
                kind = type(block).__name__
                indices_by_kind[kind.lower()][block.name].append(len(entries))
                entry |= {
                    "kind": kind,
                    "id": block.cross_reference_id,
                    "caption": _wrap_inline(output_format, renderer.text(block.caption)),
                    "long": _needs_page_breaks(block),
                    "is_collapsed": block.is_collapsed and not _is_cited(block, referenced_ids),
                }
            if is_pdf and entry.get("is_collapsed"):
                omitted_kinds.append(entry["kind"].lower())
            elif is_shown:
                included_indices.append(len(entries))
            entries.append(entry)
        if omitted_kinds:
            included_indices.append(len(entries))
            entries.append({"markup": f'#evalsite-omitted("{_format_omission_note(omitted_kinds)}")'})
        sections[section.name] = {"name": section.name, "title": section.title, "blocks": included_indices}
    return {"blocks": entries, "section": sections, **indices_by_kind}


def _is_cited(block: Block, referenced_ids: Collection[str]) -> bool:
    """Return whether `referenced_ids` has the ID of `block`, or of a later part of the same table."""
    if not isinstance(block, Table | Figure):
        return False
    pattern = re.escape(block.cross_reference_id) + r"(-\d+)?"
    return any(re.fullmatch(pattern, element_id) for element_id in referenced_ids)


def _format_omission_note(kinds: Sequence[str]) -> str:
    """Return the note for a section whose omitted blocks have `kinds`, each "table" or "figure"."""
    counts = (f"{count} more {kind}{'s' if count > 1 else ''}" for kind, count in Counter(kinds).items())
    return f"The web page has {' and '.join(counts)} in this section."


def _needs_page_breaks(block: Table | Figure) -> bool:
    if isinstance(block, Table):
        return len(block.rows) > _MAX_UNBROKEN_ROW_COUNT
    return len(block.charts) > _MAX_UNBROKEN_CHART_COUNT
