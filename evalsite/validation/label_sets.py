"""Sets of labels that are given as free text or as accepted answers, where matching the text would miscount them."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from evalsite.alignment.aligned_sources import AlignedSources
from evalsite.errors import Problem
from evalsite.matching.normalization import normalize_value
from evalsite.plan.options import format_option
from evalsite.utils.formatting import quote_value
from evalsite.utils.list_parser import parse_list
from evalsite.utils.string_arrays import get_byte_lengths, has_match

_SAMPLE_SIZE = 5000
_MIN_SET_COUNT = 3
_SEPARATOR = "[,;|]"


def find_label_sets(aligned: AlignedSources) -> Iterator[Problem]:
    """Yield a problem for each system that joins several labels, where items expect lists or the same set reordered."""
    if aligned.plan.labels:  # each declared label is atomic, whatever separators it contains
        return
    rows = np.arange(0, len(aligned.expected), len(aligned.expected) // _SAMPLE_SIZE + 1)
    expected = aligned.expected.take(rows)
    is_list = pa.types.is_list(expected.type)
    if not (get_byte_lengths(expected) > 1 if is_list else has_match(expected, _SEPARATOR)).any():
        return
    cells = expected.to_pylist()
    expected_sets = [set(map(normalize_value, cell)) if is_list else _split_labels(cell) for cell in cells]
    vocabulary = set[str]().union(*expected_sets)
    if len(vocabulary) > sum(map(len, expected_sets)) / 2:  # labels recur, and free text does not
        return

    def is_label_set(index: int, text: str) -> bool:
        if len(labels := _split_labels(text)) < 2:
            return False
        if is_list:
            return labels <= vocabulary and normalize_value(text) not in vocabulary
        has_letters = bool(re.search(r"[^\W\d]", text))  # reordered numbers are another answer, as to a sorting task
        return has_letters and labels == expected_sets[index] and normalize_value(text) != normalize_value(cells[index])

    remedy = (
        "A list of expected answers accepts any one element, and text is compared literally; sets of labels are not "
        "supported. To count equal sets, write each set as one string in the same order in both files, or compute the "
        f"verdicts and use {format_option('--match', 'given')}. If they are not sets, "
        + ("" if is_list else f"declare every label with {format_option('--labels')}, or ")
        + f"count such answers as wrong with {format_option('--lookalikes', 'incorrect')}."
    )
    for predictions in aligned.systems:
        texts = [
            text for index, text in enumerate(predictions.text.take(rows).to_pylist()) if is_label_set(index, text)
        ]
        if len(texts) >= _MIN_SET_COUNT:
            name, example = quote_value(predictions.system.name), quote_value(texts[0])
            cause = f"the answers may be sets of labels: {name} predicts several, as in {example}"
            yield Problem(cause, remedy, predictions.source.file, code="label_sets")


def _split_labels(text: str) -> set[str]:
    return set(map(normalize_value, parse_list(text) or re.split(_SEPARATOR, text))) - {""}
