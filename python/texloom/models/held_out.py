"""What the folds say of the rows that they held out: the basis of the score and the confidence."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from texloom._utils.arrays import Floats, Integers, Mask
from texloom.evaluation.folds import Fold
from texloom.evaluation.pipeline import blocks
from texloom.models.confidence import PIECES, Assessment, Confidence
from texloom.models.novelty import NoveltyDetector

if TYPE_CHECKING:
    from texloom.datasets.augmentation import Copies

_MOST_PROBABILITIES = 1 << 22


@dataclass(frozen=True, eq=False)
class HeldOut:
    """An entry for each row, filled in by the fold that holds it out."""

    truth: Integers
    codes: Integers
    """Of the labels, then of the runners-up, like `evidence`."""
    evidence: Floats
    outlier_scores: Floats
    known: Mask
    """Whether its fold learned its class. If not, it is wrong, but says nothing of known ones."""
    probabilities: Floats | None
    """The classifier's own, unless there are very many."""

    @classmethod
    def blank(cls, truth: Integers) -> Self:
        count, classes = len(truth), truth.max(initial=0) + 1
        is_small = count * classes <= _MOST_PROBABILITIES
        return cls(
            truth=truth,
            codes=np.zeros((2, count), np.intp),
            evidence=np.zeros((2, count, PIECES)),
            outlier_scores=np.zeros((count, 2)),
            known=np.zeros(count, bool),
            probabilities=np.zeros((count, classes)) if is_small else None,
        )

    @property
    def right(self) -> Mask:
        return self.codes[0] == self.truth

    def record(
        self, fold: Fold, detector: NoveltyDetector | None, rows: Floats, test: Integers
    ) -> None:
        if fold.pipeline is None or detector is None:
            self.codes[0, test] = fold.present[0]
            return
        for some in blocks(test):
            found = Assessment.of(fold.pipeline, detector, rows[some])
            ranked = found.codes, found.runners_up()
            self.codes[:, some] = fold.present[np.array(ranked)]
            self.evidence[:, some] = [found.evidence(codes) for codes in ranked]
            self.outlier_scores[some] = found.outlier_scores
            if self.probabilities is not None and fold.present[-1] < self.probabilities.shape[1]:
                self.probabilities[np.ix_(some, fold.present)] = found.probabilities
        self.known[test] = np.isin(self.truth[test], fold.present)


def hold_out(
    folds: Iterable[Fold], rows: Floats, codes: Integers, copies: Copies | None = None
) -> tuple[HeldOut, HeldOut]:
    """Of the rows, and of their altered copies, each tested in its source's fold."""
    sources = np.empty(0, np.intp) if copies is None else copies.sources
    plain, altered = HeldOut.blank(codes), HeldOut.blank(codes[sources])
    for fold in folds:
        local = fold.present.searchsorted(codes[fold.train])
        detector = NoveltyDetector.fit(rows[fold.train], local) if fold.pipeline else None
        plain.record(fold, detector, rows, fold.test)
        if copies is not None and len(own := np.flatnonzero(np.isin(sources, fold.test))):
            altered.record(fold, detector, copies.rows, own)
    return plain, altered


def fit_confidence(plain: HeldOut, altered: HeldOut) -> Confidence:
    """From what `hold_out` gave. The altered copies weigh no more than the images.

    The runners-up show what a wrong label looks like even where no row was misclassified.
    """
    count, parts = int(plain.known.sum()), []
    for test in plain, altered:
        right = (test.codes == test.truth)[:, test.known].ravel()
        weights = np.full(len(right), min(1, 2 * count / max(1, len(right))))
        parts.append((test.evidence[:, test.known].reshape(-1, PIECES), right, weights))
    evidence, right, weights = map(np.concatenate, zip(*parts, strict=True))
    return Confidence.fit(evidence, right, weights, count)
