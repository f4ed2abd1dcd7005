"""The compact form in which a page stores the options of a `Finder`. report.js decodes it."""

import json
from collections.abc import Sequence
from os.path import commonprefix
from urllib.parse import quote

_JSON_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<{"}  # of tags and Quarto's shortcodes


def encode_options(texts: Sequence[str], urls: Sequence[str]) -> str:
    """Return JSON for a script element: the common prefix of `urls`, their common suffix, and the options.

    An option is [text, the rest of its URL], or only its text if that rest is `encodeURIComponent(text)`.
    """
    prefix = commonprefix(urls)  # noqa: RUF071
    prefix = prefix[: prefix.rfind("=") + 1]
    suffix = commonprefix([url.removeprefix(prefix)[::-1] for url in urls])[::-1]  # noqa: RUF071
    suffix = "".join(suffix.partition("&")[1:])
    options: list[str | list[str]] = []
    for text, url in zip(texts, urls, strict=True):
        infix = url.removeprefix(prefix).removesuffix(suffix)
        options.append(text if infix == quote(text, safe="!'()*") else [text, infix])
    return json.dumps([prefix, suffix, options], ensure_ascii=False, separators=(",", ":")).translate(_JSON_ESCAPES)
