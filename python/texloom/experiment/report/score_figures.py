"""Figures of scores: their spread, and their course along a grid."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from texloom._utils.arrays import Floats
from texloom.evaluation.report import style

Curves = Mapping[str, Mapping[Any, float]]
"""By name, the score at each value of a parameter."""


def boxes(samples: Mapping[str, Floats], measure: str) -> Figure:
    """A box for each name, the first on top."""
    names = [style.wrapped(name, 64) for name in samples]
    row = 0.16 + 0.12 * max(name.count("\n") + 1 for name in names)
    figure = Figure(figsize=(style.WIDTH - 0.058 * min(64, max(map(len, names))), row * len(names)))
    axes = figure.add_axes((0, 0, 1, 1))
    line = {"color": style.BLUE, "linewidth": 0.8}
    axes.boxplot(
        [100 * values for values in samples.values()],
        orientation="horizontal",
        tick_labels=names,
        widths=0.55,
        patch_artist=True,
        showcaps=False,
        showmeans=True,
        boxprops={"facecolor": "#d6e7f5", "edgecolor": style.BLUE, "linewidth": 0.8},
        whiskerprops=line,
        medianprops=line | {"linewidth": 2},
        meanprops={"marker": "D", "markersize": 4, "mfc": style.RED, "mec": "white", "mew": 0.5},
        flierprops={"markersize": 3, "mec": style.BLUE, "mew": 0.6},
    )
    axes.invert_yaxis()
    axes.set_xlim(right=min(axes.get_xlim()[1], 100 + np.ptp(axes.get_xlim()) / 100))
    axes.set_xlabel(f"{measure} (%)")
    axes.grid(axis="x")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return figure


def along_grid(
    panels: Mapping[str, Curves], values: list[Any], parameter: str, measure: str
) -> Figure:
    """Curves of the same name look alike in every panel."""
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    numeric = all(type(value) in (int, float) for value in values)
    position = {value: value if numeric else index for index, value in enumerate(values)}
    columns = 1 if len(panels) == 1 else 3 if len(panels) % 3 == 0 else 2
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(style.WIDTH - 0.6, 2.9 * rows))
    spacing = {"left": 0, "right": 1, "top": 1, "bottom": 0, "wspace": 0.07, "hspace": 0.3}
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False, gridspec_kw=spacing)
    lines = {}
    for axes, (title, curves) in zip(grid.flat, panels.items(), strict=False):
        for name, curve in curves.items():
            index = names.index(name)
            points = sorted((position[value], 100 * score) for value, score in curve.items())
            color, marker = _cycled(style.COLORS, index), _cycled(style.MARKERS, index)
            (lines[name],) = axes.plot(*zip(*points, strict=True), color=color, marker=marker)
        if numeric and min(values) > 0 and max(values) >= 50 * min(values):
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
            axes.xaxis.set_major_formatter("{x:g}")
        if not numeric or len(values) <= 12:
            labels = [f"{value:g}" if numeric else style.short(value) for value in values]
            crowded = len(values) * max(map(len, labels)) * columns > 110
            slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if crowded else {}
            axes.set_xticks(list(position.values()), labels, **slant)
        axes.set(title=style.wrapped(title, 120 // columns), xlabel=style.printable(parameter))
        axes.grid(axis="y")
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(f"{measure} (%)")
    labels = [style.wrapped(name, 120) for name in lines]
    across = max(1, min(4, 125 // (max(map(len, labels)) + 8)))
    above = (0, 1 + 0.1 / rows)
    figure.legend(lines.values(), labels, loc="lower left", bbox_to_anchor=above, ncols=across)
    return figure


def _cycled(options: Sequence[str], index: int) -> str:
    return options[index % len(options)]
