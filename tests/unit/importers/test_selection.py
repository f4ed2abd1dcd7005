"""Log selection, the grouping of logs into systems, and the settings that an import publishes."""

import json

import pytest
from helpers import assert_problem, write_file
from importing import get_import_error, import_and_build, run_import
from inspect_logs import make_inspect_sample, write_inspect_log
from lm_eval_logs import make_generation_record, write_json_lines, write_task_log

SECRETS = ("sk-first-7f3a", "sk-second-91bc")


def write_dated_inspect_log(directory, day, values, first_id=0, planned_count=None, **header):
    samples = [make_inspect_sample(sample_id, value) for sample_id, value in enumerate(values, first_id)]
    planned_ids = list(range(first_id, first_id + (planned_count or len(values))))
    return write_inspect_log(directory / f"{day}.eval", samples, planned_ids, created=f"2026-01-0{day}", **header)


def write_lm_eval_run(directory, day, scores_by_task, results):
    date = f"2026-01-0{day}T00-00-00.1"
    for task, scores in scores_by_task.items():
        write_task_log(directory, task, scores, date)
    write_file(directory / f"results_{date}.json", json.dumps(results))


@pytest.mark.parametrize(
    ("newer_log", "expected_scores", "expected_incomplete"),
    [
        ({"values": "C"}, [1, 0, 0], []),
        ({"values": "CCC"}, [1, 1, 1], []),
        ({"values": "CCC", "model_generate_config": {"max_connections": 2}}, [1, 1, 1], []),
        ({"values": "CC", "planned_count": 3, "status": "error"}, [1, 0, 0], []),
        ({"values": "CC", "planned_count": 3, "results": {"total_samples": 3, "logged_samples": 2}}, [1, 0, 0], []),
        ({"values": [None] * 3}, [1, 0, 0], []),
        ({"values": "CC", "first_id": 3}, [1, 0, 0, 1, 1], []),
        ({"values": "CC", "first_id": 2}, [1, 0, 0, 1], []),
        ({"values": "CCCC", "planned_count": 5, "status": "cancelled"}, [1, 0, 0, 1, None], ["quiz"]),
        ({"values": "", "first_id": 3, "planned_count": 3, "status": "error"}, [1, 0, 0], ["quiz"]),
    ],
    ids=["trial", "rerun", "throughput", "crash", "drained", "unscored", "part", "overlap", "larger", "crashed_part"],
)
def test_newer_log_never_replaces_larger_finished_log(tmp_path, newer_log, expected_scores, expected_incomplete):
    write_dated_inspect_log(tmp_path / "logs", 1, "CII")
    write_dated_inspect_log(tmp_path / "logs", 2, **newer_log)
    result = run_import(tmp_path / "out", "inspect", tmp_path / "logs")
    assert result.scores == {"model": expected_scores}
    assert result.get_incomplete_tasks() == [expected_incomplete]


def test_lm_eval_parts_are_joined_and_trial_is_ignored(tmp_path):
    write_task_log(tmp_path / "m", "sums", [1, 0])
    part = make_generation_record(2, exact_match=1, metrics=["exact_match"])
    write_json_lines(tmp_path / "m/samples_sums_2026-01-02T00-00-00.1.jsonl", [part])
    assert run_import(tmp_path / "files", "lm-eval", *(tmp_path / "m").iterdir()).scores == {"m": [1, 0, 1]}
    write_task_log(tmp_path / "m", "sums", [0], "2026-01-03T00-00-00.1")
    assert run_import(tmp_path / "out", "lm-eval", tmp_path / "m").scores == {"m": [1, 0, 1]}


def test_parts_with_conflicting_documents_are_rejected(tmp_path):
    write_dated_inspect_log(tmp_path / "logs", 1, "CI")
    write_inspect_log(
        tmp_path / "logs/2.eval", [make_inspect_sample(sample_id, "C", input="Other") for sample_id in (1, 2)]
    )
    message = get_import_error(tmp_path, "inspect", tmp_path / "logs")
    assert_problem(message, "document_mismatch", '"1"')


@pytest.mark.parametrize("values", ["", "C"])
@pytest.mark.parametrize("items", ["common", "all"])
def test_crashed_task_is_listed_as_incomplete(tmp_path, values, items):
    logs = tmp_path / "logs"
    write_dated_inspect_log(logs, 1, "CI", model="old")
    write_dated_inspect_log(logs, 2, "CI", model="old", task="exam")
    write_dated_inspect_log(logs, 3, "CI", model="new")
    write_dated_inspect_log(logs, 4, values, planned_count=2, status="error", model="new", task="exam")
    assert run_import(tmp_path / "out", "inspect", logs, "--items", items).get_incomplete_tasks() == [[], ["exam"]]


