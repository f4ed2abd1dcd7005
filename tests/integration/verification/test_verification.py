"""The `replay` and `verify` commands."""

import hashlib
import json
import os
import re
import shutil

import pandas as pd
import pytest
from helpers import ROOT, assert_problem, hash_files, read_json, run_evalsite, run_quarto, write_file

from evalsite.artifacts.manifest import Manifest
from evalsite.measures.claims import Claims
from evalsite.plan.loading import validate_plan
from evalsite.site.directory import NOTHING_CHANGED
from evalsite.verification.stored_items import read_stored_items


def edit_manifest(site, edit):
    manifest = read_json(site / "evaluation_manifest.json")
    edit(manifest)
    write_file(site / "evaluation_manifest.json", json.dumps(manifest))


def update_manifest_hash(site, name):
    edit_manifest(
        site,
        lambda manifest: manifest["outputs"].update({name: hashlib.sha256((site / name).read_bytes()).hexdigest()}),
    )


@pytest.fixture
def site(example_site, tmp_path):
    return shutil.copytree(example_site, tmp_path / "moved")


def assert_first_problem(site, code, *values, file):
    """Assert that `site` fails verification, and its first problem has `code`, is in `file` and quotes `values`."""
    stdout = run_evalsite("verify", site, status=1).stdout
    assert stdout.startswith(f"{file}: ")
    assert_problem(stdout.splitlines()[0], code, *values, file=file)


def test_replay_records_matching_hashes_for_every_file(project):
    assert "agreement" in run_evalsite("replay", cwd=project).stdout
    record = read_json(project / "output/replay/replay_record.json")
    assert record["status"] == "agreement"
    for site_name in ("first", "second"):
        assert {path: entry[site_name] for path, entry in record["files"].items()} == hash_files(
            project / "output/replay" / site_name
        )
    assert {"index.html", "report.pdf", "figures/slices.svg"} <= set(record["files"])


@pytest.mark.parametrize("name", ["first/notes.txt", "second/notes.txt"])
def test_replay_keeps_record_when_output_directory_is_rejected(project, name):
    output_directory = project / "output/replay"
    write_file(output_directory / "replay_record.json", "{}")
    write_file(output_directory / name, "mine")
    original_hashes = hash_files(output_directory)
    stderr = run_evalsite("replay", status=2, cwd=project).stderr
    assert_problem(stderr, "directory_not_empty", '"notes.txt"', NOTHING_CHANGED)
    assert hash_files(output_directory) == original_hashes


def test_replay_keeps_record_when_render_would_overwrite_user_file(project, example_site):
    output_directory = project / "output/replay"
    site = shutil.copytree(example_site, output_directory / "first")
    edit_manifest(site, lambda manifest: manifest["outputs"].pop("report.md"))
    write_file(site / "report.md", "mine")
    write_file(output_directory / "replay_record.json", "{}")
    original_hashes = hash_files(output_directory)
    stderr = run_evalsite("replay", status=2, cwd=project).stderr
    assert_problem(stderr, "would_overwrite", '"report.md"', NOTHING_CHANGED)
    assert hash_files(output_directory) == original_hashes


def test_failed_replay_deletes_previous_record(project):
    record_path = write_file(project / "output/replay/replay_record.json", "{}")
    (project / "data/items.csv").unlink()
    run_evalsite("replay", status=2, cwd=project)
    assert not record_path.exists()


def test_quarto_render_output_is_independent_of_environment(project, example_site, tmp_path):
    write_file(tmp_path / "config/matplotlibrc", "font.size: 30\nsvg.fonttype: path\nfigure.facecolor: red\n")
    environment = {
        "TZ": "JST-9",
        "LC_ALL": "C",
        "PYTHONHASHSEED": "7",
        "MATPLOTLIBRC": str(tmp_path / "config"),
        "SOURCE_DATE_EPOCH": "86400",
    }
    run_quarto(project, "render", "--output-dir", tmp_path / "out", env=os.environ | environment)
    assert hash_files(tmp_path / "out") == hash_files(example_site)


def test_replay_reports_changed_prediction_as_mismatch(project, example_site):
    assert "are unchanged" in run_evalsite("replay", "--against", example_site, cwd=project).stdout
    path = project / "data/candidate_predictions.csv"
    path.write_text(path.read_text().replace("t001,returns", "t001,billing"))
    stdout = run_evalsite("replay", "--against", example_site, status=1, cwd=project).stdout
    assert "input changed: predictions:candidate" in stdout
    assert "artifacts/aligned_items.csv differs\n  line 2, first: t001," in stdout
    assert read_json(project / "output/replay/replay_record.json")["status"] == "mismatch"


