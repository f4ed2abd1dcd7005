"""Compare the report's text, numbers and links with the golden files. `make goldens` updates those files."""

import os
import shutil

import pytest
from helpers import ROOT, read_json, write_file

import evalsite

GOLDEN_DIRECTORY = ROOT / "tests/golden"
LENIENT_OPTIONS = {"labels": ["cat", "dog", "fox"], "missing": "incorrect", "unlisted": "incorrect", "show": "text"}
CASES = {
    "one": (["d"], LENIENT_OPTIONS | {"checks": [{"min": 0.5}]}),
    "two": (["a", "b"], {"match": "normalized", "selections": {"inside": {"source_group": "indoor"}}}),
    "four": (list("abcd"), LENIENT_OPTIONS | {"checks": [{"measure": "recall", "max_drop": 0.2, "min_items": 4}]}),
    "previous": (list("abc"), LENIENT_OPTIONS | {"compare": "previous", "intervals": True, "slice_field": []}),
}


def read_site_texts(site):
    paths = [site / "report.md", *site.glob("artifacts/*.csv"), site / "artifacts/summary.json"]
    claims = read_json(site / "artifacts/claims.json")
    claim_lines = sorted(f"{claim['id']}  {claim['text']}  {claim['link']}\n" for claim in claims)
    text_by_filename = {path.name: path.read_text("utf-8") for path in paths} | {"claims.txt": "".join(claim_lines)}
    return {
        name: text.replace(f"evalsite:{evalsite.__version__}", "evalsite:VERSION")
        for name, text in text_by_filename.items()
    }


@pytest.mark.parametrize("name", CASES)
def test_report_and_artifacts_match_golden_files(name, tmp_path):
    systems, options = CASES[name]
    text_by_filename = read_site_texts(
        evalsite.evaluate(GOLDEN_DIRECTORY / "table.csv", systems, **options).build(tmp_path)
    )
    if os.environ.get("UPDATE_GOLDENS"):
        shutil.rmtree(GOLDEN_DIRECTORY / name, ignore_errors=True)
        for filename, text in text_by_filename.items():
            write_file(GOLDEN_DIRECTORY / name / filename, text)
    assert text_by_filename == {path.name: path.read_text("utf-8") for path in (GOLDEN_DIRECTORY / name).iterdir()}
