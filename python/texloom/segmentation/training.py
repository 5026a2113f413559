"""Models that learn from a raster: from what is marked on it, or with no labels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from texloom._utils.progress import Progress, silent
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.features.raster_fit import calibrated
from texloom.features.sliding_window import SlidingWindow
from texloom.features.windows import MAX_WINDOW, check_length
from texloom.images.annotations import MAX_CLASSES, open_annotations
from texloom.images.image_set import Source
from texloom.images.names import listing
from texloom.images.raster import Raster
from texloom.images.raster_files import open_raster
from texloom.models import Model
from texloom.plugins.builtin import DEFAULT_CLASSIFIER
from texloom.plugins.resolve import Describer, choose_descriptor, resolve
from texloom.segmentation import examples
from texloom.segmentation.clusters import k_means

WINDOW = 32

_FEW_BANDS, _FOR_MANY_BANDS = 16, ({"lbp": {"radius": [1, 2], "channels": "gray"}}, "color_stats")
"""Many bands are much alike in texture, so that of their mean will do, beside the spectrum."""

_FOLDS = 5
_CLUSTERED_WINDOWS, _CLUSTERED_VALUES = 1500, 3_000_000
"""The most windows that are clustered, and the most features of all of them together."""


def train_on_raster(
    image: Source,
    labels: Source,
    *,
    descriptor: Describer = None,
    window: int = WINDOW,
    reducer: Any = "none",
    classifier: Any = DEFAULT_CLASSIFIER,
    field: str | None = None,
    layer: str | None = None,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> Model:
    """Train a classifier on the windows of a raster that have been given a class.

    The score holds out whole polygons or painted regions, together with any of their class whose
    windows could overlap theirs. For a classifier of pixels, use `texloom.train_segmenter`.

    Parameters
    ----------
    image : path or array
        The raster.
    labels : path or array
        A label image of the raster's size, in which 0 is no label; or a GeoPackage, Shapefile or
        GeoJSON of polygons, lines or points, in any coordinate system.
    descriptor : str, Descriptor or list, optional
        What describes a window; by default ``ring_cn``.
    window : int, default 32
        The side of a window, in pixels.
    reducer, classifier : str or estimator
        Names, or scikit-learn estimators.
    field, layer : str, optional
        The attribute that holds a shape's class, and the layer, where the file leaves a doubt.
    n_jobs : int, optional
        Cores to use; by default all.
    progress : callable, optional
        Called with each stage, and how much of it is done.

    Returns
    -------
    Model
        For `texloom.segment`. Its ``evaluation`` holds the score.

    Examples
    --------
    >>> image, labels = texloom.synthetic.mosaic(["bark", "sand"], side=128)
    >>> texloom.maps.train_on_raster(image, labels, descriptor="lbp", window=16).classes.tolist()
    [1, 2]
    """
    check_length("window", window, MAX_WINDOW)
    chosen = choose_descriptor(descriptor, n_jobs, masked=False)
    with open_raster(image) as raster:
        with open_annotations(labels, raster, field, layer) as annotations:
            centres, classes, groups = examples.choose(annotations, raster, window, progress)
        ready = _ready(chosen, raster, window, progress)
        kept, rows = examples.describe_at(ready, raster, centres, window, progress)

    notes, present = list(annotations.notes), np.unique(classes[kept]).tolist()
    if lost := sorted(map(str, {*annotations.expected, *classes.tolist()} - {*present})):
        notes.append(f"Left out, as no window of theirs can be measured: {listing(lost)}.")
    classes, groups = classes[kept], groups[kept]
    if len(present) < 2:
        found = f"only {present[0]}" if present else "none"
        advice = notes or ["What is left blank, or 0, is no class: mark the background too."]
        raise TexloomError(" ".join([f"two classes are needed, and there is {found}.", *advice]))
    lone = [str(one) for one in present if len(np.unique(groups[classes == one])) == 1]
    if len(lone) == len(present):
        notes.append("Mark each class in two places, at least three windows apart.")
    elif lone:
        notes.append(
            f"A class with only one region is scored as all wrong: {listing(lone)}. "
            "Mark it in a second place, at least three windows away."
        )
    with threadpool_limits(chosen.threads):
        model = Model.fit(
            ready,
            rows,
            classes,
            groups=groups,
            reducer=reducer,
            classifier=classifier,
            window=window,
            folds=_FOLDS,
            unit="windows",
            progress=progress,
        )
    model.evaluation.notes.extend(notes)
    return model


def cluster(
    image: Source,
    clusters: int,
    *,
    descriptor: Describer = None,
    window: int | None = None,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> Model:
    """Find a raster's textures without labels (unsupervised segmentation).

    Windows from all over the raster are clustered by k-means, in the directions in which they
    differ more over the raster than from their neighbours.

    Parameters
    ----------
    image : path or array
        The raster.
    clusters : int
        How many textures to find, from 2 to 255.
    descriptor : str, Descriptor or list, optional
        By default ``ring_cn``; above 16 bands, ``lbp`` of their mean and ``color_stats`` of each.
    window : int, optional
        The side of a window. By default 32 pixels, or a quarter of a raster too small for that.
    n_jobs : int, optional
        Cores to use; by default all.
    progress : callable, optional
        Called with each stage, and how much of it is done.

    Returns
    -------
    Model
        For `texloom.segment`. Its classes are numbered from 1, the commonest first.

    Examples
    --------
    >>> image, _ = texloom.synthetic.mosaic(["bark", "sand"], side=128)
    >>> texloom.maps.cluster(image, 2, descriptor="lbp").classes.tolist()
    [1, 2]
    """
    check_length("window", WINDOW if window is None else window, MAX_WINDOW)
    if not 2 <= clusters <= MAX_CLASSES:
        raise TexloomError(f"clusters={clusters}: it should be from 2 to {MAX_CLASSES}")
    with open_raster(image) as raster:
        if descriptor is None and raster.bands > _FEW_BANDS:
            descriptor = resolve("descriptor", _FOR_MANY_BANDS)
        chosen = choose_descriptor(descriptor, n_jobs, masked=False)
        window = window or min(WINDOW, max(min(raster.shape) // 4, 8, chosen.smallest))
        ready = _ready(chosen, raster, window, progress)
        # Windows less than a quarter of their side apart add nothing.
        distinct = 16 * math.prod(raster.shape) // window**2
        affordable = _CLUSTERED_VALUES // len(ready.get_feature_names_out())
        count = max(min(_CLUSTERED_WINDOWS, distinct, affordable), 20 * clusters)
        centres, rows, neighbours = examples.scattered(ready, raster, count, window, progress)
    if len(np.unique(rows, axis=0)) < clusters:
        raise TexloomError(f"{raster.name} has fewer than {clusters} windows that differ")

    # On so few rows, threads spend longer waiting for each other than working.
    with threadpool_limits(1):
        progress("clustering", 0, 1)
        codes, steady = k_means(rows, neighbours, clusters)
        centres, rows, codes = centres[steady], rows[steady], codes[steady]
        rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable")) + 1
        blocks = centres // (2 * window) @ [math.prod(raster.shape), 1]
        model = Model.fit(
            ready, rows, rank[codes], groups=blocks, window=window, folds=2, unit="windows"
        )
    model.evaluation.notes.append("The classes are clusters, so the score is no accuracy.")
    return model


def _ready(chosen: Descriptor, raster: Raster, window: int, progress: Progress) -> Descriptor:
    ready = calibrated(chosen, raster, progress)
    SlidingWindow(ready, raster).require_window(window, window)
    return ready
