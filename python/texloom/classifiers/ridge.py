"""Choosing `lda`'s ridge from its training rows, by leave-one-out over a ladder of values."""

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom.classifiers.scatter import HeldOut, Scatter

LADDER = np.logspace(-6, 2, 17)

_RIVALS = 4
"""A row's loss weighs its own class against this many others, the best scoring."""

_SHARPNESS = np.geomspace(1 / 32, 1, 11)
"""Each is twice the one before last, so its odds are the squares of that one's."""


class Trial:
    """Every ridge of the ladder, tried on each row with the row's group held out.

    Accuracy moves in steps and is noisy, so the loss is the Brier score of the held-out
    probabilities. Those of plain LDA are far too sure, the more so the smaller the ridge, so each
    ridge is judged at the sharpness (inverse temperature) that suits it best.
    """

    def __init__(self, scatter: Scatter, groups: Integers) -> None:
        held_out, codes = HeldOut(scatter, groups), scatter.codes
        self.groups = groups
        self.ridges = _telling_ridges(scatter)
        self.predictions = np.empty((len(self.ridges), len(codes)), np.intp)
        self._sharpness = np.empty((len(self.ridges), len(_SHARPNESS)))
        self._losses = np.empty((*self._sharpness.shape, len(codes)))
        for rung, ridge in enumerate(self.ridges):
            scores = held_out.discriminants(ridge)
            self.predictions[rung] = scores.argmax(axis=1)
            self._sharpness[rung], self._losses[rung] = _brier(scores, codes)
        self._prior = _prior(self.ridges, scatter)[:, None]

    def best(self) -> tuple[float, float]:
        """The ridge, and the factor that turns its discriminants into log-odds."""
        total = self._losses.sum(axis=2) + self._prior
        rung = _middle(total.min(axis=1, keepdims=True))[0]
        return float(self.ridges[rung]), float(self._sharpness[rung, total[rung].argmin()])

    def held_out_predictions(self) -> Integers:
        """Each row's prediction, at the ridge that the losses of the other groups choose."""
        own = np.apply_along_axis(lambda loss: np.bincount(self.groups, loss), 2, self._losses)
        others = (own.sum(axis=2, keepdims=True) - own).min(axis=1) + self._prior
        return self.predictions[_middle(others)[self.groups], np.arange(len(self.groups))]


def _middle(losses: Floats) -> Integers:
    """For each column, the mean of the rungs weighted by exp(−loss).

    Rungs within an error or two of the best are not told apart by the data, and the least of
    their losses would jump from one end of them to the other with a single row.
    """
    weights = np.exp(losses.min(axis=0) - losses)
    return np.rint(np.arange(len(losses)) @ weights / weights.sum(axis=0)).astype(np.intp)


def _telling_ridges(scatter: Scatter) -> Floats:
    """The ladder, less the rungs so far below the whole spectrum that they act as the next does."""
    floor = scatter.spectrum.min(initial=np.inf) / len(scatter.codes) / 30
    return LADDER[min(np.searchsorted(LADDER, floor), len(LADDER) - 1) :]


def _prior(ridges: Floats, scatter: Scatter) -> Floats:
    """A pull towards 10 / n of the features' mean variance within a class, since a ridge is large
    or small only beside the covariance that it is added to.

    The pull is strong where a class has few rows, since a fit without one of them says little
    about the fit with it; from 15 rows a class, it only breaks ties.
    """
    count, classes = len(scatter.codes), len(scatter.means)
    within = scatter.spectrum.sum()
    # Features are standardised, so the total scatter is n times their number.
    total = within + np.square(scatter.means).sum(axis=1)[scatter.codes].sum()
    variance = within / total * count / (count - classes) if count > classes and within else 1
    each = count / classes
    strength = 0.001 + (4 * np.exp(-each / 3) if each < 15 else 0)
    return strength * np.log10(ridges / max(10 * variance / count, LADDER[0])) ** 2


def _brier(scores: Floats, codes: Integers) -> tuple[Floats, Floats]:
    """Some sharpnesses, and each row's loss at each. A row with no class to find has no loss."""
    everyone = np.arange(len(codes))
    own = scores[everyone, codes]
    others = scores.copy()
    others[everyone, codes] = -np.inf
    rivals = np.sort(others, axis=1)[:, -_RIVALS:].T
    judged = np.isfinite(own) & np.isfinite(rivals[-1])
    losses = np.zeros((len(_SHARPNESS), len(codes)))
    # Indexing would leave the few rivals as the innermost axis, along which numpy is slow.
    leads = rivals.compress(judged, axis=1) - own[judged]
    typical = np.median(np.abs(leads[-1])) if judged.any() else 0
    if typical == 0:
        return np.full(len(_SHARPNESS), float(len(codes))), losses
    # However clean n rows look, they cannot justify typical odds far beyond a power of n.
    sharpness = _SHARPNESS * 3 * np.log1p(judged.sum()) / typical
    top = np.maximum(leads[-1], 0)
    odds = np.exp(sharpness[:2, None, None] * (np.vstack([leads, 0 * top]) - top))
    # The rivals' summed odds and the row's own, at each sharpness and at two more.
    wrong, right = np.empty((2, len(_SHARPNESS) + 3, len(top)))
    for start in range(0, len(wrong), 2):
        odds[:, :-1].sum(axis=1, out=wrong[start : start + 2])
        right[start : start + 2] = odds[:, -1]
        np.square(odds, out=odds)
    found = (wrong[:-3] ** 2 + wrong[2:-1]) / (wrong[:-3] + right[:-3]) ** 2
    if judged.all():
        return sharpness, found
    losses[:, judged] = found
    return sharpness, losses
