"""The layout of a figure's charts as panels, which the web page and the PDF share. Lengths are in chart units."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalsite.plotting.charts import CONFUSION_SEPARATOR, Chart, Line, Matrix
from evalsite.plotting.text_layout import (
    DENSE_FONT_FACTOR,
    estimate_max_width,
    estimate_text_width,
    sanitize_text,
    truncate_labels,
)
from evalsite.report.renderers.plot_area import PlotArea, convert_to_plot_area

_MAX_NAME_WIDTH = 500  # a longer row label is truncated
_LABEL_GAP, _PANEL_GAP = 10, 16
_MAX_PANEL_LABEL_WIDTH = 180  # longer labels wrap, so that two panels still fit side by side
_MAX_SHARED_PLOTS_WIDTH = 440  # leaves room for the labels in the narrowest column in which charts.css shares them
_PRINTED_LINE_WIDTH, _LINE_HEIGHT, _MAX_WRAPPED_ROW_COUNT = 280, 11.5, 20


@dataclass(frozen=True)
class Panel:
    """A chart, as its plot area and the text around it."""

    chart: Chart
    plot: PlotArea
    title: str
    row_title: str
    labels: list[tuple[str, str]]  # the displayed and the full text of each row label
    font_factor: float  # of the row labels
    margins: tuple[float, ...]  # at least those of `plot`


@dataclass(frozen=True)
class PanelLayout:
    """The panels of a figure."""

    panels: list[Panel]
    label_width: float  # at which no label of any panel wraps

    @property
    def is_long(self) -> bool:
        """Whether a panel has too many rows for its labels to wrap without making it very tall."""
        return any(len(panel.labels) > _MAX_WRAPPED_ROW_COUNT for panel in self.panels)

    @property
    def min_plot_width(self) -> float:
        """The minimum width of each plot area with its margins."""
        return math.ceil(max(panel.plot.min_size[0] + sum(panel.margins[::2]) for panel in self.panels))

    @property
    def min_panel_width(self) -> float:
        """The width that each panel needs to stand beside another."""
        return min(self.label_width, _MAX_PANEL_LABEL_WIDTH) + self.min_plot_width

    @property
    def min_printed_width(self) -> float:
        """The width that is scaled to fit the paper."""
        label_width = min(self.label_width, _PRINTED_LINE_WIDTH if self.is_long else _MAX_PANEL_LABEL_WIDTH)
        return label_width + self.min_plot_width

    @property
    def can_share_labels(self) -> bool:
        """Whether there are several panels that fit side by side after one column of labels."""
        first, *others = self.panels
        has_same_rows = bool(first.labels and others) and all(panel.labels == first.labels for panel in others)
        return has_same_rows and len(self.panels) * (self.min_plot_width + _PANEL_GAP) <= _MAX_SHARED_PLOTS_WIDTH

    @property
    def printed_height(self) -> int:
        """The estimated height of the tallest panel on paper, where long labels wrap."""
        label_height = _LINE_HEIGHT * math.ceil(self.label_width / _PRINTED_LINE_WIDTH)
        return math.ceil(
            max(
                sum(panel.margins[1::2])
                + max(panel.plot.min_size[1], label_height * panel.font_factor * len(panel.labels))
                for panel in self.panels
            )
        )

    @property
    def truncated_texts(self) -> list[tuple[str, str]]:
        """The displayed and the full text of each name that no panel displays in full."""
        labels = [label for panel in self.panels for label in (*panel.labels, *panel.plot.truncated_texts.items())]
        displayed_texts = {displayed for displayed, _ in labels}
        return list(dict.fromkeys(label for label in labels if label[1] not in displayed_texts))


def compute_panel_layout(charts: Sequence[Chart], svgs: Sequence[str], has_links: bool) -> PanelLayout:
    """Return the layout of `charts`, which were drawn as `svgs`. `has_links` is as for `convert_to_plot_area`."""
    plots = [(chart, convert_to_plot_area(svg, has_links)) for chart, svg in zip(charts, svgs, strict=True)]
    panels = [_create_panel(chart, plot, _get_common_margins(chart, plots)) for chart, plot in plots]
    if len(panels) == 1:  # a title only tells panels apart; the figure has a caption
        panels = [replace(panels[0], title="")]
    label_width = max(
        max(
            estimate_max_width([displayed for displayed, _ in panel.labels]) * panel.font_factor,
            estimate_text_width(panel.row_title),
        )
        for panel in panels
    )
    return PanelLayout(panels, math.ceil(label_width + _LABEL_GAP) if label_width else 0)


def split_confusion_label(label: str) -> list[str]:
    """Split `label` at the space before the arrow of a confusion, where a line should break first."""
    return re.split(f" (?={CONFUSION_SEPARATOR.lstrip()})", label)


def _get_common_margins(chart: Chart, plots: Sequence[tuple[Chart, PlotArea]]) -> tuple[float, ...]:
    """Return margins that give `chart` the scale of the `plots` of its type, and align it with those of equal rows."""
    same_type_margins = [plot.margins for other, plot in plots if type(other) is type(chart)]
    same_rows_margins = [plot.margins for other, plot in plots if other.rows == chart.rows]
    left, _, right, _ = map(max, zip(*same_type_margins, strict=True))
    _, top, _, bottom = map(max, zip(*same_rows_margins, strict=True))
    return left, top, right, bottom


def _create_panel(chart: Chart, plot: PlotArea, margins: tuple[float, ...]) -> Panel:
    names = [] if isinstance(chart, Line) else list(map(sanitize_text, chart.rows))
    name_count = 2 if all(CONFUSION_SEPARATOR in name for name in names) else 1
    labels = list(zip(truncate_labels(names, name_count * _MAX_NAME_WIDTH), names, strict=True))
    row_title = sanitize_text(chart.axis_titles[0]) if isinstance(chart, Matrix) else ""
    font_factor = DENSE_FONT_FACTOR if isinstance(chart, Matrix) and not chart.marks else 1
    return Panel(chart, plot, sanitize_text(chart.title), row_title, labels, font_factor, margins)
