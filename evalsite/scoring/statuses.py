"""The status of each item for a system, and the paired outcome of two systems."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.dataset.columns import (
    ABSENT,
    CORRECT,
    MISSING,
    NOT_COMPARED,
    OUTCOMES,
    STATUSES,
    UNLISTED,
    WRONG,
    CategoricalColumn,
)
from evalsite.utils.string_arrays import Mask, to_numpy_mask


def build_statuses(is_correct: Mask, is_missing: Mask, is_unlisted: Mask | None = None) -> CategoricalColumn:
    """Return the column of statuses that the masks give. An item in none of them is wrong."""
    codes = np.full(len(is_correct), STATUSES.index(WRONG), np.uint8)
    for status, mask in ((CORRECT, is_correct), (UNLISTED, is_unlisted), (MISSING, is_missing)):
        if mask is not None:
            np.putmask(codes, mask, STATUSES.index(status))
    return CategoricalColumn(codes, STATUSES)


def get_label_statuses(expected: CategoricalColumn, predicted: CategoricalColumn) -> CategoricalColumn:
    """Return the statuses of `predicted`, whose values are those of `expected`, the blank, then any unlisted ones."""
    blank_code = len(expected.values)
    return build_statuses(
        predicted.codes == expected.codes, predicted.codes == blank_code, predicted.codes > blank_code
    )


def get_score_statuses(scores: pa.Array, threshold: float | None) -> CategoricalColumn:
    """Return the statuses of `scores`, which are correct from `threshold` up, and missing where they are null."""
    return build_statuses(
        to_numpy_mask(pc.greater_equal(scores, threshold).fill_null(False)), to_numpy_mask(scores.is_null())
    )


def mark_absent(status: CategoricalColumn, is_absent: Mask) -> CategoricalColumn:
    """Return `status` with ABSENT where `is_absent`, for the items that the system has no row for."""
    return CategoricalColumn(np.where(is_absent, np.uint8(len(STATUSES)), status.codes), (*STATUSES, ABSENT))


def get_paired_outcomes(baseline: CategoricalColumn, candidate: CategoricalColumn) -> CategoricalColumn:
    """Return each item's paired outcome, from the statuses `baseline` and `candidate`."""
    correct_code = STATUSES.index(CORRECT)
    outcome_codes = np.arange(len(OUTCOMES), dtype=np.uint8).reshape(2, 2)  # by whether each is not correct
    rows, columns = ((status.codes != correct_code).view(np.uint8) for status in (baseline, candidate))
    codes = outcome_codes[rows, columns]
    if ABSENT not in baseline.values:
        return CategoricalColumn(codes, OUTCOMES)
    codes[baseline.get_membership_mask([ABSENT]) | candidate.get_membership_mask([ABSENT])] = len(OUTCOMES)
    return CategoricalColumn(codes, (*OUTCOMES, NOT_COMPARED))
