"""A subgroup's link opens exactly its rows, in the browser and in a recount, and `verify` and `check` know it."""

import json
import shutil

import numpy as np
import pytest
from browsing import READ_LINKS_SCRIPT, open_explorer
from helpers import ROOT, assert_problem, read_item_rows, read_json, run_evalsite, select_rows, write_file
from planted import generate_planted

from evalsite.artifacts.manifest import hash_file

FLAGS = ["--predicted-column=baseline", "--predicted-column=candidate", "--slice=tags", "--slice=region"]
FLAGS += ["--show=text", "--show=age"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """The table's path, and the IDs of three disjoint groups that the candidate loses: by tags, words and a range."""
    table, _ = generate_planted("no change", 4000, seed=5)
    table["region"] = table["region"].replace("r0", "a&b=%20 <i>")
    has_tags = table["tags"].str.contains("card") & table["tags"].str.contains("fee")
    rows = np.arange(len(table))
    table.loc[rows % 4 == 0, "text"] += " Übel,"
    table.loc[rows % 5 == 0, "text"] += " (can't)"
    in_range = (table["region"] == "a&b=%20 <i>") & table["age"].between(40, 60)
    masks = [has_tags, rows % 20 == 0, in_range]
    table.loc[np.logical_or.reduce(masks), "candidate"] = table["expected_label"].map(
        lambda label: label[:-1] + str(9 - int(label[-1]))
    )
    table["age"] = table["age"].map("{:.2f}".format)  # text, so that the range needs a derived column
    path = write_file(tmp_path_factory.mktemp("planted") / "table.csv", table.to_csv())
    return path, {frozenset(table.index[mask]) for mask in masks}


@pytest.fixture(scope="module")
def site(planted):
    run_evalsite("render", planted[0], *FLAGS, "--out", planted[0].parent / "site")
    return planted[0].parent / "site"


def test_links_open_the_planted_rows(planted, site, page):
    rows, id_sets = read_item_rows(site), set()
    for subgroup in read_json(site / "artifacts/summary.json")["subgroups"]["candidate"]:
        selected = select_rows(rows, subgroup["link"])
        outcomes = [row["candidate_outcome"] for row in selected]
        counts = [len(selected), outcomes.count("candidate_only"), outcomes.count("baseline_only")]
        assert [subgroup[key] for key in ("item_count", "gained_count", "lost_count")] == counts
        assert open_explorer(page, site, subgroup["link"].partition("#")[2])[0] == len(selected)
        id_sets.add(frozenset(row["item_id"] for row in selected))
    assert id_sets == planted[1]
    open_explorer(page, site, "_all.tags=card&_all.tags=fee")
    assert "tags has card and fee" in page.inner_text("body")


def test_each_number_of_the_findings_opens_its_rows_and_verifies(site, page):
    page.goto((site / "index.html").as_uri())
    links = page.eval_on_selector_all(".findings a", READ_LINKS_SCRIPT)
    assert any("_all.text_words=can%27t&_all.text_words=%C3%BCbel" in link for link, *_ in links)
    rows = read_item_rows(site)
    for link, count, *_ in links:
        assert open_explorer(page, site, link.partition("#")[2])[0] == int(count) == len(select_rows(rows, link))
    run_evalsite("verify", site)


@pytest.mark.parametrize(("key", "value"), [("lost_count", 1), ("link", "evidence/index.html#region=r1")])
def test_verify_recounts_each_subgroup(site, tmp_path, key, value):
    copy = shutil.copytree(site, tmp_path / "site")
    summary, manifest = read_json(copy / "artifacts/summary.json"), read_json(copy / "evaluation_manifest.json")
    summary["subgroups"]["candidate"][0][key] = value
    summary_path = write_file(copy / "artifacts/summary.json", json.dumps(summary))
    manifest["outputs"]["artifacts/summary.json"] = hash_file(summary_path)
    write_file(copy / "evaluation_manifest.json", json.dumps(manifest))
    assert_problem(run_evalsite("verify", copy, status=1).stdout, "artifact_mismatch", "subgroups.candidate")


def test_check_lists_the_subgroups_without_judging_them(planted, site):
    stdout = run_evalsite("check", planted[0], *FLAGS, "--min-match=0.1").stdout
    for subgroup in read_json(site / "artifacts/summary.json")["subgroups"]["candidate"]:
        assert f"[{subgroup['item_count']}]({subgroup['link']})" in stdout


def test_subgroup_of_a_pair_counts_only_the_items_that_both_have(tmp_path):
    table, [mask] = generate_planted("one value", 3000, seed=6)
    write_file(tmp_path / "items.csv", table[["region", "expected_label"]].to_csv())
    for name, column, start in (("old", "baseline", 0), ("new", "candidate", 500), ("other", "baseline", 1500)):
        write_file(tmp_path / f"{name}.csv", table[column][start:].rename("predicted_label").to_csv())
    arguments = ["items.csv", "old.csv", "new.csv", "other.csv", "--slice=region", "--items=common", "--out=site"]
    run_evalsite("render", *arguments, cwd=tmp_path)
    [subgroup] = read_json(tmp_path / "site/artifacts/summary.json")["subgroups"]["new"]
    selected = select_rows(read_item_rows(tmp_path / "site"), subgroup["link"])
    assert [row["item_id"] for row in selected] == table.index[500:][mask[500:]].tolist()
    assert subgroup["item_count"] == len(selected)
    run_evalsite("verify", tmp_path / "site")


def test_stored_site_with_subgroups_verifies_and_is_replaced(tmp_path):
    """The site is released output without its explorer's script. Do not regenerate it to make this test pass."""
    stored = shutil.copytree(ROOT / "tests/stored/format_3_subgroups", tmp_path / "stored")
    run_evalsite("verify", stored / "site")
    run_evalsite("render", "--plan", stored / "plan.json", "--out", stored / "site")
    subgroups = read_json(stored / "site/artifacts/summary.json")["subgroups"]["new"]
    assert [subgroup["item_count"] for subgroup in subgroups] == [100, 60]
