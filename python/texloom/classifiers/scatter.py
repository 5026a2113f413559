"""The algebra of `lda`: one eigendecomposition gives the discriminants of every ridge and fold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from texloom._utils.arrays import Floats, Integers, Mask
from texloom.base.scaling import class_means

_ROWS_AT_ONCE = 8192

_SOLVED_RIDGE = 1e-4
"""With less, the scatter may be so near singular that only its axes give a stable answer."""


class Scatter:
    """Labelled rows, on the axes of their within-class scatter W.

    With A the inverse of ``W + n ridge I``, the discriminant of a class of mean m at the row x is
    ``xᵀAm − mᵀAm / 2``. On these axes A is diagonal, whatever the ridge.

    W includes n times the outer product of each row of `variations`, which no fold holds out.
    """

    def __init__(self, rows: Floats, codes: Integers, variations: Floats | None = None) -> None:
        self.rows, self.codes, self._means = rows, codes, class_means(rows, codes)
        self.variations = rows[:0] if variations is None else variations
        within = self.variations.T @ self.variations * len(rows)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            block = slice(start, start + _ROWS_AT_ONCE)
            residuals = rows[block] - self._means[codes[block]]
            within += residuals.T @ residuals
        self._within = within

    @cached_property
    def _eigen(self) -> tuple[Floats, Floats]:
        spectrum, axes = np.linalg.eigh(self._within)
        return np.maximum(spectrum, 0), axes

    @property
    def spectrum(self) -> Floats:
        return self._eigen[0]

    @property
    def axes(self) -> Floats:
        return self._eigen[1]

    @cached_property
    def means(self) -> Floats:
        return self._means @ self.axes

    @cached_property
    def residuals(self) -> Floats:
        return (self.rows - self._means[self.codes]) @ self.axes

    def precision(self, ridge: float) -> Floats:
        """The diagonal of A."""
        return 1 / (self.spectrum + ridge * len(self.codes))

    def discriminants(self, ridge: float) -> tuple[Floats, Floats]:
        """Each class's coefficients, on the rows' own axes, and its intercept."""
        if "_eigen" not in vars(self) and ridge >= _SOLVED_RIDGE:
            # For one ridge, a solve is several times as quick as finding the axes.
            ridged = self._within + ridge * len(self.codes) * np.eye(len(self._within))
            coefficients = np.asarray(np.linalg.solve(ridged, self._means.T).T, np.float64)
            return coefficients, -0.5 * (coefficients * self._means).sum(axis=1)
        weighted = self.means * self.precision(ridge)
        return weighted @ self.axes.T, -0.5 * (weighted * self.means).sum(axis=1)


class HeldOut:
    """Each row's discriminants, as a fit without the row's group would give them.

    Without a group whose residuals are the rows of R, the scatter is ``W − RᵀKR``, where
    ``K⁻¹[i, j] = δ(i, j) − 1/N`` for two rows of a class of N. Woodbury's identity turns A into
    ``A + ARᵀ(K⁻¹ − RARᵀ)⁻¹RA``, which takes an inverse no larger than the group.
    """

    def __init__(self, scatter: Scatter, groups: Integers) -> None:
        self._scatter = scatter
        self._batches = [_Batch.of(scatter, members) for members in _by_size(groups)]

    def discriminants(self, ridge: float) -> Floats:
        """A row's score for each class: minus infinity where its group is the whole class."""
        scatter, precision = self._scatter, self._scatter.precision(ridge)
        weighted = scatter.means * precision
        residual_mean, mean_mean = scatter.residuals @ weighted.T, scatter.means @ weighted.T
        scores = np.empty_like(residual_mean)
        for batch in self._batches:
            scores[batch.members] = batch.scores(precision, residual_mean[batch.members], mean_mean)
        return scores


@dataclass
class _Batch:
    """Groups of one size, solved together. Arrays are groups × members × anything else."""

    members: Integers
    codes: Integers
    residuals: Floats
    shift: Floats
    """How much of each member's residual leaves each class's mean."""
    k_inverse: Floats
    emptied: Mask

    @classmethod
    def of(cls, scatter: Scatter, members: Integers) -> "_Batch":
        sizes, codes = np.bincount(scatter.codes), scatter.codes[members]
        belongs = codes[..., None] == np.arange(len(sizes))
        left = sizes - belongs.sum(axis=1, keepdims=True)
        # An emptied class has no mean to move, so for its rows K is the identity.
        moves = belongs & (left > 0)
        k_inverse = np.eye(members.shape[1]) - (moves / sizes) @ moves.mT.astype(float)
        shift = moves / np.maximum(left, 1)
        return cls(members, codes, scatter.residuals[members], shift, k_inverse, left == 0)

    def scores(self, precision: Floats, residual_mean: Floats, mean_mean: Floats) -> Floats:
        """A name such as `residual_mean` stands for the inner products, under A, of those two."""
        times: Callable[..., Any]
        inverse: Callable[..., Any]
        if self.members.shape[1] == 1:
            # numpy is slow over a stack of 1 × 1 matrices.
            gram = np.einsum("gmk,gmk,k->gm", self.residuals, self.residuals, precision)[..., None]
            times, inverse = np.multiply, np.reciprocal
        else:
            gram = (self.residuals * precision) @ self.residuals.mT
            times, inverse = np.matmul, np.linalg.inv
        residual_row = gram + np.take_along_axis(residual_mean, self.codes[:, None, :], axis=2)
        residual_moved = residual_mean - times(gram, self.shift)
        correction = times(inverse(self.k_inverse - gram), residual_moved)
        row_moved = residual_mean + mean_mean[self.codes]
        row_moved += times(residual_row.mT, correction - self.shift)
        change = residual_moved * correction - self.shift * (residual_mean + residual_moved)
        moved_moved = mean_mean.diagonal() + change.sum(axis=1, keepdims=True)
        return row_moved - np.where(self.emptied, np.inf, moved_moved / 2)


class Span:
    """Rows in no more coordinates than there are rows, with the same inner products."""

    def __init__(self, rows: Floats) -> None:
        self.rows, self._reflectors = rows, None
        # Below this width, the factorisation costs more than it saves.
        if rows.shape[1] > 1.15 * len(rows):
            from scipy import linalg

            self._reflectors, triangle = linalg.qr(rows.T, mode="raw", check_finite=False)
            self.rows = triangle.T

    def lifted(self, vectors: Floats) -> Floats:
        """Vectors in these coordinates, a row each, in the original ones."""
        if self._reflectors is None:
            return vectors
        from scipy import linalg

        householder, tau = self._reflectors
        padded = np.pad(vectors, ((0, 0), (0, len(householder) - vectors.shape[1]))).T
        workspace = 64 * (len(vectors) + 128)
        return linalg.lapack.dormqr("L", "N", householder, tau, padded, workspace)[0].T


def _by_size(groups: Integers) -> Iterator[Integers]:
    """For each size of group, the rows of those groups, as groups × members."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    for size in np.unique(sizes):
        yield order[sizes == size].reshape(-1, size)
