"""Find lm-evaluation-harness logs, and read each with one filter and one metric."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalsite.importers.lm_eval.answers import Record, fill_answers
from evalsite.importers.lm_eval.metrics import find_metrics, get_score, get_value, is_applicable, is_label_pair
from evalsite.importers.lm_eval.questions import build_question
from evalsite.importers.lm_eval.results import (
    Results,
    find_results_file,
    find_total,
    get_groups,
    get_section,
    get_settings,
    get_task_arguments,
    get_task_settings,
    read_results,
)
from evalsite.importers.log import (
    MEMORY_ADDRESS,
    ImportOptions,
    Log,
    LogInfo,
    Sample,
    SampleIndex,
    SelectName,
    raise_log_error,
)
from evalsite.importers.totals import Total, describe_truncation, record_difference
from evalsite.utils.formatting import format_value_list, quote_value

INPUT_REMEDY = "Pass the output directory of lm_eval --log_samples, or its samples_<task>_<date>.jsonl files."
_DATE = r"\d{4}-\d\d-\d\dT[\d.:-]+"
_SAMPLES_FILE_STEM = re.compile(rf"samples_(.+)_({_DATE})")
# An image is logged as its `repr` or, for a multimodal model, as its SHA-256.
_IMAGE = re.compile(rf'{MEMORY_ADDRESS.pattern}|"[0-9a-f]{{64}}"|"\w*image\w*": ')


def find_logs(directory: Path) -> list[LogInfo]:
    """Return the metadata of each samples_*.jsonl file under `directory`, recursively."""
    return [log_info for path in sorted(directory.rglob("samples_*.jsonl")) for log_info in read_log_info(path)]


def read_log_info(path: Path) -> list[LogInfo]:
    """Return the metadata of the log at `path`, or [] for a results file, which a glob can also match."""
    if re.fullmatch(rf"results.*\.json|.*_{_DATE}\.json", path.name):
        return []
    task, date = match.groups() if (match := _SAMPLES_FILE_STEM.fullmatch(path.stem)) else ("", "")
    results = read_results(path.parent, date)
    # Given an output path such as run_a.json, the harness creates no model directory and writes run_a_<date>.json.
    model = find_results_file(path.parent, date).stem.removesuffix(f"_{date}")
    log_info = LogInfo(
        path,
        path.resolve().parent.name if model == "results" else model,
        task,
        date,
        groups=get_groups(task, get_section(results, "group_subtasks")),
        arguments=get_task_arguments(results, task),
        settings=get_settings(results),
        task_settings=get_task_settings(results, task),
    )
    return [log_info]


def read_sample_index(log_info: LogInfo) -> SampleIndex:
    """Return the index of `log_info` by `doc_id`. The harness logs no errored samples."""
    documents = {
        (str(record["doc_id"]), _hash_document(record) or json.dumps(record["doc"], sort_keys=True))
        for record in _read_records(log_info.path)
    }
    ids = {sample_id for sample_id, _ in documents}
    return SampleIndex(ids, ids, documents)


def read_log(log_info: LogInfo, select: SelectName, options: ImportOptions) -> Log:
    """Read `log_info` with the filter and metric that `select` returns, and verify the logged total."""
    path = log_info.path
    if options.correct_values:
        raise_log_error(
            path,
            "is an lm-eval log, and --correct-value applies only to Inspect",
            "Remove --correct-value.",
            code="unused_option",
        )
    results = read_results(path.parent, log_info.created_at)
    config = get_section(results, "configs", log_info.task)
    records = _assign_filter_names(_read_records(path), config)
    filter_name = select("filter", (record["filter"] for record in records))
    records = [record for record in records if record["filter"] == filter_name]
    metric = select(
        "metric", find_metrics(path, records, config, get_section(results, "higher_is_better", log_info.task), options)
    )
    record_count = len(records)
    records = [record for record in records if is_applicable(record, metric)]
    if options.question_field and options.question_field not in records[0]["doc"]:
        remedy = f"Set --question to one of {format_value_list(records[0]['doc'], 30)}."
        raise_log_error(
            path,
            f"the documents have no field {quote_value(options.question_field)}",
            remedy,
            code="unknown_document_field",
        )
    samples = []
    for record in records:
        document_hash = _hash_document(record)
        samples.append(
            Sample(str(record["doc_id"]), document_hash, fields=record["doc"], score=get_score(path, record, metric))
        )
        record[metric] = get_value(record, metric)
    for sample, record, choices in zip(samples, records, fill_answers(samples, records, metric, config), strict=True):
        sample.question = build_question(record, choices, options.question_field)
    has_pairs = all(is_label_pair(record[metric]) for record in records)
    has_labels = has_pairs and all(sample.answer.strip() and sample.expected[0].strip() for sample in samples)
    log = Log(log_info, metric if filter_name == "none" else f"{metric}, {filter_name}", samples, has_labels=has_labels)
    if excluded_count := record_count - len(records):
        log = replace(log, remarks=(f"excludes {excluded_count:,} samples to which {metric} does not apply",))
    # The total of a metric such as F1 is not an accuracy, though its pairs give one.
    total = (
        None if has_pairs and not metric.startswith("acc") else find_total(results, log_info.task, metric, filter_name)
    )
    return _reconcile_log(log, total, record_count, results, options)


def _hash_document(record: Record) -> str:
    """Return the document's hash. The logged `doc_hash` covers images' memory addresses, which differ between runs."""
    text = json.dumps(record["doc"], sort_keys=True)
    if _IMAGE.search(text):
        return hashlib.sha256(MEMORY_ADDRESS.sub("", text).encode()).hexdigest()
    return record.get("doc_hash") or ""


def _reconcile_log(log: Log, total: Total | None, record_count: int, results: Results, options: ImportOptions) -> Log:
    """Compare `record_count` and the scores with the run's results, and record the outcome in `log`."""
    scores = [sample.score for sample in log.samples if sample.score is not None]
    is_equal = total is not None and total.is_mean_of(scores)
    exact_count = get_section(results, "results", log.info.task).get("sample_len")
    expected_count = exact_count or get_section(results, "n-samples", log.info.task).get("effective") or 0
    if record_count < expected_count:
        # "effective" ignores the harness's --samples, so a log with fewer samples is complete if it matches the total.
        is_truncated = bool(exact_count) or not is_equal
        remarks = (*log.remarks, describe_truncation(record_count, expected_count))
        return replace(log, remarks=remarks, is_reconciled=not is_truncated, is_truncated=is_truncated)
    if total and not is_equal:
        results_path = find_results_file(log.info.path.parent, log.info.created_at)
        remedy = f"Check that {results_path.name} belongs to the same run."
        log = record_difference(log, total, scores, options, remedy)
    return replace(log, is_reconciled=total is not None)


