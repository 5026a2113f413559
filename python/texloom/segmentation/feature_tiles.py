"""A filter bank's features over one tile of a raster, and the classes that a network gives them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from texloom import _core
from texloom._utils.arrays import Array, Integers
from texloom.errors import TexloomError
from texloom.features.raster_fit import naming
from texloom.filters.base import FeatureMaps, FilterBank
from texloom.filters.planes import Planes, fill, gaussian, gaussian_taps, reach
from texloom.images.boxes import Box, Shape
from texloom.images.raster import Raster
from texloom.images.stack import Image
from texloom.segmentation.brightness import UNCHANGED, Exposure
from texloom.segmentation.network import Network

TILE = 1024
_TILE_VALUES = 80 << 20
"""Tiles are smaller if their features and probabilities would be more than this."""

_CELL, _WINDOW, _BLEND = 4, 2.0, 1.0
"""The guided filter's cells in pixels, and its two deviations in cells."""

_REACH = _CELL * (reach(_WINDOW) + reach(_BLEND) + 1)
_NOISE = 4.0
"""The variance, in levels, below which the guided filter sees no edge."""


def tile_side(raster: Raster, classes: int = 0) -> int:
    """A multiple of 32. A raster a little larger than a tile is one tile, to save the overlap."""
    most = math.isqrt(_TILE_VALUES // _values_a_pixel(raster, classes))
    if max(raster.shape) <= min(most, 3 * TILE // 2):
        return -(-max(raster.shape) // 32) * 32
    return min(TILE, max(256, (most - 448) // 32 * 32))


def tile_bytes(raster: Raster, classes: int) -> int:
    """About the most memory that the work on one tile takes."""
    side = tile_side(raster, classes) + 448
    return 4 * math.prod(min(side, own) for own in raster.shape) * _values_a_pixel(raster, classes)


def _values_a_pixel(raster: Raster, classes: int) -> int:
    return 22 + 3 * raster.bands + classes


@dataclass(frozen=True, eq=False)
class FeatureTile:
    """Boxes and points are in the raster's pixels. Within the tile, no result depends on it."""

    around: Box
    """The tile with its margin, which is what the other fields cover."""
    image: Image
    maps: list[FeatureMaps]
    guide: Planes
    """The smoothed brightness, whose edges borders are drawn along."""

    @classmethod
    def read(cls, bank: FilterBank, raster: Raster, tile: Box, exposure: Exposure) -> Self:
        multiple = math.lcm(bank.alignment, 32)
        around = _aligned(tile, max(bank.halo, 40) + _REACH, multiple, raster.shape)
        with naming(raster):
            pixels = raster.read(around)
            image = bank.prepare(pixels)
            if exposure != UNCHANGED:
                # A fill value that marks missing data is known only before the change.
                image = bank.prepare(exposure.apply(pixels), image.valid)
        maps = [
            FeatureMaps(np.ascontiguousarray(planes, np.float32), step)
            for planes, step in bank.filter(image)
        ]
        if any(multiple % step or step & (step - 1) for _, step in maps):
            raise TexloomError(f"{bank!r} cannot classify pixels: its steps must be powers of two")
        layers = np.moveaxis(image.pixels, 2, 0)
        brightness = layers[0].astype(np.float32)
        for layer in layers[1:]:
            brightness += layer
        guide = gaussian(fill(brightness, image.valid), 1)
        # Centred, so that its variance keeps its digits.
        guide *= 1 / len(layers)
        guide -= 128
        return cls(around, image, maps, guide)

    @property
    def nbytes(self) -> int:
        return sum(planes.nbytes for planes, _ in self.maps) + 2 * self.guide.nbytes

    @property
    def steps(self) -> Integers:
        """Each feature's resolution."""
        return np.repeat([step for _, step in self.maps], [len(planes) for planes, _ in self.maps])

    def has_data(self, points: Integers) -> Array:
        valid = self.image.valid
        return np.ones(len(points), bool) if valid is None else valid[*self._local(points).T]

    def rows(self, points: Integers) -> Planes:
        """The features at some points, each a row and a column."""
        if not len(points):
            return np.empty((0, len(self.steps)), np.float32)
        local = np.ascontiguousarray(self._local(points), np.uintp)
        return np.ascontiguousarray(_core.sample_maps(self.maps, self.around.shape, local)[0].T)

    def probabilities(self, network: Network, box: Box, threads: int = 1) -> tuple[Box, Planes]:
        """The network's own, over as much round a box as `smooth` needs."""
        local = _aligned(box.within(self.around), _REACH, _CELL, self.around.shape)
        layers = [network.hidden, network.output]
        found = _core.pixel_probabilities(self.maps, self.around.shape, layers, local, threads)
        return self.around.piece(local), found

    def smooth(self, covered: Box, planes: Planes, fine: Sequence[int] = ()) -> None:
        """Smooth probabilities in place, but for those of the `fine` classes."""
        kept = planes[list(fine)]
        guide = np.ascontiguousarray(self.guide[covered.within(self.around).slices])
        _core.guided(planes, guide, gaussian_taps(_WINDOW), gaussian_taps(_BLEND), _NOISE)
        if len(kept):
            planes[list(fine)] = 0
            # The other classes share what the fine ones leave.
            planes *= (1 - kept.sum(axis=0)).clip(0) / (planes.sum(axis=0) + np.float32(1e-20))
            planes[list(fine)] = kept

    def classify(
        self, network: Network, fine: Sequence[int], box: Box, threads: int = 1
    ) -> tuple[Array, Planes, Planes]:
        """Each pixel's class, the probability of that class, and those of all classes."""
        covered, planes = self.probabilities(network, box, threads)
        self.smooth(covered, planes, fine)
        codes, best = _core.winners(planes)
        inside = box.within(covered).slices
        return codes[inside], best[inside], planes[:, *inside]

    def _local(self, points: Integers) -> Integers:
        return points - np.array([self.around.y, self.around.x], np.intp)


def _aligned(box: Box, margin: int, multiple: int, shape: Shape) -> Box:
    """With at least a margin, and sides at multiples, as far as an image of this shape goes."""
    top, left = ((start - margin) // multiple * multiple for start in (box.y, box.x))
    bottom, right = (
        -(-(side.stop + margin) // multiple) * multiple for side in (box.rows, box.columns)
    )
    return Box.spanning(top, bottom, left, right).grown(0, shape)
