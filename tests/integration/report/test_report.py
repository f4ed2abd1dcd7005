"""The report's findings, figures, size and layout."""

import re

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from helpers import (
    EXAMPLE_FILES,
    SHARED_DATA_DIRECTORY,
    evaluate_labels,
    extract_pdf_text,
    generate_inputs,
    get_summary_text,
    needs_shared,
    run_evalsite,
)
from pypdf import PdfReader

import evalsite


def test_injected_regressions_are_visible_without_scrolling(page, tmp_path):
    run_evalsite("render", *generate_inputs(tmp_path, 100_000, 10), "--out", tmp_path / "site")
    page.goto((tmp_path / "site/index.html").as_uri())
    for finding in ("where source_group is forum", "never predicts label_9"):
        box = page.locator(".findings li", has_text=finding).bounding_box()
        assert box["y"] + box["height"] < page.viewport_size["height"]
    assert not re.search(r"\b(better|worse|best|winner|wins|improv|significan)", page.inner_text("main"))


def get_findings(result):
    return [line[2:] for line in str(result).splitlines() if line.startswith("- ")]


def evaluate_thirty_slices():
    """Evaluate 30 slices of 100 items, in which `new` loses 45 items in g20, gains 6 in g03 and loses 1 in g05."""
    table = pd.DataFrame({"source_group": [f"g{n // 100:02}" for n in range(3000)], "expected_label": "x"})
    table["old"] = table["new"] = (["x"] * 80 + ["y"] * 20) * 30
    table.loc[2000:2044, "new"], table.loc[380:385, "new"], table.loc[500, "new"] = "y", "x", "y"
    return evalsite.evaluate(table, ["old", "new"], match="normalized")


def test_findings_lead_with_the_subgroup_that_fell():
    assert get_findings(evaluate_thirty_slices())[0].startswith(
        "new fell on the 100 items where source_group is g20: from 80 to 35 correct (−45.0 points)."
    )


def evaluate_losses(size_and_lost_count_by_slice, **options):
    """Evaluate `old`, which is always correct, and `new`, which loses the given count in each slice."""
    rows = [
        (name, "x", "x", "y" if index < lost_count else "x")
        for name, (size, lost_count) in size_and_lost_count_by_slice.items()
        for index in range(size)
    ]
    table = pd.DataFrame(rows, columns=["source_group", "expected_label", "old", "new"])
    return evalsite.evaluate(table, ["old", "new"], match="normalized", **options)


def test_examples_are_of_the_system_whose_answers_moved_most(tmp_path):
    table = pd.DataFrame({"expected_label": ["x"] * 40, "old": "x", "silent": "", "new": ["x"] * 35 + ["y"] * 5})
    result = evalsite.evaluate(table, ["old", "silent", "new"], match="normalized")
    assert re.search(r"Table&nbsp;2: [^\n]* to <bdi[^>]*>new<", (result.render(tmp_path) / "index.html").read_text())


def test_item_table_has_no_expected_column_beside_verdicts(tmp_path):
    table = pd.DataFrame({"item_id": ["a", "b"], "old": [True, False], "new": [False, True]})
    text = (evalsite.evaluate(table, ["old", "new"], match="given").build(tmp_path) / "report.md").read_text()
    assert "| Item | old | new | Row |" in text


def test_change_is_not_called_spread_where_an_unnamed_label_or_few_items_hold_it():
    expected = list("ab") * 100 + list("cde") * 21
    systems = {f"no_{label}": ["b" if value == label else value for value in expected] for label in "cde"}
    findings = get_findings(evalsite.evaluate(expected, {"old": expected, **systems}, subgroups=False))
    assert any("no_e" in text and " e: from 21 to 0" in text for text in findings)
    findings = get_findings(evaluate_labels(list("ab") * 15, list("ab") * 15, list("ba") * 5 + list("ab") * 10))
    assert findings[-1] == "Too few items changed to tell whether the change is spread over the items."


def test_baseline_never_predicts_a_label_only_if_on_none_of_its_rows():
    expected = list("ab") * 10 + ["c"] * 15
    old = expected[:20] + ["a"] * 10 + ["c"] * 5
    assert "never predicts" not in str(evaluate_labels(expected, old, expected, expected[:30], common_items=True))


def test_first_sentence_mentions_a_failed_check():
    for bound, is_mentioned in ((0.9, True), (0.1, False)):
        first_line = str(evaluate_labels("a b", "a a", checks=[{"min": bound}])).splitlines()[0]
        assert first_line.endswith("A check failed.") == is_mentioned


