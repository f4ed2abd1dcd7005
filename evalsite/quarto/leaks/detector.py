"""The leak detector, which reads all columns of the inputs and applies the rules to the content of other files."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from evalsite.quarto.leaks import rules
from evalsite.quarto.leaks.contents import decode_text, read_contents, unpack_archives
from evalsite.quarto.leaks.json_tables import read_json_tables
from evalsite.quarto.leaks.markup import extract_data_blocks, extract_data_uris, strip_tags
from evalsite.quarto.leaks.published import InputRows, PublishedItems
from evalsite.quarto.leaks.tables import (
    UNNAMED_VALUE,
    SparseTable,
    build_table,
    read_binary_tables,
    read_delimited_tables,
    read_sequence_tables,
    split_long_table,
)
from evalsite.quarto.leaks.words import WordIndex, normalize_values
from evalsite.readers.source import normalize_column_name

_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\[nrt])+")
_MAX_SEQUENCE_TEXT_LENGTH = 1 << 20


@dataclass(frozen=True)
class _InputFile:
    name: str
    sha256: bytes
    row_groups: list[InputRows]


@dataclass
class _ParsedContent:
    tables: list[SparseTable] = field(default_factory=list)
    sequences: list[SparseTable] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)


class LeakDetector:
    """Finds values of `input_paths` that the site in `staging_directory` does not publish.

    `encodings` are those of the plan, and are tried first for a file that is not Unicode.
    """

    def __init__(self, input_paths: Sequence[Path], staging_directory: Path, encodings: Sequence[str]) -> None:
        self._input_paths, self._encodings = input_paths, encodings
        self._published = PublishedItems(staging_directory)

    @cached_property
    def _inputs(self) -> list[_InputFile]:
        contents = ((path.name, data) for path in self._input_paths for data in _read_parts(path))
        return [_InputFile(name, hashlib.sha256(data).digest(), self._split_input(data)) for name, data in contents]

    @cached_property
    def _input_column_names(self) -> set[str]:
        columns = (column for file in self._inputs for rows in file.row_groups for column in rows.columns)
        return _select_header_names(name for column in columns for name in (column.name, *column.name.split(".")))

    def _split_input(self, data: bytes) -> list[InputRows]:
        names = _select_header_names(self._published.column_names)
        tables = read_binary_tables(data, names)
        if tables is None:
            text = decode_text(data, self._encodings)[0]
            tables = _read_text_tables(text, names)
            tables = tables or [build_table((UNNAMED_VALUE, *line) for line in enumerate(text.splitlines()))]
        return [rows for table in _drop_empty(tables) for rows in self._published.split_rows(table)]

    def find_leak(self, data: bytes) -> tuple[str, list[str]] | None:
        """Return the name of an input and those of its columns whose unpublished values `data` holds, if any."""
        sha256 = hashlib.sha256(data).digest()
        for file in self._inputs:
            names = [column.name for rows in file.row_groups for column in rows.unpublished_columns]
            if names and file.sha256 == sha256:
                return file.name, names
        parsed, known_names = self._parse_content(data), self._input_column_names
        tables = list(_drop_empty(t for table in parsed.tables for t in split_long_table(table, known_names)))
        columns = [column for table in tables for column in table]
        cells = pa.concat_arrays([pa.array([], pa.string()), *(column.distinct_values for column in columns)])
        lines = pa.array((line for text in parsed.texts for line in text.splitlines()), pa.string())
        text, lines = WordIndex(pa.concat_arrays([cells, lines])), normalize_values(lines)
        pickled = set(re.findall(r"(?<![ -~])([ -~]++)\x94", data.decode("latin-1") if data[:1] == b"\x80" else ""))
        for file in self._inputs:
            names = []
            for rows in file.row_groups:
                names += rules.find_distinctive_values(rows, self._published, cells, lines, text)
                names += rules.find_pickled_names(rows, pickled)
                for table in (*tables, *_drop_empty(parsed.sequences)):
                    names += rules.find_values_beside_ids(rows, self._published, table)
                    names += rules.find_equal_rows(rows, self._published, table)
            if names:
                return file.name, names
        for text_with_uris in parsed.texts:
            for _, content in extract_data_uris(text_with_uris):
                if leak := next(filter(None, map(self.find_leak, unpack_archives(content, "data URI"))), None):
                    return leak
        return None

    def _parse_content(self, data: bytes) -> _ParsedContent:
        names = self._input_column_names
        if (tables := read_binary_tables(data, names)) is not None:
            return _ParsedContent(tables)
        parsed = _ParsedContent()
        for text in decode_text(data, self._encodings):
            markup = re.sub(r'\\n",\s*"', "", text)  # a notebook stores its output as a list of lines
            blocks = list(extract_data_blocks(markup)) if "</" in text else []
            is_markup = text.lstrip().startswith("<")
            for block in blocks if is_markup else (text, *blocks):
                parsed.tables += _read_text_tables(block, names)
            parsed.sequences += read_sequence_tables(text[:_MAX_SEQUENCE_TEXT_LENGTH])
            parsed.texts += dict.fromkeys([text, _ESCAPES.sub(_decode_escapes, text)])
            parsed.texts += [strip_tags(text)] if is_markup else []
        return parsed


def _read_parts(path: Path) -> Iterator[bytes]:
    """Yield the content of the input file `path`, or of each Parquet or Arrow part if it is a directory."""
    for part in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if part.is_file() and (part == path or not (part.name.startswith(("_", ".")) or part.suffix == ".json")):
            yield from read_contents(part)


def _read_text_tables(text: str, known_names: Collection[str]) -> list[SparseTable]:
    if "\0" in text[:1000]:
        return []
    tables = read_json_tables(text, known_names) or read_delimited_tables(text, known_names)
    if tables:
        return tables
    # A Markdown document can have tables and code blocks anywhere.
    blocks = re.findall(r"^```.*\n((?s:.*?))^```|((?:^\|.*\n?){2,})", text, re.MULTILINE)
    return [
        table
        for code, rows in blocks
        for table in _read_text_tables(code, known_names) or read_delimited_tables(rows, known_names)
    ]


def _select_header_names(names: Iterable[str]) -> set[str]:
    return {normalize_column_name(name) for name in names if name and not name.isdigit()}


def _drop_empty(tables: Iterable[SparseTable]) -> Iterator[SparseTable]:
    return filter(None, ([column for column in table if len(column.texts)] for table in tables))


def _decode_escapes(escapes: re.Match[str]) -> str:
    with suppress(UnicodeError):
        return escapes[0].encode().decode("unicode-escape").encode("utf-16", "surrogatepass").decode("utf-16")
    return " "
