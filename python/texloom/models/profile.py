"""What the training images of each class look like, and which images and batches differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom.base.scaling import class_means
from texloom.models.image_statistics import STATISTICS

NOVELTY, TILED = "novelty", "size (judged in tiles)"

REASONS = (*dict.fromkeys(text for one in STATISTICS for text in one[:2]), NOVELTY, TILED)
"""Why an image may be unlike the training ones. A set of them is a number, with a bit for each."""

BIT = {reason: 1 << index for index, reason in enumerate(REASONS)}

LEAST_BATCH = 8

_LOW, _HIGH = np.array([[BIT[one.low], BIT[one.high]] for one in STATISTICS]).T
_LEAST = np.array([one.least for one in STATISTICS])

_DEVIATIONS = 4.0
"""The least number of standard deviations by which one image must differ."""

_FALSE_ALARMS = 0.001
"""For each statistic, where its tails are heavier than that allows for."""

_BATCH_DEVIATIONS = 1.5
"""By which the median image of a very large batch must differ."""

_POOLED_WEIGHT = 5
"""In images: how far a class's variance is drawn towards that of all classes."""


@dataclass(frozen=True, eq=False)
class Profile:
    """An image is compared with the training images of the class that it was given.

    So a batch of one class alone, be it the darkest, is not unlike the training images.
    """

    means: Floats
    """Classes × statistics, like `spreads`."""
    spreads: Floats
    limits: Floats
    """For each statistic, in spreads."""
    batch_novelty: float
    """The novelty that one held-out image in ten exceeds."""
    largest: int
    """The pixels of the largest training image; 0 if they were not pictures."""

    @classmethod
    def fit(cls, statistics: Floats, codes: Integers, held_out_novelty: Floats) -> Self:
        means, sizes = class_means(statistics, codes), np.bincount(codes)[:, None]
        residuals = statistics - means[codes]
        totals = class_means(residuals**2, codes) * sizes
        freedom = max(1, len(codes) - len(sizes))
        pooled = totals.sum(axis=0) / freedom
        variances = (totals + _POOLED_WEIGHT * pooled) / (sizes - 1 + _POOLED_WEIGHT)
        spreads = np.maximum(np.sqrt(variances * (1 + 1 / sizes)), _LEAST / _DEVIATIONS)
        deviations = np.abs(residuals) / spreads[codes]
        seen = np.quantile(deviations, 1 - _FALSE_ALARMS, axis=0)
        # Spreads from few images are uncertain, which Student's t allows for in much this way.
        limits = np.maximum(1.1 * seen, _DEVIATIONS) * (1 + 4 / freedom)
        # An image's novelty is that of its features or of its statistics, whichever is more.
        measures = held_out_novelty, (deviations / limits).max(axis=1)
        usual = max(float(np.quantile(one, 0.9)) if len(one) else 1.0 for one in measures)
        size = statistics[:, 0].max()
        return cls(means, spreads, limits, usual, round(np.exp(size)) if size else 0)

    def deviations(self, statistics: Floats, codes: Integers) -> Floats:
        """In spreads, with their signs."""
        return (statistics - self.means[codes]) / self.spreads[codes]

    def of_images(self, deviations: Floats) -> tuple[Floats, Integers]:
        """For each image, its largest deviation as a multiple of the limit, and the reasons."""
        excess = deviations / self.limits
        return np.abs(excess).max(axis=1), _reasons(excess)

    def of_batch(self, deviations: Floats, novelty: Floats) -> int:
        """The reasons for which most of a batch differs, though no image of it need do so alone."""
        if len(deviations) < LEAST_BATCH:
            return 0
        chance = 1 + 2 / np.sqrt(len(deviations))
        reasons = _reasons(np.median(deviations, axis=0)[None] / (_BATCH_DEVIATIONS * chance))
        is_novel = np.median(novelty) > min(1, self.batch_novelty * chance)
        return int(reasons[0]) | BIT[NOVELTY] * bool(is_novel)

    def pack(self) -> dict[str, Any]:
        """The keys are part of stored files."""
        return {
            "means": self.means,
            "spreads": self.spreads,
            "limits": self.limits,
            "batch_novelty": self.batch_novelty,
            "largest": self.largest,
        }

    @classmethod
    def unpack(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            means=stored["means"],
            spreads=stored["spreads"],
            limits=stored["limits"],
            batch_novelty=float(stored["batch_novelty"]),
            largest=int(stored["largest"]),
        )


def named(reasons: int) -> list[str]:
    return [reason for reason, bit in BIT.items() if reasons & bit]


def _reasons(excess: Floats) -> Integers:
    return np.bitwise_or.reduce(_LOW * (excess < -1) | _HIGH * (excess > 1), axis=1)
