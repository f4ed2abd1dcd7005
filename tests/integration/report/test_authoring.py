"""Custom report.qmd documents: shortcodes, prose and resources."""

import re

import pytest
from helpers import (
    EXAMPLE_FILES,
    ROOT,
    append_text,
    assert_problem,
    extract_pdf_text,
    generate_inputs,
    hash_files,
    run_evalsite,
    run_quarto,
    write_file,
)


def test_table_shortcode_selects_one_of_many_systems(tmp_path):
    run_evalsite("init", tmp_path, EXAMPLE_FILES[0], *(f"s{n}={EXAMPLE_FILES[1 + n % 2]}" for n in range(5)))
    write_file(tmp_path / "report.qmd", "{{< table confusion/s3 >}}\n\n{{< section labels >}}\n")
    run_evalsite("render", cwd=tmp_path)
    assert re.findall(r"Confusion table of <[^>]*>(\w+)", (tmp_path / "output/site/index.html").read_text()) == ["s3"]


def test_optional_blocks_are_built_if_placed_or_cited(tmp_path):
    run_evalsite("init", tmp_path, EXAMPLE_FILES[0], *(f"s{n}={EXAMPLE_FILES[1 + n % 2]}" for n in range(4)))
    shortcodes = ["section labels", "figure difference/s3", "table appendix/s1", "table appendix/s3", "figure paired"]
    write_file(
        tmp_path / "report.qmd", "".join(f"{{{{< {name} >}}}}\n\n" for name in shortcodes) + "@fig-difference-s1\n"
    )
    run_evalsite("render", cwd=tmp_path)
    ids = re.findall(
        r'id="((?:fig|tbl)-(?:(?:difference|appendix)-s\d|paired))"', (tmp_path / "output/site/index.html").read_text()
    )
    assert ids == ["fig-difference-s1", "fig-difference-s3", "tbl-appendix-s1", "tbl-appendix-s3", "fig-paired"]


def test_example_marks_interpretation_and_resolves_claims(example_site):
    for text in (
        re.sub("<[^>]*>", "", (example_site / "index.html").read_text()),
        extract_pdf_text(example_site / "report.pdf"),
    ):
        text = " ".join(text.split())
        assert "The author's reading, not a result." in text
        assert "of the 5 phone messages that it newly gets wrong, 3 go to returns" in text


def test_custom_document_renders_shortcodes_and_images_reproducibly(project):
    write_file(project / "logo.svg", '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    body = "## Mine\n\n![](logo.svg)\n\n{{< table labels >}}\n\n{{< figure slices/source_group >}}\n\n"
    body += "::: callout-note\nMind.\n:::\n\n- `code`[^1]\n\n[^1]: A note.\n"
    write_file(project / "report.qmd", f"---\ntitle: My title\n---\n\n{body}")
    run_quarto(project, "render")
    site, first_hashes = project / "output/site", hash_files(project / "output/site")
    for text in ((site / "index.html").read_text(), extract_pdf_text(site / "report.pdf")):
        assert all(
            part in text
            for part in ("My title", "Recall, precision and F1 by", "Items lost and gained by", "Mind.", "A note.")
        )
        assert "Summary" not in text
    run_quarto(project, "render")
    assert hash_files(site) == first_hashes
    run_evalsite("render", "--pdf", cwd=project)
    assert hash_files(site) == first_hashes
    assert "logo.svg" in first_hashes
    write_file(project / "report.qmd", "<!-- ![](logo.svg) -->\n\nNo image, but $x^2$.\n")
    run_quarto(project, "render")
    assert "logo.svg" not in hash_files(site)
    assert "<math" in (site / "index.html").read_text()


def test_resource_referenced_only_by_stylesheet_is_kept_on_rerender(project):
    write_file(project / "paper.svg", '<svg xmlns="http://www.w3.org/2000/svg"/>')
    write_file(project / "mine.css", "body { background: url(paper.svg); }")
    write_file(project / "report.qmd", "---\ncss: mine.css\n---\n\nText.\n")
    for _ in range(2):
        run_quarto(project, "render", "--to", "html")
        assert (project / "output/site/paper.svg").is_file()


def test_claim_shortcode_resolves_labels_omitted_from_tables(tmp_path):
    run_evalsite("init", tmp_path, *generate_inputs(tmp_path, 2000, 100))
    write_file(tmp_path / "report.qmd", "{{< include _more.qmd >}}\n")
    write_file(tmp_path / "_more.qmd", " ".join(f"{{{{< claim candidate/recall/label_{n:02} >}}}}" for n in range(100)))
    run_evalsite("render", "--site-url", "https://example.org", cwd=tmp_path)
    assert (tmp_path / "output/site/index.html").read_text().count('data-claim="candidate/recall/') == 100
    assert "_more.qmd" in (tmp_path / "output/site/evaluation_manifest.json").read_text()


def test_misspelled_shortcode_is_rejected(project):
    write_file(project / "report.qmd", "\n{{< claims item_count >}}\n")
    stderr = run_evalsite("render", status=2, cwd=project).stderr
    assert_problem(stderr, "unknown_shortcode", '"claims"', file="report.qmd", line=2)


@pytest.mark.parametrize(
    ("shortcode", "closest_match"),
    [
        ("claim candidate/recal/billing", "candidate/recall/billing"),
        ("table label", "labels"),
        ("figure confusoin", "confusion"),
    ],
)
def test_unknown_shortcode_argument_fails_with_closest_match(project, shortcode, closest_match):
    write_file(project / "report.qmd", f"{{{{< {shortcode} >}}}}\n")
    assert_problem(run_evalsite("render", status=3, cwd=project).stderr, "quarto_failed", f'"{closest_match}"?')
    assert not (project / "output/site").exists()


@pytest.mark.parametrize(
    "arguments", [EXAMPLE_FILES, ["--plan", ROOT / "plans/short_answers.json"], ["--title", "Other"]]
)
def test_project_document_is_not_used_with_overridden_inputs(project, arguments):
    run_evalsite("render", *arguments, cwd=project)
    assert "switched" not in (project / "output/site/index.html").read_text()


def test_cited_appendix_of_any_system_is_in_the_report(tmp_path):
    table = ROOT / "tests/golden/table.csv"
    flags = [*(f"--predicted-column={name}" for name in "abc"), "--missing=incorrect", "--unlisted=incorrect"]
    run_evalsite("init", tmp_path, table, *flags)
    append_text(tmp_path / "report.qmd", "\nSee @tbl-appendix-b and @tbl-appendix-c.\n")
    run_evalsite("render", cwd=tmp_path)
    page = (tmp_path / "output/site/index.html").read_text()
    assert all(f'id="tbl-appendix-{name}"' in page for name in "bc")
