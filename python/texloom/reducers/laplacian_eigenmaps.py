"""Laplacian eigenmaps."""

from typing import Annotated, Literal

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom.base.constraints import Field
from texloom.reducers.base import View
from texloom.reducers.manifold import Manifold, adjacency


class LaplacianEigenmaps(Manifold):
    """Laplacian eigenmaps: the smoothest functions on the neighbour graph, under a heat kernel.

    After Belkin and Niyogi. Two rows, one among the other's neighbours, are linked with the weight
    ``exp(−d² / 2σ²)``, and the coordinates solve ``Ly = λDy``. A new row gets the Nyström
    extension: the weighted mean of its neighbours' coordinates, divided by ``1 − λ``.

    Parameters
    ----------
    n_components : "auto" or int, default "auto"
        Its spectrum holds no variance, so "auto" takes as many as `pca` would.
    n_neighbors : "auto" or int, default "auto"
        "auto" is the square root of the number of training rows.
    sigma : "auto" or float, default "auto"
        The kernel's width. "auto" is the root mean square distance to the farthest neighbour.
    standardize : bool, default True
        Give each feature unit variance first.

    Examples
    --------
    >>> features = np.random.default_rng(0).normal(size=(40, 5))
    >>> texloom.reducer("laplacian_eigenmaps", n_components=2).fit_transform(features).shape
    (40, 2)
    """

    sigma: Literal["auto"] | Annotated[float, Field(ge=1e-100, le=1e100)] = "auto"

    def _embed(self, view: View, neighbours: Integers, distances: Floats) -> Floats:
        reach = float(np.sqrt(np.mean(distances[:, -1] ** 2))) or 1.0
        self.sigma_ = reach if self.sigma == "auto" else self.sigma
        weights = adjacency(neighbours, self._heat(distances))
        weights = np.maximum(weights, weights.T)
        roots = np.sqrt(weights.sum(axis=1))
        laplacian = np.eye(len(roots)) - weights / np.outer(roots, roots)
        self.eigenvalues_, vectors = self._smoothest(laplacian, roots)
        return vectors / roots[:, None]

    def _extend(self, view: View, neighbours: Integers, distances: Floats) -> Floats:
        weights = self._heat(distances)
        means = self._blend(neighbours, weights / weights.sum(axis=1, keepdims=True))
        # Where λ is 1, a coordinate is unrelated to those of the neighbours.
        gains = 1 - self.eigenvalues_
        return np.divide(means, gains, out=np.zeros_like(means), where=np.abs(gains) > 1e-6)

    def _heat(self, distances: Floats) -> Floats:
        """The kernel, with a floor that keeps an outlier in the graph."""
        return np.exp(np.maximum(-0.5 * (distances / self.sigma_) ** 2, -30))
