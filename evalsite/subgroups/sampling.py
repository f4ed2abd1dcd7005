"""The rows on which the beam search runs: a bounded number of each paired outcome, so that rare ones are all kept."""

import numpy as np

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import OUTCOMES
from evalsite.plan.model import Pair
from evalsite.subgroups.features import get_searched_columns
from evalsite.utils.string_arrays import Mask, get_raw_bytes

_MAX_ROWS_PER_OUTCOME, _MIN_ROWS_PER_OUTCOME = 30_000, 2_000
_MAX_TEXT_BYTES_PER_OUTCOME = 4_000_000
# 2**32 over the golden ratio. Its multiples spread evenly, follow no period of the data, and need no random generator.
_HASH_MULTIPLIER = np.uint32(2_654_435_769)


def sample_rows(items: AlignedItems, pair: Pair) -> Mask:
    """Return whether each row of `items` is in the sample of `pair`. All pairs' samples overlap where they can."""
    text_columns = (items.columns[column.name] for column in get_searched_columns(items) if column.kind == "text")
    text_bytes_per_row = sum(len(get_raw_bytes(texts)) for texts in text_columns) / len(items)
    max_row_count = np.clip(
        _MAX_TEXT_BYTES_PER_OUTCOME / max(text_bytes_per_row, 1), _MIN_ROWS_PER_OUTCOME, _MAX_ROWS_PER_OUTCOME
    )
    outcomes = items.get_categorical_column(pair.outcome_column).codes
    row_counts = np.bincount(outcomes, minlength=len(OUTCOMES))
    max_hashes = (np.minimum(max_row_count / np.maximum(row_counts, 1), 1) * (2**32 - 1)).astype(np.uint32)
    return np.asarray(np.arange(len(items), dtype=np.uint32) * _HASH_MULTIPLIER <= max_hashes.take(outcomes))
