"""Locally linear embedding."""

from typing import Annotated

import numpy as np
from scipy import sparse

from texloom._utils.arrays import Floats, Integers
from texloom.base.constraints import Field
from texloom.reducers.base import View
from texloom.reducers.manifold import Manifold, adjacency


class LLE(Manifold):
    """Locally linear embedding: each row stays the same blend of its neighbours.

    After Roweis and Saul, with scikit-learn's numbers up to sign. A new row is placed at the blend
    of its neighbours' coordinates that best rebuilds its features.

    Parameters
    ----------
    n_components : "auto" or int, default "auto"
        Its spectrum holds no variance, so "auto" takes as many as `pca` would.
    n_neighbors : "auto" or int, default "auto"
        "auto" is the square root of the number of training rows.
    reg : float, default 0.001
        The share of its trace that is added to the diagonal of a neighbourhood's Gram matrix.
    standardize : bool, default True
        Give each feature unit variance first.

    Examples
    --------
    >>> features = np.random.default_rng(0).normal(size=(40, 5))
    >>> texloom.reducer("lle", n_components=2).fit_transform(features).shape
    (40, 2)
    """

    reg: Annotated[float, Field(ge=1e-12, le=1e3)] = 1e-3

    def _embed(self, view: View, neighbours: Integers, distances: Floats) -> Floats:
        blends = adjacency(neighbours, self._barycentres(view, neighbours))
        error = sparse.csr_array(np.eye(len(blends)) - blends)
        return self._smoothest((error.T @ error).toarray(), np.ones(len(blends)))[1]

    def _extend(self, view: View, neighbours: Integers, distances: Floats) -> Floats:
        return self._blend(neighbours, self._barycentres(view, neighbours))

    def _barycentres(self, view: View, neighbours: Integers) -> Floats:
        weights, identity = np.empty(neighbours.shape), np.eye(neighbours.shape[1])
        for row, near, blend in zip(view.rows, neighbours, weights, strict=True):
            offsets = self.rows_[near] - row
            gram = offsets @ offsets.T
            gram += float(self.reg) * (gram.trace() or 1) * identity
            blend[:] = np.linalg.solve(gram, np.ones(len(near)))
        return weights / weights.sum(axis=1, keepdims=True)
