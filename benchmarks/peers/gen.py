#!/usr/bin/env python
"""Generate seeded items, with baseline and candidate predictions.

usage: gen.py OUT_DIR N_ITEMS N_LABELS [--seed 0]

Ground truth (written to truth.json): the candidate is slightly better overall but
regresses on source_group == "forum", where it turns label #3 into label #5.
The last label is never predicted by the candidate (its precision is undefined).
Each file has its own row order; IDs are strings.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

GROUPS = ["web", "email", "chat", "mobile", "forum", "phone"]
GROUP_PROBABILITIES = [0.35, 0.25, 0.17, 0.12, 0.08, 0.03]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("item_count", type=int)
    parser.add_argument("label_count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.label_count < 7:
        parser.error("need at least 7 labels")
    item_count, label_count, rng = options.item_count, options.label_count, np.random.default_rng(options.seed)
    labels = np.array([f"label_{index:0{len(str(label_count - 1))}d}" for index in range(label_count)])
    label_probabilities = 1 / np.arange(1, label_count + 1) ** 0.7
    label_probabilities[-1] *= 0.2
    label_probabilities /= label_probabilities.sum()  # long tail
    expected = rng.choice(label_count, item_count, p=label_probabilities)
    groups = rng.choice(len(GROUPS), item_count, p=GROUP_PROBABILITIES)

    def sample_wrong_labels():
        """Return a wrong label code for each item. 70% are drawn from the two codes after the expected one."""
        is_near_miss = rng.random(item_count) < 0.7
        offsets = np.where(is_near_miss, rng.integers(1, 3, item_count), rng.integers(1, label_count, item_count))
        return (expected + offsets) % label_count

    difficulty = rng.random(item_count)  # shared by the systems, so that their errors correlate
    baseline = np.where(difficulty < 0.82, expected, sample_wrong_labels())
    candidate_difficulty = np.where(rng.random(item_count) < 0.7, difficulty, rng.random(item_count))
    candidate = np.where(candidate_difficulty < 0.845, expected, sample_wrong_labels())
    is_regressed = (groups == GROUPS.index("forum")) & (expected == 3) & (rng.random(item_count) < 0.9)
    candidate[is_regressed] = 5  # injected regression
    candidate[candidate == label_count - 1] = 0  # never predicted
    ids = np.array([f"item-{index:07d}" for index in range(item_count)])
    options.output_directory.mkdir(parents=True, exist_ok=True)

    def save_table(name, **columns):
        table = pd.DataFrame({"item_id": ids, **columns})
        table.iloc[rng.permutation(item_count)].to_csv(options.output_directory / name, index=False)

    save_table("items.csv", expected_label=labels[expected], source_group=np.array(GROUPS)[groups])
    save_table("baseline_predictions.csv", predicted_label=labels[baseline])
    save_table("candidate_predictions.csv", predicted_label=labels[candidate])
    is_baseline_correct, is_candidate_correct = baseline == expected, candidate == expected
    (options.output_directory / "truth.json").write_text(
        json.dumps(
            {
                "n": item_count,
                "labels": label_count,
                "seed": options.seed,
                "baseline_correct": int(is_baseline_correct.sum()),
                "candidate_correct": int(is_candidate_correct.sum()),
                "both_correct": int((is_baseline_correct & is_candidate_correct).sum()),
                "baseline_only": int((is_baseline_correct & ~is_candidate_correct).sum()),
                "candidate_only": int((~is_baseline_correct & is_candidate_correct).sum()),
                "both_wrong": int((~is_baseline_correct & ~is_candidate_correct).sum()),
                "planted": {"source_group": "forum", "expected": labels[3], "candidate_predicts": labels[5]},
                "never_predicted_by_candidate": labels[-1],
            },
            indent=1,
        )
    )


if __name__ == "__main__":
    main()
