"""Problems of the expected labels, and of the labels that the plan declares."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from evalsite.alignment.aligned_sources import AlignedSources
from evalsite.errors import MAX_REPORTED_PROBLEMS, Problem
from evalsite.loaders.sources import Sources
from evalsite.matching.lookalikes import RESPELLING_KINDS, LookalikeKind, describe_lookalike, find_label_lookalikes
from evalsite.matching.matchers import get_matcher
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.scoring.labels import list_distinct_labels, resolve_labels
from evalsite.scoring.scorers import Scores
from evalsite.utils.formatting import format_value_list, quote_value
from evalsite.utils.string_arrays import get_byte_lengths, is_among, is_blank
from evalsite.validation.messages import describe_unknown_label

_STRAY_PUNCTUATION = r"""^["']+|[.,;:!"']+$"""
# Expected labels are typed by hand, so they can have one more kind of typo than predictions.
_TYPO_KINDS = (
    *RESPELLING_KINDS,
    LookalikeKind("stray", "punctuation", "", _STRAY_PUNCTUATION, lambda value: re.sub(_STRAY_PUNCTUATION, "", value)),
)
_MIN_CONFUSED_ITEM_COUNT = 3


def find_equivalent_declared_labels(sources: Sources) -> Iterator[Problem]:
    """Yield a problem for each set of declared labels that the plan's matcher cannot distinguish."""
    matcher, spellings = get_matcher(sources.plan), defaultdict(list)
    for label in sources.plan.labels or ():
        spellings[matcher.normalize_value(label)].append(label)
    remedy = f"Use {format_option('--match', 'exact')}, or keep one of these labels."
    for labels in spellings.values():
        if len(labels) > 1:
            yield Problem(
                f"the labels {format_value_list(labels)} are equal when normalized", remedy, code="equivalent_labels"
            )


def find_no_items(sources: Sources) -> Iterator[Problem]:
    """Yield a problem if the items file of `sources` has no rows."""
    if len(sources.items.positions) == 0:
        yield Problem("has no items", "Add a row for each item below the header.", sources.items.file, code="no_items")


def find_unlabelled_items(aligned: AlignedSources) -> list[Problem]:
    """Return the problems of the items of `aligned` that have no expected label, or several beside declared labels."""
    plan, items, expected = aligned.plan, aligned.items, aligned.expected

    def describe_items(predicate: str) -> Callable[[int], str]:
        return lambda row: f"{aligned.describe_item(items, row)} {predicate}"

    cause = describe_items("has no expected label")
    problems = items.describe_rows(
        is_blank(expected), cause, "Set its expected label, or delete the row.", code="missing_expected_label"
    )
    if not pa.types.is_list(expected.type):
        for value in plan.missing_values:
            cause = describe_items(f"expects {quote_value(value)}, which is declared a missing value")
            remedy = f"Set its expected label, or exclude such items with {format_option('--ignore-label', value)}"
            problems += items.describe_rows(is_among(expected, [value]), cause, remedy, code="missing_expected_label")
    elif plan.labels:
        cause = describe_items("accepts several answers")
        remedy = f"Declared labels allow one per item. Remove {format_option('--labels')} to accept several answers."
        problems += items.describe_rows(get_byte_lengths(expected) > 1, cause, remedy, code="several_expected_labels")
    return problems


def find_undeclared_labels(aligned: AlignedSources) -> list[Problem]:
    """Return the problems of the items of `aligned` that expect a label which the plan's `labels` lack."""
    if not (labels := aligned.plan.labels):
        return []
    expected = resolve_labels(aligned.plan, aligned.encoded_expected)
    if not (undeclared := set(list_distinct_labels(expected)).difference(labels)):
        return []

    def describe_row(row: int) -> str:
        label = describe_unknown_label(expected[row].as_py(), labels)
        return f"{aligned.describe_item(aligned.items, row)} expects {label}"

    remedy = (
        "Correct it."
        if find_label_lookalikes(undeclared, labels)
        else f"Correct it, or add it to {format_option('--labels')}."
    )
    if all(map(str.isdecimal, undeclared)) and not any(map(str.isdecimal, labels)):
        remedy += f" Class codes start at 0: the declared labels name the codes 0 to {len(labels) - 1}."
    return aligned.items.describe_rows(is_among(expected, undeclared), describe_row, remedy, code="undeclared_label")


def find_mistyped_labels(aligned: AlignedSources, scores: Scores) -> list[Problem]:
    """Return the problems of expected labels that no system predicts, and that respell a label which one does.

    Two labels that respell each other are distinct if both are in use.
    """
    if aligned.plan.labels or not scores.labels:
        return []
    labels, expected = scores.labels, scores.expected
    predicted = [columns["label"] for columns in scores.systems]
    item_counts = np.bincount(expected.codes, minlength=len(labels))
    predicted_counts = np.sum(
        [np.bincount(column.codes, minlength=len(labels))[: len(labels)] for column in predicted], axis=0
    )
    unused_labels = [labels[code] for code in np.flatnonzero(predicted_counts == 0)]
    used_labels = [labels[code] for code in np.argsort(-item_counts, kind="stable") if predicted_counts[code]]
    typos = {}
    for label, lookalike in find_label_lookalikes(unused_labels, used_labels, _TYPO_KINDS).items():
        code, other_code = expected.index_by_value[label], expected.index_by_value[lookalike.value]
        confused_count = max(
            np.count_nonzero(column.codes[expected.codes == code] == other_code) for column in predicted
        )
        is_mostly_confused = confused_count >= _MIN_CONFUSED_ITEM_COUNT and confused_count > item_counts[code] / 2
        if item_counts[code] <= item_counts[other_code] / 2 or is_mostly_confused:
            typos[label] = lookalike
    if not typos:
        return []

    def describe_row(row: int) -> str:
        label, item = labels[expected.codes[row]], aligned.describe_item(aligned.items, row)
        return (
            f"{item} expects {quote_value(label)}, which {describe_lookalike(typos[label])}, "
            "and which no system predicts"
        )

    remedy = f"Correct it. If the labels are distinct, allow both with {format_option('--lookalikes', 'incorrect')}."
    return aligned.items.describe_rows(
        expected.get_membership_mask(list(typos)), describe_row, remedy, code="lookalike_label"
    )


def find_unknown_label_names(plan: Plan) -> Iterator[Problem]:
    """Yield a problem for each key of `plan.label_names` that is not a label."""
    labels = plan.labels or ()
    for label in sorted(set(plan.label_names).difference(labels))[:MAX_REPORTED_PROBLEMS]:
        cause = f"label_names has {describe_unknown_label(label, labels)}"
        yield Problem(cause, "Correct it, or declare it in labels.", code="undeclared_label")
