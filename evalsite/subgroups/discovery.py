"""The subgroups of every pair: propose on a sample, refine on all rows, set the result aside, and search again."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import OUTCOMES
from evalsite.subgroups.beam_search import MAX_CONDITION_COUNT, propose_rules
from evalsite.subgroups.features import MIN_GROUP_SIZE, Condition, Feature, encode_features
from evalsite.subgroups.masks import ConditionMasks
from evalsite.subgroups.publishing import publish_rules
from evalsite.subgroups.refinement import refine_rule
from evalsite.subgroups.sampling import sample_rows
from evalsite.subgroups.statistics import compute_contrast, count_outcomes
from evalsite.utils.string_arrays import IntegerArray, Mask

_ALPHA = 0.02  # the chance of any false subgroup in a report, shared among the pairs and the lengths of a rule
_MAX_SUBGROUP_COUNT = 5  # for each pair
_MAX_REFINED_COUNT = 3  # proposals in each round
_IGNORED = len(OUTCOMES)  # the outcome code of a row that the search ignores, as of one that a system lacks


def discover_subgroups(items: AlignedItems) -> AlignedItems:
    """Return `items` with the subgroups of each pair, and the columns that their selections need."""
    plan, all_items = items.plan, items.all_items
    if not plan.subgroups or not plan.pairs:
        return items
    is_sampled_by_pair = {pair: sample_rows(all_items, pair) for pair in plan.pairs}
    sample = np.flatnonzero(np.logical_or.reduce(list(is_sampled_by_pair.values())))
    features, masks = encode_features(all_items, sample), ConditionMasks(all_items)
    alpha = _ALPHA / len(plan.pairs) / MAX_CONDITION_COUNT
    rules_by_system = {
        pair.system: _find_rules(
            all_items.get_categorical_column(pair.outcome_column).codes, is_sampled, sample, features, masks, alpha
        )
        for pair, is_sampled in is_sampled_by_pair.items()
    }
    if not any(rules_by_system.values()):
        return items
    return publish_rules(all_items, rules_by_system, masks).get_common_items()


def _find_rules(
    outcomes: IntegerArray,
    is_sampled: Mask,
    sample: IntegerArray,
    features: Sequence[Feature],
    masks: ConditionMasks,
    alpha: float,
) -> list[list[Condition]]:
    """Return the rules for the pair with `outcomes`, the most significant first.

    `features` are encoded on the rows at the indices `sample`, which include those of the pair's `is_sampled`.
    """
    all_outcomes, outcomes = outcomes, outcomes.copy()
    found: list[tuple[list[Condition], Mask]] = []
    for _ in range(_MAX_SUBGROUP_COUNT):
        sample_outcomes = np.where(is_sampled[sample], outcomes[sample], _IGNORED)
        totals, sample_totals = count_outcomes(outcomes), count_outcomes(sample_outcomes)
        if totals[1:3].sum() < MIN_GROUP_SIZE:
            break
        proposals = propose_rules(features, sample_outcomes, totals / np.maximum(sample_totals, 1), alpha)
        refined = (refine_rule(rule, masks, outcomes, alpha) for rule in islice(proposals, _MAX_REFINED_COUNT))
        if not (best := max(filter(None, refined), key=lambda rule: rule.score, default=None)):
            break
        mask = masks.get_mask(best.conditions) & (all_outcomes < _IGNORED)
        if not any(_is_mostly_same(mask, earlier_mask) for _, earlier_mask in found):
            found.append((best.conditions, mask))
        outcomes[mask] = _IGNORED
    remaining_counts = count_outcomes(outcomes)

    def compute_z_score(mask: Mask) -> float:
        """Compare with the items in no subgroup, so that the scores of all rounds have the same reference."""
        counts = count_outcomes(all_outcomes.compress(mask))
        return float(compute_contrast(counts, counts + remaining_counts).z_score)

    return [rule for rule, _ in sorted(found, key=lambda entry: -compute_z_score(entry[1]))]


def _is_mostly_same(first: Mask, second: Mask) -> bool:
    """Return whether more than half of the smaller of two sets of rows is in the other."""
    return bool(2 * np.count_nonzero(first & second) > min(np.count_nonzero(first), np.count_nonzero(second)))
