"""Benchmark the search for subgroups: its recovery and time beside its peers', and what it adds to a build."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from measure import measure_command, print_header, print_row
from planted import NULL_SHAPES, PLANTED_SHAPES, SHOWN_COLUMNS, SLICE_FIELDS, generate_planted

import evalsite
from evalsite.subgroups.discovery import discover_subgroups

PEERS_DIRECTORY = Path(__file__).parent / "peers"
PEER_SCRIPTS = {"SliceLine": "run_sliceline.py", "ModelDiff-ML": "run_modeldiff.py"}
SYSTEMS = ["baseline", "candidate"]
INPUT_FILES = ("items.csv", *(f"{name}_predictions.csv" for name in SYSTEMS))


def write_inputs(table, directory):
    table.drop(columns=SYSTEMS).to_csv(directory / INPUT_FILES[0])
    for name, file_name in zip(SYSTEMS, INPUT_FILES[1:], strict=True):
        table[name].rename("predicted_label").to_csv(directory / file_name)


def evaluate_table(table, **options):
    return evalsite.evaluate(table, SYSTEMS, slice_field=SLICE_FIELDS, show=SHOWN_COLUMNS, **options)


def find_subgroups(table):
    """Return the set of item IDs of each subgroup that evalsite reports."""
    result = evaluate_table(table)
    return {frozenset(result.rows(selection)["item_id"]) for selection in result.subgroups["selection"]}


def run_peer(python, name, directory):
    """Return the item IDs of the peer's best subgroup, or none, and the seconds of its search alone."""
    command = [python, PEERS_DIRECTORY / PEER_SCRIPTS[name], directory, directory]
    seconds = float(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1])
    return frozenset((directory / "found.txt").read_text().split()), seconds


def print_recovery(options, directory):
    """Print how often each tool gives exactly the planted groups. A peer need only give one of them first."""
    print_header("Exactly right, 10,000 items", "evalsite", *PEER_SCRIPTS)
    for shape in (*NULL_SHAPES, *PLANTED_SHAPES):
        right_count, peer_right_counts = 0, dict.fromkeys(PEER_SCRIPTS, 0)
        for index in range(options.sets):
            table, masks = generate_planted(shape, 10_000, options.seed + index)
            expected = {frozenset(table.index[mask]) for mask in masks}
            right_count += find_subgroups(table) == expected
            if index < options.peer_sets:
                write_inputs(table, directory)
                for name in PEER_SCRIPTS:
                    peer_right_counts[name] += run_peer(options.peers, name, directory)[0] in (expected or [set()])
        peer_cells = (f"{count} of {options.peer_sets}" for count in peer_right_counts.values())
        print_row(shape, f"{right_count} of {options.sets}", *peer_cells)


def print_search_times(options, directory):
    """Print the seconds of each search alone, without imports and reading. Only evalsite searches the text."""
    table, _ = generate_planted("two values", 100_000, options.seed)
    write_inputs(table, directory)
    items = evaluate_table(table, subgroups=False)._items
    items = replace(items, plan=items.plan.model_copy(update={"subgroups": True}))
    samples = {name: [] for name in ("evalsite", *PEER_SCRIPTS)}
    for _ in range(options.runs):
        start = time.perf_counter()
        discover_subgroups(items)
        samples["evalsite"].append(time.perf_counter() - start)
        for name in PEER_SCRIPTS:
            samples[name].append(run_peer(options.peers, name, directory)[1])
    own_seconds, *peer_seconds = map(statistics.median, samples.values())
    print_header("Seconds of the search", *samples, "Ratio to the faster", "Goal")
    cells = (f"{seconds:.2f}" for seconds in (own_seconds, *peer_seconds, own_seconds / min(peer_seconds)))
    print_row("100,000 items", *cells, 0.2)


def print_build_overhead(options, directory):
    print_header("Seconds of a build of 1,000,000 items", "With the search", "Without", "Added", "Goal")
    slices = [f"--slice={name}" for name in SLICE_FIELDS[:5]]
    cases = (("five slice fields", "two values", slices, 0.2), ("and a text", "word", [*slices, "--show=text"], 0.5))
    for title, shape, flags, goal in cases:
        write_inputs(generate_planted(shape, 1_000_000, options.seed)[0], directory)
        command = [sys.executable, "-m", "evalsite", "build", *INPUT_FILES, *flags, "--out", "site"]
        runs = [
            [measure_command([*command, *extra], cwd=directory).seconds for extra in ([], ["--no-subgroups"])]
            for _ in range(options.runs)
        ]
        with_search, without_search = map(statistics.median, zip(*runs, strict=True))
        print_row(title, f"{with_search:.2f}", f"{without_search:.2f}", f"{with_search / without_search - 1:.2f}", goal)


def main():
    parts = {"recovery": print_recovery, "search": print_search_times, "build": print_build_overhead}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="Python executable with peers/requirements.txt installed")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--sets", type=int, default=40, help="generated sets of each shape")
    parser.add_argument("--peer-sets", type=int, default=2, help="how many of them the peers search")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        with tempfile.TemporaryDirectory() as directory:
            parts[name](options, Path(directory))


if __name__ == "__main__":
    main()