def test_crashed_task_of_only_system_is_incomplete_unless_deselected(tmp_path):
    logs = tmp_path / "logs"
    write_dated_inspect_log(logs, 1, "CI")
    write_dated_inspect_log(logs, 2, "", status="started", task="exam")
    assert run_import(tmp_path / "all", "inspect", logs).get_incomplete_tasks() == [["exam"]]
    assert run_import(tmp_path / "quiz", "inspect", logs, "--task", "quiz").get_incomplete_tasks() == [[]]


@pytest.mark.parametrize(
    ("header", "suffixes"),
    [
        ({"model_generate_config": {"temperature": 0.7}}, ["temperature-default", "temperature-0.7"]),
        ({"plan": {"config": {"reasoning_effort": "low"}}}, ["reasoning_effort-default", "reasoning_effort-low"]),
        ({"plan": {"steps": [{"solver": "system_message", "params": {"template": SECRETS[0]}}]}}, "12"),
        ({"model_args": {"revision": f"user:{SECRETS[0]}@host"}}, "12"),
    ],
)
def test_inspect_settings_are_separate_systems(tmp_path, header, suffixes):
    write_dated_inspect_log(tmp_path / "logs", 1, "CC")
    write_dated_inspect_log(tmp_path / "logs", 2, "CI", **header)
    result = run_import(tmp_path / "out", "inspect", tmp_path / "logs")
    assert list(result.scores.items()) == [(f"model-{suffixes[0]}", [1, 1]), (f"model-{suffixes[1]}", [1, 0])]
    assert SECRETS[0] not in result.all_output


def test_lm_eval_checkpoints_are_separate_systems(tmp_path):
    for day, scores in ((1, [1, 1]), (2, [1, 0])):
        model_args = f"pretrained=m,revision=step{day},token={SECRETS[day - 1]}"
        configs = {"art": {"metadata": {"revision": f"step{day}", "token": SECRETS[day - 1]}}}
        results = {"config": {"model_args": model_args}, "configs": configs}
        write_lm_eval_run(tmp_path / "m", day, {"art": scores, "law": [0]}, results)
    result = run_import(tmp_path / "out", "lm-eval", tmp_path / "m")
    assert result.scores == {"m-revision-step1": [1, 1, 0], "m-revision-step2": [1, 0, 0]}
    assert "sk-" not in result.all_output


def test_settings_that_differ_only_between_tasks_are_one_system(tmp_path):
    write_lm_eval_run(tmp_path / "m", 1, {"art": [1]}, {"n-shot": {"art": 5}, "config": {"gen_kwargs": "top_p=0.9"}})
    write_lm_eval_run(tmp_path / "m", 2, {"law": [0]}, {"n-shot": {"law": 0}})
    assert run_import(tmp_path / "out", "lm-eval", tmp_path / "m").scores == {"m": [1, 0]}


@pytest.mark.parametrize(
    ("runs", "expected_scores"),
    [
        (
            [("art", 0, 0), ("law", 5, 1), ("art", 5, 1), ("law", 0, 0)],
            {"m-num_fewshot-0": [0, 0], "m-num_fewshot-5": [1, 1]},
        ),
        ([("art", 0, 0), ("law", 5, 0), ("art", 3, 1), ("law", 3, 1)], {"m-1": [0, 0], "m-2": [1, 1]}),
    ],
    ids=["by_value", "chronological"],
)
def test_task_settings_are_matched_across_tasks(tmp_path, runs, expected_scores):
    for day, (task, shot_count, score) in enumerate(runs, 1):
        write_lm_eval_run(tmp_path / "m", day, {task: [score]}, {"n-shot": {task: shot_count}})
    assert run_import(tmp_path / "out", "lm-eval", tmp_path / "m").scores == expected_scores


def test_task_argument_values_are_not_published(tmp_path):
    for day, secret in enumerate(SECRETS, 1):
        write_dated_inspect_log(tmp_path / "logs", day, "CI", 2 * day, task_args={"source": secret, "level": day})
    result = run_import(tmp_path / "out", "inspect", tmp_path / "logs")
    assert "quiz (variant 2)/4" in result.all_output
    named_result = run_import(tmp_path / "named", "inspect", tmp_path / "logs", "--task-argument", "level")
    assert "quiz (level=2, variant 2)/4" in named_result.all_output
    error = get_import_error(tmp_path / "error", "inspect", tmp_path / "logs", "--task", "absent")
    assert not any(secret in result.all_output + named_result.all_output + error for secret in SECRETS)


