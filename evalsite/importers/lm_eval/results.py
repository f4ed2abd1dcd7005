"""Read results_<date>.json, which contains a run's settings and totals. The samples can be imported without it."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalsite.importers.settings import normalize_settings
from evalsite.importers.totals import Total, is_finite_number

Results = dict[str, Any]
_RUN_SETTINGS = ("model_sha", "random_seed", "numpy_seed", "torch_seed", "fewshot_seed")
_TASK_SETTINGS = ("num_fewshot", "description", "doc_to_text", "doc_to_choice", "generation_kwargs", "repeats")


@lru_cache(maxsize=8)
def find_results_file(directory: Path, date: str) -> Path:
    """Return the path of the results file for `date` in `directory`, which may not exist."""
    return min(directory.glob(f"*_{date}.json") if date else (), default=directory / f"results_{date}.json")


@lru_cache(maxsize=8)
def read_results(directory: Path, date: str) -> Results:
    """Return the parsed results file for `date` in `directory`, or an empty dictionary if it is missing or invalid."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(find_results_file(directory, date).read_bytes()))
    return {}


def get_section(results: Results, *keys: str) -> dict[str, Any]:
    """Return the object nested under `keys`, or an empty one."""
    for key in keys:
        results = section if isinstance(section := results.get(key), dict) else {}
    return results


def get_groups(task: str, members: dict[str, list[str]]) -> tuple[str, ...]:
    """Return the groups that contain `task`, the outermost first."""
    others = {name: tasks for name, tasks in members.items() if name != task}
    groups = (group for name, tasks in others.items() if task in tasks for group in (*get_groups(name, others), name))
    return tuple(dict.fromkeys(groups))


def _parse_arguments(arguments: Any) -> dict[str, Any]:
    """Accept an object, or the command line's "name=value,name=value"."""
    if isinstance(arguments, dict):
        return arguments
    # A fragment without a name is the rest of the preceding value. It may be secret, so it cannot become a name.
    parsed, name = dict[str, Any](), "arguments"
    for fragment in filter(None, str(arguments or "").split(",")):
        prefix, separator, value = fragment.strip().partition("=")
        if separator and prefix.isidentifier():
            name, parsed[prefix] = prefix, value
        else:
            parsed[name] = f"{parsed.get(name, '')},{fragment}"
    return parsed


def get_settings(results: Results) -> dict[str, str]:
    """Return the normalized settings in `results` that apply to all tasks."""
    config = get_section(results, "config")
    settings = {name: config.get(name) for name in _RUN_SETTINGS} | {"backend": config.get("model")}
    settings |= {name: results.get(name) for name in ("system_instruction", "chat_template")}
    settings |= _parse_arguments(config.get("model_args")) | _parse_arguments(config.get("gen_kwargs"))
    if settings.get("revision") == "main":  # the default
        del settings["revision"]
    return normalize_settings(settings)


def get_task_settings(results: Results, task: str) -> dict[str, str]:
    """Return the normalized settings of `task` in `results`."""
    config = get_section(results, "configs", task)
    settings = {name: config.get(name) for name in _TASK_SETTINGS}
    settings["num_fewshot"] = get_section(results, "n-shot").get(task, settings["num_fewshot"])
    return normalize_settings(settings | {"task_version": get_section(results, "versions").get(task)})


def get_task_arguments(results: Results, task: str) -> dict[str, str]:
    """Return the values that --metadata set for `task`, without the model arguments that the harness merges in."""
    excluded = {"version", "config_source", *_parse_arguments(get_section(results, "config").get("model_args"))}
    metadata = get_section(results, "configs", task, "metadata")
    return normalize_settings({name: value for name, value in metadata.items() if name not in excluded})


def find_total(results: Results, task: str, metric: str, filter_name: str) -> Total | None:
    """Return the total of `task` for `metric` and `filter_name`, or None if `results` has no finite one."""
    value = get_section(results, "results", task).get(f"{metric},{filter_name}")
    if value is None or not is_finite_number(value):
        return None
    aggregation = "mean" if metric.startswith(("acc", "exact_match")) else "unknown"
    for declared in get_section(results, "configs", task).get("metric_list") or ():
        # A metric that is a function is logged as its source code.
        if declared.get("metric") == metric or f"def {metric}(" in str(declared.get("metric")):
            aggregation = declared.get("aggregation", aggregation)
    return Total(metric, value, is_mean=aggregation in ("mean", "nanmean"))