def test_largest_fall_is_judged_against_the_size_of_its_slice():
    assert get_findings(evaluate_losses({"big": (1000, 100), "medium": (200, 18), "small": (20, 5)})) == [
        "new fell in the source_group slice small: from 20 to 15 correct of 20 (−25.0 points).",
        "As far as a search can tell, the change is spread over the items: "
        "no subgroup stands out by more than chance would give.",
    ]


def test_slices_that_tie_for_the_largest_fall_are_both_named():
    assert get_findings(evaluate_losses({"men": (20, 3), "other": (20, 0), "women": (20, 3)}, subgroups=False)) == [
        "By source_group, new has its largest fall in men (and equally in women): "
        "from 20 to 17 correct of 20 (−15.0 points)."
    ]


@pytest.mark.parametrize(
    ("slices", "start"),
    [
        ({"a": (50, 0), "b": (50, 0)}, "No item was lost or gained."),
        ({"a": (50, 2), "b": (50, 0)}, "Too few items changed to tell whether"),
        ({"a": (100, 20)}, "The items have no label, slice or shown column that could tell whether"),
        ({"a": (500, 50), "b": (50, 5)}, "As far as a search can tell, the change is spread"),
    ],
)
def test_change_is_called_spread_only_if_a_search_could_tell(slices, start):
    (finding,) = get_findings(evaluate_losses(slices))
    assert finding.startswith(start)


def test_summary_of_many_systems_names_every_system_that_ties_for_the_largest_fall():
    table = pd.DataFrame({"expected_label": ["x"] * 10})
    systems = {f"s{n}": ["y"] * lost + ["x"] * (10 - lost) for n, lost in enumerate([0, 1, 4, 2, 0, 3, 4, 1, 1])}
    summary_text = get_summary_text(evalsite.evaluate(table, systems, match="normalized"))
    assert "the total fell most for s2 (−4 items) and s6 (−4 items)." in summary_text


def test_truncated_slice_chart_keeps_largest_changes_in_order_with_note(tmp_path):
    result = evaluate_thirty_slices()
    names = [label.get_text() for label in result.figures["slices"].axes[0].get_yticklabels()]
    assert names == [f"g{n:02}" for n in (*range(11), 20)]
    text = (result.build(tmp_path) / "report.md").read_text()
    assert "Of [30](evidence/index.html#_by=source_group) slices, only the [12](" in text
    assert "moved most are shown, in their own order; some that tie with them are not" in text


def test_findings_limit_keeps_label_with_zero_recall():
    expected = ["big"] * 300 + ["other"] * 300 + ["rare"] * 5
    table = pd.DataFrame({"expected_label": expected, "old": expected})
    table = table.assign(**{f"field{n}": [f"v{row % (n + 2)}" for row in range(605)] for n in range(7)})
    table["new"] = ["other"] * 200 + ["rare"] + expected[201:600] + ["big"] * 5
    findings = get_findings(evalsite.evaluate(table, ["old", "new"], slice_field=[f"field{n}" for n in range(7)]))
    assert findings[0].startswith("new fell on the 300 items where the label is big")
    assert findings[1] == "new has nothing correct for rare (old had 5 of 5)."


def test_further_labels_with_zero_recall_include_small_labels():
    expected = [*"abc" * 4, "e", "f", *"z" * 30]
    table = pd.DataFrame({"expected_label": expected, "old": expected, "new": "z"})
    (finding,) = (text for text in get_findings(evalsite.evaluate(table, ["old", "new"])) if "never predicts" in text)
    assert finding.endswith("c (old had 4 of 4). It has nothing correct for further labels.")


def test_unanswered_items_are_reported_first_and_not_as_slice_loss():
    table = pd.DataFrame(
        {"expected_label": "x", "source_group": list("ab") * 50, "old": "x", "new": ["x"] * 10 + [""] * 90}
    )
    unanswered, spread = get_findings(evalsite.evaluate(table, ["old", "new"], match="normalized"))
    assert unanswered == "Left unanswered: 90 items by new. They count as not correct."
    assert "spread" in spread


def test_second_largest_loss_is_not_described_as_largest():
    table = pd.DataFrame({"expected_label": ["cat"] * 10 + ["dog"] * 10 + ["fox"] * 60}).eval("old = expected_label")
    for cat_prediction in ("dog", ""):
        table["new"] = [cat_prediction] * 10 + ["cat"] * 5 + ["dog"] * 5 + ["fox"] * 60
        findings = get_findings(evalsite.evaluate(table, ["old", "new"], missing="incorrect", subgroups=False))
        assert findings[-1] == "new fell on the label dog: from 10 to 5 correct of 10 (−50.0 points)."


