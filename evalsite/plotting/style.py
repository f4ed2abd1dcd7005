"""The matplotlib settings with which every chart is drawn."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style

from evalsite.plotting.charts import BORDER_COLOUR, MUTED_TEXT_COLOUR, TEXT_COLOUR
from evalsite.plotting.text_layout import FONT_SIZE

_RC_PARAMS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "evalsite",
    "text.parse_math": False,
    "font.size": FONT_SIZE,
    "text.color": TEXT_COLOUR,
    "axes.labelcolor": MUTED_TEXT_COLOUR,
    "axes.edgecolor": BORDER_COLOUR,
    "axes.facecolor": "none",
    "xtick.color": MUTED_TEXT_COLOUR,
    "ytick.color": TEXT_COLOUR,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": BORDER_COLOUR,
    "legend.frameon": False,
    "legend.handlelength": 0.9,
    "legend.handletextpad": 0.4,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.2,
}


@contextmanager
def apply_chart_style() -> Iterator[None]:
    """Replace the user's rcParams within the context, so that the output is the same on every machine."""
    with matplotlib.style.context(["default", _RC_PARAMS]), warnings.catch_warnings():
        # The SVG contains text elements, not glyph outlines, so gaps in matplotlib's fonts do not matter.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield
