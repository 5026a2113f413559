"""The score that training prints: on whole images where it can, and else on whole strokes."""

from collections.abc import Sequence

import numpy as np

from texloom._utils.arrays import Integers
from texloom._utils.progress import Progress
from texloom.evaluation.folds import stratified_group_folds
from texloom.images.names import listing
from texloom.segmentation.examples import touching_groups
from texloom.segmentation.scores import PixelScores
from texloom.segmentation.training_set import TrainingSet

_FOLDS = 4
_NEAR = 12
"""Strokes of one class are held out together if they come within this many pixels."""

_DENSE, _BLOCK = 0.5, 128
"""If this share of an image is marked, it has no strokes to hold out, and blocks stand in."""


def held_out_score(
    training: TrainingSet, names: Sequence[str], notes: list[str], progress: Progress
) -> PixelScores:
    codes, confusion = training.examples.codes, np.zeros((len(names), len(names)))
    unit, groups = _groups(training)
    # The only stroke of a class stays with those that are learned from.
    spread = _spread(groups, codes)
    free = np.arange(len(codes)) if unit == "images" else np.flatnonzero(spread[codes] > 1)
    random = np.random.default_rng(0)
    folds = stratified_group_folds(codes[free], groups[free], _FOLDS, random) if len(free) else []
    for done, fold in enumerate(folds):
        progress("scoring", done, len(folds))
        learned = np.ones(len(codes), bool)
        learned[free[fold]] = False
        scored = np.flatnonzero(~learned & np.isin(codes, codes[learned]))
        if len(scored) and len(np.unique(codes[learned])) > 1:
            confusion += training.confusion(*training.fit(learned), scored)

    if not confusion.any():
        own = [
            "There is no score: no class has a second stroke to hold out. Mark each in two places."
        ]
    else:
        own = []
        if unit != "images":
            own.append(f"The {unit} lie in images that were learned from: others may score lower.")
        if not _dense(training):
            own.append("Marks keep away from borders, so whole images score lower: see `evaluate`.")
        if lone := [name for name, row in zip(names, confusion, strict=True) if not row.any()]:
            own.append(f"Not scored, as they are marked in only one place: {listing(lone)}.")
    images, pixels = len(training.exposures), round(training.marked.stands_for.sum())
    about = "about " * bool(training.marked.stands_for.max() > 1)
    heading = (
        f"{len(names)} classes, {about}{pixels:,} marked pixels in {images:,} "
        f"image{'s' * (images > 1)}; scored on whole {unit} that were held out"
    )
    return PixelScores(names, np.rint(confusion).astype(np.int64), heading, own, True, notes)


def _groups(training: TrainingSet) -> tuple[str, Integers]:
    marked, codes = training.marked, training.examples.codes
    images = np.unique(marked.images, return_inverse=True)[1]
    spread = _spread(images, codes)
    if 2 * np.sum(spread > 1) > len(spread):
        return "images", images
    if _dense(training):
        side = min(_BLOCK, max(1, (marked.points.max() + 1) // 2))
        return "blocks", marked.squares(side)
    # Only a sample of a large region is here, and it must still hang together.
    near = round(_NEAR * max(1, marked.stands_for.max() ** 0.5 / 4))
    polygons = marked.shapes.any()
    shapes = marked.shapes * (images.max() + 1) + images if polygons else None
    groups = touching_groups(marked.points // near, images * len(spread) + codes, shapes)
    return "polygons" if polygons else "strokes", groups


def _dense(training: TrainingSet) -> bool:
    area = sum(np.prod(training.workspace.raster(image).shape) for image in training.exposures)
    return bool(training.marked.stands_for.sum() > _DENSE * area)


def _spread(groups: Integers, codes: Integers) -> Integers:
    """The number of groups that each class is in."""
    classes = codes.max() + 1
    return np.bincount(np.unique(groups * classes + codes) % classes)
