"""The scope of a claim: the subset of items on which its measure is evaluated."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from evalsite.dataset.columns import ANSWERED_STATUSES, EXPECTED_COLUMN
from evalsite.dataset.selection import ALL_ITEMS, Selection, select_statuses
from evalsite.plan.model import Pair, System


@dataclass(frozen=True)
class Scope:
    """All items, or those of one slice, label, accepted answer, named selection or other selection."""

    kind: Literal["all", "slice", "label", "answer", "selection", "where"] = "all"
    id_segments: tuple[str, ...] = ()  # its segments of a claim's ID
    base_selection: Selection = ALL_ITEMS  # without the predicate on a label, whose column depends on the measure
    pair: Pair | None = None  # if set, the items are those that this pair shares, not those that all systems share

    @classmethod
    def from_slice(cls, field: str, value: str) -> "Scope":
        """Return the scope of the items whose slice field `field` has `value`."""
        return cls("slice", (field, value), ALL_ITEMS.filter(field, value))

    @classmethod
    def from_label(cls, label: str) -> "Scope":
        """Return the scope of the items of `label`."""
        return cls("label", (label,))

    @classmethod
    def from_named_selection(cls, name: str, terms: Mapping[str, Iterable[str]]) -> "Scope":
        """Return the scope of the selection that the plan defines as `name`, with `terms`."""
        return cls("selection", ("selection", name), Selection.from_terms(terms))

    @classmethod
    def from_selection(cls, selection: Selection) -> "Scope":
        """Return the scope of `selection`, whose ID spells out each of its keys and values."""
        segments = (segment for key, values in selection.terms for value in values for segment in (key, value))
        return cls("where", ("where", *segments), selection)

    @property
    def value(self) -> str:
        """The name of the slice, label, answer or selection."""
        return self.id_segments[-1]

    def filter_answered_by(self, system: System) -> "Scope":
        """Return the scope restricted to the items that `system` answered."""
        selection = self.base_selection & select_statuses(system, *ANSWERED_STATUSES)
        return replace(self, id_segments=("answered_by", system.name, *self.id_segments), base_selection=selection)

    def with_pair(self, pair: Pair) -> "Scope":
        """Return the same scope among the items for which both systems of `pair` have a row."""
        return replace(self, id_segments=("shared_by", pair.system.name, *self.id_segments), pair=pair)

    def get_selection(self, label_column: str = EXPECTED_COLUMN) -> Selection:
        """Return the selection of the scope's items. A label's items are those that have it in `label_column`."""
        if self.kind == "label":
            return ALL_ITEMS.filter(label_column, self.value) & self.base_selection
        return self.base_selection


OVERALL = Scope()
