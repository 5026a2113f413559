"""What the folds say of the rows that they held out: the basis of the score and the confidence."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from texloom._utils.arrays import Floats, Integers, Mask
from texloom.evaluation.folds import Fold
from texloom.evaluation.pipeline import blocks
from texloom.models.confidence import evidence, runners_up
from texloom.models.novelty import NoveltyDetector


@dataclass(frozen=True, eq=False)
class HeldOut:
    """An entry for each row."""

    predicted: Integers
    runner_up: Integers
    evidence: Floats
    """For the label, then for the runner-up."""
    outlier_scores: Floats
    known: Mask
    """Whether its fold learned its class. If not, it is wrong, but says nothing of known ones."""

    @classmethod
    def of(cls, folds: Iterable[Fold], rows: Floats, codes: Integers) -> Self:
        count = len(rows)
        first, second = np.zeros((2, count), np.intp)
        grounds, scores, known = (
            np.zeros((2, count, 3)),
            np.zeros((count, 2)),
            np.zeros(count, bool),
        )
        for tested, train, present, pipeline in folds:
            if pipeline is None:
                first[tested] = present[0]
                continue
            detector = NoveltyDetector.fit(rows[train], present.searchsorted(codes[train]))
            for test in blocks(tested):
                best, probabilities = pipeline.classify(rows[test])
                squares, scores[test] = detector.measure(rows[test])
                rivals = runners_up(probabilities, squares, best)
                grounds[:, test] = [evidence(probabilities, squares, of) for of in (best, rivals)]
                first[test], second[test] = present[best], present[rivals]
            known[tested] = np.isin(codes[tested], present)
        return cls(first, second, grounds, scores, known)
