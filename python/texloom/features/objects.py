"""A row for each object of a label image, a label volume or a file of polygons."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom.features.regions import Crops, Regions
from texloom.images.boxes import Box
from texloom.images.stack import Image, Stack
from texloom.images.volume import Slices, Volume

Labels = Path | Array | Volume
Crop = Callable[[Slices, Mask, int], Stack]
"""Gives the prepared pixels of an object, from its box, its mask there and its position."""


@dataclass(frozen=True)
class Objects(Regions):
    """Each object, as its bounding box with the other pixels left out."""

    labels: Sequence[Labels] | Mapping[int, Labels]
    """For each image: its labels, or their file, or that of its polygons."""
    files: Sequence[Path] | Mapping[int, Path] | None = None
    """Of the images, which say where they lie and how large a pixel is."""
    layer: str | None = None
    """Of a file of polygons that has several."""
    spacing: Sequence[float] | None = None
    """Of images without files, as a `Volume` has it."""

    keeps_partial_rows: ClassVar[bool] = True

    def of_images(self, indices: Sequence[int]) -> Self:
        files = self.files and {index: self.files[index] for index in indices}
        return replace(self, labels={index: self.labels[index] for index in indices}, files=files)

    def cut_objects(self, raw: Volume, index: int, crop: Crop) -> Crops:
        """`raw` is the image as it was read, as one slice if it is flat."""
        from texloom.features.properties import properties_of
        from texloom.images import outlines, sources
        from texloom.images.labels import is_polygons

        labels, file = self.labels[index], self.files[index] if self.files else None
        if isinstance(labels, Path) and is_polygons(labels):
            objects = outlines.of_polygons(labels, self.layer, raw, file)
        else:
            objects = outlines.of_labels(labels, raw, file)
        if file is None:
            columns = properties_of(objects, replace(raw, spacing=self.spacing or raw.spacing))
        else:
            columns = properties_of(objects, sources.located(raw, file), sources.transform_of(file))
        has_pixels = objects.shapes[:, :1] > 0
        corners = np.where(has_pixels, objects.shapes[:, 4:], 0).astype(np.int64).tolist()

        def stacks() -> Iterator[Stack]:
            for position, (front, top, left, back, bottom, right) in enumerate(corners):
                if back:
                    box = slice(front, back), slice(top, bottom), slice(left, right)
                    yield crop(box, objects.inside(position, box), position)

        boxes = [Box(x, y, right - x, bottom - y) for _, y, x, _, bottom, right in corners]
        return Crops(boxes, stacks(), objects.numbers, columns)


def crop_levels(image: Image, box: Slices, inside: Mask, position: int) -> Stack:
    """The `Crop` of an 8-bit image."""
    valid = inside if image.valid is None else inside & image.valid[box[1:]]
    pixels = np.ascontiguousarray(image.pixels[box[1:]] * valid[..., None])
    pixels.flags.writeable = False
    return Stack(pixels, None if valid.all() else np.ascontiguousarray(valid), (position,))
