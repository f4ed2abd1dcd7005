"""Render a chart as a compact SVG element, for inlining or saving, in which each annotation is a link.

So that a page can stretch the axes, the root has their box, margins and minimum size as data attributes. An element
that must keep its size has `data-anchor`, the point with which it moves. The class "frame" marks the background, the
title and the row labels, which a page replaces.
"""

import io
import re
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from evalsite.plotting.canvas import ALIGNMENT_FRACTIONS, FRAME_ID, Canvas, PositionedLink
from evalsite.plotting.charts import TEXT_COLOUR, Chart
from evalsite.plotting.drawing import draw_chart
from evalsite.plotting.style import apply_chart_style
from evalsite.plotting.text_layout import FONT_SIZE, sanitize_text

_FONT_FAMILY = "system-ui, -apple-system, 'Segoe UI', Roboto, 'Noto Sans', 'DejaVu Sans', sans-serif"
_ALLOWED_ATTRIBUTES = (
    "x",
    "y",
    "d",
    "transform",
    "fill",
    "fill-opacity",
    "stroke",
    "stroke-width",
    "text-anchor",
    "font-size",
    "font-weight",
)
_TEXT_ANCHOR_BY_ALIGNMENT = {"left": "start", "center": "middle", "right": "end"}
_BASELINE_OFFSET = 0.38 * FONT_SIZE  # from the vertical centre of a digit to its baseline
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"


def render_svg(chart: Chart) -> str:
    """Return the markup of `chart` as one `<svg>` element."""
    buffer = io.BytesIO()
    with apply_chart_style():
        canvas = draw_chart(chart)
        canvas.figure.savefig(buffer, format="svg")
    attributes = {
        "xmlns": "http://www.w3.org/2000/svg",
        "width": f"{canvas.width}pt",
        "height": f"{canvas.height}pt",
        "viewBox": f"0 0 {canvas.width} {canvas.height}",
        "data-axes": _format_numbers(*canvas.axes_box),
        "data-margins": _format_numbers(*canvas.margins),
        "data-min-size": _format_numbers(*canvas.min_axes_size),
        "font-family": _FONT_FAMILY,
        "font-size": str(FONT_SIZE),
        "fill": TEXT_COLOUR,
        "role": "group",
        "aria-label": sanitize_text(chart.description),
    }
    root, matplotlib_root = Element("svg", attributes), fromstring(buffer.getvalue())
    path_by_href = {f"#{path.get('id')}": path for path in matplotlib_root.iterfind(".//{*}defs/{*}path")}
    root.extend(_flatten_group(matplotlib_root, path_by_href, canvas))
    for text in root.iterfind("text"):
        text.set("data-anchor", _get_text_anchor(text, canvas))
    root.extend(map(_create_link_element, canvas.links))
    return tostring(root, "unicode")


def _format_numbers(*numbers: float) -> str:
    return " ".join(f"{round(number, 2):g}" for number in numbers)


def _get_text_anchor(text: Element, canvas: Canvas) -> str:
    """Return the point of the axes that is nearest to `text`."""
    position = f"{text.get('x')} {text.get('y')}" if "x" in text.attrib else text.attrib["transform"]
    x, y = map(float, re.findall(r"-?[\d.]+", position)[:2])
    left, top, width, height = canvas.axes_box
    return _format_numbers(min(max(x, left), left + width), min(max(y, top), top + height))


def _flatten_group(group: Element, path_by_href: Mapping[str, Element], canvas: Canvas) -> Iterator[Element]:
    """Yield the paths and texts in `group`, with each `<use>` resolved through `path_by_href`.

    Only the groups that `canvas` marked are kept. IDs are dropped, since they would collide between charts.
    """
    for element in group:
        tag = element.tag.rpartition("}")[2]
        if tag == "g":
            children = list(_flatten_group(element, path_by_href, canvas))
            yield from _regroup_elements(children, element.get("id", ""), canvas)
        elif tag == "use":  # a marker of a line chart
            attributes = {
                "d": path_by_href[element.attrib[_XLINK_HREF]].attrib["d"],
                "style": element.get("style", ""),
                "transform": f"translate({element.get('x')} {element.get('y')})",
            }
            marker = _create_minified_element("path", attributes)
            marker.set("data-anchor", _format_numbers(float(element.attrib["x"]), float(element.attrib["y"])))
            yield marker
        elif tag in ("path", "text"):
            yield _create_minified_element(tag, element.attrib, element.text)


def _regroup_elements(elements: list[Element], group_id: str, canvas: Canvas) -> list[Element]:
    """Return `elements`, in one group if `group_id` is that of the frame or of an anchored artist of `canvas`."""
    anchor = canvas.anchor_by_id.get(group_id)
    if not anchor and group_id != FRAME_ID:
        return elements
    group = Element("g", {"data-anchor": _format_numbers(*anchor.position)} if anchor else {"class": FRAME_ID})
    group.extend(elements)
    if anchor and anchor.tooltip:
        SubElement(elements[0], "title").text = anchor.tooltip
    return [group]


def _create_minified_element(tag: str, attributes: Mapping[str, str], text: str | None = None) -> Element:
    """Expand `style` into attributes, and keep those in `_ALLOWED_ATTRIBUTES` that are not redundant."""
    declarations = (declaration.partition(":") for declaration in attributes.get("style", "").split(";"))
    merged = dict(attributes) | {name.strip(): value.strip() for name, _, value in declarations}
    if merged.get("fill") == TEXT_COLOUR:  # inherited from the root element
        del merged["fill"]
    if font_size := re.search(r"([\d.]+)px", merged.pop("font-size", "") or merged.get("font", "")):
        merged |= {} if float(font_size[1]) == FONT_SIZE else {"font-size": font_size[1]}
    if merged.get("transform", "").startswith("rotate(-0 "):
        del merged["transform"]
    element = Element(tag, {name: _minify_value(merged[name]) for name in _ALLOWED_ATTRIBUTES if name in merged})
    element.text = text
    return element


def _minify_value(value: str) -> str:
    """Collapse the whitespace in `value`, and truncate its numbers to two decimal places."""
    return re.sub(r"(\.\d\d)\d+", r"\1", " ".join(value.split()))


def _create_link_element(link: PositionedLink) -> Element:
    """Return an `<a>` with the clickable box and the text of `link`.

    The text bypasses matplotlib, whose text layout would take most of the time for a heat map.
    """
    mark = link.mark
    attributes = {
        "href": mark.link,
        "data-count": str(mark.count),
        "data-claim": mark.claim_id,
        "aria-label": f"{mark.text}: {link.description}",
    }
    element = Element("a", attributes | ({"data-anchor": _format_numbers(*link.anchor)} if link.anchor else {}))
    box = {
        name: f"{length:.1f}" for name, length in zip(("x", "y", "width", "height"), link.clickable_box, strict=True)
    }
    SubElement(element, "rect", box | {"fill-opacity": "0"})
    left, top, width, height = link.clickable_box
    text_attributes = {
        "x": f"{left + width * ALIGNMENT_FRACTIONS[link.alignment]:.2f}",
        "y": f"{top + height / 2 + _BASELINE_OFFSET:.2f}",
        "fill": link.colour,
        "text-anchor": _TEXT_ANCHOR_BY_ALIGNMENT[link.alignment],
    }
    element.append(_create_minified_element("text", text_attributes, mark.text))
    return element
