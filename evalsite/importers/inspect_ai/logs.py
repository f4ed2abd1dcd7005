"""Find Inspect logs, and read each with one scorer, reducing its epochs to one score per sample."""

import json
import math
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from evalsite.importers.choices import select_task_values
from evalsite.importers.inspect_ai.samples import Json, parse_sample, trim_sample_record
from evalsite.importers.inspect_ai.scores import ScoreReader
from evalsite.importers.inspect_ai.totals import reconcile_log
from evalsite.importers.log import (
    ImportOptions,
    Log,
    LogInfo,
    Sample,
    SampleIndex,
    SelectName,
    raise_log_error,
    raise_unscored_error,
    validate_log_size,
)
from evalsite.importers.settings import normalize_settings
from evalsite.utils.formatting import format_value_list, quote_value

# Inspect compresses its archives with zstd.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

INPUT_REMEDY = "Pass the log directory of a run, or its .eval or .json logs."
_INDEX_FILE_NAMES = ("logs.json", "listing.json", "eval-set.json")  # which Inspect writes beside the logs
_SNIFF_BYTE_COUNT = 1000  # a .json log has its "eval" key within this prefix
_MODEL_SETTINGS = ("model_roles", "solver", "solver_args")
_LIMIT_SETTINGS = ("message_limit", "token_limit", "turn_limit", "time_limit", "working_limit", "cost_limit")


def find_logs(directory: Path) -> list[LogInfo]:
    """Return the metadata of each .eval or .json log under `directory`, recursively."""

    def is_log(path: Path) -> bool:
        if path.suffix == ".json" and path.is_file():
            with path.open("rb") as file:
                return b'"eval"' in file.read(_SNIFF_BYTE_COUNT)
        return path.suffix == ".eval"

    return [log_info for path in sorted(directory.rglob("*")) if is_log(path) for log_info in read_log_info(path)]


def read_log_info(path: Path) -> list[LogInfo]:
    """Return the metadata of the log at `path`, or an empty list if it is one of Inspect's index files."""
    if path.name in _INDEX_FILE_NAMES:
        return []
    with _convert_parse_errors(path):
        header = _load_log(path, with_samples=False)
        eval_spec = header["eval"]
        created = datetime.fromisoformat(eval_spec.get("created", "2000-01-01")).astimezone(UTC)
        settings = {name: eval_spec.get(name) or None for name in _MODEL_SETTINGS}
        settings |= (eval_spec.get("model_args") or {}) | (eval_spec.get("model_generate_config") or {})
        log_info = LogInfo(
            path,
            eval_spec["model"].rstrip("/"),
            eval_spec["task"],
            created.isoformat(),
            arguments=normalize_settings(eval_spec.get("task_args") or {}),
            settings=normalize_settings(settings),
            task_settings=_get_task_settings(header),
            is_finished=_is_finished(header),
        )
        return [log_info]


def _get_task_settings(header: Json) -> dict[str, str]:
    plan, config = header.get("plan") or {}, header["eval"].get("config") or {}
    steps = [[step.get("solver"), step.get("params_passed", step.get("params"))] for step in plan.get("steps") or ()]
    settings = {name: config.get(name) for name in _LIMIT_SETTINGS} | (plan.get("config") or {})
    settings |= {"epochs": config.get("epochs") or 1, "task_version": header["eval"].get("task_version") or 0}
    return normalize_settings(settings | {"solver_steps": steps})


def _is_finished(header: Json) -> bool:
    """Return whether the run completed. A drained task has the status "success", but too few `logged_samples`."""
    results = header.get("results") or {}
    is_drained = results.get("logged_samples") is not None and results["logged_samples"] < results["total_samples"]
    return header.get("status") == "success" and not is_drained


@contextmanager
def _convert_parse_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, EOFError, zipfile.BadZipFile, zlib.error, ZstdError):
        raise_log_error(path, "is not a complete, valid Inspect log", INPUT_REMEDY, code="invalid_log")


def _load_log(path: Path, with_samples: bool) -> Json:
    """Return the .json log or .eval archive at `path`, in the structure of a .json log."""
    if not zipfile.is_zipfile(path):
        validate_log_size(path, path.stat().st_size)
        log = dict(json.loads(path.read_bytes()))
        return log | {"samples": list(map(trim_sample_record, log.get("samples") or ())) if with_samples else []}
    with zipfile.ZipFile(path) as archive:
        validate_log_size(path, sum(member.file_size for member in archive.infolist()))
        names = dict.fromkeys(archive.namelist())  # a retried sample is appended again, and the last one counts
        log = dict(json.loads(archive.read("header.json" if "header.json" in names else "_journal/start.json")))
        if with_samples:
            members = (name for name in names if name.startswith("samples/") and name.endswith(".json"))
            log["samples"] = [trim_sample_record(json.loads(archive.read(name))) for name in members]
            log["reductions"] = json.loads(archive.read("reductions.json")) if "reductions.json" in names else None
        return log


def _get_planned_ids(log: Json) -> list[str]:
    return list(map(str, log["eval"].get("dataset", {}).get("sample_ids") or ()))


def read_sample_index(log_info: LogInfo) -> SampleIndex:
    """Return the index of `log_info`, whose `ids` include the planned IDs if it is unfinished or empty."""
    with _convert_parse_errors(log_info.path):
        log = _load_log(log_info.path, with_samples=True)
    logged_ids = {str(sample["id"]) for sample in log["samples"]}
    failed_ids = {str(sample["id"]) for sample in log["samples"] if sample["has_error"] or not sample["scores"]}
    ids = logged_ids if log_info.is_finished and logged_ids else logged_ids.union(_get_planned_ids(log))
    documents = {(str(sample["id"]), parse_sample(sample, "", None).document_hash) for sample in log["samples"]}
    return SampleIndex(ids, logged_ids - failed_ids, documents)


