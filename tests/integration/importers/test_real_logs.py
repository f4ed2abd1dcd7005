"""The import of logs written by lm-evaluation-harness and Inspect."""

import json

import pytest
from helpers import SHARED_DATA_DIRECTORY, assert_problem, needs_shared, read_item_rows, read_json
from importing import get_import_error, import_and_build, read_mean_scores


@needs_shared
@pytest.mark.parametrize(
    ("harness", "pattern", "flags", "expected_counts"),
    [
        ("lm-eval", "lm_eval/hella*/*/samples*", "--metric acc --items all", (500, [(47, 100), (151, 500)])),
        (
            "lm-eval",
            "lm_eval/hella*/*/samples*",
            "--metric acc_norm --items all --slice split_type",
            (500, [(57, 100), (154, 500)]),
        ),
        ("lm-eval", "lm_eval/ko_*/*/samples*", "", (10, [(5, 10), (8, 10)])),
        ("lm-eval", "lm_eval/gsm8k*/*/samples*", "", (3, [(2, 3), (1, 3)])),
        ("inspect", "inspect/arc*/*.json", "--items all", (5, [(1, 3), (5, 5)])),
        ("inspect", "inspect/popularity/*18-04*.eval", "", (10, [(8, 10)])),
        ("inspect", "inspect/popularity", "", (10, [(8, 10)])),
        ("inspect", "inspect/security_guide", "", (16, [(11, 16)])),
        ("lm-eval", "made_logs/lm_eval", "--task mmlu_x", (24, [(4, 24), (9, 24)])),
        ("inspect", "made_logs/inspect/epochs/*", "", (6, [(2, 6), (1, 6)])),
        ("inspect", "made_logs/inspect/epochs/*", "--epoch 1", (6, [(2, 6), (1, 6)])),
        ("inspect", "made_logs/inspect/named_scores", "--scorer strict", (4, [(2, 4)])),
        ("inspect", "made_logs/inspect/named_scores", "--scorer loose", (4, [(4, 4)])),
        ("inspect", "made_logs/inspect/several_choices", "", (4, [(4, 4), (0, 4)])),
        ("inspect", "made_logs/inspect/images", "", (3, [(3, 3), (1, 3)])),
        ("inspect", "made_logs/inspect/eval_set", "", (8, [(8, 8), (4, 8)])),
        ("inspect", "made_logs/inspect/partial/*", "", (6, [(3, 6), (2, 6)])),
        ("inspect", "made_logs/inspect/zero_is_correct", "--correct-value 0", (6, [(4, 6)])),
        ("inspect", "made_logs/inspect/later_short_run", "", (6, [(3, 6)])),
        ("inspect", "made_logs/inspect/later_crash", "", (6, [(3, 6)])),
        ("inspect", "made_logs/inspect/two_halves", "", (6, [(3, 6)])),
        ("inspect", "made_logs/inspect/two_halves/*", "", (6, [(3, 6)])),
        ("inspect", "made_logs/inspect/two_settings", "", (6, [(3, 6), (6, 6)])),
        ("lm-eval", "made_logs/lm_eval_checkpoints", "", (12, [(4, 12), (4, 12)])),
    ],
)
def test_imported_counts_match_harness_counts(tmp_path, harness, pattern, flags, expected_counts):
    assert (
        import_and_build(tmp_path, harness, *sorted(SHARED_DATA_DIRECTORY.glob(pattern)), *flags.split())
        == expected_counts
    )
    if "hella" in pattern:  # the imported prediction is consistent with the logged verdict
        for row in read_item_rows(tmp_path / "site"):
            assert (row["run-500_label"] == row["expected_label"]) == (row["run-500_status"] == "correct")


@needs_shared
def test_ambiguous_or_unscored_logs_are_rejected(tmp_path):
    message = get_import_error(tmp_path, "lm-eval", *SHARED_DATA_DIRECTORY.glob("lm_eval/hella*/*/samples*"))
    assert_problem(message, "ambiguous_selection", '"acc", "acc_norm"')
    message = get_import_error(tmp_path, "inspect", *SHARED_DATA_DIRECTORY.glob("inspect/popularity/*17-00*.eval"))
    assert_problem(message, "no_scores")
    message = get_import_error(tmp_path, "inspect", SHARED_DATA_DIRECTORY / "made_logs/inspect/zero_is_correct")
    assert_problem(message, "total_mismatch", "--correct-value")


@needs_shared
def test_sample_correct_in_one_of_two_epochs_is_incorrect(tmp_path):
    assert import_and_build(tmp_path, "inspect", SHARED_DATA_DIRECTORY / "made_logs/inspect/right_once_in_two") == (
        6,
        [(0, 6)],
    )
    assert read_mean_scores(tmp_path) == [0.5]


@needs_shared
@pytest.mark.parametrize(("name", "expected_means"), [("epochs", [7 / 18, 11 / 18]), ("partial", [3 / 6, 4 / 6])])
def test_mean_scores_match_inspect_accuracy(tmp_path, name, expected_means):
    import_and_build(
        tmp_path, "inspect", *(SHARED_DATA_DIRECTORY / f"made_logs/inspect/{name}/{run}.eval" for run in ("old", "new"))
    )
    assert read_mean_scores(tmp_path) == pytest.approx(expected_means)


@needs_shared
@pytest.mark.parametrize(
    ("metric", "filter_name"), [("acc", "first"), ("acc_norm", "maj@3"), ("acc_mutual_info", "first")]
)
def test_task_scores_and_answers_match_lm_eval_results(tmp_path, metric, filter_name):
    import_and_build(
        tmp_path, "lm-eval", SHARED_DATA_DIRECTORY / "made_logs/lm_eval", "--metric", metric, "--filter", filter_name
    )
    rows = read_item_rows(tmp_path / "site")
    for system, system_summary in read_json(tmp_path / "site/artifacts/summary.json")["systems"].items():
        logged_results = read_json(next((SHARED_DATA_DIRECTORY / "made_logs/lm_eval" / system).glob("results*")))[
            "results"
        ]
        for row in (row for row in rows if row["task"] != "tup"):
            key = row["metric"].replace(" ", "") if "," in row["metric"] else f"{row['metric']},none"
            assert system_summary["per_slice"]["task"][row["task"]]["match_fraction"] == pytest.approx(
                logged_results[row["task"]][key]
            )
        for row in (row for row in rows if row["task"] != "lamb"):
            accepted = json.loads(row["expected_label"]) if row["task"] == "multi" else [row["expected_label"]]
            assert all([row[f"{system}_label"], *accepted])
            assert (row[f"{system}_label"] in accepted) == (row[f"{system}_status"] == "correct"), row
