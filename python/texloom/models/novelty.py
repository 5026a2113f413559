"""Distances from a row to the class means, whatever the classifier: the basis of novelty."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom.base.scaling import Whitening, class_means, scaling
from texloom.datasets.groups import members_of

FALSE_ALARMS = 0.01
"""The share of known images that exceed the threshold of each of the two outlier scores."""

_RIDGE = 0.3
"""As a share of the mean variance within classes."""

_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """The class means, after whitening the covariance within classes."""

    centre: Floats
    scale: Floats
    whitening: Whitening
    means: Floats
    subspace: Floats
    """An orthonormal basis, a row each, of the space that the means span."""
    radii: Floats
    """2 × classes: a member's typical squared distance to its mean, in `subspace` and in all."""

    @classmethod
    def fit(cls, rows: Floats, codes: Integers) -> Self:
        centre, scale = scaling(rows)
        residuals = (rows - centre) * scale
        means = class_means(residuals, codes)
        residuals -= means[codes]
        ridge = max(_RIDGE * float(np.vdot(residuals, residuals)) / residuals.size, _TINY)
        whitening = Whitening.of_residuals(residuals, ridge)
        means, residuals = whitening(means), whitening(residuals)
        if len(means) > rows.shape[1]:
            subspace = np.eye(rows.shape[1])
        else:
            subspace = np.linalg.qr((means[1:] - means[0]).T)[0].T
        parts = residuals @ subspace.T, residuals
        radii = [_radii(np.einsum("ij,ij->i", part, part), codes) for part in parts]
        return cls(centre, scale, whitening, means, subspace, np.array(radii))

    def whitened(self, rows: Floats) -> Floats:
        """Euclidean distances between these are Mahalanobis distances, up to a factor."""
        return self.whitening((rows - self.centre) * self.scale)

    def measure(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each row's squared distance to each mean within `subspace`, and its two outlier scores.

        The first score is the Mahalanobis distance to the nearest mean within the subspace,
        relative to the second nearest: it finds a new class that lies between known ones. The
        second is that distance over all features, since for two classes the subspace is a line.
        """
        white = self.whitened(rows)
        points, means = white @ self.subspace.T, self._projected_means
        squares = (points**2).sum(axis=1)[:, None] + (means**2).sum(axis=1) - 2 * points @ means.T
        squares = np.maximum(squares, _TINY)
        nearest = squares.argmin(axis=1)
        least, second = np.partition(squares, 1, axis=1)[:, :2].T
        relative = least / self.radii[0, nearest] * least / second
        overall = ((white - self.means[nearest]) ** 2).sum(axis=1) / self.radii[1, nearest]
        return squares, np.column_stack([relative, overall]).clip(_TINY, 1 / _TINY)

    @functools.cached_property
    def _projected_means(self) -> Floats:
        return self.means @ self.subspace.T

    def pack(self) -> dict[str, Any]:
        """The keys are part of stored files."""
        return {
            "centre": self.centre,
            "scale": self.scale,
            "directions": self.whitening.axes,
            "shrinks": self.whitening.shrinkage,
            "means": self.means,
            "plane": self.subspace,
            "radii": self.radii,
        }

    @classmethod
    def unpack(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            centre=stored["centre"],
            scale=stored["scale"],
            whitening=Whitening(stored["directions"], stored["shrinks"]),
            means=stored["means"],
            subspace=stored["plane"],
            radii=stored["radii"],
        )


def thresholds(scores: Floats) -> Floats:
    """For each column, the level that a share `FALSE_ALARMS` of held-out known rows exceeds."""
    count = len(scores)
    if count < 3:
        return np.full(2, 1 / _TINY)
    levels = np.quantile(scores, 1 - FALSE_ALARMS, axis=0, method="weibull")
    if (count + 1) * FALSE_ALARMS < 1:
        from scipy.special import stdtrit

        # Too few rows to reach that quantile, so their upper half is extended as a log-normal's.
        logs = np.log(scores)
        median = np.median(logs, axis=0)
        spread = np.sqrt(2 * np.mean(np.maximum(logs - median, 0) ** 2, axis=0))
        reach = stdtrit(count - 1, 1 - FALSE_ALARMS) * np.sqrt(1 + 1 / count)
        levels = np.maximum(levels, np.exp(median + reach * spread))
    # A row as near its mean as a typical training row is never novel.
    return np.maximum(levels, 1)


def _radii(squares: Floats, codes: Integers) -> Floats:
    """Each class's median, drawn towards that of all by the weight of two rows."""
    sizes = np.bincount(codes)
    # A row pulls its own mean towards it, by (n - 1) / (n + 1) against a new row.
    totals = np.array([np.median(squares[own]) for own in members_of(codes)]) * (sizes + 1)
    pooled = totals.sum() / max(1, (sizes - 1).sum())
    return np.maximum((totals + 2 * pooled) / (sizes + 1), _TINY)