def read_log(log_info: LogInfo, select: SelectName, options: ImportOptions) -> Log:
    """Read `log_info` with the scorer and reducer that `select` returns, or read only `options.epoch` if it is set."""
    path = log_info.path
    with _convert_parse_errors(path):
        log = _load_log(path, with_samples=True)
    scorers = _find_scorers(path, log)
    measure = select("scorer", scorers)
    reader = ScoreReader(path, log, *scorers[measure], select_task_values(options.correct_values, log_info.task_names))
    records = sorted(log["samples"], key=lambda sample: sample["epoch"])
    epochs = list(dict.fromkeys(str(sample["epoch"]) for sample in records))
    if options.epoch and options.epoch not in epochs:
        raise_log_error(
            path,
            f"has no epoch {quote_value(options.epoch)}, only {format_value_list(epochs, 30)}",
            "Select one with --epoch.",
            code="unknown_epoch",
        )
    epoch_count = 1 if options.epoch else max(len(epochs), int(log_info.task_settings["epochs"]))
    reducer = "mean" if options.epoch else reader.select_reducer(epoch_count, select)
    if reducer != "mean" and epoch_count > 1:
        measure += f", {reducer}"
    epoch_scores = reader.read_epoch_scores()
    scores = reader.reduce_epochs(reducer, epoch_scores, use_logged_mean=epoch_count > 1)
    result = reconcile_log(Log(log_info, measure, []), reader, reducer, scores, options)

    samples_by_id, answered_ids = defaultdict(list), set()
    for sample in records:
        if options.epoch in (None, str(sample["epoch"])):
            score = reader.get_score(sample)
            samples_by_id[str(sample["id"])].append(
                parse_sample(sample, reader.scorer, reader.parse_score(sample["id"], score))
            )
            if reader.get_value(score) != "N":  # a missing score counts as 0, as Inspect counts N
                answered_ids.add(str(sample["id"]))
    if options.epoch:
        scores = {
            sample_id: epoch_samples[0].score
            for sample_id, epoch_samples in samples_by_id.items()
            if epoch_samples[0].score is not None
        }
    elif reducer == "mean":  # Inspect leaves a failed epoch out of the mean; here it stays in the denominator
        for sample_id, values in epoch_scores.items():
            denominator = len(samples_by_id[sample_id]) if reader.has_early_stopping() else epoch_count
            if sample_id in scores and len(values) < denominator:
                scores[sample_id] *= len(values) / denominator
    samples = [
        _merge_epochs(epoch_samples, scores.get(sample_id) if sample_id in answered_ids else None)
        for sample_id, epoch_samples in samples_by_id.items()
    ]
    samples += [
        Sample(sample_id) for sample_id in dict.fromkeys(_get_planned_ids(log)) if sample_id not in samples_by_id
    ]
    return replace(result, samples=samples)


def _find_scorers(path: Path, log: Json) -> dict[str, tuple[str, str | None]]:
    """Map each score's name to its scorer, and to its key if the scorer's values are dictionaries."""
    scorers: dict[str, tuple[str, str | None]] = {}
    for sample in log["samples"]:
        for scorer, score in (sample["scores"] or {}).items():
            if isinstance(value := score.get("value"), dict):
                scorers |= {f"{scorer}/{key}": (scorer, key) for key in value}
            elif isinstance(value, str | int) or (isinstance(value, float) and not math.isnan(value)):
                scorers[scorer] = scorer, None
    if not scorers:
        _raise_missing_scores(path, log)
    return scorers


def _raise_missing_scores(path: Path, log: Json) -> None:
    """Raise the error that explains why `log` has no per-sample scores."""
    if any(sample["score"] for sample in log["samples"]):
        remedy = f"Convert it: inspect log convert {path.name} --to eval --output-dir converted"
        raise_log_error(
            path,
            "uses Inspect's legacy log format, with a single score per sample",
            remedy,
            code="unsupported_log_format",
        )
    if log.get("status", "started") != "success":
        raise_unscored_error(
            path,
            "has no scores, since its run did not finish",
            f"Finish it: inspect eval-retry {path.name}",
            code="unfinished_run",
        )
    if not log["samples"]:
        raise_unscored_error(path, "has no samples", "Run it again without --no-log-samples.", code="no_samples")
    if any(sample["scores"] for sample in log["samples"]):
        raise_unscored_error(
            path,
            "has no score that is one number for each sample",
            "Score it with another scorer.",
            code="no_usable_metric",
        )
    raise_unscored_error(path, "has no scores", f"Score it: inspect score {path.name} --scorer NAME", code="no_scores")


def _merge_epochs(epochs: list[Sample], score: float | None) -> Sample:
    """Merge the `epochs` of one sample into a sample with `score`, listing the answers and texts that differ."""
    first = epochs[0]
    if len(epochs) == 1:
        return replace(first, score=score)

    def join_epoch_texts(texts: list[str]) -> str:
        if len(set(texts)) == 1:
            return texts[0]
        return "\n\n".join(f"Epoch {number}: {text}" for number, text in enumerate(texts, 1) if text)

    answer_counts = Counter(epoch.answer or "(no answer)" for epoch in epochs)
    answer_summary = "\n".join(
        f"{answer} ({count} of {len(epochs)} epochs)" for answer, count in answer_counts.most_common()
    )
    return replace(
        first,
        score=score,
        answer=answer_summary if len(answer_counts) > 1 else first.answer,
        response=join_epoch_texts([epoch.response for epoch in epochs]),
        explanation=join_epoch_texts([epoch.explanation for epoch in epochs]),
    )
