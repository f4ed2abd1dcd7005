"""Every number in the report links to the rows that it is computed from. These tests use a real browser."""

import re

import pandas as pd
import pytest
from browsing import (
    VISIT_SCRIPT,
    check_every_link,
    download_selection,
    expect_match_count,
    open_explorer,
    serve_directory,
)
from helpers import evaluate_labels, generate_inputs, read_csv, read_item_rows, run_evalsite, select_rows
from playwright.sync_api import expect
from pypdf import PdfReader
from sklearn.metrics import f1_score, recall_score

import evalsite


def compute_link_value(rows, link, text, claim):
    """Return the expected value of `link`, computed from `rows`.

    A ratio's denominator is the link's selection without its status and outcome terms.
    """
    selected_rows, query = select_rows(rows, link), link.partition("#")[2].split("&")
    denominator_rows = select_rows(
        rows, "#" + "&".join(term for term in query if not re.match(r"\w+_(status|outcome)=", term))
    )
    if "/precision/" in claim:
        denominator_rows = [row for row in rows if row[f"{claim.split('/')[0]}_label"] == claim.split("/")[2]]
    net_gain = sum({"candidate_only": 1, "baseline_only": -1}.get(row["candidate_outcome"], 0) for row in selected_rows)
    if "/f1/" in claim or claim.endswith(("_f1", "balanced_accuracy")):
        system, measure, *label = claim.split("/")
        pairs = [[row[column] for row in rows] for column in ("expected_label", f"{system}_label")]
        average = "weighted" if measure == "weighted_f1" else "macro"
        score_function = recall_score if measure == "balanced_accuracy" else f1_score
        return pytest.approx(100 * score_function(*pairs, labels=label or None, average=average), abs=0.0501)
    if text == "not defined":
        return None if not denominator_rows else "a ratio"
    if text.endswith(("%", "points")):
        return pytest.approx(
            100 * (len(selected_rows) if text.endswith("%") else net_gain) / len(denominator_rows), abs=0.0501
        )
    return net_gain if "/difference" in claim else len(selected_rows)


def test_link_values_match_values_recomputed_from_rows(page, either_site):
    rows, links = check_every_link(page, either_site)
    assert len(links) > 80
    for link, _, text, claim in links:
        if claim:
            displayed_value = (
                None if text == "not defined" else float(re.sub(r"[,%]| points", "", text).replace("−", "-"))
            )
            assert displayed_value == compute_link_value(rows, link, text, claim), (link, text)


def test_every_number_is_linked(page, either_site):
    page.goto((either_site / "index.html").as_uri())
    # User-supplied text (in <bdi>) and figure axes may contain unlinked digits.
    text = page.evaluate("""() => {
      document.querySelectorAll("main a, main bdi, main svg").forEach((node) => node.remove());
      return document.querySelector("main").textContent;
    }""")
    assert "Paired outcomes" in text
    assert not re.findall(r".{0,30}\d.{0,30}", re.sub(r"(Table|Figure)\s\d+:|F1", "", text))


def test_markdown_and_pdf_have_absolute_versions_of_html_links(tmp_path):
    site = evaluate_labels("a b b", "a a b", "b b b", site_url="https://example.org/r/index.html").render(
        tmp_path, pdf=True
    )
    html = (site / "index.html").read_text().replace("&amp;", "&")
    html_links, unfolded_links = (
        set(re.findall(r'href="(evidence/[^"]*)"', text))
        for text in (html, re.sub(r"(?s)<details.*?</details>", "", html))
    )
    markdown_links = set(re.findall(r"\]\(https://example.org/r/(evidence/[^)]*)\)", (site / "report.md").read_text()))
    pdf_urls = {
        annotation.get_object()["/A"]["/URI"]
        for page in PdfReader(site / "report.pdf").pages
        for annotation in page.get("/Annots", [])
    }
    assert all(url.startswith("https://example.org/r/") for url in pdf_urls)
    assert {url.removeprefix("https://example.org/r/") for url in pdf_urls if "evidence/" in url} == unfolded_links
    assert markdown_links == html_links


def test_navigation_from_claim_link_supports_filters_search_and_history(page, example_site):
    page.goto((example_site / "index.html").as_uri())
    page.click('[data-claim="candidate/baseline_only"] >> nth=0')
    expect_match_count(page, 9)
    expect(page.locator("#description")).to_have_text("Items where paired outcome is Only Baseline correct.")
    page.get_by_label("phone 5").press("Space")
    expect_match_count(page, 5)
    expect(page.get_by_label("phone 5")).to_be_focused()
    page.fill("#search", "IN  THE RAIN")
    expect_match_count(page, 1)
    expect(page.locator("[data-item-id]")).to_contain_text("✗ wrong")
    page.go_back()
    expect_match_count(page, 5)
    expect(page.locator("#search")).to_have_value("")
    page.click("#chips a >> nth=0")
    expect_match_count(page, 20)
    page.click("[data-item-id] a >> nth=0")
    expect(page.locator("#item nav")).to_contain_text("1 of 20")
    page.click("#report")
    expect(page.locator("h1")).to_have_text("Routing support messages")


