"""Formatting and parsing of claim IDs: a system, a measure, its arguments and a scope, separated by slashes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import EXPECTED_COLUMN
from evalsite.dataset.selection import Selection
from evalsite.errors import EvalsiteError
from evalsite.measures.groups import AnswerGroups
from evalsite.measures.measure import Measure, Subject
from evalsite.measures.registry import MEASURES, NAMED_SELECTION_COUNT, is_applicable
from evalsite.measures.scope import OVERALL, Scope
from evalsite.plan.model import System, encode_name

_MAX_MEASURE_SEGMENTS = 2  # as in baseline_only/predicted


@dataclass(frozen=True)
class ClaimId:
    """The parsed ID of a claim."""

    measure_name: str
    system: System | None = None
    arguments: tuple[str, ...] = ()
    scope: Scope = OVERALL

    @property
    def segments(self) -> list[str]:
        """The parts of the ID between its slashes, before percent-encoding."""
        system_segments = [self.system.name] if self.system else []
        return [*system_segments, *MEASURES[self.measure_name].id_segments, *self.arguments, *self.scope.id_segments]


class ClaimIdCodec:
    """Converts the IDs of the claims on `items` to and from text.

    A system or a field may have the name of a measure, so the same segments can have several interpretations. The
    one at index n is written with n trailing tildes.
    """

    def __init__(self, items: AlignedItems) -> None:
        self._items = items
        self._system_by_name = {system.name: system for system in items.plan.systems}

    def format(self, claim_id: ClaimId) -> str:
        """Return the text of `claim_id`, which must be valid."""
        segments = claim_id.segments
        return "/".join(map(encode_name, segments)) + "~" * self._list_interpretations(segments).index(claim_id)

    def parse(self, text: str) -> ClaimId | None:
        """Return the ID that `text` stands for, or None if it is invalid."""
        path = text.rstrip("~")
        interpretations = self._list_interpretations(list(map(unquote, path.split("/"))))
        tilde_count = len(text) - len(path)
        return interpretations[tilde_count] if tilde_count < len(interpretations) else None

    def _list_interpretations(self, segments: list[str]) -> list[ClaimId]:
        claim_ids = list(self._iter_claim_ids(None, segments))
        if segments[0] in self._system_by_name:
            claim_ids += self._iter_claim_ids(self._system_by_name[segments[0]], segments[1:])
        return claim_ids

    def _iter_claim_ids(self, system: System | None, segments: list[str]) -> Iterator[ClaimId]:
        """Yield each valid ID for `system` whose measure, arguments and scope are `segments`."""
        subject = Subject(self._items, system)
        for name_length in range(min(len(segments), _MAX_MEASURE_SEGMENTS) + 1):
            name_segments = segments[:name_length]
            measure = MEASURES.get("/".join(name_segments)) if name_segments else NAMED_SELECTION_COUNT
            if not measure or measure.id_segments != name_segments or not is_applicable(measure, subject):
                continue
            scope_start = name_length + len(measure.argument_domains)
            arguments = tuple(segments[name_length:scope_start])
            if _are_arguments_valid(measure, subject, arguments):
                for scope in self._iter_scopes(segments[scope_start:]):
                    if _is_scope_allowed(measure, scope):
                        yield ClaimId(measure.name, system, arguments, scope)

    def _iter_scopes(self, segments: Sequence[str]) -> Iterator[Scope]:
        items, plan = self._items, self._items.plan
        match segments:
            case []:
                yield OVERALL
            case [label] if items.labels:
                if label in items.get_categorical_column(EXPECTED_COLUMN).index_by_value:
                    yield Scope.from_label(label)
            case [answer]:
                if answer_scope := self._answer_groups.find_scope(answer):
                    yield answer_scope
            case ["selection", name] if name in plan.selections:
                yield Scope.from_named_selection(name, plan.selections[name])
            case ["where", *terms] if len(terms) % 2 == 0:
                selection = Selection.from_pairs(zip(terms[::2], terms[1::2], strict=True))
                with suppress(EvalsiteError):
                    items.validate_selection(selection, "the claim")
                    yield Scope.from_selection(selection)
        if len(segments) < 2:
            return
        key, value, *remaining = segments
        if not remaining and key in plan.slice_fields and items.get_categorical_column(key).get_codes([value]):
            yield Scope.from_slice(key, value)
        if key == "answered_by" and value in self._system_by_name:
            yield from (scope.filter_answered_by(self._system_by_name[value]) for scope in self._iter_scopes(remaining))
        if key == "shared_by" and items.superset is not None:
            pairs = (pair for pair in plan.pairs if pair.system.name == value)
            yield from (scope.with_pair(pair) for pair in pairs for scope in self._iter_scopes(remaining))

    @cached_property
    def _answer_groups(self) -> AnswerGroups:
        return AnswerGroups(self._items)


def _are_arguments_valid(measure: Measure, subject: Subject, arguments: Sequence[str]) -> bool:
    domains = measure.argument_domains
    return len(arguments) == len(domains) and all(
        argument in get_domain(subject) for argument, get_domain in zip(arguments, domains, strict=True)
    )


def _is_scope_allowed(measure: Measure, scope: Scope) -> bool:
    is_label = scope.kind in ("label", "answer")
    is_allowed = {"any": True, "label": is_label, "except_label": not is_label, "overall": not scope.id_segments}
    return is_allowed[measure.allowed_scopes]
