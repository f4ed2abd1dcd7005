"""Measurements of the text in a PDF or a page."""

import subprocess
from itertools import combinations
from typing import NamedTuple
from xml.etree import ElementTree

# Lists each text of a chart that leaves its figure, is smaller than 11 px or overlaps another. Heat maps may scroll.
FIND_CHART_DEFECTS_SCRIPT = """() => [...document.querySelectorAll(".panels")].flatMap((panels) => {
  const texts = [...panels.querySelectorAll("text, bdi")].filter((node) => node.checkVisibility()).map((node) => {
    const range = document.createRange();
    range.selectNodeContents(node);
    const matrix = node.getScreenCTM?.() ?? new DOMMatrix();
    const size = parseFloat(getComputedStyle(node).fontSize) * Math.hypot(matrix.a, matrix.b);
    return { node, size, isSlanted: Math.abs(matrix.a * matrix.b) > 0.01, box: range.getBoundingClientRect() };
  });
  const outer = panels.getBoundingClientRect();
  return texts.flatMap(({ node, size, isSlanted, box }, index) => {
    const scroller = node.closest(".matrix");
    const right = Math.max(outer.right, outer.left + (scroller?.scrollWidth ?? 0));
    const overflow = Math.max(outer.left - box.left, box.right - right, outer.top - box.top, box.bottom - outer.bottom);
    const overlapping = texts.slice(index + 1).find((other) => !isSlanted && !other.isSlanted
      && Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left) > 2
      && Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top) > 4);
    const isSmall = size < 11 && !node.closest(".dense");
    const defects = [overflow > 2 && "outside", isSmall && "small", overlapping?.node.textContent];
    return defects.filter(Boolean).map((defect) => [node.textContent, defect]);
  });
})"""


class Word(NamedTuple):
    text: str
    left: float
    top: float
    right: float
    bottom: float


def read_pdf_words(path):
    """Return the list of words on each page of the PDF at `path`."""
    markup = subprocess.run(["pdftotext", "-bbox", path, "-"], capture_output=True, check=True).stdout
    return [
        [Word(word.text, *(float(word.get(key)) for key in ("xMin", "yMin", "xMax", "yMax"))) for word in page]
        for page in ElementTree.fromstring(markup).iterfind(".//{*}page")
    ]


def find_overlapping_words(words):
    """Return the pairs of `words` that overlap by half a line. Poppler splits slanted text into short fragments."""
    return [
        (first.text, second.text)
        for first, second in combinations([word for word in words if len(word.text) > 3], 2)
        if min(first.right, second.right) - max(first.left, second.left) > 1
        and min(first.bottom, second.bottom) - max(first.top, second.top) > (first.bottom - first.top) / 2
    ]
