"""Quarto's own settings and environment variables, and the PDF's agreement with the web page."""

import os
import re
import shutil
import subprocess

import pytest
from helpers import (
    EXAMPLE_FILES,
    append_text,
    assert_problem,
    extract_pdf_text,
    read_json,
    replace_text,
    run_evalsite,
    run_quarto,
    write_file,
)
from PIL import Image, ImageChops
from pypdf import PdfReader

TITLE = r"A *b* <i> {{< meta x >}} \1"
WEBSITE_SETTINGS = """search: false
  site-url: https://example.org/r
  page-navigation: true
  navbar:
    left: [report.qmd, notes/more.qmd]
  sidebar:
    contents: [{section: Part, contents: [report.qmd, notes/more.qmd]}]
  page-footer:
    left: [{href: report.qmd, text: Home}]"""
REPORT_SOURCE = """---
bibliography: sources.bib
keywords: [mine]
metadata-files: [_formats.yml]
---

## Reading

[A page](notes/more.qmd#end), [a file](notes/a%20b.txt), [another host](https://example.com/a.qmd), a book [@study].

::: callout-warning
Mind the gap.
:::
"""
PAGE_SOURCE = "---\ntitle: More\n---\n\n[Back](../report.qmd#reading) [Rows](/evidence/index.html#item_id=t001)\n"
LOGO_SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><path d="M0 0h40v40H0z" fill="#f0f"/></svg>'
INPUT_FILE_VARIABLE = "QUARTO_USE_FILE_FOR_PROJECT_INPUT_FILES"
OUTPUT_FILE_VARIABLE = "QUARTO_USE_FILE_FOR_PROJECT_OUTPUT_FILES"


@pytest.fixture(scope="module", params=["quarto", "oldest-quarto"])
def site(request, tmp_path_factory):
    """A site from a project with _quarto.yaml, rendered from its parent directory with both file lists in files."""
    project = tmp_path_factory.mktemp("website") / "project"
    run_evalsite("init", project, *EXAMPLE_FILES, "--title", TITLE)
    replace_text((project / "_quarto.yml").rename(project / "_quarto.yaml"), "search: false", WEBSITE_SETTINGS)
    write_file(project / "report.qmd", REPORT_SOURCE)
    write_file(project / "_formats.yml", "format:\n  html:\n    output-file: index.html\n")
    if request.param == "oldest-quarto":  # this version downloads callout icons, which requires network access
        replace_text(project / "report.qmd", "callout-warning", "plain\n`#fa-info()`{=typst}")
        write_file(project / "notes/logo.svg", LOGO_SVG)  # and resolves a brand's logo relative to each page
    write_file(project / "notes/more.qmd", PAGE_SOURCE)
    write_file(project / "notes/a b.txt", "text")
    write_file(project / "sources.bib", "@book{study, title={A Title}, author={{The Institute}}, year={2020}}\n")
    write_file(project / "logo.svg", LOGO_SVG)
    write_file(project / "_brand.yml", "logo:\n  small: logo.svg\n")
    environment = os.environ | {
        name: str(project.parent / name) for name in (INPUT_FILE_VARIABLE, OUTPUT_FILE_VARIABLE)
    }
    environment |= {"TYPST_FONT_PATHS": str(project)}
    process = run_quarto(project.parent, "render", "project", program=request.param, env=environment)
    assert "font awesome" not in process.stderr
    return project / "output/site"


def read_pdf_links(path):
    annotations = [reference.get_object() for page in PdfReader(path).pages for reference in page.get("/Annots", [])]
    return {annotation["/A"]["/URI"] for annotation in annotations if "/URI" in annotation.get("/A", {})}


def test_site_verifies_and_records_quarto_site_url_and_yaml_settings(site):
    run_evalsite("verify", site)
    manifest = read_json(site / "evaluation_manifest.json")
    assert manifest["plan"]["site_url"] == "https://example.org/r/"
    assert manifest["inputs"]["settings"]["file"] == "_quarto.yaml"


