"""Converts the SVG of a chart to a plot area without a fixed size, for the web page and the PDF.

Its coordinates are percentages, so bars, cells and lines stretch. Text and other anchored elements only translate.
plotting/svg.py describes the attributes that this module reads. Lengths are in chart units: a tenth of the font size.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

_BOX_ATTRIBUTES = ("x", "y", "width", "height")
_NUMBER = re.compile(r"-?[\d.]+")

RelativeLength = tuple[float, float]  # a percentage of the plot area, plus a length


@dataclass(frozen=True)
class PlotArea:
    """The axes of a chart, without its title and row labels."""

    markup: str  # SVG elements, which may extend into the margins
    margins: tuple[float, ...]  # left, top, right, bottom
    min_size: tuple[float, ...]  # width, height
    links: list[tuple[str, list[RelativeLength]]]  # (href, [x, y, width, height]), since Typst ignores SVG links
    truncated_texts: dict[str, str]  # the full text, by the text that is displayed


def convert_to_plot_area(svg: str, has_links: bool) -> PlotArea:
    """Return the plot area of the chart `svg`. Its markup has `<a>` elements only if `has_links`."""
    root = fromstring(svg)
    for node in root.iter():
        node.tag = node.tag.rpartition("}")[2]
    axes = _Axes(*_parse_numbers(root.attrib["data-axes"]))
    plot = [element for element in root if element.get("class") != "frame"]
    links = [(link.attrib["href"], axes.get_link_box(link)) for link in plot if link.tag == "a"]
    for link in () if has_links else root.iter("a"):
        link.tag, link.attrib = "g", {key: value for key, value in link.items() if key == "data-anchor"}
    texts = (text for element in plot for text in element.iter("text"))
    truncated_texts = {text.text or "": title for text in texts if (title := text.findtext("title"))}
    converted = Element("g")
    converted.extend(result for element in plot for result in axes.convert_element(element))
    margins, min_size = (tuple(_parse_numbers(root.attrib[key])) for key in ("data-margins", "data-min-size"))
    return PlotArea(tostring(converted, "unicode"), margins, min_size, links, truncated_texts)


def _parse_numbers(text: str) -> list[float]:
    return list(map(float, _NUMBER.findall(text)))


def _format_percentages(names: tuple[str, ...], *values: float) -> dict[str, str]:
    return {name: f"{round(value, 2) + 0:g}%" for name, value in zip(names, values, strict=True)}


@dataclass(frozen=True)
class _Axes:
    """The box of the axes in the chart's SVG."""

    left: float
    top: float
    width: float
    height: float

    def to_percentages(self, x: float, y: float) -> tuple[float, float]:
        return 100 * (x - self.left) / self.width, 100 * (y - self.top) / self.height

    def get_link_box(self, link: Element) -> list[RelativeLength]:
        x, y, width, height = (float(link[0].attrib[name]) for name in _BOX_ATTRIBUTES)
        if anchor := _parse_numbers(link.get("data-anchor", "")):
            left, top = self.to_percentages(*anchor)
            box = [(left, x - anchor[0]), (top, y - anchor[1]), (0, width), (0, height)]
        else:
            box = [(percentage, 0) for percentage in self._convert_box(x, y, width, height)]
        return [(round(percentage, 2), round(length, 2)) for percentage, length in box]

    def convert_element(self, element: Element) -> Iterator[Element]:
        """Yield the elements that replace `element`, which may be modified."""
        if anchor := _parse_numbers(element.attrib.pop("data-anchor", "")):
            viewport = Element(
                "svg", _format_percentages(("x", "y"), *self.to_percentages(*anchor)), overflow="visible"
            )
            SubElement(viewport, "g", transform=f"translate({-anchor[0]:g} {-anchor[1]:g})").append(element)
            yield viewport
        elif element.tag == "path":
            yield from self._convert_path(element)
        else:  # the link of a cell, whose text keeps its distance from the centre
            rectangle, text = element
            x, y, width, height = (float(rectangle.attrib[name]) for name in _BOX_ATTRIBUTES)
            rectangle.attrib |= _format_percentages(_BOX_ATTRIBUTES, *self._convert_box(x, y, width, height))
            text.set("dy", f"{float(text.attrib['y']) - y - height / 2:.1f}")
            text.attrib |= _format_percentages(("x", "y"), *self.to_percentages(x + width / 2, y + height / 2))
            yield element

    def _convert_box(self, x: float, y: float, width: float, height: float) -> tuple[float, ...]:
        return *self.to_percentages(x, y), 100 * width / self.width, 100 * height / self.height

    def _convert_path(self, path: Element) -> Iterator[Element]:
        """Yield a rectangle for a filled `path`, or else its segments, since path data cannot have percentages."""
        for subpath in path.attrib.pop("d", "").split("M")[1:]:
            numbers = _parse_numbers(subpath)
            xs, ys = numbers[::2], numbers[1::2]
            if path.get("fill") != "none":
                box = self._convert_box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))
                yield Element("rect", _format_percentages(_BOX_ATTRIBUTES, *box) | path.attrib)
            elif "stroke" in path.attrib:
                for start, end in pairwise(map(self.to_percentages, xs, ys)):
                    yield Element("line", _format_percentages(("x1", "y1", "x2", "y2"), *start, *end) | path.attrib)
