"""The chance that a label is right, learned from held-out predictions.

Classifiers' own probabilities will not do: a tree's and one neighbour's are always 1, and naive
Bayes' nearly so. They are one piece of evidence here, beside the distances to the class means.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from texloom._utils.arrays import Floats, Integers, Mask
from texloom.evaluation.pipeline import Pipeline
from texloom.models.novelty import NoveltyDetector

PIECES = 4
"""Of evidence."""

_PENALTY = 0.1
_MOST_STEPS = 50
_TINY = 1e-300


class Assessment(NamedTuple):
    """What a classifier and its novelty detector make of some rows."""

    codes: Integers
    probabilities: Floats
    """The classifier's own."""
    squares: Floats
    """Of the distances to the class means."""
    outlier_scores: Floats

    @classmethod
    def of(cls, pipeline: Pipeline, detector: NoveltyDetector, rows: Floats) -> Self:
        return cls(*pipeline.classify(rows), *detector.measure(rows))

    def runners_up(self) -> Integers:
        """The likeliest class after each label; of equally likely ones, the nearest."""
        others = np.where(self._is(self.codes), -1, self.probabilities)
        is_best = others == others.max(axis=1, keepdims=True)
        return np.where(is_best, self.squares, np.inf).argmin(axis=1)

    def evidence(self, codes: Integers) -> Floats:
        """For each row, measures that grow with the case for the class that `codes` gives it.

        The first three say by how much that class leads, and the last how near any class is.
        """
        own = self._is(codes)
        against = np.where(own, 0, self.probabilities).sum(axis=1)
        odds = np.log(self.probabilities[own] + _TINY) - np.log(against + _TINY)
        lead = np.log(np.where(own, np.inf, self.squares).min(axis=1) / self.squares[own])
        nearness = -np.log(self.outlier_scores[:, 1].clip(1, 1e3))
        pieces = odds.clip(-8, 8) / 2, np.arcsinh(odds) / 2, lead.clip(-4, 4), nearness
        return np.column_stack(pieces)

    def _is(self, codes: Integers) -> Mask:
        return np.arange(self.probabilities.shape[1]) == codes[:, None]


@dataclass(frozen=True, eq=False)
class Confidence:
    """A logistic function of the evidence, rising with each piece."""

    weights: Floats
    bias: float
    ceiling: float
    """What its number of held-out rows could justify if all were right."""

    @classmethod
    def fit(cls, evidence: Floats, right: Mask, weights: Floats, count: int) -> Self:
        """From weighted held-out labels, which are of `count` different images."""
        ceiling = (count + 1) / (count + 2)
        table = np.pad(evidence, ((0, 0), (0, 1)), constant_values=1)
        targets, used = np.where(right, ceiling, 1 - ceiling), np.ones(PIECES + 1, bool)
        while True:
            found = np.zeros(PIECES + 1)
            found[used] = _logistic_regression(table[:, used], targets, weights)
            if found[:-1].min() >= 0:
                return cls(found[:-1], float(found[-1]), ceiling)
            used[found[:-1].argmin()] = False

    def of(self, evidence: Floats) -> Floats:
        return np.minimum(_logistic(evidence @ self.weights + self.bias), self.ceiling)

    def pack(self) -> dict[str, Any]:
        """The keys are part of stored files."""
        return {"weights": self.weights, "bias": self.bias, "ceiling": self.ceiling}

    @classmethod
    def unpack(cls, stored: Mapping[str, Any]) -> Self:
        # Format 1 weighs only the first three pieces.
        weights = np.pad(stored["weights"], (0, PIECES - len(stored["weights"])))
        return cls(weights, stored["bias"], stored["ceiling"])


@dataclass(frozen=True, eq=False)
class Caution:
    """The confidence that held-out clusters justify, for rows that may be of new specimens.

    It takes over from the ordinary one as a row's distance from its class rises from that of the
    median held-out row to that of one row in ten.
    """

    confidence: Confidence
    distances: Floats

    @classmethod
    def fit(cls, confidence: Confidence, outlier_scores: Floats) -> Self:
        return cls(confidence, np.quantile(outlier_scores[:, 1], [0.5, 0.9]))

    def lowered(self, ordinary: Floats, evidence: Floats, outlier_scores: Floats) -> Floats:
        share = np.interp(outlier_scores[:, 1], self.distances, [0, 1])
        return ordinary - share * np.maximum(ordinary - self.confidence.of(evidence), 0)

    def pack(self) -> dict[str, Any]:
        """The keys are part of stored files."""
        return {"confidence": self.confidence.pack(), "distances": self.distances}

    @classmethod
    def unpack(cls, stored: Mapping[str, Any]) -> Self:
        return cls(Confidence.unpack(stored["confidence"]), stored["distances"])


class Calibrator(NamedTuple):
    """All that turns a row's evidence and outlier scores into its confidence and novelty."""

    confidence: Confidence
    caution: Caution | None
    thresholds: Floats
    """Of the two outlier scores."""

    def __call__(self, evidence: Floats, outlier_scores: Floats) -> tuple[Floats, Floats]:
        chance = self.confidence.of(evidence)
        if self.caution:
            chance = self.caution.lowered(chance, evidence, outlier_scores)
        novelty = (outlier_scores / self.thresholds).max(axis=1)
        # The confidence was learned on known classes, and a novel row may be of none of them.
        return chance / np.maximum(novelty, 1), novelty

    def pack(self) -> dict[str, Any]:
        """The keys are part of stored files."""
        caution = self.caution and self.caution.pack()
        return {"confidence": self.confidence.pack(), "caution": caution, "alarms": self.thresholds}

    @classmethod
    def unpack(cls, stored: Mapping[str, Any]) -> Self:
        caution = Caution.unpack(stored["caution"]) if stored.get("caution") else None
        return cls(Confidence.unpack(stored["confidence"]), caution, stored["alarms"])


def calibrated(probabilities: Floats, codes: Integers, confidence: Floats) -> Floats:
    """Probabilities that give each label its confidence, or an even share if that is more.

    Each row moves in a straight line towards certainty or towards even shares, so that the classes
    keep their order.
    """
    own, even = np.arange(probabilities.shape[1]) == codes[:, None], 1 / probabilities.shape[1]
    given, wanted = probabilities[own], np.maximum(confidence, even)
    raised = wanted > given
    end = np.where(raised, 1, even)
    step = np.divide(wanted - given, end - given, out=np.zeros(len(codes)), where=end != given)
    return probabilities + step[:, None] * (np.where(raised[:, None], own, even) - probabilities)


def _logistic(scores: Floats) -> Floats:
    return (1 + np.tanh(scores / 2)) / 2


def _logistic_regression(table: Floats, targets: Floats, weights: Floats) -> Floats:
    """Newton's method, with a small ridge."""
    found, ridge = np.zeros(table.shape[1]), 2 * _PENALTY * np.eye(table.shape[1])
    for _ in range(_MOST_STEPS):
        chances = _logistic(table @ found)
        curvature = (table.T * (weights * chances * (1 - chances))) @ table + ridge
        step = np.linalg.solve(curvature, (weights * (chances - targets)) @ table + ridge @ found)
        found -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return found
