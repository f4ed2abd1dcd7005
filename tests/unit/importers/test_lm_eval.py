"""The import of lm-evaluation-harness logs."""

import json

import pytest
from helpers import assert_problem, hash_files, read_csv, read_item_rows, read_json, run_evalsite, write_file
from importing import get_import_error, import_and_build
from lm_eval_logs import make_generation_record, write_json_lines, write_lm_eval_log, write_task_log


def make_choice_record(index, options, likelihoods, target, contexts=None, **metrics):
    requests = zip(contexts or [f"Q{index}"] * len(options), options, strict=True)
    arguments = {
        f"gen_args_{position}": {"arg_0": context, "arg_1": f" {option}"}
        for position, (context, option) in enumerate(requests)
    }
    responses = [[str(likelihood), "False"] for likelihood in likelihoods]
    return make_generation_record(
        index, target=target, arguments=arguments, filtered_resps=responses, metrics=list(metrics), **metrics
    )


def test_different_document_sets_require_items_option(tmp_path):
    logs = (
        write_lm_eval_log(tmp_path / "a/s.jsonl", [1, 0]),
        write_lm_eval_log(tmp_path / "b/s.jsonl", [1.0, 1.0, True]),
    )
    message = get_import_error(tmp_path, "lm-eval", *logs)
    assert_problem(message, "coverage_mismatch", "--items common")
    assert import_and_build(tmp_path / "common", "lm-eval", *logs, "--items", "common") == (2, [(1, 2), (2, 2)])
    assert import_and_build(tmp_path / "all", "lm-eval", *logs, "--items", "all", "--slice", "topic") == (
        3,
        [(1, 2), (3, 3)],
    )
    assert (
        read_item_rows(tmp_path / "all/site")[1].items()
        >= {"topic": "1", "question": "Q1", "a_label": "A1", "b_outcome": "candidate_only"}.items()
    )


def test_multiple_filters_require_filter_option(tmp_path):
    log = write_lm_eval_log(tmp_path / "s.jsonl", [1, 1], ("strict", "loose"))
    message = get_import_error(tmp_path, "lm-eval", log)
    assert_problem(message, "ambiguous_selection", '"strict", "loose"')
    assert import_and_build(tmp_path / "loose", "lm-eval", log, "--filter", "loose") == (2, [(0, 2)])


def test_document_mismatch_invalid_log_and_unknown_field_are_rejected(tmp_path):
    log = write_lm_eval_log(tmp_path / "a.jsonl", [1, 0])
    message = get_import_error(tmp_path, "lm-eval", log, write_lm_eval_log(tmp_path / "b.jsonl", [1, 0], salt="x"))
    assert_problem(message, "document_mismatch")
    message = get_import_error(tmp_path, "inspect", log)
    assert_problem(message, "invalid_log")
    message = get_import_error(tmp_path, "lm-eval", log, "--slice", "topics")
    assert_problem(message, "unknown_document_field", '"topic"', '"topics"')


def test_directories_and_glob_patterns_are_grouped_into_runs(tmp_path):
    for model, scores in (("old", [1, 0]), ("new", [1, 1])):
        run_directory = tmp_path / "runs" / model / "org__model"
        for task in ("exam_art", "exam_law", "sums"):
            write_task_log(run_directory, task, scores)
        write_file(
            run_directory / "results_2026-01-01T00-00-00.1.json",
            json.dumps({"group_subtasks": {"exam": ["exam_art", "exam_law"]}}),
        )
    old, new = tmp_path / "runs/old", tmp_path / "runs/new"
    argument_lists = [[old, new], [old / "*/samples_*", new / "**"], [*old.glob("*/*"), *new.glob("*/*")]]
    for index, arguments in enumerate(argument_lists):
        assert import_and_build(tmp_path / str(index), "lm-eval", *arguments) == (6, [(3, 6), (6, 6)])
    row = read_item_rows(tmp_path / "0/site")[1]
    assert (
        row.items()
        >= {"item_id": "exam_art/1", "task": "exam_art", "group": '["exam"]', "new_response": "So A1"}.items()
    )
    assert "pools the items of 3 tasks" in (tmp_path / "0/site/report.md").read_text()
    for pattern in ("exam", "exam_*", "exam_art,exam_law"):
        assert import_and_build(tmp_path / pattern, "lm-eval", old, new, "--task", pattern) == (4, [(2, 4), (4, 4)])
    message = get_import_error(tmp_path, "lm-eval", old, "--task", "sum")
    assert_problem(message, "unknown_task", 'Did you mean "sums"', '"sum"')


