"""Measure the wall time and peak memory of a process tree, and print Markdown tables."""

import itertools
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

POLL_INTERVAL_SECONDS = 0.02
POLLS_PER_CHILD_SCAN = 5  # listing the child processes on every poll would take a tenth of a core from the benchmark


@dataclass(frozen=True)
class Measurement:
    """The wall time of a command, and the peak resident memory of its process tree."""

    seconds: float
    mebibytes: float

    def __str__(self):
        return f"{self.seconds:.2f} ({self.mebibytes:,.0f})"


def compute_median(measurements):
    """Return a `Measurement` with the median time and the median memory of `measurements`."""
    return Measurement(
        statistics.median(measurement.seconds for measurement in measurements),
        statistics.median(measurement.mebibytes for measurement in measurements),
    )


def get_resident_bytes(process):
    """Return the resident set size of `process`, or 0 if it cannot be read."""
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def measure_command(command, expected_status=0, cwd=None):
    """Run `command` in `cwd` and return its `Measurement`. Exit if its exit status is not `expected_status`."""
    with tempfile.TemporaryFile() as output:
        start_time, peak_bytes = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, cwd=cwd)
        root = psutil.Process(process.pid)
        process_tree, poll_counter = [root], itertools.count()
        while process.poll() is None:
            with suppress(psutil.Error):
                if next(poll_counter) % POLLS_PER_CHILD_SCAN == 0:
                    process_tree = [root, *root.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(map(get_resident_bytes, process_tree)))
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_INTERVAL_SECONDS)
        seconds = time.perf_counter() - start_time
        if process.returncode != expected_status:
            output.seek(0)
            raise SystemExit(f"{command} exited with {process.returncode}:\n{output.read().decode()[-2000:]}")
    return Measurement(seconds, peak_bytes / 2**20)


def print_row(*cells):
    """Print `cells` as a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    """Start a Markdown table with the header `cells`. All columns but the first are right-aligned."""
    print()
    print_row(*cells)
    print("|---|" + "--:|" * (len(cells) - 1))