def test_crashed_checkpoint_remains_a_system(tmp_path):
    write_dated_inspect_log(tmp_path / "logs", 1, "CI", model_args={"revision": "a"})
    write_dated_inspect_log(tmp_path / "logs", 2, "", planned_count=2, status="error", model_args={"revision": "b"})
    message = get_import_error(tmp_path, "inspect", tmp_path / "logs")
    assert_problem(message, "unfinished_run")
    assert import_and_build(tmp_path / "all", "inspect", tmp_path / "logs", "--items", "all") == (2, [(1, 2), (0, 0)])


def test_errored_samples_do_not_count_toward_log_size(tmp_path):
    write_dated_inspect_log(tmp_path / "logs", 1, "CCCI")
    write_dated_inspect_log(tmp_path / "logs", 2, ["I", "I", None, None])
    assert run_import(tmp_path / "out", "inspect", tmp_path / "logs").scores == {"model": [1, 1, 1, 0]}


@pytest.mark.parametrize(
    "newer_logs", [[("III", 0)], [(["I", "I", "I", None], 0)], [("II", 0), ("II", 2)]], ids=["short", "error", "parts"]
)
def test_newer_logs_that_cover_most_of_larger_log_are_ambiguous(tmp_path, newer_logs):
    write_dated_inspect_log(tmp_path / "logs", 1, "CCCC")
    paths = [write_dated_inspect_log(tmp_path / "logs", day, *log) for day, log in enumerate(newer_logs, 2)]
    message = get_import_error(tmp_path, "inspect", tmp_path / "logs")
    assert_problem(message, "ambiguous_selection", *(path.name for path in paths), file="1.eval")
    write_dated_inspect_log(tmp_path / "logs", 9, "CIII")
    assert run_import(tmp_path / "ok", "inspect", tmp_path / "logs").scores == {"model": [1, 0, 0, 0]}


@pytest.mark.parametrize(
    "make_header",
    [
        lambda secret: {"task_args": {"api_key": secret}},
        lambda secret: {"task_args": {"judges": [{"name": "j", "api_key": secret}]}},
        lambda secret: {"plan": {"steps": [{"solver": "agent", "params": {"api_key": secret}}]}},
        lambda secret: {"model_base_url": f"https://{secret}@example.invalid"},
    ],
    ids=["task_argument", "nested", "solver_parameter", "base_url"],
)
def test_credentials_and_endpoints_do_not_split_parts(tmp_path, make_header):
    for day, secret in enumerate(SECRETS, 1):
        write_dated_inspect_log(tmp_path / "logs", day, "CI", first_id=2 * day, **make_header(secret))
    result = run_import(tmp_path / "out", "inspect", tmp_path / "logs")
    assert result.scores == {"model": [1, 0, 1, 0]}
    assert "variant" not in result.all_output
    assert "sk-" not in result.all_output


def test_credential_cannot_be_published_as_task_argument(tmp_path):
    write_dated_inspect_log(tmp_path / "logs", 1, "CI", task_args={"api_key": SECRETS[0]})
    write_lm_eval_run(tmp_path / "m", 1, {"art": [1]}, {"configs": {"art": {"metadata": {"api_key": SECRETS[0]}}}})
    for harness, directory in (("inspect", "logs"), ("lm-eval", "m")):
        message = get_import_error(tmp_path, harness, tmp_path / directory, "--task-argument", "api_key")
        assert_problem(message, "unknown_task_argument", '"api_key"')
        assert SECRETS[0] not in message


def test_task_arguments_over_same_documents_are_separate_systems(tmp_path):
    logs = tmp_path / "logs"
    write_dated_inspect_log(logs, 1, "CC", task_args={"prompt": SECRETS[0]})
    write_dated_inspect_log(logs, 2, "CI", task_args={"prompt": SECRETS[1]})
    result = run_import(tmp_path / "out", "inspect", logs)
    assert result.scores == {"model-1": [1, 1], "model-2": [1, 0]}
    assert "task_args.prompt" in result.stdout
    assert "sk-" not in result.all_output
    assert run_import(tmp_path / "named", "inspect", logs, "--task-argument", "prompt").scores == {
        "model": [1, 1, 1, 0]
    }


def test_only_task_arguments_that_change_documents_are_variants(tmp_path):
    for day, (style, level) in enumerate([("a", 1), ("a", 2), ("b", 1), ("b", 2)], 1):
        values = "C" if style == "a" else "I"
        write_dated_inspect_log(tmp_path / "logs", day, values, level, task_args={"style": style, "level": level})
    result = run_import(tmp_path / "out", "inspect", tmp_path / "logs")
    assert result.scores == {"model-1": [1, 1], "model-2": [0, 0]}
    assert "quiz (variant 2)/2" in result.all_output
