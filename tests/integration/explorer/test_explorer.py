"""The explorer's computed values and views, and its handling of rebuilt sites and failed requests."""

import os
import random
import shutil
import socket
from types import SimpleNamespace
from urllib.parse import quote, urlencode

import numpy as np
import pandas as pd
import pytest
from browsing import VISIT_SCRIPT, download_selection, expect_match_count, open_explorer, serve_directory
from helpers import EXAMPLE_FILES, evaluate_labels, generate_inputs, read_csv, run_evalsite
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect
from sklearn.metrics import precision_recall_fscore_support

import evalsite

SYSTEMS = ["a", "b", "c"]
READ_DATASETS_SCRIPT = "nodes => nodes.map((node) => ({ ...node.dataset }))"
READ_CELLS_SCRIPT = "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"


@pytest.fixture(scope="module")
def result():
    rng, item_count = np.random.default_rng(3), 3000
    expected = rng.integers(30, size=item_count)
    tags = [list(rng.choice(list("pqrs"), rng.integers(3), replace=False)) for _ in range(item_count)]
    items = pd.DataFrame({"expected_label": expected, "tags": tags, "group": rng.choice(list("xyz"), item_count)})
    systems = {}
    for name in SYSTEMS:
        predicted = np.where(rng.random(item_count) < 0.7, expected, rng.integers(30, size=item_count)).astype(str)
        confidence = np.where(rng.random(item_count) < 0.9, rng.random(item_count).round(2), np.nan)
        systems[name] = pd.DataFrame(
            {"predicted_label": np.where(rng.random(item_count) < 0.95, predicted, ""), "sure": confidence}
        )
    options = {"slice_field": ["tags", "group"], "missing": "incorrect", "columns": {"confidence": "sure"}}
    return evalsite.evaluate(items, systems, **options)


@pytest.fixture(scope="module")
def site(result, tmp_path_factory):
    return result.build(tmp_path_factory.mktemp("explorer"))


def generate_selections(count):
    rng = random.Random(5)
    choices = {
        "tags": list("pqrs"),
        "group": list("xyz"),
        "expected_label": ["3", "7", "11"],
        "b_status": ["correct", "wrong", "missing"],
        "c_outcome": ["both_correct", "candidate_only", "both_wrong"],
        "_min.a_confidence": ["0.25", "0.5"],
        "_max.b_confidence": ["0.75"],
    }
    for _ in range(count):
        keys = rng.sample(sorted(choices), rng.randint(0, 3))
        yield (
            {key: rng.sample(choices[key], rng.randint(1, min(2, len(choices[key])))) for key in keys},
            rng.choice(SYSTEMS),
        )


def build_fragment(selection, **state):
    return urlencode(selection | state, doseq=True, quote_via=quote)


def assert_counts_match(page, result, selection, baseline):
    rows = result.rows(selection)
    assert page.evaluate(VISIT_SCRIPT, build_fragment(selection, _baseline=baseline, _by="tags"))[0] == len(rows)
    correct_masks = {name: rows[f"{name}_status"] == "correct" for name in SYSTEMS}
    expected = [{"system": name, "correct": str(correct_masks[name].sum())} for name in SYSTEMS]
    for entry in (entry for entry in expected if entry["system"] != baseline):
        candidate_mask = correct_masks[entry["system"]]
        entry |= {
            "gained": str((candidate_mask & ~correct_masks[baseline]).sum()),
            "lost": str((~candidate_mask & correct_masks[baseline]).sum()),
        }
    assert page.eval_on_selector_all("#results [data-system]", READ_DATASETS_SCRIPT) == expected
    tags = rows.tags.map(lambda text: eval(text) or [""]).explode().value_counts()
    actual = page.eval_on_selector_all("#breakdown [data-value]", READ_DATASETS_SCRIPT)
    assert {row["value"]: int(row["count"]) for row in actual} == tags.to_dict()


