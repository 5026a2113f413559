"""The reducer that reduces nothing."""

from typing import Self

from numpy.typing import ArrayLike

from texloom._utils.arrays import Floats
from texloom.base.estimator import TableEstimator
from texloom.base.scikit import OneToOneFeatureMixin, TransformerMixin


class NoReduction(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Passes the features on as they are.

    Examples
    --------
    >>> features = np.random.default_rng(0).normal(size=(40, 5))
    >>> texloom.reducer("none").fit_transform(features).shape
    (40, 5)
    """

    fits_in_threads = True

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self._training_rows(X)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return self._new_rows(X)
