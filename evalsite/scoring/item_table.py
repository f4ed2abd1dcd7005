"""The assembly of the aligned items: which columns a site publishes, and in which order."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from evalsite.alignment.aligned_sources import AlignedSources
from evalsite.alignment.expected_answers import is_item_column
from evalsite.alignment.images import Images
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import EXPECTED_COLUMN, ID_COLUMN, ColumnValues, describe_column
from evalsite.dataset.schema import Column
from evalsite.dataset.selection import VIEW_STATE_KEYS
from evalsite.errors import Problem, raise_if_problems
from evalsite.plan.model import Check, ResolvedPlan
from evalsite.readers.numbers import convert_to_numbers_if_lossless
from evalsite.scoring.agreement import add_agreement_columns
from evalsite.scoring.scorers import Scores
from evalsite.scoring.statuses import get_paired_outcomes
from evalsite.utils.formatting import quote_value


def build_aligned_items(
    aligned: AlignedSources, scores: Scores, images: Images | None, flag_checks: Sequence[Check]
) -> AlignedItems:
    """Return the table of `aligned` with its `scores` and `images`. Its plan gains the `flag_checks` that apply."""
    checks = (*aligned.plan.checks, *(check for check in flag_checks if aligned.slices or check.each != "slice"))
    checks += _derive_mean_score_checks(checks, scores)
    positive_label = next(filter(None, (predictions.source.positive_label for predictions in aligned.systems)), None)
    plan = ResolvedPlan.from_plan(aligned.plan, labels=scores.labels, checks=checks, positive_label=positive_label)
    columns = [*_iter_scored_columns(aligned, scores), *_iter_shown_columns(aligned, scores)]
    if images and plan.images:
        is_taken = any(column.name == plan.images for column, _ in columns)
        columns.append(describe_column(f"{plan.images}_image" if is_taken else plan.images, "image", images.site_paths))
    _validate_unique_names([column.name for column, _ in columns])
    return add_agreement_columns(AlignedItems.from_columns(plan, columns, aligned.left_out)).get_common_items()


def _derive_mean_score_checks(checks: Sequence[Check], scores: Scores) -> tuple[Check, ...]:
    """Return a check of `mean_score` for each overall `max_drop` in `checks` that names no measure.

    The match fraction misses a drop that does not cross the threshold. Only scores in [0, 1] have the unit of
    `max_drop`, and the mean of binary scores equals the match fraction.
    """
    drop_checks = [check for check in checks if check.max_drop is not None and check.each is None]
    arrays = [columns["score"] for columns in scores.systems if "score" in columns]
    if not drop_checks or not arrays:
        return ()
    values = pa.concat_arrays(arrays).drop_null().to_numpy()
    if ((values < 0) | (values > 1)).any() or np.isin(values, (0, 1)).all():
        return ()
    bounded_systems = {check.system for check in drop_checks if check.measure == "mean_score"}
    return tuple(
        Check(measure="mean_score", max_drop=check.max_drop, min_items=check.min_items, system=check.system)
        for check in drop_checks
        if "measure" not in check.model_fields_set and not bounded_systems & {None, check.system}
    )


def _iter_scored_columns(aligned: AlignedSources, scores: Scores) -> Iterator[tuple[Column, ColumnValues]]:
    plan = aligned.plan
    yield describe_column(ID_COLUMN, "id", aligned.items.columns[plan.columns.id])
    for name, values in aligned.slices.items():
        yield describe_column(name, "slice", values)
    yield describe_column(EXPECTED_COLUMN, "expected", scores.expected)
    columns_by_system = dict(zip(plan.systems, scores.systems, strict=True))
    for system, columns in columns_by_system.items():
        for role, values in columns.items():
            yield describe_column(system.get_column_name(role), role, values, system.name)
        if pair := plan.get_pair(system):
            paired_outcomes = get_paired_outcomes(columns_by_system[pair.reference]["status"], columns["status"])
            yield describe_column(pair.outcome_column, "outcome", paired_outcomes, system.name)


def _iter_shown_columns(aligned: AlignedSources, scores: Scores) -> Iterator[tuple[Column, ColumnValues]]:
    plan, items = aligned.plan, aligned.items
    for name in dict.fromkeys(plan.show):
        is_image_bytes = name == plan.images and items.columns[name].type != pa.string()
        if name in plan.bins:
            yield describe_column(f"{name}_value", "shown", convert_to_numbers_if_lossless(items.columns[name]))
        elif name in (plan.columns.id, plan.columns.expected, *aligned.slices) or is_image_bytes:
            continue
        elif is_item_column(plan, items, aligned.systems, name):
            yield describe_column(name, "shown", convert_to_numbers_if_lossless(items.columns[name]))
        else:
            for predictions, columns in zip(aligned.systems, scores.systems, strict=True):
                is_published = name in ("confidence", "score") and name in columns
                if name in predictions.source.columns and not is_published:
                    system_name, values = (
                        predictions.system.name,
                        convert_to_numbers_if_lossless(predictions.get_column(name)),
                    )
                    yield describe_column(f"{system_name}_{name}", "shown", values, system_name)


def _validate_unique_names(names: list[str]) -> None:
    remedy = "Rename the column that is sliced or shown, or slice by a copy of it; or rename the system (NAME=PATH)."
    duplicates = [name for name, count in Counter([*names, *VIEW_STATE_KEYS]).items() if count > 1]
    causes = (f"two columns of the report would be named {quote_value(name)}" for name in duplicates)
    raise_if_problems([Problem(cause, remedy, code="column_name_conflict") for cause in causes])
