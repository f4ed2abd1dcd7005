"""With --items common, each pair of systems is compared on all the items that it shares."""

import re
from pathlib import Path

import pytest
from helpers import read_item_rows, read_json, run_evalsite, select_rows
from interfaces import evaluate_arguments, evaluate_both, get_correct_counts, write_table
from scipy.stats import binomtest

import evalsite

pytestmark = pytest.mark.usefixtures("working_directory")
FLAGS = "--items common --compare previous --intervals"
KEYWORDS = {"common_items": True, "compare": "previous", "intervals": True}
EXPECTED = [*"ab" * 12, *"cc" * 4]


@pytest.fixture(autouse=True)
def weekly_files(working_directory):
    """Write week1 (first 20 items, 2 wrong), week2 (32 items, 1 wrong) and week3 (as week2, with the last 8 wrong)."""
    groups = ["old"] * 20 + ["new"] * 12
    write_table("items.csv", expected_label=EXPECTED, source_group=groups)
    for name, item_count, wrong_indexes in (
        ("week1", 20, [0, 2]),
        ("week2", 32, [0]),
        ("week3", 32, [0, *range(24, 32)]),
    ):
        predicted = ["b" if index in wrong_indexes else label for index, label in enumerate(EXPECTED[:item_count])]
        write_table(
            f"{name}.csv",
            predicted_label=predicted,
            expected_label=EXPECTED[:item_count],
            source_group=groups[:item_count],
        )


@pytest.mark.parametrize("items", ["items.csv", ""], ids=["items file", "result files"])
def test_each_pair_is_compared_on_its_shared_items(items):
    result = evaluate_both(f"{items} week1.csv week2.csv week3.csv", FLAGS, **KEYWORDS)
    summary = result.summary
    assert (summary["item_count"], get_correct_counts(result)) == (20, {"week1": 18, "week2": 19, "week3": 19})
    assert [list(counts.values()) for counts in summary["paired"].values()] == [[18, 0, 1, 1], [23, 8, 0, 1]]
    assert summary["intervals"]["week3"]["p_value"] == pytest.approx(binomtest(0, 8).pvalue)
    assert result.pairwise_counts[["gained", "lost"]].to_numpy().tolist() == [[1, 0], [1, 0], [0, 8]]
    assert len(result.rows(week3_outcome="baseline_only", week1_status="absent")) == 8


@pytest.mark.parametrize("match", ["exact", "normalized"])
def test_max_drop_fails_on_items_absent_from_earlier_system(match):
    arguments = f"week1.csv week2.csv week3.csv {FLAGS} --match {match} --max-drop 0.02"
    text = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", run_evalsite("check", *arguments.split(), status=1).stdout)
    assert "from 96.9% to 71.9%" in text
    assert "from 100.0% to 33.3%" in text  # the slice "new"
    assert evaluate_arguments(arguments.replace("week3.csv", "again=week2.csv")).passed


def test_check_summary_counts_the_answered_items_that_the_pair_shares():
    Path("week2.csv").write_text(Path("week2.csv").read_text().replace("\n23,b,", "\n23,,"))
    arguments = f"week1.csv week2.csv week3.csv {FLAGS} --missing incorrect --max-drop 0.02"
    text = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", run_evalsite("check", *arguments.split(), status=1).stdout)
    assert "On the 31 items that week2 answered: from 96.8% to 71.0% for week3." in text


def test_fully_excluded_group_does_not_fail_checks():
    checks = [{"each": "slice", "min": 0.9}, {"each": "slice", "max_drop": 0}, {"measure": "recall", "min": 0.8}]
    systems = {"week1": "week1.csv", "week2": "week2.csv", "again": "week2.csv"}
    assert evalsite.evaluate("items.csv", systems, checks=checks, **KEYWORDS).passed


def test_claim_links_and_explorer_counts_match_rows(page):
    run_evalsite("render", "items.csv", "week1.csv", "week2.csv", "week3.csv", *FLAGS.split(), "--max-drop", "0.02")
    site = Path("output/site").resolve()
    run_evalsite("verify", site)
    rows = read_item_rows(site)
    claims = {claim["id"]: claim for claim in read_json(site / "artifacts/claims.json")}
    assert [len(select_rows(rows, claim["link"])) for claim in claims.values()] == [
        claim["count"] for claim in claims.values()
    ]
    assert [claims[claim_id]["text"] for claim_id in ("item_count", "item_count/shared_by/week3", "week3/points")] == [
        "20",
        "32",
        "−25.0 points",
    ]
    page.goto((site / "evidence/index.html").as_uri())
    assert page.get_attribute("#results [data-system=week2]", "data-gained") == "1"
    assert "18 of 20" in page.inner_text("#results [data-system=week1]")
    assert "31 of 32" in page.inner_text("#results [data-system=week2]")
