"""Split a model's logs into systems by their settings, and a task's logs into variants by their arguments.

Any value may be a secret. Only those of `_PUBLIC_SETTINGS`, and of task arguments that the user names, enter a name.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

from evalsite.errors import EvalsiteError, Problem
from evalsite.importers.log import MEMORY_ADDRESS, LogInfo, SampleIndex
from evalsite.utils.formatting import format_value_list, quote_value

# In order of preference for a system's name.
_PUBLIC_SETTINGS = (
    *("revision", "temperature", "reasoning_effort", "reasoning_tokens", "num_fewshot", "top_p", "top_k"),
    *("max_tokens", "max_gen_toks", "dtype", "epochs", "seed"),
)
_PUBLIC_VALUE = re.compile(r"[\w.+-]{1,40}")
_CHECKPOINT_SETTINGS = {"pretrained", "model", "model_path", "revision", "subfolder", "peft", "delta", "gguf_file"}
# Credentials, endpoints, and options that only affect throughput.
_IGNORED_SETTING = re.compile(
    r"^((hf|auth|access|api)_)?token$|api_?key|secret|password|timeout|retries|connections|concurren|gpu_memory"
    r"|base_url|parallel(ize|_size)|^((max_)?batch(_size)?|cache(_dir|_prompt)?|device(_map)?|trust_remote_code)$",
    re.IGNORECASE,
)

Signature = tuple[str | None, ...]


def normalize_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the non-null `settings` that can affect a score, as text that is equal for equal values in any process."""
    return {
        name: MEMORY_ADDRESS.sub("", value if isinstance(value, str) else json.dumps(value, sort_keys=True))
        for name, value in _remove_ignored_settings(settings).items()
        if value is not None
    }


def _remove_ignored_settings(value: Any) -> Any:
    """Return `value` without the keys that match `_IGNORED_SETTING`, at any depth."""
    if isinstance(value, Mapping):
        return {key: _remove_ignored_settings(item) for key, item in value.items() if not _IGNORED_SETTING.search(key)}
    return list(map(_remove_ignored_settings, value)) if isinstance(value, list) else value


def convert_arguments_to_settings(
    log_info_lists: Sequence[list[LogInfo]],
    public_arguments: Sequence[str],
    read_index: Callable[[LogInfo], SampleIndex],
) -> list[list[LogInfo]]:
    """Move the arguments that vary over the same documents, such as a prompt, from `arguments` to `task_settings`.

    `public_arguments` are never moved.
    """
    names_by_task: dict[str, set[str]] = defaultdict(set)
    for log_infos in log_info_lists:
        for task_logs in _group_logs(
            log_infos, lambda info: (info.task, _get_signature(info.arguments, public_arguments))
        ):
            if not _find_varying_names(log_info.arguments for log_info in task_logs):
                continue
            documents = {log_info.path: read_index(log_info).documents for log_info in task_logs}
            for first, second in permutations(task_logs, 2):
                if documents[first.path] and documents[first.path] <= documents[second.path]:
                    names_by_task[first.task] |= _find_varying_names([first.arguments, second.arguments])

    def move_arguments(log_info: LogInfo) -> LogInfo:
        arguments = dict(log_info.arguments)
        settings = {
            f"task_args.{name}": arguments.pop(name) for name in names_by_task[log_info.task] & arguments.keys()
        }
        return replace(log_info, arguments=arguments, task_settings={**log_info.task_settings, **settings})

    return [list(map(move_arguments, log_infos)) for log_infos in log_info_lists]


def assign_task_labels(
    log_info_lists: Sequence[list[LogInfo]], public_arguments: Sequence[str]
) -> tuple[list[list[LogInfo]], list[str]]:
    """Set `task_label` for each task that one of `log_info_lists` ran with several sets of arguments.

    Only the values of `public_arguments` appear in a label. Return the updated lists, and notes for stdout.
    """
    all_logs = [log_info for log_infos in log_info_lists for log_info in log_infos]
    argument_names = sorted({name for log_info in all_logs for name in log_info.arguments})
    if unknown_names := [name for name in public_arguments if name not in argument_names]:
        remedy = (
            f"The task arguments are: {format_value_list(argument_names, 30) or 'none'}. "
            "Credentials, endpoints and throughput options are ignored."
        )
        raise EvalsiteError(
            Problem(
                f"no task has the argument {format_value_list(unknown_names)}", remedy, code="unknown_task_argument"
            )
        )
    varying_names: dict[str, set[str]] = defaultdict(set)
    for log_infos in log_info_lists:
        for task, task_logs in group_by_task(log_infos).items():
            varying_names[task] |= _find_varying_names(log_info.arguments for log_info in task_logs)
    renamed, notes = {}, []
    for task, log_infos in group_by_task(all_logs).items():
        private_names = sorted(varying_names[task].difference(public_arguments))
        variants = list(dict.fromkeys(_get_signature(log_info.arguments, private_names) for log_info in log_infos))
        for log_info in log_infos:
            labels = [f"{name}={log_info.arguments[name]}" for name in public_arguments if name in log_info.arguments]
            if private_names:
                labels.append(f"variant {variants.index(_get_signature(log_info.arguments, private_names)) + 1}")
            renamed[log_info.path] = replace(log_info, task_label=", ".join(labels))
        if private_names:
            notes.append(
                f"The variants of {quote_value(task)} differ in {format_value_list(private_names)}, "
                "and are pooled as separate tasks. "
                "To publish an argument's values in the task's name, use --task-argument NAME."
            )
    return [[renamed[log_info.path] for log_info in log_infos] for log_infos in log_info_lists], notes


