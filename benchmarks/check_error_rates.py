"""Simulate how often the slices and labels of `--max-drop 0.02` fail equal systems, and how often a real drop.

    python benchmarks/check_error_rates.py [--trials N]

The bound on all items is exact and is not counted. The two systems err independently, which changes the most items.
"""

import argparse
from dataclasses import dataclass
from itertools import product

import numpy as np
import pyarrow as pa

from evalsite.checks.evaluation import compute_check_results
from evalsite.checks.results import CheckStatus
from evalsite.cli.arguments import parse_arguments
from evalsite.cli.check_flags import build_flag_checks
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import EXPECTED_COLUMN, ID_COLUMN, CategoricalColumn, TagsColumn, describe_column
from evalsite.dataset.schema import ExclusionCounts
from evalsite.plan.model import Plan
from evalsite.scoring.statuses import get_label_statuses, get_paired_outcomes

# Label count, and items for each label.
SHAPES = [(10, 20), (10, 150), (10, 1000), (77, 7), (77, 40), (77, 150), (1000, 7), (1000, 10)]
ACCURACIES = [0.5, 0.7, 0.9]
SLICE_COUNT, TAG_COUNT, TAG_RATE = 10, 5, 0.3
FLAG_CHECKS = build_flag_checks(parse_arguments(["check", "--max-drop", "0.02"]))


@dataclass(frozen=True)
class Scenario:
    """The parameters of a simulated baseline and candidate. `label_size` is the item count per label."""

    label_count: int
    label_size: int
    accuracy: float
    has_slices: bool = False  # a field of SLICE_COUNT slices, and one of TAG_COUNT overlapping tags
    slice_drop: float = 0  # of the candidate's accuracy in the first slice
    removed_label_correct_count: int = 0  # of the baseline, in the first label, which the candidate never predicts


def build_slice_columns(item_count, rng):
    """Return a slice column and a tag column of `item_count` items, by field name."""
    slices = CategoricalColumn.from_codes(
        np.arange(item_count) % SLICE_COUNT, [f"slice{index}" for index in range(SLICE_COUNT)]
    )
    tag_lists = [str([f"tag{bit}" for bit in range(TAG_COUNT) if code >> bit & 1]) for code in range(2**TAG_COUNT)]
    tag_codes = (rng.random((item_count, TAG_COUNT)) < TAG_RATE) @ 2 ** np.arange(TAG_COUNT)
    return {"source": slices, "tags": TagsColumn(tag_codes, tuple(tag_lists))}


def sample_predictions(scenario, expected, rng):
    """Return the baseline's and the candidate's label codes. A wrong prediction is any other label."""
    accuracies = np.full((2, len(expected)), scenario.accuracy)
    accuracies[1, ::SLICE_COUNT] -= scenario.slice_drop
    if correct_count := scenario.removed_label_correct_count:
        accuracies[0, : scenario.label_size] = np.arange(scenario.label_size) < correct_count
    offsets = rng.integers(1, scenario.label_count, accuracies.shape) * (rng.random(accuracies.shape) >= accuracies)
    baseline, candidate = (expected + offsets) % scenario.label_count
    return baseline, np.maximum(candidate, 1) if correct_count else candidate