def test_replay_reports_changed_plan_and_tool_version(answers_site, tmp_path):
    site = shutil.copytree(answers_site, tmp_path / "site")
    edit_manifest(site, lambda manifest: manifest["versions"].update(seaborn="0.1"))
    write_file(site / "CNAME", "example.org")
    stdout = run_evalsite(
        "replay",
        "--plan",
        ROOT / "plans/short_answers.json",
        "--title",
        "New",
        "--against",
        site,
        status=1,
        cwd=tmp_path,
    ).stdout
    assert "plan changed: title" in stdout
    assert "version changed: seaborn from 0.1" in stdout
    assert "did not write it: CNAME" in stdout


def test_verify_accepts_relocated_site(either_site, tmp_path):
    write_file(shutil.copytree(either_site, tmp_path / "moved") / "CNAME", "example.org")
    assert "did not write it: CNAME" in run_evalsite("verify", tmp_path / "moved").stdout


def test_verify_reports_modified_and_missing_files(site):
    write_file(site / "report.md", "edited")
    (site / "evidence/data/rows-0.js").unlink()
    stdout = run_evalsite("verify", site, status=1).stdout
    assert_problem(stdout, "hash_mismatch", file="report.md")
    assert_problem(stdout, "missing_output", file="evidence/data/rows-0.js")


@pytest.mark.parametrize(
    ("name", "old", "new", "code"),
    [
        ("artifacts/paired_counts.csv", "baseline_only,9", "baseline_only,2", "artifact_mismatch"),
        ("artifacts/summary.json", '"correct_count": 78', '"correct_count": 88', "artifact_mismatch"),
        ("artifacts/candidate_confusion.csv", "billing,21", "billing,22", "artifact_mismatch"),
        ("artifacts/aligned_items.csv", "wrong", "correct", "artifact_mismatch"),
        ("artifacts/claims.json", '"value": 78', '"value": 88', "claim_mismatch"),
        ("artifacts/claims.json", "[", "{", "corrupt_artifact"),
        ("index.html", ">83.0%<", ">93.0%<", "page_value_mismatch"),
        # 84.0% is the precision, whose link selects the same rows.
        ("index.html", 'recall/billing">87.5%', 'recall/billing">84.0%', "page_value_mismatch"),
        ("figures/paired_outcomes.svg", ">18<", ">28<", "page_value_mismatch"),
        ("figures/slices.svg", 'data-count="7"', 'data-count="8"', "link_count_mismatch"),
    ],
)
def test_verify_detects_modified_file_with_updated_hash(site, name, old, new, code):
    write_file(site / name, (site / name).read_text().replace(old, new, 1))
    update_manifest_hash(site, name)
    assert_first_problem(site, code, file=name)


@pytest.mark.parametrize(
    ("template", "code", "displayed_text"),
    [
        (
            '<a data-claim="candidate/match_fraction" data-count="78" href="{}">93.0%</a>',
            "page_value_mismatch",
            "93.0%",
        ),
        (
            "<a class=x href='{}' data-count=78 data-claim=candidate/match_fraction><b>93</b>.0%</a>",
            "page_value_mismatch",
            "93.0%",
        ),
        ('<a href="{}" data-count="78">93.0%</a>', "page_value_mismatch", "93.0%"),
        ('<a href="{}">93.0%</a>', "page_value_mismatch", "93.0%"),
        ('<a href="{}" data-count="78" data-claim="no/such/claim">83.0%</a>', "page_value_mismatch", "83.0%"),
        (
            '<a href="elsewhere.html" data-count="78" data-claim="candidate/match_fraction">83.0%</a>',
            "invalid_link",
            "83.0%",
        ),
        ('<span data-claim="candidate/match_fraction">93.0%</span>', "invalid_link", "93.0%"),
    ],
)
def test_verify_detects_modified_number_in_any_link_markup(site, template, code, displayed_text):
    link_pattern = re.compile(r'<a href="([^"]*)"[^>]*data-claim="candidate/match_fraction">83.0%</a>')
    html = (site / "index.html").read_text()
    write_file(site / "index.html", link_pattern.sub(lambda match: template.format(match[1]), html, 1))
    update_manifest_hash(site, "index.html")
    assert_first_problem(site, code, f'"{displayed_text}"', file="index.html")


