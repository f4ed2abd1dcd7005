"""Copies of an input in databases, in text formats without a reader, and in reshaped tables."""

import json
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import run_evalsite, write_file

from evalsite.quarto.leaks.contents import unpack_archives
from evalsite.quarto.leaks.detector import LeakDetector
from evalsite.quarto.leaks.markup import has_data_like_content

ROW_COUNT = 120
RANDOM = np.random.default_rng(0)
ITEMS = pd.DataFrame(
    {
        "item_id": range(1, ROW_COUNT + 1),
        "expected_label": [f"class{index}" for index in RANDOM.integers(0, 20, ROW_COUNT)],
        "s": "class0",
        "split": "test",
        "weight": RANDOM.integers(140, 240, ROW_COUNT),
        "income": RANDOM.uniform(1e4, 9e4, ROW_COUNT).round(2),
        "blood": RANDOM.choice(["alpha", "beta", "mixed type", "zero"], ROW_COUNT),
        "note": [f"The visitor in room {index * 7} asked for another pillow and a lamp" for index in range(ROW_COUNT)],
    }
).assign(first_label=lambda frame: frame.expected_label.mask(frame.index < 5, "class1"))
SHUFFLED = ITEMS.sample(frac=1, random_state=1)


def serialize_sqlite(frame):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql('a "table"', connection, index=False)
        return connection.serialize()


def serialize_yaml(frame):
    rows = (sorted(row.items()) for row in frame.to_dict("records"))
    return "".join("-\n" + "".join(f"  {key}: {value}\n" for key, value in row) for row in rows)


SERIALIZERS = {
    "sqlite": serialize_sqlite,
    "zstd": lambda frame: pa.compress(frame.to_csv(index=False).encode(), "zstd", asbytes=True),
    "orc": lambda frame: frame.reset_index(drop=True).to_orc(engine_kwargs={"compression": "zlib"}),
    "melted": lambda frame: frame.melt("item_id").to_csv(index=False),
    "transposed": lambda frame: frame.T.to_csv(),
    "json values": lambda frame: frame.to_json(orient="values"),
    "notebook": lambda frame: json.dumps({"cells": [{"text/html": frame.head(20).to_html().splitlines(True)}]}),
    "plot": lambda frame: f"<script>plot('a', {json.dumps(dict(enumerate(frame.to_dict('list').values())))})</script>",
    "yaml": serialize_yaml,
    "xml": lambda frame: frame.to_xml(parser="etree"),
    "repr": lambda frame: repr(frame.to_dict("records")),
    "pickled frame": pickle.dumps,
    "pickled records": lambda frame: pickle.dumps(frame.to_dict("records")),
}


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    path = write_file(tmp_path_factory.mktemp("leak_formats") / "items.csv", ITEMS.to_csv(index=False))
    run_evalsite("build", path, "--predicted-column", "s", "--out", path.parent / "site")
    return LeakDetector([path], path.parent / "site", ["utf-8"])


def find_leaked_columns(detector, content):
    members = unpack_archives(content.encode() if isinstance(content, str) else content, "resource")
    return {name for _, names in filter(None, map(detector.find_leak, members)) for name in names}


@pytest.mark.parametrize("serializer", SERIALIZERS.values(), ids=SERIALIZERS)
def test_short_values_with_ids_are_found(detector, serializer):
    columns = ["weight", "income", "blood"]
    assert find_leaked_columns(detector, serializer(SHUFFLED[["item_id", *columns]])) == set(columns)


@pytest.mark.parametrize("serializer", SERIALIZERS.values(), ids=SERIALIZERS)
def test_published_and_constant_columns_are_allowed(detector, serializer):
    assert not find_leaked_columns(detector, serializer(ITEMS[["item_id", "expected_label", "split"]]))


@pytest.mark.parametrize("serializer", [serialize_yaml, SERIALIZERS["transposed"], SERIALIZERS["plot"]])
def test_values_of_other_items_are_allowed(detector, serializer):
    frame = ITEMS[["item_id"]].assign(size=SHUFFLED.weight.to_numpy(), kind=SHUFFLED.blood.to_numpy()[::-1])
    assert not find_leaked_columns(detector, serializer(frame))


def test_truncated_texts_are_found(detector):
    assert find_leaked_columns(detector, SHUFFLED.note.str[:50].to_csv(index=False)) == {"note"}
    assert not find_leaked_columns(detector, SHUFFLED.note.str[:50].head(1).to_csv(index=False))


@pytest.mark.parametrize("header", [True, ["a", "b", "c"]])
@pytest.mark.parametrize("footer", ["", "1,2,total\n"])
def test_rows_without_ids_are_found(detector, header, footer):
    text = SHUFFLED[["weight", "income", "blood"]].to_csv(index=False, header=header) + footer
    assert find_leaked_columns(detector, text) == {"weight", "income", "blood"}


def test_minimum_for_each_label_is_allowed(detector):
    assert not find_leaked_columns(detector, ITEMS.groupby("expected_label").weight.min().to_csv())


def test_pickle_is_not_executed(detector, tmp_path):
    find_leaked_columns(detector, b"\x80\x02cos\nmkdir\n(V%b\ntR." % bytes(tmp_path / "created"))
    assert not (tmp_path / "created").exists()


@pytest.mark.parametrize("data", [b"SQLite format 3\0x", b"ORC x", b"\x28\xb5\x2f\xfdx", b"\x80\x04\xff", b"[1,2,"])
def test_damaged_file_is_allowed(detector, data):
    assert not find_leaked_columns(detector, data)


def test_page_with_ten_plain_paragraphs_is_searched(detector):
    paragraphs = [f"<p>One guest wrote: {note}</p>" for note in ITEMS.note[:10]]
    assert has_data_like_content("".join(paragraphs))
    assert find_leaked_columns(detector, "".join(paragraphs)) == {"note"}
    assert not has_data_like_content("".join(paragraphs[:9]))
