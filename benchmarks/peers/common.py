"""Join the input files. No peer does this itself, so all share this code and its cost."""

from pathlib import Path

import pandas as pd

SYSTEMS = ["baseline", "candidate"]


def load_aligned_items(data_directory):
    """Return the CSV files in `data_directory` joined on item_id, and the sorted labels. Exit if the IDs differ."""

    def read_table(name):
        return pd.read_csv(Path(data_directory) / name, dtype=str, keep_default_na=False)

    items = read_table("items.csv")
    for system in SYSTEMS:
        predictions = read_table(f"{system}_predictions.csv").rename(columns={"predicted_label": system})
        items = items.merge(predictions, on="item_id", how="outer", validate="one_to_one", indicator=True)
        unmatched = items[items.pop("_merge") != "both"]
        if len(unmatched):
            raise SystemExit(f"{system}: {len(unmatched)} missing/extra IDs, e.g. {unmatched.item_id.head(3).tolist()}")
    labels = sorted(set().union(*(items[column].unique() for column in ["expected_label", *SYSTEMS])))
    return items, labels
