"""Benchmark the input shapes and interfaces that the peers do not support, at two item counts by default."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from measure import measure_command, print_header, print_row
from playwright.sync_api import sync_playwright
from shapes import SHAPES

EVALSITE_COMMAND = [sys.executable, "-m", "evalsite"]
PREVIEW_TIMEOUT_SECONDS = 120
API_SCRIPT = """
import sys, evalsite, pandas
items, *systems = (pandas.read_csv(path) for path in sys.argv[2:])
evalsite.evaluate(items, dict(zip("ab", systems))).build(sys.argv[1])
"""


def benchmark_builds(directory, item_count, name_filter):
    """Yield (name, measurement) for `build` on each input shape whose name contains `name_filter`."""
    for name, (write_input, expected_status) in SHAPES.items():
        if name_filter in name:
            arguments = write_input(np.random.default_rng(7), directory, item_count)
            yield (
                f"build: {name}",
                measure_command([*EVALSITE_COMMAND, "build", *arguments, "--out", directory / "site"], expected_status),
            )
            shutil.rmtree(directory / "site", ignore_errors=True)


def benchmark_interfaces(directory, item_count):
    """Yield (name, measurement) for the other subcommands, Quarto, the API and the explorer, on `item_count` items."""
    files, site_directory = SHAPES["CSV"][0](np.random.default_rng(7), directory, item_count), directory / "site"
    yield "render --pdf", measure_command([*EVALSITE_COMMAND, "render", *files, "--pdf", "--out", site_directory])
    measure_command([*EVALSITE_COMMAND, "init", directory / "project", *files])
    yield "quarto render", measure_command(["quarto", "render"], cwd=directory / "project")
    yield "an edit in quarto preview", _measure_preview_reload(directory / "project")
    yield "replay", measure_command([*EVALSITE_COMMAND, "replay", *files, "--out", directory / "replay"])
    yield "verify", measure_command([*EVALSITE_COMMAND, "verify", site_directory])
    yield "check", measure_command([*EVALSITE_COMMAND, "check", *files, "--max-drop", "0.5"])
    yield (
        "Python: read_csv, evaluate, build",
        measure_command([sys.executable, "-c", API_SCRIPT, directory / "api", *files]),
    )
    measure_command(
        [
            *EVALSITE_COMMAND,
            "build",
            *SHAPES["confidences"][0](np.random.default_rng(7), directory, item_count),
            "--out",
            site_directory,
        ]
    )
    yield from _benchmark_explorer(site_directory)


def _measure_preview_reload(project_directory):
    """Return the formatted seconds from saving report.qmd until `quarto preview` has rewritten its page."""
    page, document = project_directory / ".evalsite/pages/index.html", project_directory / "report.qmd"
    with subprocess.Popen(
        ["quarto", "preview", "--no-browser", "--to", "html"],
        cwd=project_directory,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as preview:
        try:
            next(line for line in preview.stderr if "Watching files" in line)
            time.sleep(2)
            start_time = time.perf_counter()
            document.write_text(document.read_text() + "\nA new sentence.\n")
            while time.perf_counter() - start_time < PREVIEW_TIMEOUT_SECONDS:
                with suppress(OSError):
                    if b"A new sentence" in page.read_bytes():
                        return f"{time.perf_counter() - start_time:.2f}"
                time.sleep(0.05)
            return f"over {PREVIEW_TIMEOUT_SECONDS}"
        finally:
            os.killpg(preview.pid, signal.SIGKILL)


NAVIGATE_SCRIPT = """(fragment) => new Promise((resolve) => {
  const [startTime, count] = [performance.now(), document.getElementById("match-count")];
  const resolveAfterPaint = () =>
    requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - startTime) / 1000)));
  new MutationObserver(() => count.dataset.count && resolveAfterPaint()).observe(count, { attributes: true });
  location.hash = fragment;
})"""
OBSERVE_LONG_TASKS_SCRIPT = """window.longestTaskMs = 0;
const recordTasks = (tasks) =>
  tasks.getEntries().forEach((task) => (longestTaskMs = Math.max(longestTaskMs, task.duration)));
new PerformanceObserver(recordTasks).observe({ type: "longtask" });"""
FRAGMENT_BY_VIEW = {
    "a filter": "expected_label=label_1&system1_label=label_2",
    "a sort": "_sort=-system1_confidence",
    "a bound": "_min.system1_confidence=0.9",
    "a breakdown": "_by=expected_label",
    "a search": "_search=777",
}


def _benchmark_explorer(site_directory):
    """Yield (name, formatted seconds) for each action, starting from a newly loaded page that lists all items."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))

        def open_explorer():
            page = browser.new_page()
            page.goto((site_directory / "evidence/index.html").as_uri())
            seconds = page.wait_for_function("document.querySelector('[data-count]') && performance.now() / 1000")
            page.wait_for_timeout(500)
            page.evaluate(OBSERVE_LONG_TASKS_SCRIPT)
            return page, seconds.json_value()

        def format_longest_task(page):
            milliseconds = page.evaluate("longestTaskMs")
            return f"longest task {milliseconds:.0f} ms" if milliseconds else "no task over 50 ms"

        open_explorer()[0].close()  # warm-up, to exclude the browser's startup time
        page, seconds = open_explorer()
        yield "browser: the first view", f"{seconds:.2f}"
        start_time = time.perf_counter()
        with page.expect_download() as download:
            page.click("#download")
        download.value.path()
        yield "browser: download of every item", f"{time.perf_counter() - start_time:.2f}; {format_longest_task(page)}"
        for name, fragment in FRAGMENT_BY_VIEW.items():
            page.close()
            page, _ = open_explorer()
            seconds = page.evaluate(NAVIGATE_SCRIPT, fragment)
            yield (
                f"browser: {name}",
                f"{seconds:.2f}; {format_longest_task(page)}" if "search" in name else f"{seconds:.2f}",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--only", default="", help="time only the builds whose name contains this substring")
    options, results = parser.parse_args(), {}
    for item_count in options.items:
        with tempfile.TemporaryDirectory() as temporary_directory:
            measurements = [
                *benchmark_builds(Path(temporary_directory), item_count, options.only),
                *(() if options.only else benchmark_interfaces(Path(temporary_directory), item_count)),
            ]
        for name, measurement in measurements:
            results.setdefault(name, []).append(measurement)
    print_header("Seconds (peak MiB)", *(f"{item_count:,} items" for item_count in options.items))
    for name, measurements in results.items():
        print_row(name, *measurements)


if __name__ == "__main__":
    main()
