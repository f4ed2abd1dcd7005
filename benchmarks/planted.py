"""Two systems that differ in planted subgroups, or in none. Some groups are hard for both, which is no change."""

from itertools import product

import numpy as np
import pandas as pd

VALUE_COUNTS = {"region": 6, "device": 3, "plan": 4, "channel": 5, "language": 8, "returning": 2}
SLICE_FIELDS, SHOWN_COLUMNS = [*VALUE_COUNTS, "tags"], ["age", "length", "text"]
NULL_SHAPES = ("no change", "even drop", "even gain", "noisy labels")
_TAGS = ("refund", "card", "fee", "login", "fraud", "limit")
_VOCABULARY = np.array(["".join(letters) for letters in product("bdfgklmnprstvz", "aeiou", "bdklmnrt", "aeio")])


class _Conditions:
    """Draws random conditions on the generated `items`. Each method returns a mask."""

    def __init__(self, items, word_codes, rng):
        self._items, self._word_codes, self._rng = items, word_codes, rng

    def has_values(self, *columns):
        values = self._items[list(columns)]
        return (values == values.iloc[self._rng.integers(len(values))]).all(axis=1).to_numpy()

    def is_between(self, column, low, high):
        return self._items[column].between(low, high).to_numpy()

    def has_word(self, min_rank, max_rank):
        return (self._word_codes == self._rng.integers(min_rank, max_rank)).any(axis=1)

    def has_tags(self, count):
        tags = self._rng.choice(_TAGS, count, replace=False)
        return np.logical_and.reduce([self._items["tags"].str.contains(tag) for tag in tags])


# Each returns the masks of the planted subgroups.
PLANTED_SHAPES = {
    "one value": lambda where: [where.has_values("region")],
    "half of the items": lambda where: [where.has_values("returning")],
    "two values": lambda where: [where.has_values("region", "channel")],
    "three values": lambda where: [where.has_values("device", "plan", "returning")],
    "label and value": lambda where: [where.has_values("expected_label", "device")],
    "value and lower bound": lambda where: [where.has_values("plan") & where.is_between("age", 75, np.inf)],
    "value and range": lambda where: [where.has_values("device") & where.is_between("age", 33, 47)],
    "two bounds": lambda where: [where.is_between("age", 0, 29) & where.is_between("length", 70, np.inf)],
    "word": lambda where: [where.has_word(40, 60)],
    "word and value": lambda where: [where.has_word(5, 15) & where.has_values("device")],
    "two words": lambda where: [where.has_word(0, 2) & where.has_word(2, 5)],
    "two tags": lambda where: [where.has_tags(2)],
    "two subgroups": lambda where: [where.has_values("region", "plan"), where.has_word(30, 40)],
    "within an even drop": lambda where: [where.has_values("region", "channel")],
    "within an even gain": lambda where: [where.has_values("region", "channel")],
    "identical elsewhere": lambda where: [where.has_values("language", "channel")],
}


def generate_planted(shape, item_count, seed):
    """Return a table of items with the predictions `baseline` and `candidate`, and the masks of the planted groups.

    The candidate loses half of its correct items in a planted group.
    """
    rng = np.random.default_rng(seed)
    columns = {
        name: np.char.add(name[0], rng.integers(count, size=item_count).astype(str))
        for name, count in VALUE_COUNTS.items()
    }
    tag_sets = [
        [tag for tag, has_tag in zip(_TAGS, bits, strict=True) if has_tag] for bits in product((0, 1), repeat=6)
    ]
    tag_codes = (rng.random((item_count, len(_TAGS))) < 0.22) @ (1 << np.arange(len(_TAGS)))
    word_weights = 1 / np.arange(5, 2005)
    word_codes = rng.choice(len(word_weights), (item_count, 10), p=word_weights / word_weights.sum())
    labels, expected = np.array([f"label_{index}" for index in range(10)]), rng.integers(10, size=item_count)
    items = pd.DataFrame(
        columns
        | {
            "tags": np.array(list(map(str, tag_sets)))[tag_codes],
            "age": rng.integers(18, 90, item_count),
            "length": rng.lognormal(4, 0.6, item_count).round().astype(int),
            "text": [" ".join(words) for words in _VOCABULARY[word_codes].tolist()],
            "expected_label": labels[expected],
        },
        pd.Index([f"i{index:07}" for index in range(item_count)], name="item_id"),
    )
    masks = [] if shape in NULL_SHAPES else PLANTED_SHAPES[shape](_Conditions(items, word_codes, rng))
    skill = np.where(items["language"] == "l0", 0.55, 0.88)
    redraw_rate = {"identical elsewhere": 0, "noisy labels": np.where(expected < 2, 1, 0.05)}.get(shape, 0.4)
    baseline = rng.random(item_count) < skill
    candidate = np.where(rng.random(item_count) < redraw_rate, rng.random(item_count) < skill, baseline)
    candidate |= rng.random(item_count) < 0.3 * ("even gain" in shape)
    drop_rate = np.where(np.logical_or.reduce(masks), 0.5, 0.05 * ("even drop" in shape))
    candidate &= rng.random(item_count) >= drop_rate
    for name, is_correct in {"baseline": baseline, "candidate": candidate}.items():
        items[name] = labels[np.where(is_correct, expected, (expected + rng.integers(1, 10, item_count)) % 10)]
    return items, masks
