"""Finding the regions that are about as large as the window, which the vote would lose.

Only one window fits such a region, and the many that straddle its border outvote it. So a class
that loses the vote is tried again: its best window is moved until it fits, and if the
model is then sure of it, the region is that window.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from texloom._utils.arrays import Array, Integers
from texloom.features.sliding_window import SlidingWindow
from texloom.features.windows import whole_spans
from texloom.images.boxes import Box
from texloom.models import Model
from texloom.parallel.ordered import in_order
from texloom.segmentation.cells import describe
from texloom.segmentation.tiles import NO_CLASS
from texloom.segmentation.voting import WindowPredictions

SURE = 0.9
"""The confidence at which one window that is not novel makes a region."""

_LOST = 0.7
"""A window has lost the vote if its class has less than this share of its pixels."""

_MOST_TRIED = 48
"""In one tile."""


class Claim(NamedTuple):
    box: Box
    """In the raster."""
    code: int
    confidence: float
    is_region: bool


def claims(
    model: Model,
    windows: SlidingWindow,
    window: tuple[int, int],
    predictions: WindowPredictions,
    winners: Array,
    centres: list[Integers],
    threads: int,
) -> Iterator[Claim]:
    """The windows that lost to `winners`, the classes of the cells at `centres`; the best last."""
    shape, step = windows.raster.shape, predictions.step
    reach = [2 * (side // step) + 1 for side in window]
    novelty = predictions.novelty + 1e-9 * np.arange(predictions.codes.size).reshape(
        predictions.codes.shape
    )
    losers = []
    for code in np.unique(predictions.codes[predictions.codes != NO_CLASS]).tolist():
        own = np.where(predictions.codes == code, novelty, np.inf)
        best = np.isfinite(own) & (own == ndimage.minimum_filter(own, reach))
        for index in map(tuple, np.argwhere(best)):
            centre = np.array([axis[k] for axis, k in zip(predictions.lattice, index, strict=True)])
            box = _box(centre, window, shape)
            cells = (
                slice(*np.searchsorted(axis, [side.start, side.stop]))
                for axis, side in zip(centres, box.slices, strict=True)
            )
            if (inside := winners[*cells]).size and np.mean(inside == code) < _LOST:
                losers.append((own[index], code, centre))

    def claim(loser: tuple[float, int, Integers]) -> Claim:
        _, code, centre = loser
        centre, confidence, its_novelty = _fitted(model, windows, window, code, centre, step)
        is_region = confidence >= SURE and its_novelty <= 1
        return Claim(_box(centre, window, shape), code, confidence, is_region)

    tried = sorted(losers, key=lambda entry: entry[0])[:_MOST_TRIED]
    with in_order(claim, reversed(tried), threads) as made:
        yield from made


def _fitted(
    model: Model,
    windows: SlidingWindow,
    window: tuple[int, int],
    code: int,
    centre: Integers,
    step: int,
) -> tuple[Integers, float, float]:
    """Move a window, by ever smaller steps, to where it is least novel and still of its class."""
    confidence, novelty = 0.0, np.inf
    for move in sorted({max(1, step >> halvings) for halvings in (1, 2, 3)}, reverse=True):
        lattice = [
            (own + move * np.arange(-1, 2)).clip(0, size - 1)
            for own, size in zip(centre, windows.raster.shape, strict=True)
        ]
        for (down, across), rows in describe(windows, lattice, window, np.ones((3, 3), bool)):
            found = model.predict_rows(rows)
            own = np.where(found.codes == code, found.novelty, np.inf)
            if own[best := own.argmin()] < novelty:
                centre = np.array([lattice[0][down[best]], lattice[1][across[best]]])
                confidence, novelty = float(found.confidence[best]), float(own[best])
    return centre, confidence, novelty


def _box(centre: Integers, window: tuple[int, int], shape: tuple[int, int]) -> Box:
    rows, columns = map(whole_spans, centre[:, None], window, shape)
    return Box.spanning(*rows[0], *columns[0])
