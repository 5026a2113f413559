"""Finding the items nearest to a vector: among all, or among a first stage's candidates."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from texloom._utils.arrays import Floats, Integers, in_blocks
from texloom.descriptors.capabilities import HasIndexColumns
from texloom.errors import TexloomError
from texloom.evaluation.learned_metric import Vectors
from texloom.search.items import Items
from texloom.search.space import Space

Method = Literal["auto", "exact", "two-stage"]

EXACT_UP_TO = 100_000
"""Items. Up to here, comparing a query with all of them takes a few milliseconds."""

_ROWS_AT_ONCE = 1 << 13
_SPARE = 16
"""Candidates beyond those asked for, since a cosine in single precision cannot order near ties."""


@dataclass(eq=False)
class Neighbours:
    space: Space
    items: Items
    cells: bytes | None
    """What the index stores of `ivf.Centroids`."""

    def nearest(
        self, query: Vectors, count: int, method: Method = "auto", distinct: bool = False
    ) -> tuple[Integers, Floats]:
        """Indices in `items` and distances, nearest first. With `distinct`, one item a file."""
        total, asked = len(self.items.ids), count
        staged = self._is_staged(method) and total > 0
        while True:
            indices, distances = self._ranked(query, min(asked, total), staged)
            if distinct:
                first = np.sort(np.unique(self.items.files[indices], return_index=True)[1])
                indices, distances = indices[first], distances[first]
            if len(indices) >= count or asked >= total:
                return indices[:count], distances[:count]
            asked *= 8

    def _is_staged(self, method: Method) -> bool:
        learned = self.space.metric is not None
        has_tree = isinstance(self.space.descriptor, HasIndexColumns)
        if method == "two-stage" and not (learned or has_tree):
            name = type(self.space.descriptor).__name__
            raise TexloomError(f"{name} offers no first stage for its distance; search exactly")
        # The tree is never chosen unasked: it misses too many of the nearest.
        large = self.cells is not None and len(self.items.ids) > EXACT_UP_TO
        return method == "two-stage" or (method == "auto" and large)

    def _ranked(self, query: Vectors, count: int, staged: bool) -> tuple[Integers, Floats]:
        indices = self._first_stage(query, count) if staged else None
        if indices is None or len(indices) < count:
            indices = self._scan(query, count)
        indices = np.sort(indices)
        distances = self.space.distances(query, self.items.vectors[indices])
        order = distances.argsort(kind="stable")[:count]
        return indices[order], distances[order]

    def _scan(self, query: Vectors, count: int) -> Integers:
        vectors = self.items.vectors
        if count + _SPARE >= len(vectors):
            return np.arange(len(vectors))
        if self.space.metric is None:
            blocks = in_blocks(vectors, _ROWS_AT_ONCE)
            scores = np.concatenate([self.space.distances(query, block) for block in blocks])
        else:
            scores = vectors @ -query
        return scores.argpartition(count + _SPARE)[: count + _SPARE]

    @functools.cached_property
    def _first_stage(self) -> Callable[[Vectors, int], Integers]:
        vectors, descriptor = self.items.vectors, self.space.descriptor
        if self.space.metric is None:
            assert isinstance(descriptor, HasIndexColumns)
            return _tree(vectors, descriptor.index_columns)
        from texloom.search.ivf import Centroids, InvertedFile

        if self.cells is None:
            cells = Centroids.learn(vectors)
        else:
            cells = Centroids.from_bytes(self.cells, "the index's first stage")
        return InvertedFile(cells, vectors, self.items.cells)


def _tree(vectors: Vectors, columns: Integers) -> Callable[[Vectors, int], Integers]:
    """Kuan and Lewis's first stage: 40 candidates for 15 results. A large collection gets more."""
    from scipy.spatial import KDTree

    tree = KDTree(vectors[:, columns], balanced_tree=False)

    def candidates(query: Vectors, count: int) -> Integers:
        wanted = min(len(vectors), max(40, count * 40 // 15, len(vectors) // 250))
        return np.atleast_1d(tree.query(query[columns], wanted)[1])

    return candidates
