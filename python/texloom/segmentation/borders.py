"""Drawing borders, which a model's windows leave vague by a good part of their side.

Small windows are too poor to tell all classes apart, but near a border they need only choose
between the regions that meet there. A discriminant learns that from those regions' insides.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage, special

from texloom._utils.arrays import Array, Integers, Mask
from texloom.classifiers.lda import LDA
from texloom.descriptors.base import Descriptor
from texloom.descriptors.ring_cn import RingCN
from texloom.features.sliding_window import SlidingWindow
from texloom.segmentation.cells import describe
from texloom.segmentation.tiles import NO_CLASS

_MOST_LAYERS = 4
_MOST_EXAMPLES = 400
"""Of a class, in one tile."""

_MOST_EVIDENCE = 8
"""The log-odds that one small window may have against a class."""

_SMOOTHING = 1.5
"""Of the evidence, in cells."""

_LEAST_SHARE = 0.02
"""What a nearby class keeps, however the vote went."""


class _Discriminant(LDA):
    """As a default the ridge needs no validation, which would import pydantic."""

    ridge: float = 0.05


def border_descriptor(ready: Descriptor) -> Descriptor:
    """One that suits small windows, and sees the bands and range that the model's does."""
    descriptor, calibration = RingCN(radii=[1, 2]), ready.calibration_
    gray = calibration.gray or len(calibration.layer_names() or ()) > _MOST_LAYERS
    descriptor.calibration_ = replace(calibration, gray=gray, color_space="rgb")
    return descriptor


def sharpen(
    shares: Array,
    windows: SlidingWindow,
    centres: list[Integers],
    cell: int,
    window: tuple[int, int],
    wanted: Mask,
    threads: int,
) -> Array:
    """The vote's shares, weighed with what small windows say in the wanted cells near a border."""
    small = (max(4 * cell, 7),) * 2
    winners, reach = shares.argmax(axis=0), [(side // cell) | 1 for side in window]
    near = np.stack([ndimage.maximum_filter(winners == k, reach) for k in range(len(shares))])
    contested = near.sum(axis=0) > 1
    asked = contested & ndimage.maximum_filter(wanted, 2 * round(3 * _SMOOTHING) + 1)
    if not asked.any():
        return shares

    # Every other cell will do, since neighbours' windows are much the same pixels.
    examples = _examples(shares[:, ::2, ::2], contested[::2, ::2])
    parts = list(describe(windows, [c[::2] for c in centres], small, examples != NO_CLASS, threads))
    labels = np.concatenate([examples[cells] for cells, _ in parts] or [np.empty(0, int)])
    if len(taught := np.unique(labels)) < 2:
        return shares
    discriminant = _Discriminant().fit(np.concatenate([rows for _, rows in parts]), labels)

    evidence = np.zeros_like(shares)
    for cells, rows in describe(windows, centres, small, asked, threads, most=32):
        odds = discriminant.decision_function(rows).T
        odds = np.stack([0 * odds, odds]) if odds.ndim == 1 else odds
        rivals = near[taught][:, *cells]
        best = np.where(rivals, odds, odds.min(axis=0)).max(axis=0)
        evidence[taught[:, None], *cells] = (odds - best).clip(-_MOST_EVIDENCE, 0)
    evidence = ndimage.gaussian_filter(evidence, (0, _SMOOTHING, _SMOOTHING), mode="nearest")
    return special.softmax(
        np.where(near, evidence + np.log(shares + _LEAST_SHARE), -np.inf), axis=0
    )


def _examples(shares: Array, contested: Mask) -> Integers:
    """The class of some cells that lie deep in a region, and `NO_CLASS` elsewhere."""
    examples, winners = np.full(contested.shape, NO_CLASS), shares.argmax(axis=0)
    random = np.random.default_rng(0)
    for code, share in enumerate(shares):
        if (own := winners == code).any():
            depth = np.where(own, share + ~contested, 0)
            # Uncontested with nine tenths of the vote or, in a narrow region, as near as it gets.
            cells = np.flatnonzero(depth >= min(1.9, np.quantile(depth[own], 0.6)))
            examples.flat[random.permutation(cells)[:_MOST_EXAMPLES]] = code
    return examples