def test_mistakes_are_sorted_by_descending_confidence(tmp_path):
    table = pd.DataFrame(
        {"expected_label": list("aabb"), "predicted_label": list("baaa"), "sure": [0.5, 1, 0.75, None]}
    )
    text = (evalsite.evaluate(table, columns={"confidence": "sure"}).build(tmp_path) / "report.md").read_text()
    rows = text.partition("most confident mistakes")[2].partition("##")[0]
    assert re.findall(r"^\| `(\d)` .* ([\d.]+) \| \[open", rows, re.MULTILINE) == [("2", "0.75"), ("0", "0.5")]


def test_summary_distinguishes_unanswered_from_wrong():
    summary_text = get_summary_text(evaluate_labels("a b c", "a b x", ["x", None, "c"], match="normalized"))
    assert "The total fell" in summary_text
    assert "Of the 2 that only it missed, candidate left 1 unanswered." in summary_text


def test_single_system_report_has_no_paired_comparison(tmp_path):
    site = evaluate_labels("a b", "a a").render(tmp_path, pdf=True)
    assert "What changed" not in (site / "index.html").read_text() + extract_pdf_text(site / "report.pdf")
    assert not list(site.rglob("paired*"))


def test_figures_share_label_order_and_color_scale():
    figures = evalsite.evaluate(
        EXAMPLE_FILES[0],
        {"a": EXAMPLE_FILES[1], "b": EXAMPLE_FILES[2]},
        labels=["shipping", "privacy", "billing", "returns", "account"],
    ).figures
    meshes = [figures[f"{name}_confusion"].axes[0].collections[0] for name in "ab"]
    assert [mesh.get_clim() for mesh in meshes] == [(0, 4), (0, 4)]
    for name in "ab":
        axes = figures[f"{name}_confusion"].axes[0]
        assert [text.get_text() for text in axes.get_xticklabels()] == [
            "shipping",
            "privacy",
            "billing",
            "returns",
            "account",
        ]
        assert (axes.get_xlabel(), axes.get_ylabel()) == ("Predicted", "Expected")
    slices, paired = (figures[name].axes[0] for name in ("slices", "paired_outcomes"))
    assert [bar.get_width() for bar in sorted(paired.patches, key=lambda bar: bar.get_y())] == [60, 9, 18, 7]
    assert [[bar.get_width() for bar in bars] for bars in slices.containers] == [[0, -2, -2, -5], [7, 6, 4, 1]]
    assert [text.get_text() for text in slices.get_legend().get_texts()] == ["Lost", "Gained"]


def test_large_confusion_matrix_is_reduced_to_largest_cells(tmp_path):
    labels = [f"label {n}" for n in range(40)]
    site = evaluate_labels(labels + labels[:1] * 1234, labels + labels[1:2] * 1234).build(tmp_path)
    assert ">1,234<" in (site / "figures/confusion.svg").read_text()
    assert "The commonest confusions" in (site / "report.md").read_text()


def test_long_pdf_table_repeats_header_on_each_page(tmp_path):
    items = pd.DataFrame(
        {"item_id": range(60), "expected_label": "x", "source_group": [f"group{n}" for n in range(60)], "s": "x"}
    )
    pages = extract_pdf_text(evalsite.evaluate(items, ["s"]).render(tmp_path, pdf=True) / "report.pdf").split("\f")
    rows = [re.findall(r"group\d+", page.partition("Slice Match fraction\n")[2]) for page in pages]
    assert {name for page in rows for name in page} == set(items.source_group)
    assert max(map(len, rows)) < 60


@needs_shared
def test_report_size_is_bounded_for_1000_labels(tmp_path):
    files = [
        SHARED_DATA_DIRECTORY / "imagenetv2_1000" / f"{name}.csv"
        for name in ("items", "resnet50_predictions", "resnet152_predictions", "alexnet_predictions")
    ]
    run_evalsite("render", *files, "--pdf", "--out", tmp_path)
    assert (tmp_path / "index.html").stat().st_size < 1_500_000
    assert len(PdfReader(tmp_path / "report.pdf").pages) < 20
    assert "_by=expected_label" in (tmp_path / "index.html").read_text()


