"""User-supplied text is escaped in every output format."""

import html
import re
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from browsing import check_every_link, download_selection, open_explorer
from helpers import extract_pdf_text, run_evalsite
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import evalsite
from evalsite.quarto.fonts import get_font_warnings
from evalsite.report.blocks import Paragraph, Table, UserText, make_column_header
from evalsite.report.renderers.formats import load_macros

LABELS = [
    "{{< env HOME >}}",
    "{{ 7*7 }}",
    "<b>x</b>",
    "</script>",
    '$a$ -- "q" @fig-x',
    "a\\|b",
    "[1-3)",
    "#x",
    "a*",
    "$5-$10",
    "$$",
    "猫",
    "犬",
    "=1+1",
    "__proto__",
    "All",
    "missing",
    "<!--",
    "&amp;",
]
GROUPS = ["a.b", "ab", "A/B", "a b", "a&b=c", "a+b", "100%", "قطة"]
TITLE, QUESTION, FIELD = "<i>$title$</i> {{< env HOME >}} \\ #x", '*Why* $body$ -- "so"?', "g&r=p #1"
SYSTEMS = ["_old", "../a$b$<u>"]
markup_strategy = st.lists(
    st.sampled_from([*"\\`*_{}[]()<>#+-=!|~$&@:;.\"'/ a1é", "&lt;", "www.a.org", "http://a.org", "1. ", "```"]),
    min_size=1,
    max_size=8,
)
markup_strategy = markup_strategy.map("".join).map(str.strip).filter(bool)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    item_count = len(LABELS)
    items = pd.DataFrame(
        {
            "item_id": [f"{label}/😀" for label in LABELS],
            "expected_label": LABELS,
            FIELD: (GROUPS * 3)[:item_count],
            "<t>": LABELS,
        }
    )
    items = items.assign(first=LABELS[:9] + LABELS[:10], second=LABELS[10:] + LABELS[9:])
    systems = dict(zip(SYSTEMS, ["first", "second"], strict=True))
    result = evalsite.evaluate(items, systems, title=TITLE, question=QUESTION, slice_field=FIELD, show="<t>")
    return result.render(tmp_path_factory.mktemp("escaping"), pdf=True)


def remove_whitespace(text):
    return re.sub(r"\s", "", text)


@given(markup_strategy)
def test_html_and_markdown_escaping_round_trips(text):
    for block in (
        Paragraph((UserText(text),)),
        Table(name="t", caption=(), head=[make_column_header(UserText(text, "code"))], rows=[]),
    ):
        markdown_html = (
            MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(str(load_macros("md").block(block)))
        )
        for page in (str(load_macros("html").block(block)), markdown_html):
            assert (
                html.unescape(re.sub(r"</?(p|bdi|table|thead|tbody|tr|th|code|div|figure)\b[^>]*>", "", page)).strip()
                == text
            )


@given(st.lists(markup_strategy, min_size=30, max_size=30))
def test_typst_escaping_emits_only_string_literals(texts):
    for text in texts:
        literal = re.fullmatch(r'\[#"((?:[^"\\{]|\\u\{[0-9a-f]+\})*)";\]', str(load_macros("typ").text([text])))[1]
        assert re.sub(r"\\u\{(\w+)\}", lambda match: chr(int(match[1], 16)), literal) == text


def test_html_report_shows_values_verbatim(page, site):
    page.goto((site / "index.html").as_uri())
    assert (page.title(), page.text_content("h1"), page.text_content(".question")) == (TITLE, TITLE, QUESTION)
    assert {*LABELS, *GROUPS, *SYSTEMS, FIELD} <= set(page.locator("bdi").all_text_contents())
    assert page.locator("script:not(#evalsite-script, .finder > script), b, i, u").count() == 0


def test_links_with_special_characters_select_expected_rows(page, site):
    check_every_link(page, site)


def test_explorer_shows_and_downloads_values_verbatim(page, site):
    open_explorer(page, site)
    assert sorted(page.locator("#rows .shown").all_text_contents()) == sorted(LABELS)
    assert page.locator("b, i, u").count() == 0
    assert download_selection(page).read_bytes() == (site / "artifacts/aligned_items.csv").read_bytes()


def test_pdf_shows_values_verbatim(site):
    text = remove_whitespace(extract_pdf_text(site / "report.pdf"))
    assert [
        value
        for value in (*LABELS, *GROUPS[:-1], *SYSTEMS, TITLE, QUESTION, FIELD)
        if remove_whitespace(value) not in text
    ] == []
    assert "CJK" in subprocess.run(["pdffonts", site / "report.pdf"], capture_output=True, text=True).stdout


def test_missing_font_emits_warning(tmp_path, monkeypatch):
    assert get_font_warnings("猫 cat") == []
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    with pytest.warns(match='font.*"猫"'):
        evalsite.evaluate({"a": "猫"}, {"s": {"a": "猫"}}).render(tmp_path / "site", pdf=True)


def test_figures_and_file_names_escape_values(site):
    def read_svg_texts(name):
        return {node.text for node in ElementTree.parse(site / "figures" / name).findall(".//{*}text")}

    assert {*LABELS, "_old"} <= read_svg_texts("_old_confusion.svg")
    assert SYSTEMS[1] in read_svg_texts("%2E.%2Fa%24b%24%3Cu%3E_confusion.svg")
    assert set(GROUPS) <= read_svg_texts("slices.svg")
    assert (site / "artifacts/%2E.%2Fa%24b%24%3Cu%3E_confusion.csv").is_file()
    run_evalsite("verify", site)


def test_control_characters_render_in_all_formats(tmp_path):
    labels = ["a\x00b", "\x1b[31m", "two\nlines", "x" * 9000, "\uffff"]
    site = evalsite.evaluate(
        dict(zip(labels, labels, strict=True)),
        {"a": dict.fromkeys(labels, labels[0]), "b": dict.fromkeys(labels, labels[3])},
    ).render(tmp_path, pdf=True)
    assert "[31m" in extract_pdf_text(site / "report.pdf")
    run_evalsite("verify", site)
