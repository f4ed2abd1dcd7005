"""Resolve the command's path arguments to runs: for each system, the logs of each task."""

import glob
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from evalsite.errors import EvalsiteError, Problem, map_collecting_errors
from evalsite.importers.choices import match_task_pattern
from evalsite.importers.log import Harness, LogInfo, SampleIndex, convert_read_errors, raise_log_error
from evalsite.importers.settings import (
    assign_task_labels,
    convert_arguments_to_settings,
    describe_differences,
    group_by_task,
    split_into_systems,
)
from evalsite.plan.loading import derive_system_names, parse_named_path
from evalsite.utils.formatting import format_suggestion, format_value_list, quote_value
from evalsite.utils.string_arrays import sort_naturally


@dataclass(frozen=True)
class Run:
    """A system's name and its log files."""

    name: str
    logs: dict[str, list[LogInfo]]  # by task


@dataclass(frozen=True)
class _LogGroup:
    """One model's logs, from one argument or from several file arguments in the same directory."""

    name: str | None
    source_path: Path
    log_infos: list[LogInfo]

    @property
    def model(self) -> str:
        return self.log_infos[0].model


def find_runs(harness: Harness, arguments: Sequence[str], task_arguments: Sequence[str]) -> tuple[list[Run], list[str]]:
    """Return a run for each system in the paths or globs `arguments`, and notes for stdout on how logs were split.

    `task_arguments` names the arguments whose values may appear in a task's name.
    """
    groups_per_argument = map_collecting_errors(lambda argument: _find_log_groups(harness, argument), arguments)
    log_groups = _merge_file_arguments(harness, [group for groups in groups_per_argument for group in groups])
    names = [
        log_group.name or default
        for log_group, default in zip(log_groups, _infer_system_names(log_groups), strict=True)
    ]
    log_info_lists = [sorted(log_group.log_infos, key=lambda log_info: log_info.created_at) for log_group in log_groups]
    log_info_lists = convert_arguments_to_settings(log_info_lists, task_arguments, partial(read_sample_index, harness))
    log_info_lists, notes = assign_task_labels(log_info_lists, task_arguments)
    runs = []
    for name, log_infos in zip(names, log_info_lists, strict=True):
        if len(log_infos) > 1 and (unnamed := [log_info for log_info in log_infos if not log_info.task]):
            _raise_missing_task_name(unnamed[0])
        systems = split_into_systems(name, log_infos)
        runs += [Run(system, group_by_task(system_logs)) for system, system_logs in systems.items()]
        if len(systems) > 1:
            notes.append(describe_differences(systems))
    if all(len(run.logs) == 1 for run in runs):  # treated as one task; the documents are compared later
        task = next((task for run in runs for task in run.logs if task), "") or log_groups[0].log_infos[0].path.stem
        return [replace(run, logs=dict.fromkeys([task], *run.logs.values())) for run in runs], notes
    for run in runs:
        if "" in run.logs:
            _raise_missing_task_name(run.logs[""][0])
    return runs, notes


def read_sample_index(harness: Harness, log_info: LogInfo) -> SampleIndex:
    """Return the sample index of `log_info`. Raise `EvalsiteError` if `harness` cannot read it."""
    with convert_read_errors(harness, log_info.path):
        return harness.read_sample_index(log_info)


def _raise_missing_task_name(log_info: LogInfo) -> None:
    raise_log_error(
        log_info.path,
        "the file name contains no task name",
        "To import several tasks, keep the original file names.",
        code="missing_task_name",
    )


