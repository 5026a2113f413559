"""Models that learn from a raster: from what is marked on it, or with no labels."""

import math
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from texloom.datasets.names import listing
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.images.image_set import Source
from texloom.inputs import Describer, choose_descriptor
from texloom.maps import examples
from texloom.maps.calibration import calibrated
from texloom.maps.clusters import k_means
from texloom.maps.labels import MAX_CLASSES, Marks, painted
from texloom.maps.measuring import Measurer
from texloom.maps.rasters import Raster, needs_geo, open_raster
from texloom.maps.windows import MAX_WINDOW, check_length
from texloom.models.chain import Chain
from texloom.models.model import Model
from texloom.plugins.builtin import DEFAULT_CLASSIFIER
from texloom.progress import Progress, silent

WINDOW = 32

VECTOR_SUFFIXES = (".gpkg", ".shp", ".geojson", ".json", ".fgb", ".kml", ".gml", ".zip")

_FOLDS = 5
_CLUSTERED_WINDOWS = 1500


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
    """Train a model on the windows of a raster that have been given a class.

    The score holds out whole polygons or painted regions, and with each one all those of its
    class whose windows could overlap its own.

    Parameters
    ----------
    labels
        A label image of the raster's size, as a file or an array, in which 0 is no label; or a
        GeoPackage, Shapefile or GeoJSON of polygons, lines or points, in any coordinate system.
    field, layer
        The attribute that holds a shape's class, and the layer, where the file leaves a doubt.
    """
    check_length("window", window, MAX_WINDOW)
    chosen = choose_descriptor(descriptor, n_jobs, masked=False)
    Chain.of(reducer, classifier, chosen)  # A misspelt name is refused before any work.
    with open_raster(image) as raster:
        with _open_marks(labels, raster, field, layer) as marks:
            centres, classes, groups = examples.choose(marks, raster, window, progress)
        ready = _ready(chosen, raster, window, progress)
        kept, rows = examples.describe_at(ready, raster, centres, window, progress)

    notes, present = list(marks.notes), np.unique(classes[kept]).tolist()
    if lost := sorted(map(str, {*marks.expected, *classes.tolist()} - {*present})):
        notes.append(f"Left out, as no window of theirs can be measured: {listing(lost)}.")
    classes, groups = classes[kept], groups[kept]
    if lone := [str(one) for one in present if len(np.unique(groups[classes == one])) == 1]:
        notes.append(
            f"A class with one region cannot be scored: {listing(lone)}. "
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
            progress=progress,
        )
    model.evaluation.notes.extend(notes)
    return model


def cluster(
    image: Source,
    clusters: int,
    *,
    descriptor: Describer = None,
    window: int = WINDOW,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> Model:
    """A model whose classes are the raster's own textures, numbered from 1, the commonest first.

    Windows from all over the raster are clustered by k-means, in the directions in which they
    differ more over the raster than from their neighbours.
    """
    check_length("window", window, MAX_WINDOW)
    if not 2 <= clusters <= MAX_CLASSES:
        raise TexloomError(f"clusters={clusters}: it should be from 2 to {MAX_CLASSES}")
    chosen = choose_descriptor(descriptor, n_jobs, masked=False)
    count = max(_CLUSTERED_WINDOWS, 20 * clusters)
    with open_raster(image) as raster:
        ready = _ready(chosen, raster, window, progress)
        random = np.random.default_rng(0)
        centres = random.integers(0, raster.shape, (count, 2))
        centres = centres[np.lexsort(centres.T[::-1])]
        # Each has a neighbour beside or below it, and so mostly of its own texture.
        moves = window * np.eye(2, dtype=int)[random.integers(0, 2, count)]
        moves[(centres + moves + window // 2 > raster.shape).any(axis=1)] *= -1
        pairs = np.stack([centres, centres + moves], axis=1).reshape(-1, 2)
        kept, rows = examples.describe_at(ready, raster, pairs, window, progress)
    firsts = np.flatnonzero((np.diff(kept) == 1) & (kept[:-1] % 2 == 0))
    if len(np.unique(rows[firsts], axis=0)) < clusters:
        raise TexloomError(f"{raster.name} has fewer than {clusters} windows that differ")

    with threadpool_limits(chosen.threads):
        progress("clustering", 0, 1)
        codes, steady = k_means(rows[firsts], rows[firsts + 1], clusters)
        firsts, codes = firsts[steady], codes[steady]
        rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable")) + 1
        blocks = pairs[kept[firsts]] // (2 * window) @ [math.prod(raster.shape), 1]
        model = Model.fit(ready, rows[firsts], rank[codes], groups=blocks, window=window, folds=2)
    model.evaluation.notes.append("The classes are clusters, so the score is no accuracy.")
    return model


def _ready(chosen: Descriptor, raster: Raster, window: int, progress: Progress) -> Descriptor:
    ready = calibrated(chosen, raster, progress)
    Measurer(ready, raster).require_window(window, window)
    return ready


def _open_marks(
    labels: Source, raster: Raster, field: str | None, layer: str | None
) -> AbstractContextManager[Marks]:
    if isinstance(labels, str | os.PathLike) and Path(labels).suffix.lower() in VECTOR_SUFFIXES:
        try:
            from texloom.maps.polygons import drawn
        except ImportError:
            raise needs_geo(f"reading {labels}") from None
        return nullcontext(drawn(Path(labels), raster, field, layer))
    if field or layer:
        raise TexloomError("a field and a layer are for polygons, not a label image")
    return painted(labels, raster)
