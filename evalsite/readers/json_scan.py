"""Positions and keys in JSON text, found without decoding it."""

import json
import re
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa

from evalsite.utils.string_arrays import has_match

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(rf"{_STRING}|\S")
_MAX_OBJECT_DEPTH = 12
_MAX_SCAN_COUNT = 20


def find_member_lines(text: str) -> list[int]:
    """Return the line on which each member of the outermost list or object of `text` starts."""
    lines, line, counted_offset, depth, is_member_start = [], 1, 0, 0, False
    for token in _TOKEN.finditer(text):
        if is_member_start:
            line += text.count("\n", counted_offset, token.start())
            counted_offset = token.start()
            lines.append(line)
        if token[0] in "[{":
            depth += 1
        elif token[0] in "]}":
            depth -= 1
        is_member_start = depth == 1 and token[0] in "[{,"
    return lines


def find_record_number(text: str, offset: int) -> int | None:
    """Return the 1-based number of the record, or else of the top-level member, that contains `offset`."""
    containers: list[tuple[str, int]] = []  # of each open container: its bracket and its current member
    for token in _TOKEN.finditer(text):
        if token.end() > offset:
            break
        if token[0] in "[{":
            containers.append((token[0], 1))
        elif containers and token[0] in "]}":
            containers.pop()
        elif containers and token[0] == ",":
            containers[-1] = (containers[-1][0], containers[-1][1] + 1)
    list_member_numbers = (number for bracket, number in containers[:2] if bracket == "[")
    return next(list_member_numbers, containers[0][1] if containers else None)


def find_records_with_new_keys(data: bytes, known_keys: Collection[str]) -> Iterator[bytes]:
    """Yield the lines of JSON Lines `data` that may have a top-level key outside `known_keys`.

    The caller adds each line's keys to `known_keys`, so a regular file yields one line and is scanned once.
    """
    line_starts = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
    offsets = np.concatenate([[0], line_starts, [len(data)]]).astype(np.int32)
    lines = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])
    for _ in range(_MAX_SCAN_COUNT):
        if not len(lines):
            return
        yield lines[0].as_py()
        lines = lines[1:].filter(~has_match(lines[1:], _build_record_pattern(known_keys)))
    yield from lines.to_pylist()


def _build_record_pattern(keys: Collection[str]) -> str:
    """Return a pattern for an object in which each top-level colon follows one of `keys`."""
    spellings = {
        json.dumps(key, ensure_ascii=is_ascii).encode(errors="replace") for key in keys for is_ascii in (True, False)
    }
    known_key = "|".join("".join(rf"\x{byte:02x}" for byte in spelling) for spelling in sorted(spellings))
    inner_object = _STRING
    for _ in range(_MAX_OBJECT_DEPTH):
        inner_object = rf'{_STRING}|\{{(?:[^"{{}}]|{inner_object})*\}}'
    return rf'^\{{(?:[^"{{}}:]|(?:{known_key})\s*:|{inner_object})*\}}\s*$'
