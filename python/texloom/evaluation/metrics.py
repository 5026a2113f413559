"""Scores, as fractions. They are written on numpy alone, so that scoring imports little."""

from statistics import NormalDist
from typing import Any, NamedTuple, Protocol

import numpy as np

from texloom._utils.arrays import Array, Floats, Integers, Mask

CONFIDENCE = 0.95


class Scores(Protocol):
    """What `evaluate` returns, for any kind of model."""

    def summary(self) -> str:
        """What ``texloom evaluate`` prints."""

    def to_dict(self) -> dict[str, Any]:
        """What it prints with ``--json``: plain values, and no NaN."""


def confusion(truth: Array, predicted: Array, classes: int) -> Integers:
    """Counts by true class (rows) and predicted class, from codes below `classes`."""
    cells = np.ravel(truth).astype(np.intp) * classes + np.ravel(predicted)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def recall(counts: Integers) -> Floats:
    """Of each class of a confusion matrix; NaN for one that was never tested."""
    return _ratio(counts.diagonal(), counts.sum(axis=1))


def precision(counts: Integers) -> Floats:
    """Of each class; NaN for one that was never predicted."""
    return recall(counts.T)


def iou(counts: Integers) -> Floats:
    """Each class's intersection over union; NaN for one that neither side has."""
    return _ratio(counts.diagonal(), counts.sum(axis=0) + counts.sum(axis=1) - counts.diagonal())


def hter(counts: Integers) -> Floats:
    """Each class's half total error rate: the mean of its false acceptance and rejection rates."""
    sizes = counts.sum(axis=1)
    accepted = (counts.sum(axis=0) - counts.diagonal()) / np.maximum(sizes.sum() - sizes, 1)
    return (accepted + 1 - recall(counts)) / 2


def confusions(counts: Integers, classes: Array) -> list[tuple[Any, Any, int]]:
    """Each true class, a class that it was taken for, and how often; the commonest first."""
    names, cells = classes.tolist(), np.argwhere(counts).tolist()
    found = [(names[i], names[j], int(counts[i, j])) for i, j in cells if i != j]
    return sorted(found, key=lambda entry: -entry[2])


def means_by(values: Array, codes: Integers) -> Floats:
    """The mean of the values of each code; NaN for a code that has none."""
    return _ratio(np.bincount(codes, values), np.bincount(codes))


class Curve(NamedTuple):
    """Counts at each distinct score, the highest first, of the samples that score at least that."""

    thresholds: Floats
    true_positives: Floats
    false_positives: Floats

    @classmethod
    def of(cls, positive: Mask, scores: Array) -> "Curve":
        thresholds, codes = np.unique(scores, return_inverse=True)
        sides = (np.bincount(codes.ravel(), np.ravel(side)) for side in (positive, ~positive))
        return cls(thresholds[::-1], *(side[::-1].cumsum() for side in sides))

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates, from (0, 0) to (1, 1). Both kinds of sample must occur."""
        false, true = self.false_positives, self.true_positives
        return np.append(0, false) / false[-1], np.append(0, true) / true[-1]

    @property
    def auc(self) -> float | None:
        """The area under the ROC curve; `None` unless there are samples of both kinds."""
        if not (self.true_positives.any() and self.false_positives.any()):
            return None
        false, true = self.roc()
        return float(np.trapezoid(true, false))

    @property
    def average_precision(self) -> float | None:
        true = self.true_positives
        if not true.any():
            return None
        return float(np.diff(true, prepend=0) @ (true / (true + self.false_positives)) / true[-1])


class Reliability(NamedTuple):
    """A calibration curve, over those of ten equal bins of confidence that hold a sample."""

    confidence: Floats
    accuracy: Floats
    counts: Integers

    @classmethod
    def of(cls, right: Mask, confidence: Floats) -> "Reliability":
        bins = np.unique((10 * confidence).astype(np.intp).clip(0, 9), return_inverse=True)[1]
        return cls(means_by(confidence, bins), means_by(right, bins), np.bincount(bins))

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between confidence and accuracy."""
        return float(np.average(np.abs(self.confidence - self.accuracy), weights=self.counts))


def interval(values: Floats, groups: Integers, samples: int) -> list[float]:
    """Wilson's interval for the mean of outcomes on a number of distinct `samples`.

    Tiles of one source, and repeated tests of one sample, are not independent trials. The number
    of trials is therefore the one that would give the variance that is seen between groups.
    """
    codes = np.unique(groups, return_inverse=True)[1]
    mean, sizes = values.mean(), np.bincount(codes)
    variance = (np.bincount(codes, values - mean) ** 2).sum() / len(values) ** 2
    if variance > 1e-20:
        trials = min(samples, mean * (1 - mean) / variance)
    else:
        # Groups that all score alike say nothing of their dependence: take it to be total.
        trials = sizes.sum() ** 2 / (sizes**2).sum()
    upper = (1 + CONFIDENCE) / 2
    z = NormalDist().inv_cdf(upper)
    if 1 < len(sizes) < samples:
        from scipy.special import stdtrit

        z = stdtrit(len(sizes) - 1, upper)
    centre = (mean * trials + z**2 / 2) / (trials + z**2)
    reach = z * np.sqrt(mean * (1 - mean) * trials + z**2 / 4) / (trials + z**2)
    return [float(np.clip(centre - reach, 0, mean)), float(np.clip(centre + reach, mean, 1))]


def _ratio(part: Array, whole: Array) -> Floats:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
