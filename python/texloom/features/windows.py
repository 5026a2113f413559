"""Where windows stand."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from texloom._utils.arrays import Integers
from texloom.errors import ImageError, TexloomError
from texloom.images.boxes import Box

MAX_WINDOW = 1024
MAX_STEP = 65_536

Part = str | Sequence[int]
"""A rectangle of a raster, in pixels: its left column, top row, width and height."""


@dataclass(frozen=True)
class Axis:
    """The windows down a raster, or across it. Each is centred on a cell of `step` pixels."""

    size: int
    """Of the whole raster."""
    pixels: range
    """Those that the cells cover."""
    window: int
    step: int

    def __len__(self) -> int:
        return -(-len(self.pixels) // self.step)

    @property
    def origin(self) -> float:
        """Where the first cell must begin for its centre to be exactly its window's."""
        return self.pixels.start - (self.step - self.window) % 2 / 2

    def spans(self, cells: range) -> Integers:
        """The start and stop of some cells' windows, cropped at the raster's edges."""
        first = self.pixels.start + (self.step - self.window) // 2
        starts = first + self.step * np.arange(cells.start, cells.stop)
        return np.column_stack([starts, starts + self.window]).clip(0, self.size)


@dataclass(frozen=True)
class Grid:
    rows: Axis
    columns: Axis

    @classmethod
    def of(cls, shape: tuple[int, int], window: int, step: int, part: Part | None) -> Self:
        check_length("window", window, MAX_WINDOW)
        check_length("step", step, MAX_STEP)
        box = part_of(shape, part)
        sides = zip(shape, (box.rows, box.columns), strict=True)
        return cls(*(Axis(size, pixels, int(window), int(step)) for size, pixels in sides))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)


def whole_spans(centres: Integers, window: int, size: int) -> Integers:
    """The windows round some pixels, moved inwards where they would cross the raster's edge."""
    window = min(window, size)
    starts = np.clip(centres - window // 2, 0, size - window)
    return np.column_stack([starts, starts + window])


def check_length(name: str, length: object, most: int) -> None:
    if not isinstance(length, numbers.Integral) or not 1 <= int(length) <= most:
        raise TexloomError(f"{name}={length}: it should be a whole number from 1 to {most:,}")


def part_of(shape: tuple[int, int], part: Part | None) -> Box:
    """A part, which is cut off where it passes the raster's edge."""
    try:
        return Box.whole(shape) if part is None else Box.of(part).inside(shape, clip=True)
    except ImageError as error:
        raise TexloomError(f"the part is not in the raster: {error.reason}") from None
