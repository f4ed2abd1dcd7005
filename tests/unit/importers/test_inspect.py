"""The import of Inspect logs."""

import pytest
from helpers import assert_problem, read_item_rows, write_file
from importing import get_import_error, import_and_build, read_mean_scores
from inspect_logs import make_inspect_sample, write_inspect_log


def test_failed_samples_count_as_missing(tmp_path):
    samples = [make_inspect_sample(index, value) for index, value in enumerate(["C", "I", "N", float("nan"), None, 1])]
    log = write_inspect_log(tmp_path / "a.eval", samples, ids=list(range(7)))
    assert import_and_build(tmp_path / "out", "inspect", log) == (7, [(2, 3)])


def test_choices_are_compared_by_text(tmp_path):
    def write_log(name, choices, letter):
        scores = {"choice": {"value": "C", "answer": letter}}
        sample = make_inspect_sample(1, "C", choices=choices, target=letter, scores=scores, input="attachment://k")
        return write_inspect_log(tmp_path / f"{name}.eval", [sample | {"attachments": {"k": "Which?"}}])

    first_log = write_log("a", ["x", "y"], "A")
    message = get_import_error(tmp_path, "inspect", first_log, write_log("b", ["x", "y"], "B"))
    assert_problem(message, "document_mismatch")
    import_and_build(tmp_path / "same", "inspect", first_log, write_log("c", ["y", "x"], "B"))
    [row] = read_item_rows(tmp_path / "same/site")
    assert (row["expected_label"], row["c_label"], row["question"]) == ("x", "x", "Which?\n- x\n- y")


@pytest.mark.parametrize(
    ("samples", "status", "code", "remedy"),
    [
        ([make_inspect_sample(1, None)], "success", "no_scores", "inspect score"),
        ([], "error", "unfinished_run", "inspect eval-retry"),
        ([], "success", "no_samples", "--no-log-samples"),
        (
            [make_inspect_sample(1, None, score={"value": "C"})],
            "success",
            "unsupported_log_format",
            "inspect log convert",
        ),
    ],
)
def test_legacy_or_unscored_log_error_includes_remedy(tmp_path, samples, status, code, remedy):
    log = write_inspect_log(tmp_path / "e.eval", samples, status=status)
    assert_problem(get_import_error(tmp_path, "inspect", log), code, remedy, file="e.eval")


def test_epoch_reduction_matches_inspect(tmp_path):
    values = {"p": "CII", "q": "CCI"}
    samples = [
        make_inspect_sample(sample_id, value, epoch)
        for sample_id in values
        for epoch, value in enumerate(values[sample_id], 1)
    ]
    log = write_inspect_log(tmp_path / "a.eval", samples)
    assert import_and_build(tmp_path / "mean", "inspect", log) == (2, [(0, 2)])
    assert read_mean_scores(tmp_path / "mean") == [pytest.approx(0.5)]
    assert import_and_build(tmp_path / "third", "inspect", log, "--epoch", "3") == (2, [(0, 2)])
    assert import_and_build(tmp_path / "low", "inspect", log, "--threshold", "0.3") == (2, [(2, 2)])
    reductions = [
        {
            "scorer": "match",
            "reducer": name,
            "samples": [{"sample_id": sample_id, "value": value} for sample_id in values],
        }
        for name, value in (("max", "C"), ("at_least_3", 0))
    ]
    log = write_inspect_log(tmp_path / "b.eval", samples, reductions=reductions)
    message = get_import_error(tmp_path, "inspect", log)
    assert_problem(message, "ambiguous_selection", "--reducer", '"max", "at_least_3"')
    assert import_and_build(tmp_path / "max", "inspect", log, "--reducer", "max") == (2, [(2, 2)])


