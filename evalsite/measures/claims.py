"""Claims: the numbers that a report states, each with its ID, its formatted text and the link to its items."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import EXPECTED_COLUMN
from evalsite.dataset.selection import Selection
from evalsite.measures.claim_ids import ClaimId, ClaimIdCodec
from evalsite.measures.evaluator import evaluate_measure
from evalsite.measures.formulas import NOT_DEFINED, Formula
from evalsite.measures.measure import Subject
from evalsite.measures.registry import MEASURES, NAMED_SELECTION_COUNT, get_operands, is_applicable
from evalsite.measures.scope import OVERALL, Scope
from evalsite.plan.model import Pair, System


@dataclass(frozen=True)
class Claim:
    """The value of one measure in one scope, with the selections from which it was computed."""

    id: str
    formula: Formula
    selections: tuple[Selection, ...]  # in the order of `formula.roles`
    row_counts: tuple[int, ...]  # of `selections`
    value: Fraction | None  # None if it is undefined
    text: str

    @cached_property
    def linked_selection(self) -> Selection:
        """The rows that `link` opens: the union of the linked operands' selections, which differ in one column only."""
        operand_terms = [dict(self.selections[index].terms) for index in self.formula.linked_operands]
        return Selection.from_terms(
            {key: [value for terms in operand_terms for value in terms[key]] for key in operand_terms[0]}
        )

    @property
    def count(self) -> int:
        """The number of rows that `link` opens."""
        return sum(self.row_counts[index] for index in self.formula.linked_operands)

    @cached_property
    def link(self) -> str:
        """The explorer's URL for the claim. For an average over the labels, it groups the rows by expected label."""
        return (
            self.linked_selection.build_link(_by=EXPECTED_COLUMN)
            if self.formula.is_label_average
            else self.linked_selection.link
        )

    def to_json(self) -> dict[str, Any]:
        """Return the claim's entry in claims.json."""
        return {
            "id": self.id,
            "kind": self.formula.kind,
            "value": None if self.value is None else self.formula.to_json_number(self.value, 1),
            "text": self.text,
            "link": self.link,
            "count": self.count,
            "selections": [
                {"role": role, "where": {key: list(values) for key, values in selection.terms}, "count": row_count}
                for role, selection, row_count in zip(self.formula.roles, self.selections, self.row_counts, strict=True)
            ],
        }


class Claims:
    """Computes the claim for any valid ID on `items`. Its caches affect only speed.

    With `pair`, every claim is evaluated on the items for which both of its systems have a row.
    """

    def __init__(self, items: AlignedItems, pair: Pair | None = None) -> None:
        self.items, self.plan, self._codec, self._pair = items, items.plan, ClaimIdCodec(items), pair
        self._claim_by_id: dict[ClaimId, Claim] = {}
        self._id_by_text: dict[str, ClaimId] = {}

    def __call__(self, measure: str, system: System | None = None, *arguments: str, scope: Scope = OVERALL) -> Claim:
        """Return the claim of the measure named `measure`, with `arguments`, for `system` in `scope`."""
        subject_kind = MEASURES[measure].subject_kind
        if self._pair and subject_kind != "pair":
            scope = scope.with_pair(self._pair)
        return self._get_claim(ClaimId(measure, None if subject_kind == "items" else system, arguments, scope))

    def get_pair_claims(self, pair: Pair | None) -> "Claims":
        """Return the claims whose every count is of the items that `pair` shares."""
        return Claims(self.items.get_pair_items(pair), pair) if pair and self.items.superset is not None else self

    def find_by_id(self, id_text: str) -> Claim | None:
        """Return the claim whose ID is `id_text`, or None if that is not a valid ID."""
        claim_id = self._id_by_text.get(id_text) or self._codec.parse(id_text)
        return self._get_claim(claim_id) if claim_id else None

    def get_item_count(self, scope: Scope = OVERALL) -> Claim:
        """Return the claim of the item count of `scope`."""
        return self("item_count", scope=scope)

    def get_with_operands(self, measure: str, system: System, scope: Scope = OVERALL) -> list[Claim]:
        """Return the claim of `measure` for `system` in `scope`, followed by the claims of its operands."""
        return [self(name, system, scope=scope) for name in (measure, *MEASURES[measure].operand_names)]

    def list_standard_claims(self) -> list[Claim]:
        """Return the claims that claims.json always lists.

        These are the item count of each of the plan's selections, and each measure that needs no argument or label,
        for all items and for each of those selections.
        """
        selections = self.plan.selections
        scopes = [OVERALL, *(Scope.from_named_selection(name, terms) for name, terms in selections.items())]
        claims = [self(NAMED_SELECTION_COUNT.name, None, name) for name in selections]
        for system in (None, *self.plan.systems):
            for measure in MEASURES.values():
                needs_parameters = measure.allowed_scopes == "label" or measure.argument_domains
                if not needs_parameters and is_applicable(measure, Subject(self.items, system)):
                    measure_scopes = [OVERALL] if measure.allowed_scopes == "overall" else scopes
                    claims += [self(measure.name, system, scope=scope) for scope in measure_scopes]
        return claims

    def _get_claim(self, claim_id: ClaimId) -> Claim:
        if claim_id not in self._claim_by_id:
            id_text = self._codec.format(claim_id)
            self._claim_by_id[claim_id] = _compute_claim(self.items, claim_id, id_text)
            self._id_by_text[id_text] = claim_id
        return self._claim_by_id[claim_id]


def _compute_claim(items: AlignedItems, claim_id: ClaimId, id_text: str) -> Claim:
    measure = MEASURES[claim_id.measure_name]
    items = _get_counted_items(items, claim_id)
    subject = Subject(items, claim_id.system)
    selections = tuple(
        items.subset_selection
        & claim_id.scope.get_selection(operand.get_label_column(subject))
        & operand.select(subject, *claim_id.arguments)
        for operand in get_operands(measure)
    )
    numerator, denominator, _ = evaluate_measure(subject, measure, selections)
    value = Fraction(numerator) / denominator if denominator else None
    text = NOT_DEFINED if value is None else measure.formula.format_value(value)
    return Claim(id_text, measure.formula, selections, tuple(map(items.count, selections)), value, text)


def _get_counted_items(items: AlignedItems, claim_id: ClaimId) -> AlignedItems:
    """Return the items that all systems share for a total, or all that its two systems share for a comparison."""
    measure, system = MEASURES[claim_id.measure_name], claim_id.system
    pair = items.plan.get_pair(system) if system and measure.subject_kind == "pair" else claim_id.scope.pair
    if pair:
        return items.get_pair_items(pair)
    return items.all_items if measure.compares_systems else items.get_common_items()
