"""Isomap."""

import functools
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from texloom._utils.arrays import Floats, Integers
from texloom.reducers.base import View, intrinsic_dimension, inverse_roots, variance_shares
from texloom.reducers.manifold import Manifold, adjacency

_TOUCHING = 1e-150
"""The length of an edge between equal rows: to scipy, 0 is no edge."""


class Isomap(Manifold):
    """Isomap: classical scaling of the shortest paths through the neighbour graph.

    After Tenenbaum, de Silva and Langford, with scikit-learn's numbers up to sign. As there, each
    two parts of a graph that falls apart are joined at their nearest rows, with a warning. A new
    row reaches the graph through its neighbours.

    Parameters
    ----------
    n_components : "auto" or int, default "auto"
        "auto" takes the fewest that hold 95% of the positive spectrum.
    n_neighbors : "auto" or int, default "auto"
        "auto" is the square root of the number of training rows.
    standardize : bool, default True
        Give each feature unit variance first.

    Examples
    --------
    >>> features = np.random.default_rng(0).normal(size=(40, 5))
    >>> texloom.reducer("isomap", n_components=2).fit_transform(features).shape
    (40, 2)
    """

    _when_split: ClassVar[str] = "which were joined at their nearest rows"

    def _embed(self, view: View, neighbours: Integers, distances: Floats) -> Floats:
        edges = adjacency(neighbours, np.maximum(distances, _TOUCHING))
        _join_parts(edges, view.distances)
        self.geodesics_ = csgraph.dijkstra(sparse.csr_array(np.maximum(edges, edges.T)))
        self.mean_squares_ = (self.geodesics_**2).mean(axis=0)
        kernel = self._kernel(self.geodesics_)
        if self.n_components == "auto":
            self.explained_variance_ratio_ = variance_shares(np.linalg.eigvalsh(kernel))
            self.n_components_ = intrinsic_dimension(self.explained_variance_ratio_)
        else:
            self.n_components_ = self.n_components
        negated, vectors = self._least(-kernel)
        self.axes_ = vectors * inverse_roots(-negated)
        return self.axes_ * -negated

    def _extend(self, view: View, neighbours: Integers, distances: Floats) -> Floats:
        steps = zip(neighbours.T, distances.T, strict=True)
        routes = (self.geodesics_[first] + length[:, None] for first, length in steps)
        return self._kernel(functools.reduce(np.minimum, routes)) @ self.axes_

    def _kernel(self, geodesics: Floats) -> Floats:
        """Inner products with the training rows, by double centring."""
        squares = geodesics**2 - self.mean_squares_
        return (squares.mean(axis=1, keepdims=True) - squares) / 2


def _join_parts(edges: Floats, distances: Floats) -> None:
    count, parts = csgraph.connected_components(sparse.csr_array(edges), directed=False)
    for part in range(1, count):
        inside, earlier = np.flatnonzero(parts == part), np.flatnonzero(parts < part)
        starts = inside[distances[np.ix_(inside, earlier)].argmin(axis=0)]
        gaps = distances[starts, earlier]
        by_gap = gaps.argsort(kind="stable")
        shortest = by_gap[np.unique(parts[earlier[by_gap]], return_index=True)[1]]
        edges[starts[shortest], earlier[shortest]] = np.maximum(gaps[shortest], _TOUCHING)
