"""Cross-validation, from which come a model's score, its confidence and its alarm levels."""

from typing import NamedTuple

import numpy as np

from texloom.arrays import Array, Floats, Integers
from texloom.datasets.groups import deal
from texloom.intervals import interval
from texloom.models.chain import Chain
from texloom.models.confidence import Confidence, evidence, runners_up
from texloom.models.evaluation import Evaluation
from texloom.models.geometry import Geometry, alarm_levels
from texloom.progress import Progress

_UNSCORED = (
    "There is no score: no class has two different images or groups, so none can be held out. "
    "Every confidence is 0.5 or less, and no image is flagged as novel."
)


class Validation(NamedTuple):
    evaluation: Evaluation
    confidence: Confidence
    alarms: Floats


def cross_validate(
    chain: Chain,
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
    tests = deal(codes, groups, folds, np.random.default_rng(0)) if is_testable else []
    predicted, strangeness = np.zeros(count, np.intp), np.zeros((count, 2))
    second, grounds = np.zeros(count, np.intp), np.zeros((2, count, 3))
    # A row whose class its fold never saw counts as wrong, but says nothing of known classes.
    known = np.zeros(count, bool)
    for done, test in enumerate(tests):
        progress("cross-validating", done, len(tests))
        train = np.delete(np.arange(count), test)
        present, local = np.unique(codes[train], return_inverse=True)
        if len(present) == 1:
            predicted[test] = present[0]
            continue
        fitted = chain.fitted(rows[train], local, np.unique(groups[train], return_inverse=True)[1])
        first, probabilities = fitted.classify(rows[test])
        squares, strangeness[test] = Geometry.fit(rows[train], local).measure(rows[test])
        rivals = runners_up(probabilities, squares, first)
        grounds[:, test] = [evidence(probabilities, squares, which) for which in (first, rivals)]
        predicted[test], second[test] = present[first], present[rivals]
        known[test] = np.isin(codes[test], present)

    right = predicted == codes
    confusion = np.zeros((len(classes), len(classes)), np.intp)
    if tests:
        np.add.at(confusion, (codes, predicted), 1)
    bounds = interval(right.astype(float), groups, count) if tests else []
    notes = [] if tests else [_UNSCORED]
    return Validation(
        Evaluation(classes, confusion, len(tests), int(groups.max()) + 1, bounds, notes),
        Confidence.fit(
            grounds[0, known], right[known], grounds[1, known], (second == codes)[known]
        ),
        alarm_levels(strangeness[known]),
    )
