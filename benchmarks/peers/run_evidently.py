#!/usr/bin/env python
"""usage: run_evidently.py DATA OUT [--preset-only | --int-codes]   (current = candidate, reference = baseline)"""

import os
import sys

os.environ.update(DO_NOT_TRACK="1", EVIDENTLY_DISABLE_TELEMETRY="1")
from pathlib import Path

import pandas as pd
from common import SYSTEMS, load_aligned_items
from evidently import DataDefinition, Dataset, MulticlassClassification, Report
from evidently.metrics import MeanValue, RowCount
from evidently.metrics.group_by import GroupBy
from evidently.presets import ClassificationPreset

output_directory = Path(sys.argv[2])
output_directory.mkdir(parents=True, exist_ok=True)
items, labels = load_aligned_items(sys.argv[1])
if "--int-codes" in sys.argv:  # tuned for speed: the report then shows codes, not label names
    for column in ["expected_label", *SYSTEMS]:
        items[column] = pd.Categorical(items[column], labels).codes.astype("int64")
data_definition = DataDefinition(
    id_column="item_id",
    categorical_columns=["source_group"],
    numerical_columns=["correct"],
    classification=[MulticlassClassification(target="expected_label", prediction_labels="prediction")],
)


def build_dataset(system):
    """Return the predictions of `system` as an Evidently dataset."""
    frame = items[["item_id", "source_group", "expected_label"]].assign(
        prediction=items[system], correct=(items[system] == items.expected_label) * 1.0
    )
    return Dataset.from_pandas(frame, data_definition=data_definition)


if "--preset-only" in sys.argv:
    report = Report([ClassificationPreset()])
else:  # not GroupBy(Accuracy()): 0.7.23 returns the overall value for each slice
    report = Report(
        [
            ClassificationPreset(),
            GroupBy(MeanValue(column="correct"), "source_group"),
            GroupBy(RowCount(), "source_group"),
        ],
        include_tests=True,
    )
snapshot = report.run(current_data=build_dataset("candidate"), reference_data=build_dataset("baseline"))
snapshot.save_html(str(output_directory / "report.html"))
snapshot.save_json(str(output_directory / "report.json"))
