"""Each superlative, comparative and count in the summary and in the truncation notes, against an independent count."""

import random
import re
from collections import Counter
from fractions import Fraction
from urllib.parse import parse_qsl

import pandas as pd

import evalsite
from evalsite.report.blocks import Bullets, Figure, Hyperlink, Paragraph, Table, to_plain_text

SEED_COUNT = 40
NAME = r"[a-z]\d+|\(no value\)"  # systems are s0, s1..., and labels, slices and tags are c0, g0 and t0...


def generate_rows(seed):
    """Return rows and system names. Groups are small, of equal size, and share their error rates, so that many tie."""
    rng = random.Random(seed)
    systems = [f"s{index}" for index in range(1 + seed % 5)]
    label_count, slice_count, tag_count = rng.choice([2, 4, 18, 70]), rng.choice([2, 3, 18, 70]), rng.choice([4, 20])
    item_count = rng.choice([24, 72, 144, 280])
    rows = [
        {
            "item_id": str(index),
            "expected_label": f"c{index % label_count}",
            "group": f"g{index * slice_count // item_count}",
            "tags": [f"t{tag}" for tag in rng.sample(range(tag_count), rng.choice([0, 0, 1, 2]))],
        }
        for index in range(item_count)
    ]
    labels = sorted({row["expected_label"] for row in rows})
    for system in systems:
        weak_groups = {f"g{index}" for index in rng.sample(range(slice_count), rng.choice([0, 1, 2]))}
        unused_labels = rng.sample(labels[1:], min(rng.choice([0, 0, 1, 5]), len(labels) - 1))
        error_rate, missing_count = rng.choice([0, 0, 0.1, 0.3]), rng.choice([0, 0, 0, 1, 4, 4])
        for index, row in enumerate(rows):
            is_wrong = rng.random() < error_rate or (row["group"] in weak_groups and index % 3 > 0)
            label = rng.choice(labels) if is_wrong else row["expected_label"]
            row[system] = "" if index < missing_count else labels[0] if label in unused_labels else label
    return rows, systems


