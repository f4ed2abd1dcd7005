"""Every value of a JSON or JSON Lines document, as tables."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.json

from evalsite.quarto.leaks.tables import UNNAMED_VALUE, SparseTable, build_table, convert_arrow_table, count_known_names

_DECODER = json.JSONDecoder(strict=False)
_DOCUMENT_START = re.compile(r"\s*(?:(?:const|let|var) )?(?:[\w.$]+\s*=\s*)?(?=[\[{])")  # also in a script
_SEPARATOR = re.compile(r"[\s,;]*")


def read_json_tables(text: str, known_names: Collection[str]) -> list[SparseTable]:
    """Return the tables of the JSON values with which `text` starts, if any."""
    if not (start := _DOCUMENT_START.match(text)):
        return []
    if re.match(r"\{[^\n]*\}\r?\n\{", text):
        with suppress(pa.ArrowException):  # it requires one type for each key
            return [convert_arrow_table(pyarrow.json.read_json(pa.BufferReader(text.encode())))]
    documents, position = [], start.end()
    with suppress(ValueError, RecursionError):
        while position < len(text):
            document, position = _DECODER.raw_decode(text, position)
            documents.append(document)
            position = separator.end() if (separator := _SEPARATOR.match(text, position)) else position
    with suppress(RecursionError):
        return list(_find_tables(documents[0] if len(documents) == 1 else documents, UNNAMED_VALUE, known_names))
    return []


def _find_tables(node: Any, name: str, known_names: Collection[str]) -> Iterator[SparseTable]:
    """Yield the tables of the list or object `node`. `name` names the column of values that have no key."""
    if not node:
        return
    if isinstance(node, list):
        if all(isinstance(row, list) for row in node) and count_known_names(map(str, node[0]), known_names):
            node = [dict(zip(map(str, node[0]), row, strict=False)) for row in node[1:]]
        elif all(isinstance(row, list) and len(row) == len(node[0]) < len(node) for row in node):
            node = [{str(index): cell for index, cell in enumerate(row)} for row in node]
        yield _convert_records(node, name)
        return
    header, rows = node.get("columns"), node.get("data")  # pandas' orient="split"
    if isinstance(header, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        records = (dict(zip(map(str, header), row, strict=False)) for row in rows)
        index = node["index"] if isinstance(node.get("index"), list) else []
        yield _convert_records(records, name) + _convert_records(index, "")
        others = {key: member for key, member in node.items() if key not in ("columns", "data", "index")}
        yield from _find_tables(others, name, known_names)
        return
    members = list(node.values())
    has_known_key = count_known_names(node, known_names) > 0
    if all(isinstance(member, dict) for member in members):
        are_records = count_known_names(members[0], known_names) > 0 or len(members) >= max(map(len, members))
        if has_known_key or not are_records:  # pandas' orient="columns"
            keys = dict.fromkeys(key for member in members for key in member)
            node = {key: {column: cells.get(key) for column, cells in node.items()} for key in keys}
        yield _convert_records(node.values(), name) + _convert_records(node, "")
    elif has_known_key and all(isinstance(member, list) and len(member) == len(members[0]) for member in members):
        yield _convert_records((dict(zip(node, row, strict=True)) for row in zip(*members, strict=True)), name)
    elif nested := {key: member for key, member in node.items() if _is_table(member)}:
        yield _convert_records([{key: member for key, member in node.items() if key not in nested}], name)
        for key, member in nested.items():
            yield from _find_tables(member, key, known_names)
    elif has_known_key:
        yield _convert_records([node], name)
    else:
        yield _convert_records(members, name) + _convert_records(node, "")


def _is_table(node: Any) -> bool:
    return isinstance(node, dict) or (isinstance(node, list) and bool(node) and isinstance(node[0], dict | list))


def _convert_records(records: Iterable[Any], name: str) -> SparseTable:
    def flatten_node(path: str, row_index: int, node: Any) -> Iterator[tuple[str, int, Any]]:
        if isinstance(node, dict):
            for key, member in node.items():
                yield from flatten_node(f"{path}.{key}" if path else key, row_index, member)
        elif isinstance(node, list):
            for member in node:
                yield from flatten_node(path, row_index, member)
        else:
            yield path or name, row_index, node

    return build_table(cell for row_index, record in enumerate(records) for cell in flatten_node("", row_index, record))
