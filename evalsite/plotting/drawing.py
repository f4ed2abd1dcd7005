"""Draw each type of chart on a `Canvas` with seaborn. Lengths are in points unless stated otherwise."""

import math
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import offset_copy

from evalsite.plotting.canvas import Canvas, Margins
from evalsite.plotting.charts import (
    GAINED_COLOUR,
    LOST_COLOUR,
    MUTED_TEXT_COLOUR,
    NEUTRAL_COLOUR,
    PRIMARY_COLOUR,
    TEXT_COLOUR,
    Bars,
    Changes,
    Chart,
    Line,
    Matrix,
)
from evalsite.plotting.style import apply_chart_style
from evalsite.plotting.text_layout import (
    DENSE_FONT_FACTOR,
    FONT_SIZE,
    estimate_max_width,
    estimate_text_width,
    sanitize_text,
    truncate_labels,
    wrap_labels,
)

_CHART_WIDTH = 520  # of a figure's own file; a page or PDF stretches the axes to its column
_TALL_ROW_HEIGHT, _ROW_HEIGHT, _COMPACT_ROW_HEIGHT = 26, 17, 14
_MAX_FULL_HEIGHT_ROW_COUNT = 15
_BAR_LABEL_WIDTH, _BAR_LINK_GAP, _MIN_BAR_AXES_WIDTH = 240, 3, 76
_BAR_OPTIONS: dict[str, Any] = {"orient": "y", "dodge": False, "errorbar": None, "saturation": 1, "width": 0.64}
_MAX_RUN_LABEL_COUNT, _RUN_LABEL_WIDTH, _LINE_AXES_HEIGHT, _MIN_LINE_AXES_WIDTH = 12, 140, 120, 200
_MAX_WRAPPED_ROW_COUNT, _MATRIX_ROW_LABEL_WIDTH, _COLUMN_LABEL_WIDTH = 12, 240, 190
_MAX_UNROTATED_HEADER_WIDTH = 240
_DENSE_CELL_SIZE, _COLORBAR_WIDTH = 10.0, 140


def create_figure(chart: Chart) -> Figure:
    """Return `chart` as a matplotlib figure for the Python API, with plain text in place of links."""
    with apply_chart_style():
        canvas = draw_chart(chart)
        for link in canvas.links:
            transform = offset_copy(canvas.axes.transData, canvas.figure, link.offset, units="points")
            style: dict[str, Any] = {"ha": link.alignment, "va": "center_baseline", "color": link.colour}
            canvas.axes.text(*link.position, link.mark.text, transform=transform, **style)
    return canvas.figure


@singledispatch
def draw_chart(chart: Chart) -> Canvas:
    """Draw `chart` on a new canvas, and position its links without drawing them. Call within `apply_chart_style`."""
    raise NotImplementedError


@draw_chart.register
def _draw_bars(chart: Bars) -> Canvas:
    canvas, labels = _create_bar_canvas(chart, Margins(8, 2, _get_link_margin(chart, 0), 30))
    frame = _to_dataframe(chart).assign(colour=[chart.colours[point.row] for point in chart.points])
    hue_options = {"hue": "colour", "palette": {colour: colour for colour in chart.colours}, "legend": False}
    sns.barplot(frame, x=chart.measure, y="row", **hue_options, **_BAR_OPTIONS, ax=canvas.axes)
    _configure_bar_axes(canvas, chart, labels)
    for point in chart.points:
        if point.mark:
            position = 0 if math.isnan(point.value) else point.value, point.row
            canvas.add_link(point.mark, chart.rows[point.row], position, "left", offset=_BAR_LINK_GAP)
    return canvas


