"""The three ways to score predictions: against closed labels, against accepted answers, or by given verdicts."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from evalsite.alignment.aligned_sources import AlignedSources
from evalsite.alignment.predictions import Predictions
from evalsite.dataset.columns import NO_YES, CategoricalColumn, ColumnValues
from evalsite.dataset.schema import Role
from evalsite.matching import lookalikes
from evalsite.matching.containment import get_containment_mask
from evalsite.matching.matchers import get_matcher
from evalsite.matching.normalization import (
    AcceptedAnswers,
    get_punctuation_only_mask,
    normalize_text,
    serialize_answers,
)
from evalsite.plan.model import Plan
from evalsite.scoring.labels import has_closed_labels, list_distinct_labels, resolve_labels
from evalsite.scoring.statuses import build_statuses, get_label_statuses, get_score_statuses, mark_absent
from evalsite.scoring.verdicts import get_answer_texts, parse_scores, parse_verdicts
from evalsite.utils.concurrency import map_in_threads
from evalsite.utils.string_arrays import Mask, is_blank, sort_naturally

SystemColumns = dict[Role, ColumnValues]


@dataclass(frozen=True)
class Scores:
    """The columns that scoring adds, for each system in the plan's order."""

    labels: tuple[str, ...] | None  # None unless the labels are closed
    expected: ColumnValues
    systems: list[SystemColumns]


def score_systems(aligned: AlignedSources) -> Scores:
    """Return the status of each prediction of `aligned`, with the columns that describe it."""
    if not get_matcher(aligned.plan).compares_answers:
        columns = map_in_threads(partial(_score_verdicts, aligned.plan), aligned.systems)
        scores = Scores(None, serialize_answers(aligned.expected), columns)
    else:
        scores = _score_labels(aligned) if has_closed_labels(aligned) else _score_free_text(aligned)
    has_absent_rows = aligned.plan.common_items and any(
        predictions.absent_mask.any() for predictions in aligned.systems
    )
    for predictions, system_columns in zip(aligned.systems, scores.systems, strict=True):
        if has_absent_rows:
            system_columns["status"] = mark_absent(system_columns["status"], predictions.absent_mask)
        if (confidence := predictions.confidence) is not None:
            system_columns["confidence"] = confidence
    return scores


def _score_verdicts(plan: Plan, predictions: Predictions) -> SystemColumns:
    answers = get_answer_texts(plan, predictions)
    if plan.threshold is None:
        return {"label": answers, "status": build_statuses(*parse_verdicts(plan, predictions))}
    scores = parse_scores(predictions)
    return {"label": answers, "status": get_score_statuses(scores, plan.threshold), "score": scores}


def _score_labels(aligned: AlignedSources) -> Scores:
    plan = aligned.plan
    encoded = resolve_labels(plan, aligned.encoded_expected)
    known_labels = labels = plan.labels or tuple(sort_naturally(list_distinct_labels(encoded)))
    if not plan.labels:
        predicted_labels = {label for system in aligned.systems for label in list_distinct_labels(system.encoded_text)}
        labels += tuple(sort_naturally(predicted_labels.difference(known_labels)))
    expected = CategoricalColumn.from_text(encoded, labels)

    def score_system(predictions: Predictions) -> SystemColumns:
        predicted = CategoricalColumn.from_text(resolve_labels(plan, predictions.encoded_text), (*labels, ""))
        columns: SystemColumns = {"label": predicted}
        if get_matcher(plan).is_normalizing:
            columns["text"] = predictions.text
        columns["status"] = get_label_statuses(expected, predicted)
        # A declared or expected label is never a near miss of another.
        is_unknown = (predicted.codes >= len(known_labels)) & (predicted.codes != len(labels))
        if is_unknown.any():
            answers = AcceptedAnswers.from_column(normalize_text(pa.array(labels)).take(expected.codes[is_unknown]))
            columns |= _mark_near_misses(answers, normalize_text(predictions.text.filter(is_unknown)), is_unknown)
        return columns

    return Scores(labels, expected, list(map(score_system, aligned.systems)))


def _score_free_text(aligned: AlignedSources) -> Scores:
    answers = AcceptedAnswers.from_column(aligned.expected)
    normalized_answers = answers.transform(normalize_text)

    def score_system(predictions: Predictions) -> SystemColumns:
        text = predictions.text
        normalized_text = normalize_text(text)
        is_match = is_correct = normalized_answers.match(normalized_text) & ~predictions.absent_mask
        if not get_matcher(aligned.plan).is_normalizing:
            is_correct = is_match & answers.match(text)
        is_missing = is_blank(text) & ~is_correct
        is_wrong = ~is_correct & ~is_missing
        wrong_items = normalized_answers.filter_items(is_wrong), normalized_text.filter(is_wrong)
        differs_in_punctuation = np.zeros(len(text), bool)
        differs_in_punctuation[is_wrong] = get_punctuation_only_mask(*wrong_items)
        return {
            "label": text,
            "status": build_statuses(is_correct, is_missing),
            "punctuation": CategoricalColumn.from_codes((differs_in_punctuation & ~is_match).view(np.uint8), NO_YES),
            **_mark_near_misses(*wrong_items, is_wrong),
        }

    return Scores(None, serialize_answers(aligned.expected), map_in_threads(score_system, aligned.systems))


def _mark_near_misses(answers: AcceptedAnswers, text: pa.Array, is_candidate: Mask) -> SystemColumns:
    """Return the columns of near misses that mark any item. `answers` and `text` are the candidates', normalized."""
    lookalike_codes, contains_answer = np.zeros((2, len(is_candidate)), np.uint8)
    lookalike_codes[is_candidate] = lookalikes.classify_lookalikes(answers, text)
    contains_answer[is_candidate] = get_containment_mask(answers, text)
    columns: dict[Role, CategoricalColumn] = {
        "lookalike": CategoricalColumn(lookalike_codes, lookalikes.LOOKALIKE_NAMES),
        "contains_answer": CategoricalColumn(contains_answer, NO_YES),
    }
    return {role: column for role, column in columns.items() if column.codes.any()}