def test_named_scores_require_scorer_and_unbounded_scores_require_threshold(tmp_path):
    values = [{"strict": "P", "stars": 4}, {"strict": "I", "stars": 1}]
    log = write_inspect_log(
        tmp_path / "a.eval", [make_inspect_sample(index, value) for index, value in enumerate(values)]
    )
    message = get_import_error(tmp_path, "inspect", log)
    assert_problem(message, "ambiguous_selection", '"match/strict", "match/stars"')
    assert import_and_build(tmp_path / "strict", "inspect", log, "--scorer", "strict") == (2, [(0, 2)])
    assert read_mean_scores(tmp_path / "strict") == [0.25]
    message = get_import_error(tmp_path, "inspect", log, "--scorer", "stars")
    assert_problem(message, "score_out_of_range", "--threshold")
    fraction_log = write_inspect_log(tmp_path / "b.eval", [make_inspect_sample(1, "C")], task="other")
    message = get_import_error(tmp_path, "inspect", log, fraction_log, "--scorer", "stars", "--threshold", "3")
    assert_problem(message, "mixed_score_scales", "--task")
    assert import_and_build(tmp_path / "stars", "inspect", log, "--scorer", "stars", "--threshold", "3") == (
        2,
        [(1, 2)],
    )


def test_eval_set_is_grouped_by_model_and_uses_retried_logs(tmp_path):
    def write_log(name, model, values, **header):
        question = f"Level {header['task_args']['level']}"
        samples = [make_inspect_sample(index, value, input=question) for index, value in enumerate(values)]
        header["task_args"]["key"] = "private"
        write_inspect_log(tmp_path / f"set/{name}.eval", samples, [0, 1], model=model, **header)

    write_log("1", "maker/a", "I", status="error", created="2026-01-01T12:00:00+02:00", task_args={"level": 1})
    write_log("2", "maker/a", "CC", created="2026-01-01T11:00:00+00:00", task_args={"level": 1})
    write_log("3", "maker/a", "CI", created="2026-01-01T11:00:00+00:00", task_args={"level": 2})
    for level in (1, 2):
        write_log(f"b{level}", "maker/b", "II", created="2026-01-02T00:00:00+00:00", task_args={"level": level})
    write_file(tmp_path / "set/logs.json", '{"1.eval": {"eval": {}}}')
    assert import_and_build(tmp_path / "out", "inspect", tmp_path / "set") == (4, [(3, 4), (0, 4)])
    assert read_item_rows(tmp_path / "out/site")[0]["task"] == "quiz (variant 1)"
    import_and_build(tmp_path / "named", "inspect", tmp_path / "set", "--task-argument", "level")
    assert read_item_rows(tmp_path / "named/site")[0]["task"] == "quiz (level=1)"
    message = get_import_error(tmp_path / "x", "inspect", tmp_path / "set", "--task-argument", "levl")
    assert_problem(message, "unknown_task_argument", '"levl"')


def test_multiple_choices_response_and_scorer_explanation_are_imported(tmp_path):
    scores = {"choice": {"value": "I", "answer": "A, C", "explanation": "One is wrong."}}
    output = {"choices": [{"message": {"role": "assistant", "content": "I say A and C."}}]}
    sample = make_inspect_sample(
        1, "I", choices=["Rome", "Oslo", "Paris"], target=["C", "B"], scores=scores, output=output
    )
    import_and_build(tmp_path, "inspect", write_inspect_log(tmp_path / "a.eval", [sample]))
    [row] = read_item_rows(tmp_path / "site")
    displayed_values = [row[name] for name in ("expected_label", "model_label", "model_response", "model_explanation")]
    assert displayed_values == ["Oslo; Paris", "Paris; Rome", "I say A and C.", "One is wrong."]


def test_document_comparison_ignores_removed_image_data(tmp_path):
    def write_log(name, image):
        content = [{"type": "text", "text": "What?"}, {"type": "image", "image": image}]
        return write_inspect_log(
            tmp_path / f"{name}.eval", [make_inspect_sample(1, "C", input=[{"role": "user", "content": content}])]
        )

    log_with_image = write_log("a", "data:image/png;base64,AAAA")
    assert (
        import_and_build(tmp_path / "same", "inspect", log_with_image, write_log("b", "<base64-data-removed>"))[0] == 1
    )
    message = get_import_error(tmp_path, "inspect", log_with_image, write_log("c", "data:image/png;base64,BBBB"))
    assert_problem(message, "document_mismatch")
