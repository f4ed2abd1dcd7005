"""Generate benchmark inputs of many shapes.

A writer takes `(rng, directory, item_count)`, writes files to `directory`, and returns evalsite's arguments for them.
"""

import json

import numpy as np
import pandas as pd

WORDS = np.array(["river", "Zürich", "東京", "São Paulo", "queen", "1972", "The Nile", "Ωμέγα", "o'clock", "St. Louis"])


def generate_tables(rng, item_count, label_count=10, group_count=6, system_count=2):
    """Return a table of `item_count` items, followed by `system_count` tables of predictions."""
    ids = pd.Series(np.arange(item_count)).astype(str).radd("item-")
    label_names, expected = (
        np.array([f"label_{index}" for index in range(label_count)]),
        rng.integers(label_count, size=item_count),
    )
    groups = np.array([f"group {index}" for index in range(group_count)])[rng.integers(group_count, size=item_count)]
    tables = [pd.DataFrame({"item_id": ids, "expected_label": label_names[expected], "source_group": groups})]
    for _ in range(system_count):
        predicted = np.where(rng.random(item_count) < 0.8, expected, rng.integers(label_count, size=item_count))
        tables.append(pd.DataFrame({"item_id": ids, "predicted_label": label_names[predicted]}))
    return tables


def save_tables(rng, directory, tables, suffix=".csv"):
    """Write `tables` to `directory` in the format of `suffix`, with shuffled rows, and return their paths."""
    paths = [
        directory / f"{name}{suffix}" for name in ("items", *(f"system{index}" for index in range(1, len(tables))))
    ]
    for table, path in zip(tables, paths, strict=True):
        shuffled = table.iloc[rng.permutation(len(table))]
        if suffix in (".jsonl", ".json"):
            shuffled.to_json(path, orient="records", lines=suffix == ".jsonl", force_ascii=False)
        else:
            getattr(shuffled, f"to_{suffix[1:]}")(path, index=False)
    return paths


def generate_phrases(rng, item_count):
    """Return a Series of `item_count` strings, each of two entries of `WORDS` and a number."""
    first_words, second_words = (pd.Series(WORDS[rng.integers(len(WORDS), size=item_count)]) for _ in range(2))
    return first_words + " " + second_words + " " + pd.Series(rng.integers(10**6, size=item_count)).astype(str)


def make_format_writer(suffix):
    """Return a writer of the default tables in the file format of `suffix`."""
    return lambda rng, directory, item_count: save_tables(rng, directory, generate_tables(rng, item_count), suffix)


def write_free_text(rng, directory, item_count):
    """Write JSON Lines with non-ASCII free text and two accepted answers per item."""
    tables = generate_tables(rng, item_count)
    answers, alternatives = generate_phrases(rng, item_count), generate_phrases(rng, item_count)
    tables[0]["expected_label"] = list(map(list, zip(answers, alternatives, strict=True)))
    for table in tables[1:]:
        table["predicted_label"] = answers.str.upper().where(
            rng.random(item_count) < 0.6, generate_phrases(rng, item_count)
        )
    return [*save_tables(rng, directory, tables, ".jsonl"), "--match", "normalized"]


def write_long_ids(rng, directory, item_count):
    """Write tables with 36-character item IDs."""
    hex_digits = rng.bytes(18 * item_count).hex()
    ids = [hex_digits[start : start + 36] for start in range(0, len(hex_digits), 36)]
    return save_tables(rng, directory, [table.assign(item_id=ids) for table in generate_tables(rng, item_count)])


