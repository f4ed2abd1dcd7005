"""Selections of items by predicates. A reported number, its link and the rows that the link opens share one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias
from urllib.parse import quote, urlencode

from evalsite.plan.model import System

EVIDENCE_PAGE = "evidence/index.html"
# The keys of a link that set the explorer's display and select no rows.
VIEW_STATE_KEYS = ("_search", "_page", "_sort", "_by", "_order", "_baseline", "_item", "_view")
# In a link, the key of a bound is its side's prefix followed by the name of a numeric column.
BOUND_PREFIXES: dict[Literal["min", "max"], str] = {"min": "_min.", "max": "_max."}
# Before the name of a tags column, it requires every one of the values instead of any.
ALL_TAGS_PREFIX = "_all."


# Each predicate has the `key` and `values` that stand for it in a link. They are named tuples, not dataclasses, because
# a report creates and hashes thousands.
class MembershipPredicate(NamedTuple):
    """True where `column` holds one of `values`, of which there is at least one."""

    column: str
    values: tuple[str, ...]

    @property
    def key(self) -> str:
        return self.column


class BoundPredicate(NamedTuple):
    """True where the number in `column` satisfies one of the inclusive lower ("min") or upper ("max") bounds."""

    column: str
    side: Literal["min", "max"]
    values: tuple[str, ...]  # the bounds as the user wrote them, which a link must reproduce

    @property
    def key(self) -> str:
        return BOUND_PREFIXES[self.side] + self.column

    @property
    def limit(self) -> float:
        """The least restrictive of `values`."""
        return (min if self.side == "min" else max)(map(float, self.values))


class AllTagsPredicate(NamedTuple):
    """True where the tags column `column` has every one of `values`."""

    column: str
    values: tuple[str, ...]
    prefix: str = ALL_TAGS_PREFIX  # as a tuple, it would otherwise equal a MembershipPredicate

    @property
    def key(self) -> str:
        return self.prefix + self.column


class FalsePredicate(NamedTuple):
    """True for no row: the intersection of disjoint values of `column`, which claims.json still names."""

    column: str

    @property
    def key(self) -> str:
        return self.column

    @property
    def values(self) -> tuple[str, ...]:
        return ()


Predicate: TypeAlias = MembershipPredicate | BoundPredicate | AllTagsPredicate | FalsePredicate


@dataclass(frozen=True)
class Selection:
    """The rows that satisfy all of `predicates`, which have distinct keys."""

    predicates: tuple[Predicate, ...] = ()

    @classmethod
    def from_terms(cls, terms: Mapping[str, str | Iterable[str]]) -> "Selection":
        """Parse `terms`, which maps each column name, or key such as `_min.score`, to one value or several."""
        return cls(tuple(_parse_predicate(key, values) for key, values in terms.items()))._to_linkable()

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> "Selection":
        """Parse `pairs` of a key and one value, as in a link. The values of a repeated key form one predicate."""
        values_by_key: dict[str, list[str]] = {}
        for key, value in pairs:
            values_by_key.setdefault(key, []).append(value)
        return cls.from_terms(values_by_key)

    @property
    def terms(self) -> tuple[tuple[str, tuple[str, ...]], ...]:
        """The key and the values of each predicate, as links and claims.json write them."""
        return tuple((predicate.key, predicate.values) for predicate in self.predicates)

    @property
    def is_empty(self) -> bool:
        """Whether the predicates contradict each other, so that no table has a matching row."""
        return any(isinstance(predicate, FalsePredicate) for predicate in self.predicates)

    def filter(self, column: str, *values: str) -> "Selection":
        """Return the subset in which `column` holds one of `values`."""
        return self & Selection((_make_membership_predicate(column, values),))

    def __and__(self, other: "Selection") -> "Selection":
        if not self.predicates or not other.predicates:
            return self if self.predicates else other
        by_key = {predicate.key: predicate for predicate in self.predicates}
        for predicate in other.predicates:
            key = predicate.key
            by_key[key] = _intersect_predicates(by_key[key], predicate) if key in by_key else predicate
        return Selection(tuple(by_key.values()))

    @property
    def link(self) -> str:
        """The URL, relative to the site's root, that opens these rows in the explorer."""
        return self.build_link()

    def build_link(self, **view_state: str) -> str:
        """Return `link` with the display settings `view_state`, whose keys are among VIEW_STATE_KEYS."""
        parameters = [(key, value) for key, values in self._to_linkable().terms for value in values]
        return f"{EVIDENCE_PAGE}#{urlencode([*parameters, *view_state.items()], quote_via=quote)}"

    def _to_linkable(self) -> "Selection":
        """Return an equivalent selection without a FalsePredicate, for which links have no syntax."""
        return _NO_ITEMS if self.is_empty else self


ALL_ITEMS = Selection()
_NO_ITEMS = Selection((MembershipPredicate("item_id", ("",)),))  # no ID is blank


def select_statuses(system: System, *statuses: str) -> Selection:
    """Return the selection of the items on which `system` has one of `statuses`."""
    return ALL_ITEMS.filter(system.get_column_name("status"), *statuses)


def _make_membership_predicate(column: str, values: tuple[str, ...]) -> Predicate:
    return MembershipPredicate(column, values) if values else FalsePredicate(column)


def _parse_predicate(key: str, values: str | Iterable[str]) -> Predicate:
    unique_values = (values,) if isinstance(values, str) else tuple(dict.fromkeys(values))
    for side, prefix in BOUND_PREFIXES.items():
        if unique_values and key.startswith(prefix):
            return BoundPredicate(key.removeprefix(prefix), side, unique_values)
    if unique_values and key.startswith(ALL_TAGS_PREFIX):
        return AllTagsPredicate(key.removeprefix(ALL_TAGS_PREFIX), unique_values)
    return _make_membership_predicate(key, unique_values)


def _intersect_predicates(left: Predicate, right: Predicate) -> Predicate:
    """Return the conjunction of two predicates that have the same key."""
    if isinstance(left, BoundPredicate) and isinstance(right, BoundPredicate):
        return (max if left.side == "min" else min)(left, right, key=lambda bound: bound.limit)
    if isinstance(left, AllTagsPredicate) and isinstance(right, AllTagsPredicate):
        return AllTagsPredicate(left.column, tuple(dict.fromkeys(left.values + right.values)))
    return _make_membership_predicate(left.key, tuple(value for value in right.values if value in left.values))
