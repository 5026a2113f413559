"""Clustering windows, with the one thing that is known of them: neighbours are mostly alike."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from texloom._utils.arrays import Floats, Integers, Mask
from texloom.base.scaling import Whitening, principal_axes, scaling

_RIDGE = 0.1
_SPARE_AXES = 6
_ALIKE = 0.75
"""The share of pairs, the nearest, that are taken to lie within one texture."""


def k_means(rows: Floats, neighbours: Floats, clusters: int) -> tuple[Integers, Mask]:
    """Each row's cluster, and whether its neighbour's is the same.

    What differs between neighbours is noise, and is whitened away. The second round takes for
    neighbours only those that the first put together.
    """
    centre, scale = scaling(rows)
    pairs = (np.stack([rows, neighbours]) - centre) * scale
    steady = _alike(pairs)
    for _ in range(2):
        changes = (pairs[0] - pairs[1])[steady if steady.any() else [0]] / np.sqrt(2)
        white = Whitening.of_residuals(changes, _RIDGE)(pairs)
        axes = principal_axes(white.sum(axis=0), clusters + _SPARE_AXES, rounds=5)[1]
        # By angle, or one varied texture would be split before two plain ones were parted.
        points = white @ axes.T
        points = np.stack(list(map(normalize, points))) if len(axes) > clusters else points
        means = KMeans(clusters, n_init=8, random_state=0).fit(points.mean(axis=0)[_alike(points)])
        codes = means.predict(points[0])
        steady = codes == means.predict(points[1])
    return codes, steady


def _alike(pairs: Floats) -> Mask:
    distances = ((pairs[0] - pairs[1]) ** 2).sum(axis=1)
    return distances <= np.quantile(distances, _ALIKE)