@draw_chart.register
def _draw_changes(chart: Changes) -> Canvas:
    canvas, labels = _create_bar_canvas(chart, Margins(_get_link_margin(chart, 0), 15, _get_link_margin(chart, 1), 16))
    frame, palette = _to_dataframe(chart), {"Lost": LOST_COLOUR, "Gained": GAINED_COLOUR}
    directions = list(palette)
    frame["change"] = np.array(directions)[frame["column"]]
    sns.barplot(frame, x=chart.measure, y="row", hue="change", palette=palette, **_BAR_OPTIONS, ax=canvas.axes)
    sns.move_legend(canvas.axes, "lower center", bbox_to_anchor=(0.5, 1), ncols=2, title=None, borderaxespad=0.2)
    if legend := canvas.axes.get_legend():
        canvas.anchor_artist(legend, (0.5, 0))
    _configure_bar_axes(canvas, chart, labels)
    canvas.axes.set_xlabel("")  # the legend describes the bars
    canvas.axes.axvline(0, color=MUTED_TEXT_COLOUR, linewidth=0.6)
    for point in chart.points:
        if point.mark:
            description = f"{directions[point.column].lower()}, {chart.rows[point.row]}"
            alignment, offset = ("left", _BAR_LINK_GAP) if point.column else ("right", -_BAR_LINK_GAP)
            canvas.add_link(point.mark, description, (point.value, point.row), alignment, offset=offset)
    return canvas


@draw_chart.register
def _draw_line(chart: Line) -> Canvas:
    ticks = range(0, len(chart.rows), math.ceil(len(chart.rows) / _MAX_RUN_LABEL_COUNT))
    names = [sanitize_text(chart.rows[row]) for row in ticks]
    labels = truncate_labels(names, _RUN_LABEL_WIDTH)
    margins = Margins(56, 6, 8, estimate_max_width(labels) + 10)
    axes_size = _CHART_WIDTH - margins.left - margins.right, _LINE_AXES_HEIGHT
    canvas = Canvas(chart.title, axes_size, (_MIN_LINE_AXES_WIDTH, _LINE_AXES_HEIGHT), margins)
    frame, axes = _to_dataframe(chart), canvas.axes
    sns.lineplot(
        frame, x="row", y=chart.measure, marker="o", markersize=5, color=PRIMARY_COLOUR, errorbar=None, ax=axes
    )
    low, high = chart.limits
    x_margin, y_margin = 0.08 * len(chart.rows), max(high - low, 0.01) * 0.18  # in data coordinates
    axes.set(xlim=(-x_margin, len(chart.rows) - 1 + x_margin), ylim=(low - y_margin, high + y_margin), xlabel="")
    axes.set_xticks(ticks, labels, rotation=90, ha="right", va="center", rotation_mode="anchor", color=TEXT_COLOUR)
    canvas.anchor_column_labels(names, y_fraction=1)
    axes.tick_params("y", labelcolor=MUTED_TEXT_COLOUR)
    _configure_value_ticks(axes.yaxis, chart, max_interval_count=4)
    for point in chart.points:
        if point.mark:
            # A link goes below a point that is lower than the local mean, to stay clear of the line.
            window = chart.points[max(point.row - 1, 0) : point.row + 2]
            is_below_mean = point.value < sum(neighbour.value for neighbour in window) / len(window)
            y = point.value + y_margin * (-0.55 if is_below_mean else 0.55)
            canvas.add_link(point.mark, chart.rows[point.row], (point.row, y), "center")
    return canvas


