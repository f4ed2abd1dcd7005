"""A matplotlib figure with explicit margins, and the positions of its linked annotations.

Lengths are in points. Margins are computed by the caller, since automatic layout takes longer than the drawing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evalsite.plotting.charts import TEXT_COLOUR, Mark
from evalsite.plotting.text_layout import (
    FONT_SIZE,
    estimate_max_width,
    estimate_text_width,
    sanitize_text,
    truncate_text,
)

# For each horizontal alignment, the fraction of a box's width that is left of its anchor point.
ALIGNMENT_FRACTIONS = {"left": 0, "center": 0.5, "right": 1}
_BOLD_WIDTH_FACTOR = 1.12  # width of bold text relative to regular text
FRAME_ID = "frame"  # the gid of the artists that a page or PDF replaces with its own text
_POINTS_PER_INCH = 72
_TITLE_HEIGHT, _TITLE_BASELINE = 18, 11
_MAX_TITLE_WIDTH = 520
_LINK_HEIGHT = 13

Position = tuple[float, float]  # x, y
Size = tuple[float, float]  # width, height
Box = tuple[float, float, float, float]  # left, top, width, height


@dataclass(frozen=True)
class PositionedLink:
    """The annotation `mark` of a data point, with its position on a `Canvas`."""

    mark: Mark
    description: str  # identifies the data point to screen readers
    position: tuple[float, float]  # anchor point, in data coordinates
    offset: float  # horizontal distance of the text from `position`
    clickable_box: Box
    alignment: str  # of the text and the box; a key of ALIGNMENT_FRACTIONS
    colour: str
    anchor: Position | None  # `position` on the canvas, or None if the box is a cell that stretches with the axes


@dataclass(frozen=True)
class Anchor:
    """The point of a `Canvas` with which an artist moves, without changing its size, if the axes are stretched."""

    position: Position
    tooltip: str = ""  # the full text, if the artist's is truncated


class Margins(NamedTuple):
    """The space around the axes for their ticks, titles, legend and links."""

    left: float
    top: float
    right: float
    bottom: float


class Canvas:
    """A figure with main axes of `axes_size` inside `margins`. The origin is its top left corner.

    A non-empty `title` is drawn above the top margin, and `label_width` is added before the left margin. A page may
    stretch the axes, or shrink them to `min_axes_size`.
    """

    def __init__(self, title: str, axes_size: Size, min_axes_size: Size, margins: Margins, label_width: float = 0):
        title = truncate_text(sanitize_text(title), _MAX_TITLE_WIDTH / _BOLD_WIDTH_FACTOR)
        left, top = label_width + margins.left, margins.top + (_TITLE_HEIGHT if title else 0)
        self.axes_box, self.min_axes_size, self.margins = (left, top, *axes_size), min_axes_size, margins
        self.width = math.ceil(
            max(left + axes_size[0] + margins.right, estimate_text_width(title) * _BOLD_WIDTH_FACTOR)
        )
        self.height = math.ceil(top + axes_size[1] + margins.bottom)
        size_in_inches = self.width / _POINTS_PER_INCH, self.height / _POINTS_PER_INCH
        self.figure = Figure(figsize=size_in_inches, dpi=_POINTS_PER_INCH)
        self.figure.patch.set_gid(FRAME_ID)
        self.axes = self.add_axes(self.axes_box)
        self.links: list[PositionedLink] = []
        self.anchor_by_id: dict[str, Anchor] = {}
        if title:
            baseline = 1 - _TITLE_BASELINE / self.height
            self.figure.suptitle(
                title, x=0, y=baseline, ha="left", va="baseline", size=FONT_SIZE, weight="bold", gid=FRAME_ID
            )

    def add_axes(self, box: Box) -> Axes:
        """Add axes that fill `box`, and return them."""
        left, top, width, height = box
        fractions = left / self.width, 1 - (top + height) / self.height, width / self.width, height / self.height
        return self.figure.add_axes(fractions)

    def add_link(
        self,
        mark: Mark,
        description: str,
        position: Position,
        alignment: str,
        *,
        offset: float = 0,
        cell_size: Size | None = None,
        colour: str = TEXT_COLOUR,
    ) -> None:
        """Append `mark` to `links`, `offset` to the right of `position`, in data coordinates, without drawing it.

        The axis limits must be final. The clickable box has `cell_size`, or else the size of the text.
        """
        width, height = cell_size or (estimate_text_width(mark.text), _LINK_HEIGHT)
        x, y = self._to_canvas_position(position)
        box = x + offset - width * ALIGNMENT_FRACTIONS[alignment], y - height / 2, width, height
        anchor = None if cell_size else (x, y)
        self.links.append(
            PositionedLink(mark, sanitize_text(description), position, offset, box, alignment, colour, anchor)
        )

    def _to_canvas_position(self, position: Position) -> Position:
        x, y = self.axes.transData.transform(position)
        return x, self.height - y

    def anchor_artist(self, artist: Artist, fractions: Position, tooltip: str = "") -> None:
        """Anchor `artist` at `fractions` of the axes' width and height, from their top left corner."""
        left, top, width, height = self.axes_box
        artist.set_gid(artist_id := f"anchor-{len(self.anchor_by_id)}")
        self.anchor_by_id[artist_id] = Anchor((left + fractions[0] * width, top + fractions[1] * height), tooltip)

    def anchor_column_labels(self, names: Sequence[str], y_fraction: float) -> None:
        """Anchor each x tick label at its tick and `y_fraction`. `names` are the labels before truncation."""
        low, high = self.axes.get_xlim()
        for tick, label, name in zip(self.axes.get_xticks(), self.axes.get_xticklabels(), names, strict=True):
            self.anchor_artist(
                label, ((tick - low) / (high - low), y_fraction), "" if name == label.get_text() else name
            )

    def set_row_labels(self, labels: list[str], offset: float = 0) -> None:
        """Set `labels` as left-aligned y tick labels before the left margin, each at its index plus `offset`."""
        self.axes.set_yticks(np.arange(len(labels)) + offset, labels, ha="left", linespacing=1.1)
        self.axes.tick_params("y", pad=estimate_max_width(labels) + self.margins.left + 6)
        self.axes.yaxis.set_gid(FRAME_ID)
