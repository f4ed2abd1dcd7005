"""Read each of the plan's files once, and validate that it has the required columns."""

import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evalsite.loaders.column_roles import validate_distinct_roles
from evalsite.loaders.composite_keys import add_composite_column
from evalsite.loaders.extra_columns import read_extra_columns
from evalsite.loaders.features import FEATURES_PLACEHOLDER, add_feature_columns
from evalsite.loaders.missing_columns import validate_columns_in_any_file, validate_required_columns
from evalsite.loaders.requests import build_request, list_file_output_columns, validate_encoding_files
from evalsite.loaders.result_files import is_result_file
from evalsite.loaders.row_filter import validate_record_types
from evalsite.plan.loading import Inputs
from evalsite.plan.model import Plan
from evalsite.readers.dispatch import read_source
from evalsite.readers.headers import validate_no_repeated_header
from evalsite.readers.source import Source
from evalsite.utils.concurrency import map_in_threads


@dataclass(frozen=True)
class InputFiles:
    """The input files as they were read, in their own row order. The keys are the paths in `plan.files`."""

    plan: Plan  # `Inputs.result_file_plan` if the items file also holds predictions, otherwise `Inputs.plan`
    tables: dict[str, Source]  # `load_sources` empties this to limit peak memory
    sha256_by_path: dict[str, str]


def read_files(inputs: Inputs) -> InputFiles:
    """Return the table and the hash of each file of `inputs`, and the plan that applies to them.

    Raise `EvalsiteError` if a file cannot be read or lacks a required column.
    """
    plan = inputs.plan
    validate_encoding_files(plan)
    tables, hashes = zip(*map_in_threads(lambda path: _read_file(inputs, path), plan.files), strict=True)
    if inputs.result_file_plan and is_result_file(inputs.result_file_plan, tables):
        plan = inputs.result_file_plan
    validate_columns_in_any_file(plan, tables)
    return InputFiles(plan, dict(zip(plan.files, tables, strict=True)), dict(zip(plan.files, hashes, strict=True)))


def _read_file(inputs: Inputs, path: str) -> tuple[Source, str]:
    """Return the table of `path`, with its ID column renamed to `plan.columns.id`, and the file's SHA-256."""
    plan = inputs.plan
    # The plan is chosen after reading, so request the columns of the one that uses more.
    request_plan = inputs.result_file_plan or plan
    origin = inputs.objects.get(path, inputs.base_directory / path)
    request = build_request(request_plan, path, _format_path(origin) if isinstance(origin, Path) else path)
    source, sha256 = read_source(origin, request)
    if path == plan.items and FEATURES_PLACEHOLDER in inputs.objects:
        source, features_hash = add_feature_columns(source, inputs.objects[FEATURES_PLACEHOLDER], request)
        sha256 = hashlib.sha256((sha256 + features_hash).encode()).hexdigest()
    validate_required_columns(plan, path, request, source)
    validate_distinct_roles(plan, path, request, source)
    validate_no_repeated_header(source, request.id_column)
    source = add_composite_column(source, request.id_column).rename_column(request.id_column, plan.columns.id)
    source = add_composite_column(source, plan.columns.system, blank_part="(none)")
    read_columns = partial(read_extra_columns, inputs, path)
    validate_record_types(plan, source, list_file_output_columns(request_plan, path, source), read_columns)
    return source, sha256


def _format_path(path: Path) -> str:
    """Return `path` for use in messages: `plans/../data/items.csv` becomes `data/items.csv`."""
    resolved_path, working_directory = path.resolve(), Path.cwd()
    if ".." in path.parts and resolved_path.is_relative_to(working_directory):
        return str(resolved_path.relative_to(working_directory))
    return str(path)
