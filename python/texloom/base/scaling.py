"""Standardising and whitening tables of features, on numpy alone."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from texloom._utils.arrays import Array, Floats, Integers

_WHITENED_AXES = 128
_SPARE_AXES = 10


def scaling(
    rows: Floats, standardize: bool = True, *, constant: Literal["ignore", "keep"] = "ignore"
) -> tuple[Floats, Floats]:
    """`centre` and `scale`, such that ``(rows - centre) * scale`` has unit variance.

    A feature that is constant, but for rounding, gets the scale 0: nothing was learned about it,
    so it can have no say about a new row. With ``constant="keep"``, for a collection that will
    grow, it is scaled as the median feature is. Without `standardize`, the pair changes nothing.
    """
    if not standardize:
        return np.zeros(rows.shape[1]), np.ones(rows.shape[1])
    centre, spread = rows.mean(axis=0), rows.std(axis=0)
    varies = spread > 1e-11 * np.abs(centre)
    if constant == "keep" and not varies.all():
        return centre, 1 / np.where(
            varies, spread, np.median(spread[varies]) if varies.any() else 1
        )
    return centre, 1 / np.where(varies, spread, np.inf)


def class_means(rows: Floats, codes: Integers) -> Floats:
    """A row for each class. Every code up to the largest must occur."""
    sizes = np.bincount(codes)
    members = np.split(np.argsort(codes, kind="stable"), sizes.cumsum()[:-1])
    return np.stack([rows[indices].mean(axis=0) for indices in members])


def principal_axes(rows: Array, count: int, rounds: int = 1) -> tuple[Array, Array]:
    """The mean squares of the rows along their `count` widest axes, and those axes, a row each.

    The rows are not centred. Where they have many more dimensions than that, the axes come from
    `rounds` of seeded subspace iteration (Halko et al., 2011), and are approximate.
    """
    count, width = min(count, *rows.shape), rows.shape[1]
    if width <= count + _SPARE_AXES:
        basis = np.eye(width, dtype=rows.dtype)
    else:
        size = len(rows), min(count + _SPARE_AXES, len(rows))
        basis = rows.T @ np.random.default_rng(0).standard_normal(size, rows.dtype)
        for _ in range(rounds):
            basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    projected = rows @ basis
    squares, vectors = np.linalg.eigh(projected.T @ projected / len(rows))
    return squares[::-1][:count].clip(0), (basis @ vectors[:, ::-1][:, :count]).T


@dataclass(frozen=True, eq=False)
class Whitening:
    """Shrinks rows along the axes of a covariance, so that it plus a ridge becomes the ridge.

    The variance along any axis that it leaves out is taken to be 0.
    """

    axes: Array
    """A row each."""
    shrinkage: Array
    """The share of a row's part along each axis that is taken away."""

    @classmethod
    def of_residuals(cls, residuals: Array, ridge: float) -> Self:
        """For the scatter of these rows about 0, along its 128 widest axes."""
        return cls._of(*principal_axes(residuals, _WHITENED_AXES), ridge)

    @classmethod
    def of_covariance(cls, covariance: Array, ridge: float) -> Self:
        variances, vectors = np.linalg.eigh(covariance)
        return cls._of(variances.clip(0), vectors.T, ridge)

    @classmethod
    def _of(cls, variances: Array, axes: Array, ridge: float) -> Self:
        return cls(axes, 1 - np.sqrt(ridge / (ridge + variances)))

    def __call__(self, rows: Array) -> Array:
        removed = (rows @ self.axes.T * self.shrinkage) @ self.axes
        return np.subtract(rows, removed, out=removed)
