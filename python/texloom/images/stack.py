"""Pixels on their way to a descriptor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from texloom._utils.arrays import Array, Levels, Mask
from texloom._utils.limits import MAX_BANDS
from texloom.errors import ImageError


@dataclass(frozen=True, slots=True)
class Image:
    """One prepared image."""

    pixels: Levels
    """Height × width × layers, 0..255, read-only. Pixels that are left out hold 0."""
    valid: Mask | None = None
    """Height × width, false where a pixel is left out; `None` if none is."""

    def stack(self) -> "Stack":
        return Stack(self.pixels[None], None if self.valid is None else self.valid[None])


# Not frozen, which would triple the cost of making one.
@dataclass(slots=True)
class Stack:
    """Images of one size and type, kept together so that a small one costs no Python of its own.

    A raw stack holds the values as they came, perhaps masked or NaN. A prepared one, which is
    what `Calibration.prepare` returns, is C-contiguous and is made of `Image`s.
    """

    pixels: Array
    """Images × height × width × bands."""
    valid: Mask | None = None
    """Images × height × width."""
    indices: Sequence[int] = (0,)
    """Each image's place in its `ImageSet`."""
    clipped: Sequence[int] = ()
    """The indices of the images that lay mostly outside the value range."""

    @classmethod
    def of(cls, image: Array, index: int = 0) -> Self:
        """A raw stack of one height × width, or height × width × bands, array."""
        if image.ndim not in (2, 3) or not image.size:
            raise ImageError(f"its shape is {image.shape}, not height × width (× bands)")
        if image.dtype.kind not in "buif":
            raise ImageError(f"its values are of type {image.dtype}, not real numbers")
        if image.ndim == 3 and image.shape[2] > MAX_BANDS:
            raise ImageError(
                f"it has {image.shape[2]} bands, and the limit is {MAX_BANDS}; "
                "bands go last: height × width × bands"
            )
        return cls(image[None] if image.ndim == 3 else image[None, ..., None], None, (index,))

    def __len__(self) -> int:
        return len(self.pixels)

    def __iter__(self) -> Iterator[Image]:
        for position, pixels in enumerate(self.pixels):
            valid = None if self.valid is None else self.valid[position]
            yield Image(pixels, None if valid is None or valid.all() else valid)

    @property
    def layers(self) -> int:
        return self.pixels.shape[3]

    def split_layers(self) -> Self:
        """Each layer of each image as an image of its own."""
        if self.layers == 1:
            return self
        planes = np.ascontiguousarray(np.moveaxis(self.pixels, 3, 1))
        planes.flags.writeable = False
        return replace(
            self,
            pixels=planes.reshape(-1, *self.pixels.shape[1:3], 1),
            valid=None if self.valid is None else self.valid.repeat(self.layers, axis=0),
            indices=np.repeat(self.indices, self.layers).tolist(),
        )
