"""Figures of a feature table: its plane of greatest variance, its dimension, and its classes."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from scipy.cluster import hierarchy

from texloom._utils.arrays import Array, Floats, Integers, Mask
from texloom.evaluation.report import style
from texloom.evaluation.report.plots import MOST_NAMES
from texloom.reducers.base import VARIANCE_KEPT, intrinsic_dimension

_MOST_IN_LEGEND = 16
_PLATE = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.8}


def embedding(
    points: Floats, codes: Integers, classes: Array, missed: Mask, shares: Floats
) -> Figure:
    """Few classes get a legend. Many are named at their centres, where there is room."""
    figure = Figure(figsize=(style.WIDTH - 0.6, 5))
    few = len(classes) <= _MOST_IN_LEGEND
    axes = figure.add_axes((0, 0, 0.82 if few else 1, 1))
    present = np.unique(codes)
    if few:
        lines = [
            axes.plot(
                *points[codes == code].T,
                style.MARKERS[code % len(style.MARKERS)],
                color=style.COLORS[code % len(style.COLORS)],
                alpha=0.8,
                markeredgewidth=0,
                markersize=4.5,
            )[0]
            for code in present
        ]
        axes.legend(lines, map(style.short, classes[present]), loc=(1.02, 0.3), handletextpad=0)
    else:
        colors = colormaps["turbo"](0.05 + 0.9 * (codes * 0.618034 % 1))
        axes.scatter(points[:, 0], points[:, 1], s=11, c=colors, alpha=0.7, linewidths=0)
        centres = np.array([np.median(points[codes == code], axis=0) for code in present])
        names = [style.short(name, 14) for name in classes[present]]
        room = np.ptp(points, axis=0) * [0.008 * (max(map(len, names)) + 1), 0.035]
        named: list[int] = []
        for index, centre in enumerate(centres):
            if not (np.abs(centres[named] - centre) <= room).all(axis=1).any():
                x, y = centre
                axes.text(x, y, names[index], size=7, ha="center", va="center", bbox=_PLATE)
                named.append(index)
    axes.plot(*points[missed].T, "o", mfc="none", mec=style.INK, mew=0.5, markersize=7)
    axes.set_xlabel(f"First principal component ({shares[0]:.0%} of the variance)")
    axes.set_ylabel(f"Second ({shares[1:2].sum():.0%})")
    return figure


def dimension(spectra: Mapping[str, Floats]) -> Figure:
    figure = Figure(figsize=(style.WIDTH - 0.6, 2.4))
    axes = figure.add_axes((0, 0, 1, 1))
    for (name, shares), color in zip(spectra.items(), style.COLORS, strict=False):
        held, found = 100 * shares.cumsum(), intrinsic_dimension(shares)
        label = f"{name}: {found} dimension{'s' * (found > 1)}"
        axes.plot(np.arange(len(held)) + 1, held, color=color, label=label)
        axes.plot(found, held[found - 1], "o", color=color, markersize=6)
    axes.axhline(100 * VARIANCE_KEPT, color=style.MUTED, linewidth=0.7, linestyle="--")
    longest = max(map(len, spectra.values()))
    ticks = [step * 10**power for power in range(4) for step in (1, 2, 5)]
    axes.set(xscale="log", ylim=(0, 103), xlabel="Dimensions", ylabel="Variance held (%)")
    axes.set_xticks(shown := [tick for tick in ticks if tick <= longest], list(map(str, shown)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y")
    axes.legend(loc="lower right")
    return figure


def tree(means: Floats, classes: Array) -> Figure:
    """Average linkage of two or more class means."""
    drawn = hierarchy.dendrogram(hierarchy.linkage(means, "average"), no_plot=True)
    figure = Figure(figsize=(style.WIDTH - 0.6, 2.6))
    axes = figure.add_axes((0, 0, 1, 1))
    branches = np.dstack([drawn["icoord"], drawn["dcoord"]])
    axes.add_collection(LineCollection(list(branches), color=style.BLUE, linewidth=0.9))
    top = 1.04 * branches[..., 1].max() or 1
    axes.set(xlim=(0, 10 * len(means)), ylim=(0, top), xticks=[], ylabel="Distance")
    axes.spines["bottom"].set_visible(False)
    if len(means) <= MOST_NAMES:
        names = [style.short(name) for name in classes[drawn["leaves"]]]
        turn = 90 if len(names) * (max(map(len, names)) + 1) > 130 else 0
        points = min(9, 540 / len(names))
        for index, name in enumerate(names):
            x = 10 * index + 5
            axes.text(x, -0.02 * top, name, ha="center", va="top", rotation=turn, size=points)
    return figure
