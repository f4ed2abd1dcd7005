"""The text that the explorer displays for each column and for its values."""

from typing import Any

from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import NO_YES, NOT_COMPARED, OUTCOMES
from evalsite.dataset.schema import Column
from evalsite.matching.lookalikes import LOOKALIKE_KINDS
from evalsite.report import wording

# Each is keyed by the column's role.
_ITEM_COLUMN_TITLES = {
    "id": "item ID",
    "agreement": "the number of systems correct",
    "shared": "the same wrong answer from all",
    "common": "a row from every system",
}
_SYSTEM_COLUMN_TITLES = {
    "label": "prediction",
    "text": "text as given",
    "punctuation": "near miss",
    "contains_answer": "longer answer",
    "in_subgroup": "in a subgroup",
}
_NEAR_MISS_VALUE_TITLES = {
    "contains_answer": {NO_YES[1]: "contains an accepted answer"},
    "punctuation": {NO_YES[1]: "only in punctuation"},
    "lookalike": {kind.name: f"only by {kind.description}" for kind in LOOKALIKE_KINDS},
}


def describe_column(items: AlignedItems, column: Column) -> dict[str, Any]:
    """Return the display metadata of `column` in `items`: its `title`, its system, and the `wording` of its values."""
    plan = items.plan
    system = next((system for system in plan.systems if system.name == column.system), None)
    if column.role == "derived":
        return {"title": "{} (as {})".format(*column.derivation)}
    if not system:
        noun = "label" if items.labels else "answer"
        return {"title": (_ITEM_COLUMN_TITLES | {"expected": f"expected {noun}"}).get(column.role, column.name)}
    short_title = _SYSTEM_COLUMN_TITLES.get(column.role, column.name.removeprefix(f"{system.name}_"))
    entry: dict[str, Any] = {"system": system.name, "part": short_title, "title": f"{system.title}: {short_title}"}
    if column.role == "outcome" and (pair := plan.get_pair(system)):
        entry["title"] = f"paired outcome of {system.title}" if len(plan.pairs) > 1 else "paired outcome"
        entry["reference"] = pair.reference.name
        entry["wording"] = {outcome: wording.get_outcome_name(plan, pair, outcome) for outcome in OUTCOMES}
        entry["wording"][NOT_COMPARED] = "Not compared"
    if column.role in _NEAR_MISS_VALUE_TITLES:
        entry["wording"] = _NEAR_MISS_VALUE_TITLES[column.role]
    return entry
