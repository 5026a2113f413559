"""Telling which pixels are unlike all those of the training images."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from texloom._utils.arrays import Array, Mask

_PROTOTYPES, _MOST_ROWS, _ROUNDS = 96, 3000, 2
_QUANTILE, _SLACK = 0.99, 1.1
"""The limit is this quantile of the training pixels' squared distances, times the slack."""


@dataclass(frozen=True, eq=False)
class Familiarity:
    """The centres of k-means on standardised features, and how far from one a pixel may lie."""

    centre: Array
    scale: Array
    prototypes: Array
    limit: float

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
            nearest = _squared_distances(learned, prototypes).argmin(axis=1)
            members = (np.unique(nearest)[:, None] == nearest).astype(np.float32)
            prototypes = members @ learned / members.sum(axis=1, keepdims=True)
        distances = _squared_distances(held_out, prototypes).min(axis=1)
        return cls(
            centre, scale, prototypes, max(1, _SLACK * float(np.quantile(distances, _QUANTILE)))
        )

    def unfamiliar(self, rows: Array) -> Mask:
        distances = _squared_distances((rows - self.centre) * self.scale, self.prototypes)
        return np.asarray(distances.min(axis=1) > self.limit)


def _squared_distances(rows: Array, others: Array) -> Array:
    return np.asarray(
        (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * rows @ others.T
    )