def _read_records(path: Path) -> list[Record]:
    records = []
    with path.open("rb") as file:
        for line_number, line in enumerate(file, 1):
            if line_number == 1 and line.lstrip().startswith(b"["):
                remedy = f"Run it again with a current lm_eval, or convert it: jq -c '.[]' {path.name} > samples.jsonl"
                raise_log_error(
                    path,
                    "is a JSON array, the sample format of lm_eval before 0.4.3",
                    remedy,
                    code="unsupported_log_format",
                )
            if line.isspace():
                continue
            try:
                record = json.loads(line)
            except ValueError:
                raise_log_error(
                    path,
                    "invalid JSON: expected one complete object per line",
                    INPUT_REMEDY,
                    line_number,
                    code="invalid_json",
                )
            if not isinstance(record, dict) or not {"doc_id", "doc", "filtered_resps"} <= record.keys():
                raise_log_error(
                    path,
                    "expected an lm-eval sample with the keys doc_id, doc and filtered_resps",
                    INPUT_REMEDY,
                    line_number,
                    code="invalid_log",
                )
            requests = record.get("arguments") or []
            if isinstance(requests, dict):
                requests = [list(request.values()) for request in requests.values()]
            record["arguments"], record["_line"] = requests, line_number
            records.append(record)
    if not records:
        raise_log_error(path, "has no samples", INPUT_REMEDY, code="no_samples")
    return records


def _assign_filter_names(records: list[Record], config: dict[str, Any]) -> list[Record]:
    """Set "filter" in `records` that lack it. Before 0.4.6, only the order of the lines identified the filter."""
    if "filter" in records[0]:
        return records
    counts_by_id = Counter(record["doc_id"] for record in records)
    if len({(record["doc_id"], record.get("doc_hash")) for record in records}) > len(counts_by_id):  # several tasks
        counts_by_id.clear()
    filter_count = max(counts_by_id.values(), default=1)
    names = [declared["name"] for declared in config.get("filter_list") or ()]
    if len(names) != filter_count:
        names = ["none"] if filter_count == 1 else [f"unnamed-{number}" for number in range(1, filter_count + 1)]
    seen_counts: Counter[Any] = Counter()
    for record in records:
        record["filter"] = names[seen_counts[record["doc_id"]] % filter_count]
        seen_counts[record["doc_id"]] += 1
    return records
