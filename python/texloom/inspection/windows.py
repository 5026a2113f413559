"""An image and its mask, read in the windows that are each judged by themselves."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom._utils.files import PathLike
from texloom.errors import ImageError
from texloom.features.raster_fit import naming
from texloom.filters.base import FilterBank
from texloom.filters.capabilities import Comparison
from texloom.images.boxes import Box, tiles_of
from texloom.images.image_set import Source
from texloom.images.labels import read_mask
from texloom.images.raster import Raster
from texloom.images.raster_files import open_raster
from texloom.images.stack import Image
from texloom.inspection.evidence import Features

SIDE = 1024
"""Of the tiles of a large image."""
SMALLEST = 16
_MARGIN = 128
ALL_MASKED = "every pixel is masked, or too near a masked one to be judged"


class Window(NamedTuple):
    """A tile with its surroundings, filtered."""

    image: Image
    features: list[Features]
    tile: Box
    """Counted from the window's corner."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.image.pixels.shape[0], self.image.pixels.shape[1]

    @property
    def brightness(self) -> float:
        """The mean level of a sample of its pixels."""
        pixels, valid = self.image.pixels[::5, ::7], self.image.valid
        share = 1 if valid is None else valid[::5, ::7].mean()
        return int(pixels.sum()) / float(pixels.size * share) if share else 0


@dataclass(frozen=True)
class Scene:
    """What is inspected. It can be sent to a cluster's worker."""

    raster: Raster
    valid: Mask | None = None

    def __post_init__(self) -> None:
        height, width = self.raster.shape
        if min(height, width) < SMALLEST:
            raise ImageError(
                f"it is {width} × {height}, and must be at least {SMALLEST} × {SMALLEST}"
            )
        if self.valid is not None and self.valid.shape != self.raster.shape:
            size = " × ".join(map(str, self.valid.shape[::-1]))
            raise ImageError(f"it is {width} × {height}, and its mask is {size}")

    @property
    def tiles(self) -> list[Box]:
        return tiles(self.raster.shape)

    def window(self, bank: FilterBank, tile: Box, trim: int = 0) -> Window | None:
        """`None` if the mask leaves nothing to judge. `trim` cuts pixels from each side."""
        box = tile.grown(_MARGIN, self.raster.shape)
        if trim and min(box.shape) >= 4 * trim + SMALLEST:
            box = tile = box.grown(-trim, self.raster.shape)
        valid = None if self.valid is None else self.valid[box.slices]
        raw = self.raster.read(box)
        image, tile = bank.prepare(raw, valid), tile.within(box)
        # A calibration repeats grey as three layers, whose tint would be one great defect.
        if np.atleast_3d(raw).shape[2] < 3 <= image.pixels.shape[2]:
            raise ImageError(
                "it is grey, and the good images are in colour; give it in colour, or train a "
                "detector on grey images"
            )
        if image.valid is not None and not image.valid[tile.slices].any():
            return None
        features = Features.of(bank.filter(image), image.valid)
        trust = min(features, key=lambda one: one.step).trust(Comparison())
        return Window(image, features, tile) if trust is None or trust.any() else None


def tiles(shape: tuple[int, int]) -> list[Box]:
    """An image that is no larger than a tile and its margins is judged whole."""
    return [Box.whole(shape)] if max(shape) <= SIDE + 2 * _MARGIN else tiles_of(shape, SIDE)


@contextmanager
def open_scene(image: Source, mask: PathLike | Array | None = None) -> Iterator[Scene]:
    """An `ImageError` inside the block gets the image's name."""
    with ExitStack() as opened:
        try:
            raster = opened.enter_context(open_raster(image))
        except OSError as error:
            raise ImageError(error.strerror or str(error), str(image)) from error
        opened.enter_context(naming(raster))
        if isinstance(mask, str | os.PathLike):
            mask = read_mask(mask, image if isinstance(image, str | os.PathLike) else None)
        yield Scene(raster, None if mask is None else np.asarray(mask, bool))
