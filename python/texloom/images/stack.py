"""Pixels on their way to a descriptor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from texloom._utils.arrays import Array, Levels, Mask
from texloom._utils.limits import MAX_BANDS_READ
from texloom.errors import ImageError
from texloom.images.file_info import info_of, plain
from texloom.images.volume import COLOR, Volume


@dataclass(frozen=True, slots=True)
class Image:
    """One prepared image.

    Examples
    --------
    >>> image = texloom.Image(np.zeros((4, 6, 1), np.uint8))
    >>> image.pixels.shape, image.valid
    ((4, 6, 1), None)
    """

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
    what `Calibration.prepare` returns, is C-contiguous and is made of `Image` objects.

    Examples
    --------
    >>> stack = texloom.Stack(np.zeros((2, 4, 6, 1), np.uint8), indices=[0, 1])
    >>> [image.pixels.shape for image in stack]
    [(4, 6, 1), (4, 6, 1)]
    """

    pixels: Array
    """Images × height × width × bands."""
    valid: Mask | None = None
    """Images × height × width."""
    indices: Sequence[int] = (0,)
    """Each image's index in its `ImageSet`."""
    clipped: Sequence[int] = ()
    """The indices of the images that lay mostly outside the value range."""
    flattened: Sequence[int] = ()
    """Those of the images in which the value range left a band with one level."""

    @classmethod
    def of(cls, image: Array | Volume, index: int = 0) -> "Stack":
        """A raw stack of one height × width (× bands) array, or of one volume."""
        if isinstance(image, Volume):
            return VolumeStack(image, (index,))
        if image.ndim not in (2, 3) or not image.size:
            raise ImageError(f"its shape is {image.shape}, not height × width (× bands)")
        if image.dtype.kind not in "buif":
            raise ImageError(f"its values are of type {image.dtype}, not real numbers")
        if image.ndim == 3 and image.shape[2] > MAX_BANDS_READ:
            raise ImageError(
                f"it has {image.shape[2]} bands, and the limit is {MAX_BANDS_READ}; "
                "bands go last: height × width × bands"
            )
        return cls(image[None] if image.ndim == 3 else image[None, ..., None], None, (index,))

    def __len__(self) -> int:
        return len(self.pixels)

    def __iter__(self) -> Iterator[Image]:
        return map(self.image, range(len(self)))

    def image(self, position: int) -> Image:
        valid = None if self.valid is None else self.valid[position]
        return Image(self.pixels[position], None if valid is None or valid.all() else valid)

    def singly(self) -> Iterator["Stack"]:
        for k, index in enumerate(self.indices):
            valid = None if self.valid is None else self.valid[k : k + 1]
            yield Stack(self.pixels[k : k + 1], valid, (index,))

    @property
    def layers(self) -> int:
        return self.pixels.shape[-1]

    @property
    def nbytes(self) -> int:
        return self.pixels.nbytes

    @property
    def preview(self) -> Array:
        """The `pixels`, or one slice of a volume, for finding copies."""
        return self.pixels

    def source(self) -> Array | Volume:
        """The first image, as `of` takes it."""
        return np.asanyarray(self.pixels[0])

    def measurements(self) -> Array:
        """A raw stack's values in their own units: alpha is a mask, and scales are applied."""
        return plain(self.pixels).reshape(*self.pixels.shape[:3], -1)

    def channel_names(self) -> list[str]:
        """Of the `measurements`."""
        info = info_of(self.pixels)
        count = self.layers - (info.alpha == "mask")
        if info.names:
            return list(info.names[:count])
        if count == 3 and info.color is not False:
            return list(COLOR)
        return ["gray"] if count == 1 else [f"band{band}" for band in range(count)]

    def as_volume(self, position: int) -> Volume:
        """One of the images, with all its values, as a volume of one slice."""
        valid = None if self.valid is None else self.valid[position, None]
        values = self.measurements()[position, None]
        return Volume(values, mask=valid, channels=self.channel_names())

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


class VolumeStack(Stack):
    """One raw volume. Whatever asks for its `pixels` works in 2-D, and is told so."""

    def __init__(self, volume: Volume, indices: Sequence[int]) -> None:
        self.volume, self.valid, self.indices, self.clipped = volume, None, indices, ()
        self.flattened = ()

    @property
    def pixels(self) -> Array:  # type: ignore[override]
        volume = self.volume
        if volume.shape[0] > 1:
            bands = "" if volume.spacing else "; if they are bands, save them as channels (OME)"
            raise ImageError(
                f"it is a volume, or a stack of images, and this works in 2-D; measure its "
                f"{volume.shape[0]} slices with -d radiomics, or save each as a file{bands}"
            )
        pixels = volume.array.reshape(*volume.shape, -1)
        if volume.mask is None:
            return pixels
        return np.ma.MaskedArray(pixels, (volume.mask == 0)[..., None].repeat(self.layers, axis=3))

    def __len__(self) -> int:
        return 1

    @property
    def layers(self) -> int:
        return len(self.channel_names())

    @property
    def nbytes(self) -> int:
        return self.volume.nbytes

    @property
    def preview(self) -> Array:
        return np.atleast_3d(self.volume.middle_slice())[None]

    def source(self) -> Volume:
        return self.volume

    def channel_names(self) -> list[str]:
        return self.volume.channel_names()

    def as_volume(self, position: int) -> Volume:
        return self.volume
