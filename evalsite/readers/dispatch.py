"""The entry point of the readers: selects one by input type or file suffix, and normalizes its result."""

import codecs
import gzip
import hashlib
import io
import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalsite import limits
from evalsite.plan.options import format_option
from evalsite.readers import columnar
from evalsite.readers.arrays import read_npy
from evalsite.readers.conversion import ANSWER_LIST_TYPE
from evalsite.readers.delimited import read_delimited
from evalsite.readers.directories import read_parts
from evalsite.readers.json_records import read_json, read_json_lines
from evalsite.readers.source import ReadRequest, Source
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import clean_strings, get_byte_lengths, get_byte_offsets, get_raw_bytes, to_numpy_mask

_TEXT_READERS = {".json": read_json, ".jsonl": read_json_lines, ".ndjson": read_json_lines}
_TEXT_READERS |= dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ""), read_delimited)
# With no double quote before it, a fence is not inside a CSV field or a JSON string.
_OPENING_FENCE = re.compile(rb'(?:[^"\n]{0,500}\n){0,20}?[ \t]*(```|~~~)[`~]*[ \t]*\w*[ \t]*\r?\n')
_NUL_SEARCH_LENGTH = 8  # UTF-16 or UTF-32 that is decoded as UTF-8 has a NUL in its first characters
_SIZE_LIMIT_CAUSE = f"exceeds the limit of {limits.MAX_FILE_BYTES:,} bytes"
_SIZE_LIMIT_REMEDY = "Keep only the columns that the report needs."


def read_source(path_or_object: Path | Any, request: ReadRequest) -> tuple[Source, str]:
    """Return the columns of `request`, with normalized text, and the SHA-256 of the input.

    `path_or_object` is the path of a file or directory, or a DataFrame, Series, mapping or array, for which the hash
    covers the columns that were read. Raise `EvalsiteError` if it is unreadable, malformed or too large.
    """
    if not isinstance(path_or_object, Path):
        from evalsite.readers.python_objects import read_object

        source = _normalize_source(read_object(path_or_object, request), request)
        return source, _hash_columns(source)
    try:
        source, sha256 = _read_path(path_or_object, request)
        return _normalize_source(source, request), sha256
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        request.raise_problem(
            f"cannot be decompressed: {error}", "Check that it is a complete gzip file.", code="unreadable_file"
        )
    except OSError as error:
        request.raise_problem(
            f"cannot be read: {error.strerror}",
            "Check the path. In a plan, it is relative to the plan's directory.",
            code="unreadable_file",
        )
    except pa.ArrowCapacityError:
        request.raise_problem(f"a column {_SIZE_LIMIT_CAUSE}", _SIZE_LIMIT_REMEDY, code="limit_exceeded")
    except MemoryError:
        request.raise_problem("does not fit in memory", _SIZE_LIMIT_REMEDY, code="out_of_memory")


def _read_path(path: Path, request: ReadRequest) -> tuple[Source, str]:
    if path.is_dir():
        return read_parts(path, request)
    if path.stat().st_size > limits.MAX_FILE_BYTES:
        request.raise_problem(_SIZE_LIMIT_CAUSE, _SIZE_LIMIT_REMEDY, code="limit_exceeded")
    data, name = path.read_bytes(), path.name.lower()
    sha256 = hashlib.sha256(data).hexdigest()
    if name.endswith(".gz"):
        data = _decompress_gzip(data, request)
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in columnar.READERS_BY_SUFFIX:
        return columnar.READERS_BY_SUFFIX[suffix](data, request), sha256
    if suffix == ".npy":
        return read_npy(data, request), sha256
    if suffix == ".xlsx":
        from evalsite.readers.workbook import read_workbook

        return read_workbook(data, request), sha256
    _validate_not_zip(data, request)
    if suffix not in _TEXT_READERS:
        request.raise_problem(
            f"unsupported file format {suffix}",
            "Save it as .csv, .tsv, .jsonl, .json, .parquet, .arrow, .npy or .xlsx.",
            code="unsupported_format",
        )
    data = _convert_to_utf8(data, path, request)
    if (fence := _OPENING_FENCE.match(data)) and data.find(fence[1], fence.end()) >= 0:
        remedy = "Delete the opening and closing fence lines, and any text outside them."
        request.raise_problem(
            "the data is inside a Markdown code fence", remedy, fence[0].count(b"\n"), code="markdown_fence"
        )
    return _TEXT_READERS[suffix](data, request), sha256


