"""Rows that two stray quotes have merged into one field, distinguished from real multi-line fields."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial

import pyarrow as pa

from evalsite.errors import Problem, truncate_problems
from evalsite.loaders.sources import Sources
from evalsite.readers.source import MultilineRow, Source
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import is_among

_ID_SAMPLE_SIZE = 1000
_MIN_ROWS_PER_LABEL = 20  # with fewer, a label that the column lacks is no evidence of a real field


def find_merged_items(sources: Sources) -> list[Problem]:
    """Return the problems of fields whose lines have predicted IDs, or read as rows like the others."""
    items, columns = sources.items, sources.plan.columns
    if not items.multiline_rows:
        return []
    key, ids, names = columns.id, items.columns[columns.id], items.multiline_rows[0].records[0].keys()
    existing_ids = _find_values(items, key, ids) | {""}
    predicted_ids = {
        id for source in sources.predictions.values() for id in _find_values(items, key, source.columns[key])
    }
    id_patterns = set(map(_get_id_pattern, ids[:: len(ids) // _ID_SAMPLE_SIZE + 1].to_pylist()))
    label_columns = names & items.columns.keys() & {columns.expected, columns.correct}
    labels = {name: _find_values(items, name, items.columns[name]) for name in label_columns}
    is_comparable = key in names or any(
        len(items.columns[name].unique()) * _MIN_ROWS_PER_LABEL <= len(ids) for name in label_columns
    )

    def is_like_other_rows(record: dict[str, str]) -> bool:
        has_known_label = any(record[name] in labels[name] for name in labels)
        return has_known_label or (key in record and _get_id_pattern(record[key]) in id_patterns)

    def find_merged_records(hidden: MultilineRow) -> list[dict[str, str]]:
        records = [record for record in hidden.records[1:] if record.get(key) not in existing_ids]
        is_like = sum(map(is_like_other_rows, hidden.records)) > len(hidden.records) / 2
        if hidden.has_row_width and (is_like or not is_comparable or hidden.separator == "\t"):
            return records
        return [record for record in records if record.get(key) in predicted_ids]

    return _describe_merged_rows(items, key, find_merged_records)


def find_merged_predictions(sources: Sources) -> Iterator[Problem]:
    """Yield the problems of fields in prediction files whose lines have the IDs of items that have no prediction."""
    id_column = sources.plan.columns.id
    for source in sources.predictions.values():
        item_ids, own_ids = (_find_values(source, id_column, t.columns[id_column]) for t in (sources.items, source))
        yield from _describe_merged_rows(source, id_column, partial(_select_records, id_column, item_ids - own_ids))


def _select_records(id_column: str, ids: Collection[str], hidden: MultilineRow) -> list[dict[str, str]]:
    return [record for record in hidden.records[1:] if record.get(id_column) in ids]


def _find_values(source: Source, column: str, among: pa.Array) -> set[str]:
    """Return the values of `column` in the lines of multi-line fields that also occur in `among`."""
    values = {record[column] for hidden in source.multiline_rows for record in hidden.records if column in record}
    return set(among.filter(is_among(among, values)).unique().to_pylist()) if values else set()


def _get_id_pattern(id: str) -> str:
    """q17 and q203 have the same pattern."""
    return re.sub(r"[0-9a-f]+", lambda run: run[0] if run[0].isalpha() else "0", id)


def _describe_merged_rows(
    source: Source, id_column: str, find_records: Callable[[MultilineRow], list[dict[str, str]]]
) -> list[Problem]:
    remedy = "Remove the stray quotes. If it is one multi-line field, save the file as JSON Lines."
    problems = []
    for hidden in source.multiline_rows:
        if records := find_records(hidden):
            cause = f"the quoted field that starts here spans {len(hidden.records):,} lines that are each a valid row"
            if id_column in records[0]:
                cause = (
                    "the quoted field that starts here contains the row with the ID "
                    f"{quote_value(records[0][id_column])}"
                )
            problems.append(Problem(cause, remedy, source.file, hidden.line, code="merged_rows"))
    return truncate_problems(problems, len(problems))
