"""Which figures a data set's results call for, and what each one shows."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from texloom._utils.arrays import Floats, Integers
from texloom.base.scaling import class_means, scaling
from texloom.evaluation.report import plots
from texloom.experiment.report import feature_figures, score_figures
from texloom.experiment.results import Result
from texloom.reducers import PCA, Isomap

Plan = tuple[str, str, Callable[[], Figure]]
"""A figure's name, its caption, and how to draw it."""

Brief = Callable[[str], str]
"""Shortens a method's label."""

_MOST_BOXES = 20
_MOST_CURVES = 8
_MOST_PANELS = 6
_MOST_POINTS = 2000
_MOST_ISOMAP_POINTS = 500
_MOST_BRANCHES = 500


def of_scores(
    results: list[Result], ranked: list[Result], measure: str, brief: Brief
) -> Iterator[Plan]:
    """`results` are in the spec's order, which is that of a grid's axis."""
    yield _boxes(ranked, measure, brief)
    axes = dict.fromkeys(axis for result in ranked for axis in result.grid)
    for number, axis in enumerate(sorted(axes), start=1):
        values = list(dict.fromkeys(_value(r, axis) for r in results if axis in r.grid))
        members = [result for result in ranked if axis in result.grid]
        yield f"grid-{number}", *_along(axis, values, members, measure, brief)


def of_errors(best: Result) -> Iterator[Plan]:
    what = "Predictions" if best.classifier else "The class of each query's nearest image"
    classes = np.unique(best.data.labels)
    yield (
        "confusion",
        f"{what}, counted by true class: right in blue, wrong in orange. "
        "The darker a cell, the larger its share of its row.",
        partial(plots.confusion, best.evaluation().confusion, classes),
    )


def of_features(best: Result, table: Floats) -> Iterator[Plan]:
    classes, codes = np.unique(best.data.labels, return_inverse=True)
    centre, scale = scaling(table)
    if not scale.any():
        return
    rows = (table - centre) * scale
    shown = _sample(len(rows), _MOST_POINTS)
    pca = PCA(n_components=min(2, rows.shape[1]), standardize=False)
    points = pca.fit_transform(rows[shown])
    points = np.pad(points, ((0, 0), (0, 2 - points.shape[1])))
    shares = pca.explained_variance_ratio_
    missed = np.isin(shown, best.tested[best.predicted != best.truth])
    yield (
        "embedding",
        f"The standardised features of {_some(shown, rows)} on their first two principal "
        "components, found without labels. A ring marks an image that was given the wrong class.",
        partial(feature_figures.embedding, points, codes[shown], classes, missed, shares),
    )
    few = _sample(len(rows), _MOST_ISOMAP_POINTS)
    with warnings.catch_warnings():
        # Well separated classes split the graph, and this Isomap is not the user's to tune.
        warnings.filterwarnings("ignore", "the graph of nearest neighbours is split")
        geodesic = Isomap(standardize=False).fit(rows[few]).explained_variance_ratio_
    yield (
        "dimension",
        "The intrinsic dimension: the first at which the spectrum holds 95% of the variance. "
        f"PCA is of {_some(shown, rows)}, and Isomap of {_some(few, rows)}.",
        partial(feature_figures.dimension, {"PCA": shares, "Isomap": geodesic}),
    )
    if 2 <= len(classes) <= _MOST_BRANCHES:
        yield (
            "tree",
            "The tree of class means, by average linkage of Euclidean distances between "
            "standardised features. Classes that join low look alike to the descriptor.",
            partial(feature_figures.tree, class_means(rows, codes), classes),
        )


def _boxes(ranked: list[Result], measure: str, brief: Brief) -> Plan:
    families = defaultdict(list)
    for result in ranked:
        families[result.family].append(result.score)
    if len(families) > 1 and min(map(len, families.values())) >= 3:
        over, samples = "the values of its grid", {k: np.array(v) for k, v in families.items()}
    elif ranked[0].data.protocol != "leave_one_out" and len(ranked[0].folds) >= 5:
        over, samples = "the splits", {result.label: result.by_fold() for result in ranked}
    else:
        over, samples = "the classes", {result.label: result.by_class() for result in ranked}
    shown = {brief(label): samples[label] for label in list(samples)[:_MOST_BOXES]}
    caption = (
        f"{measure} of {'each method' if len(shown) == len(samples) else f'the best {len(shown)}'} "
        f"over {over}. A box spans the quartiles; its bar is the median, and the diamond the mean."
    )
    return "boxes", caption, partial(score_figures.boxes, shown, measure)


def _along(
    axis: str, values: list[Any], ranked: list[Result], measure: str, brief: Brief
) -> tuple[str, Callable[[], Figure]]:
    """A curve for each family; if they are many, a panel for each classifier."""
    kind, _, parameter = axis.partition(".")
    split = len({result.family for result in ranked}) > 5
    panel_kind = "descriptor" if kind == "classifier" else "classifier"
    panels: dict[str, dict[str, dict[Any, float]]] = defaultdict(lambda: defaultdict(dict))
    names: dict[str, None] = {}
    for result in ranked:
        parts = {k: s.family for k, s in result.settings.items() if s.name != "none"}
        title = parts.pop(panel_kind, "") if split else ""
        name = brief(" + ".join(parts.values()))
        names[name] = None
        panels[title][name].setdefault(_value(result, axis), result.score or 0.0)
    # In order of name, so that a method keeps its colour from one data set to the next.
    kept = sorted(list(names)[:_MOST_CURVES])
    shown = {
        title: {name: panels[title][name] for name in kept if name in panels[title]}
        for title in sorted(list(panels)[:_MOST_PANELS])
    }
    caption = f"{measure} against the {kind}'s {parameter}."
    if any(len(result.grid) > 1 for result in ranked):
        caption += " Each point is the best over the other grids."
    if len(kept) < len(names) or len(shown) < len(panels):
        caption += " Only the best methods are drawn."
    return caption, partial(score_figures.along_grid, shown, values, parameter, measure)


def _value(result: Result, axis: str) -> float | str:
    value = result.grid[axis]
    return value if type(value) in (int, float) else str(value)


def _sample(count: int, most: int) -> Integers:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def _some(sample: Integers, rows: Floats) -> str:
    return "all the images" if len(sample) == len(rows) else f"{len(sample):,} random images"
