"""The parts of an image that get a row each: boxes and tiles, or any other regions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar, NamedTuple, Self

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom.images.boxes import Box, Edge, tiles_of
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
    properties: dict[str, Array] | None = None
    """Columns with each object's size, centroid and raw intensity."""


class Regions:
    """A way to cut images up."""

    keeps_partial_rows: ClassVar[bool] = False
    """Whether a region that has only some of the features gets a row, with NaN for the others."""

    def cuts(self, stack: Stack) -> bool:
        """Whether these images are cut up. Others are described whole, which is quicker."""
        return True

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
    above: int = 0
    """An image of no more pixels than this is described whole."""

    def cuts(self, stack: Stack) -> bool:
        height, width = stack.pixels.shape[-3:-1]
        return height * width > self.above

    def boxes(self, shape: Sequence[int], valid: Mask | None = None) -> list[Box]:
        boxes = tiles_of(shape, self.side, self.edge)
        if valid is None:
            return boxes
        return [box for box in boxes if valid[box.slices].mean() >= _LEAST_VALID_SHARE]

    def cut(self, image: Image, index: int) -> Crops:
        return _rectangles(image, self.boxes(image.pixels.shape, image.valid))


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
