"""From the scores of held-out good images to a threshold."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from texloom._utils.arrays import Floats, Mask
from texloom.errors import TexloomError

_LEAST_SPREAD = 0.04
_LEAST_THRESHOLD = 0.04
"""Perfectly even images all score 0, and heat is drawn as a multiple of the threshold."""
_OUTLIER_SPREADS, _OUTLIER_RATIO = 7, 1.4
_MOST_OUTLIERS = 0.25


def check_rate(false_alarms: float) -> float:
    if not 0 < false_alarms <= 0.5:
        raise TexloomError(
            f"the rate of false alarms is a share above 0 and up to 0.5, not {false_alarms:g}; "
            "write 1% as 0.01"
        )
    return false_alarms


@dataclass(frozen=True)
class GoodScores:
    """Each good image's score, from a detector that was trained without it.

    A score is a maximum, so beyond these it is taken to have the exponential tail of Gumbel's law.
    """

    scores: Floats
    """In rising order."""
    area: int
    """Of the largest image, in pixels."""

    @property
    def supported(self) -> float:
        """The least rate of false alarms that needs no assumption about the tail."""
        return 1 / (len(self.scores) + 1)

    @cached_property
    def spread(self) -> float:
        """The rise in score that makes a false alarm e times rarer; more if images are few."""
        scale = float(self.scores.std(ddof=1)) * math.sqrt(6) / math.pi
        return max(scale, _LEAST_SPREAD) * (1 + 2 / len(self.scores))

    def threshold(self, false_alarms: float) -> float:
        """The score that this share of new good images exceeds."""
        if check_rate(false_alarms) < self.supported:
            return float(self.scores[-1]) + self.spread * math.log(self.supported / false_alarms)
        rank = math.ceil((1 - false_alarms) * (len(self.scores) + 1) - 1e-9)
        return max(float(self.scores[rank - 1]), _LEAST_THRESHOLD)

    def allowance(self, area: int) -> float:
        """What keeps the rate for an image that has more room for a false alarm."""
        return self.spread * math.log(max(1, area / self.area))


def outliers(scores: Floats) -> Mask:
    """The few scores that are too high for good images."""
    median = np.median(scores)
    # Gumbel's scale, from the median absolute deviation.
    spread = np.median(np.abs(scores - median)) / 0.767
    ratio = _OUTLIER_RATIO + 2 / len(scores)
    beyond = scores > max(median + _OUTLIER_SPREADS * spread, ratio * max(median, 1))
    is_worst = (-scores).argsort(kind="stable").argsort() < int(_MOST_OUTLIERS * len(scores))
    return beyond & is_worst