def write_long_text(rng, directory, item_count):
    """Write a tenth of `item_count` items, each with a text column of about 2 KB."""
    tables, corpus = generate_tables(rng, item_count // 10), ", ".join(generate_phrases(rng, 100_000))
    tables[0]["text"] = [
        corpus[start : start + 1800] for start in rng.integers(len(corpus) - 1800, size=item_count // 10)
    ]
    return [*save_tables(rng, directory, tables), "--show", "text"]


def write_confidences(rng, directory, item_count):
    """Write predictions with a confidence column."""
    item_table, *system_tables = generate_tables(rng, item_count)
    tables = [item_table, *(table.assign(confidence=rng.random(item_count).round(4)) for table in system_tables)]
    return [*save_tables(rng, directory, tables), "--confidence-column", "confidence"]


def write_long_table(rng, directory, item_count):
    """Write the predictions of all systems as one long-format table."""
    item_table, *system_tables = generate_tables(rng, item_count)
    long_frame = pd.concat(table.assign(model=f"system{index}") for index, table in enumerate(system_tables))
    return [*save_tables(rng, directory, [item_table, long_frame]), "--system-column", "model"]


def write_probabilities(rng, directory, item_count):
    """Write predictions as ten probability columns."""
    item_table, *system_tables = generate_tables(rng, item_count)
    column_names = [f"p_label_{index}" for index in range(10)]
    tables = [pd.DataFrame(rng.dirichlet([0.3] * 10, item_count).round(4), columns=column_names) for _ in system_tables]
    tables = [table.assign(item_id=item_table.item_id) for table in tables]
    return [*save_tables(rng, directory, [item_table, *tables]), "--probabilities", "p_"]


def write_scores(rng, directory, item_count):
    """Write predictions with a score between 0 and 1, which a threshold converts to a status."""
    item_table, *system_tables = generate_tables(rng, item_count)
    tables = [item_table, *(table.assign(correct=rng.random(item_count).round(2)) for table in system_tables)]
    return [*save_tables(rng, directory, tables), "--match", "given", "--threshold", "0.5"]


def write_tags(rng, directory, item_count):
    """Write items whose slice column is a JSON list of up to three tags."""
    tables = generate_tables(rng, item_count)
    tag_lists = np.array([json.dumps(list(rng.choice(WORDS, index % 4, replace=False))) for index in range(500)])
    tables[0]["source_group"] = tag_lists[rng.integers(len(tag_lists), size=item_count)]
    return save_tables(rng, directory, tables)


def write_bins(rng, directory, item_count):
    """Write items with a numeric column to bin."""
    tables = generate_tables(rng, item_count)
    tables[0]["length"] = rng.lognormal(4, 1, item_count).round(1)
    return [*save_tables(rng, directory, tables), "--bins", "length"]


def make_sized_writer(**sizes):
    """Return a writer of CSV files that passes `sizes` to `generate_tables`."""
    return lambda rng, directory, item_count: save_tables(rng, directory, generate_tables(rng, item_count, **sizes))


def write_ragged_rows(rng, directory, item_count):
    """Write invalid input: each row of the first system has an extra field."""
    paths = save_tables(rng, directory, generate_tables(rng, item_count))
    paths[1].write_text(paths[1].read_text().replace(",label_", ",stray,label_"))
    return paths


def write_unknown_labels(rng, directory, item_count):
    """Write invalid input: the labels of the first system are in upper case."""
    tables = generate_tables(rng, item_count)
    tables[1]["predicted_label"] = tables[1]["predicted_label"].str.upper()
    return save_tables(rng, directory, tables)


# For each shape's name: (writer, expected exit status).
SHAPES = {
    "CSV": (make_format_writer(".csv"), 0),
    "JSON Lines": (make_format_writer(".jsonl"), 0),
    "JSON": (make_format_writer(".json"), 0),
    "Parquet": (make_format_writer(".parquet"), 0),
    "non-ASCII free text, two accepted answers": (write_free_text, 0),
    "confidences": (write_confidences, 0),
    "a long table": (write_long_table, 0),
    "ten probabilities for each item": (write_probabilities, 0),
    "scores": (write_scores, 0),
    "tags": (write_tags, 0),
    "bins": (write_bins, 0),
    "36-character IDs": (write_long_ids, 0),
    "a tenth of the items, with 2 KB of text each": (write_long_text, 0),
    "ten systems": (make_sized_writer(system_count=10), 0),
    "1,000 slices": (make_sized_writer(group_count=1000), 0),
    "21,843 labels": (make_sized_writer(label_count=21_843), 0),
    "refusing ragged rows": (write_ragged_rows, 2),
    "refusing labels in the wrong case": (write_unknown_labels, 2),
}