def test_newest_log_of_task_is_selected(tmp_path):
    write_task_log(tmp_path / "a", "sums", [1, 1], "2026-02-01T00-00-00.1")
    write_task_log(tmp_path / "a", "sums", [0, 0])
    stdout = run_evalsite("import", "lm-eval", tmp_path / "a", "--out", tmp_path / "out").stdout
    assert "a: 2 of 2 correct" in stdout
    assert 'of 2 logs of "sums", used samples_sums_2026-02-01' in stdout
    assert 'the columns "question", "response"' in stdout


def test_runs_named_by_output_path_are_separate_systems(tmp_path):
    for name, date, scores in (("run_a", "2026-01-01T00-00-00.1", [0]), ("run_b", "2026-01-02T00-00-00.1", [1])):
        write_task_log(tmp_path / "logs", "sums", scores, date)
        write_file(tmp_path / f"logs/{name}_{date}.json", "{}")
    assert import_and_build(tmp_path / "out", "lm-eval", tmp_path / "logs") == (1, [(0, 1), (1, 1)])


def test_all_ambiguous_selections_are_reported_together(tmp_path):
    run_directory = tmp_path / "a"
    write_task_log(run_directory, "plain", [1])
    write_task_log(run_directory, "sums", [1, 1], filters=("strict", "loose"))
    for task in ("art", "law"):
        write_task_log(run_directory, task, [1] * 4, metrics=("acc", "acc_norm"))
    message = get_import_error(tmp_path, "lm-eval", run_directory)
    assert_problem(message, "ambiguous_selection", '"art", "law"', "--metric", '"acc", "acc_norm"')
    assert_problem(message, "ambiguous_selection", '"sums"', "--filter")
    assert "plain" not in message
    flags = ["--filter", "strict", "--metric", "acc", "--metric", "law=acc_norm"]
    assert import_and_build(tmp_path / "chosen", "lm-eval", run_directory, *flags) == (11, [(7, 11)])
    message = get_import_error(tmp_path, "lm-eval", run_directory, *flags, "--metric", "ac")
    assert_problem(message, "unmatched_selector", "metric", '"ac"')


def test_task_without_per_item_scores_is_reported_and_excluded(tmp_path):
    write_task_log(tmp_path / "a", "sums", [1, 0])
    perplexity_log = write_task_log(tmp_path / "a", "wiki", [[-30.5, 9]], metrics=["word_perplexity"])
    write_task_log(tmp_path / "a", "wmt", [["a cat", "a cat"]], metrics=["bleu"])
    assert import_and_build(tmp_path / "out2", "lm-eval", tmp_path / "a") == (2, [(1, 2)])
    assert read_json(tmp_path / "out2/plans/evaluation_config.json")["question"].endswith('"wiki", "wmt".')
    message = get_import_error(tmp_path, "lm-eval", perplexity_log)
    assert_problem(message, "no_usable_metric", '"word_perplexity"')


def test_task_missing_from_run_requires_items_option(tmp_path):
    for model, task in (("a", "art"), ("a", "law"), ("b", "art")):
        write_task_log(tmp_path / model, task, [1, 1])
    runs = tmp_path / "a", tmp_path / "b"
    message = get_import_error(tmp_path, "lm-eval", *runs)
    assert_problem(message, "coverage_mismatch", '"b"', '"law"')
    assert import_and_build(tmp_path / "all", "lm-eval", *runs, "--items", "all") == (4, [(4, 4), (2, 2)])
    assert import_and_build(tmp_path / "common", "lm-eval", *runs, "--items", "common") == (2, [(2, 2), (2, 2)])
    assert read_json(tmp_path / "common/site/artifacts/summary.json")["left_out"]["item_count"] == 2