def test_explorer_counts_match_python_result(page, result, site):
    open_explorer(page, site)
    for selection, baseline in generate_selections(25):
        assert_counts_match(page, result, selection, baseline)


def test_explorer_counts_match_python_result_in_firefox(result, site, tmp_path):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "Install Firefox."
    with socket.create_server(("127.0.0.1", 0)) as port_socket:
        port = port_socket.getsockname()[1]
    firefox = Marionette(
        bin=os.path.realpath(path), headless=True, port=port, gecko_log=str(tmp_path / "log"), workspace=str(tmp_path)
    )
    try:
        firefox.start_session()
        firefox.navigate((site / "evidence/index.html").as_uri())

        def evaluate_script(function, argument):
            script = f"Promise.resolve(({function})(arguments[0])).then(arguments[1])"
            return firefox.execute_async_script(script, [argument], sandbox=None)

        def evaluate_on_all(selector, function):
            return evaluate_script(f"(selector) => ({function})([...document.querySelectorAll(selector)])", selector)

        page = SimpleNamespace(evaluate=evaluate_script, eval_on_selector_all=evaluate_on_all)
        for selection, baseline in generate_selections(4):
            assert_counts_match(page, result, selection, baseline)
        assert evaluate_script(VISIT_SCRIPT, "_search=2999") == [1, ["2999"]]
    finally:
        firefox.cleanup()


def test_baseline_is_inferred_from_outcome_selection(page, tmp_path):
    open_explorer(
        page,
        evaluate_labels("a a", "a b", "a a", "a b", compare="previous").build(tmp_path),
        "third_outcome=baseline_only",
    )
    assert page.get_attribute('[data-system="third"]', "data-lost") == "1"


def test_count_links_refine_current_selection(page, site):
    open_explorer(page, site, "group=x&tags=p&b_status=wrong&b_status=correct&_by=tags")
    links = page.eval_on_selector_all(
        "#results td a, #breakdown td a", "all => all.map((a) => [a.hash, a.textContent])"
    )
    assert len(links) > 30
    for url_hash, text in (link for link in links if "%" not in link[1]):
        assert page.evaluate(VISIT_SCRIPT, url_hash[1:])[0] == int(text.replace(",", ""))


def test_label_recall_precision_and_f1_match_sklearn(page, result, site):
    rows = result.rows(group="x")
    scores = [
        precision_recall_fscore_support(rows.expected_label, rows[f"{name}_label"], labels=["7"]) for name in SYSTEMS
    ]
    expected = [[f"{100 * value[0]:.1f}%" for value in (recall, precision, f1)] for precision, recall, f1, _ in scores]
    open_explorer(page, site, "expected_label=7&group=x&a_status=correct")  # recall must ignore a_status
    actual = page.eval_on_selector_all("#label-results tbody tr", READ_CELLS_SCRIPT)
    assert [[cell.split()[0] for cell in row[1:]] for row in actual] == expected
    page.evaluate(VISIT_SCRIPT, "group=x&_by=expected_label")
    [row] = page.eval_on_selector_all('#breakdown [data-value="7"]', READ_CELLS_SCRIPT)
    assert [[row[2 + index], row[10 + index], row[7 + index]] for index in range(3)] == expected


def test_breakdown_is_sortable_and_searchable(page, result, site):
    open_explorer(page, site)
    page.select_option("#by", "expected_label")
    page.click("#breakdown th:has-text('difference') a >> nth=0")
    correct = result.per_label_results.pivot(index="label", columns="system", values="correct_count")
    first_row = page.locator("#breakdown [data-value]").first
    expect(first_row.locator("td >> nth=4")).to_contain_text(f"−{(correct.a - correct.b).max()}")
    page.fill("#find-group", "9")
    assert sorted(
        row["value"] for row in page.eval_on_selector_all("#breakdown [data-value]", READ_DATASETS_SCRIPT)
    ) == [
        "19",
        "29",
        "9",
    ]