def _find_log_groups(harness: Harness, argument: str) -> list[_LogGroup]:
    """Return one group for each model in `argument`, which is [NAME=]PATH, where PATH may be a glob."""
    name, pattern = parse_named_path(argument)
    paths = [Path(pattern)] if Path(pattern).exists() else sorted(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207
    if not paths:
        raise_log_error(
            Path(pattern),
            "cannot be read: there is no such file or directory",
            harness.INPUT_REMEDY,
            code="unreadable_file",
        )
    if paths == [Path(pattern)] and paths[0].is_file():
        return [_LogGroup(name, paths[0], _list_logs(harness, paths[0]))]
    log_infos = {log_info.path: log_info for path in paths for log_info in _list_logs(harness, path)}
    if not log_infos:
        raise_log_error(Path(pattern), "contains no sample log", harness.INPUT_REMEDY, code="no_logs")
    by_model = defaultdict(list)
    for log_info in sorted(log_infos.values(), key=lambda log_info: (log_info.created_at, log_info.model)):
        by_model[log_info.model].append(log_info)
    source_path = paths[0] if paths[0].is_dir() else paths[0].parent
    return [
        _LogGroup(f"{name}-{model.replace('/', '-')}" if name and len(by_model) > 1 else name, source_path, model_logs)
        for model, model_logs in by_model.items()
    ]


def _list_logs(harness: Harness, path: Path) -> list[LogInfo]:
    return harness.find_logs(path) if path.is_dir() else harness.read_log_info(path)


def _merge_file_arguments(harness: Harness, log_groups: list[_LogGroup]) -> list[_LogGroup]:
    """Merge the file arguments of one model and directory, as from a shell glob, unless they repeat one task."""
    groups_by_key: dict[object, list[_LogGroup]] = defaultdict(list)
    for index, log_group in enumerate(log_groups):
        is_unnamed_file = (
            log_group.log_infos
            and log_group.source_path.is_file()
            and log_group.log_infos[0].task
            and not log_group.name
        )
        groups_by_key[(log_group.source_path.parent, log_group.model) if is_unnamed_file else index].append(log_group)
    merged = []
    for siblings in groups_by_key.values():
        log_infos = [log_info for log_group in siblings for log_info in log_group.log_infos]
        is_run = len(siblings) > 1 and (
            len({log_info.task for log_info in log_infos}) > 1 or _are_disjoint(harness, log_infos)
        )
        merged += [_LogGroup(None, siblings[0].source_path.parent, log_infos)] if is_run else siblings
    if not any(log_group.log_infos for log_group in merged):
        raise_log_error(log_groups[0].source_path, "is not a sample log", "Pass its parent directory.", code="no_logs")
    return [log_group for log_group in merged if log_group.log_infos]


def _are_disjoint(harness: Harness, log_infos: Sequence[LogInfo]) -> bool:
    """Return whether each of `log_infos` has samples, and no two share a sample ID."""
    id_sets = [read_sample_index(harness, log_info).ids for log_info in log_infos]
    return all(id_sets) and sum(map(len, id_sets)) == len(set[str]().union(*id_sets))


def _infer_system_names(log_groups: Sequence[_LogGroup]) -> list[str]:
    """Return the first list of candidate names that is unique across `log_groups`, or else the model names."""
    model_names = [Path(log_group.model).name for log_group in log_groups]
    stems = derive_system_names([log_group.source_path for log_group in log_groups])
    source_names = [
        stem if log_group.source_path.is_file() else log_group.source_path.resolve().name
        for log_group, stem in zip(log_groups, stems, strict=True)
    ]
    grandparent_names = [log_group.log_infos[0].path.resolve().parent.parent.name for log_group in log_groups]
    full_model_names = [log_group.model.replace("/", "-") for log_group in log_groups]
    combined_names = [
        f"{source_name}-{model}" for source_name, model in zip(source_names, full_model_names, strict=True)
    ]
    candidates = (model_names, source_names, grandparent_names, full_model_names, combined_names)
    return next((names for names in candidates if len(set(names)) == len(log_groups)), model_names)


def select_tasks(runs: Sequence[Run], patterns: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Return the groups of each task in `runs` that matches one of `patterns`, or of all tasks if there is no pattern.

    Raise `EvalsiteError` if a pattern matches no task or group.
    """
    groups: dict[str, tuple[str, ...]] = {}
    for run in runs:
        for task, log_infos in run.logs.items():
            for log_info in log_infos:
                groups[task] = log_info.groups or groups.get(task, ())
    tasks = sort_naturally(groups)
    selected_tasks = set() if patterns else set(tasks)
    for pattern in patterns:
        if not (matching_tasks := [task for task in tasks if match_task_pattern(pattern, (task, *groups[task]))]):
            remedy = f"{format_suggestion(pattern, tasks)}The tasks are {format_value_list(tasks, 30)}."
            raise EvalsiteError(
                Problem(f"no task or group matches {quote_value(pattern)}", remedy, code="unknown_task")
            )
        selected_tasks.update(matching_tasks)
    return {task: groups[task] for task in tasks if task in selected_tasks}
