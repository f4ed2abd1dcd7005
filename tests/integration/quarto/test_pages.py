"""A project with several pages: its links, claims, home page and PDFs, and the errors in what an author writes."""

import functools
import http.server
import json
import re
import shutil
import sys
import threading
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from browsing import expect_match_count
from helpers import (
    append_text,
    assert_problem,
    extract_pdf_text,
    hash_files,
    read_json,
    replace_text,
    run_evalsite,
    run_quarto,
    write_file,
)
from pypdf import PdfReader

from evalsite.plan.website import get_output_path

SITE_URL = "https://example.org/reports/"
CHAT_SLICE, PATH_SLICE = "/help/Live%20chat", "a\\b/../c é"  # of 16 and 14 items
CHAT_LINK = f"evidence/index.html#source_group={quote(CHAT_SLICE, safe='')}"
CHAT_CLAIM_ID = f"item_count/source_group/{quote(CHAT_SLICE, safe='')}"
CHAT_CLAIM = f"{{{{< claim {CHAT_CLAIM_ID} >}}}}"
EARLIER_FRONT_MATTER = "---\nformat:\n  html:\n    output-file: index.html\n  typst: default\n---\n"
REPORT_MARKDOWN = f"""
## All {{{{< claim item_count >}}}} items

::: {{#prose}}
Chat has {CHAT_CLAIM} items, or `n = {CHAT_CLAIM}`. See [654](evidence/index.html#item_id=654),
[the encoded ID](evidence/index.html#item_id=a%2520b&_item=a%2520b), <a href="{CHAT_LINK}">the raw link</a>,
[the path](evidence/index.html#source_group=a%5Cb/../c%20%C3%A9), [my notes](artifacts/notes.txt),
[about us](about.md), and [{{{{< claim item_count >}}}} more](notes/more.qmd).
:::

::: panel-tabset
### Tab of {CHAT_CLAIM}

Text.
:::
"""
MORE_MARKDOWN = f"""---
title: "Chat has {CHAT_CLAIM} items"
description: "Of {{{{< claim item_count >}}}} items"
---

{{{{< table slices/source_group >}}}}
"""


def create_project(directory):
    rows = [["item_id", "expected_label", "source_group", "old", "new"]]
    for index in range(40):
        label, group = "xy"[index % 2], CHAT_SLICE if index < 16 else PATH_SLICE if index < 30 else "plain"
        rows.append(
            [640 + index if index else "a%20b", label, group, label if index % 5 else "y", label if index > 8 else "x"]
        )
    table = write_file(directory / "table.csv", rows)
    run_evalsite("init", directory, table, "--predicted-column", "old", "--predicted-column", "new")
    replace_text(directory / "plans/evaluation_config.json", "{", f'{{"site_url": {json.dumps(SITE_URL)},')
    return directory


@pytest.fixture(scope="module", params=["quarto", "oldest-quarto"])
def site(request, tmp_path_factory):
    project = create_project(tmp_path_factory.mktemp("pages"))
    append_text(project / "report.qmd", REPORT_MARKDOWN)
    write_file(project / "index.qmd", "---\ntitle: Welcome\n---\n\nRead [the report](report.qmd).\n")
    write_file(project / "notes/more.qmd", MORE_MARKDOWN)
    write_file(project / "404.qmd", f"---\nformat: html\n---\n\nNot among the {CHAT_CLAIM}.\n")
    write_file(
        project / "about.md", "---\ntitle: About\nformat: html\n---\n\n{{< claim new/both_wrong/x >}} are **wrong**.\n"
    )
    write_file(project / "private.md", "Not for readers.\n")
    write_file(project / "artifacts/notes.txt", "Mine.\n")
    navbar = "navbar: {left: [index.qmd, {href: report.qmd, text: Results}, notes/more.qmd, about.md]}"
    replace_text(project / "_quarto.yml", "search: false", f"search: false\n  site-path: /reports/\n  {navbar}")
    process = run_quarto(project, "render", program=request.param)
    assert "Wrote output/site/index.html" in process.stdout + process.stderr
    return project / "output/site"


class NoIndexHandler(http.server.SimpleHTTPRequestHandler):
    """Serves files only, as an object store does."""

    def do_GET(self):
        if self.path.endswith("/"):
            self.send_error(404)
        else:
            super().do_GET()


@contextmanager
def serve_without_directory_index(directory):
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(NoIndexHandler, directory=directory)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def read_pdf_links(path):
    annotations = [reference.get_object() for page in PdfReader(path).pages for reference in page.get("/Annots", [])]
    return {annotation["/A"]["/URI"] for annotation in annotations if "/URI" in annotation.get("/A", {})}


