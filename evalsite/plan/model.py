"""The pydantic models of a plan, and the constraints between its keys. `plan.options` declares the keys."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_type_hints

from pydantic import Field, create_model, model_validator

from evalsite import limits
from evalsite.plan import values
from evalsite.plan.declarations import get_declarations
from evalsite.plan.options import ColumnKeys, PlanKeys, format_option
from evalsite.plan.values import (
    ErrorPolicy,
    FrozenModel,
    InputPath,
    KeyColumnName,
    NonNegativeFloat,
    PlanName,
    PlanNames,
    PlanValue,
)
from evalsite.utils.formatting import format_value_list, quote_value

FORMAT_VERSION = 3
FRACTION_BOUND_MESSAGE = "the bound must be a fraction from 0 to 1: write 80% as 0.8"


class PlanLimitError(ValueError):
    """A plan exceeds a value in `limits`."""


def encode_name(text: str) -> str:
    """Percent-encode the characters of `text` that are unsafe in a file name or a claim ID."""
    return re.sub(r"[^\w.+-]|^\.", lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), text)


def _find_duplicates(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _derive_model(table: type, **defaults: object) -> type[FrozenModel]:
    """Return a model with a field for each annotation of the class `table`. `defaults` has those that it omits."""
    defaults |= {key: declaration.default for key, declaration in get_declarations(table).items()}
    annotations = get_type_hints(table, localns=vars(values) | globals(), include_extras=True)
    fields: dict[str, Any] = {key: (annotation, defaults[key]) for key, annotation in annotations.items()}
    return create_model(table.__name__, __base__=FrozenModel, **fields)


class System(FrozenModel):
    """A system under evaluation, and the file and column that hold its predictions."""

    name: PlanName
    display_name: PlanName | None = None
    predictions: InputPath | None = None
    column: PlanName | None = None
    id_column: KeyColumnName | None = None
    rename: dict[PlanValue, PlanValue] = {}
    incomplete_tasks: PlanNames = ()

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def title(self) -> str:
        """The name that the report shows."""
        return self.display_name or self.name

    def get_column_name(self, role: str) -> str:
        """Return the name of this system's column with `role` in the aligned items."""
        return f"{self.name}_{'punctuation_only' if role == 'punctuation' else role}"


@dataclass(frozen=True)
class Pair:
    """A `system`, and the `reference` system with which it is compared."""

    reference: System
    system: System

    @property
    def systems(self) -> tuple[System, System]:
        """The reference, then the system."""
        return self.reference, self.system

    @property
    def outcome_column(self) -> str:
        """The name of the column of paired outcomes in the aligned items."""
        return self.system.get_column_name("outcome")


class Check(FrozenModel):
    """Bounds on a measure, overall or for each slice or label."""

    measure: PlanName = "match_fraction"
    each: Literal["slice", "label"] | None = None
    min: NonNegativeFloat | None = None
    max: NonNegativeFloat | None = None
    max_drop: NonNegativeFloat | None = None
    alpha: Annotated[float, Field(gt=0, le=1)] | None = None
    min_items: Annotated[int, Field(ge=0)] = 0
    system: PlanName | None = None

    @property
    def bounds(self) -> dict[str, float]:
        """The bounds that are set, by key."""
        bounds_by_key = {"min": self.min, "max": self.max, "max_drop": self.max_drop}
        return {key: bound for key, bound in bounds_by_key.items() if bound is not None}

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        """Constraints that need the measure's definition are validated when the checks run."""
        if not self.bounds:
            raise ValueError('a check requires "min", "max" or "max_drop"')
        if self.alpha is not None and self.max_drop is None:
            raise ValueError('"alpha" is the significance level of "max_drop", which this check does not set')
        if self.measure == "match_fraction" and max(self.bounds.values()) > 1:
            raise ValueError(FRACTION_BOUND_MESSAGE)
        return self


# A type checker reads the fields from the table itself; pydantic needs a model that is derived from it.
if TYPE_CHECKING:

    class _ColumnFields(FrozenModel, ColumnKeys): ...
else:
    _ColumnFields = _derive_model(ColumnKeys)


class ColumnNames(_ColumnFields):
    """The name of the input column for each role. `ColumnKeys` declares the fields."""


if TYPE_CHECKING:

    class _PlanFields(FrozenModel, PlanKeys): ...
else:
    _PlanFields = _derive_model(
        PlanKeys,
        format_version=FORMAT_VERSION,
        systems=tuple(
            System(name=name, predictions=f"../data/{name}_predictions.csv") for name in ("baseline", "candidate")
        ),
        columns=ColumnNames(),
    )


