"""The chance that a label is right, learned from held-out predictions.

Classifiers' own probabilities will not do: a tree's and one neighbour's are always 1, and naive
Bayes' nearly so. They are one piece of evidence here, beside the distances to the class means.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from texloom._utils.arrays import Floats, Integers, Mask

_PENALTY = 0.1
_TINY = 1e-300


def evidence(probabilities: Floats, squares: Floats, codes: Integers) -> Floats:
    """For each row, measures that grow with the case for the class that `codes` gives it."""
    own = np.arange(probabilities.shape[1]) == codes[:, None]
    against = np.where(own, 0, probabilities).sum(axis=1)
    odds = np.log(probabilities[own] + _TINY) - np.log(against + _TINY)
    lead = np.log(np.where(own, np.inf, squares).min(axis=1) / squares[own])
    return np.column_stack([odds.clip(-8, 8) / 2, np.arcsinh(odds) / 2, lead.clip(-4, 4)])


def runners_up(probabilities: Floats, squares: Floats, codes: Integers) -> Integers:
    """The likeliest class after each of `codes`; of equally likely ones, the nearest."""
    others = np.where(np.arange(probabilities.shape[1]) == codes[:, None], -1, probabilities)
    return np.where(others == others.max(axis=1, keepdims=True), squares, np.inf).argmin(axis=1)


@dataclass(frozen=True, eq=False)
class Confidence:
    """A logistic function of the evidence, rising with each piece."""

    weights: Floats
    bias: float
    ceiling: float
    """What its number of held-out rows could justify if all were right."""

    @classmethod
    def fit(cls, chosen: Floats, right: Mask, second: Floats, second_right: Mask) -> Self:
        """Learn from the evidence for each held-out row's label, and for its runner-up.

        The runners-up show what a wrong label looks like even where no row was misclassified.
        """
        from scipy import optimize, special

        ceiling = (len(right) + 1) / (len(right) + 2)
        table = np.pad(np.vstack([chosen, second]), ((0, 0), (0, 1)), constant_values=1)
        targets = np.where(np.concatenate([right, second_right]), ceiling, 1 - ceiling)

        def loss(weights: Floats) -> tuple[float, Floats]:
            scores = table @ weights
            total = np.logaddexp(0, scores).sum() - targets @ scores + _PENALTY * weights @ weights
            return total, (special.expit(scores) - targets) @ table + 2 * _PENALTY * weights

        bounds = [(0, None)] * chosen.shape[1] + [(None, None)]
        *weights, bias = optimize.minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
        return cls(np.array(weights), float(bias), ceiling)

    def pack(self) -> dict[str, Any]:
        """The keys are part of stored files."""
        return {"weights": self.weights, "bias": self.bias, "ceiling": self.ceiling}

    @classmethod
    def unpack(cls, stored: Mapping[str, Any]) -> Self:
        return cls(stored["weights"], stored["bias"], stored["ceiling"])

    def of(self, evidence: Floats) -> Floats:
        return np.minimum(
            (1 + np.tanh((evidence @ self.weights + self.bias) / 2)) / 2, self.ceiling
        )
