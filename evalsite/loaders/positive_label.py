"""Determine the positive label: the one of two labels to which a single probability per item refers."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.errors import EvalsiteError, Problem
from evalsite.matching.lookalikes import DIGITS_BY_TRUTH_VALUE
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.readers.source import Source
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import is_among

_DIGIT_BY_BOOLEAN_TEXT = DIGITS_BY_TRUTH_VALUE | {"no": "0", "yes": "1"}
_PROBABILITY_WORD_PATTERN = "(p|pr|prob|proba|probability|score|class|label)"
_MAX_SAMPLE_ROW_COUNT = 20_000
_POSITIVE_LABEL_FORMAT_VERSION = 3  # in earlier plans, the last label is the positive one


def resolve_binary_labels(
    plan: Plan, items: Source, source: Source, column: str, probabilities: pa.Array, expected_labels: Sequence[str]
) -> list[str]:
    """Return [negative label, positive label] for `probabilities`, the values of `column` in `source`.

    The labels are `plan.labels`, or else `expected_labels`, the distinct labels of `items`. Raise `EvalsiteError`
    unless there are two, and the positive one is declared or unambiguous.
    """
    class_names = list(items.class_names.get(plan.columns.expected, ()))
    labels = list(plan.labels or expected_labels)
    if not plan.labels and all(label.lower() in DIGITS_BY_TRUTH_VALUE for label in labels):
        labels = ["0", "1"]
    if len(labels) != 2:
        cause = (
            "has one probability per item, which requires exactly two labels, "
            f"but the labels are {format_value_list(labels, 4)}"
        )
        remedy = f"Declare the two labels with {format_option('--labels')}."
        raise EvalsiteError(Problem(cause, remedy, source.file, code="probability_count_mismatch"))
    spelling_sets = [_get_spellings(label, class_names) for label in labels]
    if plan.positive_label:
        is_positive = [bool(_get_spellings(plan.positive_label, ()) & spellings) for spellings in spelling_sets]
        if sum(is_positive) != 1:
            option = format_option("--positive-label", plan.positive_label)
            cause = f"{option} is not one of {format_value_list(class_names or labels)}"
            raise EvalsiteError(
                Problem(cause, "Specify the label exactly as it appears in the items file.", code="invalid_option")
            )
        return labels if is_positive[1] else labels[::-1]
    if any(_is_probability_name(column, spelling) for spelling in spelling_sets[1]):
        return labels
    is_in_column_name = [_contains_any_word(column, spellings) for spellings in spelling_sets]
    digits = [next((digit for digit in "01" if digit in spellings), None) for spellings in spelling_sets]
    is_order_declared = bool(plan.labels) or plan.format_version < _POSITIVE_LABEL_FORMAT_VERSION
    if is_in_column_name != [True, False]:
        if digits == ["0", "1"]:
            return labels
        if is_order_declared and _is_mean_higher_for_label(plan, items, source, probabilities, spelling_sets[1]):
            return labels
    names = class_names if len(class_names) == 2 else labels
    options = " or ".join(format_option("--positive-label", name) for name in names)
    cause = (
        f"the positive label is ambiguous: {quote_value(column)} may be the probability of "
        f"{quote_value(names[0])} or of {quote_value(names[1])}"
    )
    raise EvalsiteError(Problem(cause, f"Specify it: {options}", source.file, code="ambiguous_positive_label"))


def _is_probability_name(column: str, label: str) -> bool:
    """Return whether `column` is only a word for probability followed by `label`, such as `p_spam`."""
    return bool(re.fullmatch(rf"(?i){_PROBABILITY_WORD_PATTERN}[_ ]?{re.escape(label)}", column))


def _contains_any_word(text: str, words: Iterable[str]) -> bool:
    """Return whether `text` has one of `words` between separators, or directly after a word for probability (`p0`)."""
    return any(
        re.search(rf"(?i)(^|[\W_]){_PROBABILITY_WORD_PATTERN}?{re.escape(word)}($|[\W_])", text) for word in words
    )


def _get_spellings(label: str, class_names: Sequence[str]) -> set[str]:
    """Return `label`, its class name or code in `class_names`, and its other spellings if it is a boolean."""
    spellings = {label}
    for code, class_name in enumerate(class_names):
        if label in (str(code), str(class_name)):
            spellings |= {str(code), str(class_name)}
    digits = {_DIGIT_BY_BOOLEAN_TEXT.get(spelling.lower()) for spelling in spellings}
    return spellings | {text for text, digit in _DIGIT_BY_BOOLEAN_TEXT.items() if digit in digits and text != "1.0"}


def _is_mean_higher_for_label(
    plan: Plan, items: Source, source: Source, probabilities: pa.Array, spellings: set[str]
) -> bool:
    """Return whether the mean of `probabilities` is at least as high on items that expect `spellings` as on others."""
    sample_rows = np.arange(0, len(probabilities), len(probabilities) // _MAX_SAMPLE_ROW_COUNT + 1)
    item_rows = pc.index_in(source.columns[plan.columns.id].take(sample_rows), items.columns[plan.columns.id])
    expected = items.columns[plan.columns.expected].take(item_rows.drop_null())
    expected = pc.binary_join(expected, "") if pa.types.is_list(expected.type) else expected
    sample = probabilities.take(sample_rows).filter(item_rows.is_valid())
    is_positive = is_among(pc.utf8_lower(expected), map(str.lower, spellings))
    positive_mean, negative_mean = (pc.mean(sample.filter(mask)).as_py() for mask in (is_positive, ~is_positive))
    return positive_mean is not None and negative_mean is not None and positive_mean >= negative_mean
