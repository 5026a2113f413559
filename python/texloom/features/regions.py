"""The parts of an image that get a row each: boxes, tiles, or the objects of a label image."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom.images.boxes import Box, Edge, tiles_of
from texloom.images.labels import read_labels
from texloom.images.stack import Image, Stack

_LEAST_VALID_SHARE = 0.5
_STACK_BYTES = 1 << 20


class Crops(NamedTuple):
    """The regions of one image."""

    boxes: list[Box]
    stacks: Iterator[Stack]
    """Their prepared pixels, cut as they are asked for. A stack's indices count in `boxes`."""
    objects: list[int] | None = None
    """The number of each in its label image."""


class Regions:
    """A way to cut images up."""

    keeps_partial_rows: ClassVar[bool] = False
    """Whether a region that has only some of the features gets a row, with NaN for the others."""

    def cut(self, image: Image, index: int) -> Crops:
        """The regions of a prepared image, which has this index in its set."""
        raise NotImplementedError

    def of_images(self, indices: Sequence[int]) -> Self:
        """As much of this as a worker needs for some of the images."""
        return self


@dataclass(frozen=True)
class Boxes(Regions):
    """The same rectangles of every image. An image that one of them reaches out of is refused."""

    boxes: Sequence[Box]

    def cut(self, image: Image, index: int) -> Crops:
        return _rectangles(image, [box.inside(image.pixels.shape) for box in self.boxes])


@dataclass(frozen=True)
class Tiles(Regions):
    """Square tiles, less those that are mostly masked."""

    side: int
    edge: Edge = "drop"

    def boxes(self, shape: Sequence[int], valid: Mask | None = None) -> list[Box]:
        boxes = tiles_of(shape, self.side, self.edge)
        if valid is None:
            return boxes
        return [box for box in boxes if valid[box.slices].mean() >= _LEAST_VALID_SHARE]

    def cut(self, image: Image, index: int) -> Crops:
        return _rectangles(image, self.boxes(image.pixels.shape, image.valid))


@dataclass(frozen=True)
class Objects(Regions):
    """Each object of a label image, as its bounding box with the other pixels left out."""

    labels: Sequence[Path | Array] | Mapping[int, Path | Array]
    """A label image, or its file, for each image."""

    keeps_partial_rows: ClassVar[bool] = True

    def of_images(self, indices: Sequence[int]) -> Self:
        return type(self)({index: self.labels[index] for index in indices})

    def cut(self, image: Image, index: int) -> Crops:
        from scipy import ndimage

        given = self.labels[index]
        labels = read_labels(given) if isinstance(given, Path) else given
        numbers: Sequence[int] = range(int(labels.max()) + 1)
        # `find_objects` takes memory for every number up to the largest.
        if len(numbers) > 1 << 16:
            present = np.union1d(labels[labels > 0], np.zeros(1, labels.dtype))
            numbers, labels = present.tolist(), np.searchsorted(present, labels)
        found = {code: at for code, at in enumerate(ndimage.find_objects(labels), start=1) if at}

        def stacks() -> Iterator[Stack]:
            for position, (code, at) in enumerate(found.items()):
                valid = labels[at] == code
                if image.valid is not None:
                    valid &= image.valid[at]
                pixels = np.ascontiguousarray(image.pixels[at] * valid[..., None])[None]
                pixels.flags.writeable = False
                mask = None if valid.all() else np.ascontiguousarray(valid)[None]
                yield Stack(pixels, mask, (position,))

        boxes = [
            Box(x.start, y.start, x.stop - x.start, y.stop - y.start) for y, x in found.values()
        ]
        return Crops(boxes, stacks(), [numbers[code] for code in found])


def _rectangles(image: Image, boxes: list[Box]) -> Crops:
    def stacks() -> Iterator[Stack]:
        for (height, width), alike in groupby(range(len(boxes)), lambda k: boxes[k].shape):
            run = list(alike)
            step = max(1, _STACK_BYTES // (height * width * image.pixels.shape[2]))
            for some in (run[start : start + step] for start in range(0, len(run), step)):
                slices = [boxes[position].slices for position in some]
                pixels = np.array([image.pixels[at] for at in slices], order="C")
                pixels.flags.writeable = False
                masks = None if image.valid is None else np.array([image.valid[a] for a in slices])
                yield Stack(pixels, masks, some)

    return Crops(boxes, stacks())
