"""Rectangles of images, and cutting an image into tiles."""

import operator
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from texloom._utils.arrays import Array
from texloom.errors import ImageError, TexloomError

MAX_TILES = 1_000_000

Shape = tuple[int, int]
"""Height and width."""

Edge = Literal["clip", "drop", "shift"]
"""What becomes of a margin that is too narrow for a whole tile.

"clip" covers it with smaller tiles, and "drop" leaves it out. "shift" covers a margin of at least a
quarter of a tile with whole tiles that end at the image's edge, and so overlap their neighbours.
"""


class Box(NamedTuple):
    """A rectangle in pixels, from the top left corner of the upright image.

    Examples
    --------
    >>> texloom.search.Box.of("10,20,64,32").shape
    (32, 64)
    """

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
            f"a box is x,y,width,height in four whole numbers, such as 0,0,64,64, not {given!r:.80}"
        )

    @classmethod
    def whole(cls, shape: Sequence[int]) -> Self:
        """All of an array of this shape."""
        return cls(0, 0, shape[1], shape[0])

    @classmethod
    def spanning(cls, top: int, bottom: int, left: int, right: int) -> Self:
        """As ``[top:bottom, left:right]``."""
        return cls(int(left), int(top), int(right - left), int(bottom - top))

    def __str__(self) -> str:
        return ",".join(map(str, self))

    @property
    def shape(self) -> Shape:
        return self.height, self.width

    @property
    def rows(self) -> range:
        return range(self.y, self.y + self.height)

    @property
    def columns(self) -> range:
        return range(self.x, self.x + self.width)

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its index in an array."""
        x, y, width, height = self
        return slice(y, y + height), slice(x, x + width)

    def inside(self, shape: Sequence[int], *, clip: bool = False) -> Self:
        """Refuse a box that reaches outside an image; with `clip`, keep its part that does not."""
        height, width = shape[:2]
        part = self.grown(0, (height, width))
        if part != self and not (clip and min(part.shape) > 0):
            raise ImageError(
                f"it is {width} × {height}, and the box {self} (x,y,width,height) reaches outside"
            )
        return part

    def cut(self, pixels: Array) -> Array:
        """Its pixels, which must all be in the image."""
        return pixels[self.inside(pixels.shape).slices]

    def grown(self, margin: int, shape: Shape) -> Self:
        """With a margin round it, as far as an image of this shape goes."""
        x, y, width, height = self
        bottom, right = min(shape[0], y + height + margin), min(shape[1], x + width + margin)
        return self.spanning(max(0, y - margin), bottom, max(0, x - margin), right)

    def within(self, other: "Box") -> Self:
        """Counted from the corner of another box."""
        return self._replace(x=self.x - other.x, y=self.y - other.y)

    def piece(self, local: "Box") -> "Box":
        """The box that is `local` when counted from this one's corner."""
        return local._replace(x=self.x + local.x, y=self.y + local.y)


def tiles_of(shape: Sequence[int], side: int, edge: Edge = "clip") -> list[Box]:
    """Square tiles in reading order. An image smaller than a tile is one, or "drop" refuses it."""
    height, width = shape[:2]
    if edge == "drop" and side > min(height, width):
        raise ImageError(f"it is {width} × {height}, smaller than a tile of {side} × {side}")

    def starts(length: int) -> Sequence[int]:
        if edge == "clip" or length < side:
            return range(0, length, side)
        whole = range(0, length - side + 1, side)
        return [*whole, length - side] if edge == "shift" and 4 * (length % side) >= side else whole

    tops, lefts = starts(height), starts(width)
    if edge != "clip" and len(tops) * len(lefts) > MAX_TILES:
        raise ImageError(f"it makes over {MAX_TILES:,} tiles, the limit; use larger ones")
    return [Box(x, y, min(side, width - x), min(side, height - y)) for y in tops for x in lefts]
