"""From rows of features to predictions: for whole images, frames of tiles, and batches."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom.datasets.groups import members_of
from texloom.evaluation.pipeline import blocks
from texloom.features import Batch
from texloom.models.confidence import Assessment, calibrated
from texloom.models.predictions import Predictions
from texloom.models.profile import BIT, NOVELTY, TILED, Profile

if TYPE_CHECKING:
    from texloom.models.model import Model

BATCH = 1024
"""The most consecutive images that are judged as one batch."""

UNLIKE_FACTOR = 0.9
"""By which the confidence of an unlike image is multiplied: no test of the model covers it."""

_Part = tuple[list[int], Predictions, Floats]
"""Some images, their predictions, and how far their statistics deviate from their classes'."""


def judge_rows(model: Model, rows: Floats) -> Predictions:
    """The classifier's label, its confidence, and the novelty of the features."""
    return Predictions.joined([_judge_block(model, block) for block in blocks(rows)])


def judge_images(
    model: Model, batches: Iterable[Batch], count: int
) -> Iterator[tuple[list[int], Predictions]]:
    """`batches` describe some of `count` images; under a profile, with their statistics.

    Which images are judged together depends on their number alone, and not on threads.
    """
    if (profile := model.profile) is None:
        yield from ((batch.indices, judge_rows(model, batch.rows)) for batch in batches)
        return
    size = -(-count // max(1, -(-count // BATCH)))
    parts = _images(model, profile, batches, size)
    for _, run in itertools.groupby(parts, lambda part: part[0][0] // size):
        indices, found, deviations = _joined(run)
        reasons = found.reasons | profile.of_batch(deviations, found.novelty)
        yield indices, _lowered(found, reasons) if reasons.any() else found


def _lowered(found: Predictions, reasons: Integers) -> Predictions:
    confidence = found.confidence * np.where(reasons & ~BIT[TILED], UNLIKE_FACTOR, 1)
    probabilities = calibrated(found.probabilities, found.codes, confidence)
    return replace(found, reasons=reasons, confidence=confidence, probabilities=probabilities)


def _judge_block(model: Model, rows: Floats) -> Predictions:
    found = Assessment.of(model.pipeline, model.detector, rows)
    confidence, novelty = model.calibrator(found.evidence(found.codes), found.outlier_scores)
    return Predictions(
        classes=model.classes,
        codes=found.codes,
        confidence=confidence,
        novelty=novelty,
        probabilities=calibrated(found.probabilities, found.codes, confidence),
        runner_up_codes=found.runners_up(),
        reasons=BIT[NOVELTY] * (novelty > 1),
        shares=np.full(len(rows), None),
        abstained=np.zeros(len(rows), bool),
    )


def _images(model: Model, profile: Profile, batches: Iterable[Batch], size: int) -> Iterator[_Part]:
    """Parts with an entry for each image, each part within one run of `size` images."""
    width = len(model.detector.centre)

    def judged(batch: Batch) -> _Part:
        found = judge_rows(model, batch.rows[:, :width])
        deviations = profile.deviations(batch.rows[:, width:], found.codes)
        excess, reasons = profile.of_images(deviations)
        novelty = np.maximum(found.novelty, excess)
        found = replace(found, novelty=novelty, reasons=found.reasons | reasons)
        return batch.indices, found, deviations

    # The batches of a frame's tiles hold no other image.
    for first, run in itertools.groupby(batches, lambda batch: batch.indices[0]):
        indices, found, deviations = _joined(map(judged, run))
        if indices[1:2] == [first]:
            yield [first], _of_frame(found), np.median(deviations, axis=0, keepdims=True)
        elif first // size == indices[-1] // size:
            yield indices, found, deviations
        else:
            for own in members_of(np.array(indices) // size):
                yield [indices[k] for k in own], found[own], deviations[own]


def _joined(parts: Iterable[_Part]) -> _Part:
    if len(parts := list(parts)) == 1:
        return parts[0]
    indices, found, deviations = zip(*parts, strict=True)
    return list(itertools.chain(*indices)), Predictions.joined(found), np.vstack(deviations)


def _of_frame(tiles: Predictions) -> Predictions:
    """The class of most tiles. Its confidence is the chance that a tile is of that class."""
    votes = np.bincount(tiles.codes, minlength=len(tiles.classes))
    mean = tiles.probabilities.mean(axis=0, keepdims=True)
    ranked = np.lexsort((-mean[0], -votes))
    own, names = tiles.codes == ranked[0], tiles.classes.tolist()
    shares = {names[code]: float(votes[code] / len(tiles)) for code in ranked if votes[code]}
    bits = np.array(list(BIT.values()))
    common = bits[(tiles.reasons[:, None] & bits > 0).mean(axis=0) >= 0.5].sum()
    return Predictions(
        classes=tiles.classes,
        codes=ranked[:1],
        confidence=np.where(own, tiles.confidence, tiles.probabilities[:, ranked[0]]).mean()[None],
        novelty=np.median(tiles.novelty, keepdims=True),
        probabilities=mean,
        runner_up_codes=ranked[1:2],
        reasons=np.array([common | BIT[TILED]]),
        shares=np.array([shares]),
        abstained=np.zeros(1, bool),
    )
