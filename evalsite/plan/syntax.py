"""The three syntaxes of an option (a flag, a Python keyword, a plan key), and which of them messages use."""

import csv
import json
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

from evalsite.errors import EvalsiteError
from evalsite.plan.declarations import Flag

OptionSyntax = Literal["flags", "python", "plan"]

_current_syntax: ContextVar[OptionSyntax] = ContextVar("option_syntax", default="flags")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")  # those that convert back to the same text


class _Unquoted(str):
    """A number, or a placeholder for one, which is written without quotes."""


@contextmanager
def use_option_syntax(syntax: OptionSyntax) -> Iterator[None]:
    """Make `format_option` write options in `syntax`, inside a `with` block or a decorated function."""
    token = _current_syntax.set(syntax)
    try:
        yield
    finally:
        _current_syntax.reset(token)


def format_flag(flag: Flag, arguments: list[str]) -> str:
    """Return `flag` with its command-line `arguments`, which may be none or placeholders, in the current syntax."""
    syntax = _current_syntax.get()
    if syntax == "flags":
        if flag.is_repeatable and arguments:
            return " ".join(shlex.join([flag.name, argument]) for argument in arguments)
        return shlex.join([flag.name, *arguments])
    key, value = _build_system_entry(flag, arguments, syntax) or _build_entry(flag.key, _parse_value(flag, arguments))
    if syntax == "python":
        return f"{key}=" if value is ... else f"{key}={_format_literal(value, syntax)}"
    return f'"{key}"' if value is ... else f'"{key}": {_format_literal(value, syntax)}'


def _parse_value(flag: Flag, arguments: list[str]) -> object:
    """Return the value that `arguments` give to the key of `flag`, or `...` if they give none."""
    if flag.const is not None:
        return flag.const
    if not arguments:
        return ...
    if flag.number_type:
        return tuple(map(_Unquoted, arguments)) if len(arguments) > 1 else _Unquoted(arguments[0])
    try:
        value = flag.parse(arguments if flag.is_repeatable else arguments[0])
    except (EvalsiteError, csv.Error):  # a placeholder need not be valid
        return ...
    return ... if value is None else value


def _build_entry(key_path: str, value: object) -> tuple[str, object]:
    """Return the first key of the dotted `key_path`, and `value` nested under the others."""
    key, *inner_keys = key_path.split(".")
    for inner_key in reversed(inner_keys):
        value = [value] if inner_key == "0" else {inner_key: value}
    return key, value


def _build_system_entry(flag: Flag, arguments: list[str], syntax: OptionSyntax) -> tuple[str, object] | None:
    """Return the key and value of an option that a plan sets inside `systems`, or None for any other option.

    In Python these two options are parameters of `evaluate`, and differ in shape from their plan keys.
    """
    argument = arguments[0] if arguments else ""
    if flag.name == "--id-column" and "=" in argument:
        file, column = argument.rsplit("=", 1)
        if syntax == "python":
            return "id_column", {file: column}
        return "systems", [{"predictions": file, "id_column": column}]
    if flag.name == "--rename":
        source, equals_sign, new_label = argument.partition("=")
        system_name, _, old_label = source.partition(":") if ":" in source else ("", "", source)
        renames = {old_label: new_label} if equals_sign else ...
        if syntax == "python":
            return "rename", {system_name: renames} if system_name else renames
        return "systems", [{"name": system_name, "rename": renames} if system_name else {"rename": renames}]
    return None


def _format_literal(value: Any, syntax: OptionSyntax) -> str:
    """Return `value` as a Python or JSON literal, with strings in double quotes."""
    if isinstance(value, dict):
        entries = (f"{_format_literal(key, syntax)}: {_format_literal(entry, syntax)}" for key, entry in value.items())
        return f"{{{', '.join(entries)}}}"
    if isinstance(value, list | tuple):
        text = ", ".join(entry if _is_integer_text(entry) else _format_literal(entry, syntax) for entry in value)
        return f"({text})" if isinstance(value, tuple) and syntax == "python" else f"[{text}]"
    if value is ...:
        return "..."
    if isinstance(value, _Unquoted) or (isinstance(value, bool) and syntax == "python"):
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def _is_integer_text(value: object) -> bool:
    return isinstance(value, str) and bool(_INTEGER.fullmatch(value))