def test_verify_checks_page_removed_from_manifest(site):
    write_file(site / "index.html", (site / "index.html").read_text().replace(">83.0%<", ">93.0%<"))
    edit_manifest(site, lambda manifest: manifest["outputs"].pop("index.html"))
    stdout = run_evalsite("verify", site, status=1).stdout
    assert_problem(stdout, "unlisted_output", file="index.html")
    assert_problem(stdout, "page_value_mismatch", '"93.0%"', file="index.html")


def test_verify_rejects_figure_value_of_other_claim_with_same_selection(site):
    name = "figures/candidate_confusion.svg"  # 21 of 24 is a recall of 87.5%
    write_file(site / name, (site / name).read_text().replace(">21<", ">87.5%<"))
    update_manifest_hash(site, name)
    assert_first_problem(site, "page_value_mismatch", '"87.5%"', file=name)


def test_verify_detects_modified_item_rows(site):
    name = "artifacts/aligned_items.parquet"
    pd.read_parquet(site / name).assign(candidate_status="correct").to_parquet(site / name)
    update_manifest_hash(site, name)
    assert_problem(run_evalsite("verify", site, status=1).stdout, "inconsistent_row", '"candidate_status"', file=name)


def test_verify_detects_table_removed_from_manifest(site):
    (site / "artifacts/slice_results.csv").unlink()
    edit_manifest(site, lambda manifest: manifest["outputs"].pop("artifacts/slice_results.csv"))
    assert_problem(run_evalsite("verify", site, status=1).stdout, "unlisted_output", file="slice_results.csv")


def test_verify_exits_1_for_missing_manifest_and_2_for_non_site_directory(site, tmp_path):
    (site / "evaluation_manifest.json").unlink()
    assert_problem(run_evalsite("verify", site, status=1).stdout, "unreadable_file", file="evaluation_manifest.json")
    run_evalsite("verify", tmp_path, status=2)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_stored_site_verifies_and_rebuilds_from_stored_plan(tmp_path, version):
    """The stored sites are released output without its JavaScript. Do not regenerate them to make this test pass."""
    stored_directory = shutil.copytree(ROOT / f"tests/stored/format_{version}", tmp_path / "stored")
    run_evalsite("verify", stored_directory / "site")
    stored_claims = read_json(stored_directory / "site/artifacts/claims.json")
    run_evalsite("build", "--plan", stored_directory / "plan.json", "--out", stored_directory / "site")
    assert read_json(stored_directory / "site/artifacts/summary.json")["paired"]["new"]["candidate_only"] == 1
    rebuilt_value_by_id = {
        claim["id"]: claim["value"] for claim in read_json(stored_directory / "site/artifacts/claims.json")
    }
    # These claims of format 3 were those of a finding on gains. They are no longer listed, but their IDs must resolve.
    manifest = Manifest.model_validate(read_json(stored_directory / "site/evaluation_manifest.json"))
    items = read_stored_items(stored_directory / "site", validate_plan(manifest.plan, "manifest"), manifest)
    claims = Claims(items.get_common_items())
    for claim in stored_claims:
        if re.fullmatch(r"\w+/correct_count/shared_by/\w+/dog", claim["id"]):
            rebuilt_value_by_id[claim["id"]] = claims.find_by_id(claim["id"]).value
    assert [rebuilt_value_by_id[claim["id"]] for claim in stored_claims] == pytest.approx(
        [claim["value"] for claim in stored_claims]
    )


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "code"),
    [
        ("per_label_results.csv", r"\nnew,[^\n]*", "", "artifact_mismatch"),
        ("per_label_results.csv", r"1\.0\n", "0.9\n", "artifact_mismatch"),
        ("summary.json", r'"match_fraction": ', '"match_fraction": -', "artifact_mismatch"),
        ("summary.json", r'"item_count"', '"winner": "new", "item_count"', "artifact_mismatch"),
        ("claims.json", r'"id": "new/correct_count"', '"id": "new/wrong_count"', "claim_mismatch"),
    ],
)
def test_verify_compares_format_1_artifacts_by_value(tmp_path, name, pattern, replacement, code):
    site, name = shutil.copytree(ROOT / "tests/stored/format_1/site", tmp_path / "site"), f"artifacts/{name}"
    write_file(site / name, re.sub(pattern, replacement, (site / name).read_text(), count=1))
    update_manifest_hash(site, name)
    assert_first_problem(site, code, file=name)
