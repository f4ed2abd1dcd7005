"""The metadata of the aligned items: their columns and exclusion counts. A manifest serializes these fields."""

from dataclasses import dataclass, field
from typing import Literal

Role = Literal[
    "id",
    "slice",
    "expected",
    "label",
    "text",
    "confidence",
    "score",
    "status",
    "punctuation",
    "lookalike",
    "contains_answer",
    "outcome",
    "shown",
    "image",
    "agreement",
    "shared",
    "common",
    "derived",
    "in_subgroup",
]


@dataclass(frozen=True)
class Column:
    """The name, role and data type of one column of the aligned items."""

    name: str
    role: Role
    kind: Literal["text", "category", "tags", "number", "image"]
    system: str | None = None  # the name of the system that the column belongs to

    @property
    def derivation(self) -> tuple[str, str]:
        """For a derived column: the shown text that it was read from, and whether as "words", "tags" or a "number"."""
        source_name, _, form = self.name.rstrip("_").rpartition("_")
        return source_name, form


@dataclass(frozen=True)
class ExclusionCounts:
    """The counts of the items and rows that the plan excluded from the aligned items."""

    ignored: int = 0  # items that expect an ignored label
    not_common: int = 0  # items for which some system has no row
    other_predictions: int = 0  # rows for IDs that are not among the items
    lacking: dict[str, int] = field(default_factory=dict)  # by system name: items that only its baseline has a row for
    filtered_rows: int = 0  # rows, of all files, that the plan's `where` excludes
    overruled_answers: int = 0  # items whose expected answer in some file differs from that in `expected_from`

    @property
    def item_count(self) -> int:
        """The total count of excluded items."""
        return self.ignored + self.not_common
