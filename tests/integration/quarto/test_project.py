"""Authoring, previewing, publishing and upgrading a project, which is a Quarto website."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import urllib.request
from contextlib import contextmanager

import pytest
from helpers import (
    EXAMPLE_FILES,
    LOGO_SVG,
    ROOT,
    append_text,
    assert_problem,
    extract_pdf_text,
    hash_files,
    read_item_rows,
    replace_text,
    run_evalsite,
    run_quarto,
    select_rows,
    wait_until,
    write_file,
)
from pypdf import PdfReader

AUTHORED_MARKDOWN = """
## Reading {#sec-reading}

See @fig-paired, @tbl-labels, @tbl-paired, @tbl-slices-source_group, @sec-summary and @sec-reading, or a book [@study].
<!-- a private remark --> The [phone calls](evidence/index.html#source_group=phone) are on
[another page](notes/more.qmd).

<!-- Another private remark,
over two lines, with {{< claim withdrawn >}}. -->

::: callout-warning
Mind the gap.
:::

::: panel-tabset
### First tab

```python
print("one")
```

### Second tab

Behind the tab: {{< claim item_count >}}.
:::

## References

::: {#refs}
:::

The last words.
"""


def normalize_whitespace(text):
    return " ".join(text.split())


def add_authored_content(project):
    append_text(project / "report.qmd", AUTHORED_MARKDOWN)
    replace_text(project / "report.qmd", "---\n", "---\nbibliography: sources.bib\n")
    write_file(project / "sources.bib", "@book{study, title={A Title}, author={{The Institute}}, year={2020}}\n")
    page_source = "---\ntitle: More\n---\n\n{{< claim candidate/recall/billing >}}\n\n{{< figure paired >}}\n\n"
    page_source += "{{< include _end.qmd >}}\n"
    write_file(project / "notes/more.qmd", page_source)
    write_file(project / "notes/_end.qmd", "{{< claim candidate/both_wrong/returns >}}\n")
    replace_text(project / "plans/evaluation_config.json", "{", '{"site_url": "https://example.org/r",')


def read_pdf_links(path):
    annotations = [reference.get_object() for page in PdfReader(path).pages for reference in page.get("/Annots", [])]
    return {annotation["/A"]["/URI"] for annotation in annotations if "/URI" in annotation.get("/A", {})}


def run_git(directory, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *map(str, arguments)], cwd=directory, check=True, capture_output=True)


@contextmanager
def start_preview(project):
    """Run `quarto preview` in `project`, and yield a function that returns the page at a path under its `base_url`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    def fetch_page(path):
        return urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}", timeout=60).read().decode()

    fetch_page.base_url = f"http://127.0.0.1:{port}/"
    arguments = ["quarto", "preview", "--no-browser", "--port", str(port)]
    with subprocess.Popen(arguments, cwd=project, start_new_session=True) as preview:
        try:
            yield fetch_page
        finally:
            os.killpg(preview.pid, signal.SIGKILL)


@pytest.mark.parametrize("program", ["quarto", "oldest-quarto"])
def test_quarto_authoring_features_render_in_html_and_pdf(project, page, program):
    add_authored_content(project)
    if program == "oldest-quarto":  # this version downloads callout icons, which requires network access
        replace_text(project / "report.qmd", "callout-warning", "plain")
    run_quarto(project, "render", program=program)
    site = project / "output/site"
    run_evalsite("verify", site)
    page.goto((site / "index.html").as_uri())
    html_text, pdf_text = (
        normalize_whitespace(page.inner_text("main")),
        normalize_whitespace(extract_pdf_text(site / "report.pdf")),
    )
    for text in (html_text, pdf_text):
        table_numbers = re.search(r"See Figure 1, Table (\d), Table (\d), Table \d, ", text)
        assert f"Table {table_numbers[1]}: Recall, precision and F1 by label" in text
        assert f"Table {table_numbers[2]}: Paired outcomes as a table" in text
        assert "Figure 1: Paired outcomes against Baseline" in text
        assert "?@" not in text
        assert text.index("Mind the gap") < text.index("A Title") < text.index("The last words")
    assert page.locator("#TOC a", has_text="What changed").is_visible()
    assert page.locator("code.python span.st").count() == 1
    page.click("text=Second tab")
    assert page.locator("text=Behind the tab").is_visible()
    assert not any(b"private remark" in (site / name).read_bytes() for name in hash_files(site))
    assert "https://example.org/r/evidence/index.html#source_group=phone" in read_pdf_links(site / "report.pdf")

    page.click("text=another page")
    assert page.inner_text("h1") == "More"
    link = page.locator('[data-claim="candidate/both_wrong/returns"]')
    count = len(select_rows(read_item_rows(site), link.get_attribute("href")))
    link.click()
    page.wait_for_selector(f'#match-count[data-count="{count}"]')
    assert page.url.startswith((site / "evidence/index.html").as_uri())
    replace_text(site / "notes/more.html", ">87.5%<", ">97.5%<")
    stdout = run_evalsite("verify", site, status=1).stdout
    assert_problem(stdout, "page_value_mismatch", '"97.5%"', file="notes/more.html")


def test_theme_brand_numbering_and_paper_size_settings_apply(project, page):
    write_file(project / "logo.svg", LOGO_SVG)
    write_file(project / "_brand.yml", "logo:\n  small: logo.svg\n  medium: logo.svg\n")
    replace_text(project / "_quarto.yml", "papersize: a4", "papersize: us-legal\n    toc: true")
    replace_text(project / "_quarto.yml", "  html:\n", "  html:\n    theme: {light: default, dark: dark.scss}\n")
    replace_text(
        project / "_quarto.yml", "search: false", "search: false\n  navbar: {title: Ours}\nnumber-sections: true"
    )
    write_file(project / "dark.scss", "/*-- scss:defaults --*/\n$body-bg: #111111;\n$body-color: #eeeeee;\n")
    run_quarto(project, "render")
    site = project / "output/site"
    assert PdfReader(site / "report.pdf").pages[0].mediabox.height == pytest.approx(14 * 72)
    assert "LOGO" in extract_pdf_text(site / "report.pdf")
    assert extract_pdf_text(site / "report.pdf").count("3 What changed") == 2
    page.goto((site / "index.html").as_uri())
    assert normalize_whitespace(page.inner_text("#sec-changes > h2")) == "3 What changed"
    assert page.locator(".navbar img").first.get_attribute("src").endswith("logo.svg")
    page.click(".quarto-color-scheme-toggle")
    page.wait_for_function(
        "getComputedStyle(document.querySelector('.bars .plot > svg')).fill === 'rgb(238, 238, 238)'"
    )


def test_long_table_in_custom_float_keeps_all_rows_in_pdf(tmp_path):
    rows = [
        ["item_id", "expected_label", "source_group", "s"],
        *([index, "x", f"group{index}", "x"] for index in range(60)),
    ]
    run_evalsite("init", tmp_path, write_file(tmp_path / "t.csv", rows), "--predicted-column", "s")
    write_file(
        tmp_path / "report.qmd", "@tbl-mine\n\n::: {#tbl-mine}\n{{< table slices/source_group >}}\n\nMine\n:::\n"
    )
    run_evalsite("render", "--pdf", cwd=tmp_path)
    assert len(set(re.findall(r"group\d+", extract_pdf_text(tmp_path / "output/site/report.pdf")))) == 60


def test_preview_does_not_install_draft(project):
    write_file(project / "draft.qmd", "---\ndraft: true\n---\n\nNot ready.\n")
    with start_preview(project) as fetch_page:
        wait_until(lambda: "Not ready" in fetch_page("draft.html"))
        append_text(project / "report.qmd", "\nEdited.\n")
        wait_until(lambda: "Edited" in fetch_page("index.html"))
    assert not any(b"Not ready" in path.read_bytes() for path in project.glob("output/site/*.html"))


@pytest.mark.parametrize("is_upgrade", [False, True])
def test_init_extends_existing_gitignore(tmp_path, is_upgrade):
    if is_upgrade:
        run_evalsite("init", tmp_path)
    gitignore = write_file(tmp_path / ".gitignore", "# mine\r\n*.log")
    run_evalsite("init", tmp_path, *["--upgrade"] * is_upgrade)
    assert gitignore.read_bytes().startswith(b"# mine\r\n*.log\r\n")
    run_git(tmp_path, "init")
    for name in ("run.log", ".evalsite/inputs.json", "_environment.local", "output/site/index.html", ".quarto/idx"):
        run_git(tmp_path, "check-ignore", name)


def test_rendered_page_does_not_overwrite_user_file(project):
    write_file(project / "notes/guide.qmd", "[In full](guide.pdf)\n")
    user_file = write_file(project / "notes/guide.pdf", "mine")
    assert_problem(run_quarto(project, "render", succeeds=False).stderr, "would_overwrite", file="notes/guide.pdf")
    replace_text(project / "_quarto.yml", '"*.qmd"', '"*.qmd", "!notes/"')
    run_evalsite("render", "--pdf", cwd=project)
    assert user_file.read_text() == "mine"


def test_documented_workflow_renders_in_clone_and_publishes_complete_site(tmp_path):
    for path in EXAMPLE_FILES:
        shutil.copy(path, tmp_path)
    stdout = run_evalsite("init", "my-report", *(path.name for path in EXAMPLE_FILES), cwd=tmp_path).stdout
    assert "Copied the inputs" in stdout
    for path in EXAMPLE_FILES:
        (tmp_path / path.name).unlink()
    origin, clone = tmp_path / "origin.git", tmp_path / "clone"
    run_git(tmp_path, "init", "--bare", "--initial-branch", "main", origin)
    for arguments in (["init", "--initial-branch", "main"], ["add", "."], ["commit", "-m", "Start"]):
        run_git(tmp_path / "my-report", *arguments)
    run_git(tmp_path / "my-report", "push", origin, "main", "main:gh-pages")
    run_git(tmp_path, "clone", origin, clone)
    [render_command] = re.findall(r"- run: (evalsite render --pdf.*)", (ROOT / "docs/publishing.md").read_text())
    subprocess.run(render_command, shell=True, cwd=clone, check=True)

    identity = {f"GIT_{role}_{key}": "t@example.org" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    run_quarto(clone, "publish", "gh-pages", "--no-prompt", "--no-browser", env=os.environ | identity)
    run_git(tmp_path, "clone", "-c", "core.autocrlf=true", "--branch", "gh-pages", origin, "published")
    run_evalsite("verify", tmp_path / "published")
    assert {"index.html", "report.pdf", "evidence/index.html"} <= set(hash_files(tmp_path / "published"))


def test_preview_reloads_on_text_data_and_plan_changes_and_shows_errors(project):
    predictions, plan = project / "data/candidate_predictions.csv", project / "plans/evaluation_config.json"

    def has_correct_count(count):
        return f'data-claim="candidate/correct_count">{count}<' in fetch_page("index.html")

    with start_preview(project) as fetch_page:
        wait_until(lambda: has_correct_count(78))
        assert "match-count" in fetch_page("evidence/index.html")
        append_text(project / "report.qmd", "\nEdited.\n")
        wait_until(lambda: "Edited" in fetch_page("index.html"))
        replace_text(predictions, "t001,returns", "t001,billing")
        wait_until(lambda: has_correct_count(77))
        append_text(predictions, "t001,billing\n")
        wait_until(lambda: re.search(r'"t001".*\[duplicate_id\]', fetch_page("index.html")))
        assert "data-claim=" not in fetch_page("index.html")
        moved_path = shutil.copy(EXAMPLE_FILES[1], project / "data/moved.csv")
        replace_text(plan, "candidate_predictions.csv", "moved.csv")
        wait_until(lambda: has_correct_count(69))
        shutil.copy(EXAMPLE_FILES[2], moved_path)
        wait_until(lambda: has_correct_count(78))
        run_evalsite("verify", project / "output/site")


def test_explorer_in_preview_shows_changed_data_after_reload(project, browser):
    predictions = project / "data/candidate_predictions.csv"
    with start_preview(project) as fetch_page, browser.new_page() as page:
        wait_until(lambda: "data-claim=" in fetch_page("index.html"))
        page.set_default_timeout(60_000)
        page.goto(f"{fetch_page.base_url}evidence/index.html#candidate_status=correct")
        page.wait_for_selector('#match-count[data-count="78"]')
        replace_text(predictions, "t001,returns", "t001,billing")
        page.reload()
        assert page.wait_for_selector("#match-count[data-count]").get_attribute("data-count") == "77"
        run_evalsite("verify", project / "output/site")
        append_text(predictions, "t001,billing\n")
        page.reload()
        page.wait_for_selector("text=[duplicate_id]")


def test_partial_render_with_changed_data_leaves_site_unchanged(project):
    write_file(project / "more.qmd", "{{< claim candidate/correct_count >}}\n")
    run_quarto(project, "render", "--to", "html")
    original_hashes = hash_files(project / "output/site")
    replace_text(project / "data/candidate_predictions.csv", "t001,returns", "t001,billing")
    assert "left as it is" in run_quarto(project, "render", "more.qmd", "--to", "html").stdout
    assert hash_files(project / "output/site") == original_hashes


@pytest.mark.parametrize("site_directory", ["output/site", "docs"])
def test_upgrade_of_stored_project_preserves_settings_and_text(tmp_path, site_directory):
    """The first release generated the stored project. Do not regenerate it to make this test pass."""
    project = shutil.copytree(ROOT / "tests/stored/project_1", tmp_path / "project")
    replace_text(project / "_quarto.yml", "toc-depth: 2", "toc-depth: 3 # ours\n    css: mine.css")
    replace_text(project / "_quarto.yml", "output/site", site_directory)
    write_file(project / "mine.css", "")
    append_text(project / "report.qmd", "\nOur prose, and [the summary](#summary).\n")
    prose, site = (project / "report.qmd").read_bytes(), project / site_directory
    shutil.copytree(ROOT / "tests/stored/format_1/site", site)
    original_hashes = hash_files(write_file(site / "CNAME", "example.org").parent)
    assert_problem(run_quarto(project, "render", succeeds=False).stderr, "outdated_project", "evalsite init --upgrade")
    assert_problem(run_evalsite("render", status=2, cwd=project).stderr, "outdated_project", "evalsite init --upgrade")
    assert hash_files(site) == original_hashes

    run_evalsite("init", "--upgrade", cwd=project)
    upgraded_hashes = hash_files(project)
    run_evalsite("init", project, "--upgrade")
    assert hash_files(project) == upgraded_hashes
    assert "toc-depth: 3 # ours\n    css: mine.css" in (project / "_quarto.yml").read_text()
    assert (project / "report.qmd").read_bytes() == prose
    run_quarto(project, "render")
    assert "Our prose" in (site / "index.html").read_text()
    assert {"CNAME", "mine.css", "report.pdf"} <= set(hash_files(site))
    run_evalsite("verify", site)


def test_unsupported_quarto_version_is_rejected(tmp_path):
    write_file(tmp_path / "bin/quarto", "#!/bin/sh\necho 1.5.57\n").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    stderr = run_evalsite("render", *EXAMPLE_FILES, "--pdf", status=3, cwd=tmp_path, env=environment).stderr
    assert_problem(stderr, "unsupported_quarto_version", "1.5.57", "1.6")


def test_sitemap_has_no_timestamps(project):
    replace_text(
        project / "_quarto.yml", "search: false", f"search: false\n  site-url: {json.dumps('https://example.org')}"
    )
    run_evalsite("render", cwd=project)
    assert "lastmod" not in (project / "output/site/sitemap.xml").read_text()
