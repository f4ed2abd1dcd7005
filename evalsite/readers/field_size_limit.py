"""Temporary increase of the `csv` module's field size limit, which is global to the process."""

import csv
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from evalsite import limits

_lock = threading.Lock()
_active_block_count = 0
_previous_limit = 0


@contextmanager
def allow_large_csv_fields() -> Iterator[None]:
    """Let `csv.reader` parse fields of any supported size in a `with` block, or in a decorated function.

    The default limit would report a long answer as a syntax error; the cell size limit is validated for all formats
    after parsing. Blocks may nest, or overlap in several threads: the last one to exit restores the previous limit.
    """
    global _active_block_count, _previous_limit
    with _lock:
        if _active_block_count == 0:
            _previous_limit = csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_FILE_BYTES))
        _active_block_count += 1
    try:
        yield
    finally:
        with _lock:
            _active_block_count -= 1
            if _active_block_count == 0:
                csv.field_size_limit(_previous_limit)