@pytest.fixture(scope="module")
def fifty_system_site(tmp_path_factory):
    rng, labels = np.random.default_rng(1), np.array([f"a_rather_long_label_number_{n}" for n in range(20)])
    expected = rng.integers(20, size=1000)
    table = pd.DataFrame({"expected_label": labels[expected], "source_group": rng.choice(list("abcdef"), 1000)})
    systems = {f"checkpoint-{n}": labels[(expected + (rng.random(1000) > 0.4 + n / 100)) % 20] for n in range(50)}
    return evalsite.evaluate(table, systems, compare="previous").render(tmp_path_factory.mktemp("fifty"), pdf=True)


def test_report_of_50_systems_has_overview_figures_and_bounded_size(fifty_system_site):
    assert (fifty_system_site / "index.html").stat().st_size < 1_500_000
    assert len(PdfReader(fifty_system_site / "report.pdf").pages) <= 16
    assert {path.stem for path in (fifty_system_site / "figures").iterdir()} == {
        "runs",
        "slices",
        "labels",
        "confusion",
    }
    assert "The web page has" in extract_pdf_text(fifty_system_site / "report.pdf")
    run_evalsite("verify", fifty_system_site)


FIND_CLIPPED_SCRIPT = """() => {
  const seen = [...document.querySelectorAll(".scroll")].filter((box) => box.checkVisibility());
  const mayScroll = (box) => !matchMedia("print").matches && box.matches(".matrix");
  const cut = seen.filter((box) => box.scrollWidth > box.clientWidth + 1 && !mayScroll(box));
  const outside = [...document.querySelectorAll("svg text")].filter((text) => {
    const [inner, outer] = [text, text.ownerSVGElement].map((node) => node.getBoundingClientRect());
    const across = Math.max(outer.left - inner.left, inner.right - outer.right);
    return Math.max(across, outer.top - inner.top, inner.bottom - outer.bottom) > 2;
  });
  return [...cut, ...outside].map((node) => node.textContent.slice(0, 60));
}"""


@pytest.mark.parametrize("site_fixture", ["example_site", "answers_site", "fifty_system_site"])
def test_content_is_not_clipped_on_screen_or_in_print(page, request, site_fixture):
    page.goto((request.getfixturevalue(site_fixture) / "index.html").as_uri())
    for width, media in ((390, "screen"), (768, "screen"), (1280, "screen"), (700, "print")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate(FIND_CLIPPED_SCRIPT) == [], (width, media)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_html_links_to_pdf_only_if_rendered(page, either_site, tmp_path):
    page.goto((either_site / "index.html").as_uri())
    assert page.get_by_role("link", name="Get the PDF").get_attribute("href") == "report.pdf"
    assert page.locator("svg a").first.get_attribute("aria-label").endswith(": Both correct")
    assert "report.pdf" not in (evaluate_labels("a", "a").render(tmp_path) / "index.html").read_text()


def test_html_is_identical_with_and_without_pdf(page, tmp_path):
    result, pages = evalsite.evaluate(["a", "{b}"], {"é/1": ["a", "a"], "new": ["a", "{b}"]}), []
    for pdf in (True, False):
        page.goto((result.render(tmp_path / str(pdf), pdf=pdf) / "index.html").as_uri())
        pages.append(page.inner_html("main"))
        run_evalsite("verify", tmp_path / str(pdf))
    assert pages[0] == pages[1]
    assert "<svg" in pages[1]


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "light"), (768, "dark")])
@pytest.mark.parametrize("relative_url", ["index.html", "evidence/index.html#candidate_status=wrong"])
def test_pages_are_accessible_and_fit_viewport(page, either_site, relative_url, width, scheme):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{either_site.as_uri()}/{relative_url}")
    page.wait_for_selector("[data-count]")
    page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    text_red_channel = page.eval_on_selector(".evalsite", "node => getComputedStyle(node).color.match(/\\d+/)[0]")
    assert (int(text_red_channel) > 128) == (scheme == "dark")
    violations = Axe().run(page, options={"preload": False}).response["violations"]
    assert [
        (violation["id"], violation["nodes"][0]["html"])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ] == []


def test_long_labels_remain_distinguishable_in_figures():
    labels = [
        f"support/billing/refund_request_{kind}/needs_manual_review_by_agent" for kind in ("full", "late", "partial")
    ]
    tick_labels = [
        text.get_text().replace("\n", "")
        for text in evaluate_labels(labels, labels).figures["baseline_confusion"].axes[0].get_yticklabels()
    ]
    assert all(kind in name for kind, name in zip(("full", "late", "partial"), tick_labels, strict=True))
