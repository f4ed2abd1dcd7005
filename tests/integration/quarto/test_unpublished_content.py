"""A render publishes no unpublished input values, drafts or comments."""

import json
import os
import re
import sys

import pandas as pd
import pytest
from helpers import (
    LOGO_SVG,
    append_text,
    assert_problem,
    hash_files,
    replace_text,
    run_evalsite,
    run_quarto,
    write_file,
)
from PIL import Image


def add_private_column(project):
    path = project / "data/items.csv"
    pd.read_csv(path, dtype=str).assign(email="private@example.org").to_csv(path, index=False)
    return path


def contains_private_data(directory):
    return any(b"private@example.org" in (directory / name).read_bytes() for name in hash_files(directory))


@pytest.mark.parametrize(
    "scenario",
    ["resources", "spelling", "another version", "style sheet", "embedded", "included", "command", "failed render"],
)
def test_input_with_private_columns_is_not_published(project, scenario):
    items = add_private_column(project)
    if scenario == "resources":
        replace_text(project / "_quarto.yml", "project:\n", 'project:\n  resources: ["data/*.csv"]\n')
    elif scenario in ("style sheet", "embedded"):
        write_file(project / "mine.css", "body { background: url(data/items.csv); }")
        embed = "embed-resources: true\n" if scenario == "embedded" else ""
        replace_text(project / "report.qmd", "---\n", f"---\ncss: mine.css\n{embed}")
    elif scenario == "included":
        append_text(project / "report.qmd", "\n```{.default}\n{{< include data/items.csv >}}\n```\n")
    else:
        write_file(project / "data/items (1).txt", items.read_text()[: 500 if scenario == "another version" else None])
        append_text(project / "report.qmd", "\n[x](data/items%20(1).txt 'raw')\n")
    if scenario == "failed render":
        append_text(project / "report.qmd", "\n```{=typst}\n#(\n```\n")
        run_evalsite("render", "--pdf", status=3, cwd=project)
    elif scenario == "command":
        assert_problem(run_evalsite("render", status=2, cwd=project).stderr, "unpublished_data", '"email"')
    else:
        stderr = run_quarto(project, "render", "--to", "html", succeeds=False).stderr
        assert_problem(stderr, "unpublished_data", '"email"')
    assert not (project / "output/site").exists()
    assert not contains_private_data(project / ".evalsite")
    assert scenario != "embedded" or not (project / ".evalsite/pages/index.html").exists()


def test_earlier_version_of_json_input_is_not_published(tmp_path):
    records = [
        {"item_id": index, "expected_label": "a", "s": "a", "email": f"private{index}@example.org"}
        for index in range(9)
    ]
    run_evalsite(
        "init", tmp_path, write_file(tmp_path / "now.json", json.dumps(records, indent=2)), "--predicted-column", "s"
    )
    write_file(tmp_path / "then.json", json.dumps([record | {"s": "b"} for record in records], indent=4))
    append_text(tmp_path / "report.qmd", "\n[Then](then.json)\n")
    stderr = run_evalsite("render", status=2, cwd=tmp_path).stderr
    assert_problem(stderr, "unpublished_data", "now.json", file="then.json")


def test_table_of_unpublished_values_is_rejected_unless_show_lists_column(tmp_path):
    rows = [["item_id", "expected_label", "s", "age"], *([f"p{index}", "a", "a", 20 + 3 * index] for index in range(9))]
    run_evalsite("init", tmp_path, write_file(tmp_path / "t.csv", rows), "--predicted-column", "s")
    append_text(tmp_path / "report.qmd", "\n| item_id | age |\n|---|---|\n| p7 | 41 |\n")
    stderr = run_evalsite("render", status=2, cwd=tmp_path).stderr
    assert_problem(stderr, "unpublished_data", "t.csv", file="index.html")
    assert not (tmp_path / ".evalsite/pages/index.html").exists()
    replace_text(tmp_path / "plans/evaluation_config.json", "{", '{"show": ["age"],')
    run_evalsite("render", cwd=tmp_path)


def test_data_file_included_as_markdown_is_rejected(project):
    write_file(project / "rows.tsv", "item_id\temail\nt002\tprivate@example.org\n")
    add_private_column(project)
    append_text(project / "report.qmd", "\n{{< include rows.tsv >}}\n")
    assert_problem(run_evalsite("render", status=2, cwd=project).stderr, "unpublished_data", file="rows.tsv")
    assert not contains_private_data(project / ".evalsite")


def test_input_without_private_columns_can_be_linked(project):
    append_text(project / "report.qmd", "\n[x](data/items.csv)\n")
    run_evalsite("render", cwd=project)
    assert (project / "output/site/data/items.csv").is_file()


def test_post_render_does_not_load_arrow_for_prose_and_images(project):
    add_private_column(project)
    Image.new("RGB", (4, 4)).save(project / "photo.png")
    append_text(project / "report.qmd", '\nOne sender, "private@example.org", wrote twice.\n\n![](photo.png)\n')
    log_path = project / "imports.log"
    script = f'#!/bin/sh\nexec "{sys.executable}" -X importtime -m evalsite "$@" 2>"{log_path}"\n'
    write_file(project / "traced", script).chmod(0o755)
    run_quarto(project, "render", "--to", "html", env=os.environ | {"EVALSITE": str(project / "traced")})
    assert "evalsite.quarto.leaks.check" in log_path.read_text()
    assert "pyarrow" not in log_path.read_text()
    assert (project / "output/site/photo.png").is_file()


def test_drafts_and_comments_in_embedded_source_are_not_published(project):
    write_file(project / "draft.qmd", "---\ndraft: true\n---\n\nNot ready.\n")
    write_file(project / "report.qmd", "---\ncode-tools: true\n---\n\nText. <!-- a private remark -->\n")
    run_quarto(project, "render")
    site = project / "output/site"
    assert [path.name for path in site.glob("*.pdf")] == ["report.pdf"]
    assert "Source Code" in (site / "index.html").read_text()
    assert not any(re.search(b"private remark|Not ready", (site / name).read_bytes()) for name in hash_files(site))


@pytest.mark.parametrize("program", ["quarto", "oldest-quarto"])
def test_resources_used_only_by_draft_are_not_published(project, program):
    for name in ("plot", "shared", "declared", "background", "linked file", "kept"):
        write_file(project / f"drafts/{name}.svg", LOGO_SVG)
    write_file(project / "plot.svg", LOGO_SVG)
    write_file(project / "drafts/extra/table.txt", "Not ready.")
    write_file(project / "drafts/style.css", "body { background: url(background.svg); }")
    draft = "---\ndraft: true\ncss: style.css\nresources: [declared.svg, kept.svg, extra/*.txt]\n---\n\n"
    write_file(project / "drafts/next.qmd", draft + "![](plot.svg) ![](shared.svg) [x](linked%20file.svg)\n")
    write_file(project / "report.qmd", "---\nresources: drafts/kept.svg\n---\n\n![](plot.svg) ![](drafts/shared.svg)\n")
    run_quarto(project, "render", program=program)
    site = project / "output/site"
    assert set(hash_files(site / "drafts")) == {"next.html", "shared.svg", "kept.svg"}
    assert (site / "plot.svg").is_file()
    run_evalsite("verify", site)
