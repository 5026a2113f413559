"""Telling which pixels are unlike all those of the training images."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from texloom._utils.arrays import Array, Mask

_PROTOTYPES, _MOST_ROWS, _ROUNDS = 96, 3000, 2
_QUANTILE = 0.99
"""The share of the training images' own pixels that are familiar."""


@dataclass(frozen=True, eq=False)
class Familiarity:
    """The centres of k-means on standardised features, and how far from one a pixel may lie."""

    centre: Array
    scale: Array
    prototypes: Array
    limits: Array
    """Of the squared distance to each prototype, for the pixels that it is nearest to."""

    @classmethod
    def fit(cls, rows: Array, steps: Array) -> Self:
        """`steps` are the features' resolutions. The coarsest vary too much from place to place."""
        rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
        centre = rows.mean(axis=0)
        used = steps <= max(8, steps.min())
        scale = used / np.maximum(rows.std(axis=0), 1e-3 * np.abs(centre) + 1e-3)
        rows = (rows - centre) * scale
        learned, held_out = np.array_split(rows, 2) if len(rows) > 1 else (rows, rows)
        prototypes = learned[: min(_PROTOTYPES, 1 + len(learned) // 8)]
        for _ in range(_ROUNDS):
            nearest = _nearest(learned, prototypes)[0]
            members = (np.unique(nearest)[:, None] == nearest).astype(np.float32)
            prototypes = members @ learned / members.sum(axis=1, keepdims=True)
        # A varied material has a wider spread than a plain one, and must not set the limit for it.
        nearest, distances = _nearest(rows, prototypes)
        counts, sums = (np.bincount(nearest, own, len(prototypes)) for own in (None, distances))
        spreads = (sums + 4 * np.median(distances)) / (counts + 4) + 1
        ratios = (distances / spreads[nearest])[-len(held_out) :]
        return cls(centre, scale, prototypes, spreads * max(1, np.quantile(ratios, _QUANTILE)))

    def unfamiliar(self, rows: Array) -> Mask:
        nearest, distances = _nearest((rows - self.centre) * self.scale, self.prototypes)
        return np.asarray(distances > self.limits[nearest])


def _nearest(rows: Array, others: Array) -> tuple[Array, Array]:
    """For each row, the nearest of the others and the squared distance to it."""
    squares = (others**2).sum(axis=1) - 2 * rows @ others.T
    return squares.argmin(axis=1), squares.min(axis=1) + (rows**2).sum(axis=1)
