"""The files of a site, parsed independently of evalsite."""

import base64
import getpass
import hashlib
import random
import re
import zlib
from xml.etree import ElementTree

import pandas as pd
import pytest
from helpers import (
    EXAMPLE_FILES,
    ROOT,
    SHARED_DATA_DIRECTORY,
    evaluate_labels,
    extract_pdf_text,
    hash_files,
    needs_shared,
    read_csv,
    read_item_rows,
    read_json,
    run_evalsite,
    select_rows,
    write_file,
)

import evalsite


def test_artifacts_match_manually_computed_values(tmp_path):
    site = evaluate_labels(
        "dog dog cat", "dog cat cat", ["cat", "dog", None], labels=["dog", "cat", "bird"], missing="incorrect"
    ).build(tmp_path)

    def read_lines(name):
        return (site / "artifacts" / name).read_text().splitlines()

    assert read_lines("baseline_confusion.csv") == [
        "expected_label,dog,cat,bird",
        "dog,1,1,0",
        "cat,0,1,0",
        "bird,0,0,0",
    ]
    assert read_lines("candidate_confusion.csv")[:3] == [
        "expected_label,dog,cat,bird,(missing)",
        "dog,1,1,0,0",
        "cat,0,0,0,1",
    ]
    assert read_lines("per_label_results.csv")[1:4] == [
        "baseline,dog,2,1,1,0.5,1.0,0.6666666666666666",
        "baseline,cat,1,2,1,1.0,0.5,0.6666666666666666",
        "baseline,bird,0,0,0,null,null,null",
    ]
    assert read_lines("paired_comparison.csv")[1:] == [
        "i1,candidate,dog,dog,cat,baseline_only",
        "i2,candidate,dog,cat,dog,candidate_only",
        "i3,candidate,cat,cat,,baseline_only",
    ]
    assert [line.split(",")[2] for line in read_lines("paired_counts.csv")] == ["count", "0", "2", "1", "0"]
    assert read_json(site / "artifacts/summary.json")["systems"]["baseline"]["per_label"]["bird"]["recall"] is None
    assert "not defined" in (site / "report.md").read_text()
    cells = ElementTree.parse(site / "figures/baseline_confusion.svg").findall(".//{*}a/{*}text")
    cells.sort(key=lambda cell: (float(cell.get("y")), float(cell.get("x"))))
    assert "".join(cell.text for cell in cells) == "110010000"


def test_claims_match_values_recomputed_from_rows(either_site):
    rows, claims = read_item_rows(either_site), read_json(either_site / "artifacts/claims.json")
    assert len({claim["id"] for claim in claims}) == len(claims) > 50
    for claim in claims:
        count_by_role = {
            selection["role"]: sum(
                all(row[key] in values for key, values in selection["where"].items()) for row in rows
            )
            for selection in claim["selections"]
        }
        assert list(count_by_role.values()) == [selection["count"] for selection in claim["selections"]]
        assert claim["count"] == len(select_rows(rows, claim["link"]))
        if claim["kind"] in ("f1", "mean"):  # test_measures.py compares these with scikit-learn
            continue
        net_gain = count_by_role.get("gained", 0) - count_by_role.get("lost", 0)
        numerator = count_by_role.get("items", count_by_role.get("numerator", net_gain))
        denominator = count_by_role.get("denominator", 1)
        assert claim["value"] == (numerator / denominator if denominator else None)


def test_slice_results_match_values_recomputed_from_rows(either_site):
    rows = read_item_rows(either_site)
    slice_rows = read_csv(either_site / "artifacts/slice_results.csv")[1:]
    for field, value, system, item_count, correct_count, fraction in slice_rows:
        statuses = [row[f"{system}_status"] for row in rows if row[field] == value]
        assert (int(item_count), int(correct_count), float(fraction)) == (
            len(statuses),
            statuses.count("correct"),
            int(correct_count) / int(item_count),
        )


def test_parquet_and_csv_have_same_rows(either_site):
    assert pd.read_parquet(either_site / "artifacts/aligned_items.parquet").to_dict("records") == read_item_rows(
        either_site
    )


def test_artifacts_are_independent_of_row_order_and_inputs_are_unmodified(tmp_path):
    original_hashes, shuffled_files = hash_files(ROOT / "data"), []
    for path in EXAMPLE_FILES:
        header, *lines = path.read_text().splitlines(keepends=True)
        shuffled_files.append(
            write_file(tmp_path / path.name, header + "".join(random.Random(1).sample(lines, len(lines))))
        )
    stdouts = [
        run_evalsite("build", *files, "--out", tmp_path / name).stdout
        for name, files in (("a", EXAMPLE_FILES), ("b", shuffled_files))
    ]
    assert hash_files(tmp_path / "a/artifacts") == hash_files(tmp_path / "b/artifacts")
    assert stdouts[0].splitlines()[:-1] == stdouts[1].splitlines()[:-1]
    assert hash_files(ROOT / "data") == original_hashes
    inputs = read_json(tmp_path / "a/evaluation_manifest.json")["inputs"]
    assert [input_entry["sha256"] for input_entry in inputs.values()] == [
        hashlib.sha256(path.read_bytes()).hexdigest() for path in EXAMPLE_FILES
    ]


