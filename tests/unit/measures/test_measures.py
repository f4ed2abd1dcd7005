"""Label averages, pairwise counts, agreement and intervals, compared with scikit-learn, SciPy and published values."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from helpers import (
    ROOT,
    SHARED_DATA_DIRECTORY,
    assert_problem,
    evaluate_labels,
    get_error_message,
    get_summary_text,
    needs_shared,
    read_csv,
    read_json,
    run_evalsite,
    write_file,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

import evalsite
from evalsite.measures import formulas, statistics
from evalsite.measures.claims import Claims
from evalsite.measures.measure import Measure
from evalsite.measures.registry import MEASURES

LABEL_TABLES = st.integers(1, 6).flatmap(
    lambda system_count: st.lists(
        st.lists(st.sampled_from("abcd"), min_size=system_count + 1, max_size=system_count + 1), min_size=1
    )
)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(LABEL_TABLES, st.sampled_from(["baseline", "previous"]))
def test_measures_of_one_to_six_systems_match_scikit_learn(rows, compare):
    expected, *columns = map(np.array, zip(*rows, strict=True))
    systems = {f"s{index}": column for index, column in enumerate(columns)}
    frame = pd.DataFrame({"item_id": range(len(rows)), "expected_label": expected, **systems})
    result = evalsite.evaluate(frame, list(systems), labels=list("abcde"), compare=compare, intervals=True)
    summary, is_correct = result.summary, {name: column == expected for name, column in systems.items()}
    for name, predicted in systems.items():
        system_summary = summary["systems"][name]
        expected_f1 = metrics.f1_score(expected, predicted, labels=list("abcde"), average=None, zero_division=np.nan)
        np.testing.assert_allclose(
            np.array([label_summary["f1"] for label_summary in system_summary["per_label"].values()], float),
            expected_f1,
        )
        for average in ("macro", "weighted"):
            assert system_summary[f"{average}_f1"] == pytest.approx(
                metrics.f1_score(expected, predicted, average=average)
            )
        assert system_summary["balanced_accuracy"] == pytest.approx(
            metrics.balanced_accuracy_score(expected, predicted)
        )
        wilson_interval = binomtest(int(is_correct[name].sum()), len(rows)).proportion_ci(method="wilson")
        assert system_summary["interval"] == pytest.approx(list(wilson_interval))
    assert summary["agreement"] == np.bincount(sum(is_correct.values()), minlength=len(systems) + 1).tolist()
    expected_pair_counts = {
        (first, second): [sum(is_correct[second] > is_correct[first]), sum(is_correct[second] < is_correct[first])]
        for first, second in combinations(systems, 2)
    }
    assert result.pairwise_counts.to_numpy().tolist() == [
        [*pair, *counts] for pair, counts in expected_pair_counts.items()
    ]
    for previous_name, name in pairwise(systems):
        gained_count, lost_count = expected_pair_counts[previous_name if compare == "previous" else "s0", name]
        assert [summary["paired"][name][outcome] for outcome in ("candidate_only", "baseline_only")] == [
            gained_count,
            lost_count,
        ]
        p_value = binomtest(gained_count, gained_count + lost_count).pvalue if gained_count + lost_count else 1
        assert summary["intervals"][name]["p_value"] == pytest.approx(p_value)
    if len(systems) > 1:
        same_wrong_answer_ids = [
            str(index)
            for index, (label, *answers) in enumerate(rows)
            if len(set(answers)) == 1 and label not in answers
        ]
        assert result.rows(same_wrong_answer="yes").item_id.tolist() == sorted(same_wrong_answer_ids)


def test_missing_and_unlisted_predictions_lower_recall_without_adding_labels():
    result = evaluate_labels(
        "a a a b", ["a", None, "x", "b"], labels=["a", "b", "c"], missing="incorrect", unlisted="incorrect"
    )
    system_summary = result.summary["systems"]["baseline"]
    assert [label_summary["f1"] for label_summary in system_summary["per_label"].values()] == [2 / 4, 1, None]
    assert (system_summary["macro_f1"], system_summary["weighted_f1"], system_summary["balanced_accuracy"]) == (
        3 / 4,
        2.5 / 4,
        2 / 3,
    )
    assert "interval" not in system_summary


def test_same_wrong_answer_excludes_missing_predictions_and_verdicts():
    result = evaluate_labels("a a a a", ["X", None, "x", "a"], ["x", None, "y", "a"], match="normalized")
    assert result.aligned_items.same_wrong_answer.tolist() == ["yes", "no", "no", "no"]
    assert evaluate_labels("a", "0", "0", match="given").aligned_items.same_wrong_answer.tolist() == ["no"]


def test_user_column_takes_precedence_over_generated_column_name():
    frame = pd.DataFrame({"item_id": [1], "expected_label": "a", "s": "a", "t": "a", "systems_correct": "mine"})
    result = evalsite.evaluate(frame, ["s", "t"], show="systems_correct")
    assert (result.aligned_items.systems_correct[0], result.summary["agreement"]) == ("mine", [0, 0, 1])


@pytest.mark.parametrize(
    ("counts", "interval"), [((6, 16, 59, 80), (-0.1186, -0.0046)), ((1, 7, 1, 12), (-0.5069, -0.0256))]
)
def test_newcombe_interval_matches_published_values(counts, interval):
    """The data of Cavo et al. (2012) and Bentur et al. (2009), as computed by the R package contingencytables."""
    assert statistics.compute_newcombe_interval(*counts) == pytest.approx(interval, abs=5e-5)


def test_interval_summary_states_assumption_and_does_not_rank_systems():
    summary_text = get_summary_text(
        evaluate_labels("a a a a a a", "b b b b b b", "a a a a a a", "a a a b b b", labels=["a", "b"], intervals=True)
    )
    assert "61.0% to 100.0%" in summary_text
    assert "0.031" in summary_text  # 2 / 64
    assert "drawn independently" in summary_text
    assert "No comparison is adjusted for the others" in summary_text
    assert not any(word in summary_text for word in ("better", "significan", "wins"))


def test_compare_previous_checks_each_system_against_preceding_system():
    systems, checks = ("a b b b", "a a a a", "a a b b"), [{"max_drop": 0.2}]
    assert evaluate_labels("a a a a", *systems, checks=checks).passed
    result = evaluate_labels("a a a a", *systems, checks=checks, compare="previous")
    assert not result.passed
    assert "from 100.0% to 50.0%" in get_summary_text(result)
    assert result.paired_comparison.query("system == 'third'").baseline_label.tolist() == list("aaaa")


# F1 drops from 1 to 3/4 for label a and to 1/2 for label b. Both errors are in slice y.
REGRESSION_TABLE = pd.DataFrame(
    {"item_id": range(6), "expected_label": list("abaaab"), "source_group": list("xxyyyy"), "old": list("abaaab")}
).assign(new=list("abaaba"))


@pytest.mark.parametrize(
    ("check", "passed"),
    [
        ({"measure": "f1", "min": 0.5}, True),
        ({"measure": "f1", "max_drop": 0.49}, False),
        ({"measure": "macro_f1", "min": 0.625}, True),
        ({"measure": "macro_f1", "max_drop": 0.37}, False),
        ({"measure": "macro_f1", "each": "slice", "min": 0.33}, True),
        ({"measure": "macro_f1", "each": "slice", "min": 0.34}, False),
        ({"measure": "weighted_f1", "max_drop": 0.34}, True),
        ({"measure": "weighted_f1", "min": 0.67}, False),
        ({"measure": "balanced_accuracy", "min": 0.625}, True),
        ({"measure": "balanced_accuracy", "max": 0.62}, False),
    ],
)
def test_f1_and_label_averages_are_checkable(check, passed):
    result = evalsite.evaluate(REGRESSION_TABLE, ["old", "new"], checks=[check])
    assert result.passed is passed
    assert ("Not every check passed" in get_summary_text(result)) is not passed


@pytest.mark.parametrize(
    ("check", "options", "code", "values"),
    [
        ({"measure": "macro_f2", "min": 0}, {}, "unknown_measure", ['"macro_f2"', 'Did you mean "macro_f1"']),
        ({"measure": "macro_f1", "each": "label", "min": 0}, {}, "invalid_check_grouping", ["macro_f1", '"label"']),
        (
            {"measure": "balanced_accuracy", "min": 0},
            {"match": "normalized"},
            "check_needs_labels",
            ["balanced_accuracy"],
        ),
        ({"measure": "f1", "max_drop": 0}, {"match": "normalized"}, "check_needs_labels", ["f1"]),
        ({"max": 80}, {}, "invalid_plan", ["80%", "0.8"]),
    ],
)
def test_invalid_measure_check_raises_error(check, options, code, values):
    message = get_error_message(
        lambda: evalsite.evaluate(REGRESSION_TABLE, ["old", "new"], checks=[check], **options).passed
    )
    assert_problem(message, code, *values)


@pytest.mark.parametrize(
    ("claim_id", "expected_text"),
    [
        ("new/f1/b", "50.0%"),
        ("new/macro_f1/source_group/y", "33.3%"),
        ("old/gained_over/new/source_group/y", "2"),
        ("new/lost_to/old/a", "1"),
        ("agreement/2", "4"),
        ("new/change/b/b/a", "1"),
        ("new/points/answered_by/old/source_group/y", "−50.0 points"),
        ("new/f1", None),
        ("old/difference", None),
        ("new/p_value", None),
        ("agreement/3", None),
    ],
)
def test_find_by_id_resolves_valid_ids_independently_of_report_tables(claim_id, expected_text):
    claim = Claims(evalsite.evaluate(REGRESSION_TABLE, ["old", "new"])._items).find_by_id(claim_id)
    assert (claim and (claim.id, claim.text)) == (expected_text and (claim_id, expected_text))


def test_colliding_claim_ids_are_disambiguated():
    frame = REGRESSION_TABLE.rename(columns={"source_group": "selection"})
    result = evalsite.evaluate(frame, ["new"], slice_field="selection", selections={"x": {"new_status": "correct"}})
    claims = Claims(result._items)
    assert [claims.find_by_id(f"item_count/selection/x{suffix}").text for suffix in ("", "~")] == ["4", "2"]


def test_new_measure_requires_only_registry_entry(monkeypatch):
    measure = Measure(
        "error_rate",
        formula=formulas.RATIO,
        operand_names=("wrong_count", "item_count"),
        table_keys={"system": ""},
        is_checkable=True,
    )
    monkeypatch.setitem(MEASURES, measure.name, measure)
    result = evalsite.evaluate(
        REGRESSION_TABLE, ["new"], checks=[{"measure": "error_rate", "each": "slice", "max": 0.4}]
    )
    assert result.summary["systems"]["new"]["error_rate"] == 2 / 6
    assert "Error rate of new must be at most 40% source_group: y50.0%" in get_summary_text(result).replace(
        "40%s", "40% s"
    )


def test_verify_accepts_site_with_all_options_and_detects_modified_agreement(tmp_path):
    column_flags = [argument for name in "abcd" for argument in ("--predicted-column", name)]
    flags = ["--missing", "incorrect", "--compare", "previous", "--intervals", "--out", tmp_path]
    stdout = run_evalsite("render", ROOT / "tests/golden/table.csv", *column_flags, *flags).stdout
    assert "gained 3, lost 1 from b" in stdout
    run_evalsite("verify", tmp_path)
    assert read_csv(tmp_path / "artifacts/pairwise_counts.csv")[:2] == [
        ["reference", "system", "gained", "lost"],
        ["a", "b", "2", "2"],
    ]
    items_path = tmp_path / "artifacts/aligned_items.parquet"
    write_file(items_path, pd.read_parquet(items_path).assign(same_wrong_answer="no").to_parquet())
    assert_problem(run_evalsite("verify", tmp_path, status=1).stdout, "inconsistent_row", '"same_wrong_answer"')


@needs_shared
def test_banking77_measures_match_reference_values():
    expected_results, items = (
        read_json(SHARED_DATA_DIRECTORY / "banking77/expected.json"),
        SHARED_DATA_DIRECTORY / "banking77/items.jsonl",
    )
    systems = {
        system: SHARED_DATA_DIRECTORY / f"banking77/{system}_predictions.csv" for system in expected_results["systems"]
    }
    result = evalsite.evaluate(items, systems, intervals=True)
    for system, expected in expected_results["systems"].items():
        for key in ("correct_count", "macro_f1", "weighted_f1", "balanced_accuracy", "interval"):
            assert result.summary["systems"][system][key] == pytest.approx(expected[key], rel=1e-12)
    assert result.summary["agreement"] == expected_results["agreement"]
    for pair_counts, expected in zip(result.pairwise_counts.to_dict("records"), expected_results["pairs"], strict=True):
        assert pair_counts.items() <= expected.items()
        pair_result = evalsite.evaluate(
            items, {expected[key]: systems[expected[key]] for key in ("reference", "system")}, intervals=True
        )
        assert pair_result.summary["intervals"][expected["system"]]["p_value"] == pytest.approx(
            expected["p_value"], rel=1e-9, abs=0
        )
