"""Values that must be identical in the report, the command's output and the explorer."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, read_json, run_evalsite, write_file
from interfaces import evaluate_arguments, write_table

from evalsite.measures.claims import Claims

pytestmark = pytest.mark.usefixtures("working_directory")


def test_mean_score_rounding_matches_in_report_and_explorer(page):
    scores = {"half": ["1", *["0"] * 15], "decimal": ["1.0005"] * 16, "large": ["-1234.5675", "-1234.5"] * 8}
    write_table("t.csv", **scores)
    columns = [argument for name in scores for argument in ("--correct-column", name)]
    run_evalsite("build", "t.csv", "--match", "given", "--threshold", "1", *columns)
    claims = {claim["id"]: claim["text"] for claim in read_json(Path("output/site/artifacts/claims.json"))}
    page.goto(Path("output/site/evidence/index.html").resolve().as_uri())
    for name, text in {"half": "0.063", "decimal": "1.001", "large": "−1,234.534"}.items():
        assert claims[f"{name}/mean_score"] == text
        assert text in page.inner_text(f"#results [data-system={name}]")


def test_answered_mean_score_is_reported():
    write_table("t.csv", correct="8 7 9 -1")
    stdout = run_evalsite("build", "t.csv", "--match", "given", "--threshold", "8", "--missing-value", "-1").stdout
    assert "3 answered; mean score 6.000, or 8.000 of those answered" in stdout
    assert read_json(Path("output/site/artifacts/summary.json"))["systems"]["system"]["answered_mean_score"] == 8
    assert "of those answered" in Path("output/site/report.md").read_text()
    run_evalsite("verify", "output/site")


def test_summary_counts_wrong_answers_that_contain_an_accepted_one():
    write_table("t.csv", expected_label="Oslo 1200 12 Rome", predicted_label=["b'Oslo'", "$1,200", "It is 13", "Rome"])
    assert "2 wrong but containing an accepted answer" in run_evalsite("build", "t.csv", "--match", "normalized").stdout
    assert "contain an accepted one, and still count as wrong: 2" in str(evaluate_arguments("t.csv --match normalized"))
    run_evalsite("verify", "output/site")


def test_contradictory_selection_is_empty(page):
    write_table("t.csv", expected_label="cat cat cat dog", predicted_label=["", "", "dog", "cat"])
    selections = {"said_cat": {"s_label": "cat"}}
    plan = {"items": "t.csv", "systems": [{"name": "s"}], "missing": "incorrect", "selections": selections}
    write_file(Path("plan.json"), json.dumps(plan))
    result = evaluate_arguments("--plan plan.json")
    claim = Claims(result._items).find_by_id("s/confusion/cat/dog/selection/said_cat")
    assert claim.count == 0
    page.goto(f"{result.build('site').resolve().as_uri()}/{claim.link}")
    page.wait_for_selector("#match-count[data-count='0']")


def test_check_is_inconclusive_if_most_answers_were_overruled():
    write_table("old.csv", expected_label="a b c d", predicted_label="a b c a")
    write_table("new.csv", expected_label="b c d d", predicted_label="a b c d")
    assert evaluate_arguments("old.csv new.csv --expected-from old --max-drop 0.02").check_status == "inconclusive"


def test_stored_format_2_site_verifies_and_rebuilds():
    """The fixture has format 2's rounding, tags and empty selections.

    The format 2 release wrote it, and its JavaScript files were removed. Never regenerate it.
    """
    stored_project = shutil.copytree(ROOT / "tests/stored/format_2_scores", Path("stored"))
    run_evalsite("verify", stored_project / "site")
    assert (
        "mean score 0.063"
        in run_evalsite("build", "--plan", stored_project / "plan.json", "--out", stored_project / "site").stdout
    )
