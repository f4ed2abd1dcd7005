"""Find the metrics that score each sample, and convert their values to scores."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalsite.importers.lm_eval.answers import Record, is_gold_label
from evalsite.importers.log import ImportOptions, raise_log_error, raise_unscored_error
from evalsite.utils.formatting import format_value_list, truncate_text

_NON_METRIC_KEYS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics", "_line"}
_CORPUS_METRIC = re.compile(r"perplexity|bits_per_byte|likelihood|brier|^(bleu|chrf\+*|ter)$")
_AVERAGE = "(macro|micro|weighted)"
# Can be logged as [gold, prediction]. Any other metric's pair can mean anything.
_LABEL_METRIC = re.compile(
    rf"({_AVERAGE}[_-])?(f1|precision|recall)(_score)?([_-]{_AVERAGE})?|mcc|matthews\w*|\w*kappa|acc(uracy|_norm)?",
    re.IGNORECASE,
)
# EsBBQ and CaBBQ log [is_correct, is_applicable].
_CONDITIONAL_METRICS = ("acc_ambig", "acc_disambig")
_BOOLEANS = {"True": True, "False": False}


def find_metrics(
    path: Path, records: list[Record], config: dict[str, Any], higher_is_better: dict[str, bool], options: ImportOptions
) -> list[str]:
    """Return the metrics of `records` that give per-item scores. Raise `UnscoredLogError` if there is none.

    All metrics logged as [gold, prediction] give the same count, so only the first is returned.
    """
    keys = dict.fromkeys(key for record in records for key in record.get("metrics", record))
    names = [key for key in keys if key not in _NON_METRIC_KEYS and not key.endswith("_hash")]
    if names in ([], ["bypass"]):
        raise_unscored_error(path, "was not scored", "Run it again without --predict_only.", code="no_scores")
    numeric_metrics, fraction_metrics, label_metrics = [], [], []
    for name in names:
        values = [get_value(record, name) for record in records if is_applicable(record, name)]
        values = [value for value in values if value is not None]
        if not values or _CORPUS_METRIC.search(name) or higher_is_better.get(name) is False:
            continue
        if isinstance(values[0], int | float):
            numeric_metrics.append(name)
            if not any(
                isinstance(value, int | float) and math.isfinite(value) and not 0 <= value <= 1 for value in values
            ):
                fraction_metrics.append(name)
        elif _LABEL_METRIC.fullmatch(name) and _has_gold_pairs(records, name, config):
            label_metrics.append(name)
    usable_metrics = fraction_metrics if options.threshold is None or 0 < options.threshold <= 1 else numeric_metrics
    if not usable_metrics and not label_metrics:
        remedy = (
            "With --threshold, a score on another scale can be used." if numeric_metrics else "Compare another task."
        )
        raise_unscored_error(
            path,
            f"has no metric that scores each item from 0 to 1, only {format_value_list(names)}",
            remedy,
            code="no_usable_metric",
        )
    return usable_metrics + label_metrics[:1]


def _has_gold_pairs(records: list[Record], metric: str, config: dict[str, Any]) -> bool:
    """Return whether each value of `metric` is a pair that starts with its record's target, unlike [hits, total]."""
    return all(
        is_label_pair(value) and is_gold_label(value[0], record, config)
        for record in records
        if (value := get_value(record, metric)) is not None
    )


def is_label_pair(value: Any) -> bool:
    """Return whether `value` has the form [gold, prediction]."""
    return isinstance(value, list) and len(value) == 2 and all(isinstance(label, int | str) for label in value)


def is_applicable(record: Record, metric: str) -> bool:
    """Return whether `metric` applies to the document of `record`."""
    value = record.get(metric)
    if metric.isdecimal():  # RULER has a metric for each context length, and logs -1 or nothing for the other lengths
        return metric in record and _parse_scalar(value) != -1
    return not (metric in _CONDITIONAL_METRICS and isinstance(value, list) and not _parse_scalar(value[1]))


def get_value(record: Record, metric: str) -> Any:
    """Return the value of `metric` in `record`, with stringified numbers and booleans parsed."""
    value = record.get(metric)
    if not isinstance(value, list):
        return _parse_scalar(value)
    if metric in _CONDITIONAL_METRICS:
        return _parse_scalar(value[0])
    # A pair of two strings holds labels. Beside a number, "True" is a NumPy boolean.
    if is_label_pair(value) and not all(isinstance(label, str) for label in value):
        return [int(_BOOLEANS[label]) if label in _BOOLEANS else label for label in value]
    return value


def _parse_scalar(value: Any) -> Any:
    """Before 0.4.13, the harness logged a NumPy boolean or float32 as its `str`."""
    if isinstance(value, str):
        with suppress(ValueError):
            return _BOOLEANS[value] if value in _BOOLEANS else float(value)
    return value


def get_score(path: Path, record: Record, metric: str) -> float | None:
    """Return the score of `record` by `metric`, or None if it is null or not finite.

    Raise `EvalsiteError` for `path` if the value is neither a number nor a label pair.
    """
    value = get_value(record, metric)
    if is_label_pair(value):
        return float(value[0] == value[1])
    if not isinstance(value, int | float | None):
        cause = f"{metric} is {truncate_text(repr(value), 60)}, which is not a number or a label pair"
        raise_log_error(path, cause, "Select another metric with --metric.", record["_line"], code="invalid_score")
    return float(value) if value is not None and math.isfinite(value) else None
