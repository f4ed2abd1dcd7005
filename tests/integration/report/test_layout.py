"""Large reports on a desktop, on a phone, in print and as a PDF, and the page's script."""

import re

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from browsing import expect_match_count
from geometry import FIND_CHART_DEFECTS_SCRIPT, find_overlapping_words, read_pdf_words
from helpers import extract_pdf_text, run_evalsite
from playwright.sync_api import expect
from pypdf import PdfReader

import evalsite

SYSTEMS = [f"deepseek-coder-v2-preview-{size}b-{kind}" for size in range(1, 26) for kind in ("base", "instruct")]
LABELS = [f"balance_not_updated_after_transfer_{number}" for number in range(1000)]
A4_WIDTH, A4_HEIGHT = 595, 842
site_names = pytest.mark.parametrize("site_name", ["many_systems_site", "many_labels_site"])


@pytest.fixture(scope="module")
def many_systems_site(tmp_path_factory):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"expected_label": "yes", "source_group": rng.choice(["maths", "lists", "graphs"], 200)})
    systems = {name: np.where(rng.random(200) < rng.uniform(0.02, 0.9), "yes", "no") for name in SYSTEMS}
    return evalsite.evaluate(table, systems, match="normalized").render(tmp_path_factory.mktemp("systems"), pdf=True)


@pytest.fixture(scope="module")
def many_labels_site(tmp_path_factory):
    rng, expected = np.random.default_rng(2), np.arange(10_000) % 1000
    table = pd.DataFrame({"expected_label": np.array(LABELS)[expected], "source_group": rng.choice(["a", "b"], 10_000)})
    names = ("naive_bayes", "characters", "transformer", "transformer_large")
    systems = {name: np.array(LABELS)[(expected + (rng.random(10_000) > 0.6)) % 1000] for name in names}
    return evalsite.evaluate(table, systems).render(tmp_path_factory.mktemp("labels"), pdf=True)


def open_report(page, site, width=1366, has_open_folds=False):
    page.set_viewport_size({"width": width, "height": 680})
    page.goto((site / "index.html").as_uri())
    if has_open_folds:
        page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")


def remove_whitespace(text):
    return re.sub(r"\s", "", text)


@pytest.mark.parametrize("site_name", ["example_site", "answers_site", "many_systems_site", "many_labels_site"])
def test_chart_text_is_legible_at_every_width(page, request, site_name):
    open_report(page, request.getfixturevalue(site_name), has_open_folds=True)
    assert page.locator(".panels text").count() > 10
    for width in (360, 375, 768, 1366):
        page.set_viewport_size({"width": width, "height": 680})
        assert page.evaluate(FIND_CHART_DEFECTS_SCRIPT) == [], width
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        overflow_script = "table => table.offsetWidth - table.parentElement.clientWidth"
        assert page.locator("table.results").evaluate(overflow_script) <= 1


def test_chart_fills_column_without_growing_taller(page, example_site):
    open_report(page, example_site)
    panels, heights = page.locator(".panels:has(.changes)").first, []
    for width in (768, 1366):
        page.set_viewport_size({"width": width, "height": 680})
        column, plot = panels.bounding_box(), panels.locator(".plot").last.bounding_box()
        assert column["x"] + column["width"] - plot["x"] - plot["width"] < 40
        heights.append(column["height"])
    assert column["width"] == page.locator("table.results").bounding_box()["width"]
    assert heights[0] == heights[1]


def test_bars_are_proportional_and_level_with_their_labels(page, many_systems_site):
    for width in (360, 1366):
        open_report(page, many_systems_site, width, has_open_folds=True)
        rows = page.locator(".panel.bars").first.evaluate("""(panel) => {
          const getBoxes = (query) => [...panel.querySelectorAll(query)].map((node) => node.getBoundingClientRect());
          const bars = getBoxes("svg > g > rect").sort((left, right) => left.top - right.top);
          const [labels, links] = [getBoxes(".rows > span"), panel.querySelectorAll("a")];
          return bars.map((bar, index) => [
            bar.width / parseFloat(links[index].textContent),
            bar.top + bar.bottom - labels[index].top - labels[index].bottom,
          ]);
        }""")
        scales, offsets = np.array([row for row in rows if row[0] > 0]).T
        assert len(scales) > 3
        assert scales == pytest.approx(scales[0], rel=0.03)
        assert np.abs(offsets).max() < 2


def test_charts_show_long_names_in_full(page, many_systems_site):
    open_report(page, many_systems_site, 360, has_open_folds=True)
    assert set(SYSTEMS) <= set(page.locator(".rows > span").all_text_contents())


def test_project_page_has_contents_on_phone(page, example_site):
    open_report(page, example_site, 360)
    page.locator(".evalsite-contents").get_by_role("link", name="Labels").click()
    expect(page.locator("#sec-labels > h2")).to_be_in_viewport()
    page.set_viewport_size({"width": 1366, "height": 680})
    expect(page.locator(".evalsite-contents")).to_be_hidden()


def read_result_rows(page):
    return [
        (name, int(correct.split()[0]))
        for name, correct in page.locator("table.results tbody tr").evaluate_all(
            "rows => rows.map((row) => [row.querySelector('bdi').textContent, row.cells[1].textContent])"
        )
    ]


