"""Rectangles of images: queries, links' patches, and tiles."""

import operator
import os
from collections.abc import Sequence
from typing import NamedTuple, Self

from texloom._utils.arrays import Array
from texloom.errors import ImageError, TexloomError
from texloom.images.image_set import ImageSet, Source

MAX_TILES = 1_000_000
"""Of one image."""


class Box(NamedTuple):
    """A rectangle in pixels, from the top left corner of the upright image."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def of(cls, given: str | Sequence[int]) -> Self:
        """From four whole numbers, or from text such as ``10,20,64,64``."""
        try:
            if isinstance(given, str):
                box = cls(*map(int, given.replace(",", " ").split()))
            else:
                box = cls(*map(operator.index, given))
            if min(box[:2]) >= 0 and min(box[2:]) > 0:
                return box
        except (TypeError, ValueError):
            pass
        raise TexloomError(
            f"a box is x,y,width,height in whole pixels, such as 0,0,64,64, not {given!r:.80}"
        )

    def __str__(self) -> str:
        return ",".join(map(str, self))

    def cut(self, pixels: Array) -> Array:
        height, width = pixels.shape[:2]
        if self.x + self.width > width or self.y + self.height > height:
            raise ImageError(
                f"it is {width} × {height}, and the box {self} (x,y,width,height) reaches outside"
            )
        return pixels[self.y : self.y + self.height, self.x : self.x + self.width]


class Patch(NamedTuple):
    """Raw pixels, height × width × bands, and where they came from."""

    pixels: Array
    name: str
    box: Box | None = None

    @classmethod
    def read(cls, image: Source, box: str | Sequence[int] | None = None) -> Self:
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else "the image"
        region = None if box is None else Box.of(box)
        try:
            pixels = ImageSet([image], memory=0).load(0)
            return cls(pixels if region is None else region.cut(pixels), name, region)
        except ImageError as error:
            raise ImageError(error.reason, name) from None


def tiles_of(height: int, width: int, side: int) -> list[Box]:
    """Tiles in reading order. A margin of a quarter of a tile or more gets tiles of its own, which
    end at the image's edge; an image smaller than a tile is one."""

    def starts(length: int) -> list[int]:
        whole = list(range(0, length - side + 1, side))
        return [*whole, length - side] if whole and 4 * (length % side) >= side else whole or [0]

    tops, lefts = starts(height), starts(width)
    if len(tops) * len(lefts) > MAX_TILES:
        raise ImageError(f"it makes over {MAX_TILES:,} tiles, the limit; use larger ones")
    return [Box(x, y, min(side, width), min(side, height)) for y in tops for x in lefts]
