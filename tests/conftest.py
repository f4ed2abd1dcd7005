import os
import shutil
import sysconfig

import pytest
from helpers import ROOT, run_evalsite, run_quarto
from hypothesis import settings
from playwright.sync_api import sync_playwright

os.environ["PATH"] += os.pathsep + sysconfig.get_path("scripts")
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


def copy_project(directory):
    for name in ("data", "plans"):
        shutil.copytree(ROOT / name, directory / name)
    for name in ("_quarto.yml", "_evalsite.lua", "_evalsite.yml", "report.qmd"):
        shutil.copy(ROOT / name, directory)
    return directory


@pytest.fixture
def project(tmp_path):
    """This repository's Quarto project, never rendered, in a directory with an awkward path."""
    return copy_project(tmp_path / ".cache" / "my run")


@pytest.fixture(scope="session")
def example_site(tmp_path_factory):
    directory = copy_project(tmp_path_factory.mktemp("example"))
    process = run_quarto(directory, "render")
    assert "Wrote output/site/index.html" in process.stdout + process.stderr
    return directory / "output/site"


@pytest.fixture(scope="session")
def answers_site(tmp_path_factory):
    site = tmp_path_factory.mktemp("answers") / "site"
    run_evalsite("render", "--plan", ROOT / "plans/short_answers.json", "--pdf", "--out", site)
    return site


@pytest.fixture(params=["example_site", "answers_site"])
def either_site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def browser():
    path = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    assert path, "Install Chromium, or name a browser in CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """Fails the test on any console error, and on any request that leaves the site."""
    context, errors = browser.new_context(), []
    page = context.new_page()
    page.set_default_timeout(15_000)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    local_prefixes = ("file:", "data:", "blob:", "http://127.0.0.1:")
    page.on("request", lambda request: request.url.startswith(local_prefixes) or errors.append(request.url))
    yield page
    context.close()
    assert not errors


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
