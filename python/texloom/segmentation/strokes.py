"""Choosing training pixels among the marked ones."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from texloom._utils.arrays import Array, Integers
from texloom.images.annotations import Annotations
from texloom.images.boxes import Box, Shape, tiles_of

PIECE = 64
"""The side of the squares that strokes are cut into. One piece counts as one example."""

_MOST_OF_A_CLASS, _MOST = 2500, 16_000
_TILE = 1024


class Marked(NamedTuple):
    """Some marked pixels. The sample is one of priority, so those of many images can be merged."""

    images: Integers
    points: Integers
    """A row and a column each."""
    labels: Array
    shapes: Integers
    """The number of the polygon, or 0."""
    weights: Array
    """Small pieces count for more than their pixels, so that a large one does not drown them."""
    priorities: Array
    stands_for: Array
    """The number of marked pixels that each one represents."""

    @classmethod
    def read(cls, annotations: Annotations, shape: Shape, image: int) -> Self | None:
        found = None
        for tile in tiles_of(shape, _TILE):
            if (marks := annotations.read(tile)).any():
                own = cls._of_tile(marks, tile, annotations, image)
                found = cls.merged([own] if found is None else [found, own])
        annotations.check()
        return found

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        joined = cls(*map(np.concatenate, zip(*parts, strict=True)))
        codes = np.unique(joined.labels, return_inverse=True)[1]
        return joined._thinned(codes, min(_MOST_OF_A_CLASS, _MOST // (codes.max() + 1)))

    def take(self, chosen: Array) -> Self:
        return type(self)(*(column[chosen] for column in self))

    def squares(self, side: int) -> Integers:
        """A number for each pixel's square of this side, distinct between images."""
        down, across = self.points.T // side
        keys = (self.images * (down.max() + 1) + down) * (across.max() + 1) + across
        return np.unique(keys, return_inverse=True)[1]

    @classmethod
    def _of_tile(cls, marks: Integers, tile: Box, annotations: Annotations, image: int) -> Self:
        indices = np.flatnonzero(marks)
        distinct, mark = np.unique(marks.ravel()[indices], return_inverse=True)
        classes, code_of = np.unique(
            list(map(annotations.label, distinct.tolist())), return_inverse=True
        )
        codes, (down, across), cells = code_of[mark], np.divmod(indices, tile.width), _TILE // PIECE
        pieces = (codes * cells + down // PIECE) * cells + across // PIECE
        weights = np.bincount(pieces)[pieces] ** -0.5
        chance = 1 - np.random.default_rng([tile.y, tile.x]).random(len(indices))
        every = cls(
            np.full(len(indices), image),
            np.column_stack([down + tile.y, across + tile.x]),
            codes,
            distinct[mark] * annotations.whole,
            weights,
            weights / chance,
            np.ones(len(indices)),
        )
        some = every._thinned(codes, _MOST_OF_A_CLASS)
        return some._replace(labels=classes[some.labels])

    def _thinned(self, codes: Integers, most: int) -> Self:
        cutoffs = np.zeros(codes.max() + 1)
        for code in np.flatnonzero(np.bincount(codes) > most):
            cutoffs[code] = np.partition(self.priorities[codes == code], -most - 1)[-most - 1]
        kept = self.priorities > cutoffs[codes]
        some = self.take(kept)
        return some._replace(
            stands_for=np.maximum(some.stands_for, cutoffs[codes[kept]] / some.weights)
        )
