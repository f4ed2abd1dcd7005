"""The parts of an HTML page that can hold data. It loads neither Arrow nor NumPy."""

import base64
import csv
import html
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote_to_bytes

_DATA_URI = re.compile(
    r"""(?<=")data:([^,"\s]*),([^"]*)|(?<=')data:([^,'\s]*),([^']*)|data:([\w/+.;=-]*),([^"'<>)\s]*)"""
)
_GENERATED_START = '<div class="evalsite">'
_REPORT_SCRIPT_START = '<script id="evalsite-script">'
_QUARTO_ELEMENT = re.compile(r"<(script|nav|style)\b.*?</\1>", re.DOTALL)
_INLINE_TAG = re.compile(r"</?(?:span|a|em|strong|b|i|code|bdi|wbr|sub|sup|del)\b[^<>]*>")
_DATA_ELEMENT = re.compile(r"<(?:pre|table|script|textarea|svg)\b")
_ITEM_ELEMENT = re.compile(r"<(?:li|dd|blockquote|br)\b")
# An email address, a separator without a space, an alphanumeric identifier, a long number, or an opening quote.
_DATA_TOKEN = re.compile(r"""\w@\w|[^\s\d][,;|]\w|\b(?=[\w-]{8})[\w-]*[a-z][_-]?\d|\d[\d -]{8,}\d|[“‘]|\s["']""")
MIN_QUOTED_ITEM_COUNT = 3  # fewer are quotations, not a copy
_MIN_PARAGRAPH_COUNT = 10


def extract_data_uris(text: str) -> Iterator[tuple[str, bytes]]:
    """Yield the media type and the decoded content of each data URI in `text`."""
    for match in _DATA_URI.finditer(text):
        media_type, payload = (group for group in match.groups() if group is not None)
        content = unquote_to_bytes(html.unescape(payload))
        with suppress(ValueError):
            yield media_type, base64.urlsafe_b64decode(content + b"==") if media_type.endswith("base64") else content


def remove_generated_blocks(markup: str) -> str:
    """Return a rendered page without evalsite's blocks."""
    authored, *blocks = markup.split(_GENERATED_START)
    for block in blocks:
        depth = 1
        for tag in re.finditer(r"<(/?)div\b[^<>]*>", block):
            depth += -1 if tag[1] else 1
            if depth == 0:
                authored += block[tag.end() :]
                break
    return authored


def remove_generated_markup(markup: str) -> str:
    """Return a rendered page without evalsite's blocks and without Quarto's scripts, styles and navigation."""

    def filter_element(element: re.Match[str]) -> str:
        is_generated = element[0].startswith(_REPORT_SCRIPT_START) or "quarto" in element[0]
        is_authored = element[1] == "script" and not is_generated and not element[0].endswith("></script>")
        return element[0] if is_authored else ""

    return _QUARTO_ELEMENT.sub(filter_element, remove_generated_blocks(markup))


def has_data_like_content(markup: str) -> bool:
    """Return whether `markup` has more than a few plain paragraphs, for which no render rereads its inputs."""
    counts = len(_ITEM_ELEMENT.findall(markup)), len(_DATA_TOKEN.findall(strip_tags(markup)))
    is_long = len(re.findall(r"<p>(?!\s*</p>)", markup)) >= _MIN_PARAGRAPH_COUNT
    return is_long or bool(_DATA_ELEMENT.search(markup)) or max(counts) >= MIN_QUOTED_ITEM_COUNT


def strip_tags(markup: str) -> str:
    """Return the text of `markup`, with a line break for each tag that is not inline."""
    return html.unescape(re.sub(r"<[^<>]*>", "\n", _INLINE_TAG.sub("", markup)))


def extract_data_blocks(markup: str) -> Iterator[str]:
    """Yield the text of each code block and script in `markup`, and each table as CSV."""
    for element, content in re.findall(r"<(pre|textarea|script|table)\b[^<>]*>(.*?)</\1>", markup, re.DOTALL | re.I):
        if element.lower() == "table":
            rows = (re.split(r"(?i)<t[dh]\b[^<>]*>", row)[1:] for row in re.split(r"(?i)<tr\b", content)[1:])
            stream = io.StringIO()
            csv.writer(stream, quoting=csv.QUOTE_ALL).writerows([strip_tags(c).strip() for c in row] for row in rows)
            yield stream.getvalue()
        else:
            yield content if element.lower() == "script" else html.unescape(re.sub(r"<[^<>]*>", "", content))
