"""Select and join the logs of one system and one task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from evalsite.errors import Problem
from evalsite.importers.log import Log, LogInfo, Sample, SampleIndex, UnscoredLogError, raise_log_error
from evalsite.utils.formatting import format_value_list, quote_value


@dataclass
class TaskResult:
    """The joined log of one system and task, the files that it came from, and the problems of files without scores."""

    log: Log | None = None  # None if no log has scores
    is_complete: bool = True
    used_logs: list[LogInfo] = field(default_factory=list)
    unscored_problems: list[Problem] = field(default_factory=list)


def read_task(
    log_infos: Sequence[LogInfo], read_log: Callable[[LogInfo], Log], read_index: Callable[[LogInfo], SampleIndex]
) -> TaskResult:
    """Read and join `log_infos`: finished logs first, then by descending count of scored samples, then newest first.

    A log is skipped if finished logs that were read before it have all its sample IDs.
    """
    indexes = {log_info.path: read_index(log_info) if len(log_infos) > 1 else SampleIndex() for log_info in log_infos}

    def get_priority(log_info: LogInfo) -> tuple[bool, int, tuple[str, float]]:
        return log_info.is_finished, len(indexes[log_info.path].scored_ids), _get_timestamps(log_info)

    result, finished_ids = TaskResult(), set[str]()
    ranked_logs = sorted(log_infos, key=get_priority, reverse=True)
    for rank, log_info in enumerate(ranked_logs):
        if finished_ids and indexes[log_info.path].ids <= finished_ids:
            continue
        _validate_not_superseded(log_info, ranked_logs[rank + 1 :], indexes)
        result.is_complete &= log_info.is_finished
        try:
            log = read_log(log_info)
        except UnscoredLogError as error:
            result.unscored_problems.append(error.problems[0])
            continue
        result.is_complete &= not (log.is_truncated or log.has_total_mismatch)
        result.log = _join_logs(result.log, log, finished_ids) if result.log else log
        result.used_logs.append(log_info)
        if log_info.is_finished:
            finished_ids |= indexes[log_info.path].ids
    return result


def _get_timestamps(log_info: LogInfo) -> tuple[str, float]:
    return log_info.created_at, log_info.path.stat().st_mtime


def _validate_not_superseded(
    log_info: LogInfo, smaller_logs: Sequence[LogInfo], indexes: Mapping[Path, SampleIndex]
) -> None:
    """Raise `EvalsiteError` if newer finished `smaller_logs` score more than half of the samples of `log_info`."""
    scored_ids = indexes[log_info.path].scored_ids
    shared_ids_by_path = {
        other.path: shared_ids
        for other in smaller_logs
        if other.is_finished
        and _get_timestamps(other) > _get_timestamps(log_info)
        and (shared_ids := scored_ids & indexes[other.path].scored_ids)
    }
    shared_count = len(set[str]().union(*shared_ids_by_path.values()))
    if 2 * shared_count > len(scored_ids):
        cause = (
            f"{shared_count:,} of its {len(scored_ids):,} scored samples are also scored in a newer but smaller log: "
            f"{format_value_list([path.name for path in shared_ids_by_path])}"
        )
        remedy = "Move the obsolete log out of the directory, or pass the logs to use as files or a pattern."
        raise_log_error(log_info.path, cause, remedy, code="ambiguous_selection")


def _join_logs(first: Log, second: Log, finished_ids: set[str]) -> Log:
    """Add the samples of `second` that `first` lacks, or that an unfinished log left without a score."""
    remedy = "The logs cannot be joined. Move one of them out of the directory."
    if first.measure != second.measure:
        cause = (
            f"metric mismatch: this log uses {quote_value(second.measure)} "
            f"and {first.info.path.name} uses {quote_value(first.measure)}"
        )
        raise_log_error(second.info.path, cause, remedy, code="metric_mismatch")
    samples = {sample.id: sample for sample in first.samples}
    for sample in second.samples:
        existing = samples.get(sample.id, Sample(sample.id))
        if not existing.is_same_document(sample):
            cause = f"the ID {quote_value(sample.id)} identifies a different document than in {first.info.path.name}"
            raise_log_error(second.info.path, cause, remedy, code="document_mismatch")
        if sample.id not in finished_ids and existing.score is None and (sample.is_logged or not existing.is_logged):
            samples[sample.id] = sample
    return replace(
        first,
        samples=list(samples.values()),
        has_labels=first.has_labels and second.has_labels,
        remarks=(*first.remarks, *second.remarks),
        is_reconciled=first.is_reconciled and second.is_reconciled,
    )
