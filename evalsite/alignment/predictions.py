"""A view of one system's table in the order of the items."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from evalsite.errors import Problem
from evalsite.plan.model import System
from evalsite.readers.source import Source
from evalsite.utils.string_arrays import IntegerArray, Mask, to_numpy_mask


@dataclass(frozen=True)
class Predictions:
    """One system's table, joined to the items. Each array that it returns has one value for each item."""

    system: System
    source: Source
    output_column: str  # the name of the column of predicted labels, answers or verdicts
    source_rows: pa.Array | None  # each item's row in `source`, or null; None if `source` has exactly the items' rows

    def align_values(self, values: pa.Array) -> pa.Array:
        """Return `values`, one for each row of `source`, in item order. An absent item gets "" for text, else null."""
        if self.source_rows is None:
            return values
        return (
            values.take(self.source_rows).fill_null("") if values.type == pa.string() else values.take(self.source_rows)
        )

    def get_column(self, name: str) -> pa.Array:
        """Return the column `name` of `source` in item order."""
        return self.align_values(self.source.columns[name])

    @property
    def confidence(self) -> pa.Array | None:
        """The confidence of each prediction, or None if the system has no confidences."""
        confidences = self.source.confidences.get(self.output_column)
        return None if confidences is None else self.align_values(confidences)

    def select_items(self, item_indices: IntegerArray) -> "Predictions":
        """Return the predictions for only the items at `item_indices`."""
        return replace(
            self,
            source_rows=pa.array(item_indices) if self.source_rows is None else self.source_rows.take(item_indices),
        )

    @cached_property
    def text(self) -> pa.Array:
        """The predicted label, answer or verdict of each item."""
        return self.get_column(self.output_column)

    @cached_property
    def encoded_text(self) -> pa.DictionaryArray:
        """`text` as a dictionary array. It is cached because several validators inspect the distinct labels."""
        return self.text.dictionary_encode()

    @property
    def absent_mask(self) -> Mask:
        """True for each item that has no row in `source`."""
        return np.zeros(len(self.text), bool) if self.source_rows is None else to_numpy_mask(self.source_rows.is_null())

    def describe_rows(self, item_mask: Mask, cause: Callable[[int], str], remedy: str, *, code: str) -> list[Problem]:
        """Return the problems of the items in `item_mask` that have a row in `source`.

        `cause` receives the index of that row, and returns the problem's cause.
        """
        if not item_mask.any():
            return []
        row_mask = item_mask
        if self.source_rows is not None:
            row_mask = np.zeros(len(self.source.positions), bool)
            row_mask[self.source_rows.filter(item_mask).drop_null().to_numpy()] = True
        return self.source.describe_rows(row_mask, cause, remedy, code=code)