@draw_chart.register
def _draw_matrix(chart: Matrix) -> Canvas:
    is_dense = not chart.marks  # too many cells to annotate
    if len(chart.rows) > _MAX_WRAPPED_ROW_COUNT:
        row_labels = truncate_labels(list(map(sanitize_text, chart.rows)), _MATRIX_ROW_LABEL_WIDTH)
    else:
        row_labels = wrap_labels(chart.rows, _MATRIX_ROW_LABEL_WIDTH)
    row_count, column_count = len(chart.rows), len(chart.columns)
    column_names, font_factor = list(map(sanitize_text, chart.columns)), DENSE_FONT_FACTOR if is_dense else 1
    column_labels = truncate_labels(column_names, _COLUMN_LABEL_WIDTH / font_factor)
    column_label_width = estimate_max_width(column_labels) * font_factor
    is_rotated = is_dense or (column_label_width + 3) * column_count > _MAX_UNROTATED_HEADER_WIDTH

    if is_dense:
        cell_width = cell_height = _DENSE_CELL_SIZE
    else:
        link_width = estimate_max_width(["10", *(mark.text for mark in chart.marks)]) + 5
        cell_width = max(link_width, 0 if is_rotated else column_label_width + 3)
        cell_height = _get_row_height(row_labels)
    min_size = (
        max(cell_width * column_count, _COLORBAR_WIDTH if is_dense else _MIN_BAR_AXES_WIDTH),
        (cell_height if is_dense else _get_min_row_height(row_count)) * row_count,
    )
    width, height = max(min_size[0], min(48 * column_count, 240)), cell_height * row_count
    angle = 90 if is_dense else 45
    header_height = column_label_width * math.sin(math.radians(angle)) + 10 if is_rotated else 14
    label_width = estimate_max_width(row_labels) + 24
    header_overflow = _estimate_header_overflow(column_labels, cell_width) if is_rotated and not is_dense else 0
    margins = Margins(0, header_height + 16, max(header_overflow, 2), 46 if is_dense else 2)
    canvas = Canvas(chart.title, (width, height), min_size, margins, label_width)

    _draw_cells(canvas, chart, is_dense)
    canvas.set_row_labels(row_labels, offset=0.5)
    axes, (row_title, column_title) = canvas.axes, chart.axis_titles
    rotation: dict[str, Any] = {"rotation": angle, "ha": "left", "va": "center", "rotation_mode": "anchor"}
    axes.xaxis.tick_top()
    axes.set_xticks(np.arange(column_count) + 0.5, column_labels, color=TEXT_COLOUR, **(rotation if is_rotated else {}))
    axes.tick_params("x", pad=6 if is_rotated else 3)
    axes.tick_params(labelsize=FONT_SIZE * font_factor)
    canvas.anchor_column_labels(column_names, y_fraction=0)
    axes.set(ylabel=row_title, xlabel=column_title)
    axes.xaxis.set_label_coords(0.5, 1 + (header_height + 14) / height)
    axes.yaxis.set_label_coords(-(label_width - 13) / width, 0.5)
    for point in chart.points:
        if point.mark:
            description = f"{row_title} {chart.rows[point.row]}, {column_title.lower()} {chart.columns[point.column]}"
            position, colour = (point.column + 0.5, point.row + 0.5), TEXT_COLOUR if point.value else MUTED_TEXT_COLOUR
            canvas.add_link(
                point.mark,
                description,
                position,
                "center",
                cell_size=(width / column_count, cell_height),
                colour=colour,
            )
    return canvas


def _estimate_header_overflow(column_labels: list[str], cell_width: float) -> float:
    """Return how far `column_labels`, rotated by 45 degrees, extend beyond the last column."""
    cosine = 0.72  # rounded up
    return max(
        estimate_text_width(label) * cosine - cell_width * (index + 0.5)
        for index, label in enumerate(reversed(column_labels))
    )


def _draw_cells(canvas: Canvas, chart: Matrix, is_dense: bool) -> None:
    """Draw the heat map of `chart`. If `is_dense`, add a colour bar below it."""
    frame = _to_dataframe(chart).pivot(index="row", columns="column", values=chart.measure)
    frame = frame.reindex(index=range(len(chart.rows)), columns=range(len(chart.columns)))
    # The colormap varies only the opacity, so that it also works on a dark page.
    opacities = np.linspace(0.03, 0.9 if is_dense else 0.6, 16)
    colormap = ListedColormap([to_rgba(chart.colour, opacity) for opacity in opacities])
    colorbar_axes = (
        canvas.add_axes((canvas.axes_box[0] + 8, canvas.height - 38, _COLORBAR_WIDTH - 30, 7)) if is_dense else None
    )
    low, high = chart.limits
    sns.heatmap(
        frame,
        mask=np.eye(*frame.shape, dtype=bool) if chart.is_diagonal_masked else None,
        cmap=colormap.with_extremes(bad=to_rgba(NEUTRAL_COLOUR, 0.3)),
        vmin=low,
        vmax=high if high > low else low + 1,
        cbar=is_dense,
        cbar_ax=colorbar_axes,
        cbar_kws={"orientation": "horizontal", "label": chart.measure},
        xticklabels=False,
        yticklabels=False,
        linewidths=0 if is_dense else 1,
        ax=canvas.axes,
    )
    if colorbar_axes:
        _configure_value_ticks(colorbar_axes.xaxis, chart)
        canvas.anchor_artist(colorbar_axes, (0, 1))


