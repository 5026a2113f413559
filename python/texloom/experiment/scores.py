"""A result's scores, as fractions."""

from typing import Any

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom.evaluation.intervals import interval
from texloom.experiment.results import Result


def of(result: Result) -> dict[str, Any]:
    """The scores of a result that did not fail, as JSON values.

    Each class is judged against the rest: TR is its recall, and HTER the mean of its false
    acceptance and false rejection rates. A class that was never tested has neither.
    """
    tested = result.tested
    bounds = interval(outcomes(result), result.data.groups[tested], len(np.unique(tested)))
    if result.classifier is None:
        rates = zip(np.unique(result.truth).tolist(), by_class(result).tolist(), strict=True)
        return {
            "retrieval_rate": result.retrieval_rate,
            "retrieval_interval": bounds,
            "class_retrieval_rate": dict(rates),
        }
    counts = confusion(result)
    sizes, right = counts.sum(axis=1), counts.diagonal()
    seen = sizes > 0
    recall = right[seen] / sizes[seen]
    false_acceptance = (counts.sum(axis=0) - right) / np.maximum(sizes.sum() - sizes, 1)
    hter = (false_acceptance[seen] + 1 - recall) / 2
    names = np.unique(result.data.labels)[seen].tolist()
    return {
        "accuracy": result.accuracy,
        "accuracy_interval": bounds,
        "balanced_accuracy": float(recall.mean()),
        "hter": float(hter.mean()),
        "class_tr": dict(zip(names, recall.tolist(), strict=True)),
        "class_hter": dict(zip(names, hter.tolist(), strict=True)),
    }


def outcomes(result: Result) -> Floats:
    """For each of `Result.tested`: 1 if right and 0 if wrong, or in retrieval the share found."""
    if result.classifier is None:
        return np.concatenate([f.retrieved for f in result.folds if f.retrieved is not None])
    return (result.predicted == result.truth).astype(float)


def by_fold(result: Result) -> Floats:
    """Each fold's score."""
    sizes = [len(fold.test) for fold in result.folds]
    return _means(outcomes(result), np.repeat(np.arange(len(sizes)), sizes))


def by_class(result: Result) -> Floats:
    """The score of each class that was tested, in the order of their names."""
    return _means(outcomes(result), np.unique(result.truth, return_inverse=True)[1])


def confusion(result: Result) -> Integers:
    """Counts by true class (rows) and predicted class, both in the order of their names."""
    classes = np.unique(result.data.labels)
    cells = classes.searchsorted(result.truth) * len(classes) + classes.searchsorted(
        result.predicted
    )
    return np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1)


def _means(values: Floats, codes: Integers) -> Floats:
    return np.bincount(codes, values) / np.bincount(codes)
