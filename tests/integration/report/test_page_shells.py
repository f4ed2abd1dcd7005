"""The page that Jinja writes without a project has the content of the page that Quarto writes in one."""

import json

import pytest
from helpers import EXAMPLE_FILES, ROOT, run_evalsite, write_file

READ_PAGE_SCRIPT = """() => {
  const normalize = (element) => element.textContent.replace(/\\s+/g, " ").trim();
  const select = (selector) => [...document.querySelectorAll(selector)];
  document.querySelector("table.inputs tbody").remove(); // a project has more input files
  const blocks = "main h2, .evalsite :is(p, li, figcaption, summary, th, td, text, .rows > *)";
  const links = select(".evalsite a:not(.anchorjs-link)");
  return {
    title: [document.title, ...select("h1.title, .subtitle").map(normalize)],
    contents: select("#TOC a").map((link) => [link.hash, normalize(link)]),
    text: select(blocks).map(normalize),
    captions: select("figcaption").map((caption) => [caption.parentElement.closest("[id]").id, normalize(caption)]),
    folds: select("details").map((fold) => fold.id),
    links: links.map((link) => [link.getAttribute("href"), link.dataset.claim, link.dataset.count]),
  };
}"""
PLANS = {
    "two": {
        "title": "<b>A</b> & {{< var x >}}",
        "question": "Is *it* up?",
        "items": str(EXAMPLE_FILES[0]),
        "systems": [{"name": path.stem, "predictions": str(path)} for path in EXAMPLE_FILES[1:]],
        "show": ["text"],
    },
    "four": {
        "items": str(ROOT / "tests/golden/table.csv"),
        "systems": [{"name": name, "column": name} for name in "abcd"],
        "missing": "incorrect",
        "unlisted": "incorrect",
        "intervals": True,
    },
}


@pytest.mark.parametrize("case", PLANS)
def test_both_pages_have_same_text_claims_and_numbering(page, tmp_path, case):
    plan_path = write_file(tmp_path / "plan.json", json.dumps(PLANS[case]))
    run_evalsite("render", "--plan", plan_path, "--out", tmp_path / "plain")
    run_evalsite("init", tmp_path / "project", "--plan", plan_path)
    run_evalsite("render", "--out", tmp_path / "quarto", cwd=tmp_path / "project")
    contents = []
    for site in ("plain", "quarto"):
        page.goto((tmp_path / site / "index.html").as_uri())
        contents.append(page.evaluate(READ_PAGE_SCRIPT))
    assert ["tbl-results", "Table 1: Results"] in contents[0]["captions"]
    assert len(contents[0]["links"]) > 100
    for key, expected in contents[1].items():
        assert contents[0][key] == expected