def test_numeric_columns_and_ids_sort_numerically(page, result, site):
    assert open_explorer(page, site)[1] == list(map(str, range(50)))
    rows = result.rows(a_status="wrong").astype({"item_id": int}).sort_values("item_id")
    for sort, ascending in (("a_confidence", True), ("-a_confidence", False)):
        expected = rows.sort_values("a_confidence", ascending=ascending, kind="stable").item_id.astype(str).tolist()
        assert page.evaluate(VISIT_SCRIPT, f"a_status=wrong&_sort={sort}")[1] == expected[:50]
        assert page.evaluate(VISIT_SCRIPT, f"a_status=wrong&_sort={sort}&_page=999")[1][-1] == expected[-1]


def test_mean_score_is_computed_for_selection(page, tmp_path):
    table = pd.DataFrame({"source_group": list("xxxy"), "correct": [0.25, 1, None, 1]})
    open_explorer(page, evalsite.evaluate(table, match="given", threshold=0.5).build(tmp_path), "source_group=x")
    assert page.eval_on_selector_all("#results tbody tr", READ_CELLS_SCRIPT) == [["system", "1 of 3", "33.3%", "0.417"]]


@pytest.fixture(scope="module")
def free_text_site(tmp_path_factory):
    long_answer = "Let us see. " * 40 + "A hidden needle. " + "And so on. " * 40
    expected = [["Café Müller", "other"], ["it’s"], ["x"]]
    old = pd.DataFrame({"predicted_label": ["the red fox ran", "b", long_answer], "why": "Too vague."})
    systems = {"old": old, "new": ["the blue fox ran", "b", "c"]}
    items = pd.DataFrame({"expected_label": expected, "source_group": ["sea_turtle", "g", "g"]})
    return evalsite.evaluate(items, systems, match="normalized", show="why").build(tmp_path_factory.mktemp("texts"))


@pytest.mark.parametrize(
    ("search", "ids", "highlighted_texts"),
    [
        ("muller CAFE", ["0"], ["Café", "Müller"]),
        ("it's", ["1"], ["it’s"]),
        ("turtle", ["0"], ["turtle"]),
        ("needle", ["2"], ["needle"]),
        ('", "', [], []),
    ],
)
def test_search_matches_and_highlights_displayed_text(page, free_text_site, search, ids, highlighted_texts):
    assert open_explorer(page, free_text_site, f"_search={quote(search)}")[1] == ids
    assert page.locator("mark:visible").all_text_contents() == highlighted_texts


def test_item_view_highlights_differences_and_supports_keyboard_navigation(page, free_text_site):
    open_explorer(page, free_text_site)
    page.click("[data-item-id] a >> nth=0")
    expect(page.locator("#item article mark")).to_have_text(["red", "blue"])
    expect(page.locator("#item")).to_contain_text("Too vague.")
    for key, title in (("ArrowRight", "1"), ("j", "2"), ("ArrowLeft", "1")):
        page.keyboard.press(key)
        expect(page.locator("#item h2")).to_have_text(f"Item {title}")
    page.keyboard.press("Escape")
    expect(page.locator('[data-item-id="1"] a')).to_be_focused()
    page.evaluate(VISIT_SCRIPT, "item_id=1")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#item h2")).to_have_text("Item 2")


@pytest.mark.parametrize(("system_count", "width"), [(2, 820), (7, 1280), (7, 390), (20, 1280)])
def test_prediction_columns_fit_viewport(page, tmp_path, system_count, width):
    items = pd.DataFrame({"expected_label": ["a_label_of_some_length"] * 60, "text": "Some words. " * 20})
    site = evalsite.evaluate(
        items, {f"system_{n}": items.expected_label for n in range(system_count)}, show="text"
    ).build(tmp_path)
    page.set_viewport_size({"width": width, "height": 700})
    open_explorer(page, site)
    edges = page.eval_on_selector_all("#rows td", "cells => cells.map((cell) => cell.getBoundingClientRect().right)")
    assert max(edges) <= page.evaluate("document.documentElement.scrollWidth") == width
    page.evaluate("scrollTo(0, 2000)")
    assert system_count > 7 or width < 800 or page.locator("#rows thead").bounding_box()["y"] == 0


