"""Several descriptors' features, each judged by a discriminant of its own."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike

from texloom._utils.arrays import Floats
from texloom.base.component import Several
from texloom.base.constraints import Field
from texloom.classifiers.base import Classifier, softmax
from texloom.classifiers.lda import LDA, Ridge
from texloom.errors import ParameterError


class Blend(Classifier):
    """The mean of the log-probabilities of an `lda` for each run of columns.

    One `lda` of joined descriptors must estimate how every feature of one goes with every feature
    of the other, and with few images it can do worse than either alone. A blend does not try to.

    Parameters
    ----------
    splits : int or list of int, optional
        The columns, counted from 0, at which the second and later descriptors start.
    ridge : "auto" or float, default "auto"
        As for `lda`. With "auto" each part has its own, and counts for as much as it is sure.

    Examples
    --------
    >>> rows = [[0, 5], [1, 6], [0, 6], [8, 0], [9, 1], [9, 0]]
    >>> blend = texloom.classifier("blend", splits=1).fit(rows, [0, 0, 0, 1, 1, 1])
    >>> blend.predict([[1, 5], [8, 1]]).tolist()
    [0, 1]
    """

    splits: Several[Annotated[int, Field(ge=1)]] | None = None
    ridge: Ridge = "auto"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        variations: ArrayLike | None = None,
    ) -> Self:
        """Fit each part, with the `groups` and `variations` that `lda` takes."""
        ready = self.validated()
        rows, codes = self._examples(X, y)
        splits = sorted(ready.splits or ())
        if splits and splits[-1] >= rows.shape[1]:
            message = f"splits={splits[-1]}, but there are only {rows.shape[1]} features"
            raise ParameterError(message, "splits")
        changes = None if variations is None else self._new_rows(variations)
        parts = [
            LDA(ridge=ready.ridge).fit(
                rows[:, own], codes, groups, None if changes is None else changes[:, own]
            )
            for own in np.split(np.arange(rows.shape[1]), splits)
        ]
        self.centre_ = np.concatenate([part.centre_ for part in parts])
        self.weights_ = np.hstack([part.weights_ for part in parts]) / len(parts)
        self.offsets_ = np.mean([part.offsets_ for part in parts], axis=0)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        return softmax((self._new_rows(X) - self.centre_) @ self.weights_.T + self.offsets_)