def test_signature_depends_on_items_and_not_on_systems():
    assert evaluate_labels("a b", "a a").signature == evaluate_labels("a b", "b b", "a b", labels=["b", "a"]).signature
    assert evaluate_labels("a b", "a a").signature != evaluate_labels("b a", "a a").signature
    assert re.fullmatch(
        r"items:[0-9a-f]{8}\|n:2\|match:exact\|missing:reject\|evalsite:[\d.]+", evaluate_labels("a b", "a a").signature
    )


def read_searchable_bytes(path):
    """Return the bytes of `path`, followed by its decoded content if it is a data shard, Parquet or PDF."""
    content = path.read_bytes()
    if path.parent.name == "data" and path.stem != "version":
        return content + zlib.decompress(base64.b64decode(content.split(b'"')[3]))
    if path.suffix == ".parquet":
        return content + pd.read_parquet(path).to_csv().encode()
    return content + extract_pdf_text(path).encode() if path.suffix == ".pdf" else content


def test_site_contains_no_local_path_username_or_unpublished_column(tmp_path):
    directory = tmp_path / "private-folder"
    items = write_file(directory / "items.csv", "item_id,expected_label,s,secret_column\na,x,x,secret-value\n")
    run_evalsite("render", items, "--predicted-column", "s", "--pdf", "--out", directory / "site")
    for name in hash_files(directory / "site"):
        content = read_searchable_bytes(directory / "site" / name)
        for private_text in ("secret", "private-folder", str(tmp_path), str(ROOT), f"/{getpass.getuser()}/", "/tmp/"):
            assert private_text.encode() not in content, name
    run_evalsite("build", items, "--predicted-column", "s", "--show", "secret_column", "--out", directory / "shown")
    # Positive control: read_searchable_bytes exposes a published value in the compressed formats.
    for name in ("evidence/data/rows-0.js", "artifacts/aligned_items.parquet"):
        assert b"secret-value" in read_searchable_bytes(directory / "shown" / name)
    assert list(read_item_rows(directory / "site")[0]) == ["item_id", "expected_label", "s_label", "s_status"]


def test_shown_prediction_column_is_prefixed_with_system_name():
    predictions = pd.DataFrame({"item_id": ["b", "a"], "predicted_label": "x", "why": ["late", "early"]})
    assert evalsite.evaluate({"a": "x", "b": "x"}, {"s": predictions}, show="why").aligned_items.s_why.tolist() == [
        "early",
        "late",
    ]


def test_csv_artifacts_escape_spreadsheet_formulas(tmp_path):
    values = ["=1+1", "@SUM(A1)", "'=1", "-5", "+1", "-"]
    site = evaluate_labels(values, values, values, labels=values).build(tmp_path)
    escaped_values = ["'=1+1", "'@SUM(A1)", "''=1", "-5", "+1", "-"]
    assert read_csv(site / "artifacts/baseline_confusion.csv")[0][1:] == escaped_values
    for name, column in (
        ("aligned_items", 1),
        ("paired_comparison", 4),
        ("baseline_confusion", 0),
        ("per_label_results", 1),
    ):
        assert [row[column] for row in read_csv(site / f"artifacts/{name}.csv")[1:7]] == escaped_values
    assert pd.read_parquet(site / "artifacts/aligned_items.parquet").expected_label.tolist() == values


def test_confusion_csv_uses_sparse_format_for_many_labels(tmp_path):
    labels = [f"n{n}" for n in range(21_843)]
    site = evaluate_labels("n0 n0 n9 n21842", ["n0", "n0", "n10", None], labels=labels, missing="incorrect").build(
        tmp_path
    )
    assert read_csv(site / "artifacts/baseline_confusion.csv")[1:] == [
        ["n0", "n0", "2"],
        ["n9", "n10", "1"],
        ["n21842", "(missing)", "1"],
    ]
    run_evalsite("verify", site)


@needs_shared
@pytest.mark.parametrize(
    ("name", "match"), [("pubmedqa", "exact"), ("nq_open", "normalized"), ("imagenetv2_1000", "exact")]
)
def test_public_evaluations_match_reference_results(name, match):
    reference = read_json(SHARED_DATA_DIRECTORY / name / "expected.json")
    systems = {system: SHARED_DATA_DIRECTORY / name / f"{system}_predictions.csv" for system in reference["systems"]}
    summary = evalsite.evaluate(next((SHARED_DATA_DIRECTORY / name).glob("items.*")), systems, match=match).summary
    assert summary["paired"][reference["paired"]["candidate"]].items() <= reference["paired"].items()
    for system, expected in reference["systems"].items():
        actual = summary["systems"][system]
        assert all(actual[key] == expected[key] for key in ("correct_count", "total_count", "answered_count"))
        slices = actual["per_slice"]["source_group"]
        assert {
            value: {"correct_count": counts["correct_count"], "total_count": counts["item_count"]}
            for value, counts in slices.items()
        } == expected["slices"]
        assert all(
            measures.items() <= actual["per_label"][label].items()
            for label, measures in expected.get("per_label", {}).items()
        )
