"""The result of evaluating one bound of a check on one system."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from evalsite.measures.groups import Groups
from evalsite.plan.model import Check, System
from evalsite.utils.string_arrays import IntegerArray, Mask


class CheckStatus(IntEnum):
    """The status of a check in one group. If a group is evaluated twice, the higher value takes precedence."""

    EMPTY = -1  # the group has no items, such as a label that no item expects
    TOO_SMALL = 0  # it has fewer than min_items
    PASSED = 1
    NOT_SIGNIFICANT = 2  # the drop exceeds the bound, but is not significant at alpha
    TOO_SMALL_WITH_DROP = 3  # it has fewer than min_items and the drop exceeds the bound, which may be noise
    UNANSWERED = 4  # the baseline answered none of its items
    FAILED = 5


@dataclass(frozen=True)
class DetectableDrop:
    """The net loss, in items, at which the drop in the group at `group_index` would have been significant."""

    group_index: int
    net_loss: int
    item_count: int


@dataclass(frozen=True)
class CheckResult:
    """The result of one bound of `check` on `system`. Each array has an entry for each of `groups`."""

    check: Check
    bound_key: str  # the bound's key: "min", "max" or "max_drop"
    system: System
    groups: Groups
    statuses: IntegerArray  # CheckStatus values
    severities: IntegerArray  # the excess over the bound or the net loss, in items; it ranks the groups for display
    is_answered_only: Mask  # True where the status comes from only the items that the baseline answered
    baseline: System | None = None  # the baseline, for "max_drop"
    is_never_predicted: Mask | None = None  # True for the labels that fail because `system` never predicts them
    min_detectable_drop: DetectableDrop | None = None  # among the NOT_SIGNIFICANT groups

    @property
    def bound(self) -> float:
        """The value of the bound, as the plan gives it."""
        return self.check.bounds[self.bound_key]

    def get_group_indices(self, status: CheckStatus) -> IntegerArray:
        """Return the indices of the groups that have `status`."""
        return np.flatnonzero(self.statuses == status)
