"""Formats a result's summary, checks and labels for a notebook or `print`, without links, since there is no site."""

from collections.abc import Iterator

from evalsite.report.blocks import Block, Bullets, Figure, Finder, Paragraph, Table, to_plain_text
from evalsite.report.compose import Report
from evalsite.report.renderers.formats import render_notebook_html

_DISPLAYED_SECTIONS = ("summary", "checks", "labels")
_OMITTED_BLOCK_PREFIXES = ("difference", "mistakes")


def _select_blocks(report: Report) -> list[Block]:
    blocks = (block for section in report.sections if section.name in _DISPLAYED_SECTIONS for block in section.blocks)
    return [
        block
        for block in blocks
        if not isinstance(block, Finder) and not getattr(block, "name", "").startswith(_OMITTED_BLOCK_PREFIXES)
    ]


def format_result_html(report: Report) -> str:
    """Return the displayed part of `report` as HTML, with its charts as inline SVG."""
    from evalsite.plotting.svg import render_svg

    blocks = [
        block for block in _select_blocks(report) if not (isinstance(block, Table | Figure) and block.is_collapsed)
    ]
    charts = (chart for block in blocks if isinstance(block, Figure) for chart in block.charts)
    return render_notebook_html(report, blocks, {chart.name: render_svg(chart) for chart in charts})


def format_result_text(report: Report) -> str:
    """Return the displayed part of `report` as plain text. Figures are omitted, since a table has their numbers."""
    texts = ("\n".join(_iter_lines(block)) for block in _select_blocks(report) if not isinstance(block, Figure))
    return "\n\n".join([*texts, report.signature])


def _iter_lines(block: Block) -> Iterator[str]:
    match block:
        case Paragraph():
            yield to_plain_text(block.text)
        case Bullets():
            yield from (f"- {to_plain_text(entry)}" for entry in block.entries)
        case Table():
            yield to_plain_text(block.caption)
            if block.note:
                yield to_plain_text(block.note)
            rows = [
                [to_plain_text(heading.text) for heading in block.head],
                *(list(map(to_plain_text, row)) for row in block.rows),
            ]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            justifiers = [str.ljust if heading.width else str.rjust for heading in block.head]
            for row in rows:
                cells = (justify(cell, width) for justify, cell, width in zip(justifiers, row, widths, strict=True))
                yield "  ".join(cells).rstrip()
