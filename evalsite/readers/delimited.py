"""Reader of CSV and TSV. Arrow parses well-formed files; the `csv` module parses the rest and locates errors."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evalsite.errors import Problem, raise_if_problems, truncate_problems
from evalsite.readers.csv_syntax import LINE_BREAK, create_csv_reader, has_valid_quoting, iter_csv_rows
from evalsite.readers.decimal_comma import apply_decimal_comma
from evalsite.readers.field_size_limit import allow_large_csv_fields
from evalsite.readers.headers import HEADER_SEARCH_ROW_COUNT, SAMPLE_ROW_COUNT, detect_header
from evalsite.readers.r_tables import detect_row_name_separator, validate_no_unquoted_na
from evalsite.readers.source import (
    MultilineRow,
    NumberedRow,
    ReadRequest,
    Source,
    build_source_from_rows,
    get_filled_width,
    make_row_numbers,
)
from evalsite.utils.string_arrays import IntegerArray, Mask, is_blank, trim_strings

SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"  # for files with one value per line, which may contain commas
_SAMPLE_BYTES = 1 << 20
_ARROW_BLOCK_BYTES = 1 << 21
# Blank lines and Excel's `sep=` line.
_PREAMBLE = re.compile(rb'(?:(?:"?sep=.)?[ \t,;"]*+(?:\r\n|\r|\n))*+', re.IGNORECASE)


@allow_large_csv_fields()
def read_delimited(data: bytes, request: ReadRequest) -> Source:
    """Return the columns of `request` from the UTF-8 text `data`, detecting its separator and its header row."""
    if re.match(rb'\s*+\[?\s*+\{\s*"', data):
        request.raise_problem(
            "the content appears to be JSON, not delimited text",
            "Rename the file with the suffix .json or .jsonl.",
            1,
            code="wrong_file_format",
        )
    preamble = match[0] if (match := _PREAMBLE.match(data)) else b""
    data, first_line = data[len(preamble) :], len(preamble.splitlines()) + 1
    sample_lines = data[:_SAMPLE_BYTES].splitlines(keepends=True)[:SAMPLE_ROW_COUNT]
    separators: Sequence[str] = (*SEPARATORS, _NO_SEPARATOR, " ")
    if request.has_header and (
        separator := detect_row_name_separator([line.decode(errors="ignore") for line in sample_lines])
    ):
        index_header, separators = f'""{separator}'.encode(), (separator,)
        data, sample_lines[0] = index_header + data, index_header + sample_lines[0]
    separator, rows = _detect_separator(
        [line.decode(errors="ignore") for line in sample_lines], first_line, separators, request
    )
    leading_row_count, header = detect_header(rows, request)
    if leading_row_count:
        skipped_line_count = rows[leading_row_count - 1][0] - first_line
        data = data[sum(map(len, sample_lines[:skipped_line_count])) :]
        first_line += skipped_line_count
        header = next(create_csv_reader(data[:_SAMPLE_BYTES].decode(errors="ignore"), separator, strict=False))
    elif header:
        data = f"{separator.join(header)}\n".encode() + data
        first_line -= 1
    if not request.find_column_indices(header).keys() & {
        request.id_column,
        *request.scored_columns,
    } and not request.count_matching_names(header):
        return build_source_from_rows(request, header, [])  # so that the missing column is reported, not malformed rows
    if len(header) == 1:
        data = data.rstrip(b"\r\n")  # trailing blank lines are not blank answers

    def parse_rows(content: bytes) -> Source:
        arrow_source = _read_with_arrow(content, first_line, separator, header, request)
        return arrow_source or _read_with_csv_module(content.decode(), first_line, separator, request)

    source = parse_rows(data)
    validate_no_unquoted_na(source, request, data, separator, parse_rows)
    return apply_decimal_comma(source, request) if separator != "," and b"," in data else source


def _detect_separator(
    lines: list[str], first_line: int, separators: Sequence[str], request: ReadRequest
) -> tuple[str, list[NumberedRow]]:
    """Return the one of `separators` that yields the most requested names, and the non-blank `lines` split by it."""
    rows_by_separator = {}
    for separator in separators:
        split_lines: list[list[str]] = [next(create_csv_reader(line, separator, strict=False), []) for line in lines]
        rows_by_separator[separator] = [
            (line, cells) for line, cells in enumerate(split_lines, first_line) if "".join(cells).strip()
        ]

    def score_separator(separator: str) -> tuple[int, bool, int]:
        rows = [cells for _, cells in rows_by_separator[separator]] or [[]]
        is_consistent = (
            request.has_header or len(set(map(len, rows))) == 1 or any(map(str.isdigit, request.column_names))
        )
        name_count = max(map(request.count_matching_names, rows[:HEADER_SEARCH_ROW_COUNT]))
        if separator == " " and not re.fullmatch(r'"[^"]*"( "[^"]*")+\s*', "".join(lines[:1])):
            # Spaces also occur inside names and titles, so they need two requested names and lose each tie.
            return name_count if name_count > 1 else -1, False, 0
        return name_count, is_consistent, len(rows[0])

    separator = max(rows_by_separator, key=score_separator)
    return separator, rows_by_separator[separator]


def _read_with_arrow(
    data: bytes, first_line: int, separator: str, header: list[str], request: ReadRequest
) -> Source | None:
    """Return the requested columns, or None if `data` has invalid quoting or rows that do not fit `header`."""
    has_quotes = b'"' in data
    if has_quotes and not has_valid_quoting(data, separator):
        return None
    names = [str(index) for index in range(len(header))]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_ARROW_BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    lines, multiline_candidates = make_row_numbers(len(table), first_line), []
    if has_quotes and (line_break_counts := _count_matches_by_row(table, LINE_BREAK)).any():
        lines[1:] += np.cumsum(line_break_counts)[:-1]
        rows = np.flatnonzero(line_break_counts[1:]) + 1
        multiline_table = table.take(rows)
        min_separator_counts = _count_matches_by_row(multiline_table, r"[\r\n]+") * (len(header) - 1)
        rows = rows[_count_matches_by_row(multiline_table, f"[{separator}]") >= min_separator_counts]
        multiline_candidates = [(int(lines[row]), [column[row].as_py() for column in table.columns]) for row in rows]
    table, lines = table.slice(1), lines[1:]
    table, lines = _drop_blank_rows(table, lines, request)
    if any(not _get_blank_mask(column).all() for column in table.columns[get_filled_width(header) :]):
        return None
    columns = {
        name: table.column(index).combine_chunks() for name, index in request.find_column_indices(header).items()
    }
    multiline_rows = _parse_multiline_rows(multiline_candidates, separator, header, request)
    return Source(request.file, columns, request.list_unused_columns(header), lines, multiline_rows=multiline_rows)


def _count_matches_by_row(table: pa.Table, pattern: str) -> IntegerArray:
    """Return the number of matches of `pattern` in the cells of each row of `table`."""
    counts = np.zeros(len(table), np.int32)
    for column in table.columns:
        counts += pc.count_substring_regex(column, pattern).to_numpy()
    return counts


def _get_blank_mask(column: pa.ChunkedArray) -> Mask:
    return is_blank(trim_strings(column.combine_chunks()))


def _drop_blank_rows(table: pa.Table, lines: IntegerArray, request: ReadRequest) -> tuple[pa.Table, IntegerArray]:
    is_blank_row = np.ones(len(table), bool)
    for column in table.columns:
        is_blank_row &= _get_blank_mask(column)
        if not is_blank_row.any():
            return table, lines
    is_kept = _get_kept_row_mask(~is_blank_row, request)
    return table.filter(is_kept), lines[is_kept]


def _get_kept_row_mask(is_filled: Mask, request: ReadRequest) -> Mask:
    """Return a mask of the non-blank rows.

    In a join by position, only trailing blank rows are dropped, since dropping another would shift every later row.
    """
    return np.logical_or.accumulate(is_filled[::-1])[::-1] if request.is_joined_by_position else is_filled


def _parse_multiline_rows(
    rows: Iterable[NumberedRow], separator: str, header: list[str], request: ReadRequest
) -> list[MultilineRow]:
    """Return those of `rows` that span several lines, each of which has enough separators to be a row itself."""
    multiline_rows, index_by_name, width = [], request.find_column_indices(header), get_filled_width(header)
    # In prose, a separator is followed by a space. The comma in 1,000 does not indicate a row either.
    delimiter = re.escape(separator) + ("" if separator == "\t" else "(?! )")
    delimiter += r"(?!(?<=\d,)\d{3}\b)" if width == 2 else ""
    for line, cells in rows:
        texts = [
            text for text in re.split(LINE_BREAK, separator.join(cell.strip(" ") for cell in cells)) if text.strip()
        ]
        if len(texts) > 1 and width > 1 and all(text.count(separator) >= width - 1 for text in texts):
            lines = [re.split(delimiter, text) for text in texts]
            has_row_width = all(len(values) == len(cells) for values in lines)
            is_salutation = not any(lines[0][1:])  # as in "Dear Ann,"
            lines = lines if has_row_width else [text.split(separator) for text in texts]
            records = [{name: values[index].strip() for name, index in index_by_name.items()} for values in lines]
            multiline_rows.append(MultilineRow(line, records, has_row_width and not is_salutation, separator))
    return multiline_rows


def _read_with_csv_module(text: str, first_line: int, separator: str, request: ReadRequest) -> Source:
    """Return the requested columns of `text`. Raise for rows whose field count differs from that of the header."""
    (_, header), *rows = iter_csv_rows(text, first_line, separator, request)
    is_kept = _get_kept_row_mask(np.array([bool("".join(cells).strip()) for _, cells in rows], bool), request)
    rows = [(line, cells or [""] * len(header)) for line, cells in compress(rows, is_kept)]
    width = get_filled_width(header)
    # A trailing separator on only some rows of a wider table could be a shifted row that ends in a blank.
    allows_trailing_separators = width <= 2 or len({len(cells) for _, cells in rows}) == 1
    ragged_rows = [
        (line, len(cells))
        for line, cells in rows
        if len(cells) < width
        or "".join(cells[width:]).strip()
        or (len(cells) > len(header) and not allows_trailing_separators)
    ]
    remedy = (
        "Write one field per column, with no extra separator. Put a field that contains a separator in double quotes."
    )
    problems = (
        Problem(
            f"has {field_count} field{'' if field_count == 1 else 's'}, but the header has {width}",
            remedy,
            request.file,
            line,
            code="field_count_mismatch",
        )
        for line, field_count in ragged_rows
    )
    raise_if_problems(truncate_problems(problems, len(ragged_rows)))
    multiline_candidates = (row for row, next_row in pairwise([*rows, (0, [])]) if next_row[0] != row[0] + 1)
    return replace(
        build_source_from_rows(request, header, rows),
        multiline_rows=_parse_multiline_rows(multiline_candidates, separator, header, request),
    )
