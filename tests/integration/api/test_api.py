"""The Python interface."""

import pickle
import subprocess
import sys

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import (
    EXAMPLE_FILES,
    assert_problem,
    evaluate_labels,
    get_error_message,
    hash_files,
    run_evalsite,
    write_file,
)

import evalsite


def test_paths_dataframes_and_mappings_match_command_artifacts(tmp_path):
    items, baseline, candidate = map(pd.read_csv, EXAMPLE_FILES)
    labels = {
        name: frame.set_index("item_id").predicted_label
        for name, frame in (("baseline", baseline), ("candidate", candidate))
    }
    original_items = items.copy()
    run_evalsite("build", *EXAMPLE_FILES, "--out", tmp_path / "command")
    evalsite.evaluate(items, {"baseline": EXAMPLE_FILES[1], "candidate": labels["candidate"].to_dict()}).build(
        tmp_path / "python"
    )
    assert hash_files(tmp_path / "python/artifacts") == hash_files(tmp_path / "command/artifacts")
    for result in (
        evalsite.evaluate(items, labels),
        evalsite.evaluate(items.set_index("item_id").assign(**labels), list(labels)),
    ):
        for name in ("aligned_items", "paired_comparison", "paired_counts", "slice_results"):
            command_table = pd.read_csv(tmp_path / f"command/artifacts/{name}.csv")
            pd.testing.assert_frame_equal(getattr(result, name), command_table, check_dtype=False)
    pd.testing.assert_frame_equal(items, original_items)


def test_typed_values_are_converted_to_canonical_strings():
    items = pd.DataFrame(
        {"item_id": [2**53 + 1, 2], "expected_label": [True, False], "bin": pd.cut([1, 9], [0, 5, 10])}
    )
    result = evalsite.evaluate(
        items, {"s": {np.int64(2): np.False_, str(2**53 + 1): pd.NA}}, missing="incorrect", slice_field="bin"
    )
    assert result.aligned_items.to_numpy().tolist() == [
        ["2", "(5, 10]", "false", "false", "correct"],
        ["9007199254740993", "(0, 5]", "true", "", "missing"],
    ]
    assert len(result.rows(expected_label=False)) == 1


@pytest.mark.parametrize(
    ("predictions", "code"),
    [(["a"], "missing_ids"), (np.array(["a"]), "missing_ids"), (pd.Series(["a"]), "ambiguous_index")],
)
def test_sequence_indexes_are_not_used_as_item_ids(predictions, code):
    assert_problem(get_error_message(evalsite.evaluate, {0: "a"}, {"s": predictions}), code)


class Tensor:
    """A fake PyTorch tensor, which can be converted to an array only after `detach()`."""

    def __init__(self, values, requires_grad=True):
        self.values, self.requires_grad = values, requires_grad

    def detach(self):
        return Tensor(self.values, False)

    def cpu(self):
        return self

    def __array__(self, dtype=None, copy=None):
        assert not self.requires_grad
        return np.array(self.values)


EXPECTED, PREDICTED = [0, 1, 2, 2, 1], [0, 2, 2, 2, 1]
PROBABILITIES = (np.eye(3)[PREDICTED] * 0.7 + 0.1).tolist()


@pytest.mark.parametrize(
    "container_type", [list, tuple, np.array, pd.Series, pd.Index, pd.array, pd.Categorical, Tensor]
)
def test_sequences_are_joined_by_position(container_type):
    for expected, predicted in (
        (container_type(EXPECTED), container_type(PREDICTED)),
        (EXPECTED, container_type(PREDICTED)),
        (container_type(EXPECTED), PREDICTED),
    ):
        totals = evalsite.evaluate(expected, predicted).summary["systems"]["system"]
        assert (totals["correct_count"], totals["macro_f1"]) == (4, pytest.approx((1 + 2 / 3 + 0.8) / 3))


@pytest.mark.parametrize("container_type", [list, np.array, pd.DataFrame, Tensor])
def test_probability_matrix_is_accepted_as_predictions(container_type):
    rows = evalsite.evaluate(EXPECTED, {"old": EXPECTED, "new": container_type(PROBABILITIES)}).rows()
    assert rows.query("new_confidence > 0.75 and new_outcome == 'baseline_only'").item_id.tolist() == ["1"]


