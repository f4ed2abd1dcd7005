"""Reader of a directory of Parquet or Arrow parts, as Spark, Dask and Hugging Face write it."""

import hashlib
import re
from collections import defaultdict
from dataclasses import replace
from itertools import count
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from evalsite.readers.columnar import READERS_BY_SUFFIX, read_parquet
from evalsite.readers.source import INDEX_COLUMN, ReadRequest, Source, make_row_numbers
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import sort_naturally

_SHARD_NAME = re.compile(r"(?P<prefix>.*?)(?P<index>\d+)[-_]of[-_](?P<count>\d+)")
_MISSING_PART_REMEDY = "Download or write the missing parts, and delete those of other runs."
_DASK_PART_NAME = re.compile(r"part\.(\d+)\.parquet")
_SPLIT_NAME = re.compile(r"train(?:ing)?|test(?:ing)?|val(?:id|idation)?|dev|eval")
# A UUID, a hash, or `N-of-M` with the hash that Hugging Face appends.
_VARIABLE_PART = re.compile(
    r"[\da-f]{8}(?:[-_][\da-f]{4}){3}[-_][\da-f]{12}|(?<![a-z])[\da-f]{8,}(?![a-z])|\d+[-_]of[-_]\d+(?:-[\da-f]+$)?"
)


def read_parts(directory: Path, request: ReadRequest) -> tuple[Source, str]:
    """Return the columns of `request` from all parts in `directory`, and a SHA-256 of their names and bytes.

    Rows are numbered consecutively through the parts, in the natural order of their names.
    """
    paths = _list_parts(directory, request)
    _validate_single_split(paths, request)
    _validate_shard_indexes(paths, request)
    _validate_dask_indexes(paths, request)
    digest, parts = hashlib.sha256(), []
    for path in paths:
        data = (directory / path).read_bytes()
        digest.update(path.as_posix().encode() + hashlib.sha256(data).digest())
        pairs = (part.replace("__HIVE_DEFAULT_PARTITION__", "").partition("=") for part in path.parent.parts)
        partition = {unquote(key): unquote(value) for key, equals, value in pairs if equals}
        if partition and request.is_joined_by_position:
            request.raise_problem(
                "the directory is partitioned, so the original row order is lost",
                "Join by ID, not by position.",
                code="partitioned_position_join",
            )
        read_part = READERS_BY_SUFFIX.get(path.suffix.lower(), read_parquet)
        parts.append(read_part(data, replace(request, file=f"{request.file}/{path}"), partition))
    return _concatenate_parts(parts, request), digest.hexdigest()


def _list_parts(directory: Path, request: ReadRequest) -> list[Path]:
    if (directory / "_delta_log").exists() or (directory / "_temporary").exists():
        request.raise_problem(
            "the directory contains _delta_log or _temporary, so it may include deleted or unfinished parts",
            "Export the table as plain Parquet.",
            code="invalid_directory",
        )
    names = (path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())
    paths = list(map(Path, sort_naturally(names)))  # Dask's part.10 follows part.9
    paths = [path for path in paths if not any(part.startswith(("_", ".")) for part in path.parts)]
    if (directory / "dataset_dict.json").exists():
        splits = format_value_list(sorted({f"{request.file}/{path.parts[0]}" for path in paths if len(path.parts) > 1}))
        request.raise_problem(
            "the directory contains the splits of a data set", f"Specify one split: {splits}", code="multiple_splits"
        )
    if (directory / "state.json").exists():  # a Hugging Face directory, which may also contain cache files
        paths = [path for path in paths if path.match("data-*.arrow") or path.name == "dataset.arrow"]
    if not paths or any(path.suffix.lower() not in (*READERS_BY_SUFFIX, "") for path in paths):
        request.raise_problem(
            "is a directory that does not consist solely of Parquet or Arrow parts",
            "Specify a file. To use a project, change into its directory and name no files.",
            code="invalid_directory",
        )
    return paths