class Oracle:
    """Counts `rows` with plain loops. Each `check_*` method takes the groups of its pattern in PATTERNS."""

    def __init__(self, rows, systems):
        self.rows, self.systems, self.baseline = rows, systems, systems[0]

    def group_rows(self, column):
        groups = {}
        for row in self.rows:
            values = row["tags"] or ["(no value)"] if column == "tags" else [row.get(column, row["expected_label"])]
            for value in values:
                groups.setdefault(value, []).append(row)
        return groups

    def count_correct(self, system, rows=None):
        return sum(row[system] == row["expected_label"] for row in (self.rows if rows is None else rows))

    def count_difference(self, system, rows=None):
        return self.count_correct(system, rows) - self.count_correct(self.baseline, rows)

    def count_lost_and_gained(self, system):
        counts = Counter(tuple(row[s] == row["expected_label"] for s in (self.baseline, system)) for row in self.rows)
        return counts[True, False], counts[False, True]

    def compute_macro_f1(self, system):
        scores = [
            Fraction(2 * self.count_correct(system, rows), len(rows) + sum(row[system] == label for row in self.rows))
            for label, rows in self.group_rows("label").items()
        ]
        return sum(scores) / len(scores)

    def list_opposed_systems(self):
        before = self.compute_macro_f1(self.baseline)
        return [
            system
            for system in self.systems[1:]
            if (self.compute_macro_f1(system) - before) * self.count_difference(system) < 0
            and int(1000 * self.compute_macro_f1(system) + Fraction(1, 2)) != int(1000 * before + Fraction(1, 2))
        ]

    def check_one_total(self, verb, before, after, lost, gained, rest):
        difference = self.count_difference("s1")
        assert verb == ("fell" if difference < 0 else "rose" if difference else "did not change")
        assert [int(before), int(after)] == list(map(self.count_correct, self.systems))
        assert (int(lost), int(gained)) == self.count_lost_and_gained("s1")
        opposed_verbs = ["rose" if difference < 0 else "fell"] if self.list_opposed_systems() else []
        assert re.findall(r"But macro F1 (\w+)", rest) == opposed_verbs

    def check_totals(self, clauses, rest):
        verbs = {name: clause[:4] for clause in clauses.split("; it ") for name in re.findall(NAME, clause)}
        differences = {system: self.count_difference(system) for system in self.systems[1:]}
        assert verbs == {s: "fell" if d < 0 else "rose" if d else "did " for s, d in differences.items()}
        assert "fell" not in clauses.partition("rose")[2]
        assert re.findall(NAME, rest) == self.list_opposed_systems()[:3]

    def check_extreme(self, column, names, counts_by_group, is_superlative, total_count):
        groups, named = self.group_rows(column), re.findall(NAME, names)
        assert "(no value)" not in named
        count, size = counts_by_group[named[0]], len(groups[named[0]])
        assert Fraction(count, size) > Fraction(max(total_count, 0), len(self.rows))
        assert {(counts_by_group[name], len(groups[name])) for name in named} == {(count, size)}
        if is_superlative:
            rivals = [
                name
                for name, other_count in counts_by_group.items()
                if other_count >= count or Fraction(other_count, len(groups[name])) >= Fraction(count, size)
            ]
            assert {(counts_by_group[name], len(groups[name])) for name in rivals} == {(count, size)}
            assert (len(rivals) > len(named)) == ("other" in names)
        return groups[named[0]]

    def check_fall(self, system, column, names, *counts, is_superlative=False):
        falls = {name: -self.count_difference(system, rows) for name, rows in self.group_rows(column).items()}
        rows = self.check_extreme(column, names, falls, is_superlative, -self.count_difference(system))
        expected = [self.count_correct(self.baseline, rows), self.count_correct(system, rows), len(rows)]
        assert list(map(int, counts)) == expected

    def check_largest_fall(self, column, system, *arguments):
        self.check_fall(system, column, *arguments, is_superlative=True)

    def check_low(self, column, names, *counts, is_superlative=False):
        misses = {name: len(rows) - self.count_correct("s0", rows) for name, rows in self.group_rows(column).items()}
        rows = self.check_extreme(column, names, misses, is_superlative, len(self.rows) - self.count_correct("s0"))
        assert list(map(int, counts)) == [self.count_correct("s0", rows), len(rows)]

    def check_lowest(self, *arguments):
        self.check_low(*arguments, is_superlative=True)

    def check_subgroup(self, system, verb, size, rule, before, after):
        conditions = re.findall(NAME, rule)
        rows = [
            row
            for row in self.rows
            if set(conditions) <= {row["expected_label"], row["group"], *(row["tags"] or ["(no value)"])}
        ]
        expected = [len(rows), self.count_correct(self.baseline, rows), self.count_correct(system, rows)]
        assert [int(size), int(before), int(after)] == expected
        change = expected[2] - expected[1]
        if verb == "changed less":
            other_change = self.count_difference(system, self.rows) - change
            assert 0 < abs(change) / len(rows) < abs(other_change) / (len(self.rows) - len(rows))
        else:
            assert verb == ("fell" if change < 0 else "rose" if change > 0 else "did not change")

    def check_zero_recall(self, system, verb, names):
        groups, predictions = self.group_rows("label"), {row[system] for row in self.rows}
        counts = {label: len(rows) for label, rows in groups.items() if label not in predictions}
        if system != self.baseline:
            counts = {
                label: count
                for label, rows in groups.items()
                if (count := self.count_correct(self.baseline, rows)) and not self.count_correct(system, rows)
            }
        named = dict(re.findall(r"(c\d+) \((?:s0 had|expected on) (\d+)", names))
        assert named.items() <= {label: str(count) for label, count in counts.items()}.items()
        assert (verb == "never predicts") == predictions.isdisjoint(named)
        assert bool(re.search("other|further", names)) == (len(counts) > len(named))

    def check_unanswered(self, names):
        counts = Counter(system for row in self.rows for system in self.systems if not row[system])
        named = {system: int(count) for count, system in re.findall(r"(\d+) items? by (s\d)", names)}
        assert named.items() <= counts.items()
        assert ("some by others" in names) == (len(counts) > len(named))

    def check_no_subgroup(self, names, reason):
        for system in re.findall(NAME, names or "") or self.systems[1:]:
            changed_count = sum(self.count_lost_and_gained(system))
            assert (reason == "o item was") == (changed_count == 0)
            assert (reason == "oo few items") == (0 < changed_count < 20)

    def check_unsolved(self, count, names):
        ids = {row["item_id"] for row in self.rows if all(row[s] != row["expected_label"] for s in self.systems)}
        named = set(re.findall(r"\d+", names))
        assert int(count) == len(ids)
        assert named <= ids
        assert ("other" in names) == (len(ids) > len(named))

    def check_truncation(self, block, shown_names):
        """Check the note of `block`, a table or figure of groups, and return whether it omits any."""
        column, note = block.name.removeprefix("slices/"), to_plain_text(block.note)
        groups = self.group_rows(column)
        if set(shown_names) >= set(groups):
            assert "whose correct count" not in note
            return False
        groups.pop("(no value)", None)
        assert int(re.search(r"(?:Of|Only the) (\d+) (?:labels|slices|tags)", note)[1]) == len(groups)
        systems = re.findall(r"from s0 to (s\d)", to_plain_text(block.caption)) or self.systems[1:]
        moves = {
            name: max(abs(self.count_difference(system, rows)) for system in systems)
            if systems
            else len(rows) - self.count_correct("s0", rows)
            for name, rows in groups.items()
        }
        max_omitted = max((move for name, move in moves.items() if name not in shown_names), default=-1)
        assert min(map(moves.get, shown_names)) >= max_omitted
        assert ("tie" in note) == (min(map(moves.get, shown_names)) == max_omitted)
        for link in (part for part in block.note if isinstance(part, Hyperlink)):
            values = {value for key, value in parse_qsl(link.link.partition("#")[2]) if key != "_by"}
            assert values in (set(), set(shown_names))
            assert int(link.text) == len(values or groups)
        return True