def test_series_index_provides_item_ids_and_mismatches_are_rejected():
    expected = pd.Series(EXPECTED, index=[40, 30, 20, 10, 0])
    assert evalsite.evaluate(expected, PREDICTED).rows(system_status="wrong").item_id.tolist() == ["30"]
    assert (
        evalsite.evaluate(expected, pd.Series(PREDICTED, expected.index)).rows(system_status="wrong").item_id[0] == "30"
    )
    assert_problem(get_error_message(evalsite.evaluate, expected, pd.Series(PREDICTED)), "index_mismatch")
    assert_problem(get_error_message(evalsite.evaluate, EXPECTED, PREDICTED[:4]), "row_count_mismatch", "5 rows", 4)


def test_records_and_rename_list_are_accepted():
    items, records = (
        [{"id": 1, "expected_label": "a"}, {"id": 2, "expected_label": "b"}],
        [{"id": 2, "code": 1}, {"id": 1, "code": 0}],
    )
    options = {"columns": {"predicted": "code"}, "rename": ["a", "b"]}
    message = get_error_message(evalsite.evaluate, items, records, **options)
    assert_problem(message, "row_order_mismatch", '"id"', '"2"', '"1" in <items>', line=1)
    assert evalsite.evaluate(items, records, id_column="id", **options).rows(system_status="wrong").empty


def test_result_text_and_html_show_label_measures_and_confusion_matrix(page):
    result = evalsite.evaluate(["cat", "<b>dog", "cat"], ["cat", "cat", "cat"])
    lines = [" ".join(line.split()) for line in str(result).splitlines()]
    assert "cat 100.0% (2 of 2) 66.7% (2 of 3) 80.0%" in lines
    assert "<b>dog 0 1" in lines
    page.set_content(result._repr_html_())
    assert "80.0%" in page.inner_text("tr:has(:text-is('cat'))")
    assert "<b>dog" in page.locator("svg").last.text_content()
    assert not page.locator("a[href]").count()


def test_errors_name_keywords_not_flags():
    message = get_error_message(evalsite.evaluate, ["a", "b"], ["a", None])
    assert_problem(message, "missing_prediction", 'missing="incorrect"')
    assert "--" not in message


def test_options_and_selections_accept_arrays():
    result = evaluate_labels([0, 1, 1], [0, 1, 0], labels=np.arange(2))
    assert result.rows(item_id=pd.Series(["i1", "i3"])).baseline_status.tolist() == ["correct", "wrong"]
    assert evaluate_labels("a", "a", match="normalized").per_label_results.empty


def test_evalsite_error_keeps_problems_when_pickled():
    with pytest.raises(evalsite.EvalsiteError) as error_info:
        evaluate_labels("a b c", "a")
    assert [problem.line for problem in pickle.loads(pickle.dumps(error_info.value)).problems] == [2, 3]
    assert_problem(get_error_message(evaluate_labels, "a", "a", lables=["a"]), "invalid_plan", '"lables"', '"labels"?')
    message = get_error_message(evaluate_labels("a", "a").rows, baseline_state="wrong")
    assert_problem(message, "missing_column", '"baseline_state"', '"baseline_status"?')


def test_figures_do_not_change_matplotlib_state():
    original_rc_params = dict(mpl.rcParams)
    assert set(evaluate_labels("a b", "a a", "a b").figures) >= {"paired_outcomes", "baseline_confusion"}
    cells = evaluate_labels("a a b", "a b b").figures["baseline_confusion"].axes[0].texts
    text_by_position = {cell.get_position(): cell.get_text() for cell in cells}
    assert text_by_position == {(0.5, 0.5): "1", (1.5, 0.5): "1", (0.5, 1.5): "0", (1.5, 1.5): "1"}
    assert dict(mpl.rcParams) == original_rc_params
    assert plt.get_fignums() == []


def test_render_works_in_script_without_main_guard(tmp_path):
    script = write_file(
        tmp_path / "s.py",
        'import evalsite\nprint("once")\nevalsite.evaluate({"a": "x"}, {"s": {"a": "x"}}).render("site")\n',
    )
    assert (
        subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        == "once\n"
    )
    assert (tmp_path / "site/index.html").is_file()