def _validate_single_split(paths: list[Path], request: ReadRequest) -> None:
    """Raise if the names of `paths` differ in more than numbers, hashes and partition values."""
    path_by_words: dict[tuple[str, ...], str] = {}
    for path in paths:
        directories = [name for name in path.parent.parts if "=" not in name or _is_unrequested_split(name, request)]
        name = _VARIABLE_PART.sub("", "/".join([*directories, path.stem]).lower())
        path_by_words.setdefault(tuple(re.findall(r"[^\W\d_]+", name)), path.as_posix())
    if len(path_by_words) > 1:
        request.raise_problem(
            f"contains several splits: {format_value_list(path_by_words.values())}",
            "Specify the file or subdirectory of one split. "
            "If they are parts of one table, name them part-0, part-1 and so on.",
            code="multiple_splits",
        )


def _is_unrequested_split(partition: str, request: ReadRequest) -> bool:
    """Return whether the `key=value` name `partition` is a split whose column is not used to slice or filter."""
    key, _, value = partition.partition("=")
    return bool(_SPLIT_NAME.fullmatch(value.lower())) and not request.count_matching_names([key])


def _validate_shard_indexes(paths: list[Path], request: ReadRequest) -> None:
    """Raise if a set of `N-of-M` files in `paths` lacks an index. Indexes start at 0 or 1."""
    shard_sets = defaultdict(list)
    for path in paths:
        if shard := _SHARD_NAME.match(path.as_posix()):
            shard_sets[shard["prefix"], shard["count"]].append(shard["index"])
    for (prefix, shard_count), index_texts in shard_sets.items():
        indexes = set(map(int, index_texts))
        if len(indexes) < int(shard_count):
            missing_index = next(index for index in count(int(int(shard_count) in indexes)) if index not in indexes)
            name = quote_value(f"{prefix}{missing_index:0{len(index_texts[0])}}-of-{shard_count}")
            cause = f"contains {len(indexes):,} of {int(shard_count):,} parts; {name} is missing"
            request.raise_problem(cause, _MISSING_PART_REMEDY, code="missing_part")


def _validate_dask_indexes(paths: list[Path], request: ReadRequest) -> None:
    """Raise if the `part.N.parquet` files in `paths` have a gap. Unlike Spark, Dask writes empty partitions too."""
    indexes = {int(match[1]) for path in paths if (match := _DASK_PART_NAME.fullmatch(path.as_posix()))}
    missing_index = next(index for index in count(min(indexes, default=0)) if index not in indexes)
    if missing_index < max(indexes, default=0):
        cause = f"the part numbers have a gap: {quote_value(f'part.{missing_index}.parquet')} is missing"
        request.raise_problem(cause, _MISSING_PART_REMEDY, code="missing_part")


def _concatenate_parts(parts: list[Source], request: ReadRequest) -> Source:
    parts = [part for part in parts if len(part.positions)] or parts[:1]
    # An index that restarts in each part, or that some parts lack, does not identify rows.
    first_index_values = [
        part.get_cell_text(INDEX_COLUMN, 0) for part in parts if len(part.columns.get(INDEX_COLUMN, ()))
    ]
    ignored_names = {INDEX_COLUMN} if len(set(first_index_values)) < len(parts) else set()
    schemas = [
        {
            (name, part.columns[name].type, *part.class_names.get(name, ()))
            for name in part.columns.keys() - ignored_names
        }
        for part in parts
    ]
    if differing_fields := set.union(*schemas) - set.intersection(*schemas):
        names = format_value_list(sorted({name for name, *_ in differing_fields}))
        request.raise_problem(
            f"schema mismatch: the parts differ in the columns {names}",
            "Write all parts in one run.",
            code="schema_mismatch",
        )
    columns = {
        name: pa.concat_arrays([part.columns[name] for part in parts])
        for name in parts[0].columns
        if name not in ignored_names
    }
    unused_names = tuple(dict.fromkeys(name for part in parts for name in part.unused_columns))
    positions = make_row_numbers(sum(len(part.positions) for part in parts))
    return replace(parts[0], file=request.file, columns=columns, unused_columns=unused_names, positions=positions)
