"""`Result`, the return value of `evaluate`."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
from pandas.api.types import is_list_like

from evalsite.analysis import confusion
from evalsite.api.display import format_result_html, format_result_text
from evalsite.artifacts import tables
from evalsite.checks.evaluation import OverallCheckStatus, run_checks
from evalsite.dataset.columns import EXPECTED_COLUMN
from evalsite.dataset.selection import Selection
from evalsite.errors import EvalsiteError, Problem
from evalsite.measures import results
from evalsite.pipeline import Evaluation
from evalsite.plan.options import format_option
from evalsite.plan.syntax import use_option_syntax
from evalsite.plotting.worker import PlotWorker
from evalsite.readers.conversion import convert_to_text
from evalsite.rendering import open_site, render_site
from evalsite.report.blocks import to_plain_text
from evalsite.report.compose import Report, compose_report
from evalsite.report.sections.subgroups import describe_rule
from evalsite.site.build import build_site
from evalsite.utils.formatting import format_suggestion, quote_value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUBGROUPS_HEADER = ("system", "rule", "item_count", "gained_count", "lost_count", "link", "selection")


class Result:
    """The tables, figures and rows of an evaluation. `evaluate` returns one.

    The tables are those of a site's `artifacts` directory. An undefined ratio is None in `summary` and `pd.NA` in a
    table. A notebook displays the summary, the checks and the results by label; `print` gives the same as text.

    Attributes:
        notes: Messages for the caller, such as which labels were inferred and which columns are not published.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._items = evaluation, evaluation.items
        self.notes = evaluation.notes

    @property
    def signature(self) -> str:
        """The one-line signature that identifies the evaluation."""
        return self._items.signature

    @cached_property
    @use_option_syntax("python")
    def _report(self) -> Report:
        return compose_report(self._evaluation)

    @property
    @use_option_syntax("python")
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return tables.build_summary_data(self._items)

    @property
    def aligned_items(self) -> pd.DataFrame:
        """A row for each item, with its expected label and each system's prediction and status."""
        return self.rows()

    @property
    def per_label_results(self) -> pd.DataFrame:
        """The counts and ratios of each system for each label."""
        measures = results.get_stored_measures(self._items, "label")
        ratio_dtypes = {key: "Float64" for key, measure in measures.items() if not measure.formula.is_count}
        return _build_frame(tables.get_label_header(self._items), tables.iter_label_records(self._items)).astype(
            ratio_dtypes
        )

    @property
    def slice_results(self) -> pd.DataFrame:
        """The counts and ratios of each system for each slice."""
        return _build_frame(tables.get_slice_header(self._items), tables.iter_slice_records(self._items))

    @property
    def subgroups(self) -> pd.DataFrame:
        """A row for each subgroup of each compared system, the most significant first.

        Its `rule` is in words, and `rows` takes its `selection`.
        """
        items = self._items
        records = (
            {
                "system": pair.system.name,
                "rule": to_plain_text(describe_rule(items, selection)),
                **record,
                "selection": dict((items.get_pair_items(pair).subset_selection & selection).terms),
            }
            for pair in items.plan.pairs
            for selection, record in zip(
                items.subgroups.get(pair.system.name, ()), tables.iter_subgroup_records(items, pair), strict=True
            )
        )
        return _build_frame(_SUBGROUPS_HEADER, records)

    @property
    def paired_counts(self) -> pd.DataFrame:
        """The count of each paired outcome, for each system and its reference."""
        return _build_frame(tables.PAIRED_COUNTS_HEADER, tables.iter_paired_count_records(self._items))

    @property
    def pairwise_counts(self) -> pd.DataFrame:
        """The paired counts for every two systems."""
        return _build_frame(tables.PAIRWISE_HEADER, results.iter_pairwise_counts(self._items))

    @property
    def paired_comparison(self) -> pd.DataFrame:
        """The paired outcome of each item, for each system and its reference."""
        frames = [
            _convert_to_frame(pa.table(columns, tables.PAIRED_ITEMS_HEADER))
            for columns in tables.build_paired_item_columns(self._items)
        ]
        if not frames:
            return _build_frame(tables.PAIRED_ITEMS_HEADER, [])
        return pd.concat(frames).sort_index(kind="stable", ignore_index=True)

    def confusion(self, system: str) -> pd.DataFrame:
        """Return a confusion matrix, with a row for each expected label and a column for each predicted one.

        Args:
            system: The name of the system.

        Raises:
            EvalsiteError: If `system` is unknown, or the evaluation has no labels.
        """
        items = self._items
        systems_by_name = {entry.name: entry for entry in items.plan.systems}
        if system not in systems_by_name:
            cause = f"unknown system {quote_value(system)}"
            raise EvalsiteError(Problem(cause, format_suggestion(system, systems_by_name, 0), code="unknown_system"))
        if not items.labels:
            raise EvalsiteError(
                Problem("a confusion matrix requires labels, and this evaluation has none", code="labels_required")
            )
        columns = confusion.get_confusion_column_names(items, systems_by_name[system])
        counts = confusion.compute_confusion_matrix(items, systems_by_name[system])
        return pd.DataFrame(counts, pd.Index(items.labels, name=EXPECTED_COLUMN), columns)

    @use_option_syntax("python")
    def rows(self, selection: Mapping[str, Any] | None = None, /, **columns: Any) -> pd.DataFrame:
        """Return the rows of `aligned_items` that meet every condition.

        Args:
            selection: A mapping from column name to the required value, or to a list of accepted values.
            **columns: More conditions of the same form, for names that are Python identifiers.

        Raises:
            EvalsiteError: If a condition names an unknown column or an invalid value.
        """
        conditions = {**(selection or {}), **columns}
        row_filter = Selection.from_terms(
            {name: self._format_cell_values(name, value) for name, value in conditions.items()}
        )
        table = self._items.all_items
        table.validate_selection(row_filter, "the selection")
        return _convert_to_frame(pa.table(table.arrays).filter(table.get_mask(row_filter)))

    def _format_cell_values(self, column_name: str, values: Any) -> Iterable[str]:
        """Return `values`, a scalar or a list, as the text by which a selection matches cells of `column_name`."""
        is_number = any(column.name == column_name and column.kind == "number" for column in self._items.schema)
        texts = map(convert_to_text, values if is_list_like(values) else [values])
        return (text.removesuffix(".0") if is_number else text for text in texts)

    @property
    def figures(self) -> dict[str, "Figure"]:
        """The report's Matplotlib figures by name. Each access draws new ones, which pyplot does not manage."""
        from evalsite.plotting.drawing import create_figure

        return {chart.name: create_figure(chart) for chart in self._report.charts}

    @property
    def passed(self) -> bool:
        """Whether `check_status` is "passed", so that `evalsite check` would exit with status 0."""
        return self.check_status == "passed"

    @cached_property
    @use_option_syntax("python")
    def check_status(self) -> OverallCheckStatus:
        """The status of the checks: "passed", "failed" or "inconclusive". Raises `EvalsiteError` if there are none."""
        if not self._items.plan.checks:
            remedy = f"Define at least one, as in {format_option('--min-match', 0.8)}."
            raise EvalsiteError(Problem("no checks are defined", remedy, code="no_checks"))
        return run_checks(self._items).status

    def build(self, folder: str | os.PathLike[str]) -> Path:
        """Write the site without index.html and the PDF, and return its directory.

        Args:
            folder: The output directory.

        Raises:
            EvalsiteError: If a check is invalid, or the output cannot be written.
        """
        with use_option_syntax("python"), PlotWorker() as plot_worker:
            build_site(self._evaluation, Path(folder), plot_worker)
        return Path(folder)

    def render(self, folder: str | os.PathLike[str], pdf: bool = False, open: bool = False) -> Path:
        """Write the whole site, and return its directory. Warnings are issued through `warnings.warn`.

        Args:
            folder: The output directory.
            pdf: Whether to write report.pdf too, which requires Quarto.
            open: Whether to open the report in the default browser.

        Raises:
            EvalsiteError: If a check is invalid, Quarto is missing or fails, or the output cannot be written.
        """
        with use_option_syntax("python"), PlotWorker() as plot_worker:
            messages = render_site(self._evaluation, Path(folder), plot_worker, pdf)
        for message in messages + (open_site(Path(folder)) if open else []):
            warnings.warn(message, stacklevel=2)
        return Path(folder)

    @use_option_syntax("python")
    def _repr_html_(self) -> str:
        return format_result_html(self._report)

    @use_option_syntax("python")
    def __str__(self) -> str:
        return format_result_text(self._report)

    def __repr__(self) -> str:
        totals = {
            system.name: results.compute_totals(self._items, system, "system") for system in self._items.plan.systems
        }
        correct_counts = (f"{name}: {total['correct_count']:,}" for name, total in totals.items())
        return f"<evalsite.Result, correct of {len(self._items):,} items: {', '.join(correct_counts)}>"


def _build_frame(column_names: Sequence[str], records: Iterable[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(list(records), columns=list(column_names))


def _convert_to_frame(table: pa.Table) -> pd.DataFrame:
    """Convert `table` to a DataFrame, with dictionary-encoded columns as strings instead of categoricals."""
    types = {field.name: pa.string() if pa.types.is_dictionary(field.type) else field.type for field in table.schema}
    frame: pd.DataFrame = table.cast(pa.schema(types)).to_pandas()
    return frame
