"""`evaluate`: converts Python arguments to a plan and its inputs, and runs the pipeline."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from evalsite.api.result import Result
from evalsite.api.tables import (
    ITEMS_PLACEHOLDER,
    ItemsColumn,
    convert_features,
    convert_table,
    drop_unusable_indexes,
    get_predictions_by_system,
    has_same_column,
    is_path,
    is_same_table,
    should_join_by_position,
)
from evalsite.loaders.features import FEATURES_PLACEHOLDER
from evalsite.loaders.requests import get_output_column_name
from evalsite.pipeline import run_evaluation
from evalsite.plan.loading import Inputs, derive_system_names, validate_plan
from evalsite.plan.model import Plan, System
from evalsite.plan.syntax import use_option_syntax
from evalsite.plan.systems import add_items_system, apply_system_options
from evalsite.plan.values import get_name_parts
from evalsite.readers.conversion import convert_to_text

_CELL_VALUE_LIST_KEYS = ("labels", "ignore_labels", "missing_values")  # their entries are compared with cells


def evaluate(
    items: Any,
    systems: Any = None,
    *,
    features: Any = None,
    rename: Mapping[Any, Any] | Sequence[Any] | None = None,
    id_column: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None = None,
    **options: Any,
) -> Result:
    """Join each system's predictions to the items, and score them.

    Args:
        items: The expected labels: a path, a DataFrame, a Series, a mapping from ID to label, a list of records, or a
            list, array or tensor of labels. Lists and arrays are joined by position.
        systems: One system's predictions, in any of those forms or as rows of probabilities; or a mapping from system
            name to predictions, whose first entry is the baseline. If `items` contains the predictions too, a list of
            their column names, or a mapping from system name to column name.
        features: A DataFrame with a row for each item, whose columns are all shown, and so searched for subgroups.
            It is joined by ID, or by position if it has the index of `items` or either is an array.
        rename: A mapping from predicted value to label, or a list of the labels of the codes 0, 1, ...; or a mapping
            from system name to either.
        id_column: The ID column of every table, or a list of columns that form a composite ID; or a mapping from
            system name or file to either.
        **options: The keys of a plan, such as `labels`, `match`, `missing`, `slice_field`, `columns`, `show` and
            `checks`. docs/plan.md describes each.

    Returns:
        A `Result`, which provides the tables and figures, and writes the site.

    Raises:
        EvalsiteError: If an input or an option is invalid. Its `problems` give the causes and remedies.
    """
    with use_option_syntax("python"):
        keys = _convert_option_values(options)
        id_columns = id_column if isinstance(id_column, Mapping) else {}
        if id_column and not id_columns:
            keys["columns"] = {**keys.get("columns", {}), "id": id_column}
        inputs = _build_inputs(items, get_predictions_by_system(items, systems), keys, id_columns)
        if features is not None:
            inputs = _add_features(inputs, features, convert_table(items, ITEMS_PLACEHOLDER))
        return Result(run_evaluation(apply_system_options(inputs, id_columns, _flatten_renames(rename))))


def _convert_option_values(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return `options` as plan keys, with arrays and NumPy scalars converted in the same way as cells."""
    keys = dict(options)
    for key in _CELL_VALUE_LIST_KEYS:
        if is_list_like(keys.get(key)):
            keys[key] = list(map(convert_to_text, keys[key]))
    if isinstance(keys.get("where"), Mapping):
        keys["where"] = {
            name: list(map(convert_to_text, values if is_list_like(values) else [values]))
            for name, values in keys["where"].items()
        }
    if isinstance(keys.get("threshold"), np.floating):  # parsed from its decimal digits, as the scores are
        keys["threshold"] = float(str(keys["threshold"]))
    if isinstance(keys.get("positive_label"), np.generic):
        keys["positive_label"] = convert_to_text(keys["positive_label"])
    return keys


def _build_inputs(
    items: Any, predictions_by_system: Mapping[Any, Any], keys: dict[str, Any], id_columns: Mapping[str, Any]
) -> Inputs:
    """Return the inputs whose plan has `keys`, and refers to each in-memory table by a placeholder path."""
    shared_id_columns = get_name_parts(validate_plan(keys).columns.id)
    tables = {ITEMS_PLACEHOLDER: convert_table(items, ITEMS_PLACEHOLDER)}
    placeholders_by_system = {}
    for number, (name, data) in enumerate(predictions_by_system.items(), 1):
        if data is None or isinstance(data, ItemsColumn):
            continue
        if is_same_table(data, items):
            placeholders_by_system[name] = ITEMS_PLACEHOLDER
        else:
            placeholder = placeholders_by_system[name] = f"<{str(name).replace('/', ' ')}, system {number}>"
            tables[placeholder] = convert_table(data, placeholder)
    all_id_columns = [*shared_id_columns, *pd.Series(id_columns, dtype=object).explode()]
    if "join" not in keys and should_join_by_position(list(tables.values()), all_id_columns):
        keys = keys | {"join": "position"}
        tables = drop_unusable_indexes(tables, shared_id_columns)
    paths = {placeholder: os.fspath(data) if is_path(data) else placeholder for placeholder, data in tables.items()}
    systems = [
        {"name": name, "predictions": paths[placeholders_by_system[name]]}
        if name in placeholders_by_system
        else {"name": name, "column": data}
        for name, data in predictions_by_system.items()
    ]
    plan = validate_plan(keys | {"items": paths[ITEMS_PLACEHOLDER], "systems": systems})
    objects = {placeholder: data for placeholder, data in tables.items() if not is_path(data)}
    own_column = get_output_column_name(plan, System(name="items"))
    # A table in memory may be a copy of one of several systems, which would then be compared with itself.
    first, *others = predictions_by_system.values()
    is_items_only = bool(others and objects) or (
        isinstance(first, pd.Series) and has_same_column(first, items, own_column)
    )
    return Inputs(plan, objects=objects, result_file_plan=None if is_items_only else _build_result_file_plan(plan))


def _add_features(inputs: Inputs, features: Any, items: Any) -> Inputs:
    """Return `inputs` with the table `features`, and with its columns among those that the plans show."""
    table = convert_features(features, items, inputs.plan.columns.id)
    show = validate_plan({"show": [*inputs.plan.show, *table.frame.columns]}).show
    return replace(
        inputs,
        plan=inputs.plan.model_copy(update={"show": show}),
        result_file_plan=inputs.result_file_plan and inputs.result_file_plan.model_copy(update={"show": show}),
        objects={**inputs.objects, FEATURES_PLACEHOLDER: table},
    )


def _build_result_file_plan(plan: Plan) -> Plan | None:
    """Return the plan for items that contain predictions too, or None if `plan` already has them as a system."""
    if any(system.predictions in (None, plan.items) for system in plan.systems):
        return None
    name = "items" if plan.items == ITEMS_PLACEHOLDER else derive_system_names([Path(plan.items)])[0]
    return add_items_system(plan, name, None, plan.systems)


def _flatten_renames(rename: Any, prefix: str = "") -> dict[str, str]:
    """Return the new label by OLD or SYSTEM:OLD, which is the form that --rename gives."""
    renames: dict[str, str] = {}
    for old_value, new_value in pd.Series(rename, dtype=object).items():
        key = prefix + convert_to_text(old_value)
        renames |= (
            _flatten_renames(new_value, f"{key}:") if is_list_like(new_value) else {key: convert_to_text(new_value)}
        )
    return renames