PATTERNS = {
    "one_total": r"The total (fell|rose|did not change)\D+(\d+) correct .*? s0 \w+ (\d+) .*? lost (\d+) \D+(\d+)(.*)",
    "totals": r"Against s0, the total (.*?\))\.(.*)",
    "largest_fall": r"By (\w+), (s\d) has its largest fall (.*): from (\d+) to (\d+) correct of (\d+) .*",
    "subgroup": r"(s\d) (fell|rose|did not change|changed less) on the (\d+) items where (.*?): from (\d+) to (\d+) .*",
    "fall": r"(s\d) fell [io]n the (\w+) (.*): from (\d+) to (\d+) correct of (\d+) .*",
    "lowest": r"By (\w+), the match fraction is lowest (.*): (\d+) correct of (\d+) .*",
    "low": r"The match fraction is below the total [io]n the (\w+) (.*): (\d+) correct of (\d+) .*",
    "zero_recall": r"(s\d) (never predicts|has nothing correct for) (.*)",
    "unanswered": r"Left unanswered: (.*)",
    "no_subgroup": r"(?:For (.*?), |In each comparison, )?\w(o item was|oo few items|s far as|eyond that,) .*",
    "unsolved": r"No system is correct on (\d+) items?: (.*)",
}


def get_shown_group_names(block):
    if isinstance(block, Figure):
        return block.charts[0].rows
    return [to_plain_text(row[0]) for row in block.rows]


def test_findings_and_truncation_notes_match_independent_counts():
    checked_counts = Counter()
    for seed in range(SEED_COUNT):
        rows, systems = generate_rows(seed)
        options = {"slice_field": ["group", "tags"], "missing": "incorrect", "lookalikes": "incorrect"}
        report, oracle = evalsite.evaluate(pd.DataFrame(rows), systems, **options)._report, Oracle(rows, systems)
        blocks = report.sections[0].blocks
        texts = [to_plain_text(entry) for block in blocks if isinstance(block, Bullets) for entry in block.entries]
        assert not re.search("rose on.*(fell|never predicts|largest fall)", " ".join(texts)), seed
        paragraphs = (to_plain_text(block.text) for block in blocks if isinstance(block, Paragraph))
        texts += [text for text in paragraphs if text.startswith(("The total", "Against"))]
        for text in texts:
            if text != "More subgroups are in summary.json.":
                matches = [(kind, m) for kind, pattern in PATTERNS.items() if (m := re.fullmatch(pattern, text))]
                assert matches, (seed, text)
                kind, match = matches[0]
                print(seed, text)  # pytest shows it if the check fails
                getattr(oracle, f"check_{kind}")(*match.groups())
                checked_counts.update([kind, *re.findall("equally|macro F1|some by others", text)])
        for block in report.blocks:
            if isinstance(block, Table | Figure) and block.name.startswith(("slices/", "labels")):
                print(seed, block.name, to_plain_text(block.note))
                checked_counts["truncation"] += oracle.check_truncation(block, get_shown_group_names(block))
    assert set(+checked_counts) == {*PATTERNS, "truncation", "equally", "macro F1", "some by others"}
