"""Property-based tests that compare results with scikit-learn and the standard library."""

import csv
import io
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
from helpers import evaluate_labels, unescape_csv_cell, write_file
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, precision_score, recall_score

import evalsite
from evalsite.artifacts import csv as site_csv
from evalsite.matching.normalization import normalize_text
from evalsite.utils.string_arrays import NFC_STABLE_RANGES, clean_strings, has_match

LABELS = ["d", "b", "a", "c"]
LABEL_STRATEGY = st.sampled_from(LABELS)
SPECIAL_CHARACTER_TEXT = st.text(st.sampled_from("a1 ,;\"'\n\r\t=+-@.é猫"), max_size=6)


@given(st.lists(st.tuples(LABEL_STRATEGY, LABEL_STRATEGY, LABEL_STRATEGY), min_size=1, max_size=40))
def test_counts_match_scikit_learn(rows):
    expected, baseline_labels, candidate_labels = map(list, zip(*rows, strict=True))
    result = evaluate_labels(expected, baseline_labels, candidate_labels, labels=LABELS)
    for system, predicted in (("baseline", baseline_labels), ("candidate", candidate_labels)):
        table, per_label = result.confusion(system).to_numpy(), result.per_label_results.query("system == @system")
        assert (table == confusion_matrix(expected, predicted, labels=LABELS)).all()
        assert table.sum() == len(rows)
        assert table.sum(1).tolist() == per_label.expected_count.tolist()
        assert table.sum(0).tolist() == per_label.predicted_count.tolist()
        for name, score in (("recall", recall_score), ("precision", precision_score)):
            expected_scores = score(expected, predicted, labels=LABELS, average=None, zero_division=np.nan)
            np.testing.assert_array_equal(per_label[name].to_numpy(float, na_value=np.nan), expected_scores)
    outcomes = [(baseline == label, candidate == label) for label, baseline, candidate in rows]
    assert list(result.summary["paired"]["candidate"].values()) == [
        outcomes.count(outcome) for outcome in ((1, 1), (1, 0), (0, 1), (0, 0))
    ]


@given(st.sets(st.text("ab\0é😀\uff5e", min_size=1, max_size=12), min_size=1, max_size=30), st.randoms())
def test_ids_are_sorted_by_code_point_and_joined_in_any_order(ids, random):
    pairs = [(item_id, f"answer {index}") for index, item_id in enumerate(sorted(ids))]
    shuffled = [dict(random.sample(pairs, len(pairs))) for _ in range(2)]
    rows = evalsite.evaluate(shuffled[0], {"s": shuffled[1]}).aligned_items
    assert list(zip(rows.item_id, rows.s_label, strict=True)) == pairs


def test_normalization_fast_paths_match_unicodedata_for_all_characters():
    all_characters = [chr(code_point) for code_point in range(0x30000) if not 0xD800 <= code_point < 0xE000]
    stable_characters = np.array(all_characters, object)[has_match(pa.array(all_characters), f"[{NFC_STABLE_RANGES}]")]
    assert not any(unicodedata.combining(character) for character in stable_characters)
    values = [f"A{character}{character}\u00c9" for character in all_characters]
    composed = [unicodedata.normalize("NFC", value) for value in values]
    assert clean_strings(pa.array(values)).to_pylist() == composed
    folded = [unicodedata.normalize("NFC", " ".join(value.casefold().split())) for value in composed]
    assert normalize_text(pa.array(composed)).to_pylist() == folded


@given(
    st.lists(SPECIAL_CHARACTER_TEXT, min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_csv_writer_output_round_trips(tmp_path_factory, texts, separator, line_terminator):
    stream = io.StringIO()
    rows = [
        ["item_id", "text", "expected_label", "s"],
        *([f"i{index}", text, "x", "x"] for index, text in enumerate(texts)),
    ]
    csv.writer(stream, delimiter=separator, lineterminator=line_terminator, quoting=csv.QUOTE_ALL).writerows(rows)
    path = write_file(tmp_path_factory.getbasetemp() / "written.csv", stream.getvalue())
    assert evalsite.evaluate(path, ["s"], show="text").aligned_items.text.tolist() == [text.strip() for text in texts]


@given(
    st.lists(
        SPECIAL_CHARACTER_TEXT.map(str.strip).filter(lambda text: not text.lstrip("'").startswith(("\t", "\r"))),
        min_size=2,
    )
)
def test_csv_formula_escaping_is_complete_and_reversible(values):
    columns = [pa.array([value]) for value in values]
    cells, row = csv.reader(io.StringIO(b"".join(site_csv.encode_table(values, columns)).decode(), newline=""))
    assert row == cells
    assert [unescape_csv_cell(cell) for cell in cells] == values
    for cell in (cell for cell in cells if len(cell) > 1 and cell[0] in "=+-@"):
        assert pd.notna(pd.to_numeric(cell, errors="coerce"))


@given(
    st.lists(st.lists(SPECIAL_CHARACTER_TEXT, min_size=1, max_size=4, unique=True), min_size=1, max_size=6),
    st.randoms(),
)
def test_dictionary_columns_and_string_columns_encode_to_same_csv(dictionaries, random):
    rng = np.random.default_rng(random.getrandbits(32))
    encoded_columns = [
        pa.DictionaryArray.from_arrays(rng.integers(len(values), size=3000, dtype=np.uint8), values)
        for values in dictionaries
    ]
    decoded_columns = [column.dictionary_decode() for column in encoded_columns]
    csv_bytes = b"".join(site_csv.encode_table(["head"], encoded_columns, [decoded_columns[0], *encoded_columns]))
    assert csv_bytes == b"".join(
        site_csv.encode_table(["head"], decoded_columns, [decoded_columns[0], *decoded_columns])
    )
