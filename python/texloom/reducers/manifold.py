"""What Isomap, LLE and Laplacian eigenmaps share: the training rows and their neighbours."""

import warnings
from typing import ClassVar, Literal

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from texloom._utils.arrays import Floats, Integers
from texloom.base.estimator import Neighbours, nearest
from texloom.errors import TexloomError
from texloom.reducers.base import Spectral, View, intrinsic_dimension, oriented
from texloom.reducers.pca import spectrum

MAX_ROWS = 10_000
"""To train on: the methods solve a dense eigenproblem of that order."""


class Manifold(Spectral):
    """A reducer that embeds the graph of each training row's nearest neighbours."""

    n_neighbors: Literal["auto"] | Neighbours = "auto"

    _when_split: ClassVar[str] = "so the first coordinates only tell the pieces apart"

    def learn(self, view: View) -> Floats:
        count = len(view.rows)
        if not 2 <= count <= MAX_ROWS:
            raise TexloomError(
                f"a manifold is learned from 2 to {MAX_ROWS:,} images, not from n_samples={count}"
            )
        self.n_neighbors_ = round(count**0.5) if self.n_neighbors == "auto" else self.n_neighbors
        if self.n_neighbors_ >= count:
            raise TexloomError(f"n_neighbors={self.n_neighbors} needs more images than {count}")
        self.rows_ = view.rows
        to_others = view.distances.copy()
        np.fill_diagonal(to_others, np.inf)
        neighbours, distances = nearest(to_others, self.n_neighbors_)
        self._warn_if_split(neighbours)
        self.embedding_ = self._embed(view, neighbours, distances)
        return self.embedding_

    def project(self, view: View) -> Floats:
        neighbours, distances = nearest(view.distances, self.n_neighbors_)
        reduced = self._extend(view, neighbours, distances)
        # A training row keeps its place, which an extension only approximates.
        known = (view.rows == self.rows_[neighbours[:, 0]]).all(axis=1)
        reduced[known] = self.embedding_[neighbours[known, 0]]
        return reduced

    def _warn_if_split(self, neighbours: Integers) -> None:
        graph = sparse.csr_array(adjacency(neighbours, np.ones(neighbours.shape)))
        if csgraph.connected_components(graph, directed=False)[0] > 1:
            warnings.warn(
                "the graph of nearest neighbours is split into disconnected pieces, "
                f"{self._when_split}. A larger n_neighbors would connect them",
                stacklevel=1,
            )

    def _embed(self, view: View, neighbours: Integers, distances: Floats) -> Floats:
        raise NotImplementedError

    def _extend(self, view: View, neighbours: Integers, distances: Floats) -> Floats:
        raise NotImplementedError

    def _smoothest(self, cost: Floats, trivial: Floats) -> tuple[Floats, Floats]:
        """The least eigenvalues of `cost`, and their vectors, but for the null vector `trivial`.

        That one is lifted out of the way rather than skipped: in a graph of several parts, it
        need not come first.
        """
        count = self.n_components
        self.n_components_ = intrinsic_dimension(spectrum(self.rows_)) if count == "auto" else count
        ceiling = 2 * np.abs(cost).sum(axis=1).max()
        cost += np.outer(trivial, trivial * (ceiling / (trivial @ trivial)))
        return self._least(cost)

    def _least(self, matrix: Floats) -> tuple[Floats, Floats]:
        last = min(self._width(self.n_components_), len(matrix) - 1) - 1
        values, vectors = linalg.eigh(matrix, subset_by_index=(0, last), driver="evx")
        return values, oriented(vectors)

    def _blend(self, neighbours: Integers, weights: Floats) -> Floats:
        """For each row, the weighted sum of its neighbours' coordinates."""
        pairs = zip(neighbours.T, weights.T, strict=True)
        return np.asarray(sum(self.embedding_[each] * weight[:, None] for each, weight in pairs))


def adjacency(neighbours: Integers, weights: Floats) -> Floats:
    """The square matrix that has each row's weights at its neighbours, and 0 elsewhere."""
    matrix = np.zeros((len(neighbours), len(neighbours)))
    np.put_along_axis(matrix, neighbours, weights, axis=1)
    return matrix
