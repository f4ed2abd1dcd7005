"""Formatting of user-supplied values for messages."""

import difflib
import re
from collections.abc import Collection, Iterable
from itertools import islice

_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MAX_QUOTED_LENGTH = 80
_MAX_COMPARED_LENGTH = 200  # difflib takes quadratic time


def escape_control_characters(text: str) -> str:
    """Return `text` with control characters, bidirectional controls and surrogates escaped, for terminal output."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def truncate_text(text: str, max_length: int) -> str:
    """Return `text` truncated to `max_length` characters, the last of which is an ellipsis if it was too long."""
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def quote_value(value: str) -> str:
    """Return `value` in double quotes, truncated to `_MAX_QUOTED_LENGTH` characters."""
    return f'"{truncate_text(value, _MAX_QUOTED_LENGTH)}"'


def format_value_list(values: Collection[str], max_count: int = 12) -> str:
    """Return the first `max_count` of `values`, quoted and comma-separated, followed by a count of the rest."""
    text = ", ".join(map(quote_value, islice(values, max_count)))
    return f"{text} and {len(values) - max_count:,} more" if len(values) > max_count else text


def format_suggestion(word: str, candidates: Iterable[str], cutoff: float = 0.6) -> str:
    """Return a "Did you mean" sentence, with a trailing space, for the closest of `candidates` to `word`.

    Return "" if no candidate has a similarity ratio of at least `cutoff`.
    """
    matches = difflib.get_close_matches(word[:_MAX_COMPARED_LENGTH], list(candidates), n=1, cutoff=cutoff)
    return f"Did you mean {quote_value(matches[0])}? " if matches else ""
