"""The size, position and shape of connected regions."""

import math
from typing import Any, NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom.images.boxes import Box
from texloom.images.pixel_size import PixelSize

MEASURES = 15
"""The columns that `_core.RegionFinder` gives."""

COLUMNS = (
    *("pixels", "unit", "area", "perimeter", "diameter", "major_axis", "minor_axis"),
    *("eccentricity", "orientation", "circularity", "centroid_x", "centroid_y"),
    *("column", "row", "left", "top", "width", "height", "touches_edge"),
)


class Frame(NamedTuple):
    """Where the pixels of a map of classes lie."""

    part: Box
    """Of the image."""
    pixel_size: PixelSize | None = None
    transform: tuple[float, ...] | None = None
    """From the image's pixels to a map's coordinates: the six numbers of an affine matrix."""

    @property
    def size(self) -> PixelSize:
        return self.pixel_size or PixelSize(1, 1, "px")


def describe(measures: Floats, frame: Frame) -> dict[str, Array]:
    """`COLUMNS`, from what the finder measured. Lengths and areas are in the pixel size's unit."""
    _, pixels, left, top, right, bottom, column, row, xx, xy, yy = measures.T[:11]
    (x, y, unit), part = frame.size, frame.part
    area, perimeter = pixels * x * y, measures[:, 11:] @ _crofton(x, y)
    xx, xy, yy = xx * x * x, xy * x * y, yy * y * y
    gap = np.hypot(xx - yy, 2 * xy)
    major, minor = (xx + yy + gap) / 2, np.maximum(xx + yy - gap, 0) / 2
    column, row = column + part.x, row + part.y
    matrix = np.reshape(frame.transform or (x, 0, 0, 0, y, 0), (2, 3))
    centroids = matrix[:, :2] @ [column + 0.5, row + 0.5] + matrix[:, 2:]
    at_edge = (left == 0) | (top == 0) | (right == part.width) | (bottom == part.height)
    box = left + part.x, top + part.y, right - left, bottom - top
    columns: list[Any] = [
        *(pixels.astype(np.int64), np.full(len(pixels), unit), area, perimeter),
        *(np.sqrt(4 * area / np.pi), 4 * np.sqrt(major), 4 * np.sqrt(minor)),
        np.sqrt((major - minor) / np.where(major > 0, major, 1)),
        np.degrees(np.arctan2(-2 * xy, xx - yy) / 2) + 0,
        np.minimum(4 * np.pi * area / perimeter**2, 1),
        *(*centroids, column, row, *(side.astype(np.int64) for side in box), at_edge),
    ]
    return dict(zip(COLUMNS, columns, strict=True))


def _crofton(x: float, y: float) -> Floats:
    """The length that one crossing of the border stands for, across, down and along the diagonals.

    By Crofton's formula it is half the lines' spacing times the angle that they stand for.
    """
    slope, spacing = math.atan2(y, x), x * y / math.hypot(x, y)
    return np.array([y * slope, x * (math.pi / 2 - slope), *[spacing * math.pi / 4] * 2]) / 2