def _validate_not_zip(data: bytes, request: ReadRequest) -> None:
    if data.startswith(b"PK\x03\x04"):
        names = []
        with suppress(zipfile.BadZipFile, ValueError, NotImplementedError):
            names = zipfile.ZipFile(io.BytesIO(data)).namelist()
        if "xl/workbook.xml" in names:
            request.raise_problem("is an Excel workbook", "Save it with the suffix .xlsx.", code="wrong_file_format")
        contents = f" that contains {format_value_list(names)}" if names else ""
        request.raise_problem(
            f"is a ZIP archive{contents}", "Extract it, and specify the extracted file.", code="unsupported_format"
        )


def _decompress_gzip(data: bytes, request: ReadRequest) -> bytes:
    with gzip.open(io.BytesIO(data)) as stream:
        # Seeking discards the decompressed bytes, so an oversized file is detected in constant memory.
        if stream.seek(limits.MAX_FILE_BYTES + 1) > limits.MAX_FILE_BYTES:
            request.raise_problem(
                f"the decompressed content {_SIZE_LIMIT_CAUSE}", _SIZE_LIMIT_REMEDY, code="limit_exceeded"
            )
    return gzip.decompress(data)


def _convert_to_utf8(data: bytes, path: Path, request: ReadRequest) -> bytes:
    option = format_option("--encoding", f"{path.name}=cp1252")
    remedy = f"Save it as UTF-8, or specify its encoding, such as cp1252 or utf-16: {option}"
    try:
        text = data.decode(request.encoding)
        data = data if request.encoding == "utf-8" else text.encode()
    except UnicodeError as error:
        line = len((data[: getattr(error, "start", 0)] + b".").splitlines())
        request.raise_problem(
            f"the text is not valid {request.encoding.upper()}", remedy, line, code="invalid_encoding"
        )
    if "\0" in text[:_NUL_SEARCH_LENGTH]:
        request.raise_problem(
            f"the text is not valid {request.encoding.upper()}: it starts with NUL bytes",
            remedy,
            1,
            code="invalid_encoding",
        )
    return data.removeprefix(codecs.BOM_UTF8)


def _normalize_source(source: Source, request: ReadRequest) -> Source:
    if len(source.positions) > limits.MAX_ITEM_COUNT:
        request.raise_problem(
            f"{len(source.positions):,} rows exceed the limit of {limits.MAX_ITEM_COUNT:,}",
            "Evaluate a subset.",
            code="limit_exceeded",
        )
    columns = {}
    for name, column in source.columns.items():
        if _is_text(column):
            columns[name] = _normalize_answer_lists(column) if pa.types.is_list(column.type) else clean_strings(column)
            _validate_cell_sizes(source, name, columns[name])
    return replace(source, columns=source.columns | columns)


def _is_text(column: pa.Array) -> bool:
    return bool(column.type in (pa.string(), ANSWER_LIST_TYPE))


def _normalize_answer_lists(lists: pa.Array) -> pa.Array:
    """Normalize the members of `lists` and drop nulls, which are padding. "" is kept: it accepts a blank answer."""
    members = lists.flatten()
    answers, is_valid = clean_strings(members), to_numpy_mask(members.is_valid())
    lengths = np.bincount(lists.value_parent_indices().to_numpy()[is_valid], minlength=len(lists))
    return pa.ListArray.from_arrays(
        np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32), answers.filter(is_valid)
    )


def _validate_cell_sizes(source: Source, name: str, column: pa.Array) -> None:
    is_list = pa.types.is_list(column.type)
    sizes = np.diff(get_byte_offsets(column.values)[get_byte_offsets(column)]) if is_list else get_byte_lengths(column)
    cause = f"a cell in column {quote_value(name)} exceeds the limit of {limits.MAX_CELL_BYTES:,} bytes"
    source.raise_for_rows(
        sizes > limits.MAX_CELL_BYTES,
        lambda _: cause,
        "Shorten it, or check that it is the correct column.",
        code="limit_exceeded",
    )


def _hash_columns(source: Source) -> str:
    digest = hashlib.sha256()
    for name, column in source.columns.items():
        digest.update(name.encode())
        if _is_text(column):
            text = column.values if pa.types.is_list(column.type) else column
            parts = [get_byte_lengths(column).data, get_byte_lengths(text).data, get_raw_bytes(text)]
        else:
            parts = [pa.record_batch([pa.concat_arrays([column])], ["numbers"]).serialize()]
        for part in parts:
            digest.update(part)
    return digest.hexdigest()
