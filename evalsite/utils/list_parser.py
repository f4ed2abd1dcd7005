"""The parser of lists that are written as text, as JSON, Python and NumPy write them."""

import ast
import json
import re
import warnings
from contextlib import suppress

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_SCALAR = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|(?i:true|false|none|null|nan|<na>|-?inf)"
# NumPy 2 writes a scalar inside a Python list as np.int64(3).
_MEMBER = rf"(?:{_STRING}|{_SCALAR}|np\.\w+\((?:{_STRING}|{_SCALAR})\)|np\.(?:[Tt]rue|[Ff]alse)_)"
_MEMBERS = rf"\s*(?:{_MEMBER}(?:\s*,\s*|\s+))*{_MEMBER}\s*,?\s*"
_NULL_TOKENS = ("none", "null", "nan", "<na>")
# For both `re` and Arrow. A tuple needs a comma, since (5) is a value of its own.
LIST_PATTERN = rf"^(?:\[{_MEMBERS}\]|\{{{_MEMBERS}\}}|\(\s*(?:{_MEMBER},\s*)+{_MEMBER}?\))$"


def parse_list(text: str) -> list[str] | None:
    """Return the members of the list `text` as text, without its nulls, or None if `text` is not a list."""
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            members = json.loads(text, parse_float=str, parse_int=str, parse_constant=lambda _: None)
            return [
                member if isinstance(member, str) else json.dumps(member, ensure_ascii=False)
                for member in members
                if member is not None
            ]
    if not re.match(LIST_PATTERN, text):
        return None
    # Each member is decoded separately: `literal_eval` would concatenate NumPy's ['a' 'b'].
    tokens = (re.sub(r"^np\.(?:\w+\((.*)\)|(\w+)_)$", r"\1\2", token) for token in re.findall(_MEMBER, text))
    return [_decode_member(token) for token in tokens if token.lower() not in _NULL_TOKENS]


def _decode_member(token: str) -> str:
    if token[0] not in "'\"":
        return token.lower() if token.isalpha() else re.sub(r"\.$", ".0", token)
    # An unknown escape, as in 'C:\data', is kept.
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        return str(ast.literal_eval(token)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return token[1:-1]
