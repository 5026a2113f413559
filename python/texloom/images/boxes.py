"""Rectangles of images, and tiles."""

import itertools
from typing import NamedTuple


class Tile(NamedTuple):
    rows: range
    columns: range

    @property
    def index(self) -> tuple[slice, slice]:  # type: ignore[override]
        return slice(self.rows.start, self.rows.stop), slice(self.columns.start, self.columns.stop)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def grown(self, margin: int, shape: tuple[int, int]) -> "Tile":
        """With a margin round it, as far as a raster of this shape goes."""
        sides = zip(self, shape, strict=True)
        return Tile(*(range(max(0, s.start - margin), min(n, s.stop + margin)) for s, n in sides))

    def piece(self, local: "Tile") -> "Tile":
        """The tile that is `local` when counted from this one's corner."""
        return Tile(self.rows[local.index[0]], self.columns[local.index[1]])

    def within(self, other: "Tile") -> "Tile":
        """Counted from the corner of another tile."""
        sides = zip(self, other, strict=True)
        return Tile(*(range(own.start - its.start, own.stop - its.start) for own, its in sides))


def cut(shape: tuple[int, int], side: int) -> list[Tile]:
    """Square tiles that cover a rectangle, a row at a time."""
    pieces = ([range(n)[start : start + side] for start in range(0, n, side)] for n in shape)
    return list(itertools.starmap(Tile, itertools.product(*pieces)))
