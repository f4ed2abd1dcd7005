"""An import's scores, and their reconciliation with the total that the harness logged."""

import json

import pytest
from helpers import assert_problem, write_file
from importing import get_import_error, import_and_build, read_mean_scores, run_import
from inspect_logs import make_inspect_sample, write_inspect_log
from lm_eval_logs import make_generation_record, write_json_lines

DATE = "2026-01-01T00-00-00.1"


def write_inspect_log_with_total(directory, values, total, sample_count=None, **metric):
    metrics = {"accuracy": {"name": "accuracy", "value": total} | metric}
    scores = [{"name": "match", "scorer": "match", "metrics": metrics}]
    results = {"total_samples": sample_count or len(values), "scores": scores}
    samples = [
        make_inspect_sample(sample_id, value, metadata={"topic": sample_id // 2})
        for sample_id, value in enumerate(values)
    ]
    return write_inspect_log(directory / "a.eval", samples, results=results)


def write_lm_eval_run_with_totals(directory, values_by_metric, totals=None, aggregation="mean", sample_count=None):
    rows = [dict(zip(values_by_metric, row, strict=True)) for row in zip(*values_by_metric.values(), strict=True)]
    write_json_lines(
        directory / f"samples_t_{DATE}.jsonl",
        (make_generation_record(index, metrics=list(row), **row) for index, row in enumerate(rows)),
    )
    results = {
        "results": {"t": {f"{metric},none": total for metric, total in (totals or {}).items()}},
        "configs": {"t": {"metric_list": [{"metric": name, "aggregation": aggregation} for name in values_by_metric]}},
        "n-samples": {"t": {"effective": sample_count or len(rows)}},
    }
    write_file(directory / f"results_{DATE}.json", json.dumps(results))
    return directory


def test_partial_scores_are_incorrect_unless_threshold_is_given(tmp_path):
    log = write_inspect_log_with_total(tmp_path, "CPPI", 0.5)
    assert import_and_build(tmp_path / "default", "inspect", log) == (4, [(1, 4)])
    assert read_mean_scores(tmp_path / "default") == [0.5]
    assert import_and_build(tmp_path / "half", "inspect", log, "--threshold", "0.5") == (4, [(3, 4)])


def test_failed_epoch_stays_in_denominator(tmp_path):
    samples = [
        make_inspect_sample(0, "C"),
        make_inspect_sample(0, None, 2),
        make_inspect_sample(1, "C"),
        make_inspect_sample(1, "C", 2),
    ]
    results = {"scores": [{"name": "match", "scorer": "match", "metrics": {"accuracy": {"value": 1.0}}}]}
    log = write_inspect_log(tmp_path / "a.eval", samples, results=results)
    assert run_import(tmp_path / "out", "inspect", log).scores == {"model": [0.5, 1]}


@pytest.mark.parametrize(
    ("values", "total", "code", "correct_value", "expected_scores"),
    [
        ([0, 0, 1], 2 / 3, "total_mismatch", "0", [1, 1, 0]),
        ([0.0, 1.0], 0.5, "ambiguous_correct_value", "0", [1, 0]),
        (["PASS", "FAIL"], 0.5, "invalid_score", "PASS", [1, 0]),
    ],
)
def test_custom_values_need_correct_value(tmp_path, values, total, code, correct_value, expected_scores):
    log = write_inspect_log_with_total(tmp_path, values, total, params={"to_float": "to_float"})
    message = get_import_error(tmp_path, "inspect", log)
    assert_problem(message, code, "--correct-value")
    assert (
        run_import(tmp_path / "ok", "inspect", log, "--correct-value", correct_value).scores["model"] == expected_scores
    )


def test_correct_value_is_not_applied_to_converted_reductions(tmp_path):
    samples = [make_inspect_sample(0, "PASS"), make_inspect_sample(0, "FAIL", 2)]
    reductions = [{"scorer": "match", "reducer": "at_least_1", "samples": [{"sample_id": 0, "value": 1}]}]
    log = write_inspect_log(tmp_path / "a.eval", samples, reductions=reductions)
    assert run_import(tmp_path / "out", "inspect", log, "--correct-value", "PASS").scores == {"model": [1]}


GROUPED_METRIC_PARAMS = {"metric": {"name": "accuracy"}, "group_key": "topic"}
MEAN_OF_GROUPS = {"name": "all", "params": GROUPED_METRIC_PARAMS | {"all": "groups"}}


@pytest.mark.parametrize(
    ("values", "total", "metric", "expected_remark"),
    [
        (["C", "N", None], 0.5, {}, ""),
        ("CCI", 0.667, {}, ""),
        ("CCI", 66.67, {}, ""),
        ("CCI", 2 / 3, {"name": "all", "params": GROUPED_METRIC_PARAMS}, ""),
        ("CCI", 0.5, MEAN_OF_GROUPS, "accuracy = 0.5, which is the mean over groups"),
        ("CCI", 2 / 3, {"name": "my_package/accuracy"}, ""),
        ("CCI", 0.1, {"sample_count": 10}, "3 of the 10 samples"),
    ],
    ids=["failed_sample", "rounded", "percentage", "grouped", "mean_of_groups", "custom_metric", "truncated"],
)
def test_explained_inspect_total_is_accepted(tmp_path, values, total, metric, expected_remark):
    result = run_import(tmp_path / "out", "inspect", write_inspect_log_with_total(tmp_path, values, total, **metric))
    remark = result.plan.get("question", "")
    assert expected_remark in remark if expected_remark else not remark
    assert result.get_incomplete_tasks() == [["quiz"] if "sample_count" in metric else []]


@pytest.mark.parametrize("metric", [{}, {"name": "all", "params": GROUPED_METRIC_PARAMS}])
def test_total_difference_of_one_sample_exceeds_rounding_tolerance(tmp_path, metric):
    log = write_inspect_log_with_total(tmp_path, "C" * 201 + "I" * 199, 0.5, **metric)
    message = get_import_error(tmp_path, "inspect", log)
    assert_problem(message, "total_mismatch", "0.5025,", "accuracy = 0.5 ")


def test_lm_eval_total_mismatch_needs_ignore_total(tmp_path):
    logs = write_lm_eval_run_with_totals(tmp_path / "m", {"acc": [1, 1, 1, 0]}, {"acc": 0.25})
    message = get_import_error(tmp_path, "lm-eval", logs)
    assert_problem(message, "total_mismatch", "--ignore-total")
    message = get_import_error(tmp_path, "lm-eval", logs, "--ignore-total", "other")
    assert_problem(message, "unknown_task", "--ignore-total", '"other"')
    message = get_import_error(tmp_path, "lm-eval", logs, "--correct-value", "0")
    assert_problem(message, "unused_option", "--correct-value", "Inspect")
    result = run_import(tmp_path / "ok", "lm-eval", logs, "--ignore-total", "t")
    assert result.scores == {"m": [1, 1, 1, 0]}
    assert "0.75, but the harness logged acc = 0.25" in result.plan["question"]
    assert result.get_incomplete_tasks() == [["t"]]


@pytest.mark.parametrize(
    ("options", "expected_text", "expected_incomplete"),
    [
        ({"totals": {"acc": 1.0}, "aggregation": "median"}, "custom aggregation", []),
        ({"totals": {"acc": 0.3}, "sample_count": 10}, "3 of the 10 samples", ["t"]),
        ({"totals": {"acc": 2 / 3}, "sample_count": 10}, "3 of the 10 samples", []),
        ({}, "No logged accuracy or mean", []),
    ],
    ids=["median", "truncated", "selected_samples", "no_total"],
)
def test_explained_lm_eval_total_is_accepted(tmp_path, options, expected_text, expected_incomplete):
    result = run_import(
        tmp_path / "out", "lm-eval", write_lm_eval_run_with_totals(tmp_path / "m", {"acc": [1, 1, 0]}, **options)
    )
    assert expected_text in result.stdout
    assert result.get_incomplete_tasks() == [expected_incomplete]


def test_numpy_scalars_logged_as_text_are_read(tmp_path):
    values = {"r@1": ["True", "False"], "mrr": [1.0, 0.5], "overlap": ["0.25", "1.0"]}
    logs = write_lm_eval_run_with_totals(tmp_path / "m", values, {"r@1": 0.5})
    message = get_import_error(tmp_path, "lm-eval", logs)
    assert_problem(message, "ambiguous_selection", '"r@1", "mrr", "overlap"')
    assert run_import(tmp_path / "ok", "lm-eval", logs, "--metric", "r@1").scores == {"m": [1, 0]}


def test_only_known_metrics_are_read_as_label_pairs(tmp_path):
    logs = write_lm_eval_run_with_totals(
        tmp_path / "m", {"robust_accuracy": [[0, 0], [1, 1]], "bias": [[0, 1], [1, 1]]}
    )
    message = get_import_error(tmp_path, "lm-eval", logs)
    assert_problem(message, "no_usable_metric", '"robust_accuracy"', '"bias"')


@pytest.mark.parametrize(
    ("values", "metric"),
    [
        ({"acc_ambig": [[1, 1], [0, 0], [False, 1], [0, 0]], "acc_disambig": [[0, 0], [1, 1]] * 2}, "acc_ambig"),
        ({"4096": [1.0, -1.0, 0.0, -1.0], "8192": [-1.0, 1.0] * 2, "16384": [-1.0] * 4}, "4096"),
    ],
)
def test_inapplicable_samples_are_excluded_and_counted(tmp_path, values, metric):
    logs = write_lm_eval_run_with_totals(tmp_path / "m", values, {metric: 0.5})
    message = get_import_error(tmp_path, "lm-eval", logs)
    assert_problem(message, "ambiguous_selection", "--metric")
    result = run_import(tmp_path / "ok", "lm-eval", logs, "--metric", metric)
    assert result.scores == {"m": [1, 0]}
    assert "excludes 2 samples" in result.plan["question"]
    assert "labels" not in result.plan


@pytest.mark.parametrize("image", ["<PIL.Image.Image image mode=RGB size=8x8 at 0x7F00{}>", "ab" * 32])
def test_documents_with_images_are_compared_without_doc_hash(tmp_path, image):
    def write_log(name, question):
        doc = {"question": question, "figure": image.format(name)}
        return write_json_lines(tmp_path / f"{name}.jsonl", [make_generation_record(0, doc=doc, doc_hash=name, acc=1)])

    baseline = write_log("A", "What?")
    assert run_import(tmp_path / "ok", "lm-eval", baseline, write_log("B", "What?")).scores == {"A": [1], "B": [1]}
    message = get_import_error(tmp_path, "lm-eval", baseline, write_log("C", "Who?"))
    assert_problem(message, "document_mismatch")


@pytest.mark.parametrize("metric", [{}, {"name": "my_package/accuracy"}, {"group": "report"}, MEAN_OF_GROUPS])
def test_contradicted_total_is_rejected_and_cannot_pass_if_ignored(tmp_path, metric):
    log = write_inspect_log_with_total(tmp_path, [0, 0, 0, 1], 0.75, **metric)
    assert_problem(get_import_error(tmp_path, "inspect", log), "total_mismatch", "0.25", "0.75")
    result = run_import(tmp_path / "ignored", "inspect", log, "--ignore-total", "quiz")
    assert result.get_incomplete_tasks() == [["quiz"]]
    result = run_import(tmp_path / "ok", "inspect", log, "--correct-value", "0", "--ignore-total", "quiz")
    assert (result.scores, result.get_incomplete_tasks()) == ({"model": [1, 1, 1, 0]}, [[]])


@pytest.mark.parametrize("metric", ["recall", "f1", "acc"])
def test_pairs_that_do_not_start_with_target_are_rejected(tmp_path, metric):
    logs = write_lm_eval_run_with_totals(tmp_path / "m", {metric: [[1, 2], [2, 2], [0, 2]]}, {metric: 0.5})
    assert_problem(get_import_error(tmp_path, "lm-eval", logs), "no_usable_metric", f'"{metric}"')


def test_correct_value_can_be_set_per_task(tmp_path):
    logs = write_inspect_log_with_total(tmp_path / "logs", [1, 1, 0], 2 / 3).parent
    samples = [make_inspect_sample(0, "exit=0"), make_inspect_sample(1, "exit=1")]
    write_inspect_log(logs / "b.eval", samples, task="exam")
    message = get_import_error(tmp_path, "inspect", logs, "--correct-value", "exam=exit=0", "--correct-value", "0")
    assert_problem(message, "total_mismatch", '"0"', "--correct-value quiz=VALUE")
    message = get_import_error(tmp_path, "inspect", logs, "--correct-value", "exit=0")
    assert_problem(message, "unknown_task", "--correct-value", '"exit"')
    result = run_import(tmp_path / "ok", "inspect", logs, "--correct-value", "exam=exit=0")
    assert result.scores == {"model": [1, 0, 1, 1, 0]}
