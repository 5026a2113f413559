"""A metric learned from a collection, without labels.

Two kinds of pair show how one texture varies: the quarters of a piece of an image, and items that
lie as close together as quarters do. Features are whitened against that variation, so that what is
left tells textures apart. Quarters need no second image, which keeps the metric sound for a
collection that is tiny or has no two images alike.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from texloom._utils.arrays import Array, Floats, Integers
from texloom.base.scaling import Whitening, principal_axes, scaling
from texloom.parallel.blas import one_blas_thread

Vectors = NDArray[np.float32]

LEARNING_ROWS = 5000
_LEARNING_VALUES = 20_000_000
_AXES = 63
_WIDEST = 640
"""More features than this are first cut down to their principal components."""
_ANCHORS = 1200
_NEIGHBOURS = 6
_ROUNDS = 2
_QUARTERS_WEIGHT = 0.2
_RIDGE = 0.02
_LIFT = 0.3

ALIKE = 0.9
"""The quantile of the distances between quarters, up to which two items count as one texture."""


@dataclass(frozen=True, eq=False)
class Metric:
    """Maps rows of features to unit vectors, whose distance is 1 − their cosine."""

    centre: Floats
    scale: Floats
    axes: Floats
    lift: float
    """A last, constant coordinate: without it, rows on one ray from the centre would coincide."""

    def standardised(self, rows: Floats) -> Floats:
        """asinh tames the features that are nearly always 0, and unlike clipping keeps order."""
        return np.arcsinh((rows - self.centre) * self.scale)

    def vectors(self, rows: Floats) -> Vectors:
        return _unit(self.standardised(rows) @ self.axes, self.lift)

    def distance(self, first: Floats, second: Floats) -> Floats:
        """From each row of one table of features to each row of another, as a matrix."""
        return 1 - self.vectors(first).astype(np.float64) @ self.vectors(second).T

    @classmethod
    def learn(cls, rows: Floats, quarters: Floats) -> Self:
        """From `rows` in random order, and `quarters`, which is pieces × 4 × features."""
        # Sums in float32 would otherwise depend on the number of threads.
        with one_blas_thread():
            return cls._learn(rows, quarters)

    @classmethod
    def _learn(cls, rows: Floats, quarters: Floats) -> Self:
        metric = cls(*scaling(np.vstack([rows, *quarters]), constant="keep"), np.empty(0), 0)

        items, parts = (metric.standardised(some).astype(np.float32) for some in (rows, quarters))
        basis = _principal_basis(np.vstack([items, *parts]))
        if basis is not None:
            items, parts = items @ basis, parts @ basis
        width = items.shape[1]
        within = _moments((parts - parts.mean(axis=1, keepdims=True)).reshape(-1, width))
        # Where the items span too few axes, the quarters choose the rest.
        total = _moments(items) + 1e-3 * within
        within *= _QUARTERS_WEIGHT
        ridge = _RIDGE * (1 + width / (4 * len(items)))

        axes = _discriminants(within, total, ridge)
        for _ in range(_ROUNDS if len(items) > _NEIGHBOURS else 0):
            axes = _discriminants(within + _among_neighbours(items, parts, axes), total, ridge)
        radius = np.sqrt(np.square(np.vstack([items, *parts]) @ axes).sum(axis=1).mean())
        axes = axes if basis is None else basis @ axes
        return replace(metric, axes=axes.astype(np.float64), lift=float(_LIFT * radius) or 1.0)


def learning_sample(count: int, width: int) -> Integers:
    """Which of a table's rows `Metric.learn` is given, in random order."""
    most = min(LEARNING_ROWS, _LEARNING_VALUES // width)
    return np.random.default_rng(0).permutation(count)[:most]


def _unit(points: Array, lift: float) -> Vectors:
    lifted = np.concatenate([points, np.full((*points.shape[:-1], 1), lift)], axis=-1)
    return (lifted / np.linalg.norm(lifted, axis=-1, keepdims=True)).astype(np.float32)


def _moments(rows: Array) -> Array:
    return rows.T @ rows / max(1, len(rows))


def _principal_basis(rows: Array) -> Array | None:
    return principal_axes(rows, _WIDEST)[1].T if rows.shape[1] > _WIDEST else None


def _discriminants(within: Array, total: Array, ridge: float) -> Array:
    """The axes of most `total` variance, scaled so that the variance `within` a texture is 1."""
    whitening = Whitening.of_covariance(within, ridge)(np.eye(len(within), dtype=within.dtype))
    whitening /= np.sqrt(ridge)
    return whitening @ np.linalg.eigh(whitening.T @ total @ whitening)[1][:, ::-1][:, :_AXES]


def _among_neighbours(items: Array, parts: Array, axes: Array) -> Array:
    """The covariance of close pairs. It fades as fewer of the nearest neighbours are close."""
    points, corners = _unit(items @ axes, 1e-9), _unit(parts @ axes, 1e-9)
    distances = 1 - points[:_ANCHORS] @ points.T
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argpartition(_NEIGHBOURS - 1, axis=1)[:, :_NEIGHBOURS]
    gaps = np.take_along_axis(distances, nearest, axis=1)
    between_quarters = 1 - (corners * np.roll(corners, 1, axis=1)).sum(axis=2)
    close = gaps <= (_quantile(between_quarters, ALIKE) if len(parts) else _quantile(gaps, 0.5))
    differences = items[np.nonzero(close)[0]] - items[nearest[close]]
    return _moments(differences) * float(close.mean()) / 2


def _quantile(values: Array, share: float) -> float:
    """`np.quantile` imports numpy.ma, which takes longer than learning from a small collection."""
    return float(np.interp(share, np.linspace(0, 1, values.size), np.sort(values, axis=None)))
