"""The report's document model: inline elements, blocks and sections.

Every string in it is plain text. Only the renderers produce markup, and they escape every value.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from string import Formatter
from typing import Literal

from evalsite.measures.claims import Claim
from evalsite.plotting.charts import Chart
from evalsite.utils.formatting import escape_control_characters


@dataclass(frozen=True)
class UserText:
    """User-supplied text, which the renderers isolate from the writing direction of the surrounding text."""

    text: str
    style: Literal["plain", "strong", "marked", "code"] = "plain"
    colour: str | None = None  # set if `text` is the title of a system


@dataclass(frozen=True)
class Hyperlink:
    """A link with the label `text`. Its target, `link`, is relative to the site directory."""

    text: str
    link: str
    count: int | None = None  # the number of rows that `link` selects, if it opens the evidence page


@dataclass(frozen=True)
class Strong:
    """Bold text."""

    text: str


@dataclass(frozen=True)
class Aside:
    """Secondary text, rendered as a smaller second line of a table cell."""

    parts: "Text"


@dataclass(frozen=True)
class Thumbnail:
    """The image of an item, in a table cell."""

    path: str  # relative to the site directory
    text: str  # the alt text


Inline = str | Claim | UserText | Hyperlink | Strong | Aside | Thumbnail
Text = tuple[Inline, ...]


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of inline elements."""

    text: Text


@dataclass(frozen=True)
class Bullets:
    """An unordered list."""

    entries: Sequence[Text]


@dataclass(frozen=True)
class ColumnHeader:
    """The header of a table column.

    Text columns precede numeric columns and have a `width`, as a multiple of the width of a numeric column.
    """

    text: Text
    width: float | None = None

    @property
    def title(self) -> str:
        """The plain-text label for a cell that is displayed without its header, as on a narrow screen.

        An `Aside` is kept only after a leading user-supplied name, where it distinguishes the columns of one system.
        """
        return to_plain_text(
            self.text
            if isinstance(self.text[0], UserText)
            else [part for part in self.text if not isinstance(part, Aside)]
        )


@dataclass(frozen=True, kw_only=True)
class Table:
    """A table with a header for each column in `head`. The first cell of each row is its row header."""

    name: str  # the shortcode argument; the tables that a wide table is split into share it
    caption: Text
    head: Sequence[ColumnHeader]
    rows: Sequence[Sequence[Text]]
    note: Text = ()
    is_collapsed: bool = False  # unless cited or placed by name: folded and unnumbered, and omitted from the PDF
    is_sortable: bool = False  # in HTML, by the value of each cell's first claim, or else by its text

    @property
    def text_widths(self) -> list[float]:
        """The relative widths of the text columns."""
        return [header.width for header in self.head if header.width]

    @property
    def cross_reference_id(self) -> str:
        """The ID by which prose cites this table."""
        return format_cross_reference_id("tbl", self.name)


@dataclass(frozen=True)
class Figure:
    """One or more charts with one caption. `name` is the shortcode argument."""

    name: str
    caption: Text
    charts: Sequence[Chart]
    note: Text = ()
    is_collapsed: bool = False  # as for `Table`

    @property
    def cross_reference_id(self) -> str:
        """The ID by which prose cites this figure."""
        return format_cross_reference_id("fig", self.name)


@dataclass(frozen=True)
class Finder:
    """A search box, labelled `prompt`, that finds one of `options` by any part of its text. Only in the web page."""

    prompt: str
    options: Sequence[Hyperlink]


Block = Paragraph | Bullets | Table | Figure | Finder


@dataclass(frozen=True)
class Section:
    """A titled sequence of blocks. `name` is the shortcode argument."""

    name: str
    title: str
    blocks: Sequence[Block]
    is_pdf_only: bool = False  # omitted from the web page and report.md


def format_cross_reference_id(prefix: str, name: str) -> str:
    """Return `name` after `prefix`, with a hyphen for each character that Typst labels disallow."""
    return f"{prefix}-" + re.sub(r"%[0-9A-F]{2}|[^\w.-]", "-", name)


def make_column_header(title: Inline | Text, width: float | None = None) -> ColumnHeader:
    """Return the header with `title`. Pass a relative `width` for a text column, and none for a numeric column."""
    return ColumnHeader(title if isinstance(title, tuple) else (title,), width)


def iter_claim_ids(block: Block) -> Iterator[str]:
    """Yield the ID of each claim that `block` displays, including duplicates."""
    match block:
        case Paragraph():
            texts = [block.text]
        case Bullets():
            texts = list(block.entries)
        case Table():
            texts = [block.caption, block.note, *(header.text for header in block.head)]
            texts += [cell for row in block.rows for cell in row]
        case Figure():
            texts = [block.caption, block.note]
            yield from (mark.claim_id for chart in block.charts for mark in chart.marks if mark.claim_id)
        case Finder():
            texts = []
    for text in texts:
        yield from _iter_text_claim_ids(text)


def _iter_text_claim_ids(text: Text) -> Iterator[str]:
    for part in text:
        if isinstance(part, Claim):
            yield part.id
        elif isinstance(part, Aside):
            yield from _iter_text_claim_ids(part.parts)


def to_plain_text(text: Iterable[Inline]) -> str:
    """Return `text` without markup or control characters, with each `Aside` in parentheses."""

    def format_part(part: Inline) -> str:
        if isinstance(part, Aside):
            return f" ({to_plain_text(part.parts)})"
        return part if isinstance(part, str) else escape_control_characters(part.text)

    return "".join(map(format_part, text))


def format_text(template: str, *values: Inline | Text) -> Text:
    """Return `template` with each `{}` replaced by the next of `values`.

    Pass user-supplied text only in `values`, since braces in `template` are parsed as placeholders.
    """
    parts: list[Inline] = []
    remaining_values = iter(values)
    for literal, field, _, _ in Formatter().parse(template):
        parts += [literal] if literal else []
        if field is not None:
            value = next(remaining_values)
            parts += value if isinstance(value, tuple) else [value]
    return tuple(parts)


def format_aside(template: str, *values: Inline | Text) -> Aside:
    """Return an `Aside` of `template` with each `{}` replaced by the next of `values`."""
    return Aside(format_text(template, *values))


def join_texts(texts: Iterable[Text], separator: Text) -> Text:
    """Concatenate `texts`, with `separator` between them."""
    return tuple(part for index, text in enumerate(texts) for part in (separator + text if index else text))


def join_with_and(texts: Iterable[Text]) -> Text:
    """Join `texts` in the form "a, b and c". `texts` must not be empty."""
    *leading, last = texts
    return (*join_texts(leading, (", ",)), " and ", *last) if leading else last
