"""Files that contain both expected answers and predictions, composite keys, and --where."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from helpers import assert_problem, get_error_message, read_json, run_evalsite, write_file
from interfaces import evaluate_arguments, evaluate_both, get_correct_counts, get_error, write_table

import evalsite

pytestmark = pytest.mark.usefixtures("working_directory")
EXPECTED_LABELS = "a b a b a"
OLD_PREDICTIONS = "a b a a b"
NEW_PREDICTIONS = "a b a b b"


def write_result_files(**new_columns):
    write_table(
        "old.csv",
        expected_label=EXPECTED_LABELS,
        predicted_label=OLD_PREDICTIONS,
        question="v w x y z",
        reply="1 1 1 1 1",
    )
    columns = {
        "expected_label": EXPECTED_LABELS,
        "predicted_label": NEW_PREDICTIONS,
        "question": "v w x y z",
        "reply": "1 1 2 1 1",
    }
    write_table("new.csv", **columns | new_columns)


def test_first_file_with_predictions_is_the_baseline():
    write_result_files()
    result = evaluate_both("old.csv new.csv")
    assert get_correct_counts(result) == {"old": 3, "new": 4}
    assert result.summary["paired"]["new"]["candidate_only"] == 1
    frame_result = evalsite.evaluate(pd.read_csv("old.csv"), {"new": pd.read_csv("new.csv")})
    assert get_correct_counts(frame_result) == {"items": 3, "new": 4}


@pytest.mark.parametrize(
    ("arguments", "correct_counts"),
    [
        ("old.csv old.csv new.csv", {"old": 3, "new": 4}),
        ("old.csv new.csv ./old.csv", {"new": 4, "old": 3}),
        ("v1=old.csv v2=new.csv", {"v1": 3, "v2": 4}),
        ("v1=old.csv", {"v1": 3}),
        ("a/results.csv b/results.csv", {"a": 3, "b": 4}),
        ("template.csv new.csv", {"new": 4}),
        ("old.csv renamed.csv --predicted-column predicted_label --predicted-column guess", {"old": 3, "renamed": 4}),
        ("gold.csv guesses.csv --expected-column label --predicted-column label", {"guesses": 4}),
    ],
)
def test_system_names_and_counts_are_derived_from_result_files(arguments, correct_counts):
    write_result_files()
    write_table("a/results.csv", expected_label=EXPECTED_LABELS, predicted_label=OLD_PREDICTIONS)
    write_table("b/results.csv", expected_label=EXPECTED_LABELS, predicted_label=NEW_PREDICTIONS)
    write_table("template.csv", expected_label=EXPECTED_LABELS, predicted_label=[""] * 5)
    write_table("renamed.csv", expected_label=EXPECTED_LABELS, guess=NEW_PREDICTIONS)
    write_table("gold.csv", label=EXPECTED_LABELS)
    write_table("guesses.csv", label=NEW_PREDICTIONS)
    assert get_correct_counts(evaluate_arguments(arguments)) == correct_counts


def test_result_files_may_contain_verdicts_or_probabilities():
    write_table("old.csv", correct="1 0 0", expected_label="a b b", p_a=".9 .8 .7", p_b=".1 .2 .3")
    write_table("new.csv", correct="1 1 0", expected_label="a b b", p_a=".9 .2 .7", p_b=".1 .8 .3")
    for flags, keywords in (
        ("--match given", {"match": "given"}),
        ("--probabilities p_", {"columns": {"probabilities": "p_"}}),
    ):
        assert get_correct_counts(evaluate_both("old.csv new.csv", flags, **keywords)) == {"old": 1, "new": 2}
    write_table("items.csv", expected_label="a b b", p_value=".1 .1 .1", p_text="x y z")
    assert get_correct_counts(evaluate_arguments("items.csv new.csv --probabilities p_")) == {"new": 2}


def test_shown_column_is_per_system_only_where_it_differs():
    write_result_files()
    rows = evaluate_both("old.csv new.csv", "--show question --show reply", show=["question", "reply"]).aligned_items
    assert rows.question.tolist() == list("vwxyz")
    assert (rows.old_reply.tolist(), rows.new_reply.tolist()) == ([1, 1, 1, 1, 1], [1, 1, 2, 1, 1])


def test_shuffled_ids_are_rejected_and_id_column_joins_rows():
    write_result_files(expected_label="b a b a a", predicted_label="b a b a b", question="w v y x z")
    message = get_error("old.csv new.csv")
    assert_problem(message, "conflicting_expected_answers", "new.csv: ", "4 of 5", "old.csv", "--id-column")
    result = evaluate_both("old.csv new.csv", "--id-column question", id_column="question")
    assert get_correct_counts(result) == {"old": 3, "new": 4}


@pytest.mark.parametrize(("source", "correct_counts"), [("old", [3, 4]), ("new", [4, 5]), ("new.csv", [4, 5])])
def test_expected_from_selects_answers_and_counts_overrides(source, correct_counts):
    write_result_files(expected_label="a b a b b")
    message = get_error("old.csv new.csv")
    assert_problem(message, "conflicting_expected_answers", "--expected-from old", "--expected-from new")
    result = evaluate_both("old.csv new.csv", f"--expected-from {source}", expected_from=source)
    assert list(get_correct_counts(result).values()) == correct_counts
    assert f"1 expected answer overruled by {source.removesuffix('.csv')}" in str(result)
    message = get_error("old.csv new.csv", "--expected-from x", expected_from="x")
    assert_problem(message, "invalid_option", "--expected-from x")


def test_expected_from_applies_to_items_file_and_long_table():
    write_result_files(expected_label="a b a b b")
    write_table("items.csv", expected_label=EXPECTED_LABELS)
    assert_problem(get_error("items.csv new.csv"), "conflicting_expected_answers", "--expected-from items")
    assert get_correct_counts(evaluate_arguments("items.csv new.csv --expected-from items")) == {"new": 4}
    pd.concat(pd.read_csv(f"{name}.csv").assign(model=name) for name in ("old", "new")).to_csv("long.csv", index=False)
    message = get_error("long.csv", "--system-column model", columns={"system": "model"})
    assert_problem(message, "conflicting_item_values", "--expected-from")
    result = evaluate_arguments("long.csv --system-column model --expected-from new")
    assert get_correct_counts(result) == {"old": 4, "new": 5}


@pytest.mark.parametrize(
    ("expected", "result_file_expected", "flags"),
    [
        ([["x", "y"], ["z"]], ["['y', 'x']", "z"], ""),
        ([["x", "y"], ["z"]], ["y", ""], ""),
        (["x", "z"], ["X", " Z"], "--match normalized"),
        (["1", "2"], ["1.0", "2.0"], "--rename x=1 --rename z=2"),
        (["x", "z"], ["0", "1"], "--rename 0=x --rename 1=z"),
    ],
)
def test_equivalent_expected_answers_do_not_conflict(expected, result_file_expected, flags):
    write_file(Path("items.json"), json.dumps(dict(enumerate(expected))))
    write_table(
        "new.csv", expected_label=result_file_expected, predicted_label="0 1" if "0" in result_file_expected else "x z"
    )
    assert get_correct_counts(evaluate_arguments(f"items.json new.csv {flags}")) == {"new": 2}


def test_result_files_support_build_verify_and_init():
    write_result_files(expected_label="a b a b b", split="test test test test dev")
    flags = ["old.csv", "new.csv", "--expected-from", "new.csv", "--rename", "new:b=b", "--items", "common"]
    stdout = run_evalsite("build", *flags, "--where", "split=test").stdout
    assert '1 row other than those where split is "test"' in stdout
    assert "|filtered_rows:1|" in stdout
    run_evalsite("verify", "output/site")
    run_evalsite("init", "project", *flags)
    plan = read_json(Path("project/plans/evaluation_config.json"))
    assert [(system["name"], system.get("rename")) for system in plan["systems"]] == [
        ("old", None),
        ("new", {"b": "b"}),
    ]
    result = evaluate_arguments("--plan project/plans/evaluation_config.json")
    assert get_correct_counts(result) == {"old": 4, "new": 5}


@pytest.mark.parametrize(
    ("expected", "predicted"),
    [
        ("gold_label", "pred_label"),
        ("y_true", "y_pred"),
        ("label", "prediction"),
        ("correctAnswer", "model_answer"),
        ("answer_key", "response"),
    ],
)
def test_missing_columns_are_suggested_by_role(expected, predicted):
    write_table("t.csv", **{predicted: OLD_PREDICTIONS, expected: EXPECTED_LABELS, "text": OLD_PREDICTIONS})
    message = get_error("t.csv")
    assert_problem(message, "missing_column", f'Did you mean "{expected}"', "--expected-column")
    assert_problem(message, "missing_column", f'Did you mean "{predicted}"', "--predicted-column")
    assert re.findall(r'Did you mean "(\w+)"', message) == [expected, predicted]
    result = evaluate_arguments(f"t.csv --expected-column {expected} --predicted-column {predicted}")
    assert get_correct_counts(result) == {predicted: 3}


def test_prediction_column_is_not_suggested_as_expected_column():
    write_table("t.csv", predicted_label=OLD_PREDICTIONS, text=OLD_PREDICTIONS)
    message = get_error("t.csv")
    assert_problem(message, "missing_column", '"expected_label"')
    assert "Did you mean" not in message
    assert "swapped" not in message


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("--expected-column predicted_label", {"columns": {"expected": "predicted_label"}}),
        ("--expected-column 'Predicted Label'", {"columns": {"expected": "Predicted Label"}}),
        ("--id-column predicted_label", {"id_column": "predicted_label"}),
        ("--system-column predicted_label", {"columns": {"system": "predicted_label"}}),
        ("--confidence-column predicted_label", {"columns": {"confidence": "predicted_label"}}),
    ],
)
def test_column_with_two_roles_is_rejected(flags, keywords):
    write_result_files()
    assert_problem(get_error("old.csv", flags, **keywords), "conflicting_column_roles")
    assert_problem(get_error("old.csv ./old.csv", flags, **keywords), "conflicting_column_roles")
    frame = pd.read_csv("old.csv")
    assert_problem(get_error_message(evalsite.evaluate, frame, frame, **keywords), "conflicting_column_roles")


def test_repeated_id_column_builds_composite_ids_without_collisions():
    key_columns = {"item_id": None, "task": ["1", "11", "a / b", "a"], "index": ["11", "1", "c", "b / c"]}
    write_table("items.csv", **key_columns, expected_label="a b a b")
    write_table(
        "new.csv", **{name: values and values[::-1] for name, values in key_columns.items()}, predicted_label="b a b b"
    )
    flags = "--id-column task --id-column index --slice task"
    result = evaluate_both("items.csv new.csv", flags, id_column=["task", "index"], slice_field="task")
    assert result.rows(new_status="wrong").item_id.tolist() == ["1 / 11"]
    assert len(result.aligned_items) == 4
    message = get_error("items.csv new.csv", "--id-column task --id-column idx", id_column=["task", "idx"])
    assert_problem(message, "missing_column", '"idx"')
    run_evalsite("init", "project", "items.csv", "new.csv", *flags.split())
    assert read_json(Path("project/plans/evaluation_config.json"))["columns"] == {"id": ["task", "index"]}


def test_repeated_system_column_builds_composite_names():
    columns = {"item_id": "1 2 1 2 1 2", "model": "m m m m n n", "prompt": ["p", "p", "q", "q", "", ""]}
    write_table("long.csv", **columns, expected_label="a b a b a b", predicted_label="a b a a b a")
    result = evaluate_both(
        "long.csv", "--system-column model --system-column prompt", columns={"system": ["model", "prompt"]}
    )
    assert get_correct_counts(result) == {"m / p": 2, "m / q": 1, "n / (none)": 0}


@pytest.mark.parametrize("name", ["old.", "Old", "odl"])
def test_mistyped_system_name_is_rejected(name):
    models = ["old", "old", name, "old", *["new"] * 4]
    write_table("long.csv", item_id=[*range(4)] * 2, model=models, correct=["1"] * 8)
    message = get_error("long.csv", "--system-column model --match given", columns={"system": "model"}, match="given")
    assert_problem(message, "mistyped_system_name", '"model"', f'"{name}"', '"old"', line=4)


def test_similar_system_names_are_distinct_unless_equal_ignoring_case():
    write_table("long.csv", item_id="1 2 3 1 2 3 1", model="v1 v1 v1 V1 V1 V1 v1.1", correct="1 1 1 1 1 0 1")
    message = get_error("long.csv", "--system-column model --match given", columns={"system": "model"}, match="given")
    assert_problem(message, "invalid_plan", '"v1"')
    write_table("long.csv", item_id="1 2 3 1 2 3 1", model="v1 v1 v1 v2 v2 v2 v1.1", correct="1 1 1 1 1 0 1")
    result = evaluate_arguments("long.csv --system-column model --match given")
    assert get_correct_counts(result) == {"v1": 3, "v2": 2, "v1.1": 1}


def test_where_selects_systems_when_count_exceeds_limit():
    write_table("long.csv", item_id=["x"] * 51, model=[f"m{index}" for index in range(51)], correct=["1"] * 51)
    message = get_error("long.csv", "--system-column model --match given", columns={"system": "model"}, match="given")
    assert_problem(message, "limit_exceeded", 51, 50, "--where model=NAME")
    result = evaluate_arguments("long.csv --system-column model --match given --where model=m3 --where model=m9")
    assert get_correct_counts(result) == {"m3": 1, "m9": 1}


@pytest.mark.parametrize("join", ["id", "position"])
def test_where_excludes_items_with_their_predictions(join):
    write_table("items.csv", expected_label=EXPECTED_LABELS, split="test dev test test dev")
    write_table("old.csv", predicted_label=OLD_PREDICTIONS)
    result = evaluate_both("items.csv old.csv", f"--where split=test --join {join}", where={"split": "test"}, join=join)
    assert (result.aligned_items.item_id.tolist(), get_correct_counts(result)) == (["0", "2", "3"], {"old": 2})
    assert result.summary["left_out"]["filtered_rows"] == 4
    assert 'Left out: 4 rows other than those where split is "test"' in str(result)


def test_where_rejects_unknown_column_or_value():
    write_result_files(split="test dev test test dev")
    message = get_error("new.csv", "--where splt=test", where={"splt": "test"})
    assert_problem(message, "missing_column", '"splt"', 'Did you mean "split"')
    message = get_error("new.csv", "--where split=Test", where={"split": "Test"})
    assert_problem(message, "no_matching_rows", '"Test"', '"dev", "test"')


def write_event_log(id_key=None, other_type="request"):
    records = []
    for index, correct in enumerate([True, False, True]):
        id_field = {id_key: index} if id_key else {}
        records += [{"event": other_type, **id_field}, {"event": "graded", **id_field, "correct": correct}]
    write_file(Path("log.jsonl"), "".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize(("id_key", "join"), [(None, "position"), (None, "id"), ("item_id", "id"), ("id", "position")])
def test_event_log_is_rejected_unless_where_selects_results(id_key, join):
    write_event_log(id_key)
    flags, keywords = f"--match given --join {join}", {"match": "given", "join": join}
    assert_problem(get_error("log.jsonl", flags, **keywords), "mixed_record_types", "--where event=graded.")
    message = get_error_message(evalsite.evaluate, "log.jsonl", **keywords)
    assert_problem(message, "mixed_record_types", 'where={"event": "graded"}')
    result = evaluate_both("log.jsonl", f"{flags} --where event=graded", **keywords, where={"event": "graded"})
    assert (result.summary["item_count"], get_correct_counts(result)) == (3, {"system": 2})


def test_failed_rows_are_included_in_item_count():
    write_event_log(other_type="timeout")
    assert evaluate_both("log.jsonl", "--match given", match="given").summary["item_count"] == 6


def test_where_with_position_join_ignores_row_number_column():
    pd.DataFrame({"expected_label": ["a", "b"]}).to_csv("items.csv")
    pd.DataFrame({"kind": ["start", "result", "result"], "predicted_label": ["", "a", "a"]}).to_csv("log.csv")
    message = get_error("items.csv log.csv", "--join position", join="position")
    assert_problem(message, "mixed_record_types", "--where kind=result")
    assert get_correct_counts(evaluate_arguments("items.csv log.csv --join position --where kind=result")) == {"log": 1}


@pytest.mark.parametrize("items_file", ["old.csv", "new.csv"])
def test_items_are_not_a_system_beside_a_mapping_of_several_systems(items_file):
    write_result_files()
    systems = {"before": "new.csv", "after": "old.csv"}
    result = evalsite.evaluate(pd.read_csv(items_file), systems, checks=[{"max_drop": 0.02}])
    assert get_correct_counts(result) == {"before": 4, "after": 3}
    assert not result.passed


def test_predictions_in_items_file_require_baseline_beside_several_prediction_files():
    write_table("first.csv", expected_label=EXPECTED_LABELS, predicted_label="b a b a a")
    write_table("old.csv", predicted_label=OLD_PREDICTIONS)
    write_table("new.csv", predicted_label=NEW_PREDICTIONS)
    files = "first.csv old.csv new.csv"
    message = get_error_message(evaluate_arguments, files)
    assert_problem(message, "ambiguous_baseline", "--baseline first", "--baseline old", file="first.csv")
    assert get_correct_counts(evaluate_arguments(f"{files} --baseline old")) == {"old": 3, "new": 4}
    assert get_correct_counts(evaluate_arguments(f"{files} --baseline first")) == {"first": 1, "old": 3, "new": 4}
    assert get_correct_counts(evaluate_arguments("first.csv new.csv")) == {"first": 1, "new": 4}


def test_placeholders_and_answer_choices_in_items_file_are_not_a_system():
    write_table("items.csv", expected_label=EXPECTED_LABELS, predicted_label=["TODO"] * 5, correct="C D C D C")
    write_table("old.csv", predicted_label=OLD_PREDICTIONS, correct="1 1 1 0 0")
    write_table("new.csv", predicted_label=NEW_PREDICTIONS, correct="1 1 1 1 0")
    for flags in ("", "--match given"):
        assert get_correct_counts(evaluate_arguments(f"items.csv new.csv {flags}")) == {"new": 4}
        assert get_correct_counts(evaluate_arguments(f"items.csv old.csv new.csv {flags}")) == {"old": 3, "new": 4}


@pytest.mark.parametrize("column", ["prediction", "y_pred", "modelAnswer"])
def test_first_result_file_with_another_prediction_column_is_rejected(column):
    write_result_files()
    write_table("first.csv", expected_label=EXPECTED_LABELS, **{column: EXPECTED_LABELS})
    files = "first.csv old.csv new.csv"
    options = f"--predicted-column {column} --predicted-column predicted_label --predicted-column predicted_label"
    message = get_error_message(evaluate_arguments, files)
    assert_problem(message, "ambiguous_baseline", options, "--baseline old", file="first.csv")
    assert get_correct_counts(evaluate_arguments(f"{files} {options}")) == {"first": 5, "old": 3, "new": 4}
    assert get_correct_counts(evaluate_arguments(f"{files} --baseline old")) == {"old": 3, "new": 4}


@pytest.mark.parametrize("column", ["hypothesis", "response", "predicate", "text"])
def test_items_file_with_input_columns_is_accepted_beside_result_files(column):
    write_result_files()
    write_table("items.csv", expected_label=EXPECTED_LABELS, **{column: "v w x y z"})
    assert get_correct_counts(evaluate_arguments("items.csv old.csv new.csv")) == {"old": 3, "new": 4}


def test_expected_answers_of_ignored_items_do_not_conflict():
    write_result_files()
    write_table("items.csv", expected_label="-1 b a b a")
    result = evaluate_both("items.csv new.csv", "--ignore-label -1", ignore_labels=[-1])
    assert get_correct_counts(result) == {"new": 3}
    assert "overruled" not in str(evaluate_arguments("items.csv new.csv --ignore-label -1 --expected-from items"))
    write_table("items.csv", expected_label="-1 a a b a")
    message = get_error("items.csv new.csv", "--ignore-label -1", ignore_labels=[-1])
    assert_problem(message, "conflicting_expected_answers", "1 of 5")


def test_answer_key_is_preferred_to_answer_as_expected_column():
    write_table("t.csv", answer=OLD_PREDICTIONS, answer_key=EXPECTED_LABELS)
    assert_problem(get_error("t.csv"), "missing_column", 'Did you mean "answer_key"', "--expected-column")


def test_slice_field_of_result_files_is_not_reported_as_unpublished():
    for name in ("old.csv", "new.csv"):
        write_table(name, expected_label="a b", predicted_label="a b", source_group="x y", remark="p q")
    assert 'Columns left out of the site: "remark".' in run_evalsite("build", "old.csv", "new.csv").stdout
