"""The one-line signature that tells whether the numbers of two reports are comparable."""

import hashlib

import pyarrow as pa

from evalsite import __version__
from evalsite.dataset.columns import EXPECTED_COLUMN, ID_COLUMN
from evalsite.dataset.schema import ExclusionCounts
from evalsite.plan.model import ResolvedPlan
from evalsite.utils.string_arrays import get_byte_lengths, get_raw_bytes

_BATCH_ROW_COUNT = 1 << 16
_DIGEST_LENGTH = 8


def compute_signature(table: pa.Table, plan: ResolvedPlan, exclusions: ExclusionCounts) -> str:
    """Return the signature of the IDs and expected labels in `table`, the scoring rules in `plan`, and `exclusions`."""
    rules = f"match:{plan.match}|missing:{plan.missing}"
    if plan.unlisted == "incorrect":
        rules += "|unlisted:incorrect"
    if plan.threshold is not None:
        rules += f"|threshold:{plan.threshold!r}"
    if exclusions.item_count or exclusions.other_predictions:
        rules += f"|left_out:{exclusions.item_count}"
    if exclusions.other_predictions:
        rules += f"|other_predictions:{exclusions.other_predictions}"
    if exclusions.filtered_rows:
        rules += f"|filtered_rows:{exclusions.filtered_rows}"
    return f"items:{_hash_items(table)}|n:{len(table)}|{rules}|evalsite:{__version__}"


def _hash_items(table: pa.Table) -> str:
    # The lengths and the bytes of each column have separate digests, so the result is independent of the batch size.
    digests = [hashlib.sha256() for _ in range(4)]
    for batch in table.select([ID_COLUMN, EXPECTED_COLUMN]).to_batches(_BATCH_ROW_COUNT):
        ids, expected = (column.cast(pa.string()) for column in batch.columns)
        buffers = (get_byte_lengths(ids).astype("<i4").data, get_raw_bytes(ids))
        buffers += (get_byte_lengths(expected).astype("<i4").data, get_raw_bytes(expected))  # type: ignore[assignment]
        for digest, buffer in zip(digests, buffers, strict=True):
            digest.update(buffer)
    return hashlib.sha256(b"".join(digest.digest() for digest in digests)).hexdigest()[:_DIGEST_LENGTH]
