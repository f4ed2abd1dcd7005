"""Comparison of stored artifacts with recomputed ones, by value.

Only the columns and keys that a stored file has are compared, so that sites of every format version can be verified.
"""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evalsite.artifacts.manifest import hash_file
from evalsite.artifacts.tables import ByteChunks
from evalsite.measures.claims import Claim
from evalsite.measures.registry import MEASURES
from evalsite.utils.formatting import quote_value, truncate_text
from evalsite.utils.string_arrays import to_numpy_mask

_RATIO_NAMES = [measure.name for measure in MEASURES.values() if not measure.formula.is_count]
_RELATIVE_TOLERANCE = 1e-9  # another machine may round the last digit differently
_KeyPath = tuple[str, ...]
_CsvColumns = dict[tuple[str, int], pa.Array]  # by name, and by the number of earlier columns with that name


def has_content(path: Path, chunks: ByteChunks) -> bool:
    """Return whether the file `path` equals `chunks`. It does for a site of this release, which saves parsing it."""
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return hash_file(path) == digest.hexdigest()


def find_differences(path: Path, expected_chunks: ByteChunks) -> Iterator[str]:
    """Yield a description of each difference between the JSON or CSV file `path` and `expected_chunks`."""
    stored_bytes, expected_bytes = path.read_bytes(), b"".join(expected_chunks)
    try:
        if path.suffix == ".json":
            yield from _compare_json(json.loads(stored_bytes), json.loads(expected_bytes), ())
        else:
            is_matrix = path.name.endswith("_confusion.csv")
            yield from _compare_csv(_parse_csv(stored_bytes), _parse_csv(expected_bytes), is_matrix)
    except (ValueError, RecursionError):
        yield "the file cannot be parsed"


def is_same_claim(stored: dict[str, Any], claim: Claim) -> bool:
    """Return whether the `stored` entry of claims.json equals `claim`. Its text may differ, but not its digits."""
    expected = claim.to_json()
    stored_digits, expected_digits = (re.sub(r"[^\d.+−<]", "", entry["text"]) for entry in (stored, expected))
    has_same_link = stored["link"] in (claim.link, claim.linked_selection.link)
    keys = ("value", "count", "selections")
    return (
        stored_digits == expected_digits
        and has_same_link
        and all(_is_close(stored[key], expected[key]) for key in keys)
    )


def _compare_json(stored: Any, expected: Any, key_path: _KeyPath) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(expected, dict):
        for key in (expected | stored) if _needs_all_keys(key_path) else stored:
            if key in stored and key in expected:
                yield from _compare_json(stored[key], expected[key], (*key_path, key))
            else:
                yield f"{'.'.join((*key_path, key))} is {'missing' if key in expected else 'unexpected'}"
    elif not _is_close(stored, expected):
        yield (
            f"{'.'.join(key_path)} is {truncate_text(json.dumps(stored), 80)}, "
            f"expected {truncate_text(json.dumps(expected), 80)}"
        )


def _needs_all_keys(key_path: _KeyPath) -> bool:
    """Return whether the object at `key_path` in summary.json is keyed by system, label or slice."""
    return (
        len(key_path) == 1
        or (len(key_path) == 3 and key_path[2] == "per_label")
        or (len(key_path) in (3, 4) and key_path[2] == "per_slice")
    )


def _is_close(stored: Any, expected: Any) -> bool:
    if isinstance(stored, list) and isinstance(expected, list):
        return len(stored) == len(expected) and all(map(_is_close, stored, expected))
    if isinstance(stored, int | float) and isinstance(expected, float):
        return math.isclose(stored, expected, rel_tol=_RELATIVE_TOLERANCE)
    return bool(stored == expected)


def _parse_csv(data: bytes) -> _CsvColumns:
    """Return each column of `data` as strings."""
    read_options = pyarrow.csv.ReadOptions(block_size=1 << 26)
    parse_options = pyarrow.csv.ParseOptions(newlines_in_values=True)
    names = pyarrow.csv.open_csv(pa.py_buffer(data), read_options, parse_options).schema.names
    convert_options = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    columns = pyarrow.csv.read_csv(pa.py_buffer(data), read_options, parse_options, convert_options).columns
    return {(name, names[:index].count(name)): columns[index].combine_chunks() for index, name in enumerate(names)}


def _compare_csv(stored: _CsvColumns, expected: _CsvColumns, is_matrix: bool) -> Iterator[str]:
    """Yield the first difference in each stored column. If `is_matrix`, every expected column is required too."""
    for key in (expected | stored) if is_matrix else stored:
        name = key[0]
        if key not in stored or key not in expected:
            yield f"the column {quote_value(name)} is {'missing' if key in expected else 'unexpected'}"
        elif len(stored[key]) != len(expected[key]):
            yield f"the file has {len(stored[key]):,} rows, expected {len(expected[key]):,}"
            return
        else:
            for index in to_numpy_mask(pc.not_equal(stored[key], expected[key])).nonzero()[0].tolist():
                stored_cell, expected_cell = stored[key][index].as_py(), expected[key][index].as_py()
                if not _is_close_ratio(name, stored_cell, expected_cell):
                    location = f"row {index + 1:,} of {quote_value(name)}"
                    yield f"{location} is {quote_value(stored_cell)}, expected {quote_value(expected_cell)}"
                    break


def _is_close_ratio(column_name: str, stored: str, expected: str) -> bool:
    is_ratio = column_name in _RATIO_NAMES and all(re.fullmatch(r"[\d.]+(e-\d+)?", text) for text in (stored, expected))
    return is_ratio and _is_close(float(stored), float(expected))
