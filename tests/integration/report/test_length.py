"""What the first screen shows, and the length of the page and of the PDF."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SHARED_DATA_DIRECTORY, needs_shared, run_evalsite
from pypdf import PdfReader

import evalsite

SCREEN_HEIGHT = 680


def open_report(page, site):
    """Open the report of `site` on a laptop's screen, and return the page's height."""
    page.set_viewport_size({"width": 1366, "height": SCREEN_HEIGHT})
    page.goto((site / "index.html").as_uri())
    return page.evaluate("document.documentElement.scrollHeight")


def assert_on_first_screen(page, claim_ids, findings):
    locators = [page.locator(f'[data-claim="{claim_id}"]') for claim_id in claim_ids]
    locators += [page.locator(".findings li", has_text=finding) for finding in findings]
    for locator in [*locators, page.locator("figure svg")]:
        box = locator.first.bounding_box()
        assert box["y"] + box["height"] <= SCREEN_HEIGHT, locator


def generate_table(item_count, label_count, error_rates):
    """Return items, and a system for each of `error_rates`. The last is also wrong on half of the slice `phone`."""
    rng = np.random.default_rng(0)
    labels = np.array([f"request_about_topic_{code}" for code in range(label_count)])
    expected = np.arange(item_count) % label_count
    table = pd.DataFrame({"expected_label": labels[expected], "text": "Where is the card that I ordered last week?"})
    table["channel"] = rng.choice(["chat", "email", "form", "phone"], item_count)
    table["region"] = rng.choice(list("ABCDEF"), item_count)
    for index, error_rate in enumerate(error_rates):
        is_weak = (table.channel == "phone") & (index == len(error_rates) - 1)
        is_wrong = rng.random(item_count) < error_rate + 0.5 * is_weak
        table[f"model-{index}"] = labels[(expected + is_wrong * rng.integers(1, 4, item_count)) % label_count]
    return table


def render_table(table, directory, **options):
    systems = [column for column in table if column.startswith("model-")]
    return evalsite.evaluate(table, systems, slice_field=["channel", "region"], show="text").render(
        directory, **options
    )


@pytest.mark.parametrize("is_project", [True, False])
def test_example_is_short_and_starts_with_its_losses(page, request, tmp_path, is_project):
    if not is_project:
        run_evalsite("render", "--plan", ROOT / "plans/evaluation_config.json", "--out", tmp_path, cwd=tmp_path.parent)
    assert open_report(page, request.getfixturevalue("example_site") if is_project else tmp_path) <= 4500
    claim_ids = ["baseline/match_fraction", "candidate/match_fraction", "candidate/difference", "candidate/macro_f1"]
    assert_on_first_screen(page, claim_ids, ["never predicts privacy", "largest fall in phone"])
    assert "But macro F1 fell, from 72.8% to 68.6%." in page.inner_text("main")


def test_four_systems_with_77_labels_fit_6000_pixels_and_8_pages(page, tmp_path):
    site = render_table(generate_table(1540, 77, [0.1, 0.12, 0.1, 0.1]), tmp_path, pdf=True)
    assert open_report(page, site) <= 6000
    assert len(PdfReader(site / "report.pdf").pages) <= 8
    claim_ids = [f"model-{n}/match_fraction" for n in range(4)] + [f"model-{n}/points" for n in (1, 2, 3)]
    assert_on_first_screen(page, claim_ids, ["where channel is phone"])
    open_captions = " ".join(page.locator("figcaption").all_inner_texts())
    assert "to model-3" in open_captions
    assert "to model-1" not in open_captions
    assert page.get_by_label("Find a label").is_visible()
    run_evalsite("verify", site)


def test_50_systems_fit_6000_pixels_and_name_the_unsolved_items(page, tmp_path):
    table = generate_table(400, 20, np.linspace(0.4, 0.2, 50))
    table.iloc[[20, 40], 4:] = "request_about_topic_5"
    site = render_table(table, tmp_path)
    assert open_report(page, site) <= 6000
    assert page.locator("figure svg").first.bounding_box()["y"] < SCREEN_HEIGHT - 200
    findings = page.locator(".findings li")
    assert findings.count() <= 6
    assert findings.nth(1).inner_text() == "No system is correct on 2 items: 20 and 40."
    run_evalsite("verify", site)
    findings.nth(1).get_by_role("link", name="40").click()
    page.wait_for_selector('#match-count[data-count="1"]')
    assert page.locator("[data-item-id]").get_attribute("data-item-id") == "40"


@needs_shared
def test_banking77_fits_6000_pixels_and_8_pages(page, tmp_path):
    directory = SHARED_DATA_DIRECTORY / "banking77"
    files = [directory / f"{name}_predictions.csv" for name in ("words", "bigrams", "characters", "naive_bayes")]
    options = ["--slice", "tags", "--bins", "n_chars", "--show", "text", "--confidence-column", "confidence"]
    run_evalsite("render", directory / "items.jsonl", *files, *options, "--pdf", "--out", tmp_path)
    assert open_report(page, tmp_path) <= 6000
    assert len(PdfReader(tmp_path / "report.pdf").pages) <= 8