def test_site_with_authored_files_links_and_404_page_verifies(site):
    assert {"artifacts/notes.txt", "404.html"} <= set(read_json(site / "evaluation_manifest.json")["outputs"])
    assert f'href="/reports/{CHAT_LINK}"' in (site / "404.html").read_text()
    run_evalsite("verify", site)


def test_links_open_their_rows_on_host_without_directory_index(site, page):
    with serve_without_directory_index(site.parent) as origin:
        root = f"{origin}/{site.name}"
        page.goto(f"{root}/evidence/index.html")
        page.click("#report")
        page.wait_for_url(f"{root}/report.html")
        for selector, count in [
            (f'#prose [data-claim="{CHAT_CLAIM_ID}"]', 16),
            (f'table [data-claim="{CHAT_CLAIM_ID}"]', 16),
            (f'svg a[href^="{CHAT_LINK}"][data-count="4"]', 4),
            ("#prose a:text-is('654')", 1),
            ("text=the raw link", 16),
            ("a:text-is('the path')", 14),
            ("text=the encoded ID", 1),
        ]:
            page.goto(f"{root}/report.html")
            page.locator(selector).first.click()
            expect_match_count(page, count)
            assert page.url.startswith(f"{root}/evidence/index.html#")
        page.goto(f"{root}/report.html")
        page.click(".navbar >> text=Chat has 16 items")
        page.locator(f'table [data-claim="{CHAT_CLAIM_ID}"]').first.click()
        expect_match_count(page, 16)
        page.click("#report")  # returns to the page that opened the explorer
        page.wait_for_url(f"{root}/notes/more.html")
        page.click(".navbar .nav-link >> text=Welcome")
        page.wait_for_url(f"{root}/index.html")
        page.click("text=the report")
        page.wait_for_url(f"{root}/report.html")


def test_pdf_links_keep_their_encoding(site):
    assert {SITE_URL + CHAT_LINK, f"{SITE_URL}evidence/index.html#item_id=a%2520b&_item=a%2520b"} <= read_pdf_links(
        site / "report.pdf"
    )
    assert SITE_URL + CHAT_LINK in read_pdf_links(site / "notes/more.pdf")
    assert f"{SITE_URL}about.html" in read_pdf_links(site / "report.pdf")


def test_claim_is_plain_number_where_link_is_impossible(site, page):
    page.goto((site / "report.html").as_uri())
    assert page.locator("#TOC a", has_text="All 40 items").is_visible()
    assert page.inner_text('h2 [data-claim="item_count"]') == "40"
    assert page.inner_text("#prose code") == "n = 16"
    assert page.inner_text('#prose a[href$="more.html"]') == "40 more"
    assert page.inner_text('[role="tab"]') == "Tab of 16"
    assert page.locator("nav [data-claim]").count() == 0
    page.goto((site / "notes/more.html").as_uri())
    assert page.title().startswith("Chat has 16 items")
    assert page.get_attribute('meta[name="description"]', "content") == "Of 40 items"
    assert page.inner_text("h1.title [data-claim]") == "16"
    assert all(text in extract_pdf_text(site / "report.pdf") for text in ("All 40 items", "n = 16"))
    assert "Chat has 16 items" in extract_pdf_text(site / "notes/more.pdf")


def test_each_pdf_is_linked_from_its_page(site):
    links = {
        path: re.findall(r'href="([^"]*\.pdf)"', (site / path).read_text())
        for path in hash_files(site)
        if path.endswith(".html")
    }
    assert {path: names for path, names in links.items() if names} == {
        "index.html": ["index.pdf"],
        "report.html": ["report.pdf"],
        "notes/more.html": ["more.pdf"],
    }
    assert len(list(site.rglob("*.pdf"))) == 3


def test_only_markdown_file_in_navbar_is_page(site):
    assert re.search(r'data-claim="new/both_wrong/x">\d+</a> are <strong>wrong', (site / "about.html").read_text())
    assert 'href="./about.html"' in (site / "index.html").read_text()
    assert not {"about.md", "private.md", "private.html"} & set(hash_files(site))


