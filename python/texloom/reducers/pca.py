"""Principal component analysis."""

import numpy as np

from texloom._utils.arrays import Floats
from texloom.reducers.base import (
    Spectral,
    View,
    intrinsic_dimension,
    inverse_roots,
    oriented,
    variance_shares,
)


class PCA(Spectral):
    """Principal component analysis: the directions of greatest variance.

    Parameters
    ----------
    n_components : "auto" or int, default "auto"
        "auto" takes the fewest that hold 95% of the variance.
    standardize : bool, default True
        Give each feature unit variance first. Without it, features in large units decide.

    Examples
    --------
    >>> features = np.random.default_rng(0).normal(size=(40, 5))
    >>> texloom.reducer("pca", n_components=2).fit_transform(features).shape
    (40, 2)
    """

    def learn(self, view: View) -> Floats:
        self.mean_ = view.rows.mean(axis=0)
        rows = view.rows - self.mean_
        variances, vectors = np.linalg.eigh(_smaller_gram(rows))
        self.explained_variance_ratio_ = variance_shares(variances)
        auto = intrinsic_dimension(self.explained_variance_ratio_)
        self.n_components_ = auto if self.n_components == "auto" else self.n_components
        width = self._width(self.n_components_)
        inverse, vectors = inverse_roots(variances)[::-1][:width], vectors[:, ::-1][:, :width]
        wide = rows.shape[1] > len(rows)
        self.axes_ = oriented(rows.T @ vectors * inverse if wide else vectors * (inverse > 0))
        return self.project(view)

    def project(self, view: View) -> Floats:
        return (view.rows - self.mean_) @ self.axes_


def spectrum(rows: Floats) -> Floats:
    """Each principal component's share of the variance, the largest first."""
    return variance_shares(np.linalg.eigvalsh(_smaller_gram(rows - rows.mean(axis=0))))


def _smaller_gram(rows: Floats) -> Floats:
    return rows @ rows.T if rows.shape[1] > len(rows) else rows.T @ rows
