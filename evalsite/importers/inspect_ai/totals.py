"""Compare a log's samples with the sample count and the metrics in its `results`."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, replace

from evalsite.importers.inspect_ai.samples import Json
from evalsite.importers.inspect_ai.scores import ScoreReader
from evalsite.importers.log import ImportOptions, Log, raise_log_error
from evalsite.importers.totals import (
    Total,
    describe_difference,
    describe_truncation,
    is_finite_number,
    record_difference,
)


@dataclass(frozen=True)
class _Metric:
    """A logged metric with the name accuracy or mean."""

    total: Total
    parameters: Json
    group_key: str | None  # set if the total is the mean over the groups of this metadata field
    is_custom: bool


def reconcile_log(
    result: Log, reader: ScoreReader, reducer: str, scores: dict[str, float], options: ImportOptions
) -> Log:
    """Return `result` with the outcome of the comparison. `scores` are by sample ID, after `reducer`."""
    log = reader.log
    if not result.info.is_finished:
        status = log.get("status", "started")
        return replace(result, remarks=(f"did not finish ({'drained' if status == 'success' else status})",))
    expected_count = (log.get("results") or {}).get("total_samples") or 0
    if len(log["samples"]) < expected_count and not reader.has_early_stopping():
        return replace(result, remarks=(describe_truncation(len(log["samples"]), expected_count),), is_truncated=True)
    if not (metric := _find_metric(reader, reducer)):
        return result
    total, parameters, group_key = metric.total, metric.parameters, metric.group_key
    result = replace(result, is_reconciled=True)
    values = list(scores.values())
    scored_ids = {str(sample["id"]) for sample in log["samples"] if reader.get_score(sample)}
    candidates = [values, values + [0.0] * len(scored_ids - scores.keys())]  # a null value can count as 0
    if log["eval"].get("config", {}).get("epochs_reducer") == []:  # reduction is disabled
        candidates.append([score for epoch_scores in reader.read_epoch_scores().values() for score in epoch_scores])
    if not any(map(total.is_mean_of, candidates)):
        if reader.has_edited_scores():
            return replace(result, remarks=("has scores that were edited after the harness logged its total",))
        if group_key and total.is_mean_of(_compute_group_means(log, scores, group_key)):
            return replace(result, remarks=(f"{describe_difference(total, values)}, which is the mean over groups",))
        return record_difference(result, total, values, options, reader.format_correct_value_remedy())
    is_binary = all(reader.get_value(reader.get_score(sample)) in (0, 1, None) for sample in log["samples"])
    if is_binary and "to_float" in parameters and total.value == 0.5 and not reader.correct_values:
        cause = "has a custom to_float, and its total of 0.5 does not show whether 0 or 1 is correct"
        raise_log_error(reader.path, cause, reader.format_correct_value_remedy(), code="ambiguous_correct_value")
    return result


def _compute_group_means(log: Json, scores: dict[str, float], group_key: str) -> list[float]:
    """Return the mean of `scores` for each value of the metadata field `group_key`."""
    group_by_id = {str(sample["id"]): str((sample["metadata"] or {}).get(group_key)) for sample in log["samples"]}
    scores_by_group = defaultdict(list)
    for sample_id, score in scores.items():
        scores_by_group[group_by_id[sample_id]].append(score)
    return list(map(statistics.fmean, scores_by_group.values()))


def _find_metric(reader: ScoreReader, reducer: str) -> _Metric | None:
    """Return the logged accuracy, or else the logged mean. Inspect's own metric precedes a custom one of that name."""
    candidates = []
    for record in (reader.log.get("results") or {}).get("scores") or ():
        score_key = record.get("scorer", record.get("name")), record.get("name"), reader.get_reducer(record)
        if score_key == (reader.scorer, reader.key or reader.scorer, reducer):
            candidates += [_parse_metric(key, metric) for key, metric in (record.get("metrics") or {}).items()]
    return min(filter(None, candidates), key=lambda metric: (metric.total.name, metric.is_custom), default=None)


def _parse_metric(key: str, metric: Json) -> _Metric | None:
    name, parameters, group_key = metric.get("name", key), metric.get("params") or {}, None
    is_custom = bool(metric.get("group"))
    if isinstance(inner := parameters.get("metric"), dict) and "group_key" in parameters:  # grouped(accuracy(), ...)
        if name != parameters.get("all_label", "all"):
            return None
        is_custom = parameters.get("all", "samples") != "samples"
        group_key = parameters["group_key"] if is_custom else None
        name, parameters = inner.get("name", ""), inner.get("params") or {}
    package, _, name = name.rpartition("/")
    if name not in ("accuracy", "mean") or not is_finite_number(metric.get("value")):
        return None
    is_custom = is_custom or package not in ("", "inspect_ai")
    return _Metric(Total(name, metric["value"], is_mean=True), parameters, group_key, is_custom)
