"""Predictions that cannot be labels: too many distinct values, or too few that any item expects."""

from collections.abc import Iterator, Mapping

from evalsite import limits
from evalsite.alignment.aligned_sources import AlignedSources
from evalsite.alignment.predictions import Predictions
from evalsite.errors import Problem
from evalsite.matching.lookalikes import RESPELLING_KINDS, Lookalike, describe_lookalike, find_label_lookalikes
from evalsite.plan.options import format_option
from evalsite.scoring.labels import list_distinct_labels, resolve_labels
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import is_among, sort_naturally
from evalsite.validation.messages import get_lookalike_remedy
from evalsite.validation.policy import get_severity


def find_too_many_labels(aligned: AlignedSources) -> Iterator[Problem]:
    """Yield a problem for the expected column of `aligned`, or else each system's, if it has too many labels."""
    plan = aligned.plan
    remedy = f"If it contains IDs or scores, specify the label column instead. {_suggest_free_text()}"
    columns = [(plan.columns.expected, aligned.items.file, aligned.encoded_expected)]
    columns += [(system.output_column, system.source.file, system.encoded_text) for system in aligned.systems]
    for index, (name, file, encoded) in enumerate(columns):
        if len(encoded.dictionary) <= limits.MAX_LABEL_COUNT:
            continue
        if (count := len(resolve_labels(plan, encoded).dictionary)) > limits.MAX_LABEL_COUNT:
            cause = f"{quote_value(name)} has {count:,} distinct values; the limit is {limits.MAX_LABEL_COUNT:,}"
            yield Problem(cause, remedy, file, code="limit_exceeded")
            if index == 0:
                return


def find_unexpected_labels(aligned: AlignedSources) -> list[Problem]:
    """Return the problems of predicted labels that no item of `aligned` expects, unless the labels are declared."""
    if aligned.plan.labels:
        return []
    expected_labels = sort_naturally(list_distinct_labels(aligned.encoded_expected))
    problems, new_labels, respelt_labels = list[Problem](), set[str](), set[str]()
    for predictions in aligned.systems:
        predicted_labels = set(list_distinct_labels(predictions.encoded_text))
        unexpected_labels = predicted_labels.difference(expected_labels)
        lookalikes = find_label_lookalikes(unexpected_labels, expected_labels)
        problems += describe_lookalike_labels(predictions, lookalikes)
        if predicted_labels and predicted_labels == unexpected_labels and not lookalikes:
            problems.append(_describe_no_expected_label(predictions, sort_naturally(predicted_labels), expected_labels))
        new_labels |= unexpected_labels
        respelt_labels.update(lookalikes)
    if any(get_severity(aligned.plan, problem.code) == "error" for problem in problems):
        return problems
    if len(other_labels := new_labels - respelt_labels) > len(expected_labels):
        cause = (
            f"{len(other_labels):,} predicted labels are never expected, and outnumber the {len(expected_labels):,} "
            f"that are: {format_value_list(sort_naturally(other_labels), 4)}"
        )
        return [Problem(cause, f"{_suggest_free_text()} {_suggest_declaring()}", code="too_many_new_labels")]
    if len(new_labels) + len(expected_labels) > limits.MAX_LABEL_COUNT:
        cause = f"the label count exceeds the limit of {limits.MAX_LABEL_COUNT:,}"
        return [Problem(cause, _suggest_free_text(), code="limit_exceeded")]
    return []


def describe_lookalike_labels(predictions: Predictions, lookalikes: Mapping[str, Lookalike]) -> Iterator[Problem]:
    """Yield the problems of those of `predictions` that are keys of `lookalikes`, by kind."""

    def describe_row(row: int) -> str:
        value = predictions.source.get_cell_text(predictions.output_column, row)
        return f"the prediction {quote_value(value)} {describe_lookalike(lookalikes[value])}"

    for kind in RESPELLING_KINDS:
        if values := [value for value, lookalike in lookalikes.items() if lookalike.kind is kind]:
            mask, remedy = is_among(predictions.text, values), get_lookalike_remedy(kind)
            yield from predictions.describe_rows(mask, describe_row, remedy, code="lookalike_prediction")


def _describe_no_expected_label(predictions: Predictions, predicted: list[str], expected: list[str]) -> Problem:
    cause = f"{quote_value(predictions.system.name)} predicts no expected label: "
    cause += f"got {format_value_list(predicted, 4)}; expected {format_value_list(expected, 4)}"
    if len(predicted) == 1:  # which may be an error message
        option = format_option("--missing-value", predicted[0])
        remedy = f"If that value indicates a failed run, count its answers as missing with {option}."
    else:
        remedy = f"Check {format_option('--predicted-column')}, and that both files use the same label encoding. "
        remedy += _suggest_free_text()
    return Problem(
        cause, f"{remedy} {_suggest_declaring()}", predictions.source.file, code="no_expected_label_predicted"
    )


def _suggest_free_text() -> str:
    return f"If these are free-text answers, use {format_option('--match', 'normalized')}."


def _suggest_declaring() -> str:
    return f"If they are valid labels, declare every label with {format_option('--labels')}."
