"""Folds, and fitting a pipeline in each. Images of one group always stay in the same fold."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Floats, Integers
from texloom._utils.progress import Progress, silent
from texloom._utils.spilled import SpilledTable
from texloom.base.scaling import class_means, principal_axes, scaling
from texloom.classifiers.capabilities import LearnsFromSums
from texloom.datasets.augmentation import Copies
from texloom.datasets.groups import members_of
from texloom.evaluation.pipeline import Pipeline, blocks
from texloom.parallel.ordered import in_order
from texloom.reducers.none import NoReduction

CLUSTERS = 4

_LEAST_SAMPLE, _SAMPLE_VALUES = 5000, 1 << 22
"""A sample has this many rows, this many values or `_CLASS_SAMPLE` rows a class: the most."""

_CLASS_SAMPLE = 15

_VALUES_AT_ONCE = 1 << 24
"""In the tables of the folds that are fitted at one time."""

_CLUSTERED_AXES = 16
_K_MEANS_ROUNDS = 10


def stratified_group_folds(
    labels: Array, groups: Integers, folds: int, random: np.random.Generator
) -> list[Integers]:
    """Deal whole groups, the largest first, each to the fold that has least of its classes.

    scikit-learn's StratifiedGroupKFold does much the same, but takes seconds over a thousand
    groups, and tuning deals again inside every fold.
    """
    codes = np.unique(labels, return_inverse=True)[1]
    members = members_of(groups)
    shuffled = [members[i] for i in random.permutation(len(members))]
    counts = np.zeros((codes.max() + 1, folds), np.intp)
    sizes = np.zeros(folds, np.intp)
    fold_of = np.empty(len(labels), np.intp)
    for group in sorted(shuffled, key=lambda group: (-len(group), codes[group[0]])):
        fold = (counts[codes[group]].sum(axis=0) * (len(labels) + 1) + sizes).argmin()
        np.add.at(counts[:, fold], codes[group], 1)
        sizes[fold] += len(group)
        fold_of[group] = fold
    return [np.flatnonzero(fold_of == fold) for fold in np.flatnonzero(sizes)]


def group_folds(codes: Integers, groups: Integers, count: int) -> list[Integers]:
    """The rows that each fold of a model's score holds out. None, if no class has two groups."""
    classes = codes.max() + 1
    if len(np.unique(groups * classes + codes)) <= classes:
        return []
    return stratified_group_folds(codes, groups, count, np.random.default_rng(0))


def cluster_folds(rows: Floats, codes: Integers, groups: Integers) -> list[Integers]:
    """Folds that each hold out one of four clusters of similar images of every class.

    The clusters stand in for specimens that nobody named. There are no folds if most classes have
    fewer than eight groups, since ordinary folds then hold out as much.
    """
    firsts = np.unique(groups, return_index=True)[1]
    if np.median(np.bincount(codes[firsts])) < 2 * CLUSTERS:
        return []
    some = rows[sample(codes, rows.shape[1])]
    centre, scale = scaling(some)
    axes = principal_axes((some - centre) * scale, 4 * _CLUSTERED_AXES)[1] * scale
    points = np.vstack([(rows[part] - centre) @ axes.T for part in blocks(np.arange(len(rows)))])
    points = points[firsts] if len(firsts) == len(rows) else class_means(points, groups)
    fold_of = np.empty(len(firsts), np.intp)
    for turn, own in enumerate(members_of(codes[firsts])):
        fold_of[own] = (_k_means(points[own]) + turn) % CLUSTERS
    return members_of(fold_of[groups])


def sample(codes: Integers, width: int) -> Integers:
    """The indices of all the rows or, of very many, those of an equal share of each class."""
    share = max(_LEAST_SAMPLE, _SAMPLE_VALUES // width, _CLASS_SAMPLE * codes.max()) / len(codes)
    if share >= 1:
        return np.arange(len(codes))
    random = np.random.default_rng(0)
    parts = [random.permutation(same)[: math.ceil(share * len(same))] for same in members_of(codes)]
    return np.sort(np.concatenate(parts))


class Fold(NamedTuple):
    """A pipeline that has not seen the rows `test`."""

    test: Integers
    train: Integers
    """All the other rows, or a `sample` of them."""
    present: Integers
    """The codes of the classes that it learned. Its own codes count in these."""
    pipeline: Pipeline | None
    """`None` if it had only one class to learn."""

    def predict(self, rows: Floats) -> Integers:
        if self.pipeline is None:
            return self.present.repeat(len(rows))
        return self.present[self.pipeline.predict(rows)]


def fit_folds(
    pipeline: Pipeline,
    rows: Floats,
    codes: Integers,
    groups: Integers,
    tests: Sequence[Integers],
    progress: Progress = silent,
    stage: str = "cross-validating",
    copies: Copies | None = None,
    threads: int = 1,
) -> Iterator[Fold]:
    """Everything that sees labels is fitted afresh in each fold, on its training rows alone and
    on their altered `copies`."""

    def fit(test: Integers) -> Fold:
        others = np.delete(np.arange(len(codes)), test)
        train = others[sample(codes[others], rows.shape[1])]
        present, local = np.unique(codes[train], return_inverse=True)
        own = copies.within(train) if copies else None
        fitted = (
            pipeline.fitted(rows[train], local, groups[train], own) if len(present) > 1 else None
        )
        return Fold(test, train, present, fitted)

    at_once = max(1, min(threads, _VALUES_AT_ONCE // rows.size)) if pipeline.fits_in_threads else 1
    with in_order(fit, tests, at_once, progress, stage) as folds:
        yield from folds


def fit_all(
    pipeline: Pipeline,
    rows: Floats | SpilledTable,
    codes: Integers,
    groups: Integers,
    copies: Copies | None = None,
) -> Pipeline:
    """Fit on every row. A spilled table stays on disk if the classifier needs only its sums."""
    takes_sums = isinstance(pipeline.reducer, NoReduction) and isinstance(
        pipeline.classifier, LearnsFromSums
    )
    if not (isinstance(rows, SpilledTable) and takes_sums and rows.shape[1] < len(rows)):
        return pipeline.fitted(np.asarray(rows), codes, groups, copies)
    some = sample(codes, rows.shape[1])
    fitted = pipeline.fitted(
        rows[some], codes[some], groups[some], copies.within(some) if copies else None
    )
    variations = None
    if copies:
        sources = np.unique(copies.sources)
        variations = copies.within(sources).variations(rows[sources])
    fitted.classifier.refit(((part, codes[at]) for at, part in rows.blocks()), variations)
    return fitted


def _k_means(points: Floats) -> Integers:
    """Lloyd's rounds, from equal slices along the widest axis, so that no outlier is a seed."""
    points = points - points.mean(axis=0)
    points = points @ principal_axes(points, _CLUSTERED_AXES)[1].T
    clusters = points[:, 0].argsort().argsort() * CLUSTERS // len(points)
    for _ in range(_K_MEANS_ROUNDS):
        means = class_means(points, np.unique(clusters, return_inverse=True)[1])
        nearest = ((means**2).sum(axis=1) - 2 * points @ means.T).argmin(axis=1)
        if not nearest.any():
            break
        clusters = nearest
    return clusters
