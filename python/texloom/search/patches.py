"""A piece of an image to search with, or to link from."""

import os
from collections.abc import Sequence
from typing import NamedTuple, Self

from texloom._utils.arrays import Array
from texloom.errors import ImageError
from texloom.images.boxes import Box as Box
from texloom.images.image_set import ImageSet, Source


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
