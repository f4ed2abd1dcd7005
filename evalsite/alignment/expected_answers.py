"""Reconcile the expected answers and shown columns that several files give for the same item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.alignment.predictions import Predictions
from evalsite.errors import EvalsiteError, Problem
from evalsite.matching.lookalikes import DIGITS_BY_TRUTH_VALUE, normalize_number
from evalsite.matching.matchers import Matcher, get_matcher
from evalsite.matching.normalization import serialize_answers
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.readers.source import Source, normalize_column_name
from evalsite.utils.formatting import format_suggestion, format_value_list, quote_value
from evalsite.utils.list_parser import parse_list
from evalsite.utils.string_arrays import Mask, apply_recoding, is_among, is_blank, to_numpy_mask

_ITEMS_TABLE_NAME = "items"


def is_item_column(plan: Plan, items: Source, systems: Sequence[Predictions], name: str) -> bool:
    """Return whether the shown column `name` describes `items`, rather than the results of each of `systems`."""
    if name not in items.columns:
        return False
    if all(system.predictions not in (None, plan.items) for system in plan.systems):
        return True
    return all(
        (to_numpy_mask(pc.equal(predictions.get_column(name), items.columns[name])) | predictions.absent_mask).all()
        for predictions in systems
        if name in predictions.source.columns
    )


@dataclass(frozen=True)
class _ExpectedAnswers:
    """One file's expected answers, in the order of the items."""

    name: str  # the system's name, or `_ITEMS_TABLE_NAME`
    file: str
    text: pa.Array  # with class names instead of codes; blank where the file has no answer
    recodings: Sequence[Mapping[str, str]] = ()  # each maps a value to a label that it may stand for


def reconcile_expected_answers(plan: Plan, items: Source, systems: Sequence[Predictions]) -> tuple[Plan, Source, int]:
    """Compare the expected answers in `items` and in the files of `systems`.

    Return `plan` with `expected_from` resolved to a system's name or "items", `items` with the answers that take
    precedence, and the count of overruled items. Raise `EvalsiteError` if answers differ and `expected_from` is unset.
    """
    tables = _collect_answers(plan, items, systems)
    if plan.expected_from:
        tables.insert(0, tables.pop(_find_reference_index(plan, tables)))
        plan = plan.model_copy(update={"expected_from": tables[0].name})
    if len(tables) < 2:
        return plan, items, 0
    reference_text, is_overruled = tables[0].text, np.zeros(len(items.positions), bool)
    for table in tables[1:]:
        is_conflict = _get_conflict_mask(get_matcher(plan), reference_text, tables[0].recodings, table)
        if plan.ignore_labels and is_conflict.any():
            is_conflict &= ~_get_excluded_mask(plan, items, reference_text)
        if is_conflict.any() and not plan.expected_from:
            raise EvalsiteError(_describe_conflict(plan, items, tables[0], table, is_conflict))
        is_overruled |= is_conflict
        reference_text = pc.if_else(is_blank(reference_text), table.text, reference_text)
    if plan.expected_from and is_overruled.any():
        items = _replace_answers(plan, items, reference_text, is_overruled)
    return plan, items, int(np.count_nonzero(is_overruled))


def _collect_answers(plan: Plan, items: Source, systems: Sequence[Predictions]) -> list[_ExpectedAnswers]:
    column = plan.columns.expected
    item_class_names = _get_class_names_by_code(items, column)
    tables = []
    if column in items.columns and not any(predictions.system.predictions == plan.items for predictions in systems):
        text = apply_recoding(serialize_answers(items.columns[column]), item_class_names)
        tables.append(_ExpectedAnswers(_ITEMS_TABLE_NAME, items.file, text))
    for predictions in systems:
        system, source = predictions.system, predictions.source
        has_own_table = system.predictions or plan.columns.system in source.columns
        if (
            has_own_table
            and column in source.columns
            and normalize_column_name(predictions.output_column) != normalize_column_name(column)
        ):
            class_names = _get_class_names_by_code(source, column)
            text = apply_recoding(predictions.align_values(serialize_answers(source.columns[column])), class_names)
            recodings = [system.rename, {} if class_names else item_class_names]
            tables.append(_ExpectedAnswers(system.name, source.file, text, recodings))
    return tables


def _get_excluded_mask(plan: Plan, items: Source, reference_text: pa.Array) -> Mask:
    """Return the items whose answer is one of `plan.ignore_labels`, both in `items` and in `reference_text`."""
    column, matcher = plan.columns.expected, get_matcher(plan)
    class_names = _get_class_names_by_code(items, column)
    ignored_labels = [matcher.normalize_value(class_names.get(label, label)) for label in plan.ignore_labels]
    item_text = apply_recoding(serialize_answers(items.columns.get(column, reference_text)), class_names)
    item_mask, reference_mask = (
        is_among(matcher.normalize(text), ignored_labels) for text in (item_text, reference_text)
    )
    return item_mask & reference_mask & (column in items.columns)


