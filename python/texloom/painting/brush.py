"""A brush stroke, and the change that it makes to a label image."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import PIL.Image
import PIL.ImageDraw

from texloom._utils.arrays import Levels, Mask
from texloom.images.boxes import Box, Shape

MAX_RADIUS = 250
MAX_POINTS = 20_000


def covered(points: list[tuple[int, int]], radius: int, shape: Shape) -> tuple[Box, Mask] | None:
    """The pixels under a round brush that is drawn through these (x, y), with a box round them."""
    (left, top), (right, bottom) = np.min(points, axis=0) - radius, np.max(points, axis=0) + radius
    top, left = max(0, int(top)), max(0, int(left))
    bottom, right = min(shape[0], int(bottom) + 1), min(shape[1], int(right) + 1)
    if top >= bottom or left >= right:
        return None
    mask = PIL.Image.new("1", (right - left, bottom - top))
    pen, inside = PIL.ImageDraw.Draw(mask), [(x - left, y - top) for x, y in points]
    pen.line(inside, fill=1, width=2 * radius + 1)
    pen.point(inside, fill=1)
    for x, y in inside if radius else ():
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=1)
    return Box.spanning(top, bottom, left, right), np.asarray(mask)


@dataclass(frozen=True, eq=False)
class Change:
    """The pixels that one step changed, so that it can be undone and done again."""

    places: np.ndarray
    """In the flattened image."""
    before: Levels
    after: int

    @classmethod
    def of(cls, labels: Levels, box: Box, mask: Mask, value: int) -> Self:
        down, across = np.nonzero(mask & (labels[box.slices] != value))
        places = ((down + box.y) * labels.shape[1] + across + box.x).astype(np.uint32)
        return cls(places, labels.ravel()[places], value)

    def applied(self, labels: Levels, *, undo: bool = False) -> Levels:
        """A new image: another thread may be learning from the old one."""
        changed = labels.copy()
        changed.ravel()[self.places] = self.before if undo else self.after
        return changed
