"""Parsers from the text of a command-line flag to the value of its plan key."""

import csv
from argparse import ArgumentTypeError
from collections import defaultdict
from collections.abc import Iterable, Sequence

from evalsite.errors import EvalsiteError, Problem
from evalsite.utils.formatting import format_value_list, quote_value

# The errors of this module concern the syntax of a command line, so they name flags in every interface.


def parse_labels(text: str) -> list[str]:
    """Return the non-empty labels in `text`, which is read as CSV."""
    return [label for row in csv.reader(text.splitlines(), skipinitialspace=True) for label in row if label]


def parse_bins(arguments: list[str]) -> str | list[str] | dict[str, list[str]] | None:
    """Return the edges by column for `arguments`, each COLUMN[=EDGES], or the columns alone if none has edges."""
    edges_by_column = _build_unique_mapping("--bins", (argument.partition("=")[::2] for argument in arguments))
    if not any(edges_by_column.values()):
        return unwrap_single_value(list(edges_by_column))
    return {column: edges.split(",") if edges else [] for column, edges in edges_by_column.items()}


def parse_row_filter(arguments: list[str]) -> dict[str, str | list[str] | None]:
    """Return the accepted values by column for `arguments`, each COLUMN=VALUE."""
    return _group_and_unwrap_values(_split_assignments("--where", arguments, "split=test"))


def parse_encodings(arguments: list[str]) -> str | dict[str, str]:
    """Return the encoding of all files, or the encodings by file, for `arguments`, each [FILE=]NAME."""
    encodings = _build_unique_mapping("--encoding", (argument.rpartition("=")[::2] for argument in arguments))
    if "" in encodings and len(arguments) > 1:
        cause = "--encoding NAME applies to all files, so it cannot be combined with another --encoding"
        raise EvalsiteError(Problem(cause, "Give it once, or as FILE=NAME for each file.", code="invalid_option"))
    return encodings.get("") or encodings


def parse_renames(arguments: list[str]) -> dict[str, str]:
    """Return the new label by OLD or SYSTEM:OLD for `arguments`, each [SYSTEM:]OLD=NEW."""
    return _build_unique_mapping("--rename", _split_assignments("--rename", arguments, "LABEL_0=cat"))


def parse_shared_id_columns(arguments: list[str]) -> str | list[str] | None:
    """Return the ID columns of all files: those of `arguments`, each [FILE=]COLUMN, that name no file."""
    return unwrap_single_value([argument for argument in arguments if "=" not in argument])


def parse_id_columns_by_file(arguments: list[str]) -> dict[str, list[str]]:
    """Return the ID columns by file, for those of `arguments`, each [FILE=]COLUMN, that name a file."""
    return _group_values(argument.rsplit("=", 1) for argument in arguments if "=" in argument)


def get_shared_column(columns: list[str]) -> str | None:
    """Return the only entry of `columns`. Return None for several, since each then belongs to one system."""
    return columns[0] if len(columns) == 1 else None


def unwrap_single_value(values: list[str]) -> str | list[str] | None:
    """Return the only entry of `values`, the list itself if it has several, or None if it is empty."""
    return values[0] if len(values) == 1 else values or None


def parse_min_match(text: str) -> float:
    """Return `text` as a number in [0, 1], or raise `ArgumentTypeError`."""
    if not 0 <= _parse_float_or_nan(text) <= 1:
        raise ArgumentTypeError(f"expected a fraction from 0 to 1, got {quote_value(text)}; write 80% as 0.8")
    return float(text)


def parse_max_drop(text: str) -> float:
    """Return `text` as a number in [0, 1), or raise `ArgumentTypeError`."""
    if not 0 <= _parse_float_or_nan(text) < 1:
        raise ArgumentTypeError(
            f"expected a fraction in [0, 1), got {quote_value(text)}; write a drop of 1 point as 0.01"
        )
    return float(text)


def parse_alpha(text: str) -> float:
    """Return `text` as a number in (0, 1], or raise `ArgumentTypeError`."""
    if not 0 < _parse_float_or_nan(text) <= 1:
        raise ArgumentTypeError(f"expected a significance level in (0, 1], got {quote_value(text)}; write 5% as 0.05")
    return float(text)


def parse_min_items(text: str) -> int:
    """Return `text` as a non-negative integer, or raise `ArgumentTypeError`."""
    if not text.isdecimal():
        raise ArgumentTypeError(f"expected a non-negative integer item count, got {quote_value(text)}")
    return int(text)


def _parse_float_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("nan")  # outside every range


def _group_values(pairs: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    values_by_key = defaultdict(list)
    for key, value in pairs:
        values_by_key[key].append(value)
    return dict(values_by_key)


def _group_and_unwrap_values(pairs: Iterable[Sequence[str]]) -> dict[str, str | list[str] | None]:
    return {key: unwrap_single_value(values) for key, values in _group_values(pairs).items()}


def _build_unique_mapping(flag: str, pairs: Iterable[Sequence[str]]) -> dict[str, str]:
    values_by_key = _group_values(pairs)
    if duplicates := [key for key, values in values_by_key.items() if len(values) > 1]:
        cause = f"{flag} is given more than once for {format_value_list(duplicates)}"
        raise EvalsiteError(Problem(cause, "Remove the duplicate.", code="invalid_option"))
    return {key: values[0] for key, values in values_by_key.items()}


def _split_assignments(flag: str, arguments: list[str], example: str) -> list[list[str]]:
    if invalid_arguments := [argument for argument in arguments if "=" not in argument]:
        cause = f"{flag} {quote_value(invalid_arguments[0])} is missing the = separator"
        raise EvalsiteError(Problem(cause, f"For example: {flag} {example}", code="invalid_option"))
    return [argument.split("=", 1) for argument in arguments]
