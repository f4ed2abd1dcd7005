"""Folded blocks, their numbering and the finder in a project, with each supported Quarto."""

import re
import subprocess

import pytest
from browsing import expect_match_count
from helpers import extract_pdf_text, run_evalsite, run_quarto, write_file

REPORT = """---
metadata-files: [.evalsite/report.yml]
---

{{< section summary >}}

See @tbl-paired and [the notes](notes/labels.qmd).

{{< section changes >}}

{{< section labels >}}

{{< table confusion >}}

{{< section method >}}

{{< section appendix >}}
"""


@pytest.fixture(scope="module", params=["quarto", "oldest-quarto"])
def site(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("folds")
    rows = (f"{n},topic {n % 70},topic {(n + (n % 3 == 0)) % 70},topic {(n + (n % 4 == 0)) % 70}\n" for n in range(210))
    table = write_file(directory / "table.csv", "item_id,expected_label,old,new\n" + "".join(rows))
    run_evalsite("init", directory / "project", table, "--predicted-column", "old", "--predicted-column", "new")
    write_file(directory / "project/report.qmd", REPORT)
    write_file(
        directory / "project/notes/labels.qmd", "---\ntitle: Notes\nformat: html\n---\n\n{{< section labels >}}\n"
    )
    run_quarto(directory / "project", "render", program=request.param)
    return directory / "project/output/site"


def normalize_whitespace(text):
    return " ".join(text.split())


def test_page_and_pdf_have_one_numbering(page, site):
    page.goto((site / "index.html").as_uri())
    captions = list(map(normalize_whitespace, page.locator("figcaption").all_text_contents()))
    summaries = page.locator("details.fold > summary").all_text_contents()
    pdf_text = normalize_whitespace(extract_pdf_text(site / "report.pdf"))
    assert len(captions) > 4
    assert [caption for caption in captions if caption not in pdf_text] == []
    assert summaries
    assert not re.search(r"(Table|Figure)\s\d", " ".join(summaries))
    reference = normalize_whitespace(page.inner_text("p:has(a.quarto-xref)"))
    assert reference in pdf_text
    assert reference.split()[2] == re.search(r"\d+", page.inner_text("#tbl-paired figcaption"))[0]


def test_cited_and_placed_tables_are_open_and_folds_keep_their_ids(page, site):
    page.goto((site / "index.html").as_uri())
    assert page.locator("#tbl-paired table").is_visible()
    assert page.locator("#tbl-confusion-2 table").is_visible()
    assert not page.locator("details#tbl-confusion table").is_visible()
    page.goto((site / "notes/labels.html").as_uri() + "#tbl-confusion")
    assert page.locator("details#tbl-confusion table").is_visible()


def test_finder_works_in_subdirectory(page, site):
    page.goto((site / "notes/labels.html").as_uri())
    page.get_by_role("searchbox").press_sequentially("pic 42")
    page.locator(".matches a").click()
    expect_match_count(page, 3)
    run_evalsite("verify", site)


def test_authored_links_and_references_are_coloured_in_pdf(site):
    command = ["pdftohtml", "-xml", "-stdout", "-i", site / "report.pdf"]
    markup = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    colour_by_font = dict(re.findall(r'<fontspec id="(\d+)"[^>]* color="(#\w+)"', markup))
    lines = re.findall(r'<text[^>]* font="(\d+)">(.*)</text>', markup)
    start = next(index for index, (_, text) in enumerate(lines) if text.strip() == "See")
    assert [colour_by_font[font] for font, _ in lines[start : start + 4]] == ["#000000", "#14559c"] * 2
