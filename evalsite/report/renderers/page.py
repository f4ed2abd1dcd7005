"""The HTML page of a report that has no project. In a project, Quarto writes this shell around the same blocks."""

from collections import Counter
from collections.abc import Mapping

from evalsite.report.blocks import Figure, Table, UserText
from evalsite.report.compose import Report
from evalsite.report.renderers.formats import get_template_environment, load_macros


def render_page(report: Report, figures: Mapping[str, str], build_id: str, has_pdf: bool) -> str:
    """Return index.html for `report`. `figures` is as for `load_macros`, and `has_pdf` adds a link to report.pdf."""
    count_by_kind, count_by_id = Counter[str](), Counter[str]()

    def assign_id(block: Table | Figure) -> str:
        """Return the element ID of `block`, the next in the page, as shortcodes.lua would assign it."""
        element_id = block.cross_reference_id
        count_by_id[element_id] += 1
        return element_id + (f"-{count_by_id[element_id]}" if count_by_id[element_id] > 1 else "")

    def assign_number(block: Table | Figure) -> int:
        """Return the number of `block`, the next in the page that is not folded, as Quarto would assign it."""
        count_by_kind[type(block).__name__] += 1
        return count_by_kind[type(block).__name__]

    return (
        get_template_environment("html")
        .get_template("page.html")
        .render(
            plan=report.plan,
            sections=[section for section in report.sections if section.blocks and not section.is_pdf_only],
            html=load_macros("html", figures=figures),
            UserText=UserText,
            assign_id=assign_id,
            assign_number=assign_number,
            build=build_id,
            has_pdf=has_pdf,
        )
    )