def _to_dataframe(chart: Chart) -> pd.DataFrame:
    records = [(point.row, point.column, point.value) for point in chart.points]
    return pd.DataFrame(records, columns=["row", "column", chart.measure])


def _get_row_height(labels: list[str]) -> float:
    return _TALL_ROW_HEIGHT if any("\n" in label for label in labels) else _get_min_row_height(len(labels))


def _get_min_row_height(row_count: int) -> float:
    return _ROW_HEIGHT if row_count <= _MAX_FULL_HEIGHT_ROW_COUNT else _COMPACT_ROW_HEIGHT


def _configure_value_ticks(axis: Any, chart: Chart, max_interval_count: int = 3) -> None:
    """Label `axis` with percentages if `chart.is_fraction`, otherwise with unsigned integers."""
    axis.set_major_locator(MaxNLocator(max_interval_count, steps=[1, 2, 2.5, 5, 10], integer=not chart.is_fraction))
    axis.set_major_formatter(
        FuncFormatter(lambda tick, _: f"{100 * tick:g}%" if chart.is_fraction else f"{abs(tick):,.0f}")
    )


def _get_link_margin(chart: Chart, column: int) -> float:
    """Return the margin that holds the links of `column` beyond the longest bar, or half of a tick label."""
    link_width = estimate_max_width(
        [point.mark.text for point in chart.points if point.mark and point.column == column]
    )
    return max(link_width + _BAR_LINK_GAP + 2, _estimate_tick_width(chart) / 2)


def _get_interval_count(chart: Chart) -> int:
    """Return the maximum number of intervals between the ticks of a bar chart."""
    return 2 if chart.is_fraction else 3


def _estimate_tick_width(chart: Chart) -> float:
    return estimate_text_width("100%" if chart.is_fraction else f"{max(map(abs, chart.limits)):,.0f}")


def _create_bar_canvas(chart: Chart, margins: Margins) -> tuple[Canvas, list[str]]:
    """Return a canvas with `margins`, and the wrapped row labels that fit before them."""
    labels = wrap_labels(chart.rows, _BAR_LABEL_WIDTH)
    label_width = estimate_max_width(labels) + 8
    axes_size = _CHART_WIDTH - label_width - margins.left - margins.right, _get_row_height(labels) * len(labels)
    # The labels of adjacent ticks must not touch.
    min_width = max(_MIN_BAR_AXES_WIDTH, 1.1 * _get_interval_count(chart) * _estimate_tick_width(chart))
    min_size = min_width, _get_min_row_height(len(labels)) * len(labels)
    return Canvas(chart.title, (max(axes_size[0], min_width), axes_size[1]), min_size, margins, label_width), labels


def _configure_bar_axes(canvas: Canvas, chart: Chart, labels: list[str]) -> None:
    """Set the limits, the row `labels` and the ticks."""
    canvas.axes.set(xlim=chart.limits, ylim=(len(labels) - 0.5, -0.5), ylabel="")
    canvas.axes.spines["left"].set_visible(False)
    canvas.set_row_labels(labels)
    _configure_value_ticks(canvas.axes.xaxis, chart, _get_interval_count(chart))
