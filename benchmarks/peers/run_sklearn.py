#!/usr/bin/env python
"""usage: run_sklearn.py DATA OUT   (scikit-learn + pandas + seaborn by hand)"""

import sys
from pathlib import Path

import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from common import SYSTEMS, load_aligned_items
from sklearn.metrics import classification_report, confusion_matrix

output_directory = Path(sys.argv[2])
output_directory.mkdir(parents=True, exist_ok=True)
items, labels = load_aligned_items(sys.argv[1])
# scikit-learn is much faster on integer codes than on strings.
codes = {column: pd.Categorical(items[column], labels).codes for column in ["expected_label", *SYSTEMS]}
y_true, label_codes = codes["expected_label"], np.arange(len(labels))
confusion_matrices, reports = {}, {}
for system in SYSTEMS:
    items[f"{system}_ok"] = codes[system] == y_true
    confusion_matrices[system] = pd.DataFrame(
        confusion_matrix(y_true, codes[system], labels=label_codes), labels, labels
    )
    confusion_matrices[system].to_csv(output_directory / f"{system}_confusion.csv")
    reports[system] = pd.DataFrame(
        classification_report(
            y_true, codes[system], labels=label_codes, target_names=labels, output_dict=True, zero_division=np.nan
        )
    ).T.loc[labels]
per_label = pd.concat(reports, axis=1)
per_label["delta", "recall"] = per_label["candidate", "recall"] - per_label["baseline", "recall"]
per_label = per_label.sort_values(("delta", "recall"))
items["outcome"] = pd.Categorical.from_codes(
    2 * items.baseline_ok + items.candidate_ok, ["both_wrong", "candidate_only", "baseline_only", "both_correct"]
)


def summarize_by(column):
    """Return both systems' accuracy for each value of `column`, sorted by their difference."""
    table = items.groupby(column).agg(
        n=("item_id", "size"), baseline=("baseline_ok", "sum"), candidate=("candidate_ok", "sum")
    )
    return table.assign(
        baseline_acc=table.baseline / table.n,
        candidate_acc=table.candidate / table.n,
        delta=(table.candidate - table.baseline) / table.n,
    ).sort_values("delta")


slices, regressions = summarize_by("source_group"), items[items.outcome == "baseline_only"]
largest_regressions = regressions.value_counts(["source_group", "expected_label", "candidate"]).head(10).to_frame()
items.to_csv(output_directory / "aligned_items.csv", index=False)
regressions.to_csv(output_directory / "regressions.csv", index=False)
per_label.to_csv(output_directory / "per_label.csv")
slices.to_csv(output_directory / "slices.csv")

figure, axes = plt.subplots(1, 2, figsize=(14, 6), layout="constrained")
max_count = max(matrix.values.max() for matrix in confusion_matrices.values())
for subplot, system in zip(axes, SYSTEMS, strict=False):
    sns.heatmap(
        confusion_matrices[system], annot=len(labels) <= 25, fmt="d", cmap="Blues", vmin=0, vmax=max_count, ax=subplot
    )
    subplot.set(title=system, xlabel="predicted", ylabel="expected")
figure.savefig(output_directory / "confusion.png")
figure, axes = plt.subplots(1, 2, figsize=(14, 4), layout="constrained")
paired = items.outcome.value_counts(sort=False)
paired.plot.barh(ax=axes[0])
slices[["baseline_acc", "candidate_acc"]].plot.barh(ax=axes[1])
figure.savefig(output_directory / "paired_slices.png")
tables = {
    "Overall": items[["baseline_ok", "candidate_ok"]].agg(["size", "sum", "mean"]),
    "Paired": paired.to_frame(),
    "Slices": slices,
    "Largest regression groups": largest_regressions,
    "Per label": per_label,
    "First 100 regressions": regressions.head(100),
}
(output_directory / "report.html").write_text(
    "<meta charset=utf-8><img src=confusion.png><img src=paired_slices.png>"
    + "".join(
        f"<h2>{title}</h2>" + table.to_html(na_rep="not defined", float_format="{:.4f}".format)
        for title, table in tables.items()
    )
)
