"""The links and claims in an HTML page or SVG figure. It loads neither Arrow nor NumPy."""

import posixpath
from dataclasses import dataclass
from html.parser import HTMLParser

from evalsite.dataset.selection import EVIDENCE_PAGE

NOT_FOUND_PAGE = "404.html"


@dataclass
class PageElement:
    """A link, or another element with `data-claim`."""

    tag: str
    attributes: dict[str, str]
    text: str = ""


class ParsedPage(HTMLParser):
    """The links and the other elements with `data-claim` in `markup`, the content of the site's file `path`."""

    def __init__(self, path: str, markup: str) -> None:
        super().__init__()
        self.path, self.has_build_id = path, False
        self.elements: list[PageElement] = []
        self._open_elements: list[PageElement] = []
        self.feed(markup)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Open an element for `tag` if it is a link or `attrs` name a claim."""
        attributes = {name: value or "" for name, value in reversed(attrs)}  # a browser uses the first of duplicates
        self.has_build_id |= tag == "meta" and attributes.get("name") == "evalsite-build"
        if tag == "a" or "data-claim" in attributes:
            self.elements.append(PageElement(tag, attributes))
            self._open_elements.append(self.elements[-1])

    def handle_endtag(self, tag: str) -> None:
        """Close the open elements of type `tag`."""
        self._open_elements = [element for element in self._open_elements if element.tag != tag]

    def handle_data(self, data: str) -> None:
        """Append `data` to the text of each open element."""
        for element in self._open_elements:
            element.text += data


def is_verified_page(path: str) -> bool:
    """Return whether the site's file `path` is a page or figure whose numbers are verified."""
    return path.lower().endswith((".html", ".htm", ".svg")) and path != EVIDENCE_PAGE and not path.startswith(".")


def get_explorer_fragment(page_path: str, url: str) -> str | None:
    """Return the fragment of `url`, a link in the file `page_path`, or None if it does not point to the explorer."""
    target, _, fragment = url.partition("#")
    # A host serves the 404 page at any path, so Quarto starts its links with the site's absolute path.
    if page_path == NOT_FOUND_PAGE and target.startswith("/") and not target.startswith("//"):
        return fragment if target.endswith(f"/{EVIDENCE_PAGE}") else None
    is_explorer = posixpath.normpath(posixpath.join(posixpath.dirname(page_path), target)) == EVIDENCE_PAGE
    return fragment if is_explorer else None
