"""The classifiers' contract with scikit-learn, written once."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from texloom._utils.arrays import Array, Floats, Integers, in_blocks
from texloom.base.estimator import TableEstimator
from texloom.base.scaling import scaling
from texloom.base.scikit import ClassifierMixin
from texloom.errors import TexloomError


class Classifier(ClassifierMixin, TableEstimator):
    """A classifier that predicts its most probable class: the first of them, on a tie."""

    def predict(self, X: ArrayLike) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """A row an image, and a column for each of `classes_`."""
        raise NotImplementedError

    def _examples(self, X: ArrayLike, y: ArrayLike | None) -> tuple[Floats, Integers]:
        """The checked rows, and each one's index in `classes_`, which this sets."""
        if y is None:
            raise TexloomError("a classifier requires y to be passed, but the target y is None")
        rows, labels = self._training_rows(X), _one_each(y, "labels")
        if labels.dtype.kind == "f" and not (np.isfinite(labels).all() and all(labels % 1 == 0)):
            raise TexloomError("Unknown label type: labels must name classes, not be continuous")
        self.classes_, codes = np.unique(labels, return_inverse=True)
        _require_length(codes, len(rows), "labels")
        return rows, codes


class Scaled(Classifier):
    """A classifier of standardised features, whose fitted state is plain arrays."""

    standardize: bool = True

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        ready = self.validated()
        rows, codes = self._examples(X, y)
        self.centre_, self.scale_ = scaling(rows, ready.standardize)
        return self.set_state(ready._learn((rows - self.centre_) * self.scale_, codes))

    def predict_proba(self, X: ArrayLike) -> Floats:
        rows = (self._new_rows(X) - self.centre_) * self.scale_
        ready = self.validated()
        return np.vstack([ready._probabilities(block) for block in in_blocks(rows)])

    def _learn(self, rows: Floats, codes: Integers) -> dict[str, Any]:
        """The fitted state, by attribute."""
        raise NotImplementedError

    def _probabilities(self, rows: Floats) -> Floats:
        raise NotImplementedError


def group_codes(groups: ArrayLike | None, count: int) -> Integers:
    """Groups numbered from 0, by default a row each. It takes two to hold one out."""
    names = np.arange(count) if groups is None else _one_each(groups, "groups")
    _require_length(names, count, "groups")
    codes = np.unique(names, return_inverse=True)[1]
    if not codes.any():
        raise TexloomError("leave-one-out needs two or more images, in different groups")
    return codes


def softmax(scores: Floats) -> Floats:
    odds = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -700))
    return odds / odds.sum(axis=-1, keepdims=True)


def _one_each(values: ArrayLike, what: str) -> Array:
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "iuU":
        return values
    from sklearn.utils.validation import column_or_1d

    try:
        return column_or_1d(values, warn=True)
    except ValueError as error:
        raise TexloomError(f"{what}: {error}") from None


def _require_length(values: Array, count: int, what: str) -> None:
    if len(values) != count:
        raise TexloomError(f"there are {count} rows of features, but {len(values)} {what}")