class Plan(_PlanFields):
    """The inputs and options of an evaluation, as the user gave them. `PlanKeys` declares the fields."""

    @property
    def pairs(self) -> tuple[Pair, ...]:
        """Each system but the first, with its reference."""
        return tuple(pair for system in self.systems if (pair := self.get_pair(system)))

    def get_pair(self, system: System) -> Pair | None:
        """Return `system` paired with the reference that `compare` selects, or None for the first system."""
        index = [other.name for other in self.systems].index(system.name)
        if index == 0:
            return None
        return Pair(self.systems[index - 1 if self.compare == "previous" else 0], system)

    @property
    def files(self) -> list[str]:
        """The distinct input paths, starting with `items`."""
        return list(dict.fromkeys([self.items, *(system.predictions or self.items for system in self.systems)]))

    @property
    def slice_fields(self) -> tuple[str, ...]:
        """The distinct columns of `slice_field` and `bins`."""
        return tuple(dict.fromkeys([*(self.slice_field or ()), *self.bins]))

    @property
    def missing_policy(self) -> ErrorPolicy:
        """`missing`, or its default, which depends on `match` and `missing_values`."""
        return self.missing or ("reject" if self.match == "exact" and not self.missing_values else "incorrect")

    @model_validator(mode="before")
    @classmethod
    def _validate_format_version(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("format_version", 1) not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"unsupported format_version {data['format_version']!r}: "
                f"this release reads versions 1 to {FORMAT_VERSION}. Upgrade evalsite"
            )
        return data

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        _validate_systems(self.systems)
        _validate_option_combinations(self)
        if len(self.labels or ()) > limits.MAX_LABEL_COUNT:
            raise PlanLimitError(f"{len(self.labels or ()):,} labels exceed the limit of {limits.MAX_LABEL_COUNT:,}")
        if duplicates := _find_duplicates(self.labels or ()):
            raise ValueError(f"duplicate values in {format_option('--labels')}: {format_value_list(duplicates)}")
        if "item_count" in self.selections:
            raise ValueError('the selection name "item_count" is reserved for a built-in claim. Rename the selection')
        return self


class ResolvedPlan(Plan):
    """A plan whose data-dependent defaults are filled in. It serializes to the same keys.

    Its `systems` are those that were found. With closed labels, `labels` lists them; `bins` has each column's edges.
    """

    slice_field: PlanNames = ()
    missing: ErrorPolicy = "reject"

    @classmethod
    def from_plan(cls, plan: Plan, **resolved_values: Any) -> Self:
        """Return `plan` with `resolved_values`, which are not validated again."""
        fields = dict(plan) | {"slice_field": plan.slice_fields, "missing": plan.missing_policy} | resolved_values
        return cls.model_construct(plan.model_fields_set, **fields)


def _validate_systems(systems: tuple[System, ...]) -> None:
    if len(systems) > limits.MAX_SYSTEM_COUNT:
        raise PlanLimitError(
            f"{len(systems):,} systems exceed the limit of {limits.MAX_SYSTEM_COUNT}. "
            "If the files are shards of one system's predictions, concatenate them into one file"
        )
    if duplicates := _find_duplicates(system.name.casefold() for system in systems):
        raise ValueError(
            f"duplicate system name {format_value_list(duplicates)} (ignoring case). Name each system, as in NAME=PATH"
        )
    if duplicates := _find_duplicates(system.title for system in systems):
        raise ValueError(
            f"duplicate system title {format_value_list(duplicates)}. Give each system a unique display_name"
        )
    for system in systems:
        if len(encode_name(system.name).encode()) > limits.MAX_SYSTEM_NAME_BYTES:
            raise PlanLimitError(
                f"the system name {quote_value(system.name)} is too long for a file name "
                f"(the limit is {limits.MAX_SYSTEM_NAME_BYTES} bytes). Shorten it, and use display_name"
            )


def _validate_option_combinations(plan: Plan) -> None:
    has_verdicts, match_given = plan.match == "given", format_option("--match", "given")
    threshold, score_range = format_option("--threshold"), format_option("--score-range")
    probabilities = format_option("--probabilities")
    if plan.labels and has_verdicts:
        labels, match_exact = format_option("--labels"), format_option("--match", "exact")
        raise ValueError(f"{labels} cannot be combined with {match_given}. Remove it, or use {match_exact}")
    if plan.columns.probabilities and has_verdicts:
        raise ValueError(
            f"{probabilities} predicts labels, so it cannot be combined with {match_given}. "
            f"For a judge's scores, use {threshold}"
        )
    if plan.columns.probabilities and plan.columns.confidence:
        confidence_column = format_option("--confidence-column")
        raise ValueError(f"with {probabilities}, the confidence is the largest probability. Remove {confidence_column}")
    if plan.threshold is not None and not has_verdicts and not 0 <= plan.threshold <= 1:
        raise ValueError(
            f"{threshold} must be from 0 to 1 for a probability, got {plan.threshold:.15g}. "
            f"For a judge's scores, add {match_given}"
        )
    if plan.score_range and (not has_verdicts or plan.threshold is None):
        raise ValueError(f"{score_range} applies to a judge's scores, and requires {match_given} and {threshold}")
    if plan.score_range and plan.score_range[0] >= plan.score_range[1]:
        minimum, maximum = plan.score_range
        raise ValueError(f"{score_range} requires MIN < MAX, got MIN={minimum:.15g} and MAX={maximum:.15g}")
    if plan.columns.system and plan.join == "position":
        system_column, join_position = format_option("--system-column"), format_option("--join", "position")
        raise ValueError(f"a long table ({system_column}) must be joined by ID. Remove {join_position}")
