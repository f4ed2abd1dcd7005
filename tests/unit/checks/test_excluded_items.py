"""A bound on a system's own value, when `common_items` excludes some of that system's rows."""

import pytest
from helpers import evaluate_labels

EXPECTED = ["red", "green", "blue"] * 10
WRONG_ON_LAST_THIRD = EXPECTED[:20] + EXPECTED[:10]


@pytest.mark.parametrize(
    ("candidate", "check", "status"),
    [
        (WRONG_ON_LAST_THIRD, {"min": 0.8}, "inconclusive"),
        (WRONG_ON_LAST_THIRD, {"measure": "recall", "min": 0.8}, "inconclusive"),
        (WRONG_ON_LAST_THIRD, {"measure": "macro_f1", "min": 0.8}, "inconclusive"),
        (WRONG_ON_LAST_THIRD, {"min": 0.6}, "passed"),
        (WRONG_ON_LAST_THIRD, {"max_drop": 0}, "passed"),
        (WRONG_ON_LAST_THIRD, {"measure": "baseline_only", "max": 0}, "passed"),
        (WRONG_ON_LAST_THIRD, {"min": 1, "system": "baseline"}, "passed"),
        (EXPECTED, {"min": 1}, "passed"),
        (EXPECTED[:25], {"min": 1}, "passed"),
        (["red"] * 30, {"min": 0.8}, "failed"),
    ],
)
def test_bound_must_also_be_satisfied_on_all_rows_of_the_system(candidate, check, status):
    systems = EXPECTED[:20], candidate, EXPECTED[: len(candidate)]
    result = evaluate_labels(EXPECTED, *systems, common_items=True, checks=[check])
    assert result.check_status == status
    assert ("A bound is violated by candidate" in str(result)) == (status == "inconclusive")
