"""Approximate search among unit vectors, by faiss's inverted file.

The vectors are sorted into the cells of a k-means, and a query scans only the nearest cells. The
index stores the centroids and each item's cell, in the same transactions as the items themselves,
so nothing here can be stale; faiss's own files are never written or read.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import Self

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from texloom import persistence
from texloom._utils.arrays import Integers
from texloom.evaluation.learned_metric import Vectors

_POINTS_A_CELL = 48
_TRIALS = 200
_RECALL = 0.995
"""Of the 15 nearest, for queries that are themselves items. Other queries fare a little worse."""


@dataclass(frozen=True, eq=False)
class Centroids:
    centroids: Vectors
    probes: int
    """The cells that a query scans."""

    @classmethod
    def learn(cls, vectors: Vectors) -> Self:
        count = math.isqrt(len(vectors))
        means = faiss.Kmeans(
            vectors.shape[1],
            count,
            niter=8,
            spherical=True,
            min_points_per_centroid=1,
            max_points_per_centroid=_POINTS_A_CELL,
        )
        means.train(vectors)
        cells = cls(np.asarray(means.centroids), count)

        trials = vectors[np.random.default_rng(0).permutation(len(vectors))[:_TRIALS]]
        nearest = _nearest(trials, vectors, min(16, len(vectors)))
        ranks = (trials @ -cells.centroids.T).argsort(axis=1).argsort(axis=1)
        homes = cells.assign(vectors[nearest.ravel()]).reshape(nearest.shape)
        needed = np.quantile(np.take_along_axis(ranks, homes, axis=1), _RECALL) + 1
        return cls(cells.centroids, min(count, max(math.ceil(needed), count // 32, 8)))

    def to_bytes(self) -> bytes:
        return persistence.to_bytes(dataclasses.asdict(self))

    @classmethod
    def from_bytes(cls, data: bytes, source: str) -> Self:
        return cls(**persistence.from_bytes(data, source))

    def assign(self, vectors: Vectors) -> Integers:
        return _nearest(vectors, self.centroids, 1)[:, 0]


class InvertedFile:
    def __init__(self, cells: Centroids, vectors: Vectors, assigned: Integers) -> None:
        count, width = cells.centroids.shape
        assigned = assigned.astype(np.int64)
        lacking = (assigned < 0) | (assigned >= count)
        assigned[lacking] = cells.assign(vectors[lacking])
        centroids = faiss.IndexFlatIP(width)
        centroids.add(cells.centroids)
        self._index = faiss.IndexIVFFlat(centroids, width, count, faiss.METRIC_INNER_PRODUCT)
        self._index.nprobe = cells.probes
        add_preassigned(self._index, vectors, assigned)

    def __call__(self, query: Vectors, count: int) -> Integers:
        """The indices of up to `count` near vectors."""
        indices = self._index.search(query[None], count)[1][0]
        return indices[indices >= 0]


def _nearest(queries: Vectors, vectors: Vectors, count: int) -> Integers:
    return faiss.knn(queries, vectors, count, faiss.METRIC_INNER_PRODUCT)[1]