@pytest.mark.parametrize("width", [360, 1366])
def test_header_sorts_by_click_and_key_and_restores_order(page, many_systems_site, width):
    open_report(page, many_systems_site, width, has_open_folds=True)
    declared_rows, header = read_result_rows(page), page.locator("table.results thead th").nth(1)
    header.click()
    assert read_result_rows(page) == sorted(declared_rows, key=lambda row: -row[1]) != declared_rows
    expect(header).to_have_attribute("aria-sort", "descending")
    header.get_by_role("button").press("Enter")
    assert read_result_rows(page) == sorted(declared_rows, key=lambda row: row[1])
    header.get_by_role("button").press("Space")
    assert read_result_rows(page) == declared_rows
    assert page.locator("[aria-sort]").count() == 0


def test_finder_opens_label_from_part_of_its_name(page, many_labels_site):
    open_report(page, many_labels_site)
    page.get_by_role("searchbox").first.press_sequentially("Transfer 73")
    expect(page.locator(".finder [role=status]").first).to_have_text("The first 8 of 20 matches")
    page.keyboard.type("1")
    page.keyboard.press("Enter")
    expect_match_count(page, 10)
    assert LABELS[731] in page.url


@pytest.mark.parametrize("site_name", ["example_site", "many_systems_site"])
def test_back_restores_folds_and_scroll_position(page, request, site_name):
    open_report(page, request.getfixturevalue(site_name))
    folds = page.locator("details.fold:has(td a[data-count])")
    for fold in (folds.first, folds.last):
        if fold.get_attribute("open") is None:
            fold.locator("summary").click(position={"x": 4, "y": 8})
    link = folds.last.locator("td a[data-count]").last
    link.scroll_into_view_if_needed()
    link_top, open_count = link.bounding_box()["y"], page.locator("details[open]").count()
    link.click()
    page.wait_for_url("**/evidence/**")
    page.go_back()
    expect(page.locator("details[open]")).to_have_count(open_count)
    link.evaluate(
        """(link, top) => new Promise((resolve, reject) => {
          setInterval(() => Math.abs(link.getBoundingClientRect().top - top) < 2 && resolve(), 50);
          setTimeout(() => reject(new Error(`at ${link.getBoundingClientRect().top}, not ${top}`)), 5000);
        })""",
        link_top,
    )


@site_names
def test_large_report_has_no_serious_accessibility_violation(page, request, site_name):
    page.emulate_media(color_scheme="dark")
    open_report(page, request.getfixturevalue(site_name), 360)
    if site_name == "many_labels_site":
        page.get_by_role("searchbox").first.fill("7")
    violations = Axe().run(page, options={"preload": False}).response["violations"]
    assert [violation["id"] for violation in violations if violation["impact"] in ("serious", "critical")] == []


@pytest.mark.parametrize("site_name", ["example_site", "many_systems_site"])
def test_printed_page_has_folded_tables_and_whole_charts(page, request, tmp_path, site_name):
    open_report(page, request.getfixturevalue(site_name))
    page.pdf(path=tmp_path / "printed.pdf", format="A4")
    page_texts = [remove_whitespace(text) for text in extract_pdf_text(tmp_path / "printed.pdf").split("\f")]
    folded_rows = page.locator("details:not([open]) tbody tr").all_text_contents()
    assert len(folded_rows) > 10
    assert [row for row in folded_rows if not any(remove_whitespace(row) in text for text in page_texts)] == []
    for labels in page.locator(".rows").evaluate_all(
        "all => all.map((rows) => [...rows.children].map((row) => row.textContent))"
    ):
        assert any(all(remove_whitespace(label) in text for label in labels) for text in page_texts), labels
    headings = [
        remove_whitespace(text) for text in page.locator("main :is(h2, figcaption, summary, .note)").all_text_contents()
    ]
    for words in read_pdf_words(tmp_path / "printed.pdf")[:-1]:
        last_bottom = max(word.bottom for word in words)
        last_line = "".join(word.text for word in words if word.bottom > last_bottom - 4)
        assert last_line not in headings


@site_names
def test_pdf_text_is_inside_margins_and_does_not_overlap(request, site_name):
    site = request.getfixturevalue(site_name)
    pages = read_pdf_words(site / "report.pdf")
    assert 2 <= len(pages) <= 12
    for words in pages:
        assert len(words) > 30  # no page has only a caption
        assert [
            word for word in words if word.left < 50 or word.right > A4_WIDTH - 50 or word.bottom > A4_HEIGHT - 25
        ] == []
        assert find_overlapping_words(words) == []
    run_evalsite("verify", site)


@site_names
def test_pdf_has_numbering_names_and_links_of_page(page, request, site_name):
    site = request.getfixturevalue(site_name)
    open_report(page, site)
    pdf_text = remove_whitespace(extract_pdf_text(site / "report.pdf"))
    texts = page.locator("figcaption, figure .rows > span, figure tbody th bdi").all_text_contents()
    assert len(texts) > 10
    assert [text for text in texts if remove_whitespace(text) not in pdf_text] == []
    annotations = (
        link.get_object() for pdf_page in PdfReader(site / "report.pdf").pages for link in pdf_page.annotations or ()
    )
    pdf_urls = {annotation["/A"]["/URI"] for annotation in annotations if "/URI" in annotation.get("/A", {})}
    assert (
        set(page.locator("figure a").evaluate_all("links => links.map((link) => link.getAttribute('href'))"))
        <= pdf_urls
    )
