"""A beam search over conjunctions of conditions, on the sampled rows. It only proposes; `refinement` decides."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evalsite.dataset.columns import OUTCOMES
from evalsite.subgroups.features import MIN_GROUP_SIZE, Condition, Feature
from evalsite.subgroups.statistics import Counts, compute_contrast, count_outcomes, get_critical_z_score
from evalsite.utils.string_arrays import IntegerArray

MAX_CONDITION_COUNT = 3
_BEAM_WIDTH = 12
_MAX_CHILDREN_PER_FEATURE = 4  # so that thousands of words cannot fill the beam
_MIN_RELATIVE_SCORE = 0.7  # of a proposal that exact bounds could still make the best


class _Node(NamedTuple):
    """A conjunction of the candidates in `steps`."""

    steps: tuple[tuple[Feature, int], ...]
    parent_rows: IntegerArray  # those that meet all steps but the last
    score: float = 0
    z_score: float = 0


def propose_rules(
    features: Sequence[Feature], outcomes: IntegerArray, weights: Counts, alpha: float
) -> Iterator[list[Condition]]:
    """Yield the best conjunctions that are significant at the level `alpha` on the sample, the best fit first.

    `outcomes` has each sampled row's code, which is beyond OUTCOMES for a row to ignore. A row with the outcome at
    index i stands for `weights[i]` items.
    """
    rows = np.flatnonzero(outcomes < len(OUTCOMES))
    totals = count_outcomes(outcomes) * weights
    beam, nodes = [_Node((), rows)], list[_Node]()
    for _ in range(MAX_CONDITION_COUNT):
        children = (child for node in beam for child in _expand_node(node, features, outcomes, weights, totals))
        distinct_children = {frozenset(child.steps): child for child in children}.values()
        ranked = sorted(distinct_children, key=lambda child: -child.score)
        beam, nodes = ranked[:_BEAM_WIDTH], nodes + ranked
    sampling_error = math.sqrt(weights[1:3].max())  # of the lost and gained counts
    proposed: list[_Node] = []
    for node in sorted(nodes, key=lambda node: -node.score):
        if proposed and node.score < _MIN_RELATIVE_SCORE * proposed[0].score:
            return
        is_extension = any(set(node.steps) > set(earlier.steps) for earlier in proposed)
        critical_z_score = get_critical_z_score(alpha, _count_log_tests(node.steps, features))
        if node.z_score >= sampling_error * critical_z_score and not is_extension:
            proposed.append(node)
            yield [
                condition
                for feature, candidate in node.steps
                for condition in feature.get_conditions(candidate, _count_log_tests([(feature, 0)], features))
            ]


def _count_log_tests(steps: Sequence[tuple[Feature, int]], features: Sequence[Feature]) -> float:
    """Return the logarithm of the number of conjunctions like `steps`. Each feature has an equal share of the level."""
    log_counts = (math.log(len(features)) + feature.log_candidate_count for feature, _ in steps)
    return sum(log_counts) - math.log(math.factorial(len(steps)))


def _expand_node(
    node: _Node, features: Sequence[Feature], outcomes: IntegerArray, weights: Counts, totals: Counts
) -> Iterator[_Node]:
    """Yield the best conjunctions of `node` and one more candidate, for each of `features`."""
    used_features = {feature for feature, _ in node.steps if feature.kind in ("value", "range")}
    if not (features_left := [feature for feature in features if feature not in used_features]):
        return
    rows = node.steps[-1][0].filter_rows(node.parent_rows, node.steps[-1][1]) if node.steps else node.parent_rows
    row_outcomes = outcomes[rows].astype(np.intp)
    # All features are scored in one call, whose overhead would otherwise dominate a small search.
    counts_by_feature = [feature.count_candidates(rows, row_outcomes) for feature in features_left]
    counts = np.concatenate(counts_by_feature, axis=1)
    sizes = counts.sum(axis=0)
    valid_indices = np.flatnonzero((sizes >= MIN_GROUP_SIZE) & (sizes < len(rows)))
    z_scores, fits = compute_contrast(counts[:, valid_indices] * weights[:, np.newaxis], totals)
    starts = np.cumsum([0, *(feature_counts.shape[1] for feature_counts in counts_by_feature)])
    boundaries = np.searchsorted(valid_indices, starts).tolist()
    for feature, start, low, high in zip(features_left, starts.tolist(), boundaries, boundaries[1:], strict=False):
        penalty = _count_log_tests([*node.steps, (feature, 0)], features)
        child_count = 1 if feature.kind == "range" else _MAX_CHILDREN_PER_FEATURE  # the next ranges overlap the best
        for index in (low + np.argsort(-fits[low:high], kind="stable")[:child_count]).tolist():
            step = (feature, int(valid_indices[index]) - start)
            yield _Node((*node.steps, step), rows, float(fits[index]) - penalty, float(z_scores[index]))
