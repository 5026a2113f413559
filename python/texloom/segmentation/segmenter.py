"""From a classifier of images to a class for every pixel of a tile."""

import math

import numpy as np

from texloom._utils.arrays import Array, Levels, Mask
from texloom._utils.progress import Progress
from texloom.errors import TexloomError
from texloom.features.raster_fit import calibrated, naming
from texloom.features.sliding_window import SlidingWindow
from texloom.features.windows import MAX_STEP, MAX_WINDOW, check_length
from texloom.images.boxes import Box, tiles_of
from texloom.images.raster import Raster
from texloom.images.stack import Stack
from texloom.models import Model
from texloom.plugins.resolve import choose_descriptor
from texloom.segmentation.borders import border_descriptor, sharpen
from texloom.segmentation.brightness import UNCHANGED
from texloom.segmentation.cells import interpolate
from texloom.segmentation.legend import Legend
from texloom.segmentation.small_regions import Claim, claims
from texloom.segmentation.tiles import NO_CLASS, TilePrediction
from texloom.segmentation.voting import vote

TILE_CELLS = 256
_LARGEST_TILE = 2048
_READ_VALUES = 1 << 22


class Segmenter:
    exposure, most_at_once = UNCHANGED, None

    def __init__(
        self,
        model: Model,
        raster: Raster,
        window: int | None,
        step: int | None,
        sharp: bool,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        self.classes, self.legend = model.classes, Legend.of(model.classes)
        chosen = choose_descriptor(model.descriptor, n_jobs, masked=False)
        ready = calibrated(chosen, raster, progress)
        self.model, self.raster, self.sharp = model, raster, sharp
        if window is not None:
            check_length("window", window, MAX_WINDOW)
        elif model.window is None:
            raise TexloomError("the model does not record its window, so give one")
        height, width = (window, window) if window else model.window or (0, 0)
        self.window = min(height, MAX_WINDOW), min(width, MAX_WINDOW)
        self.windows = SlidingWindow(ready, raster)
        self.windows.require_window(*self.window)
        self._small = SlidingWindow(border_descriptor(ready), raster)

        shorter, longer = sorted(map(min, self.window, raster.shape))
        # A power of two, so that whole cells make up a tile.
        self.cell = 1 << int(math.log2(max(1, min(4, shorter // 4), longer // 32)))
        self.side = min(TILE_CELLS * self.cell, _LARGEST_TILE)
        if step is not None:
            check_length("step", step, MAX_STEP)
        self.step = max(self.cell, step or max(shorter // 4, min(shorter, 4)))

    def __call__(self, tile: Box, probabilities: bool, threads: int) -> TilePrediction:
        picture, valid = self._look(tile)
        codes, confidence = np.full(tile.shape, NO_CLASS, np.int32), np.zeros(tile.shape, "f4")
        planes = np.zeros((len(self.classes), *tile.shape), "f4") if probabilities else None
        around = tile.grown(self.cell * -(-max(self.window) // self.cell), self.raster.shape)
        centres = [
            np.arange(side.start, side.stop, self.cell) + self.cell // 2
            for side in (around.rows, around.columns)
        ]
        regions = valid.any() and vote(
            self.model, self.windows, self.window, self.step, centres, threads
        )
        if not regions:
            return TilePrediction(codes, confidence, picture, 0, _blanked(planes, codes))

        inside, shares = tile.within(around), regions.shares
        if self.sharp and len(regions.classes) > 1:
            wanted = np.zeros(shares.shape[1:], bool)
            wanted[
                *(slice(s.start // self.cell, -(-s.stop // self.cell)) for s in inside.slices)
            ] = True
            shares = sharpen(shares, self._small, centres, self.cell, self.window, wanted, threads)

        places = [
            (np.array(side) + 0.5) / self.cell - 0.5 for side in (inside.rows, inside.columns)
        ]
        best = np.zeros(tile.shape, np.float32)
        for code, share in zip(regions.classes, shares, strict=True):
            enlarged = interpolate(share, *places)
            codes[(enlarged > best) & valid] = code
            np.maximum(best, enlarged, out=best)
            if planes is not None:
                planes[code] = enlarged
        sure = interpolate((shares * regions.confidence).sum(axis=0), *places)
        unfamiliar = float(np.mean(interpolate(regions.unfamiliar, *places)[valid]))
        found = TilePrediction(codes, best * sure * valid, picture, unfamiliar, planes)
        # A model without a profile is of the first format, and keeps that format's answers.
        if self.model.profile is not None:
            winners = regions.classes[shares.argmax(axis=0)]
            for claim in claims(
                self.model,
                self.windows,
                self.window,
                regions.predictions,
                winners,
                centres,
                threads,
            ):
                _grant(claim, tile, found)
        return found._replace(probabilities=_blanked(planes, codes))

    def warn(self) -> None:
        self.windows.warn()

    def _look(self, tile: Box) -> tuple[Levels, Mask]:
        picture, valid = np.empty((*tile.shape, 3), np.uint8), np.ones(tile.shape, bool)
        for piece in tiles_of(tile.shape, math.isqrt(_READ_VALUES // self.raster.bands)):
            with naming(self.raster):
                raw = Stack.of(self.raster.read(tile.piece(piece)))
                seen = self._small.descriptor.calibration_.prepare(raw)
            picture[piece.slices] = seen.pixels[0, ..., : 3 if seen.layers >= 3 else 1]
            if seen.valid is not None:
                valid[piece.slices] = seen.valid[0]
        return picture, valid


def _grant(claim: Claim, tile: Box, found: TilePrediction) -> None:
    """Give a window's pixels its class or, if it makes no region, only doubt their own."""
    box = claim.box.within(tile).grown(0, tile.shape)
    if min(box.shape) <= 0:
        return
    codes, confidence = found.codes[box.slices], found.confidence[box.slices]
    others = (codes != NO_CLASS) & (codes != claim.code)
    if not claim.is_region:
        confidence[others] *= 1 - claim.confidence / 2
        return
    codes[others], confidence[others] = claim.code, claim.confidence
    if found.probabilities is not None:
        planes = found.probabilities[:, *box.slices]
        planes[:, others] *= 1 - claim.confidence
        planes[claim.code, others] += claim.confidence


def _blanked(planes: Array | None, codes: Array) -> Array | None:
    if planes is not None:
        planes[:, codes == NO_CLASS] = np.nan
    return planes
