"""Detection of unpublished input values in a file. test_unpublished_content.py runs the same check through Quarto."""

import base64
import gzip
import io
import json
import zipfile
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
from helpers import run_evalsite, write_file

from evalsite.quarto.leaks.contents import unpack_archives
from evalsite.quarto.leaks.detector import LeakDetector

ROW_COUNT = 60
RANDOM = np.random.default_rng(0)
ITEMS = pd.DataFrame(
    {
        "item_id": [f"t{index}" for index in range(ROW_COUNT)],
        "expected_label": RANDOM.choice(["cat", "dog"], ROW_COUNT),
        "s": RANDOM.choice(["cat", "dog"], ROW_COUNT),
        "text": [f"A question about the city of Springfield {index} and its zoo" for index in range(ROW_COUNT)],
        "topic": [f"the city of Springfield {index}" for index in range(ROW_COUNT)],
        "note": [f'Zoë said "call me",\nabout case {index}; it\'s <urgent> & late' for index in range(ROW_COUNT)],
        "email": [f"user{index}@example.org" for index in range(ROW_COUNT)],
        "name": [
            f"{first} {last}"
            for first in ("Anna", "Bert", "Cleo")
            for last in map("{}stone".format, "abcdefghijklmnopqrst")
        ],
        "salary": RANDOM.integers(30_000, 90_000, ROW_COUNT),
        "age": RANDOM.integers(18, 90, ROW_COUNT),
        "diagnosis": RANDOM.choice(["flu", "hiv", "none"], ROW_COUNT),
        "model": "gpt-4o-2024-08-06",
    }
)
PUBLISHED_COLUMNS = ["item_id", "expected_label", "s", "text"]


def make_serializer(method, **options):
    def serialize_frame(frame):
        getattr(frame.reset_index(drop=True), method)(stream := io.BytesIO(), **options)
        return stream.getvalue()

    return serialize_frame


def create_zip(data):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README", "Some rows.")
        archive.writestr("directory/rows", data)
    return stream.getvalue()


to_csv = make_serializer("to_csv", index=False)
SERIALIZERS = {
    "csv": to_csv,
    "csv with index": make_serializer("to_csv"),
    "quoted semicolons": make_serializer("to_csv", index=False, sep=";", quoting=1),
    "tildes": make_serializer("to_csv", index=False, sep="~"),
    "utf-16 tsv": make_serializer("to_csv", index=False, sep="\t", encoding="utf-16"),
    "utf-16 without BOM": make_serializer("to_csv", index=False, encoding="utf-16-be"),
    "cp1252": make_serializer("to_csv", index=False, encoding="cp1252"),
    "title line": lambda frame: b"An export\n\n" + to_csv(frame),
    "jsonl": make_serializer("to_json", orient="records", lines=True),
    **{
        f"json {orient}": make_serializer("to_json", orient=orient, indent=1)
        for orient in ("records", "columns", "index", "split")
    },
    "json lists": lambda frame: json.dumps(frame.to_dict("list")).encode(),
    "nested json": lambda frame: json.dumps({"version": 1, "run": {"rows": frame.to_dict("records")}}).encode(),
    "gzip": lambda frame: gzip.compress(to_csv(frame)),
    "xlsx": make_serializer("to_excel", index=False),
    "parquet": make_serializer("to_parquet"),
    "arrow": make_serializer("to_feather"),
    "zip of parquet": lambda frame: create_zip(make_serializer("to_parquet")(frame)),
    "html": lambda frame: frame.to_html().replace("\\n", " ").encode(),
    "base64 URI": lambda frame: b'<a href="data:;base64,%b">x</a>' % base64.b64encode(gzip.compress(to_csv(frame))),
    "percent URI": lambda frame: f"a {{ b: url(data:text/csv,{quote(to_csv(frame))}) }}".encode(),
}


def build_detector(path, *arguments, encodings=("utf-8",)):
    site = path.parent / "site"
    run_evalsite("build", path, *arguments, "--predicted-column", "s", "--out", site)
    return LeakDetector([path], site, encodings)


def find_leaked_columns(detector, data):
    leaks = filter(None, map(detector.find_leak, unpack_archives(data, "resource")))
    return {name for _, names in leaks for name in names}


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return build_detector(write_file(tmp_path_factory.mktemp("leaks") / "items.csv", to_csv(ITEMS)), "--show", "text")


@pytest.mark.parametrize("serializer", SERIALIZERS.values(), ids=SERIALIZERS)
def test_copy_is_detected_in_every_format(detector, serializer):
    shuffled = ITEMS.sample(frac=1, random_state=1).assign(reviewed="yes")
    for column in ("note", "email", "salary", "age", "diagnosis"):
        for rows in (shuffled, shuffled.tail(1)):
            assert find_leaked_columns(detector, serializer(rows[["reviewed", column, "item_id"]])) == {column}
    assert find_leaked_columns(detector, serializer(shuffled.tail(1)[["note", "reviewed"]])) == {"note"}
    assert not find_leaked_columns(detector, serializer(shuffled[[*PUBLISHED_COLUMNS, "reviewed"]]))


