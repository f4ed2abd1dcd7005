"""Validation of inputs that would otherwise produce an incorrect count."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import (
    SHARED_CASES_DIRECTORY,
    assert_problem,
    evaluate_labels,
    get_error_message,
    get_summary_text,
    needs_shared,
    read_item_rows,
    run_evalsite,
    write_file,
)

import evalsite

NUMBERS = [*map(str, range(1, 100)), "2.5"]
FLOAT_FORMATTED_NUMBERS = [str(float(number)) for number in NUMBERS]
CITIES = ["Oslo", "Rome", "Bern", "Lima"]
MONTHS = [f"{month:02}" for month in range(1, 13)] * 10
MATCH_OPTIONS = [{}, {"match": "normalized"}]


def get_correct_count(result, system="baseline"):
    return result.summary["systems"][system]["correct_count"]


def get_labels(result):
    return list(result.summary["systems"]["baseline"]["per_label"])


# Expected answers, predictions, and the term that identifies the kind of lookalike in the error.
# Each case includes an exact match, which must not disable the validation.
LOOKALIKES = {
    "floats": (NUMBERS, FLOAT_FORMATTED_NUMBERS, "number"),
    "floats expected": (FLOAT_FORMATTED_NUMBERS, NUMBERS, "number"),
    "no leading zeros": (MONTHS, [month.lstrip("0") for month in MONTHS], "number"),
    "thousands": (["1000", "2500", "31000", "7"], ["1,000", "2,500", "31,000", "7"], "number"),
    "width": (CITIES, ["Ｏｓｌｏ", "Ｒｏｍｅ", "Ｂｅｒｎ", "Lima"], "width"),
    "escapes": (CITIES, [f"\x1b[32m{city}\x1b[0m" for city in CITIES[:3]] + ["Lima"], "escape codes"),
    "booleans and another label": ("1 0 1 0 error", "True False True False error", "truth value"),
    "answers in lists": (CITIES, ["['Oslo']", '["Rome"]', "('Bern',)", "Lima"], "list written as text"),
    "expected lists": (
        ["['Oslo', 'Kristiania']", "['Rome' 'Roma']", '["Bern", "Berne"]', *"abcd"],
        ["Oslo", "Roma", "Bern", *"abcd"],
        "list written as text",
    ),
    "label sets": (
        [["A", "C"], ["B", "D"], ["A", "B", "D"], ["C"]],
        ["A, C", "D and B", "ABD", "C"],
        "sets of labels",
    ),
}


@pytest.mark.parametrize("options", MATCH_OPTIONS)
@pytest.mark.parametrize("name", LOOKALIKES)
def test_lookalikes_are_rejected_in_every_match_mode(name, options):
    expected, predicted, kind = LOOKALIKES[name]
    message = get_error_message(evaluate_labels, expected, predicted, **options)
    assert_problem(message, "lookalike_prediction", kind)
    assert not re.search(r'match="normalized"|\blabels=|unlisted=', message)


@pytest.mark.parametrize("unlisted", ["reject", "incorrect"])
def test_lookalikes_are_rejected_with_declared_labels(unlisted):
    message = get_error_message(
        evaluate_labels, *LOOKALIKES["no leading zeros"][:2], labels=MONTHS[:12], unlisted=unlisted
    )
    assert_problem(message, "lookalike_prediction", "number")
    assert "unlisted=" not in message


@pytest.mark.parametrize("options", MATCH_OPTIONS)
@pytest.mark.parametrize(
    ("name", "correct_count", "lookalike_count"), [("floats", 1, 99), ("no leading zeros", 30, 90)]
)
def test_lookalikes_incorrect_counts_and_reports_them(name, correct_count, lookalike_count, options):
    result = evaluate_labels(*LOOKALIKES[name][:2], lookalikes="incorrect", **options)
    assert get_correct_count(result) == correct_count
    assert len(result.rows(baseline_lookalike="number")) == lookalike_count
    assert f"only by the spelling of a number, and count as wrong: {lookalike_count} from baseline" in get_summary_text(
        result
    )


@pytest.mark.parametrize(
    ("lookalike_count", "other_wrong_count", "correct_count", "is_rejected"),
    [(2, 0, 0, False), (3, 3, 9, True), (3, 4, 9, False), (3, 9, 2, True), (3, 9, 3, False)],
)
def test_free_text_lookalikes_are_rejected_only_when_frequent(
    lookalike_count, other_wrong_count, correct_count, is_rejected
):
    expected = NUMBERS[: lookalike_count + other_wrong_count + correct_count]
    predicted = (
        FLOAT_FORMATTED_NUMBERS[:lookalike_count]
        + ["no idea"] * other_wrong_count
        + expected[lookalike_count + other_wrong_count :]
    )
    if is_rejected:
        message = get_error_message(evaluate_labels, expected, predicted, match="normalized")
        assert_problem(message, "lookalike_prediction", 'lookalikes="incorrect"')
    else:
        result = evaluate_labels(expected, predicted, match="normalized")
        assert get_correct_count(result) == correct_count
        assert f"count as wrong: {lookalike_count} from baseline" in get_summary_text(result)


def test_infrequent_lookalikes_are_printed_and_pass_verification(tmp_path):
    table = write_file(tmp_path / "t.csv", "item_id,expected_label,s\n1,7,07\n2,8,8\n3,9,x\n")
    stdout = run_evalsite(
        "build", table, "--predicted-column", "s", "--match", "normalized", "--out", tmp_path / "site"
    ).stdout
    assert "1 of 3 correct (33.3%), 1 wrong only by the spelling of a number" in stdout
    assert [row["s_lookalike"] for row in read_item_rows(tmp_path / "site")] == ["number", "no", "no"]
    run_evalsite("verify", tmp_path / "site")


@pytest.mark.parametrize("options", MATCH_OPTIONS)
@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_stringified_expected_lists_are_rejected_despite_a_bracketed_prediction(tmp_path, suffix, options):
    cells = {"a": "['Oslo', 'Kristiania']", "b": "['Rome']", "c": "['Bern', 'Berne']"}
    content = json.dumps(cells) if suffix == "json" else [["item_id", "expected_label"], *cells.items()]
    answers = {"s": {"a": "[1] Oslo [2]", "b": "Rome", "c": "Bern"}}
    message = get_error_message(
        evalsite.evaluate, write_file(tmp_path / f"items.{suffix}", content), answers, **options
    )
    assert_problem(message, "list_as_text", file=f"items.{suffix}")
    list_items = write_file(
        tmp_path / "real.json", json.dumps({id: json.loads(cell.replace("'", '"')) for id, cell in cells.items()})
    )
    assert get_correct_count(evalsite.evaluate(list_items, answers, **options), "s") == 2


def test_stringified_lists_in_both_inputs_are_compared_as_text():
    assert (
        get_correct_count(evaluate_labels(["[1, 2]", "[3]", "[4, 5]"], ["[1, 2]", "[4]", "[4]"], match="normalized"))
        == 1
    )


@pytest.mark.parametrize("options", MATCH_OPTIONS)
@pytest.mark.parametrize(
    ("expected", "predicted"),
    [("true false true", "True False False"), ("1 0 1", [True, False, False]), ("1 0 1", "1.0 0.0 0.0")],
)
def test_boolean_representations_are_equivalent_labels(expected, predicted, options):
    assert get_correct_count(evaluate_labels(expected, predicted, **options)) == 2


def test_boolean_predictions_use_the_representation_of_the_labels():
    assert get_labels(evaluate_labels("True True", "1 0")) == ["True", "False"]
    assert get_labels(evaluate_labels("True False", "1 0", labels=[0, 1])) == ["0", "1"]


@pytest.mark.parametrize("misspelled_label", ["Billing", "billing.", "ｂｉｌｌｉｎｇ"])
def test_misspelled_expected_label_is_rejected(misspelled_label):
    message = get_error_message(
        evaluate_labels, ["billing"] * 5 + [misspelled_label, "other"], ["billing"] * 5 + ["other"] * 2
    )
    assert_problem(message, "lookalike_label", '"i6"', f'"{misspelled_label}"', '"billing"', line=6)


def test_labels_that_differ_by_case_are_distinct_when_both_are_used():
    assert get_labels(evaluate_labels("Cardigan cardigan cardigan", "cardigan Cardigan cardigan")) == [
        "Cardigan",
        "cardigan",
    ]
    assert get_labels(evaluate_labels("Cardigan cardigan hat", "hat cardigan hat")) == ["Cardigan", "cardigan", "hat"]


PERMISSIVE_OPTIONS = [
    *MATCH_OPTIONS,
    {"lookalikes": "incorrect"},
    {"labels": [-1, 0, 1]},
    {"labels": [-1, 0, 1], "unlisted": "incorrect", "match": "normalized"},
]


@pytest.mark.parametrize("options", PERMISSIVE_OPTIONS)
@pytest.mark.parametrize(
    ("expected", "predicted", "code"),
    [
        ("0 1 0 1 1 0", "0.1 0.9 0.35 0.8 1e-05 0.2", "scores_as_labels"),
        ("0 1 0 1 1 0", "0.1 0.9 0.35 0.8 1 0.2", "scores_as_labels"),
        ("0 1 0", ["[0.9, 0.1]", "[0.2, 0.8]", "[0.6 0.4]"], "scores_as_labels"),
        ("-1 -1 -1 -1 -1 -1", "0 1 0 1 1 0", "placeholder_labels"),
        ("-1 -1 -1 -1 -1 -1", "0 1 0 1 -1 0", "placeholder_labels"),
    ],
)
def test_scores_and_placeholder_labels_are_rejected_regardless_of_options(expected, predicted, code, options):
    message = get_error_message(evaluate_labels, expected, predicted, **options)
    assert_problem(message, code)
    assert not re.search(r'match="normalized"|\blabels=|unlisted=|lookalikes=', message)


@pytest.mark.parametrize("options", MATCH_OPTIONS)
def test_single_probability_among_labels_is_rejected(options):
    message = get_error_message(evaluate_labels, "0 1 0 1", "0 1 0.25 1", **options)
    assert_problem(message, "scores_as_labels", '"i3"', '"0.25"', line=3)


def test_fraction_among_numeric_free_text_answers_is_accepted():
    assert get_correct_count(evaluate_labels("12 7 1 0", "12 0.5 1 0", match="normalized")) == 3


@pytest.mark.parametrize("options", [*MATCH_OPTIONS, {"labels": ["cat", "dog"], "unlisted": "incorrect"}])
@pytest.mark.parametrize("predicted", ["0 1 0 1", "LABEL_0 LABEL_1 LABEL_0 cat", "Katze Hund Katze Hund"])
def test_different_label_encoding_is_rejected(predicted, options):
    message = get_error_message(evaluate_labels, "cat dog cat dog", predicted, **options)
    assert_problem(message, "different_labels")
    assert 'match="normalized"' not in message


@pytest.mark.parametrize("options", MATCH_OPTIONS)
def test_accepted_blank_is_correct_but_absent_row_is_missing(options):
    expected = [["", "unanswerable"], ["", "unanswerable"], [""], ["Nile", None], ["Nile"]]
    rows = evaluate_labels(expected, ["", None, " ", "", "Nile"], missing="incorrect", **options).aligned_items
    assert rows.baseline_status.tolist() == ["correct", "missing", "correct", "missing", "correct"]
    assert get_correct_count(evaluate_labels(expected[::4], ["", "Nile"], missing="reject", **options)) == 2


def write_class_codes(path, column, codes, names=None):
    features = {column: {"_type": "ClassLabel", "names": names}} if names else {}
    table = pa.table({"item_id": list("abcd"), column: codes})
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})}), path)
    return path


@pytest.mark.parametrize(
    ("codes", "names"), [([1, 0, 1, 1], ["pos", "neg"]), ([0, 1, 0, 0], None), (["neg", "pos", "neg", "neg"], None)]
)
def test_class_codes_are_compared_by_name(tmp_path, codes, names):
    items = write_class_codes(tmp_path / "i.parquet", "expected_label", [0, 1, 0, 1], ["neg", "pos"])
    systems = {"baseline": write_class_codes(tmp_path / "p.parquet", "predicted_label", codes, names)}
    assert evalsite.evaluate(items, systems).aligned_items.baseline_label.tolist() == ["neg", "pos", "neg", "neg"]
    # If an option refers to the codes, they are not decoded to names.
    for options in ({"labels": [0, 1]}, {"label_names": {"0": "No"}}, {"selections": {"x": {"expected_label": 0}}}):
        assert evalsite.evaluate(items, systems, **options).aligned_items.baseline_label.tolist() == list("0100")


def test_ambiguous_class_codes_are_rejected(tmp_path):
    unnamed_items = write_class_codes(tmp_path / "i.parquet", "expected_label", [0, 1, 0, 1])
    neg_first, pos_first = (
        write_class_codes(tmp_path / f"{names[0]}.parquet", "predicted_label", [0, 1, 0, 0], names)
        for names in (["neg", "pos"], ["pos", "neg"])
    )
    assert get_correct_count(evalsite.evaluate(unnamed_items, {"baseline": neg_first})) == 3
    message = get_error_message(evalsite.evaluate, unnamed_items, {"a": neg_first, "b": pos_first})
    assert_problem(message, "ambiguous_class_codes", file="i.parquet")
    numeric_name_items = write_class_codes(tmp_path / "stars.parquet", "expected_label", [0, 1, 2, 1], ["1", "2", "3"])
    for predicted in ("0122", "1233"):
        systems = {"baseline": dict(zip("abcd", predicted, strict=True))}
        assert get_correct_count(evalsite.evaluate(numeric_name_items, systems)) == 3
    message = get_error_message(evalsite.evaluate, numeric_name_items, {"s": dict(zip("abcd", "1212", strict=True))})
    assert_problem(message, "ambiguous_class_codes", '"1", "2", "3"')


@needs_shared
@pytest.mark.parametrize(
    "files",
    [
        ("class_label_items.parquet", "class_label_predictions.parquet"),
        ("escapes_items.csv", "escapes_predictions.xlsx"),
    ],
)
def test_files_written_by_other_programs_are_scored(files):
    items, predictions = (SHARED_CASES_DIRECTORY / name for name in files)
    assert get_correct_count(evalsite.evaluate(items, {"baseline": predictions})) == 4


def test_permuted_codes_are_scored_unchanged_with_a_relabelling_hint(tmp_path):
    rows = [["item_id", "expected_label", "s"], *([index, index % 3, (index + 1) % 3] for index in range(12))]
    stdout = run_evalsite(
        "build", write_file(tmp_path / "t.csv", rows), "--predicted-column", "s", "--out", tmp_path / "site"
    ).stdout
    assert "0 of 12 correct" in stdout
    assert 'A relabelling would fit s: it says "1" for "0", "2" for "1", "0" for "2"' in stdout
    assert "A relabelling would fit" in (tmp_path / "site/report.md").read_text()


@pytest.mark.parametrize("predicted", ["a a a a b b b b", "b b b b b b b b", "b b a a a a b b"])
def test_relabelling_is_not_suggested_for_unpermuted_labels(predicted):
    assert "relabelling" not in get_summary_text(evaluate_labels("a a a a b b b b", predicted))


def test_punctuation_only_excludes_numeric_symbols():
    expected = ["-5", "1/2", "2.5", "5%", "May 5, 2018", "COVID-19", "5"]
    rows = evaluate_labels(
        expected, ["5", "12", "25", "5", "May 5 2018", "covid19", "5."], match="normalized"
    ).aligned_items
    assert rows.baseline_punctuation_only.tolist() == ["no"] * 4 + ["yes"] * 3


def test_never_predicted_finding_covers_only_expected_labels():
    assert "never predicts" not in get_summary_text(evaluate_labels("a b a", "a b a", "a b c"))
    assert "never predicts b" in get_summary_text(evaluate_labels("a b a", "a b a", "a a a"))


def test_id_only_signature_does_not_claim_comparability(tmp_path):
    table = write_file(tmp_path / "t.csv", "item_id,correct\n1,true\n2,false\n")
    run_evalsite("build", table, "--match", "given", "--out", tmp_path / "site")
    report = (tmp_path / "site/report.md").read_text()
    assert "comparable" not in report
    assert "covers the IDs alone" in report


def test_label_sets_can_be_scored_as_text_or_by_given_verdicts():
    assert get_correct_count(evaluate_labels(["A, C", "B, D", "C"], ["A, C", "B", "c"], match="normalized")) == 2
    assert get_correct_count(evaluate_labels([["A", "C"], ["B", "D"]], "true false", match="given")) == 1


@pytest.mark.parametrize("options", MATCH_OPTIONS)
@pytest.mark.parametrize("predicted", ["0,91 0,12 0,77 0,05", "91% 12% 77.5% 5%", "2.3 -1.1 0.7 -4.2"])
def test_scores_are_detected_as_decimal_commas_percentages_and_logits(predicted, options):
    assert_problem(get_error_message(evaluate_labels, "1 0 1 0", predicted, **options), "scores_as_labels")


def test_plausible_decimal_answers_are_counted_as_wrong():
    assert get_correct_count(evaluate_labels("1 2 3 4 5", "1 2.5 3.5 4.5 5", match="normalized")) == 2
    assert get_correct_count(evaluate_labels("1 2 3 3", "1 2 3.5 3")) == 3


def test_lookalikes_incorrect_compares_lists_and_booleans_literally():
    lists = ["[1, 2]", "[3, 4]", "[5, 6]"], ["[1, 2]", "Error", "Error"]
    assert_problem(get_error_message(evaluate_labels, *lists), "list_as_text", 'lookalikes="incorrect"')
    assert get_correct_count(evaluate_labels(*lists, lookalikes="incorrect")) == 1
    assert get_correct_count(evaluate_labels("True 1 0 False", "1 True False 0", lookalikes="incorrect")) == 0
