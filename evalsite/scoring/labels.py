"""Closed labels: whether an evaluation has them, and which label a text stands for."""

import pyarrow as pa
import pyarrow.compute as pc

from evalsite.alignment.aligned_sources import AlignedSources
from evalsite.matching.matchers import get_matcher
from evalsite.plan.model import Plan


def has_closed_labels(aligned: AlignedSources) -> bool:
    """Return whether each item of `aligned` expects one of a fixed set of labels, rather than free text."""
    matcher = get_matcher(aligned.plan)
    is_free_text = pa.types.is_list(aligned.expected.type) or (matcher.is_normalizing and not aligned.plan.labels)
    return matcher.compares_answers and not is_free_text


def list_distinct_labels(encoded: pa.DictionaryArray) -> list[str]:
    """Return the values of `encoded` that are not blank."""
    return [value for value in encoded.dictionary.to_pylist() if value]


def resolve_labels(plan: Plan, encoded: pa.DictionaryArray) -> pa.DictionaryArray:
    """Return `encoded` with each text that matches one of `plan.labels` replaced by that label."""
    matcher = get_matcher(plan)
    if not matcher.is_normalizing:
        return encoded
    labels = pa.array(plan.labels, pa.string())
    indices = pc.index_in(matcher.normalize(encoded.dictionary), matcher.normalize(labels))
    return pc.coalesce(labels.take(indices), encoded.dictionary).dictionary_encode().take(encoded.indices)