@pytest.mark.parametrize("control", ["#next", "#download"])
def test_rebuilt_report_prompts_reload(page, tmp_path, control):
    open_explorer(page, evaluate_labels("a " * 60, "a " * 60).build(tmp_path))
    evaluate_labels("b " * 60, "b " * 60).build(tmp_path)
    page.on("download", lambda _: pytest.fail("stale rows were downloaded"))
    page.click(control)
    expect(page.locator("#message")).to_contain_text("The report has changed")
    page.click("#message button")
    expect(page.locator("[data-item-id] td").first).to_have_text("b")


@pytest.fixture(scope="module")
def large_site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("large")
    run_evalsite("build", *generate_inputs(directory, 30_000, 10), "--out", directory / "site")
    return directory / "site"


def test_failed_shard_load_keeps_rows_and_can_be_retried(browser, large_site, tmp_path):
    with browser.new_page() as page:
        _, ids = open_explorer(page, site := shutil.copytree(large_site, tmp_path / "site"))
        (site / "evidence/data").rename(tmp_path / "away")
        page.evaluate("location.hash = '_page=300'")
        expect(page.locator("#message")).to_contain_text("connection")
        assert [row["itemId"] for row in page.eval_on_selector_all("[data-item-id]", READ_DATASETS_SCRIPT)] == ids
        (tmp_path / "away").rename(site / "evidence/data")
        page.click("#message button")
        expect(page.locator("[data-item-id]").first).to_have_attribute("data-item-id", "item-0014950")


def test_pending_search_hides_stale_count_and_superseded_failure_is_ignored(browser, large_site):
    with serve_directory(large_site) as base_url, browser.new_page() as page:
        pending_routes = []
        page.route("**/rows-3.js*", lambda route: pending_routes.append(route))
        page.goto(f"{base_url}/evidence/index.html")
        expect_match_count(page, 30_000)
        with page.expect_request("**/rows-3.js*"):
            page.evaluate("location.hash = '_search=777'")
        expect(page.locator("#match-count")).to_have_text("Searching…")
        _, ids = page.evaluate(VISIT_SCRIPT, "_page=2")
        with page.expect_event("requestfailed"):
            pending_routes[0].abort()
        page.wait_for_timeout(200)
        assert page.evaluate(VISIT_SCRIPT, "_page=2")[1] == ids
        assert page.inner_text("#message") == ""


def test_typing_adds_one_history_entry_and_download_uses_latest_search(page, large_site):
    open_explorer(page, large_site)
    history_length = page.evaluate("history.length")
    for text, count in (("item-00001", 100), ("item-000012", 10)):
        page.fill("#search", text)
        expect_match_count(page, count)
    page.fill("#search", "item-0000123")
    assert [row[0] for row in read_csv(download_selection(page))] == ["item_id", "item-0000123"]
    assert page.evaluate("history.length") == history_length + 1


def test_back_navigation_restores_scroll_position(page, tmp_path):
    run_evalsite("render", *EXAMPLE_FILES, "--out", tmp_path)
    page.goto((tmp_path / "index.html").as_uri())
    link = page.locator('[data-claim="candidate/correct_count/billing"]').last
    link.scroll_into_view_if_needed()
    report_scroll_y = page.evaluate("scrollY")
    link.click()
    page.click("[data-item-id] a >> nth=-1", trial=True)
    explorer_scroll_y = page.evaluate("scrollY")
    page.click("[data-item-id] a >> nth=-1")
    expect(page.locator("#item h2")).to_be_visible()
    page.go_back()
    page.wait_for_function(f"scrollY === {explorer_scroll_y}")
    page.click("#report")
    page.wait_for_function(f"scrollY === {report_scroll_y}")
    assert min(report_scroll_y, explorer_scroll_y) > 500
