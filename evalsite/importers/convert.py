"""Run an import: align the runs one task at a time, validate them, and write their items, scores and plan."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from evalsite.errors import EvalsiteError, Problem, map_collecting_errors, raise_if_problems, truncate_problems
from evalsite.importers.choices import SelectorResolver, match_task_pattern, split_task_prefix
from evalsite.importers.data import ProjectWriter, describe_unscored_tasks
from evalsite.importers.log import (
    Harness,
    ImportOptions,
    Log,
    LogInfo,
    Sample,
    SelectName,
    convert_read_errors,
    raise_log_error,
)
from evalsite.importers.parts import read_task
from evalsite.importers.runs import Run, find_runs, read_sample_index, select_tasks
from evalsite.utils.filesystem import create_files
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import sort_naturally

logger = logging.getLogger(__name__)
_COVERAGE_REMEDY = "Use --items common to keep the intersection, or --items all to count absent items as missing."


@dataclass
class _ImportNotes:
    """The findings of all tasks, which become errors, remarks in the report or lines for stdout."""

    unscored: dict[str, Problem] = field(default_factory=dict)  # by task
    missing_tasks: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by system
    coverage_mismatches: list[str] = field(default_factory=list)  # how tasks differ in their documents
    is_fraction: dict[str, bool] = field(default_factory=dict)  # by task: whether its scores are from 0 to 1
    incomplete_tasks: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by system
    remarks: list[str] = field(default_factory=list)  # for the report and stdout
    selections: list[str] = field(default_factory=list)  # for stdout: which of several logs were used
    unreconciled_tasks: dict[str, None] = field(default_factory=dict)


def import_logs(
    harness: Harness, arguments: Sequence[str], output_directory: Path, options: ImportOptions
) -> list[str]:
    """Import the logs of `harness` at the paths `arguments` into `output_directory`, and return the lines for stdout.

    Raise `EvalsiteError` if the logs are invalid or inconsistent, or if `options` does not match them.
    """
    runs, run_notes = find_runs(harness, arguments, options.task_arguments)
    tasks = select_tasks(runs, options.task_patterns)
    _validate_task_patterns(runs, "--ignore-total", options.ignored_totals)
    _validate_task_patterns(runs, "--correct-value", [split_task_prefix(value)[0] for value in options.correct_values])
    resolver = SelectorResolver(options.selectors)
    notes = _ImportNotes()
    with TemporaryDirectory(prefix="evalsite-") as temporary_directory:
        writer = ProjectWriter(Path(temporary_directory), [run.name for run in runs], tasks, options)

        def import_task(task: str) -> None:
            logger.info("Reading %s", task)
            read = partial(_read_validated_log, harness, partial(resolver.select, (task, *tasks[task])), options)
            if logs := _read_task_logs(harness, runs, task, read, notes):
                writer.add_task(task, logs, _merge_documents(task, runs, logs, notes))

        try:
            map_collecting_errors(import_task, tasks)
        finally:  # an ambiguous selection takes precedence, since it can cause the other errors
            resolver.raise_if_ambiguous()
        if len(notes.unscored) == len(tasks) and not writer.measure_by_task:
            raise_if_problems(list(notes.unscored.values()))
        resolver.raise_if_unmatched()
        _validate_score_scales(notes)
        _validate_coverage(notes, options.item_policy, bool(writer.item_count))
        unscored_tasks = [task for task in tasks if task not in writer.measure_by_task]
        create_files(
            output_directory,
            writer.build_files([*notes.remarks, describe_unscored_tasks(unscored_tasks)], notes.incomplete_tasks),
        )
    return [
        *writer.iter_summary_lines(),
        *filter(None, [describe_unscored_tasks(unscored_tasks)]),
        *run_notes,
        *_iter_note_lines(notes, options.item_policy),
    ]


def _validate_task_patterns(runs: Sequence[Run], option: str, patterns: Sequence[str]) -> None:
    log_infos = [log_info for run in runs for log_infos in run.logs.values() for log_info in log_infos]
    for pattern in filter(None, patterns):
        if not any(match_task_pattern(pattern, log_info.task_names) for log_info in log_infos):
            remedy = f"The tasks are {format_value_list(dict.fromkeys(log_info.task for log_info in log_infos), 30)}."
            raise EvalsiteError(
                Problem(f"no task matches {option} {quote_value(pattern)}", remedy, code="unknown_task")
            )


def _read_validated_log(harness: Harness, select: SelectName, options: ImportOptions, log_info: LogInfo) -> Log:
    path = log_info.path
    with convert_read_errors(harness, path):
        log = harness.read_log(log_info, select, options)
    id_counts = Counter(sample.id for sample in log.samples)
    if duplicate_ids := [sample_id for sample_id, count in id_counts.items() if count > 1]:
        remedy = "The file concatenates several tasks or runs. Pass the directory of the original logs."
        raise_log_error(
            path, f"has duplicate sample IDs: {format_value_list(duplicate_ids, 3)}", remedy, code="duplicate_id"
        )
    if options.threshold is None and (sample := log.first_out_of_range_sample):
        cause = f"sample {quote_value(sample.id)} has {log.measure} = {sample.score:g}, which is outside [0, 1]"
        raise_log_error(
            path, cause, "Set the minimum score of a correct item with --threshold.", code="score_out_of_range"
        )
    return log


def _read_task_logs(
    harness: Harness, runs: Sequence[Run], task: str, read: Callable[[LogInfo], Log], notes: _ImportNotes
) -> dict[str, Log]:
    """Return the log of each system that has scores for `task`."""
    logs = {}
    for run in (run for run in runs if task in run.logs):
        log_infos = run.logs[task]
        result = read_task(log_infos, read, partial(read_sample_index, harness))
        if not result.is_complete:
            notes.incomplete_tasks[run.name].append(task)
        if result.log is None:
            notes.unscored.setdefault(task, result.unscored_problems[0])
            continue
        logs[run.name] = result.log
        notes.remarks += [f"{run.name}: {quote_value(task)} {remark}." for remark in dict.fromkeys(result.log.remarks)]
        if not result.log.is_reconciled:
            notes.unreconciled_tasks[task] = None
        if len(log_infos) > 1:
            used_names = ", ".join(log_info.path.name for log_info in result.used_logs)
            notes.selections.append(f"{run.name}: of {len(log_infos)} logs of {quote_value(task)}, used {used_names}.")
            notes.selections += [f"{problem.format_message()}." for problem in result.unscored_problems]
    if len(measures := dict.fromkeys(log.measure for log in logs.values())) > 1:
        cause = f"the logs of {quote_value(task)} use different metrics or scorers: {format_value_list(measures)}"
        raise EvalsiteError(
            Problem(
                cause,
                "Compare runs that share a metric or scorer, or select tasks with --task.",
                code="metric_mismatch",
            )
        )
    if logs:
        notes.is_fraction[task] = not any(log.first_out_of_range_sample for log in logs.values())
    return logs


def _merge_documents(task: str, runs: Sequence[Run], logs: dict[str, Log], notes: _ImportNotes) -> list[Sample]:
    """Return each document from the first of `logs` that has it, with the first non-empty expected answer.

    Record missing tasks and documents in `notes`. Raise `EvalsiteError` if an ID identifies different documents.
    """
    documents_by_id: dict[str, Sample] = {}
    for log in logs.values():
        mismatched = [
            sample for sample in log.samples if not documents_by_id.get(sample.id, sample).is_same_document(sample)
        ]
        remedy = "The tasks differ, or the dataset was shuffled or modified. Run both systems on the same dataset."
        causes = (
            f"the ID {quote_value(sample.id)} identifies a different document than in an earlier log"
            for sample in mismatched
        )
        problems = (Problem(cause, remedy, str(log.info.path), code="document_mismatch") for cause in causes)
        raise_if_problems(truncate_problems(problems, len(mismatched)))
        for sample in log.samples:
            if sample.id not in documents_by_id or not documents_by_id[sample.id].is_logged:
                documents_by_id[sample.id] = replace(sample)
            documents_by_id[sample.id].expected = documents_by_id[sample.id].expected or sample.expected
    id_sets = [{sample.id for sample in log.samples} for log in logs.values()]
    if len(common_ids := set.intersection(*id_sets)) < len(documents_by_id):
        sizes = " and ".join(f"{len(ids):,}" for ids in id_sets)
        notes.coverage_mismatches.append(
            f"the logs of {quote_value(task)} cover different documents: {sizes}, with {len(common_ids):,} in common"
        )
    for run in runs:
        if run.name not in logs:
            notes.missing_tasks[run.name].append(task)
    return [documents_by_id[sample_id] for sample_id in sort_naturally(documents_by_id)]


def _validate_score_scales(notes: _ImportNotes) -> None:
    tasks = [task for task, is_fraction in notes.is_fraction.items() if not is_fraction]
    if 0 < len(tasks) < len(notes.is_fraction):
        cause = (
            f"the scores of {format_value_list(tasks)} are outside [0, 1] and the rest are not; no threshold fits both"
        )
        raise EvalsiteError(
            Problem(cause, "Use --task to import the tasks of each scale separately.", code="mixed_score_scales")
        )


def _validate_coverage(notes: _ImportNotes, item_policy: str | None, has_items: bool) -> None:
    """Raise `EvalsiteError` if no item remains, or if the runs cover different items and `item_policy` is None."""
    if not has_items:
        raise EvalsiteError(
            Problem("the logs have no document in common", "Compare runs on the same data.", code="no_common_documents")
        )
    if not item_policy:
        causes = [
            f"{quote_value(name)} has no scores for {format_value_list(tasks)}"
            for name, tasks in notes.missing_tasks.items()
        ]
        problems = [
            Problem(cause, _COVERAGE_REMEDY, code="coverage_mismatch")
            for cause in (*causes, *notes.coverage_mismatches)
        ]
        scored_elsewhere = {task for tasks in notes.missing_tasks.values() for task in tasks}
        unscored_problems = [problem for task, problem in notes.unscored.items() if task in scored_elsewhere]
        raise_if_problems([*unscored_problems, *truncate_problems(problems, len(problems))])


def _iter_note_lines(notes: _ImportNotes, item_policy: str | None) -> Iterator[str]:
    yield from notes.selections
    yield from notes.remarks
    if notes.unreconciled_tasks:
        yield (
            "No logged accuracy or mean was available to verify the scores of "
            f"{format_value_list(notes.unreconciled_tasks)}."
        )
    for name, tasks in notes.incomplete_tasks.items():
        yield f"{name} has incomplete or invalid logs of {format_value_list(tasks)}, so `evalsite check` cannot pass."
    for problem in notes.unscored.values():
        yield f"{problem.format_message()}."
    for name, tasks in notes.missing_tasks.items():
        consequence = "is left out" if item_policy == "common" else "counts as missing"
        yield f"{name} lacks {format_value_list(tasks)}, which {consequence}."
