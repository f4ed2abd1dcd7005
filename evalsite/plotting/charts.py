"""Chart specifications: plain data that is pickled and sent to the plotting subprocess.

Templates use the lower-cased names of the `Chart` subclasses as CSS classes. charts.css selects some of the colours
by value, to adapt them to a dark page.
"""

from dataclasses import dataclass

TEXT_COLOUR = "#1c2430"
MUTED_TEXT_COLOUR = "#586272"
BORDER_COLOUR = "#dde1e7"
NEUTRAL_COLOUR = "#a9b1bd"
LOST_COLOUR = "#d55e00"
GAINED_COLOUR = "#009e73"
PRIMARY_COLOUR = "#0072b2"
# Based on Okabe and Ito's colour-blind-safe palette. The first two differ most, and neither suggests good or bad.
SYSTEM_COLOURS = (
    "#e69f00",
    "#0072b2",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#332288",
    "#8c6d31",
    "#999933",
    "#3d4654",
)
CONFUSION_SEPARATOR = " → "  # separates the expected label from the predicted label in the name of a confusion


@dataclass(frozen=True)
class Mark:
    """The annotation of a data point: a formatted number that links to the items it counts."""

    text: str
    link: str  # URL
    count: int  # number of items that `link` selects
    claim_id: str  # claim ID


@dataclass(frozen=True)
class Point:
    """One value of a chart, in long format, with an optional annotation."""

    row: int  # index into `Chart.rows`
    column: int  # index into `Matrix.columns`; 0 or 1 in `Changes`; otherwise 0
    value: float
    mark: Mark | None = None


@dataclass(frozen=True, kw_only=True)
class Chart:
    """The fields that all chart types share."""

    name: str  # stem of the SVG file
    description: str  # alt text
    rows: tuple[str, ...]  # row labels
    points: tuple[Point, ...]
    measure: str  # label of the value axis
    limits: tuple[float, float]  # minimum and maximum of the value axis
    is_fraction: bool = False  # whether the values are fractions, formatted as percentages
    title: str = ""

    @property
    def marks(self) -> list[Mark]:
        """The annotations of the points that have one."""
        return [point.mark for point in self.points if point.mark]


@dataclass(frozen=True, kw_only=True)
class Bars(Chart):
    """A horizontal bar chart with one bar per row."""

    colours: tuple[str, ...]  # one per row


@dataclass(frozen=True, kw_only=True)
class Changes(Chart):
    """A diverging bar chart of the items lost (column 0, negative) and gained (column 1) in each row."""


@dataclass(frozen=True, kw_only=True)
class Line(Chart):
    """A line chart whose rows are runs, in order along the x axis."""


@dataclass(frozen=True, kw_only=True)
class Matrix(Chart):
    """A heat map. If no point is annotated, it has small cells and a colour bar."""

    columns: tuple[str, ...]  # column labels
    axis_titles: tuple[str, str]  # titles of the row axis and the column axis
    colour: str = PRIMARY_COLOUR
    is_diagonal_masked: bool = False  # whether to mask the diagonal in grey, so that the other cells stand out
