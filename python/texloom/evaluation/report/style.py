"""How every figure looks, and how it becomes SVG."""

import io
import textwrap
import warnings
from collections.abc import Callable

import matplotlib as mpl
import matplotlib.style
from matplotlib.figure import Figure

INK, MUTED, RULE, BLUE, RED = "#1d2330", "#667085", "#e4e7ec", "#0b62a4", "#c2410c"

COLORS = (BLUE, "#e08a00", "#009e73", "#c2410c", "#8456b8", "#56b4e9", "#cc79a7", "#5c6370")
MARKERS = "osD^vP"
"""Series differ in marker as well as colour, for grey print and colour-blind readers."""

WIDTH = 9.0
"""Inches, of a figure that spans the page."""

_PARAMETERS = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "svg.fonttype": "none",
}


def as_svg(draw: Callable[[], Figure], name: str) -> str:
    """What `draw` makes, whatever the user's matplotlib settings. Equal figures give equal text."""
    text = io.StringIO()
    with (
        mpl.style.context(["default", {**_PARAMETERS, "svg.hashsalt": name}]),
        warnings.catch_warnings(),
    ):
        # Text stays text in the file, so the viewer's fonts draw what matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        draw().savefig(text, format="svg", metadata=metadata, bbox_inches="tight", pad_inches=0.08)
    return "<svg" + text.getvalue().partition("<svg")[2]


def printable(text: str) -> str:
    """Control characters, and a file name's undecodable bytes, have no place in XML or LaTeX."""
    return "".join(character if character.isprintable() else " " for character in text)


def short(name: object, most: int = 24) -> str:
    """A class's name for an axis. Names tend to differ at their ends, so the middle gives way."""
    text = printable(str(name))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def wrapped(label: str, width: int) -> str:
    return textwrap.fill(short(label, 3 * width - 10), width)