def test_render_reports_each_invalid_link_and_reference_at_its_line(tmp_path):
    project = create_project(tmp_path)
    cases = [
        ("[a](evidence/index.html#source_grup=plain)", "invalid_link", "source_grup", '"source_group"'),
        ("[a](evidence/index.html#source_group=plian)", "invalid_link", "plian", '"plain"'),
        ("[a](evidence/index.html#item_id=9999)", "invalid_link", "9999"),
        ("[a](evidence/index.html#_item=8888)", "invalid_link", "8888"),
        ("[a](evidence/index.html#_by=sauce)", "invalid_link", "sauce"),
        ("[11](evidence/index.html#source_group=plain)", "page_value_mismatch", '"11"', "10"),
        ("@tbl-results", "unresolved_reference", "@tbl-results"),
        ("@sec-summary", "unresolved_reference", "@sec-summary"),
    ]
    write_file(project / "_links.qmd", "".join(f"{markdown}\n" for markdown, *_ in cases))
    write_file(project / "report.qmd", "{{< include _links.qmd >}}\n\n[Mine](artifacts/other_confusion.csv)\n")
    write_file(project / "artifacts/other_confusion.csv", "mine\n")
    write_file(project / "notes/more.qmd", f"[Right](/{CHAT_LINK})\n[Wrong](evidence/index.html#item_id=654)\n")
    stderr = run_evalsite("render", status=2, cwd=project).stderr
    for line, (_, code, *values) in enumerate(cases, 1):
        assert_problem(stderr, code, *values, file="_links.qmd", line=line)
    assert_problem(stderr, "invalid_link", "notes/evidence/index.html", file="notes/more.qmd", line=2)
    assert stderr.count("notes/more.qmd") == 1
    assert_problem(stderr, "reserved_path", file="artifacts/other_confusion.csv")
    assert not (project / "output/site").exists()


def test_home_page_in_earlier_project_works_after_upgrade(tmp_path):
    project = create_project(tmp_path / "project")
    write_file(project / "report.qmd", f"{EARLIER_FRONT_MATTER}\nOur {CHAT_CLAIM}.\n")
    write_file(project / "index.qmd", "Welcome.\n")
    stderr = run_quarto(project, "render", succeeds=False).stderr
    assert_problem(stderr, "duplicate_home_page", "index.qmd", "evalsite init --upgrade", file="report.qmd")
    write_file(project / "_environment.local", 'EVALSITE="/earlier/evalsite"\nTOKEN=1\n')
    (project / "index.qmd").rename(project / "_index.qmd")  # the upgrade need not wait for it
    run_evalsite("init", "--upgrade", cwd=project)
    assert (project / "_environment.local").read_text() == f'TOKEN=1\nEVALSITE="{shutil.which("evalsite")}"\n'
    (project / "_index.qmd").rename(project / "index.qmd")
    run_evalsite("render", cwd=project)
    site = shutil.copytree(project / "output/site", tmp_path / "site")
    assert "Welcome." in (site / "index.html").read_text()
    assert CHAT_LINK in (site / "report.html").read_text()
    run_evalsite("replay", "--against", site, "--out", tmp_path / "replay", cwd=project)

    # Without index.qmd, the report is the home page again. Its claims need no Arrow in the post-render step.
    (project / "index.qmd").unlink()
    script = "import sys; from evalsite.quarto import hooks; hooks.run_post_render_hook(); "
    write_file(project / "post.py", script + "assert 'pyarrow' not in sys.modules")
    write_file(project / "post.sh", f'"{sys.executable}" post.py\n')  # Quarto would split a path at its spaces
    replace_text(project / "_quarto.yml", "post-render: _evalsite.lua", "post-render: sh post.sh")
    run_quarto(project, "render", "--to", "html")
    assert CHAT_LINK in (project / "output/site/index.html").read_text()
    assert not (project / "output/site/report.html").exists()


@pytest.mark.parametrize(
    ("front_matter", "html_name", "pdf_name"),
    [
        ("title: Plain", "page.html", "page.pdf"),
        ("output-file: other", "other.html", "other.pdf"),
        ("# output-file: other", "page.html", "page.pdf"),
        ("format: {html: {output-file: a.html}, typst: default}", "a.html", "page.pdf"),
        ("format:\n  html:\n    output-file: 'a b.html'\n  typst:\n    output-file: c.pdf # ours", "a b.html", "c.pdf"),
    ],
)
def test_output_path_follows_front_matter(tmp_path, front_matter, html_name, pdf_name):
    source = write_file(tmp_path / "page.qmd", f"---\n{front_matter}\n---\n\noutput-file: body.html\n")
    assert (get_output_path(source).name, get_output_path(source, ".pdf").name) == (html_name, pdf_name)
