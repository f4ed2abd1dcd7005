"""The rules that the plan's `match` names."""

from dataclasses import dataclass

import pyarrow as pa

from evalsite.matching.normalization import normalize_text, normalize_value
from evalsite.plan.model import Plan


@dataclass(frozen=True)
class Matcher:
    """How a prediction is compared with the expected answer, if it is."""

    compares_answers: bool  # False if the inputs hold the verdicts or scores
    is_normalizing: bool = False

    def normalize(self, text: pa.Array) -> pa.Array:
        """Return `text` in the form in which two answers are compared."""
        return normalize_text(text) if self.is_normalizing else text

    def normalize_value(self, value: str) -> str:
        """Return `value` in the form in which two answers are compared."""
        return normalize_value(value) if self.is_normalizing else value


_MATCHERS = {"exact": Matcher(True), "normalized": Matcher(True, is_normalizing=True), "given": Matcher(False)}


def get_matcher(plan: Plan) -> Matcher:
    """Return the matcher that `plan.match` names."""
    return _MATCHERS[plan.match]