@pytest.mark.parametrize(("column", "row_count"), [("email", 1), ("salary", 1), ("age", 3), ("diagnosis", 12)])
@pytest.mark.parametrize("header", [["key", "x"], False])
def test_copy_is_detected_without_column_names(detector, column, row_count, header):
    data = make_serializer("to_csv", index=False, header=header)(ITEMS.tail(row_count)[["item_id", column]])
    assert find_leaked_columns(detector, data) == {column}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (json.dumps(dict(zip(ITEMS.item_id, ITEMS.age.tolist(), strict=True))), {"age"}),
        (ITEMS[["age", "diagnosis"]].sort_values("age").to_csv(index=False), {"age", "diagnosis"}),
        (ITEMS[["item_id", "age"]].head().to_string(), {"age"}),
        ("\n".join(ITEMS.name[5:8]), {"name"}),
        ("".join(f"INSERT INTO t VALUES ('{email}');" for email in ITEMS.email[5:8]), {"email"}),
        (f"notes = {ITEMS.note[5:8].tolist()!r}", {"note"}),
        ("a,b\n" + "1,2\n" * 50_000 + f"3,{ITEMS.email[30]}\n", {"email"}),
        ("Notes.\n" * 30 + f"\n| item_id | age |\n|--|--|\n| t3 | {ITEMS.age[3]} |\n\nMore.\n", {"age"}),
    ],
    ids=["mapping", "no IDs", "aligned", "names", "sql", "python", "last row", "markdown"],
)
def test_copy_is_detected_in_other_layouts(detector, text, expected):
    assert find_leaked_columns(detector, text.encode()) == expected


@pytest.mark.parametrize(
    "text",
    [
        f"Item t3, from {ITEMS.email[3]}, says: {ITEMS.note[3]}.",
        f"# Notes\n\nThe email of t3 is odd:\n\n> {ITEMS.email[3]}\n",
        f"<ul><li>{ITEMS.email[3]}</li></ul><p>The salary of t3 is {ITEMS.salary[3]}.</p>",
        "system,model,cost\ns,gpt-4o-2024-08-06,12\n",
        ITEMS.diagnosis.value_counts().to_csv(),
        ITEMS[["item_id"]].assign(age=RANDOM.permutation(ITEMS.age), diagnosis="none").to_csv(index=False),
        "name,age,email\nDora Maar,34,dora@example.com\n",
        "\n".join(ITEMS.text),  # which contains the unpublished topic
        '{"columns": [], "data": [], "a": [[], {}], "b": {}}',
        "PAR1 is damaged",
        "PK\3\4 is damaged",
        '"\0\n,,,',
        "[]",
    ],
    ids=range(13),
)
def test_unrelated_file_or_single_quotation_is_allowed(detector, text):
    assert not find_leaked_columns(detector, text.encode())


SMALL_ITEMS = ITEMS[["item_id", "expected_label", "s"]]


def test_column_used_only_for_bins_is_unpublished(tmp_path):
    path = write_file(tmp_path / "items.csv", to_csv(SMALL_ITEMS.assign(age=ITEMS.age)))
    detector = build_detector(path, "--slice", "age", "--bins", "age=40,60")
    assert find_leaked_columns(detector, create_zip(path.read_bytes())) == {"age"}
    assert not find_leaked_columns(detector, (tmp_path / "site/artifacts/aligned_items.csv").read_bytes())


def test_other_sheet_is_unpublished(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "items.xlsx") as writer:
        SMALL_ITEMS.to_excel(writer, sheet_name="items", index=False)
        pd.DataFrame([[7, 8]]).to_excel(writer, sheet_name="budget", index=False, header=False)
        held_out = pd.DataFrame({"item_id": ["h1", "h2"], "smoker": ["yes", "no"]})
        held_out.to_excel(writer, sheet_name="held out", index=False)
    detector = build_detector(path)
    assert find_leaked_columns(detector, path.read_bytes()) == {"1", "2", "smoker"}
    assert find_leaked_columns(detector, to_csv(held_out.tail(1))) == {"smoker"}
    assert not find_leaked_columns(detector, to_csv(SMALL_ITEMS))


def test_nested_key_of_last_record_is_unpublished(tmp_path):
    records = SMALL_ITEMS.to_dict("records")
    records[-1]["patient"] = {"visits": [{"pin": 7}]}
    path = write_file(tmp_path / "items.jsonl", "\n".join(map(json.dumps, records)))
    detector = build_detector(path)
    assert find_leaked_columns(detector, path.read_bytes()) == {"patient.visits.pin"}
    assert find_leaked_columns(detector, json.dumps(records[::-1]).encode()) == {"patient.visits.pin"}
    assert not find_leaked_columns(detector, json.dumps(records[:-1]).encode())


def test_ignored_rows_are_unpublished(tmp_path):
    items = ITEMS[PUBLISHED_COLUMNS].copy()
    items.loc[58:, "expected_label"] = "other"
    path = write_file(tmp_path / "items.csv", to_csv(items))
    detector = build_detector(path, "--show", "text", "--ignore-label", "other")
    assert find_leaked_columns(detector, path.read_bytes())
    assert find_leaked_columns(detector, to_csv(items.tail(1)[["text"]])) == {"text"}
    assert "expected_label" in find_leaked_columns(detector, to_csv(items[["item_id", "expected_label"]]))
    assert not find_leaked_columns(detector, to_csv(items.head(58)))


@pytest.mark.parametrize("name", ["csv with index", "json columns", "json split", "jsonl", "xlsx", "parquet"])
def test_fully_published_input_is_allowed(tmp_path, name):
    suffix = name.split()[0]
    path = write_file(tmp_path / f"items.{suffix}", SERIALIZERS[name](ITEMS[PUBLISHED_COLUMNS].assign(s_copy=ITEMS.s)))
    assert not find_leaked_columns(build_detector(path, "--show", "text"), path.read_bytes())


def test_utf8_copy_of_input_in_legacy_encoding_is_detected(tmp_path):
    items = SMALL_ITEMS.assign(note=[f"Παράπονο πελάτη {index}" for index in range(ROW_COUNT)])
    path = write_file(tmp_path / "items.csv", to_csv(items).decode().encode("cp1253"))
    detector = build_detector(path, "--encoding", "cp1253", encodings=["cp1253"])
    assert find_leaked_columns(detector, json.dumps([{"x": items.note[9]}]).encode()) == {"note"}
