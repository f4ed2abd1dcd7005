"""The quoting rules of delimited text, and its tokenization with the `csv` module."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from evalsite.readers.source import NumberedRow, ReadRequest, wrap_bytes
from evalsite.utils.string_arrays import has_match

LINE_BREAK = r"\r\n|\r|\n"
_QUOTE_REMEDY = 'Close or remove the quote. If a field contains quotes, quote the field and double them: "a ""b"""'


def create_csv_reader(text: str, separator: str, strict: bool) -> Any:
    """Return a `csv.reader` of `text` that splits at `separator`. If `strict`, it raises for invalid quoting."""
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)


def _get_padding_characters(separator: str) -> str:
    return " \t".replace(separator, "")


def has_valid_quoting(data: bytes, separator: str) -> bool:
    """Return whether each quoted field in `data`, which is delimited by `separator`, closes at its end.

    Arrow does not check this: it accepts a stray quote, and merges the following rows into the field.
    """
    padding = _get_padding_characters(separator)
    cell = rf'"(?:[^"]|"")*"[{padding}]*|[{padding}]*(?:[^"{padding}{separator}\r\n][^{separator}\r\n]*)?'
    return bool(has_match(wrap_bytes(data), rf"\A(?:(?:{cell})(?:[{separator}\r\n]|\z))*\z")[0])


def iter_csv_rows(text: str, first_line: int, separator: str, request: ReadRequest) -> Iterator[NumberedRow]:
    """Yield the starting line number and the cells of each row of `text`, which begins on `first_line`.

    Raise `EvalsiteError` for invalid quoting. Iterate inside `allow_large_csv_fields`, or a long field raises too.
    """
    padding, field_character = _get_padding_characters(separator), rf"[^{separator}\r\n]"
    padded_cell = rf'(?<!{field_character})[{padding}]*+("[^"]*+(?:""[^"]*+)*+")[{padding}]*+(?!{field_character})'
    text = re.sub(padded_cell, r"\1", text)  # the csv module allows no padding after a closing quote
    reader, line = create_csv_reader(text, separator, strict=True), first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error:
        if '\\"' in "".join(re.split(LINE_BREAK, text)[line - first_line : reader.line_num]):
            remedy = """Write the file with doubled quotes. In Spark, add .option("escape", '"'), or write Parquet. """
            remedy += 'In R, add qmethod = "double".'
            request.raise_problem(
                'a quote inside a field is escaped as \\", which is not valid CSV', remedy, line, code="invalid_quoting"
            )
        request.raise_problem(
            "the quoted field that starts on this line has no closing quote at its end",
            _QUOTE_REMEDY,
            line,
            code="invalid_quoting",
        )
