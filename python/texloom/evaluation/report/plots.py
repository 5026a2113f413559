"""Figures of a classifier's scores, for any report."""

import re
from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from texloom._utils.arrays import Array, Integers
from texloom.evaluation.metrics import Curve, Reliability
from texloom.evaluation.report import style

MOST_NAMES = 130
"""Classes that an axis can name legibly."""

_MOST_COUNTS = 24
_MOST_POINTS = 400


def confusion(counts: Integers, classes: Array) -> Figure:
    """Right answers in blue and errors in red, where even a single one stays visible."""
    size = len(classes)
    order = sorted(range(size), key=lambda code: _naturally(str(classes[code])))
    counts, classes = counts[np.ix_(order, order)], classes[order]
    side = min(1.6 + 0.36 * size, style.WIDTH - 0.7)
    figure = Figure(figsize=(side, side))
    axes = figure.add_axes((0, 0, 1, 1))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    faintest = 0.12 if size <= _MOST_COUNTS else 0.4
    depth = np.where(np.eye(size), 0.1 + 0.7 * shares, faintest + (1 - faintest) * shares**0.5)
    rows, columns = np.nonzero(counts)
    cells = np.ones((size, size, 4))
    cells[rows, columns] = colormaps["Oranges"](depth[rows, columns])
    cells[range(size), range(size)] = colormaps["Blues"](depth.diagonal())
    cells[counts == 0] = to_rgba("#f8f9fb")
    axes.imshow(cells, interpolation="none")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    # Plain text and lines, since matplotlib takes far longer over hundreds of ticks.
    if size <= MOST_NAMES:
        edges, weight = np.arange(size + 1) - 0.5, min(1.5, 40 / size)
        axes.hlines(edges, -0.5, size - 0.5, color="white", linewidth=weight)
        axes.vlines(edges, -0.5, size - 0.5, color="white", linewidth=weight)
        points, gap = min(9, 64 * side / size), 0.05 * size / side
        for index, name in enumerate(map(style.short, classes)):
            axes.text(-0.5 - gap, index, name, ha="right", va="center", size=points)
            axes.text(
                index, size - 0.5 + gap, name, ha="center", va="top", size=points, rotation=90
            )
    if size <= _MOST_COUNTS:
        for row, column in np.argwhere(counts).tolist():
            color = "white" if depth[row, column] > 0.6 else style.INK
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=color)
    axes.xaxis.set_label_position("top")
    axes.yaxis.set_label_position("right")
    axes.set(xlabel="Predicted class", ylabel="True class")
    return figure


def roc(curves: Mapping[str, Curve]) -> Figure:
    """A line for each name, of which there are at most as many as `style.COLORS`."""
    figure, axes = _unit_square("False positive rate (%)", "True positive rate (%)")
    # Good classifiers differ only at the lowest rates.
    axes.set_xscale("symlog", linthresh=1, linscale=0.5)
    axes.set_xticks(ticks := [0, 1, 2, 5, 10, 20, 50, 100], list(map(str, ticks)))
    axes.set_xlim(0, 100)
    lines = []
    for curve, color in zip(curves.values(), style.COLORS, strict=False):
        points = 100 * np.array(curve.roc())
        # Evenly along the line, so that its steep start keeps its shape.
        kept = np.unique(points.sum(axis=0).searchsorted(np.linspace(0, 200, _MOST_POINTS)))
        lines += axes.plot(*points[:, kept], color=color, clip_on=False)
    labels = [f"{style.short(name)}  {curve.auc:.3f}" for name, curve in curves.items()]
    axes.legend(
        lines,
        labels,
        title="Area under the curve",
        loc="upper center",
        bbox_to_anchor=(0.5, -0.13),
        ncols=2,
    )
    return figure


def calibration(reliability: Reliability) -> Figure:
    """Accuracy against confidence. A point's area follows its number of samples."""
    figure, axes = _unit_square("Confidence (%)", "Right (%)")
    x, y = 100 * reliability.confidence, 100 * reliability.accuracy
    axes.vlines(x, x, y, color="#8db8da", linewidth=0.8)
    sizes = 10 + 200 * reliability.counts / reliability.counts.max()
    axes.scatter(x, y, sizes, style.BLUE, edgecolors="white", zorder=3, clip_on=False)
    axes.text(4, 75, "too cautious", color=style.MUTED)
    axes.text(96, 25, "too confident", color=style.MUTED, ha="right")
    return figure


def _unit_square(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(3.6, 3.6))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.plot(*[np.linspace(0, 100, 200)] * 2, color=style.MUTED, linewidth=0.6, linestyle="--")
    axes.set(xlim=(0, 100), ylim=(0, 100), xlabel=across, ylabel=up)
    axes.grid()
    return figure, axes


def _naturally(name: str) -> str:
    """A key by which D2 comes before D10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
