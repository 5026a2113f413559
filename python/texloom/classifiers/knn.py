"""Nearest neighbours."""

from __future__ import annotations

import copy
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from texloom._utils.arrays import Array, Floats, in_blocks
from texloom.base.estimator import Neighbours, nearest
from texloom.base.scaling import scaling
from texloom.classifiers.base import Classifier, group_codes
from texloom.classifiers.capabilities import Distance
from texloom.errors import TexloomError


class KNN(Classifier):
    """The vote of the nearest training rows, by the descriptor's own distance where it has one.

    Parameters
    ----------
    n_neighbors : int, default 1
        How many rows vote. A tied vote goes to the first class, as in scikit-learn.
    weights : {"uniform", "distance"}, default "uniform"
        "distance" weighs a vote by the inverse of its distance.
    metric : {"euclidean", "manhattan", "cosine"}, default "euclidean"
        How to compare features that bring no distance of their own.
    standardize : bool, default True
        Give such features unit variance first.

    Examples
    --------
    >>> model = texloom.classifier("knn", n_neighbors=1)
    >>> model.fit([[0], [1], [8], [9]], ["oak", "oak", "ash", "ash"]).predict([[7]]).tolist()
    ['ash']
    """

    n_neighbors: Neighbours = 1
    weights: Literal["uniform", "distance"] = "uniform"
    metric: Literal["euclidean", "manhattan", "cosine"] = "euclidean"
    standardize: bool = True

    def with_distance(self, distance: Distance) -> Self:
        """A copy, fitted if this is, that compares unscaled features by `distance`.

        The distance survives cloning, but is no part of the saved state.
        """
        other = copy.copy(self)
        other._distance = distance
        return other

    def __sklearn_clone__(self) -> Self:
        fresh = super().__sklearn_clone__()
        return fresh.with_distance(self._distance) if hasattr(self, "_distance") else fresh

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        ready = self.validated()
        rows, self.codes_ = self._examples(X, y)
        ready._require_voters(len(rows))
        self.rows_ = rows.copy()
        self.centre_, self.scale_ = scaling(rows, ready.standardize)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X)
        return self.validated()._votes(rows)

    def leave_one_out(
        self, features: ArrayLike, labels: ArrayLike, groups: ArrayLike | None = None
    ) -> Array:
        """Each row's label, by the vote of the rows outside its group. Scaling is done once."""
        ready = self.validated().fit(features, labels)
        sources = group_codes(groups, len(ready.rows_))
        ready._require_voters(len(sources) - np.bincount(sources).max())
        return ready.classes_[ready._votes(ready.rows_, sources).argmax(axis=1)]

    def _votes(self, rows: Floats, groups: Array | None = None) -> Floats:
        known, distance = self.rows_, getattr(self, "_distance", None)
        if distance is None:
            rows, known = (rows - self.centre_) * self.scale_, (known - self.centre_) * self.scale_
        votes = np.zeros((len(rows), len(self.classes_)))
        for indices in in_blocks(np.arange(len(rows))):
            if distance is None and self.metric == "euclidean":
                distances = _euclidean(rows[indices], known)
            elif distance is None:
                from sklearn.metrics import pairwise_distances

                distances = pairwise_distances(rows[indices], known, metric=self.metric)
            else:
                distances = distance(rows[indices], known)
            if groups is not None:
                distances = np.where(groups[indices, None] == groups, np.inf, distances)
            voters, away = nearest(distances, self.n_neighbors)
            weights = 1 / np.maximum(away, 1e-150) if self.weights == "distance" else 1
            np.add.at(votes, (indices[:, None], self.codes_[voters]), weights)
        return votes / votes.sum(axis=1, keepdims=True)

    def _require_voters(self, count: int) -> None:
        if self.n_neighbors > count:
            raise TexloomError(f"n_neighbors={self.n_neighbors}, but only {count} images can vote")


def _euclidean(rows: Floats, known: Floats) -> Floats:
    """As `pairwise_distances`, whose checks take longer than a small table's distances."""
    squares = -2 * (rows @ known.T)
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", known, known)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
