"""The connected regions of a heat map that pass the threshold, found a tile at a time."""

from typing import NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Integers
from texloom.images.boxes import Box
from texloom.images.pixel_size import PixelSize

OUTLINE = 0.9
"""A region whose peak passes the threshold extends as far as this share of it."""
CORE = 0.75
"""Heat spreads beyond a defect, the further the stronger it is. So a region's area is that of its
pixels with at least this share of the greatest heat near them."""
_NEAR = 41
"""The side of the square that is near a pixel."""


class Defect(NamedTuple):
    """One defective region of an image.

    Examples
    --------
    >>> from texloom.images.boxes import Box
    >>> texloom.inspection.Defect(Box(4, 4, 3, 2), 6, 1.8, 5, 4, 6.0, "px").box.width
    3
    """

    box: Box
    """Round all of its heat."""
    pixels: int
    """An estimate of the size of the defect itself."""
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

    def __init__(self, width: int, threshold: float, core: float) -> None:
        self._threshold, self._core = threshold, core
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
        self._parts.append(_measure(tile, heat, labels, self._core))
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


def _measure(tile: Box, heat: Array, labels: Array, core: float) -> Array:
    from scipy import ndimage

    parts = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), start=1):
        own = labels[rows, columns] == number
        values = heat[rows, columns] * own
        y, x = divmod(int(values.argmax()), own.shape[1])
        if values[own].min() < core * values[y, x]:
            own &= values >= core * ndimage.maximum_filter(values, _NEAR, mode="constant")
        left, top = tile.x + columns.start, tile.y + rows.start
        box = left, top, tile.x + columns.stop, tile.y + rows.stop
        parts.append((*box, own.sum(), values[y, x], left + x, top + y))
    return np.array(parts, float)
