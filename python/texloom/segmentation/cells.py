"""Grids of cells, a few pixels across, on which segmentation does its work."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from texloom._utils.arrays import Array, Integers, Mask
from texloom.features.sliding_window import SlidingWindow
from texloom.features.windows import whole_spans
from texloom.images.boxes import Box, tiles_of
from texloom.parallel.ordered import in_order, stop_if_abandoned

_BLOCK_VALUES = 1 << 20


def describe(
    windows: SlidingWindow,
    centres: list[Integers],
    window: tuple[int, int],
    wanted: Mask,
    threads: int = 1,
    most: int = 128,
) -> Iterator[tuple[tuple[Integers, Integers], Array]]:
    """Yield some of the wanted cells, and the features of the window round each.

    `centres` are the cells' rows and columns in the raster. Windows are moved inwards at its
    edges, since a cropped one is unlike those that were learned from. Cells go in blocks with a
    side of at most `most`, and one with nothing to measure is passed over.
    """
    rows, columns = map(whole_spans, centres, window, windows.raster.shape)
    side = min(most, max(1, math.isqrt(_BLOCK_VALUES // len(windows.names))))
    for block in tiles_of((len(rows), len(columns)), side):
        stop_if_abandoned()
        down, across = np.nonzero(wanted[block.slices])
        if not len(down):
            continue
        down, across = down + block.y, across + block.x
        box = Box.spanning(down[0], down[-1] + 1, across.min(), across.max() + 1)
        bands = np.array_split(rows[box.slices[0]], min(threads, max(1, box.height // 4)))
        measure = functools.partial(windows, columns=columns[box.slices[1]])
        with in_order(measure, bands, len(bands)) as measured:
            values = next(measured) if len(bands) == 1 else np.vstack(list(measured))
        values = values[down - box.y, across - box.x]
        if (found := np.isfinite(values).all(axis=1)).any():
            yield (down[found], across[found]), values if found.all() else values[found]


def interpolate(planes: Array, rows: Array, columns: Array) -> Array:
    """Bilinearly, at fractional places along the last two axes."""
    planes = planes.astype(np.float32, copy=False)
    for axis, places in ((-1, columns), (-2, rows)):
        places = places.clip(0, planes.shape[axis] - 1)
        planes, rise = (planes.take(end(places).astype(int), axis) for end in (np.floor, np.ceil))
        rise -= planes
        rise *= (places % 1).astype(np.float32).reshape(-1, *[1] * (axis == -2))
        planes += rise
    return planes
