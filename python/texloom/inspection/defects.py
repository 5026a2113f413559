"""The connected regions of a heat map that pass the threshold, found a tile at a time."""

from typing import NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Integers
from texloom.images.boxes import Box
from texloom.images.pixel_size import PixelSize

OUTLINE = 0.9
"""A region whose peak passes the threshold extends as far as this share of it."""


class Defect(NamedTuple):
    """One defective region of an image.

    Examples
    --------
    >>> from texloom.images.boxes import Box
    >>> texloom.inspection.Defect(Box(4, 4, 3, 2), 6, 1.8, 5, 4, 6.0, "px").box.width
    3
    """

    box: Box
    pixels: int
    peak: float
    """Its greatest heat."""
    peak_x: int
    peak_y: int
    area: float
    """In the square of `unit`."""
    unit: str
    """A length such as "mm", or "px" if the image does not state its pixel size."""


class DefectFinder:
    """Takes a heat map's tiles in reading order. It keeps one row of pixels between them."""

    def __init__(self, width: int, threshold: float) -> None:
        self._threshold = threshold
        self._parts: list[Array] = []
        """Left, top, right, bottom, pixels, peak, and the peak's x and y, of regions of tiles."""
        self._touching: list[Integers] = []
        self._count = 0
        # Each has a pixel to spare at either end. A part's number starts at 1.
        self._above, self._below = np.zeros((2, width + 2), np.intp)
        self._left = np.zeros(0, np.intp)

    def add(self, tile: Box, heat: Array) -> None:
        if tile.x == 0:
            self._above, self._below = self._below, np.zeros_like(self._below)
            self._left = np.zeros(0, np.intp)
        inside = heat > OUTLINE * self._threshold
        if not inside.any():
            self._left = np.zeros(0, np.intp)
            return
        from scipy import ndimage

        labels, count = ndimage.label(inside, np.ones((3, 3)))
        self._parts.append(_measure(tile, heat, labels))
        top, bottom, left, right = (
            np.where(line > 0, line + self._count, 0)
            for line in (labels[0], labels[-1], labels[:, 0], labels[:, -1])
        )
        for line, beside in (top, self._above[tile.x :]), (left, self._left):
            for shift in range(3 if len(beside) else 0):
                pairs = np.array([line, beside[shift : shift + len(line)]])
                self._touching.append(pairs[:, pairs.all(axis=0)] - 1)
        self._below[tile.x + 1 : tile.x + 1 + tile.width], self._left = bottom, np.pad(right, 1)
        self._count += count

    def defects(self, min_pixels: int, pixel_size: PixelSize | None) -> list[Defect]:
        """The strongest first."""
        if not self._count:
            return []
        from scipy.sparse import coo_array, csgraph

        pairs, parts = np.hstack(self._touching), np.vstack(self._parts)
        graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (self._count, self._count))
        regions = csgraph.connected_components(graph, directed=False)[1]
        order = np.lexsort((-parts[:, 5], regions))
        parts, starts = parts[order], np.unique(regions[order], return_index=True)[1]
        corners = np.minimum.reduceat(parts[:, :2], starts)
        sizes = np.maximum.reduceat(parts[:, 2:4], starts) - corners
        pixels = np.add.reduceat(parts[:, 4], starts)
        table = np.column_stack([corners, sizes, pixels, parts[starts, 5:]])
        table = table[(table[:, 5] > self._threshold) & (pixels >= min_pixels)]
        size = pixel_size or PixelSize(1, 1, "px")
        return [
            Defect(Box(*map(int, box)), int(n), peak, int(x), int(y), n * size.area, size.unit)
            for *box, n, peak, x, y in table[(-table[:, 5]).argsort(kind="stable")].tolist()
        ]


def _measure(tile: Box, heat: Array, labels: Array) -> Array:
    from scipy import ndimage

    parts = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), start=1):
        own = labels[rows, columns] == number
        y, x = divmod(int((heat[rows, columns] * own).argmax()), own.shape[1])
        left, top = tile.x + columns.start, tile.y + rows.start
        box = left, top, tile.x + columns.stop, tile.y + rows.stop
        parts.append((*box, own.sum(), heat[rows, columns][y, x], left + x, top + y))
    return np.array(parts, float)
