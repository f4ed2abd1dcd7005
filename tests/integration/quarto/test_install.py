"""The projects that `evalsite init` creates."""

from pathlib import Path

from helpers import EXAMPLE_FILES, ROOT, assert_problem, hash_files, read_json, run_evalsite, run_quarto, write_file


def test_init_writes_plan_from_arguments(tmp_path):
    run_evalsite("init", "project", *EXAMPLE_FILES, "--show", "text", "--title", "Mine", cwd=tmp_path)
    plan = read_json(tmp_path / "project/plans/evaluation_config.json")
    assert (plan["title"], plan["show"]) == ("Mine", ["text"])
    assert not Path(plan["items"]).is_absolute()
    run_quarto(tmp_path / "project", "render")
    assert read_json(tmp_path / "project/output/site/artifacts/summary.json")["item_count"] == 94


def test_init_does_not_overwrite_existing_file(tmp_path):
    write_file(tmp_path / "report.qmd", "mine")
    assert_problem(run_evalsite("init", tmp_path, status=2).stderr, "file_exists", "report.qmd")
    assert list(hash_files(tmp_path)) == ["report.qmd"]


def test_repository_project_matches_starter_project():
    for name in ("_quarto.yml", "_evalsite.lua"):
        repository_text = (ROOT / name).read_text().replace(', "!evalsite/", "!tests/"', "")
        assert repository_text == (ROOT / "evalsite/quarto/starter" / name).read_text()
