"""One calibration for a whole raster, so that no tile is judged by its own values."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from texloom._utils.arrays import Array
from texloom._utils.progress import Progress
from texloom.errors import ImageError
from texloom.features.extractor import Extractor
from texloom.images.boxes import Box, tiles_of
from texloom.images.calibration import AllMasked, Calibration
from texloom.images.image_set import ImageSet
from texloom.images.names import listing
from texloom.images.raster import Raster
from texloom.images.stack import Stack
from texloom.images.values import Depth, depth_of

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor

_PIECE_VALUES = 1 << 20
_PIECES = 16
"""A descriptor that learns more than a range learns from this many, spread over the raster."""


def calibrated(descriptor: Descriptor, raster: Raster, progress: Progress) -> Descriptor:
    """A ready copy. Unless the descriptor is fitted already, it is fitted on the whole raster."""
    ready = descriptor.validated()
    with naming(raster):
        if hasattr(ready, "calibration_"):
            ready.calibration_ = settled(ready.calibration_, raster, ready.threads, progress)
        else:
            unfitted = ready.input_calibration()
            ready.calibration_ = calibration_of(unfitted, [raster], ready.threads, progress)
            ready.calibrate(_sample(ready, raster) if ready.needs_fit else ())
        ready.calibration_.prepare(Stack.of(blank(raster, 1, 1)))
    return ready


def blank(raster: Raster, height: int, width: int) -> Array:
    return np.ones((height, width, raster.bands), raster.dtype)


@contextmanager
def naming(raster: Raster) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise ImageError(error.reason, error.image or raster.name) from error.__cause__


def _side(raster: Raster) -> int:
    return math.isqrt(_PIECE_VALUES // raster.bands)


def _depth(calibration: Calibration, raster: Raster) -> Depth:
    return depth_of(calibration.choose(Stack.of(blank(raster, 1, 1))).pixels)


def calibration_of(
    unfitted: Calibration, rasters: Sequence[Raster], threads: int, progress: Progress
) -> Calibration:
    """Fitted on all of some rasters, a piece at a time."""
    pieces = [(raster, tile) for raster in rasters for tile in _to_learn_from(unfitted, raster)]

    def load(index: int) -> Array:
        if len(pieces) > len(rasters):
            progress("finding the value range", index, len(pieces))
        raster, tile = pieces[index]
        return raster.read(tile)

    loaders = [functools.partial(load, index) for index in range(len(pieces))]
    names = [raster.name for raster, _ in pieces]
    try:
        return unfitted.fit(ImageSet(loaders, names=names, memory=0), threads)
    except AllMasked:
        raise ImageError("every pixel is masked", listing([one.name for one in rasters])) from None


def middles(rasters: Sequence[Raster]) -> ImageSet:
    """A piece from the middle of each raster, under its name."""

    def load(raster: Raster) -> Array:
        height, width = raster.shape
        return raster.read(
            Box(width // 2, height // 2, 1, 1).grown(_side(raster) // 2, raster.shape)
        )

    loaders = [functools.partial(load, raster) for raster in rasters]
    return ImageSet(loaders, names=[raster.name for raster in rasters], memory=0)


def _to_learn_from(unfitted: Calibration, raster: Raster) -> list[Box]:
    tiles = tiles_of(raster.shape, _side(raster))
    if unfitted.value_range is not None or _depth(unfitted, raster) == "8-bit":
        # There is no range to learn, so any pixel at which every band has a value will do.
        for tile in (Box(0, 0, 1, 1), *tiles):
            valid = unfitted.choose(Stack.of(raster.read(tile))).valid
            if valid is None or valid.any():
                return [tile]
    return tiles


def settled(fitted: Calibration, raster: Raster, threads: int, progress: Progress) -> Calibration:
    """Decide, once, whether a raster of another depth than the training images' is 8-bit data."""
    depth = _depth(fitted, raster)
    if fitted.value_range is not None or depth in (*fitted.white_points, "8-bit"):
        return fitted
    alone = calibration_of(replace(fitted, white_points={}), [raster], threads, progress)
    white = alone.white_points[depth]
    if white is None or (depth, white) == ("16-bit", 255):
        raise ImageError(f"its {depth} values do not compare with the 8-bit training pictures")
    return replace(fitted, white_points={**fitted.white_points, depth: white})


def _sample(ready: Descriptor, raster: Raster) -> list[list[Stack]]:
    """The whole raster if it is small and the descriptor takes it, or else pieces of it."""
    side = _side(raster) if ready.supports_masks else _side(raster) // 4
    tiles = tiles_of(raster.shape, max(side, ready.smallest))
    pieces = [raster.whole] if math.prod(raster.shape) <= _PIECES * _side(raster) ** 2 else []
    pieces += [tiles[index] for index in np.random.default_rng(0).permutation(len(tiles))]
    batches: list[list[Stack]] = []
    refusal = ImageError("every pixel is masked")
    for piece in pieces:
        try:
            stack = Extractor(ready).prepare(Stack.of(raster.read(piece)))
        except ImageError as error:
            refusal = error
            continue
        if stack.valid is None or stack.valid.any():
            batches.append(Extractor(ready).as_measured([stack]))
            if len(batches) == _PIECES or piece == raster.whole:
                break
    if not batches:
        raise refusal
    return batches