def split_into_systems(name: str, log_infos: Sequence[LogInfo]) -> dict[str, list[LogInfo]]:
    """Split the chronological `log_infos` of the model `name` by their settings, and return them by system name.

    A setting that only differs between tasks, such as `max_tokens`, splits nothing unless it selects a checkpoint.
    """
    names = _find_varying_names(log_info.settings for log_info in log_infos if log_info.settings) & _CHECKPOINT_SETTINGS
    for task_logs in group_by_task(log_infos).values():
        names |= _find_varying_names(log_info.settings for log_info in task_logs)
    groups = _group_logs(log_infos, lambda log_info: _get_signature(log_info.settings, names))
    systems = [system for group in groups for system in _split_by_task_settings(group)]
    if len(systems) == 1:
        return {name: systems[0]}
    systems.sort(key=lambda system: system[0].created_at)
    return {f"{name}-{suffix}": system for suffix, system in zip(_get_suffixes(systems), systems, strict=True)}


def _split_by_task_settings(log_infos: Sequence[LogInfo]) -> list[list[LogInfo]]:
    """Match the tasks' configurations by value if one task has every value, and otherwise in chronological order."""
    logs_by_task = group_by_task(log_infos)
    names = set[str]().union(
        *(_find_varying_names(info.task_settings for info in task_logs) for task_logs in logs_by_task.values())
    )

    def get_signature(log_info: LogInfo) -> Signature:
        return _get_signature(log_info.task_settings, names)

    signatures = {task: list(dict.fromkeys(map(get_signature, task_logs))) for task, task_logs in logs_by_task.items()}
    if len(set(map(get_signature, log_infos))) == max(map(len, signatures.values())):
        return _group_logs(log_infos, get_signature)
    return _group_logs(log_infos, lambda log_info: signatures[log_info.full_task_name].index(get_signature(log_info)))


def _get_suffixes(systems: Sequence[Sequence[LogInfo]]) -> list[str]:
    """Use the first public setting that distinguishes all `systems`, or else their numbers."""
    for name in _PUBLIC_SETTINGS:
        value_sets = [
            {log_info.settings.get(name, log_info.task_settings.get(name, "default")) for log_info in system}
            for system in systems
        ]
        values = [min(value_set) for value_set in value_sets if len(value_set) == 1]
        if len(set(map(str.casefold, values))) == len(systems) and all(map(_PUBLIC_VALUE.fullmatch, values)):
            return [f"{name}-{value}" for value in values]
    return [str(number) for number in range(1, len(systems) + 1)]


def describe_differences(systems: Mapping[str, Sequence[LogInfo]]) -> str:
    """Name the settings in which `systems` differ, without their values, and the first log of each system."""
    all_logs = [log_info for log_infos in systems.values() for log_info in log_infos]
    names = _find_varying_names(log_info.settings for log_info in all_logs)
    for log_infos in group_by_task(all_logs).values():
        names |= _find_varying_names(log_info.task_settings for log_info in log_infos)
    sources = ", ".join(f"{name} ({log_infos[0].path.name})" for name, log_infos in systems.items())
    return f"Logs that differ in {format_value_list(sorted(names))} are separate systems: {sources}."


def _find_varying_names(mappings: Iterable[Mapping[str, str]]) -> set[str]:
    item_sets = [set(mapping.items()) for mapping in mappings]
    return {name for items in item_sets for name, _ in items ^ item_sets[0]}


def _get_signature(values: Mapping[str, str], names: Iterable[str]) -> Signature:
    return tuple(map(values.get, sorted(names)))


def _group_logs(log_infos: Iterable[LogInfo], get_key: Callable[[LogInfo], object]) -> list[list[LogInfo]]:
    groups = defaultdict(list)
    for log_info in log_infos:
        groups[get_key(log_info)].append(log_info)
    return list(groups.values())


def group_by_task(log_infos: Iterable[LogInfo]) -> dict[str, list[LogInfo]]:
    """Return `log_infos` grouped by `full_task_name`."""
    return {
        group[0].full_task_name: group for group in _group_logs(log_infos, lambda log_info: log_info.full_task_name)
    }