NAN, CITIES = float("nan"), ["Oslo", "東京", "Paris"]
CHOICE_CONTEXTS = ["An example.\n\nAnn won, as Ann", "An example.\n\nAnn won, as Bo"]
CHAT_TEMPLATE = "<|im_start|>user\nAn example<|im_end|>\n<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
ANSWER_CASES = {
    "contexts": (
        [make_choice_record(0, ["ran", "ran"], [-2, -1], "ran", CHOICE_CONTEXTS, acc=0)],
        "Ann won, as Ann",
        "Ann won, as Bo",
    ),
    "text_target": (
        [
            make_choice_record(0, list("123"), [-1, -2, -3], "2", acc=0),
            make_choice_record(1, list("123"), [-1, -2, -3], "1", acc=1),
        ],
        "2",
        "1",
    ),
    "index_target": (
        [
            make_choice_record(0, list("123"), [-1, -2, -3], "2", acc=0),
            make_choice_record(1, list("123"), [-1, -2, -3], "0", acc=1),
        ],
        "3",
        "1",
    ),
    "ambiguous_target": ([make_choice_record(0, list("123"), [-1, -2, -3], "2", acc=0)], "", "1"),
    "NaN": ([make_choice_record(0, CITIES, [-1, NAN, -3], "0", acc=0)], "Oslo", "東京"),
    "character_normalized": ([make_choice_record(0, CITIES, [-4, -3, -9], "0", acc_norm=1)], "Oslo", "Oslo"),
    "byte_normalized": ([make_choice_record(0, CITIES, [-4, -5, -9], "0", acc_bytes=0)], "Oslo", "東京"),
    "unconditional": (
        [make_choice_record(0, CITIES[:2] * 2, [-3, -4, -9, -1], "0", ["Q", "Q", "", ""], acc=1)],
        "Oslo",
        "Oslo",
    ),
    "multiple_targets": ([make_generation_record(0, target="['Oslo', 'A0']", exact_match=1)], '["Oslo", "A0"]', "A0"),
    "worked_solution": ([make_generation_record(0, target="3 + 4\n#### 7", exact_match=0)], "7", "A0"),
    "field_names_as_target": ([make_generation_record(0, target="number,date,spans", em=1)], "", "A0"),
    "chat_template": (
        [make_choice_record(0, ["ran"] * 2, [-2, -1], "ran", [CHAT_TEMPLATE.format(prompt) for prompt in "AB"], acc=0)],
        "A",
        "B",
    ),
    "verdict_mismatch": ([make_choice_record(0, CITIES, [-1, -2, -3], "0", acc=0)], "", ""),
}


@pytest.mark.parametrize("case", ANSWER_CASES)
def test_imported_answers_are_consistent_with_log_or_blank(tmp_path, case):
    records, expected_label, expected_prediction = ANSWER_CASES[case]
    import_and_build(tmp_path / "out", "lm-eval", f"s={write_json_lines(tmp_path / 's.jsonl', records)}")
    row = read_item_rows(tmp_path / "out/site")[0]
    assert (row["expected_label"], row["s_label"]) == (expected_label, expected_prediction)


def test_question_includes_passage_and_choices(tmp_path):
    doc = {
        "question": "Where?",
        "passage": "The train stops in Oslo.",
        "choices": ["Oslo", "Rome"],
        "by": "someone who is not quoted",
    }
    record = make_choice_record(
        0, ["A", "B"], [-1, -2], "0", ["An example.\n\nThe train stops in Oslo.\nWhere?"] * 2, acc=1
    )
    import_and_build(tmp_path / "out", "lm-eval", write_json_lines(tmp_path / "s.jsonl", [record | {"doc": doc}]))
    assert read_item_rows(tmp_path / "out/site")[0]["question"] == "The train stops in Oslo.\nWhere?\nA. Oslo\nB. Rome"


def test_metric_with_label_pairs_produces_confusion_matrix(tmp_path):
    records = [
        make_choice_record(index, ["no", "yes"], [-1, -2], str(expected_index), mcc=[expected_index, 0])
        for index, expected_index in enumerate([0, 1, 1])
    ]
    assert import_and_build(tmp_path, "lm-eval", f"s={write_json_lines(tmp_path / 's.jsonl', records)}") == (
        3,
        [(1, 3)],
    )
    assert read_csv(tmp_path / "site/artifacts/s_confusion.csv")[1:] == [["no", "1", "0"], ["yes", "2", "0"]]


def test_import_does_not_overwrite_existing_files(tmp_path):
    log = write_lm_eval_log(tmp_path / "a.jsonl", [1])
    write_file(tmp_path / "data/items.jsonl", "mine")
    original_hashes = hash_files(tmp_path)
    run_evalsite("import", "lm-eval", log, "--out", tmp_path, status=2)
    assert hash_files(tmp_path) == original_hashes


def test_legacy_or_unscored_log_error_includes_remedy(tmp_path):
    records = [make_generation_record(index, exact_match=score) for score in (0, 1) for index in range(2)]
    log = write_json_lines(
        tmp_path / "a.jsonl", ({key: value for key, value in record.items() if key != "filter"} for record in records)
    )
    message = get_import_error(tmp_path, "lm-eval", log)
    assert_problem(message, "ambiguous_selection", '"unnamed-1", "unnamed-2"')
    assert import_and_build(tmp_path / "second", "lm-eval", log, "--filter", "unnamed-2") == (2, [(2, 2)])
    message = get_import_error(tmp_path, "lm-eval", write_file(tmp_path / "b.jsonl", json.dumps(records, indent=2)))
    assert_problem(message, "unsupported_log_format", "0.4.3")
    message = get_import_error(tmp_path, "lm-eval", write_lm_eval_log(tmp_path / "c.jsonl", [None], metrics=["bypass"]))
    assert_problem(message, "no_scores", "--predict_only")
    message = get_import_error(tmp_path, "lm-eval", write_file(tmp_path / "d/results_1.json", "{}").parent)
    assert_problem(message, "no_logs", "--log_samples")