def simulate_failures(scenario, trial_count, seed=0):
    """Yield, for each trial, the set of (noun, group index) that failed."""
    rng = np.random.default_rng(seed)
    labels = tuple(f"label{index}" for index in range(scenario.label_count))
    expected = CategoricalColumn.from_codes(np.repeat(np.arange(scenario.label_count), scenario.label_size), labels)
    slices = build_slice_columns(len(expected.codes), rng) if scenario.has_slices else {}
    checks = [check for check in FLAG_CHECKS if check.measure == "recall" or (check.each and slices)]
    plan = Plan(labels=labels, slice_field=tuple(slices), checks=checks)
    item_columns = [
        describe_column(ID_COLUMN, "id", pa.array(map(str, range(len(expected.codes))))),
        describe_column(EXPECTED_COLUMN, "expected", expected),
        *(describe_column(field, "slice", values) for field, values in slices.items()),
    ]
    for _ in range(trial_count):
        columns, statuses = list(item_columns), []
        for system, codes in zip(plan.systems, sample_predictions(scenario, expected.codes, rng), strict=True):
            predicted = CategoricalColumn.from_codes(codes, (*labels, ""))
            statuses.append(get_label_statuses(expected, predicted))
            columns.append(describe_column(system.get_column_name("label"), "label", predicted, system.name))
            columns.append(describe_column(system.get_column_name("status"), "status", statuses[-1], system.name))
        [pair] = plan.pairs
        columns.append(
            describe_column(pair.outcome_column, "outcome", get_paired_outcomes(*statuses), pair.system.name)
        )
        results = compute_check_results(AlignedItems.from_columns(plan, columns, ExclusionCounts()))
        yield {
            (verdict.groups.kind, int(index))
            for verdict in results
            for index in verdict.get_group_indices(CheckStatus.FAILED)
        }


def measure_failure_rate(scenario, trial_count, group=None):
    """Return the share of trials in which `group` failed, or any group if it is None."""
    seed = [scenario.label_count, scenario.label_size, round(100 * scenario.accuracy), scenario.has_slices]
    trials = simulate_failures(scenario, trial_count, seed)
    return sum(group in failures if group else bool(failures) for failures in trials) / trial_count


def measure_false_failure_rate(scenario, trial_count):
    """Extend the run to five times as many trials if the rate is over 4%, since 5% is then within its noise."""
    rate = measure_failure_rate(scenario, trial_count)
    return measure_failure_rate(scenario, 5 * trial_count) if rate > 0.04 else rate


def print_row(title, cells):
    """Print `title` and `cells` in fixed-width columns."""
    print(f"{title:<24}", *(f"{cell:>12}" for cell in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=1000, help="for each pair of equal systems; a fifth for power")
    trial_count = parser.parse_args().trials
    power_trial_count = max(trial_count // 5, 1)

    print("Equal systems: any group fails")
    settings = list(product((False, True), ACCURACIES))
    print_row("labels x items", (f"{accuracy:.0%}{', slices' * has_slices}" for has_slices, accuracy in settings))
    for shape in SHAPES:
        scenarios = (Scenario(*shape, accuracy, has_slices) for has_slices, accuracy in settings)
        print_row(
            f"{shape[0]} x {shape[1]}",
            (f"{measure_false_failure_rate(scenario, trial_count):.1%}" for scenario in scenarios),
        )

    print(f"\nA drop from 90% in one of {SLICE_COUNT} slices: that slice fails")
    drops = [0.05, 0.1, 0.15, 0.2]
    print_row("labels x items", (f"{100 * drop:.0f} points" for drop in drops))
    for shape in [(10, 150), (77, 40), (1000, 10)]:
        scenarios = (Scenario(*shape, 0.9, True, slice_drop=drop) for drop in drops)
        rates = (measure_failure_rate(scenario, power_trial_count, ("slice", 0)) for scenario in scenarios)
        print_row(f"{shape[0]} x {shape[1]}", (f"{rate:.1%}" for rate in rates))

    print("\nA label that is never predicted: that label fails")
    print_row("labels x items, correct", (f"{accuracy:.0%}" for accuracy in ACCURACIES))
    for *shape, correct_count in [(10, 7, 5), (77, 7, 5), (77, 40, 5), (1000, 7, 5), (1000, 7, 7), (1000, 10, 5)]:
        scenarios = (
            Scenario(*shape, accuracy, True, removed_label_correct_count=correct_count) for accuracy in ACCURACIES
        )
        rates = (measure_failure_rate(scenario, power_trial_count, ("label", 0)) for scenario in scenarios)
        print_row(f"{shape[0]} x {shape[1]}, {correct_count}", (f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    main()
