"""Measure, truncate and wrap user-supplied text to fit a chart. All widths are in points."""

import re
import unicodedata
from collections.abc import Sequence
from os.path import commonprefix

from evalsite.plotting.charts import CONFUSION_SEPARATOR

FONT_SIZE = 10  # in points
DENSE_FONT_FACTOR = 0.85  # for the labels of a heat map without annotations
# Estimated character widths, as fractions of FONT_SIZE.
_NARROW_WIDTH, _DEFAULT_WIDTH, _UPPERCASE_WIDTH, _FULL_WIDTH = 0.37, 0.64, 0.72, 1.0
_MIN_CHARACTER_WIDTH = 3  # in points; bounds the number of characters that can fit a width
_CONTEXT_LENGTH = 5  # characters of a common prefix that are kept before the first difference
_WORD_SEPARATORS = " _-/,…"
# Width limits, as multiples of the `line_width` of `wrap_labels`.
_CONFUSION_LINE_FACTOR = 1.2  # for each line of an "expected → predicted" label
_TWO_LINE_FACTOR = 1.8  # for a label before it is wrapped


def sanitize_text(text: str) -> str:
    """Collapse the whitespace in `text` to single spaces, and replace the characters that XML forbids with U+FFFD."""
    return re.sub("[\x00-\x1f\ufffe\uffff]", "\ufffd", " ".join(text.split()))


def estimate_text_width(text: str) -> float:
    """Return an upper estimate of the width of `text`. The exact width depends on the viewer's fonts."""
    return FONT_SIZE * sum(map(_estimate_character_width, text))


def _estimate_character_width(character: str) -> float:
    if character in " .,:;'!|ijl()[]frt":
        return _NARROW_WIDTH
    if character in "mwMW@%" or unicodedata.east_asian_width(character) in "WF":
        return _FULL_WIDTH
    return _UPPERCASE_WIDTH if character.isupper() else _DEFAULT_WIDTH


def estimate_max_width(texts: Sequence[str]) -> float:
    """Return the estimated width of the widest line in `texts`, or 0 if `texts` is empty."""
    return max((estimate_text_width(line) for text in texts for line in text.split("\n")), default=0)


def truncate_text(text: str, max_width: float) -> str:
    """Fit `text` into `max_width` by replacing its middle with an ellipsis, since long names often differ at an end."""
    truncated, kept_length = text, min(len(text), int(max_width / _MIN_CHARACTER_WIDTH))
    while estimate_text_width(truncated) > max_width and kept_length > 1:
        kept_length -= 1
        suffix_length = kept_length // 3
        truncated = f"{text[: kept_length - suffix_length]}…{text[len(text) - suffix_length :]}"
    return truncated


def truncate_labels(labels: Sequence[str], max_width: float) -> list[str]:
    """Truncate each of `labels` to `max_width`. Labels that would become equal lose their common prefix instead."""
    truncated_labels = [truncate_text(label, max_width) for label in labels]

    def resolve_collision(label: str, truncated: str) -> str:
        colliding_labels = [
            other
            for other, other_truncated in zip(labels, truncated_labels, strict=True)
            if other_truncated == truncated and other != label
        ]
        prefix_length = max((len(commonprefix([label, other])) for other in colliding_labels), default=0)  # noqa: RUF071
        if prefix_length <= _CONTEXT_LENGTH:
            return truncated
        return truncate_text(f"…{label[prefix_length - _CONTEXT_LENGTH :]}", max_width)

    return list(map(resolve_collision, labels, truncated_labels))


def wrap_labels(labels: Sequence[str], line_width: float) -> list[str]:
    """Sanitize `labels`, and fit each into one or two lines of `line_width`.

    If all have the form "expected → predicted", they break at the arrow, and their lines may be wider.
    """
    if all(CONFUSION_SEPARATOR in label for label in labels):
        parts = zip(*(sanitize_text(label).split(CONFUSION_SEPARATOR, 1) for label in labels), strict=True)
        truncated_parts = (truncate_labels(part, _CONFUSION_LINE_FACTOR * line_width) for part in parts)
        return [
            f"{expected}\n{CONFUSION_SEPARATOR}{predicted}"
            for expected, predicted in zip(*truncated_parts, strict=True)
        ]
    truncated_labels = truncate_labels(list(map(sanitize_text, labels)), _TWO_LINE_FACTOR * line_width)
    return [_wrap_label(label, line_width) for label in truncated_labels]


def _wrap_label(label: str, line_width: float) -> str:
    """Break a `label` wider than `line_width` into two lines, after a word separator if possible."""
    if estimate_text_width(label) <= line_width:
        return label
    break_indices = [index for index in range(1, len(label)) if estimate_text_width(label[:index]) <= line_width] or [1]
    word_break_indices = [
        index
        for index in break_indices
        if label[index - 1] in _WORD_SEPARATORS and estimate_text_width(label[index:]) <= line_width
    ]
    break_index = (word_break_indices or break_indices)[-1]
    return f"{label[:break_index].rstrip()}\n{label[break_index:].lstrip()}"
