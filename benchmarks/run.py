"""Benchmark evalsite against its peers. Each runs in turn as a process, from the same CSV files to a saved report."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import compute_median, measure_command, print_header, print_row

PEERS_DIRECTORY = Path(__file__).parent / "peers"
INPUT_FILES = ("items.csv", "baseline_predictions.csv", "candidate_predictions.csv")
# The goals for each (item count, label count), as (evalsite subcommand, peer, maximum ratio of wall times).
CASES = {
    (1_000, 10): [("build", "script", 0.45), ("render", "script", 0.65), ("render", "Evidently", 0.35)],
    (100_000, 10): [("build", "script", 0.35), ("render", "script", 0.5)],
    (1_000_000, 10): [("build", "script", 0.18), ("render", "PyCM", 0.28)],
    (50_000, 1_000): [("build", "script", 0.22), ("render", "script", 0.33)],
    (10_000_000, 10): [],
}
SUBCOMMANDS = ("build", "render")
TOOLS = (*SUBCOMMANDS, "script", "PyCM", "Evidently")


def build_commands(item_count, data_directory, output_directory, peer_python):
    """Return each tool's command line, by tool name. Only `build` runs if `item_count` exceeds 1,000,000."""
    arguments = [*(data_directory / file_name for file_name in INPUT_FILES), "--out", output_directory]
    evalsite_commands = {name: [sys.executable, "-m", "evalsite", name, *arguments] for name in SUBCOMMANDS}
    if item_count > 1_000_000:
        return {"build": evalsite_commands["build"]}
    scripts = {"script": "run_sklearn.py", "PyCM": "run_pycm.py", "Evidently": "run_evidently.py"}
    peer_commands = {
        name: [peer_python, PEERS_DIRECTORY / script, data_directory, output_directory]
        for name, script in scripts.items()
    }
    if item_count == 1_000_000:
        peer_commands["Evidently"].append("--int-codes")  # its fastest mode, by a factor of five
    return evalsite_commands | peer_commands


def run_case(item_count, label_count, options, temporary_directory):
    """Generate `item_count` items with `label_count` labels, and return each tool's median `Measurement`."""
    data_directory, output_directory = temporary_directory / "data", temporary_directory / "out"
    generator_arguments = [data_directory, str(item_count), str(label_count), "--seed", str(options.seed)]
    subprocess.run([sys.executable, PEERS_DIRECTORY / "gen.py", *generator_arguments], check=True)
    truth, measurements = json.loads((data_directory / "truth.json").read_text()), {}
    for _ in range(options.runs):
        for name, command in build_commands(item_count, data_directory, output_directory, options.peers).items():
            shutil.rmtree(output_directory, ignore_errors=True)
            measurements.setdefault(name, []).append(measure_command(command))
            if name in SUBCOMMANDS:
                paired = json.loads((output_directory / "artifacts/summary.json").read_text())["paired"]["candidate"]
                assert paired.items() <= truth.items(), f"paired counts {paired} differ from truth.json: {truth}"
    return {name: compute_median(samples) for name, samples in measurements.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="Python executable with peers/requirements.txt installed")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--most", type=int, default=10_000_000, help="maximum item count; larger cases are skipped")
    options, results = parser.parse_args(), {}
    print_header("Seconds (peak MiB)", *TOOLS)
    for item_count, label_count in (case for case in CASES if case[0] <= options.most):
        with tempfile.TemporaryDirectory() as temporary_directory:
            measurements = results[item_count, label_count] = run_case(
                item_count, label_count, options, Path(temporary_directory)
            )
        print_row(f"{item_count:,} items, {label_count:,} labels", *(measurements.get(name, "") for name in TOOLS))
    print_header("Ratio", "Measured", "Goal")
    for (item_count, label_count), measurements in results.items():
        for subcommand, peer, goal in CASES[item_count, label_count]:
            print_row(
                f"{item_count:,} items, {label_count:,} labels: {subcommand} / {peer}",
                f"{measurements[subcommand].seconds / measurements[peer].seconds:.2f}",
                goal,
            )
    if one_million := results.get((1_000_000, 10)):
        print_row(
            "1,000,000 items: memory of build / script",
            f"{one_million['build'].mebibytes / one_million['script'].mebibytes:.2f}",
            0.6,
        )
    if ten_million := results.get((10_000_000, 10)):
        print_row(
            "build of 10,000,000 / of 1,000,000",
            f"{ten_million['build'].seconds / one_million['build'].seconds:.1f}",
            12,
        )


if __name__ == "__main__":
    main()
