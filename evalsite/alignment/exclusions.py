"""Exclude items as `plan.ignore_labels` and `plan.common_items` request, and count each exclusion."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite.alignment.predictions import Predictions
from evalsite.dataset.schema import ExclusionCounts
from evalsite.errors import EvalsiteError, Problem, raise_if_problems
from evalsite.matching.lookalikes import describe_lookalike, find_label_lookalikes
from evalsite.matching.matchers import get_matcher
from evalsite.matching.normalization import serialize_answers
from evalsite.plan.model import Plan
from evalsite.plan.options import format_option
from evalsite.readers.source import Source
from evalsite.utils.formatting import format_suggestion, quote_value
from evalsite.utils.string_arrays import Mask, is_among

_MAX_SUGGESTION_CANDIDATES = 2000


def apply_exclusions(
    plan: Plan, items: Source, systems: Sequence[Predictions]
) -> tuple[Source, list[Predictions], ExclusionCounts]:
    """Return `items` and `systems` without the items that `plan` excludes, and the counts of the exclusions.

    Raise `EvalsiteError` if no item remains that all the systems share.
    """
    if not plan.ignore_labels and not plan.common_items:
        return items, list(systems), ExclusionCounts()
    is_ignored = _get_ignored_mask(plan, items)
    is_eligible = is_kept = is_common = ~is_ignored
    absent_counts, unknown_id_count = {}, 0
    if plan.common_items:
        absent_masks = {predictions.system.name: predictions.absent_mask for predictions in systems}
        system_counts = len(systems) - np.sum(list(absent_masks.values()), axis=0)
        is_common = is_eligible & (system_counts == len(systems))
        # Any two systems are compared on all the items that they share.
        is_kept = is_eligible & (system_counts >= min(len(systems), 2))
        for pair in plan.pairs:
            is_only_in_reference = absent_masks[pair.system.name] & ~absent_masks[pair.reference.name]
            if count := int(np.count_nonzero(is_eligible & is_only_in_reference)):
                absent_counts[pair.system.name] = count
        unknown_id_count = sum(
            len(predictions.source.positions) - int(np.count_nonzero(~predictions.absent_mask))
            for predictions in systems
        )
    if not is_common.any():
        remedy = f"Check {format_option('--ignore-label')} and {format_option('--items')}."
        raise EvalsiteError(Problem("all items are excluded", remedy, items.file, code="all_items_excluded"))
    ignored_count, not_common_count = int(np.count_nonzero(is_ignored)), int(np.count_nonzero(is_eligible & ~is_common))
    exclusion_counts = ExclusionCounts(ignored_count, not_common_count, unknown_id_count, absent_counts)
    kept_rows = np.flatnonzero(is_kept)
    return items.take(kept_rows), [predictions.select_items(kept_rows) for predictions in systems], exclusion_counts


def _get_ignored_mask(plan: Plan, items: Source) -> Mask:
    expected, spellings_by_label = _get_ignored_spellings(plan, items)
    return is_among(expected, chain.from_iterable(spellings_by_label.values()))


def _get_ignored_spellings(plan: Plan, items: Source) -> tuple[pa.Array, dict[str, list[str]]]:
    """Return the canonical expected answers, and the canonical text and class codes of each of `plan.ignore_labels`."""
    column, matcher = plan.columns.expected, get_matcher(plan)
    expected = serialize_answers(items.columns.get(column, pa.repeat("", len(items.positions))))
    spellings_by_label = {}
    for label in plan.ignore_labels:
        codes = [str(code) for code, name in enumerate(items.class_names.get(column, ())) if name == label]
        spellings_by_label[label] = [matcher.normalize_value(spelling) for spelling in (label, *codes)]
    return matcher.normalize(expected) if spellings_by_label else expected, spellings_by_label


def find_absent_ignored_labels(plan: Plan, items: Source) -> list[Problem]:
    """Return a problem for each of `plan.ignore_labels` that none of `items` expects.

    Raise `EvalsiteError` instead if one is another spelling of an expected label.
    """
    if not plan.ignore_labels:
        return []
    expected, spellings_by_label = _get_ignored_spellings(plan, items)
    unique_expected = pc.unique(expected)
    absent_labels = [
        label for label, spellings in spellings_by_label.items() if not is_among(unique_expected, spellings).any()
    ]
    expected_labels = [label for label in unique_expected.to_pylist() if label] if absent_labels else []
    remedy = f"Set {format_option('--ignore-label')} to the label as it appears in the items file, or remove it."
    raise_if_problems(
        [
            Problem(
                f"no item expects {quote_value(label)}, which {describe_lookalike(lookalike)}",
                remedy,
                code="invalid_option",
            )
            for label, lookalike in find_label_lookalikes(absent_labels, expected_labels).items()
        ]
    )
    return [
        Problem(
            f"no item expects the ignored label {quote_value(label)}",
            format_suggestion(label, expected_labels[:_MAX_SUGGESTION_CANDIDATES]) + remedy,
            code="unused_option",
        )
        for label in absent_labels
    ]
