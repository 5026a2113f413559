"""Finding regions: a vote among a model's verdicts on the windows round each place.

A window that straddles a border looks like neither side, and often like some third class. It is
novel to the model, so a verdict weighs less the more novel its window is.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from texloom._utils.arrays import Array, Integers
from texloom.features.sliding_window import SlidingWindow
from texloom.models import Model
from texloom.segmentation.cells import describe, interpolate
from texloom.segmentation.tiles import NO_CLASS

_SPREAD = 1 / 3
"""The deviation of the Gaussian that a verdict is spread by, as a share of the window."""

_TYPICAL = 0.25
"""The share of windows, the least novel, that have a full vote."""

_TINY = 1e-30


class WindowPredictions(NamedTuple):
    """For the windows round the points of a lattice."""

    lattice: list[Integers]
    """The rows and the columns of the points."""
    step: int
    codes: Integers
    confidence: Array
    novelty: Array


class Regions(NamedTuple):
    classes: Integers
    """The codes of those that win somewhere."""
    shares: Array
    """Of the vote: classes × rows × columns of cells."""
    confidence: Array
    """Likewise, the model's mean confidence in the windows that voted for a class."""
    unfamiliar: Array
    """The cells round which every window is novel."""
    predictions: WindowPredictions


def vote(
    model: Model,
    windows: SlidingWindow,
    window: tuple[int, int],
    step: int,
    centres: list[Integers],
    threads: int,
) -> Regions | None:
    """`None` if no window round these cells has anything to measure."""
    lattice = [np.arange(c[0] // step, c[-1] // step + 1) * step + step // 2 for c in centres]
    shape = len(lattice[0]), len(lattice[1])
    codes, confidence, novelty = np.full(shape, NO_CLASS), np.zeros(shape), np.ones(shape)
    for cells, rows in describe(windows, lattice, window, np.ones(shape, bool), threads):
        found = model.predict_rows(rows)
        codes[cells], confidence[cells], novelty[cells] = (
            found.codes,
            found.confidence,
            found.novelty,
        )
    measured = codes != NO_CLASS
    if not measured.any():
        return None
    predictions = WindowPredictions(lattice, step, codes, confidence, novelty)
    oddness = np.maximum(novelty / np.quantile(novelty[measured], _TYPICAL), 1)
    weights = np.where(measured, confidence / oddness**2, 0) + _TINY
    if not measured.all():
        # A gap takes the nearest verdict, with the least weight there is.
        nearest = tuple(ndimage.distance_transform_edt(~measured, return_indices=True)[1])
        codes = codes[nearest]

    def spread(values: Array) -> Array:
        deviations = [_SPREAD * side / step for side in window]
        return ndimage.gaussian_filter(values, deviations, mode="nearest", truncate=2.5)

    leader, lead = codes.copy(), np.zeros(shape)
    for code in np.unique(codes):
        votes = spread(weights * (codes == code))
        leader[votes > lead], lead = code, np.maximum(lead, votes)
    classes = np.unique(leader)
    votes = np.stack([spread(weights * (codes == code)) for code in classes])
    sure = np.stack([spread(weights * confidence * (codes == code)) for code in classes])
    places = [(own - its[0]) / step for own, its in zip(centres, lattice, strict=True)]
    shares, sure = votes / votes.sum(axis=0), sure / np.maximum(votes, _TINY**2)
    # Where a class has no votes it has no confidence either, so its nearest stands in.
    for plane, own in zip(sure, votes, strict=True):
        if not own.all():
            plane[:] = plane[
                tuple(ndimage.distance_transform_edt(own == 0, return_indices=True)[1])
            ]
    familiar = ndimage.maximum_filter(measured & (novelty <= 1), [s // step | 1 for s in window])
    unfamiliar = interpolate(familiar, *places) < 0.5
    shares, sure = interpolate(shares, *places), interpolate(sure, *places)
    return Regions(classes, shares, sure, unfamiliar, predictions)
