"""The types with which the registry defines a measure."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from typing import Literal

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import EXPECTED_COLUMN
from evalsite.dataset.schema import Role
from evalsite.dataset.selection import ALL_ITEMS, Selection
from evalsite.measures.formulas import COUNT, Formula
from evalsite.plan.model import System

# The tables of the artifacts in which a measure can be stored.
ResultTableName = Literal["system", "label", "slice", "paired", "unanswered", "intervals"]


@dataclass(frozen=True)
class Subject:
    """What a measure is evaluated on: `items` and, unless the measure concerns the items alone, `system`."""

    items: AlignedItems
    system: System | None = None

    @property
    def baseline(self) -> "Subject":
        """The same items, with the system that `system` is compared with."""
        pair = self.items.plan.get_pair(self.system) if self.system else None
        assert pair, "the system has no baseline"
        return Subject(self.items, pair.reference)

    def get_column_name(self, role: Role) -> str:
        """Return the name of the system's column with `role`, which must exist."""
        name = self.items.get_column_name(role, self.system)
        assert name, role
        return name

    def select(self, role: Role, *values: str) -> Selection:
        """Return the selection in which the system's column with `role` holds one of `values`."""
        return ALL_ITEMS.filter(self.get_column_name(role), *values)


@dataclass(frozen=True)
class Measure:
    """The definition of a measure.

    A primitive measure has a `selector`, and is the row count of its selection or the sum of a column over it. A
    derived measure applies `formula` to the primitive measures that `operand_names` lists.
    """

    name: str
    subject_kind: Literal["items", "system", "pair"] = "system"
    selector: Callable[..., Selection] | None = None  # called with the subject and the arguments
    formula: Formula = COUNT
    operand_names: tuple[str, ...] = ()  # the names of the formula's operands
    argument_domains: tuple[Callable[[Subject], Container[str]], ...] = ()  # each returns one argument's valid values
    allowed_scopes: Literal["any", "label", "except_label", "overall"] = "any"
    is_grouped_by_prediction: bool = False  # a label's items are those predicted as it, not those that expect it
    compares_systems: bool = False  # its selection has only items for which both of two systems have a row
    summed_role: Role | None = None  # the role of the column to sum, instead of counting rows
    precondition: Callable[[Subject], object] = lambda _: True  # truthy if the measure is available for the subject
    table_keys: Mapping[ResultTableName, str] = field(
        default_factory=dict
    )  # its key in each table that stores it; "" for `name`
    is_checkable: bool = False  # a check may name it
    display_name: str = ""  # its name in the report, if that differs from `name`
    is_name_in_id: bool = True  # False if a claim's ID gives only the arguments

    @property
    def id_segments(self) -> list[str]:
        """The segments that stand for the measure in a claim's ID."""
        return self.name.split("/") if self.is_name_in_id else []

    def select(self, subject: Subject, *arguments: str) -> Selection:
        """Return the selection of a primitive measure for `subject`. Surplus `arguments` are ignored."""
        assert self.selector, f"{self.name} is not a primitive measure"
        return self.selector(subject, *arguments[: len(self.argument_domains)])

    def get_label_column(self, subject: Subject) -> str:
        """Return the name of the column of `subject` that assigns items to labels for this measure."""
        return subject.get_column_name("label") if self.is_grouped_by_prediction else EXPECTED_COLUMN

    def get_table_key(self, table: ResultTableName) -> str:
        """Return the key under which `table` stores the measure."""
        return self.table_keys[table] or self.name
