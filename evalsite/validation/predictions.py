"""Predictions that were scored as missing, unlisted or lookalikes, which the plan may allow."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalsite.alignment.aligned_sources import AlignedSources
from evalsite.alignment.predictions import Predictions
from evalsite.dataset.columns import CORRECT, MISSING, UNLISTED, WRONG, CategoricalColumn
from evalsite.errors import Problem
from evalsite.matching.lookalikes import LOOKALIKE_KINDS, LookalikeKind, find_label_lookalikes
from evalsite.plan.options import format_option
from evalsite.scoring.scorers import Scores
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import Mask
from evalsite.validation.messages import describe_unknown_label, get_lookalike_remedy
from evalsite.validation.predicted_labels import describe_lookalike_labels

_MIN_PATTERN_COUNT = 3


def find_unlisted_lookalikes(aligned: AlignedSources, scores: Scores) -> Iterator[Problem]:
    """Yield the problems of unlisted predictions that respell a label. If unlisted ones are allowed, a few are too."""
    if scores.labels and aligned.plan.unlisted == "reject":
        for predictions, columns in zip(aligned.systems, scores.systems, strict=True):
            unlisted_values = columns["label"].values[len(scores.labels) + 1 :]
            yield from describe_lookalike_labels(predictions, find_label_lookalikes(unlisted_values, scores.labels))


def find_missing_and_unlisted(aligned: AlignedSources, scores: Scores) -> Iterator[Problem]:
    """Yield the problems of the predictions that `scores` marks as missing or unlisted."""
    for predictions, columns in zip(aligned.systems, scores.systems, strict=True):
        yield from _describe_missing(aligned, predictions, columns["status"])
        if scores.labels:
            yield from _describe_unlisted(aligned, predictions, columns["status"], scores.labels)


def _describe_missing(
    aligned: AlignedSources, predictions: Predictions, status: CategoricalColumn
) -> Iterator[Problem]:
    if not (is_missing := status.get_membership_mask([MISSING])).any():
        return
    items, source = aligned.items, predictions.source
    remedy = f"Add the prediction, or count the item as not correct with {format_option('--missing', 'incorrect')}."
    yield from items.describe_rows(
        is_missing & predictions.absent_mask,
        lambda row: f"{aligned.describe_item(items, row)} is missing from {source.file}",
        f"{remedy} If the test set has grown, exclude the item with {format_option('--items', 'common')}.",
        code="missing_prediction",
    )
    yield from predictions.describe_rows(
        is_missing,
        lambda row: f"{aligned.describe_item(source, row)} has a blank {quote_value(predictions.output_column)}",
        remedy,
        code="missing_prediction",
    )


def _describe_unlisted(
    aligned: AlignedSources, predictions: Predictions, status: CategoricalColumn, labels: Sequence[str]
) -> list[Problem]:
    def describe_row(row: int) -> str:
        label = describe_unknown_label(predictions.source.get_cell_text(predictions.output_column, row), labels)
        return f"{aligned.describe_item(predictions.source, row)} is predicted as {label}"

    remedy = f"Correct it, add it to {format_option('--labels')}, "
    remedy += f"or count it as not correct with {format_option('--unlisted', 'incorrect')}."
    return predictions.describe_rows(
        status.get_membership_mask([UNLISTED]), describe_row, remedy, code="unlisted_prediction"
    )


def find_lookalike_patterns(aligned: AlignedSources, scores: Scores) -> Iterator[Problem]:
    """Yield the problems of each kind of lookalike that is half of a system's errors, or exceeds its correct count."""
    for predictions, columns in zip(aligned.systems, scores.systems, strict=True):
        if "lookalike" not in columns:
            continue
        correct_count, wrong_count = (
            np.count_nonzero(columns["status"].get_membership_mask(s)) for s in ([CORRECT], [WRONG, UNLISTED])
        )
        for kind in LOOKALIKE_KINDS:
            count = np.count_nonzero(mask := columns["lookalike"].get_membership_mask([kind.name]))
            if count >= _MIN_PATTERN_COUNT and (count >= wrong_count / 2 or count > correct_count):
                yield from _describe_lookalikes(aligned, predictions, kind, mask)
                break


def _describe_lookalikes(
    aligned: AlignedSources, predictions: Predictions, kind: LookalikeKind, mask: Mask
) -> list[Problem]:
    def describe_row(row: int) -> str:
        source = predictions.source
        value, item = (
            quote_value(source.get_cell_text(predictions.output_column, row)),
            aligned.describe_item(source, row),
        )
        return f"the answer {value} to {item} differs from an accepted one only by {kind.description}"

    return predictions.describe_rows(mask, describe_row, get_lookalike_remedy(kind), code="lookalike_prediction")
