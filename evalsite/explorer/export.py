"""Export of the explorer's page and data files.

A page that is opened from file:// cannot call `fetch`, but can add script elements. So each data file is a script
that passes zlib-compressed, base64-encoded bytes to `Store.receive`.

- `rows-N` is shard N: every column of a range of rows, for display.
- `column-N` has every item's code in column N, for filtering and counting. For numbers and IDs, it has sort ranks.
- `numbers-N` has the numeric value of each rank of column N.

`version` lets an open page detect that the report has changed.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import deflate
import numpy as np
import pyarrow as pa
from markupsafe import Markup
from numpy.typing import NDArray

from evalsite import limits
from evalsite.artifacts import csv
from evalsite.artifacts.tables import ByteChunks
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import (
    ABSENT,
    ANSWERED_STATUSES,
    CORRECT,
    ID_COLUMN,
    MISSING,
    NOT_CORRECT_STATUSES,
    CategoricalColumn,
    ColumnValues,
    TagsColumn,
)
from evalsite.dataset.selection import ALL_TAGS_PREFIX, BOUND_PREFIXES, EVIDENCE_PAGE, VIEW_STATE_KEYS
from evalsite.explorer.column_titles import describe_column
from evalsite.explorer.ranks import compute_sort_ranks
from evalsite.report import wording
from evalsite.utils.string_arrays import get_byte_lengths, get_byte_offsets, get_raw_bytes, is_blank

_STATIC_DIRECTORY = Path(__file__).parent / "static"
# In dependency order: while a script loads, it may use those before it.
_SCRIPT_NAMES = (
    "site store address search query counts dom words passage parts rows item results breakdown facets download "
    "place page"
)
_SHARD_BYTES = 64_000  # a page of rows, each from a different shard, stays within a few megabytes
_LENGTH_DTYPE = np.dtype("<u4")  # of the byte length of a text cell in a shard
_VERSION_LENGTH = 12


class ExplorerExporter:
    """Generates the explorer's files for `items`."""

    def __init__(self, items: AlignedItems) -> None:
        self._items = items
        # A system can have as many distinct unlisted answers as items. Such a column is exported as text.
        max_category_count = len(items.labels) + limits.MAX_SLICE_VALUE_COUNT
        self._columns: dict[str, ColumnValues] = {}
        for name, values in items.columns.items():
            is_categorical = isinstance(values, TagsColumn) or (
                isinstance(values, CategoricalColumn) and len(values.values) <= max_category_count
            )
            self._columns[name] = values if is_categorical else items.text_arrays[name].cast(pa.string())
        self._shard_boundaries = self._compute_shard_boundaries()
        self._ranks_by_index = {
            index: ranks
            for index, column in enumerate(items.schema)
            if (ranks := compute_sort_ranks(column, items.arrays[column.name]))
        }

    def generate_data_files(self) -> dict[str, ByteChunks]:
        """Return the content of each data file by path."""
        payloads: dict[str, ByteChunks] = {
            f"column-{index}": [_to_little_endian(column.codes)]
            for index, column in enumerate(self._columns.values())
            if isinstance(column, CategoricalColumn)
        }
        for index, ranks in self._ranks_by_index.items():
            payloads[f"column-{index}"] = [_to_little_endian(ranks.codes)]
            if ranks.numbers is not None:
                payloads[f"numbers-{index}"] = [_to_little_endian(ranks.numbers)]
        for index, (start, stop) in enumerate(pairwise(self._shard_boundaries)):
            payloads[f"rows-{index}"] = self._encode_shard(start, stop)
        return {f"evidence/data/{name}.js": _encode_data_script(name, chunks) for name, chunks in payloads.items()}

    def generate_page_files(self, report_path: str, data_hashes: Iterable[str]) -> dict[str, ByteChunks]:
        """Return the page, its script and its version file by path.

        The page links back to `report_path`. The version changes whenever one of `data_hashes` does.
        """
        # Jinja is imported only now, while the charts are being drawn.
        from evalsite.report.renderers.formats import get_template_environment

        metadata = self._build_metadata()
        sources = ((_STATIC_DIRECTORY / f"{name}.js").read_bytes() for name in _SCRIPT_NAMES.split())
        script = b'"use strict";\n' + b"\n".join(sources)
        version = hashlib.sha256(json.dumps([metadata, *data_hashes]).encode() + script).hexdigest()[:_VERSION_LENGTH]
        template = get_template_environment("html").from_string((_STATIC_DIRECTORY / "index.html").read_text("utf-8"))
        html = template.render(
            title=self._items.plan.title,
            about=Markup(json.dumps(metadata | {"version": version}, separators=(",", ":")).replace("<", "\\u003c")),
            style=Markup((_STATIC_DIRECTORY / "evidence.css").read_text("utf-8")),
            home=report_path,
            version=version,
        )
        return {
            EVIDENCE_PAGE: [html.encode()],
            "evidence/explorer.js": [script],
            "evidence/data/version.js": [_format_receive_call("version", version.encode())],
        }

    def _compute_shard_boundaries(self) -> list[int]:
        """Return the first row index of each shard of about `_SHARD_BYTES`, followed by the row count."""
        row_count, columns = len(self._items), self._columns.values()
        fixed_row_bytes = sum(
            column.codes.itemsize if isinstance(column, CategoricalColumn) else _LENGTH_DTYPE.itemsize
            for column in columns
        )
        end_offsets = np.arange(1, row_count + 1) * fixed_row_bytes
        for column in columns:
            if not isinstance(column, CategoricalColumn):
                end_offsets += get_byte_offsets(column)[1:] - get_byte_offsets(column)[0]
        starts = np.searchsorted(end_offsets, np.arange(0, end_offsets[-1], _SHARD_BYTES), side="right")
        return [*np.unique(starts).tolist(), row_count]

    def _encode_shard(self, start: int, stop: int) -> Iterator[bytes | memoryview]:
        for column in self._columns.values():
            if isinstance(column, CategoricalColumn):
                yield _to_little_endian(column.codes[start:stop])
            else:
                yield get_byte_lengths(column[start:stop]).astype(_LENGTH_DTYPE).tobytes()
                yield get_raw_bytes(column[start:stop])

    def _build_metadata(self) -> dict[str, Any]:
        """Return the description of the data that the page embeds. static/types.js documents its keys."""
        items, plan, column_entries = self._items, self._items.plan, []
        index_by_categories: dict[tuple[str, ...], int] = {}  # systems share their labels, which are stored once
        for index, (column, values) in enumerate(zip(items.schema, self._columns.values(), strict=True)):
            entry = {"name": column.name, "role": column.role, "kind": column.kind, **describe_column(items, column)}
            if isinstance(values, CategoricalColumn):
                list_index = index_by_categories.setdefault(values.values, len(index_by_categories))
                entry |= {"list": list_index, "width": values.codes.itemsize}
            else:
                entry["empty"] = bool(is_blank(values).all())
            if isinstance(values, TagsColumn):
                entry |= {"tags": values.groups, "members": values.tags_by_code}
            if ranks := self._ranks_by_index.get(index):
                entry |= {"ranks": ranks.count, "width": ranks.codes.itemsize}
            column_entries.append(entry)
        return {
            "count": len(items),
            "columns": column_entries,
            "lists": list(index_by_categories),
            "hasLabels": bool(items.labels),
            "statuses": {
                "correct": CORRECT,
                "missing": MISSING,
                "absent": ABSENT,
                "others": NOT_CORRECT_STATUSES,
                "answered": ANSWERED_STATUSES,
            },
            "keys": {key.removeprefix("_"): key for key in VIEW_STATE_KEYS},
            "bounds": BOUND_PREFIXES,
            "allTags": ALL_TAGS_PREFIX,
            "labelNames": list(plan.label_names.items()),
            "systems": [
                {"name": system.name, "title": system.title, "colour": wording.get_system_colour(plan, system)}
                for system in plan.systems
            ],
            "starts": self._shard_boundaries,
            "firstIds": [items.get_cell_text(ID_COLUMN, row_index) for row_index in self._shard_boundaries[:-1]],
            "csv": {
                "formula": csv.FORMULA_PATTERN,
                "harmless": csv.SAFE_VALUE_PATTERN,
                "needsQuotes": csv.NEEDS_QUOTES_PATTERN,
            },
        }


def _to_little_endian(values: NDArray[Any]) -> bytes:
    return values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()


def _format_receive_call(name: str, payload: bytes) -> bytes:
    return b'Store.receive("%b","%b");\n' % (name.encode(), payload)


def _encode_data_script(name: str, chunks: ByteChunks) -> ByteChunks:
    yield _format_receive_call(name, base64.b64encode(deflate.zlib_compress(b"".join(chunks), 1)))
