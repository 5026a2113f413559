"""The images that a classifier's report shows: mistakes, likely mislabels and examples."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom._utils.progress import Progress, silent
from texloom.datasets.groups import members_of
from texloom.errors import TexloomError
from texloom.evaluation.folds import sample
from texloom.evaluation.report import picture
from texloom.evaluation.scores import CONFIDENT, Outcomes
from texloom.features import Extractor
from texloom.images.image_set import ImageSet
from texloom.models.report.evidence import evidence_map
from texloom.models.scoring import LabelledImages

if TYPE_CHECKING:
    from texloom.models.model import Model

SIDE = 160

_MOST_MISTAKES, _MOST_EXAMPLES, _MOST_MISLABELS = 20, 24, 200
_NEIGHBOURS, _NEIGHBOURS_SHOWN = 5, 3
_SUSPECT = 0.5
"""The confidence above which a mistake may be a mislabel, if its nearest images agree with it."""


@dataclass(frozen=True)
class Shown:
    name: str
    label: Any
    picture: str = ""
    """A data URL, like `evidence`; empty if the file has gone since it was scored."""
    predicted: Any = None
    confidence: float = 0.0
    novel: bool = False
    evidence: str = ""
    beside: list[Shown] = field(default_factory=list)


class Gallery:
    def __init__(
        self,
        model: Model,
        outcomes: Outcomes,
        tested: LabelledImages,
        training: LabelledImages | None,
        progress: Progress = silent,
    ) -> None:
        self._model, self._outcomes, self._tested = model, outcomes, tested
        wrong = np.flatnonzero(~outcomes.right)
        self._wrong = wrong[np.argsort(-outcomes.confidence[wrong], kind="stable")]
        right = np.flatnonzero(outcomes.right)
        by_class = (right[own] for own in members_of(outcomes.truth[right]) if len(own))
        self._examples = {
            int(outcomes.truth[own[0]]): int(own[outcomes.confidence[own].argmax()])
            for own in by_class
        }
        self._training, self._nearest = training, dict[int, Integers]()
        if training is not None and len(wrong):
            self._find_nearest(training, progress)

    def mistakes(self) -> list[Shown]:
        """The most confident first. Beside each are its nearest training images, or else a rightly
        classified image of the class that it was taken for."""
        found = []
        for number in self._wrong[:_MOST_MISTAKES].tolist():
            code = self._outcomes.codes[number]
            if self._training is not None:
                nearest = self._nearest.get(number, ())[:_NEIGHBOURS_SHOWN]
                beside = [self._shown(self._training, one) for one in nearest]
            else:
                beside = (
                    [self._shown(self._tested, self._examples[code])]
                    if code in self._examples
                    else []
                )
            found.append(replace(self._judged(number), beside=beside))
        return found

    def mislabels(self) -> list[Shown]:
        """Unflagged mistakes that are confident, or that nearly all their nearest images share."""
        outcomes, found = self._outcomes, []
        for number in self._wrong[:_MOST_MISLABELS].tolist():
            predicted = self._model.classes[outcomes.codes[number]]
            is_likely = outcomes.confidence[number] > CONFIDENT
            if self._training is not None and number in self._nearest:
                agree = self._training.labels[self._nearest[number]].astype(str) == str(predicted)
                is_likely = outcomes.confidence[number] > _SUSPECT and agree.mean() >= 0.8
            if is_likely and not outcomes.novel[number]:
                name = self._tested.images.name(self._tested.indices[number])
                found.append(
                    Shown(
                        name,
                        self._tested.labels[number],
                        "",
                        predicted,
                        outcomes.confidence[number],
                    )
                )
        return found

    def examples(self) -> list[Shown]:
        """For each class, the rightly classified image that has the highest confidence."""
        return [self._judged(number) for number in [*self._examples.values()][:_MOST_EXAMPLES]]

    def _judged(self, number: int) -> Shown:
        code, shown = self._outcomes.codes[number], self._shown(self._tested, number)
        images = self._model.resized(_some(self._tested, [number]))
        truth = self._outcomes.truth[number]
        rival = None if code == truth else code
        return replace(
            shown,
            predicted=self._model.classes[code],
            confidence=self._outcomes.confidence[number],
            novel=self._outcomes.novel[number],
            evidence=evidence_map(self._model, images.load(0), truth, rival, SIDE)
            if shown.picture
            else "",
        )

    def _shown(self, source: LabelledImages, number: int) -> Shown:
        shown = Shown(source.images.name(source.indices[number]), source.labels[number])
        try:
            return replace(shown, picture=picture(source.images.load(source.indices[number]), SIDE))
        except (TexloomError, OSError):
            return shown

    def _find_nearest(self, training: LabelledImages, progress: Progress) -> None:
        """By the Mahalanobis distance. Where the two sets are one, outside an image's own group."""
        codes = np.unique(training.labels, return_inverse=True)[1]
        known, points = self._whitened(
            training, sample(codes, len(self._model.detector.centre)), progress
        )
        lengths = np.square(points).sum(axis=1)
        for number, point in zip(
            *self._whitened(self._tested, self._wrong[:_MOST_MISLABELS]), strict=True
        ):
            order = known[np.argsort(lengths - 2 * points @ point)]
            if training is self._tested:
                order = order[training.groups[order] != training.groups[number]]
            if len(order):
                self._nearest[int(number)] = order[:_NEIGHBOURS]

    def _whitened(
        self, source: LabelledImages, numbers: Integers, progress: Progress = silent
    ) -> tuple[Integers, Floats]:
        model, images = self._model, _some(source, numbers.tolist())
        found = Extractor.of(model.descriptor).table(
            model.resized(images), warn=False, progress=progress
        )
        return numbers[found.indices], model.detector.whitened(found.rows)


def _some(source: LabelledImages, numbers: list[int]) -> ImageSet:
    loaders = [functools.partial(source.images.load, source.indices[number]) for number in numbers]
    return ImageSet(loaders, on_error=lambda _: None, memory=0)
