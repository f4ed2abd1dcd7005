"""One spelling for labels that the files spell differently: renamed ones, class codes, and truth values."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evalsite.alignment.aligned_sources import AlignedSources
from evalsite.alignment.predictions import Predictions
from evalsite.dataset.columns import EXPECTED_COLUMN
from evalsite.errors import EvalsiteError, Problem
from evalsite.matching.lookalikes import DIGITS_BY_TRUTH_VALUE
from evalsite.matching.matchers import get_matcher
from evalsite.plan.model import Plan
from evalsite.readers.source import Source
from evalsite.utils.formatting import format_value_list
from evalsite.utils.string_arrays import Recoding, apply_recoding, get_byte_lengths, is_blank

_TRUTH_PAIRS = (("true", "false"), ("True", "False"), ("TRUE", "FALSE"), ("1", "0"), ("1.0", "0.0"))
_PREVIEW_ROW_COUNT, _MAX_TRUTH_SPELLING_COUNT = 1000, 100


def recode_labels(aligned: AlignedSources) -> AlignedSources:
    """Return `aligned` with a column of expected answers, and with the same spelling of a label in every file."""
    aligned = _flatten_single_answers(aligned)
    if not get_matcher(aligned.plan).compares_answers:
        return aligned
    aligned = _apply_recodings(aligned, {}, [predictions.system.rename for predictions in aligned.systems])
    if pa.types.is_list(aligned.expected.type):
        return aligned
    return _unify_truth_values(_decode_class_codes(aligned))


def _flatten_single_answers(aligned: AlignedSources) -> AlignedSources:
    """Lists of one answer each are equivalent to labels, unless one accepts a blank."""
    plan, items = aligned.plan, aligned.items
    expected = items.columns.get(plan.columns.expected)
    if expected is None:
        expected = pa.repeat("", len(items.positions))
    is_single = pa.types.is_list(expected.type) and (get_byte_lengths(expected) == 1).all()
    if is_single and (plan.labels or not is_blank(expected.flatten()).any()):
        expected = expected.flatten()
    return replace(aligned, items=items.with_column(plan.columns.expected, expected))


def _decode_class_codes(aligned: AlignedSources) -> AlignedSources:
    item_names = aligned.items.class_names.get(aligned.plan.columns.expected)
    system_names = [
        None if predictions.system.rename else predictions.source.class_names.get(predictions.output_column)
        for predictions in aligned.systems
    ]
    if not item_names and not any(system_names):
        return aligned
    if not item_names and all(value.isdigit() or not value for value in pc.unique(aligned.expected).to_pylist()):
        if len({tuple(names) for names in system_names if names}) > 1:
            cause = "has class codes without names, and the systems name their class codes differently"
            remedy = "Save the expected labels as names."
            raise EvalsiteError(Problem(cause, remedy, aligned.items.file, code="ambiguous_class_codes"))
        return aligned
    names_by_code = _map_codes_to_names(item_names or ())
    keeps_codes = _is_written_for_codes(aligned.plan, item_names or ())
    codes_by_name = {name: code for code, name in names_by_code.items()} if keeps_codes else {}

    def get_recoding(predictions: Predictions, names: Sequence[str] | None) -> Recoding:
        names = names or (item_names if item_names and _has_class_codes(predictions, item_names) else None)
        if not names:
            return codes_by_name
        return {code: codes_by_name.get(name, name) for code, name in _map_codes_to_names(names).items()}

    recodings = list(map(get_recoding, aligned.systems, system_names))
    return _apply_recodings(aligned, {} if keeps_codes else names_by_code, recodings)


def _map_codes_to_names(names: Sequence[str]) -> dict[str, str]:
    return {str(code): name for code, name in enumerate(names)}


def _is_written_for_codes(plan: Plan, names: Sequence[str]) -> bool:
    selected_labels = [value for terms in plan.selections.values() for value in terms.get(EXPECTED_COLUMN, ())]
    plan_labels = {*(plan.labels or ()), *plan.label_names, *selected_labels}
    return bool(plan_labels & (_map_codes_to_names(names).keys() - set(names)))


def _has_class_codes(predictions: Predictions, names: Sequence[str]) -> bool:
    """Raise if the predictions could be codes or names, which can be numbers too, as star ratings are."""
    names_by_code = _map_codes_to_names(names)
    values = set(predictions.encoded_text.dictionary.to_pylist())
    code_values, name_values = values & names_by_code.keys(), values & set(names)
    if code_values == name_values and any(names_by_code[code] != code for code in code_values):
        cause = f"could contain codes or names of the items' classes, whose names are {format_value_list(names, 5)}"
        remedy = "Save the predictions with the items' ClassLabel feature, or both as plain text."
        raise EvalsiteError(Problem(cause, remedy, predictions.source.file, code="ambiguous_class_codes"))
    return bool(code_values - name_values)


def _unify_truth_values(aligned: AlignedSources) -> AlignedSources:
    plan = aligned.plan
    expected_values = _list_truth_values(aligned.expected)
    spellings = plan.labels or expected_values
    if not expected_values or not all(value.lower() in DIGITS_BY_TRUTH_VALUE for value in spellings):
        return aligned
    spellings_by_digit: dict[str, str] = {}
    for value in spellings:
        spellings_by_digit.setdefault(DIGITS_BY_TRUTH_VALUE[value.lower()], value)
    # The user has declared that, for example, 1 and true are two labels.
    if (plan.labels or plan.lookalikes == "incorrect") and len(spellings_by_digit) < len(spellings):
        return aligned
    true, false = next((pair for pair in _TRUTH_PAIRS if spellings[0] in pair), _TRUTH_PAIRS[0])
    spellings_by_digit = {"1": true, "0": false} | spellings_by_digit

    def get_recoding(values: Sequence[str]) -> Recoding:
        return {value: spellings_by_digit[DIGITS_BY_TRUTH_VALUE[value.lower()]] for value in values}

    recodings = [get_recoding(_list_truth_values(predictions.text)) for predictions in aligned.systems]
    return _apply_recodings(aligned, get_recoding(expected_values), recodings)


def _list_truth_values(text: pa.Array) -> list[str]:
    """Return the distinct values of `text` if all are truth values, and otherwise none."""
    for rows in (text[:_PREVIEW_ROW_COUNT], text):  # the first rows rule out most columns
        values = [value for value in pc.unique(rows)[:_MAX_TRUTH_SPELLING_COUNT].to_pylist() if value]
        if not all(value.lower() in DIGITS_BY_TRUTH_VALUE for value in values):
            return []
    return values


def _apply_recodings(
    aligned: AlignedSources, expected_recoding: Recoding, system_recodings: Sequence[Recoding]
) -> AlignedSources:
    systems = [
        replace(predictions, source=_recode_column(predictions.source, predictions.output_column, recoding))
        for predictions, recoding in zip(aligned.systems, system_recodings, strict=True)
    ]
    items = _recode_column(aligned.items, aligned.plan.columns.expected, expected_recoding)
    return replace(aligned, items=items, systems=systems)


def _recode_column(source: Source, column: str, recoding: Recoding) -> Source:
    if all(old == new for old, new in recoding.items()):
        return source
    return source.with_column(column, apply_recoding(source.columns[column], recoding))
