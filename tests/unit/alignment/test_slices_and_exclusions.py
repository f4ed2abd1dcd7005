"""Tags, bins, and excluded items."""

import pandas as pd
import pytest
from helpers import assert_problem, evaluate_labels, get_error_message, read_json, run_evalsite, write_file

import evalsite

TABLE = pd.DataFrame(
    {
        "expected_label": list("aabba"),
        "predicted_label": list("abbaa"),
        "tags": [["card", "fee"], ["card"], ["fee", "fee"], [], None],
        "size": [5, 10, 19.5, 20, None],
    }
)


def get_slice_counts(result):
    return {row.slice: (row.correct_count, row.item_count) for row in result.slice_results.itertuples()}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_item_belongs_to_slice_of_each_tag(tmp_path, suffix):
    TABLE.to_csv(tmp_path / "t.csv")
    TABLE.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    TABLE.to_parquet(tmp_path / "t.parquet")
    result = evalsite.evaluate(tmp_path / f"t{suffix}", slice_field="tags")
    assert get_slice_counts(result) == {"card": (1, 2), "fee": (2, 2), "": (1, 2)}
    assert result.rows(tags=["card", "fee"]).item_id.tolist() == ["0", "1", "2"]
    assert "they overlap" in (result.build(tmp_path / "site") / "report.md").read_text()
    run_evalsite("verify", tmp_path / "site")


def test_slice_check_applies_to_each_tag():
    table = TABLE.assign(new=list("abaaa"))
    result = evalsite.evaluate(
        table, ["predicted_label", "new"], slice_field="tags", checks=[{"each": "slice", "max_drop": 0.4}]
    )
    assert not result.passed
    assert "fee" in str(result).partition("Means over")[0]


def test_bins_include_lower_edge_and_reject_invalid_input():
    slice_counts = get_slice_counts(evalsite.evaluate(TABLE, bins={"size": [10, 20]}))
    assert slice_counts == {"under 10": (1, 1), "10 to under 20": (1, 2), "20 and over": (0, 1), "": (1, 1)}
    assert_problem(get_error_message(evalsite.evaluate, TABLE, bins="tags"), "not_a_number", '"tags"', line=1)
    assert_problem(
        get_error_message(evalsite.evaluate, TABLE, bins={"size": [20, 10]}), "invalid_plan", "bins", "20", "10"
    )


def test_default_bin_edges_are_rounded_quantiles():
    table = pd.DataFrame({"expected_label": "a", "predicted_label": "a", "size": range(3, 1003)})
    slice_counts = get_slice_counts(evalsite.evaluate(table, bins="size"))
    assert list(slice_counts) == [
        "under 200",
        "200 to under 400",
        "400 to under 600",
        "600 to under 800",
        "800 and over",
    ]
    notes = evalsite.evaluate(table, slice_field="size").notes
    assert any("1,000 slices" in note and 'bins="size"' in note for note in notes)


def test_exclusions_are_counted_in_stdout_summary_and_report(tmp_path):
    write_file(tmp_path / "items.csv", "item_id,expected_label\n1,a\n2,b\n3,-1\n4,a\n5,b\n")
    write_file(tmp_path / "old.csv", "item_id,predicted_label\n1,a\n2,a\n3,a\n9,a\n")
    write_file(tmp_path / "new.csv", "item_id,predicted_label\n1,a\n2,b\n3,b\n4,a\n5,b\n")
    files, site = ["items.csv", "old.csv", "new.csv"], tmp_path / "output/site"
    stderr = run_evalsite("build", *files, status=2, cwd=tmp_path).stderr
    assert_problem(stderr, "unknown_id", "--items common")
    stdout = run_evalsite("build", *files, "--items", "common", "--ignore-label", "-1", cwd=tmp_path).stdout
    assert 'Left out: 1 item with the label "-1"; 2 items for which some system has no row; 1 prediction for' in stdout
    assert "|n:2|" in stdout
    assert "|left_out:3|" in stdout
    summary = read_json(site / "artifacts/summary.json")
    assert [system["correct_count"] for system in summary["systems"].values()] == [1, 2]
    assert summary["left_out"] == {
        "item_count": 3,
        "ignored": 1,
        "not_common": 2,
        "other_predictions": 1,
        "lacking": {},
    }
    assert "Left out" in (site / "report.md").read_text().partition("What changed")[0]
    run_evalsite("verify", site)


def test_max_drop_fails_when_candidate_omits_rows():
    options = {"common_items": True, "checks": [{"max_drop": 0}]}
    assert evaluate_labels("a b a", ["a", "b", None], "a b b", **options).passed
    assert not evaluate_labels("a b a", "a b a", ["a", "b", None], **options).passed


def test_common_items_keeps_item_with_blank_prediction():
    result = evaluate_labels("a b a", "a b a", ["a", "b", ""], common_items=True, missing="incorrect")
    assert result.summary["item_count"] == 3


def test_ignore_labels_rejects_lookalike_and_excluding_all_items():
    message = get_error_message(evaluate_labels, "1.0 -1.0 0.0", "1.0 0.0 0.0", ignore_labels=-1)
    assert_problem(message, "invalid_option", '"-1"', '"-1.0"')
    assert_problem(get_error_message(evaluate_labels, "a", "a", ignore_labels="a"), "all_items_excluded")
    assert any("ignore_labels=[-1]" in note for note in evaluate_labels("1 -1 0", "1 0 0").notes)
