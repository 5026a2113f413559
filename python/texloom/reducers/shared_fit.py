"""Many reducers on one fold, with nothing computed twice."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from texloom._utils.arrays import Array, Floats, in_blocks
from texloom.base.scaling import scaling
from texloom.base.scikit import clone
from texloom.reducers.base import Spectral, View
from texloom.reducers.none import NoReduction

Reduced = tuple[Floats, Floats]


def reduce_together(
    reducers: Sequence[Any], train: Floats, labels: Array, test: Floats
) -> list[Reduced | Exception]:
    """Fit many reducers on one fold, sharing the work that they have in common.

    The numbers are those of ``fit_transform(train, labels)`` and ``transform(test)`` on a clone.
    Spectral reducers share the scaling and the distances, and a grid over `n_components` its fit.

    Parameters
    ----------
    reducers : list of reducers
        They are left unfitted.
    train : ndarray of shape (n_train, n_features)
        The rows to fit on.
    labels : ndarray of shape (rows,)
        Their classes.
    test : ndarray of shape (n_test, n_features)
        The rows that are only transformed.

    Returns
    -------
    list
        For each reducer, its training and test rows, or else the exception that it raised.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(40, 5))
    >>> grid = [texloom.reducer("pca", n_components=n) for n in (1, 2)]
    >>> reduced = texloom.reducers.reduce_together(grid, rows[:30], np.arange(30) % 2, rows[30:])
    >>> [test.shape for train, test in reduced]
    [(10, 1), (10, 2)]
    """
    fold = _Fold(train, test)
    outcomes: list[Reduced | Exception] = []
    for reducer in reducers:
        try:
            own = clone(reducer)
            if isinstance(own, Spectral):
                outcomes.append(fold.reduced(own.validated()))
            else:
                outcomes.append((own.fit_transform(train, labels), own.transform(test)))
        except Exception as error:
            outcomes.append(error)
    return outcomes


class _Fold:
    def __init__(self, train: Floats, test: Floats) -> None:
        self._train, self._test = train, test
        self._views: dict[bool, list[View]] = {}
        self._fits: dict[object, tuple[Spectral, Floats, Floats]] = {}

    def reduced(self, reducer: Spectral) -> Reduced:
        key = reducer.shared_fit()
        if key not in self._fits:
            training, *blocks = self._seen(reducer.standardize)
            reducer.n_features_in_ = training.rows.shape[1]
            train = reducer.learn(training)
            self._fits[key] = reducer, train, np.vstack([reducer.project(b) for b in blocks])
        learned, train, test = self._fits[key]
        count = reducer.kept(learned, train)
        return train[:, :count].copy(), test[:, :count].copy()

    def _seen(self, standardize: bool) -> list[View]:
        """The training rows, then each block of test rows."""
        if standardize not in self._views:
            checker = NoReduction()
            train, test = checker.fit_transform(self._train), checker.transform(self._test)
            centre, scale = scaling(train, standardize)
            train, test = (train - centre) * scale, (test - centre) * scale
            self._views[standardize] = [View(rows, train) for rows in (train, *in_blocks(test))]
        return self._views[standardize]
