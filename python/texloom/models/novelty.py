"""Where a row lies among the classes, whatever the classifier: the ground for calling it novel."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom.base.estimator import scaling

FALSE_ALARMS = 0.01
"""For each of the two signs of strangeness."""

_DIRECTIONS = 128
"""Of the classes' scatter that are whitened. The rest are taken to be no wider than the ridge."""

_RIDGE = 0.3
"""As a share of the mean variance within classes."""

_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """The class means, in a space where the scatter within classes is about round."""

    centre: Floats
    scale: Floats
    directions: Floats
    """The widest of that scatter, a row each."""
    shrinks: Floats
    """The share of a row's part along each direction that whitening takes away."""
    means: Floats
    plane: Floats
    """An orthonormal basis, a row each, of the space that the means span."""
    radii: Floats
    """2 × classes: a member's typical squared distance to its mean, in the plane and in all."""

    @classmethod
    def fit(cls, rows: Floats, codes: Integers) -> Self:
        from sklearn.utils.extmath import randomized_svd

        from texloom.classifiers.base import class_means

        centre, scale = scaling(rows)
        residuals = (rows - centre) * scale
        means = class_means(residuals, codes)
        residuals -= means[codes]
        count = min(_DIRECTIONS, *rows.shape)
        _, values, directions = randomized_svd(residuals, count, n_iter=1, random_state=0)
        ridge = max(_RIDGE * float(np.mean(residuals**2)), _TINY)
        shrinks = 1 - np.sqrt(ridge / (ridge + values**2 / len(rows)))
        means, residuals = (_whiten(part, directions, shrinks) for part in (means, residuals))
        plane = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2][: len(means) - 1]
        radii = [_radii((part**2).sum(axis=1), codes) for part in (residuals @ plane.T, residuals)]
        return cls(centre, scale, directions, shrinks, means, plane, np.array(radii))

    def measure(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each row's squared distance to each mean within the plane, and its strangeness.

        Strangeness has two columns. The first finds a new class among the known ones: it is large
        for a row that is far from the nearest mean, and hardly nearer to it than to the next. The
        second finds a row that leaves the plane, which with two classes is only a line.
        """
        white = _whiten((rows - self.centre) * self.scale, self.directions, self.shrinks)
        points, means = white @ self.plane.T, self.means @ self.plane.T
        squares = (points**2).sum(axis=1)[:, None] + (means**2).sum(axis=1) - 2 * points @ means.T
        squares = np.maximum(squares, _TINY)
        nearest = squares.argmin(axis=1)
        least, next_least = np.partition(squares, 1, axis=1)[:, :2].T
        among = least / self.radii[0, nearest] * least / next_least
        apart = ((white - self.means[nearest]) ** 2).sum(axis=1) / self.radii[1, nearest]
        return squares, np.column_stack([among, apart]).clip(_TINY, 1 / _TINY)


def alarm_levels(strangeness: Floats) -> Floats:
    """For each column, the level that a share `FALSE_ALARMS` of held-out known rows exceeds."""
    from scipy import stats

    count = len(strangeness)
    if count < 3:
        return np.full(2, 1 / _TINY)
    levels = np.quantile(strangeness, 1 - FALSE_ALARMS, axis=0, method="weibull")
    if (count + 1) * FALSE_ALARMS < 1:
        # Too few rows to reach that quantile, so their upper half is extended as a log-normal's.
        logs = np.log(strangeness)
        median = np.median(logs, axis=0)
        spread = np.sqrt(2 * np.mean(np.maximum(logs - median, 0) ** 2, axis=0))
        reach = stats.t.ppf(1 - FALSE_ALARMS, count - 1) * np.sqrt(1 + 1 / count)
        levels = np.maximum(levels, np.exp(median + reach * spread))
    # A row as near its mean as a typical training row is never novel.
    return np.maximum(levels, 1)


def _whiten(rows: Floats, directions: Floats, shrinks: Floats) -> Floats:
    white = (rows @ directions.T * shrinks) @ directions
    return np.subtract(rows, white, out=white)


def _radii(squares: Floats, codes: Integers) -> Floats:
    """Each class's median, drawn towards that of all by the weight of two rows."""
    sizes = np.bincount(codes)
    parts = np.split(squares[np.argsort(codes, kind="stable")], sizes.cumsum()[:-1])
    # A row pulls its own mean towards it, by (n - 1) / (n + 1) against a new row.
    totals = np.array([np.median(part) for part in parts]) * (sizes + 1)
    pooled = totals.sum() / max(1, (sizes - 1).sum())
    return np.maximum((totals + 2 * pooled) / (sizes + 1), _TINY)
