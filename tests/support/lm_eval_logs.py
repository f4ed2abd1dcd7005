"""Logs as lm-evaluation-harness writes them."""

import json

from helpers import write_file


def write_json_lines(path, records):
    return write_file(path, "".join(json.dumps(record) + "\n" for record in records))


def make_generation_record(index, **more):
    record = {
        "doc_id": index,
        "doc": {"question": f"Q{index}", "topic": index % 2},
        "target": f"A{index}",
        "doc_hash": str(index),
    }
    return record | {"resps": [[f"So A{index}"]], "filtered_resps": [f"A{index}"], "filter": "none", **more}


def write_lm_eval_log(path, scores, filters=("none",), salt="", metrics=("exact_match",)):
    return write_json_lines(
        path,
        (
            make_generation_record(index, filter=name, metrics=metrics, doc_hash=f"{salt}{index}")
            | {metric: score if (name, metric) == (filters[0], metrics[0]) else 0 for metric in metrics}
            for name in filters
            for index, score in enumerate(scores)
        ),
    )


def write_task_log(directory, task, scores, date="2026-01-01T00-00-00.1", **options):
    return write_lm_eval_log(directory / f"samples_{task}_{date}.jsonl", scores, **options)
