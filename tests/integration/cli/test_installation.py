"""An installation in a new virtual environment, from a wheel and from a Git URL, with and without Quarto."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from browsing import check_every_link
from helpers import (
    EXAMPLE_FILES,
    ROOT,
    assert_problem,
    hash_files,
    read_code_blocks,
    read_json,
    replace_text,
    run_quarto,
    write_file,
)
from ruamel.yaml import YAML


def run_command(*arguments, status=0, **options):
    process = subprocess.run(list(map(str, arguments)), capture_output=True, encoding="utf-8", **options)
    assert process.returncode == status, process.stdout + process.stderr
    return process


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The variables of an activated virtual environment that has the wheel. Its PATH has no Quarto."""
    directory = tmp_path_factory.mktemp("installation")
    run_command(sys.executable, "-m", "build", "--wheel", "--outdir", directory, ROOT)
    [wheel] = directory.glob("*.whl")
    assert sum(name.endswith("shortcodes.lua") for name in zipfile.ZipFile(wheel).namelist()) == 1
    run_command(sys.executable, "-m", "venv", directory / "new env")
    bin_directory = directory / "new env/bin"
    for program in ("bash", "git", "sh"):
        (bin_directory / program).symlink_to(shutil.which(program))
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["PATH"] = str(bin_directory)
    run_command("pip", "install", "--quiet", "--no-compile", "-c", ROOT / "constraints.txt", wheel, env=variables)
    return variables


def test_readme_command_renders_example_without_quarto(environment, project, page):
    [command] = (line for line in read_code_blocks("README.md", "sh")[0].splitlines() if line.startswith("evalsite"))
    run_command("sh", "-c", command.removesuffix(" --open"), cwd=project, env=environment)
    rows, links = check_every_link(page, project / "output/site")
    assert len(rows) == 94
    assert len(links) > 100
    run_command("evalsite", "verify", "output/site", cwd=project, env=environment)


@pytest.mark.parametrize("arguments", [("render", *EXAMPLE_FILES, "--pdf"), ("render",), ("replay",)])
def test_pdf_or_project_without_quarto_fails_with_one_line(environment, project, arguments):
    process = run_command("evalsite", *arguments, status=3, cwd=project, env=environment)
    assert_problem(process.stderr, "quarto_not_found", "https://quarto.org")
    assert len(process.stderr.splitlines()) == 1
    assert not (project / "output/site").exists()


def test_replay_without_quarto_compares_html_and_reports_no_pdf(environment, tmp_path):
    process = run_command("evalsite", "replay", *EXAMPLE_FILES, cwd=tmp_path, env=environment)
    assert "No PDF was made" in process.stdout
    record = read_json(tmp_path / "output/replay/replay_record.json")
    assert record["status"] == "agreement"
    assert {"index.html", "report.pdf"} & set(record["files"]) == {"index.html"}


def test_wheel_renders_pdf_and_project_without_activation(environment, tmp_path):
    executable = shutil.which("evalsite", path=environment["PATH"])
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/quarto").symlink_to(Path(shutil.which("quarto")).resolve())
    options = {"cwd": tmp_path, "env": environment | {"PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin"}}
    run_command(executable, "render", *EXAMPLE_FILES, "--pdf", "--out", "site", **options)
    run_command(executable, "init", "project", **options)
    run_quarto(tmp_path / "project", "render", env=options["env"])
    for site in ("site", "project/output/site"):
        assert {"index.html", "report.pdf"} <= set(hash_files(tmp_path / site))
        run_command(executable, "verify", site, **options)


def create_repository(directory):
    """Commit the package's source in `directory`, and return its Git URL."""
    shutil.copytree(ROOT / "evalsite", directory / "evalsite", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, directory)
    for arguments in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Add"]):
        run_command("git", *arguments, cwd=directory)
    return f"git+{directory.as_uri()}"


def run_job(job, directory, environment):
    """Run the commands of the workflow's `job` until one fails. Return the exit status, summary and uploaded files."""
    summary_path, uploaded_files = write_file(directory / "step summary", ""), {}
    environment = environment | job["env"] | {"GITHUB_STEP_SUMMARY": str(summary_path)}
    for step in job["steps"]:
        if step.get("uses", "").startswith("actions/upload-artifact@"):
            uploaded_files = hash_files(directory / step["with"]["path"])
        elif status := subprocess.run(["bash", "-ec", step.get("run", "")], cwd=directory, env=environment).returncode:
            return status, summary_path.read_text(), uploaded_files
    return 0, summary_path.read_text(), uploaded_files


def test_documented_workflow_installs_from_git_url_and_checks_pull_request(environment, project, tmp_path):
    job = YAML(typ="safe").load(read_code_blocks("docs/publishing.md", "yaml")[0])["jobs"]["check"]
    write_file(project / "requirements.txt", f"{create_repository(tmp_path / 'source')}\n")
    run_command("pip", "uninstall", "--yes", "evalsite", env=environment)
    shutil.copy(EXAMPLE_FILES[1], project / "data/candidate_predictions.csv")
    status, summary, uploaded_files = run_job(job, project, environment)
    assert (status, "index.html" in uploaded_files) == (0, True)
    assert "Every check" in summary

    write_file(project / "requirements.txt", "")
    for _ in range(10):
        replace_text(project / "data/candidate_predictions.csv", ",billing\n", ",returns\n")
    status, summary, uploaded_files = run_job(job, project, environment)
    assert (status, "index.html" in uploaded_files) == (1, True)
    assert "Not every check passed." in summary
