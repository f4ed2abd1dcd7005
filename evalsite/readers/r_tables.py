"""The conventions of R's `write.table` and `write.csv`: row names without a header field, and unquoted NA."""

import csv
import re
from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from evalsite.errors import Problem, raise_if_problems, truncate_problems
from evalsite.plan.options import format_option
from evalsite.readers.source import ReadRequest, Source, wrap_bytes
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import has_match, to_numpy_mask

_QUOTED = r'"[^"]*"'
_UNQUOTED = r"NA|NaN|-?Inf|TRUE|FALSE|[-+\d.,:e ]*"  # logical values, numbers and dates


def detect_row_name_separator(lines: list[str]) -> str | None:
    """Return the separator if the rows in `lines` start with distinct row names that have no header field.

    A row name is quoted like the header or, between tabs or spaces, an integer. Any other extra field is an error.
    """
    if len(lines) < 2:
        return None
    is_quoted = lines[0].startswith('"')
    name_pattern = rf"{_QUOTED}([ \t,;|])" if is_quoted else r"\d+([ \t])"
    if not (first_name := re.match(name_pattern, lines[1])) or not (is_quoted or first_name[1] in lines[0].strip()):
        return None
    header, *rows = (row for row in csv.reader(lines, delimiter=first_name[1]) if row)
    rows = rows[:-1] if len(rows) > 1 and len(rows[-1]) <= len(header) else rows  # the sample may end inside a row
    if not rows or not header[0] or any(len(row) != len(header) + 1 for row in rows):
        return None
    names = {row[0] for row in rows if is_quoted or row[0].isdecimal()}
    return first_name[1] if len(names) == len(rows) and any(row[-1].strip() for row in rows) else None


def validate_no_unquoted_na(
    source: Source, request: ReadRequest, data: bytes, separator: str, parse_rows: Callable[[bytes], Source]
) -> None:
    """Raise `EvalsiteError` for an unquoted NA in a label column of `source`, if all text in `data` is quoted.

    `source` is the result of `parse_rows(data)`, and `separator` is the field separator of `data`.
    """
    if "NA" in request.missing_values or not data.startswith(b'"'):
        return
    names = [name for name in request.scored_columns if name in source.columns and not request.is_numeric(name)]
    is_na = {name: to_numpy_mask(pc.equal(source.columns[name], "NA")) for name in names}
    all_text_quoted = rf"\A(?:(?:(?:{_QUOTED})+|{_UNQUOTED})(?:[{separator}\r\n]|\z))*\z"
    if not any(mask.any() for mask in is_na.values()) or not has_match(wrap_bytes(data), all_text_quoted)[0]:
        return
    # The parsers drop quotes, so parse a copy in which each unquoted NA is doubled.
    marked_source = parse_rows(pc.replace_substring_regex(wrap_bytes(data), f"({_QUOTED})|(NA)", r"\1\2\2")[0].as_py())
    is_quoted_na = {name: to_numpy_mask(pc.equal(marked_source.columns[name], "NA")) for name in names}
    rows = {name: np.flatnonzero(is_na[name] & ~is_quoted_na[name]) for name in names}
    option = format_option("--missing-value", "NA")
    remedy = f"Add {option}."
    if request.is_for_items and len(rows.get(request.value_column, ())):
        remedy = f"Add {option}, and {format_option('--ignore-label', 'NA')} "
        remedy += "to exclude the items that have no expected label."
    if any(mask.any() for mask in is_quoted_na.values()):
        remedy = 'The quoted "NA" is a label here, so write the file with na = "".'
    problems = (
        Problem(
            f"{quote_value(name)} is an unquoted NA, R's missing value",
            remedy,
            source.file,
            source.get_line_number(row),
            code="unquoted_na",
        )
        for name in names
        for row in rows[name].tolist()
    )
    raise_if_problems(truncate_problems(problems, sum(map(len, rows.values()))))