def test_navigation_names_report_by_plan_title_and_keeps_authored_labels(site, page):
    page.goto((site / "notes/more.html").as_uri())
    assert page.locator(".navbar .menu-text").all_text_contents() == [TITLE, "More"]
    assert page.locator("#quarto-sidebar .menu-text").all_text_contents() == ["Part", TITLE, "More"]
    assert page.text_content(".nav-page-previous .nav-page-text") == TITLE
    assert page.inner_text("footer a").strip() == "Home"
    page.goto((site / "index.html").as_uri())
    assert page.locator(".quarto-secondary-nav .breadcrumb-item").all_text_contents() == ["Part", TITLE]


def test_pdf_links_name_output_files_under_site_url(site):
    assert read_pdf_links(site / "report.pdf") == {
        "https://example.org/r/notes/more.html#end",
        "https://example.org/r/notes/a%20b.txt",
        "https://example.com/a.qmd",
    }
    assert read_pdf_links(site / "notes/more.pdf") == {
        "https://example.org/r/index.html#reading",
        "https://example.org/r/evidence/index.html#item_id=t001",
    }


def test_pdf_has_references_heading_only_with_references(site):
    assert re.search(r"\nReferences\nThe Institute", extract_pdf_text(site / "report.pdf"))
    assert "References" not in extract_pdf_text(site / "notes/more.pdf")


def test_pdf_logo_is_within_top_margin(site, tmp_path):
    subprocess.run(["pdftoppm", "-r", "254", "-singlefile", site / "report.pdf", tmp_path / "page"], check=True)
    with Image.open(tmp_path / "page.ppm") as image:
        difference = ImageChops.difference(image, Image.new("RGB", image.size, "#f0f")).convert("L")
    _, top, _, bottom = difference.point(lambda value: value == 0).getbbox()
    assert 50 < bottom - top < bottom < 210  # in tenths of a millimetre


def test_render_overwrites_own_leftovers_and_backs_up_edited_page(site, tmp_path):
    project = shutil.copytree(site.parents[1], tmp_path / "project")
    for name in ("report.pdf", "notes/more.pdf"):  # Quarto writes each beside its source, then moves it
        shutil.copy(site / name, project / name)
    write_file(project / "notes/more.typ", "")
    append_text(project / "output/site/index.html", "Note.")
    environment = os.environ | {OUTPUT_FILE_VARIABLE: str(tmp_path / "outputs.txt")}
    stderr = run_quarto(project, "render", "--to", "html", env=environment).stderr
    assert_problem(stderr, "edited_output", ".evalsite-edited/1", file="output/site/index.html")


def test_render_and_upgrade_commands_read_yaml_settings(project):
    settings_path = (project / "_quarto.yml").rename(project / "_quarto.yaml")
    run_evalsite("init", "--upgrade", cwd=project)
    run_evalsite("render", cwd=project)
    assert not (project / "_quarto.yml").exists()
    settings_path.unlink()
    assert_problem(run_evalsite("render", status=2, cwd=project).stderr, "not_a_project", file="_quarto.yml")


def test_init_does_not_shadow_yaml_settings(tmp_path):
    write_file(tmp_path / "_quarto.yaml", "")
    assert_problem(run_evalsite("init", tmp_path, status=2).stderr, "file_exists", "_quarto.yaml")


@pytest.mark.parametrize(
    ("quarto_url", "plan_url", "expected_url", "has_note"),
    [
        ("https://example.org/a", "https://example.org/a/", "https://example.org/a/", False),
        ("https://example.org/a", "https://example.org/b", "https://example.org/b/", True),
        ("example.org/a", None, None, True),
    ],
)
def test_unused_quarto_site_url_is_noted(project, quarto_url, plan_url, expected_url, has_note):
    replace_text(project / "_quarto.yml", "search: false", f"site-url: {quarto_url}")
    if plan_url:
        replace_text(project / "plans/evaluation_config.json", "{", f'{{"site_url": "{plan_url}",')
    stdout = run_evalsite("build", cwd=project).stdout
    assert (f'site-url "{quarto_url}"' in stdout) == has_note
    assert read_json(project / "output/site/evaluation_manifest.json")["plan"]["site_url"] == expected_url
