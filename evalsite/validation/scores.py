"""Values among a judge's scores that are not scores: failure codes, and verdicts or scores on another scale."""

import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalsite.alignment.aligned_sources import AlignedSources
from evalsite.alignment.predictions import Predictions
from evalsite.errors import Problem
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.scoring.scorers import Scores
from evalsite.scoring.verdicts import get_verdict_word_mask
from evalsite.utils.formatting import quote_value

_MIN_OUTLIER_RATIO = 9  # of a failure code such as 99 to the largest real score
_MAX_NEGATIVE_CODE_COUNT = 3  # distinct values; more indicate a signed scale
# A system exceeds another's scale if this share of its scores is at least this multiple of that scale's maximum.
_MIN_EXCEEDING_SHARE, _MIN_SCALE_RATIO = 0.1, 2


def find_invalid_scores(aligned: AlignedSources, scores: Scores) -> list[Problem]:
    """Return the first kind of problem of `scores`: values out of range, verdicts among scores, or mixed scales."""
    plan, threshold = aligned.plan, aligned.plan.threshold
    arrays: list[pa.Array] = [columns["score"] for columns in scores.systems if "score" in columns]
    if not arrays or threshold is None:
        return []
    values = np.unique(pa.concat_arrays(arrays).drop_null().to_numpy())
    score_range = plan.score_range or _infer_score_range(values, threshold)
    problems = []
    for predictions, array in zip(aligned.systems, arrays, strict=True):
        problems += _find_outliers(plan, predictions, array.to_numpy(zero_copy_only=False), score_range)
    is_fraction_scale = 0 < threshold <= 1 and ((values >= 0) & (values <= 1)).all()
    if not problems and not is_fraction_scale:
        problems = [problem for predictions in aligned.systems for problem in _find_verdicts(predictions, threshold)]
    return problems if problems or plan.score_range else _find_mixed_scales(aligned, arrays, threshold)


def _infer_score_range(values: NDArray[np.float64], threshold: float) -> tuple[float, float]:
    """Return bounds on the sorted distinct `values` that exclude a few negative integers, or a distant -999 or 999."""
    lowest, highest = -np.inf, np.inf
    if (
        len(values) > 1
        and re.fullmatch("-(10*|9+)", f"{values[0]:.15g}")
        and values[0] <= -_MIN_OUTLIER_RATIO * abs(values[1:]).max() < 0
    ):
        lowest = values[1]
    elif _has_negative_codes(values, threshold):
        lowest = 0
    if (
        len(values) > 1
        and re.fullmatch("99+", f"{values[-1]:.15g}")
        and values[-1] >= _MIN_OUTLIER_RATIO * values[-2] > 0
    ):
        highest = values[-2]
    return lowest, highest


def _has_negative_codes(values: NDArray[np.float64], threshold: float) -> bool:
    """Return whether the negatives among the sorted distinct `values` may be failure codes instead of scores."""
    negatives = values[values < 0]
    if threshold <= 0 or not 0 < len(negatives) <= _MAX_NEGATIVE_CODE_COUNT or (negatives % 1).any():
        return False
    # A range that is symmetric about 0 is a signed scale, unless `threshold` separates verdicts of 0 and 1.
    return bool(values[0] != -values[-1] or (values.tolist() == [-1, 0, 1] and threshold < 1))


def _find_outliers(
    plan: Plan, predictions: Predictions, scores: NDArray[np.float64], score_range: tuple[float, float]
) -> list[Problem]:
    if not (is_outside := (scores < score_range[0]) | (scores > score_range[1])).any():
        return []
    source, name = predictions.source, predictions.output_column
    option = format_option("--missing-value", f"{scores[is_outside][0]:.15g}")
    remedy = f"If it is a failure code of the judge, add {option}."
    return predictions.describe_rows(
        is_outside,
        lambda row: f"{quote_value(name)} contains {source.get_cell_text(name, row)}, which is outside the score range",
        remedy if plan.score_range else f"{remedy} {_suggest_score_range()}",
        code="score_out_of_range",
    )


def _find_verdicts(predictions: Predictions, threshold: float) -> list[Problem]:
    def describe_row(row: int) -> str:
        verdict = quote_value(predictions.source.get_cell_text(predictions.output_column, row))
        cause = f"{quote_value(predictions.output_column)} contains the verdict {verdict}, which counts as 0 or 1, "
        return f"{cause}but the scores or the threshold of {threshold:g} are on another scale"

    remedy = "Write every system's results on one scale: all as scores, or all as true and false."
    return predictions.describe_rows(get_verdict_word_mask(predictions.text), describe_row, remedy, code="mixed_scales")


def _find_mixed_scales(aligned: AlignedSources, arrays: list[pa.Array], threshold: float) -> list[Problem]:
    """Return a problem for each system whose scale is exceeded by another system's scores or by `threshold`.

    The scale of non-negative scores is from 0 to the first of 1, 10, 100 and so on that includes them all.
    """
    systems = [
        (predictions, array.drop_null().to_numpy())
        for predictions, array in zip(aligned.systems, arrays, strict=True)
        if array.null_count < len(array)
    ]
    remedy = f"Write every system's scores on one scale, and set {format_option('--threshold')} on that scale. "
    problems = []
    for predictions, scores in systems:
        if scores.min() < 0:
            continue
        scale_maximum = 10 ** np.ceil(np.log10(max(scores.max(), 1)))
        conflicts = [
            f"those of {quote_value(other.system.name)} reach {other_scores.max():g}"
            for other, other_scores in systems
            if np.mean(other_scores >= _MIN_SCALE_RATIO * scale_maximum) >= _MIN_EXCEEDING_SHARE
        ]
        if threshold > scale_maximum:
            conflicts.append(f"the threshold is {threshold:g}")
        if conflicts:
            name = quote_value(predictions.system.name)
            cause = f"the scores of {name} are in [0, {scale_maximum:g}], but {conflicts[0]}"
            problems.append(
                Problem(cause, remedy + _suggest_score_range(), predictions.source.file, code="mixed_scales")
            )
    return problems


def _suggest_score_range() -> str:
    return f"If the scores are valid, declare their range with {format_option('--score-range', 'MIN', 'MAX')}."
