"""Renders blocks as HTML, Typst or Markdown with Jinja templates.

A format is identified by the extension of its templates: "html", "typ" or "md". Each has one escape function, which is
applied to every value that a template outputs. Templates dispatch on class names, with the `class_name` filter.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup, escape

from evalsite.dataset.selection import EVIDENCE_PAGE
from evalsite.report.blocks import Block, Figure, Finder, Text, to_plain_text
from evalsite.report.compose import Report
from evalsite.report.renderers.finder import encode_options
from evalsite.report.renderers.panels import PanelLayout, compute_panel_layout, split_confusion_label

_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_ANCHOR_TAG = re.compile("<a [^>]*>|</a>")
_WORD_SEGMENT = re.compile(r"[^_/.|-]{1,24}[_/.|-]*|[_/.|-]+")
_LONG_WORD = re.compile(r"\S{21,}")
_LONG_HEADER_WORD = re.compile(r"\S{9,}")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u202a-\u202e\u2066-\u2069]")
_MARKDOWN_SYNTAX = re.compile(
    r"[\\`*\[\]<>|~$&#@{}^]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|(?<=-)-|\A[-+=]|(?<=\d)[.)](?!\S)"
)


def _escape_html(text: str) -> str:
    # Quarto expands {{< shortcodes >}} even in raw HTML.
    return str(escape(text)).replace("{", "&#123;")


def _mark_as_html(markup: str) -> str:
    return Markup(markup.replace("{", "&#123;"))


def _escape_typst(text: str) -> str:
    """Escape `text` for the inside of a Typst string literal, where no markup applies."""
    return re.sub(r'["\\{\t\r\n]', lambda match: rf"\u{{{ord(match[0]):x}}}", text)


def _escape_markdown(text: str) -> str:
    return re.sub(r"\r\n|\r|\n", "<br>", _MARKDOWN_SYNTAX.sub(r"\\\g<0>", text))


_ESCAPE_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "html": _escape_html,
    "typ": _escape_typst,
    "md": _escape_markdown,
}


@cache
def get_template_environment(extension: str) -> jinja2.Environment:
    """Return the cached Jinja environment that escapes every value for `extension`: "html", "typ" or "md"."""

    def escape_value(value: Any) -> Markup:
        return (
            value
            if isinstance(value, Markup)
            else Markup(_ESCAPE_FUNCTIONS[extension](_UNPRINTABLE.sub("\ufffd", str(value))))
        )

    jinja_environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evalsite.report.renderers"),
        autoescape=True,
        finalize=jinja2.pass_eval_context(lambda _, value: escape_value(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja_environment.filters["class_name"] = lambda value: type(value).__name__
    jinja_environment.filters["isolate_direction"] = lambda text: (
        f"\u2068{text}\u2069" if _RIGHT_TO_LEFT.search(text) else text
    )
    jinja_environment.filters["split_long_words"] = _split_long_words
    jinja_environment.filters["split_confusion_label"] = split_confusion_label
    jinja_environment.filters["mark_as_html"] = _mark_as_html
    jinja_environment.tests["plain_word"] = lambda text: re.fullmatch(r"[\w.:-]+", text, re.ASCII)
    return jinja_environment


def load_macros(extension: str, site_url: str | None = None, figures: Mapping[str, str] | None = None) -> Any:
    """Return the template module for `extension`, with the macros `text(parts)` and `block(block)`.

    Links are relative unless `site_url` is given, as it is for output that is read outside the site. `figures` maps
    each chart name to its SVG markup, and each thumbnail path to its image URL.
    """

    def get_url(link: str) -> str:
        return (site_url or "") + (link if link.startswith(EVIDENCE_PAGE) else quote(link))

    def get_figure(name: str) -> str:
        return _mark_as_html((figures or {})[name])

    def get_layout(figure: Figure) -> PanelLayout:
        svgs = [(figures or {})[chart.name] for chart in figure.charts]
        return compute_panel_layout(figure.charts, svgs, has_links=extension == "html")

    def encode_finder(finder: Finder) -> str:
        texts = [_UNPRINTABLE.sub("\ufffd", option.text) for option in finder.options]
        return Markup(encode_options(texts, [get_url(option.link) for option in finder.options]))

    helpers = {
        "format_summary": _format_markdown_summary,
        "EVIDENCE_PAGE": EVIDENCE_PAGE,
        "get_url": get_url,
        "get_figure": get_figure,
        "get_layout": get_layout,
        "encode_finder": encode_finder,
    }
    return get_template_environment(extension).get_template(f"blocks.{extension}").make_module(helpers)


def _format_markdown_summary(caption: Text) -> str:
    """Return `caption` for a `<summary>` in Markdown. Only some readers parse Markdown there, so it uses entities."""
    return Markup(re.sub(r"[^\w ,'()%-]|_|(?<=-)-", lambda match: f"&#{ord(match[0])};", to_plain_text(caption)))


def _split_long_words(text: str, is_header: bool) -> list[str]:
    """Split `text` where a line may break within a long word: after a separator, or else every 24 characters.

    If `is_header`, shorter words count as long.
    """
    long_words = (_LONG_HEADER_WORD if is_header else _LONG_WORD).finditer(text)
    break_offsets = [
        word.start() + segment.end() for word in long_words for segment in list(_WORD_SEGMENT.finditer(word[0]))[:-1]
    ]
    return [text[start:stop] for start, stop in pairwise([0, *break_offsets, len(text)])]


def render_markdown_report(report: Report) -> str:
    """Return the content of report.md for `report`."""
    return (
        get_template_environment("md")
        .get_template("report.md")
        .render(report=report, markdown=load_macros("md", report.plan.site_url))
    )


def render_notebook_html(report: Report, blocks: Sequence[Block], figures: Mapping[str, str]) -> str:
    """Return `blocks` of `report` as an HTML fragment for a notebook, without links since there is no site.

    `figures` maps each chart name to its SVG markup.
    """
    template = get_template_environment("html").get_template("notebook.html")
    return _ANCHOR_TAG.sub(
        "", template.render(report=report, blocks=blocks, figures=figures, html=load_macros("html", figures=figures))
    )