def _get_class_names_by_code(source: Source, column: str) -> dict[str, str]:
    return {str(code): name for code, name in enumerate(source.class_names.get(column, ()))}


def _find_reference_index(plan: Plan, tables: Sequence[_ExpectedAnswers]) -> int:
    """Return the index in `tables` of the one that `plan.expected_from` names, by its system or by its file."""
    requested_name, names = str(plan.expected_from), [table.name for table in tables]
    if requested_name in names:
        return names.index(requested_name)
    path_by_name = {_ITEMS_TABLE_NAME: plan.items}
    path_by_name |= {system.name: system.predictions or plan.items for system in plan.systems}
    file_matches = [name for name in names if requested_name in (path_by_name[name], Path(path_by_name[name]).name)]
    if len(file_matches) == 1:
        return names.index(file_matches[0])
    option = format_option("--expected-from", requested_name)
    cause = f"{option} does not match exactly one file or system with expected answers"
    remedy = f"{format_suggestion(requested_name, names)}Choose from {format_value_list(names, 50)}."
    raise EvalsiteError(Problem(cause, remedy, code="invalid_option"))


def _get_conflict_mask(
    matcher: Matcher,
    reference_text: pa.Array,
    reference_recodings: Sequence[Mapping[str, str]],
    table: _ExpectedAnswers,
) -> Mask:
    """Return the items for which `reference_text` and `table` both have an answer, and the two are not equivalent."""
    mask = to_numpy_mask(pc.not_equal(reference_text, table.text)) & ~is_blank(reference_text) & ~is_blank(table.text)
    pairs = list(zip(reference_text.filter(mask).to_pylist(), table.text.filter(mask).to_pylist(), strict=True))
    is_conflict_by_pair = {
        (reference_answer, answer): not any(
            _is_same_answer(matcher, reference_variant, variant)
            for reference_variant in _list_variants(reference_answer, reference_recodings)
            for variant in _list_variants(answer, table.recodings)
        )
        for reference_answer, answer in set(pairs)
    }
    mask[mask] = [is_conflict_by_pair[pair] for pair in pairs]
    return mask


def _list_variants(text: str, recodings: Sequence[Mapping[str, str]]) -> list[str]:
    """Return `text` and the labels that `recodings` map it to. A swap, such as 0=1 and 1=0, gives no variant."""
    return [text, *(recoding[text] for recoding in recodings if text in recoding and recoding[text] not in recoding)]


def _is_same_answer(matcher: Matcher, first: str, second: str) -> bool:
    """Return whether `first` and `second` are the same list, number or boolean, or one is a list with the other."""

    def normalize_answer(text: str) -> str:
        return DIGITS_BY_TRUTH_VALUE.get(text.lower()) or normalize_number(matcher.normalize_value(text))

    first_list, second_list = parse_list(first), parse_list(second)
    first_answers = set(map(normalize_answer, first_list or [first]))
    second_answers = set(map(normalize_answer, second_list or [second]))
    return first_answers == second_answers if first_list and second_list else bool(first_answers & second_answers)


def _describe_conflict(
    plan: Plan, items: Source, reference: _ExpectedAnswers, table: _ExpectedAnswers, is_conflict: Mask
) -> Problem:
    row = int(np.argmax(is_conflict))
    cause = (
        f"{np.count_nonzero(is_conflict):,} of {np.count_nonzero(~is_blank(table.text)):,} expected answers differ "
        f"from those in {reference.file}: item {quote_value(items.get_cell_text(plan.columns.id, row))} expects "
        f"{quote_value(table.text[row].as_py())} here, and {quote_value(reference.text[row].as_py())} there"
    )
    remedy = (
        f"If the runs numbered their items differently, set {format_option('--id-column')} to a column that identifies "
        "an item in both, such as its text. Only if the IDs are correct and the answers were corrected, "
        "select the answers that take precedence: "
        f"{format_option('--expected-from', reference.name)} or {format_option('--expected-from', table.name)}"
    )
    return Problem(cause, remedy, table.file, code="conflicting_expected_answers")


def _replace_answers(plan: Plan, items: Source, answers: pa.Array, mask: Mask) -> Source:
    """Return `items` with `answers` as the expected answers of the rows in `mask`."""
    column = plan.columns.expected
    expected = items.columns.get(column, answers)
    if pa.types.is_list(expected.type):
        lists = expected.to_pylist()
        for row, text in zip(np.flatnonzero(mask).tolist(), answers.filter(mask).to_pylist(), strict=True):
            lists[row] = parse_list(text) or [text]
        return items.with_column(column, pa.array(lists, expected.type))
    codes_by_name = {name: code for code, name in _get_class_names_by_code(items, column).items()}
    return items.with_column(column, pc.if_else(mask, apply_recoding(answers, codes_by_name), expected))
