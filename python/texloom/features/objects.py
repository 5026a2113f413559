"""A row for each object of a label image or volume, with its size, centroid and intensity."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom.errors import ImageError
from texloom.features.properties import Properties
from texloom.features.regions import Crops, Regions
from texloom.images.boxes import Box
from texloom.images.outlines import Outlines, outlines_of
from texloom.images.stack import Image, Stack
from texloom.images.volume import Slices, Volume

Labels = Path | Array | Volume
Crop = Callable[[Slices, Mask, int], Stack]
"""Gives the prepared pixels of an object, from its box, its mask there and its position."""


@dataclass(frozen=True)
class Objects(Regions):
    """Each object, as its bounding box with the other pixels left out."""

    labels: Sequence[Labels] | Mapping[int, Labels]
    """A label image or volume, or its file, for each image."""

    keeps_partial_rows: ClassVar[bool] = True

    def of_images(self, indices: Sequence[int]) -> Self:
        return type(self)({index: self.labels[index] for index in indices})

    def outlines(self, raw: Volume, index: int) -> Outlines:
        return outlines_of(self.labels[index], raw)

    def cut_objects(self, raw: Volume, index: int, crop: Crop) -> Crops:
        """`raw` is the image as it was read, as one slice if it is flat."""
        numbers, slices, inside = self.outlines(raw, index)
        if not numbers:
            raise ImageError("its labels hold no objects")
        properties = Properties(raw)

        def stacks() -> Iterator[Stack]:
            for position, box in enumerate(slices):
                mask = inside(position)
                if raw.mask is not None:
                    mask &= raw.mask[box] != 0
                if properties.add(position, box, mask):
                    yield crop(box, mask, position)

        boxes = [Box(x.start, y.start, x.stop - x.start, y.stop - y.start) for _, y, x in slices]
        return Crops(boxes, stacks(), numbers, properties.take)


def crop_levels(image: Image, box: Slices, inside: Mask, position: int) -> Stack:
    """The `Crop` of an 8-bit image."""
    valid = inside if image.valid is None else inside & image.valid[box[1:]]
    pixels = np.ascontiguousarray(image.pixels[box[1:]] * valid[..., None])
    pixels.flags.writeable = False
    return Stack(pixels, None if valid.all() else np.ascontiguousarray(valid), (position,))
