"""The search finds planted subgroups exactly, and nothing where there are none."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import NULL_SHAPES, PLANTED_SHAPES, SHOWN_COLUMNS, SLICE_FIELDS, generate_planted

import evalsite
from evalsite.subgroups import sampling
from evalsite.subgroups.words import encode_words, has_word


def evaluate_planted(table, **options):
    options = {"slice_field": SLICE_FIELDS, "show": SHOWN_COLUMNS} | options
    return evalsite.evaluate(table, ["baseline", "candidate"], **options)


def get_id_sets(result):
    return {frozenset(result.rows(selection)["item_id"]) for selection in result.subgroups["selection"]}


def evaluate_losses(features, is_lost, is_baseline_correct=True, **options):
    """Evaluate a candidate that is the baseline, except that it is wrong where `is_lost`."""
    baseline = np.where(np.broadcast_to(is_baseline_correct, len(is_lost)), "a", "b")
    systems = {"old": baseline, "new": np.where(is_lost, "b", baseline)}
    expected = np.full(len(is_lost), "a")
    return evalsite.evaluate(expected, systems, features=pd.DataFrame(features), labels=["a", "b"], **options)


@pytest.mark.parametrize("shape", [*NULL_SHAPES, *PLANTED_SHAPES])
def test_search_reports_exactly_the_planted_groups(shape):
    table, masks = generate_planted(shape, 10_000, seed=1)
    assert get_id_sets(evaluate_planted(table)) == {frozenset(table.index[mask]) for mask in masks}


@pytest.mark.parametrize("shape", ["even drop", "value and range", "word and value"])
def test_search_on_a_sample_reports_exact_groups(shape, monkeypatch):
    monkeypatch.setattr(sampling, "_MAX_ROWS_PER_OUTCOME", 2_000)
    table, masks = generate_planted(shape, 40_000, seed=2)
    assert get_id_sets(evaluate_planted(table)) == {frozenset(table.index[mask]) for mask in masks}


def test_record_has_the_rule_counts_and_link():
    rows = np.arange(1200)
    features = {"region": np.array(["N", "W", "S"])[rows % 3], "age": 20 + rows // 20}
    result = evaluate_losses(features, (features["region"] == "W") & (features["age"] >= 65))
    link = "evidence/index.html#region=W&_min.age=65"
    expected = {"link": link, "item_count": 100, "gained_count": 0, "lost_count": 100}
    assert result.summary["subgroups"] == {"new": [expected]}
    assert result.subgroups["rule"].tolist() == ["region is W and age is at least 65"]


@pytest.mark.parametrize(
    ("values", "is_lost", "rule"),
    [
        (np.linspace(0, 1, 2001), lambda x: x <= 0.25, "x is at most 0.25"),
        (np.linspace(-5000, 5000, 2001), lambda x: (x >= -1500) & (x <= 200), "x is -1500 to 200"),
        (np.arange(2000) % 5, lambda x: x == 2, "x is 2"),
        (np.arange(2000) % 2, lambda x: x == 1, "x is 1"),
        (np.where(np.arange(2000) % 2, np.nan, np.arange(2000)), lambda x: x >= 1500, "x is at least 1500"),
        (np.array(["", "u", "v", "w"] * 100), lambda x: x == "", "x is empty"),
        (np.where(np.arange(900) % 9, np.arange(900), np.nan), np.isnan, "x is empty"),
        (np.array(["NA" if n % 9 == 0 else f"{n / 10:.2f}" for n in range(900)]),
         lambda x: (x != "NA") & (np.arange(900) >= 700), "x is at least 70"),
        (pd.Series([["en-GB", "a b"], ["en-US", "a b"], ["en-GB"], []] * 50), lambda x: np.arange(200) % 2 == 0,
         "x has en-GB"),
        (np.array(["to İzmir", "to izmir", "to Bonn", "to Rome"] * 50), lambda x: np.arange(200) % 4 < 2,
         "x has the word izmir"),
        (np.array(["I can't pay", "Pay, or CAN’T!", "I can pay", "pay"] * 50), lambda x: np.arange(200) % 4 < 2,
         "x has the word can't"),
    ],
)  # fmt: skip
def test_rule_in_words(values, is_lost, rule):
    assert evaluate_losses({"x": values}, is_lost(values)).subgroups["rule"].tolist() == [rule]


def test_timestamps_and_names_like_link_keys_give_no_rule():
    is_lost = np.arange(600) >= 450
    timestamps = pd.date_range("2024-01-01", periods=600, freq="13h")
    features = {"time": timestamps, "x": np.arange(600), "_min.x": is_lost * 1, "_all.y": np.where(is_lost, "p", "q")}
    assert evaluate_losses(features, is_lost).subgroups.empty


def test_link_names_a_baseline_that_is_not_the_first_system():
    table, _ = generate_planted("one value", 2_000, seed=1)
    table["again"] = table["baseline"]
    result = evalsite.evaluate(table, ["baseline", "candidate", "again"], slice_field="region", compare="previous")
    assert [link.partition("&")[2] for link in result.subgroups["link"]] == ["", "_baseline=candidate"]
    assert "again rose against candidate on the" in str(result)


def test_hard_group_with_proportional_drop_is_no_subgroup():
    rows = np.arange(200_000)
    is_hard, is_baseline_correct = rows % 2 == 0, (rows % 2 == 1) | (rows // 2 % 3 == 0)
    result = evaluate_losses({"hard": is_hard}, rows // 6 % 5 == 0, is_baseline_correct)
    assert result.summary["paired"]["new"]["baseline_only"] > 26_000
    assert result.summary["subgroups"] == {"new": []}


def test_group_that_misses_an_even_change_is_reported():
    rows = np.arange(6000)
    is_lost = ((rows % 6 > 0) & (rows // 6 % 3 == 0)) | (rows == 0)
    result = evaluate_losses({"site": np.char.add("s", (rows % 6).astype(str))}, is_lost)
    assert result.subgroups[["rule", "lost_count"]].values.tolist() == [["site is s0", 1]]
    assert "new changed less on the 1,000 items where site is s0: from 1,000 to 999 correct" in str(result)


def test_nested_groups_are_reported_once():
    table, _ = generate_planted("identical elsewhere", 20_000, seed=3)
    table["candidate"] = table["baseline"]
    is_outer = (table["region"] == "r1").to_numpy()
    is_lost = is_outer & ((table["device"] == "d0") | (np.arange(len(table)) % 8 == 0))
    table.loc[is_lost & (table["expected_label"] != "label_0"), "candidate"] = "label_0"
    table.loc[is_lost & (table["expected_label"] == "label_0"), "candidate"] = "label_1"
    assert evaluate_planted(table).subgroups["rule"].tolist() == ["region is r1 and device is d0"]


def test_only_published_item_columns_are_searched():
    table, _ = generate_planted("word", 10_000, seed=1)
    items, verdicts = table.drop(columns=["baseline", "candidate"]), table["candidate"] == table["expected_label"]
    systems = {
        name: pd.DataFrame({"predicted_label": table[name], "note": verdicts.map({True: name, False: f"{name} errs"})})
        for name in ("baseline", "candidate")
    }
    result = evalsite.evaluate(items, systems, show="note")
    assert "candidate_note" in result.aligned_items
    assert result.subgroups.empty
    assert "text_words" not in result.aligned_items


def test_search_can_be_turned_off_and_needs_a_pair():
    table, _ = generate_planted("one value", 2_000, seed=1)
    assert not evaluate_planted(table).subgroups.empty
    for result in (evaluate_planted(table, subgroups=False), evalsite.evaluate(table, ["candidate"])):
        assert result.subgroups.empty
        assert "subgroups" not in result.summary


def test_row_order_does_not_change_the_subgroups():
    table, _ = generate_planted("two subgroups", 5_000, seed=4)
    summaries = [evaluate_planted(rows).summary["subgroups"] for rows in (table, table.iloc[::-1])]
    assert summaries[0]["candidate"]
    assert summaries[0] == summaries[1]


@given(st.lists(st.text("abAİiÉé'’ ,_-1\ńßΣς語", max_size=10), min_size=1, max_size=8))
def test_tokenizer_and_word_mask_agree(texts):
    codes, words = encode_words(array := pa.array(texts))
    folded_words = [word.replace("ς", "σ") for word in words.to_pylist()]  # case-insensitive matching equates these
    for word, folded_word in zip(words.to_pylist(), folded_words, strict=True):
        if word:
            expected = [folded_word in [folded_words[code] for code in row] for row in codes.to_pylist()]
            assert has_word(array, word).tolist() == expected
    assert all(len(row) == len(set(row)) for row in codes.to_pylist())
