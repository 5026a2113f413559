"""The images that a pixel classifier learns from, with what has been computed of them."""

import dataclasses
import functools
import os
from collections import OrderedDict
from collections.abc import Iterator, Sequence

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom._utils.progress import Progress
from texloom.features.raster_fit import calibration_of, middles
from texloom.filters.base import FilterBank
from texloom.images.boxes import Box
from texloom.images.calibration import Calibration
from texloom.images.image_set import Source
from texloom.images.raster import Raster
from texloom.images.raster_files import open_raster
from texloom.segmentation.brightness import Exposure, blocks_of
from texloom.segmentation.feature_tiles import FeatureTile, tile_side

_KEPT_BYTES = 400 << 20
_OPEN_IMAGES = 8


class Workspace:
    """Opens images when they are needed, and keeps the features that were used last."""

    def __init__(self, images: Sequence[Source], bank: FilterBank) -> None:
        self.images, self._unfitted = images, bank
        self._open = functools.lru_cache(_OPEN_IMAGES)(self._opened)
        self._rasters: dict[int, Raster] = {}
        self._blocks: dict[tuple[int, str], Floats] = {}
        self._banks: dict[tuple[int, ...], FilterBank] = {}
        self._tiles: OrderedDict[tuple[object, ...], FeatureTile] = OrderedDict()

    def raster(self, image: int) -> Raster:
        """It holds neither the file nor the pixels, so there may be any number."""
        if image not in self._rasters:
            self._rasters[image] = dataclasses.replace(
                self._open(image), read=lambda box: self._open(image).read(box), reopen=None
            )
        return self._rasters[image]

    def blocks(self, image: int, bank: FilterBank) -> Floats:
        if (key := (image, _identity(bank))) not in self._blocks:
            self._blocks[key] = blocks_of(self.raster(image), bank)
        return self._blocks[key]

    def bank(self, images: Sequence[int], progress: Progress) -> FilterBank:
        """Fitted on these images."""
        if (key := tuple(images)) not in self._banks:
            bank = self._unfitted.validated()
            if not hasattr(bank, "calibration_"):
                unfitted = Calibration(bank.bands, value_range=bank.value_range, nodata=bank.nodata)
                rasters = list(map(self.raster, images))
                bank.calibration_ = calibration_of(unfitted, rasters, 1, progress)
                if bank.value_range is not None:
                    bank.calibration_.warn_of_flat(middles(rasters), 1)
            self._banks[key] = bank
        return self._banks[key]

    def features(self, image: int, bank: FilterBank, tile: Box, exposure: Exposure) -> FeatureTile:
        key = _identity(bank), image, tile, exposure
        found = self._tiles.pop(key, None) or FeatureTile.read(
            bank, self.raster(image), tile, exposure
        )
        while (
            self._tiles and found.nbytes + sum(t.nbytes for t in self._tiles.values()) > _KEPT_BYTES
        ):
            self._tiles.popitem(last=False)
        self._tiles[key] = found
        return found

    def by_tile(self, image: int, points: Integers) -> Iterator[tuple[Box, Integers]]:
        """The tiles that some points lie in, each with the indices of its own."""
        raster = self.raster(image)
        side = tile_side(raster)
        keys = points // side @ [raster.shape[1], 1]
        for key in np.unique(keys).tolist():
            down, across = divmod(key, raster.shape[1])
            tile = Box(across * side, down * side, side, side).grown(0, raster.shape)
            yield tile, np.flatnonzero(keys == key)

    def _opened(self, image: int) -> Raster:
        source = self.images[image]
        with open_raster(source) as raster:
            if not isinstance(source, str | os.PathLike):
                return dataclasses.replace(raster, name=f"image {image}")
            return raster.reopen() if raster.files and raster.reopen else raster


def _identity(bank: FilterBank) -> str:
    """Banks of one workspace differ only in their calibration."""
    return repr(bank.calibration_.pack())
