"""Verification of each number in an HTML page or SVG figure against the claim that it refers to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import parse_qsl

from evalsite.artifacts.tables import CLAIMS_JSON
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import ID_COLUMN, CategoricalColumn, TagsColumn
from evalsite.dataset.selection import ALL_ITEMS, ALL_TAGS_PREFIX, VIEW_STATE_KEYS, Selection
from evalsite.errors import EvalsiteError, Problem
from evalsite.measures.claims import Claim
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import NUMBER_PATTERN
from evalsite.verification.markup import PageElement, ParsedPage, get_explorer_fragment

_DISPLAYED_NUMBER = re.compile(r"[+−-]?[\d.,]*\d(%| points)?")


class PageVerifier:
    """Verifies the pages of a site of `format_version` against its `items` and its recomputed `claims`, by ID."""

    def __init__(self, items: AlignedItems, claims: Mapping[str, Claim], format_version: int) -> None:
        self._items, self._claims, self._format_version = items, claims, format_version
        self._claimed_texts = {(_get_selection_key(claim.linked_selection), claim.text) for claim in claims.values()}

    def find_problems(self, page: ParsedPage) -> Iterator[Problem]:
        """Yield a problem for each element of `page` whose link, count or text is incorrect."""
        return filter(None, (self.verify_element(page.path, element) for element in page.elements))

    def verify_element(self, path: str, element: PageElement) -> Problem | None:
        """Return the problem of `element`, which is in the site's file `path`, or None if it is correct."""
        claim_id, count = element.attributes.get("data-claim"), element.attributes.get("data-count")
        url, text = element.attributes.get("href", ""), " ".join(element.text.split())
        fragment = get_explorer_fragment(path, url)
        if fragment is None:
            if claim_id is None and count is None:
                return None
            cause = f"shows {quote_value(text)}, which has no link to the evidence page and cannot be verified"
            return Problem(cause, file=path, code="invalid_link")
        selection, query = _parse_selection(fragment), quote_value(fragment)
        for key, values in selection.terms:
            is_bound = key in self._items.bound_keys and all(re.match(NUMBER_PATTERN, value) for value in values)
            is_tags = isinstance(self._items.columns.get(key.removeprefix(ALL_TAGS_PREFIX)), TagsColumn)
            if key not in self._items.columns and not is_bound and not is_tags:
                return Problem(
                    f"the link {query} names the unknown column {quote_value(key)}", file=path, code="invalid_link"
                )
        if _is_authored(path, element):
            return self._verify_authored_number(path, fragment, text)
        if count is not None and count != str(item_count := self._items.count(selection)):
            return Problem(
                f"the link {query} selects {item_count} items, but has data-count={count}",
                file=path,
                code="link_count_mismatch",
            )
        selection_and_text = (_get_selection_key(selection), text)
        if claim_id is not None:
            claim = self._claims.get(claim_id)
            is_valid = (
                claim is not None and (_get_selection_key(claim.linked_selection), claim.text) == selection_and_text
            )
        elif count is not None and re.search("[#&]_(by|sort)=", url):  # the text is a system's name or a group count
            is_valid = True
        else:
            # The figures of format 1 have no claim IDs, so any claim with the same selection and text is accepted.
            is_format_1_claim = self._format_version == 1 and selection_and_text in self._claimed_texts
            is_valid = is_format_1_claim or not re.search(r"\d", text)
        if is_valid:
            return None
        cause = f"shows {quote_value(text)} for {query}, which matches no claim in {CLAIMS_JSON}"
        return Problem(cause, file=path, code="page_value_mismatch")

    def find_unknown_name(self, path: str, element: PageElement) -> Problem | None:
        """Return a problem if an author wrote `element`, and its link has an unknown column or value.

        Only a render checks the values: such a link states no wrong number, and stored sites may have one.
        """
        fragment = get_explorer_fragment(path, element.attributes.get("href", ""))
        try:
            if fragment is not None and _is_authored(path, element):
                self._validate_link(
                    _parse_selection(fragment), parse_qsl(fragment), f"the link {quote_value(fragment)}"
                )
        except EvalsiteError as error:
            return Problem(error.problems[0].cause, error.problems[0].remedy, path, code="invalid_link")
        return None

    def _verify_authored_number(self, path: str, fragment: str, text: str) -> Problem | None:
        """Return a problem if `text` is a number, but neither a value in `fragment`, its item count nor a claim."""
        selection, description = _parse_selection(fragment), f"the link {quote_value(fragment)}"
        parameters = parse_qsl(fragment)
        item_count = self._items.count(selection)
        if (
            not _DISPLAYED_NUMBER.fullmatch(text)
            or text.replace(",", "") == str(item_count)
            or any(text == value for _, value in parameters)
            or (_get_selection_key(selection), text) in self._claimed_texts
        ):
            return None
        cause = f"shows {quote_value(text)} for {description}, which selects {item_count} items and matches no claim"
        return Problem(cause, "Use a claim shortcode, or words as the link's text.", path, code="page_value_mismatch")

    def _validate_link(self, selection: Selection, parameters: Sequence[tuple[str, str]], description: str) -> None:
        """Raise `EvalsiteError` if `selection` or the view in `parameters` names an unknown column or value."""
        items = self._items
        items.validate_selection(selection, description)
        for key, value in parameters:
            if key in ("_by", "_sort") and value not in items.columns and value.removeprefix("-") not in items.columns:
                items.validate_selection(ALL_ITEMS.filter(value.removeprefix("-"), ""), description)
            column = ID_COLUMN if key == "_item" else key
            is_text = column in items.columns and not isinstance(items.columns[column], CategoricalColumn)
            if is_text and not items.count(ALL_ITEMS.filter(column, value)):
                cause = f"{description} has the value {quote_value(value)}, which does not occur in column "
                remedy = "Copy the address from the evidence page."
                raise EvalsiteError(Problem(cause + quote_value(column), remedy, code="invalid_link"))


def _is_authored(path: str, element: PageElement) -> bool:
    return not path.endswith(".svg") and element.attributes.keys().isdisjoint(("data-claim", "data-count"))


def _parse_selection(fragment: str) -> Selection:
    parameters = parse_qsl(fragment, keep_blank_values=True)
    return Selection.from_pairs((key, value) for key, value in parameters if key not in VIEW_STATE_KEYS)


def _get_selection_key(selection: Selection) -> frozenset[tuple[str, frozenset[str]]]:
    """Return a hashable form of `selection` that ignores the order of its terms and values."""
    return frozenset((column, frozenset(values)) for column, values in selection.terms)