def test_empty_selection_and_unknown_column_show_messages(page, example_site):
    assert open_explorer(page, example_site, "expected_label=nothing") == [0, []]
    expect(page.locator("#message")).to_contain_text("No items match")
    for column in ("colour", "constructor", "__proto__"):
        assert page.evaluate(VISIT_SCRIPT, f"{column}=red") == [0, []]
        expect(page.locator("#message")).to_contain_text(f"unknown column: {column}")
        expect(page.locator("#download")).to_be_disabled()


def test_pagination_search_and_download_span_shards(page, tmp_path):
    run_evalsite("build", *generate_inputs(tmp_path, 30_000, 300), "--out", site := tmp_path / "site")
    rows, link = read_item_rows(site), "source_group=forum&source_group=phone&candidate_status=wrong"
    ids = [row["item_id"] for row in select_rows(rows, f"#{link}")]
    assert len(list(site.glob("evidence/data/rows-*"))) > 5
    assert open_explorer(page, site, link) == [len(ids), ids[:50]]
    page.click("#next")
    expect(page.locator("[data-item-id]").first).to_have_attribute("data-item-id", ids[50])
    assert [row[0] for row in read_csv(download_selection(page))[1:]] == ids
    assert page.evaluate(VISIT_SCRIPT, f"{link}&_page=9999")[1][-1] == ids[-1]
    assert page.evaluate(VISIT_SCRIPT, "item_id=item-0029999&item_id=item-0000000") == [
        2,
        ["item-0000000", "item-0029999"],
    ]
    assert page.evaluate(VISIT_SCRIPT, "_search=777")[0] == sum("777" in row["item_id"] for row in rows)
    page.evaluate(VISIT_SCRIPT, "")
    assert download_selection(page).read_bytes() == (site / "artifacts/aligned_items.csv").read_bytes()
    page.get_by_role("searchbox", name="Find a value of expected label").press_sequentially("label_212")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect_match_count(page, sum(row["expected_label"] == "label_212" for row in rows))


def test_tags_are_selectable_and_scores_are_shortened_only_for_display(page, tmp_path):
    tags, scores = [["card", "fee"], ["fee"], [], ["card"]], [0.49999999, 1 / 3, None, 12345.678]
    table = pd.DataFrame({"tags": tags, "correct": scores})
    site = evalsite.evaluate(table, match="given", threshold=0.5, slice_field="tags").build(tmp_path)
    assert open_explorer(page, site, "tags=fee") == [2, ["0", "1"]]
    expect(page.locator("#description")).to_have_text("Items where tags has fee.")
    expect(page.locator("[data-item-id]")).to_contain_text(["card, fee", "score 0.3333"])
    expect(page.locator("[data-item-id]").first).to_contain_text("wrongscore 0.4999")
    page.get_by_label("card 2").check()
    expect_match_count(page, 3)
    assert page.evaluate(VISIT_SCRIPT, "tags=") == [1, ["2"]]
    page.evaluate(VISIT_SCRIPT, "")
    assert download_selection(page).read_bytes() == (site / "artifacts/aligned_items.csv").read_bytes()


def test_long_text_is_collapsed_and_keeps_line_breaks(page, tmp_path):
    answer = "first\nsecond\n" + "x" * 200_000 + " So 42."
    site = evalsite.evaluate({"a": "y"}, {"s": {"a": answer}}, match="normalized").build(tmp_path)
    open_explorer(page, site)
    assert page.locator("[data-item-id]").bounding_box()["height"] < 400
    expect(page.locator("td summary")).to_contain_text("So 42.")
    page.click("td summary")
    assert page.inner_text("td details > bdi") == answer


def test_site_works_under_url_subpath(page, example_site):
    with serve_directory(example_site.parent.parent) as base_url:
        page.goto(f"{base_url}/output/site/")
        for link in page.eval_on_selector_all("a[href]:not([data-count])", "links => links.map(a => a.href)"):
            assert page.request.get(link).ok
        page.locator(".matrix a[data-count='21']").click()
        expect_match_count(page, 21)
        page.close()


def test_explorer_links_to_csv_without_javascript(browser, example_site):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((example_site / "evidence/index.html").as_uri())
        assert page.locator('a[href="../artifacts/aligned_items.csv"]').is_visible()
