"""From a classifier of pixels to the classes of a tile."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom._utils.progress import silent
from texloom.features.raster_fit import blank, naming, settled
from texloom.filters.base import FilterBank
from texloom.images.boxes import Box
from texloom.images.raster import Raster
from texloom.segmentation.brightness import UNCHANGED, Exposure, blocks_of
from texloom.segmentation.feature_tiles import FeatureTile, tile_bytes, tile_side
from texloom.segmentation.legend import Legend
from texloom.segmentation.tiles import NO_CLASS, TilePrediction

if TYPE_CHECKING:
    from texloom.segmentation.pixel_model import PixelModel

_MEMORY = 500 << 20
"""For the tiles that are being worked on."""

_PROBES, _WIDEST_GAP = 32, 32
"""Familiarity is tested on a grid with at least this many points a side, at most this far apart."""


@dataclass(frozen=True, eq=False)
class PixelSegmenter:
    model: PixelModel
    raster: Raster
    bank: FilterBank
    """The model's, with the raster's depth settled."""
    exposure: Exposure
    kept: Callable[[FilterBank, Box, Exposure], FeatureTile] | None = None
    """Gives a tile's features, if it may have them already."""

    @classmethod
    def of(cls, model: PixelModel, raster: Raster, blocks: Floats | None = None) -> Self:
        """`blocks` are the raster's, if they are known."""
        bank, exposure = model.bank.validated(), UNCHANGED
        with naming(raster):
            bank.calibration_ = settled(bank.calibration_, raster, 1, silent)
            bank.prepare(blank(raster, 1, 1))
            if model.lighting is not None and model.lighting.suits(raster):
                blocks = blocks_of(raster, bank) if blocks is None else blocks
                exposure = model.lighting.match(blocks)
        return cls(model, raster, bank, exposure)

    @property
    def classes(self) -> Array:
        return self.model.classes

    @property
    def legend(self) -> Legend:
        return self.model.legend

    @property
    def side(self) -> int:
        return tile_side(self.raster, len(self.classes))

    @property
    def most_at_once(self) -> int:
        return 1 if self.kept else max(1, _MEMORY // tile_bytes(self.raster, len(self.classes)))

    def __call__(self, tile: Box, probabilities: bool, threads: int) -> TilePrediction:
        if self.kept:
            features = self.kept(self.bank, tile, self.exposure)
        else:
            features = FeatureTile.read(self.bank, self.raster, tile, self.exposure)
        codes, best, planes = features.classify(self.model.network, self.model.fine, tile, threads)
        image, inside = features.image, tile.within(features.around).slices
        if image.valid is not None:
            missing = ~image.valid[inside]
            codes[missing], best[missing] = NO_CLASS, 0
            if probabilities:
                planes[:, missing] = np.nan
        picture = image.pixels[*inside, : 3 if image.pixels.shape[2] >= 3 else 1]
        unfamiliar = self._unfamiliar(features, tile)
        return TilePrediction(codes, best, picture, unfamiliar, planes if probabilities else None)

    def warn(self) -> None:
        pass

    def _unfamiliar(self, features: FeatureTile, tile: Box) -> float:
        gap = min(max(1, math.isqrt(math.prod(self.raster.shape)) // _PROBES), _WIDEST_GAP)
        axes = (side[min(gap, len(side)) // 2 :: gap] for side in (tile.rows, tile.columns))
        points = np.stack(np.meshgrid(*map(np.array, axes), indexing="ij"), axis=2).reshape(-1, 2)
        rows = features.rows(points[features.has_data(points)])
        return float(self.model.familiarity.unfamiliar(rows).mean()) if len(rows) else 0.0
