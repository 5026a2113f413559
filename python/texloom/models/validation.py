"""Cross-validation, from which come a model's score, its confidence and its alarm levels."""

import math
from typing import NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Floats, Integers
from texloom._utils.progress import Progress
from texloom.datasets.groups import members_of, stratified_group_folds
from texloom.evaluation.intervals import interval
from texloom.evaluation.pipeline import Pipeline, blocks
from texloom.models.confidence import Confidence, evidence, runners_up
from texloom.models.evaluation import Evaluation
from texloom.models.novelty import NoveltyDetector, alarm_levels

_LEAST_SAMPLE, _SAMPLE_VALUES = 20_000, 1 << 24
"""A sample has this many rows or this many values, whichever is more."""

_UNSCORED = (
    "There is no score: no class has two different images or groups, so none can be held out. "
    "Every confidence is 0.5 or less, and no image is flagged as novel."
)


class Validation(NamedTuple):
    evaluation: Evaluation
    confidence: Confidence
    alarms: Floats


def sample(codes: Integers, width: int) -> Integers:
    """The places of all the rows or, of very many, those of an equal share of each class."""
    share = max(_LEAST_SAMPLE, _SAMPLE_VALUES // width) / len(codes)
    if share >= 1:
        return np.arange(len(codes))
    random = np.random.default_rng(0)
    parts = [random.permutation(same)[: math.ceil(share * len(same))] for same in members_of(codes)]
    return np.sort(np.concatenate(parts))


def cross_validate(
    pipeline: Pipeline,
    rows: Floats,
    classes: Array,
    codes: Integers,
    groups: Integers,
    folds: int,
    progress: Progress,
) -> Validation:
    """Everything that sees labels is fitted afresh in each fold, on its training rows alone."""
    count = len(rows)
    is_testable = len(np.unique(groups * len(classes) + codes)) > len(classes)
    tests = (
        stratified_group_folds(codes, groups, folds, np.random.default_rng(0))
        if is_testable
        else []
    )
    predicted, strangeness = np.zeros(count, np.intp), np.zeros((count, 2))
    second, grounds = np.zeros(count, np.intp), np.zeros((2, count, 3))
    # A row whose class its fold never saw counts as wrong, but says nothing of known classes.
    known = np.zeros(count, bool)
    notes = [] if tests else [_UNSCORED]
    for done, held_out in enumerate(tests):
        progress("cross-validating", done, len(tests))
        others = np.delete(np.arange(count), held_out)
        train = others[sample(codes[others], rows.shape[1])]
        if len(train) < len(others) and not notes:
            notes.append(
                f"To bound memory, each fold learned from about {len(train):,} images. "
                "The model learned from all, so it may do a little better."
            )
        present, local = np.unique(codes[train], return_inverse=True)
        if len(present) == 1:
            predicted[held_out] = present[0]
            continue
        fitted = pipeline.fitted(
            rows[train], local, np.unique(groups[train], return_inverse=True)[1]
        )
        detector = NoveltyDetector.fit(rows[train], local)
        for test in blocks(held_out):
            first, probabilities = fitted.classify(rows[test])
            squares, strangeness[test] = detector.measure(rows[test])
            rivals = runners_up(probabilities, squares, first)
            grounds[:, test] = [evidence(probabilities, squares, of) for of in (first, rivals)]
            predicted[test], second[test] = present[first], present[rivals]
        known[held_out] = np.isin(codes[held_out], present)

    right = predicted == codes
    confusion = np.zeros((len(classes), len(classes)), np.intp)
    if tests:
        np.add.at(confusion, (codes, predicted), 1)
    bounds = interval(right.astype(float), groups, count) if tests else []
    return Validation(
        Evaluation(classes, confusion, len(tests), int(groups.max()) + 1, bounds, notes),
        Confidence.fit(
            grounds[0, known], right[known], grounds[1, known], (second == codes)[known]
        ),
        alarm_levels(strangeness[known]),
    )
