"""What reducers and classifiers share: checked tables, and two ways to be saved."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from texloom._utils.arrays import Floats, Integers
from texloom.base.component import Component
from texloom.base.constraints import Field
from texloom.base.scikit import clone
from texloom.errors import TexloomError

Seed = Annotated[int, Field(ge=0, lt=2**32)]
Neighbours = Annotated[int, Field(ge=1, le=10_000)]


class TableEstimator(Component):
    """A component that works on a table of finite features, a row an image."""

    fits_in_threads: ClassVar[bool] = False
    """Whether several copies may be fitted at once, on threads of one process."""

    def _training_rows(self, X: ArrayLike) -> Floats:
        return self._checked(X, reset=True)

    def _new_rows(self, X: ArrayLike) -> Floats:
        if not hasattr(self, "n_features_in_"):
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self)
        return self._checked(X, reset=False)

    def _checked(self, X: ArrayLike, reset: bool) -> Floats:
        rows = self._table(X, reset)
        if not np.isfinite(rows).all():
            row, column = np.argwhere(~np.isfinite(rows))[0]
            raise TexloomError(
                f"features must not be NaN or infinite, but row {row}, column {column} is "
                f"{rows[row, column]}; leave that image or feature out"
            )
        return rows

    def _table(self, X: ArrayLike, reset: bool) -> Floats:
        # On a fold's small table, scikit-learn's check would take longer than most fits.
        is_plain = type(X) is np.ndarray and X.dtype.char in "fd" and X.ndim == 2 and X.size
        if is_plain and not hasattr(self, "feature_names_in_"):
            rows = np.ascontiguousarray(X, np.float64)
            if reset:
                self.n_features_in_ = rows.shape[1]
            if getattr(self, "n_features_in_", None) == rows.shape[1]:
                return rows
        from sklearn.utils.validation import validate_data

        try:
            return validate_data(
                self, X, reset=reset, dtype=np.float64, order="C", ensure_all_finite=False
            )
        except ValueError as error:
            raise TexloomError(str(error)) from None

    def get_state(self) -> dict[str, Any]:
        return {name: _storable(value) for name, value in super().get_state().items()}


class Refitted(Component):
    """A plain scikit-learn estimator, saved as its training rows and fitted again when loaded.

    Any `random_state` that it leaves open is set to 0, so that both fits agree.

    Parameters
    ----------
    estimator : scikit-learn estimator
        The classifier or transformer to wrap.

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> model = texloom.estimator.Refitted(estimator=RidgeClassifier())
    >>> model.fit([[0], [9]], ["oak", "ash"]).predict([[7]]).tolist()
    ['ash']
    """

    estimator: Any

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        fresh = clone(self.estimator)
        unset = [name for name, value in fresh.get_params().items() if value is None]
        fresh.set_params(**{name: 0 for name in unset if name.endswith("random_state")})
        self.rows_ = np.array(X, dtype=np.float64)
        self.labels_ = None if y is None else _storable(np.array(y))
        self._fitted = fresh.fit(self.rows_.copy(), self.labels_)
        return self

    def set_state(self, state: Mapping[str, Any]) -> Self:
        return self.fit(state["rows_"], state["labels_"]) if state else self

    def __getattr__(self, name: str) -> Any:
        """`transform`, `predict`, `classes_` and so on, as far as the fitted estimator has them."""
        if name.startswith("_") or "_fitted" not in vars(self):
            raise AttributeError(name)
        return getattr(self._fitted, name)


def nearest(distances: Floats, count: int) -> tuple[Integers, Floats]:
    """The columns of each row's least distances, in order, and those distances."""
    if count == 1:
        columns = distances.argmin(axis=1)[:, None]
    else:
        chosen = np.sort(distances.argpartition(count - 1, axis=1)[:, :count], axis=1)
        order = np.take_along_axis(distances, chosen, axis=1).argsort(axis=1, kind="stable")
        columns = np.take_along_axis(chosen, order, axis=1)
    return columns, np.take_along_axis(distances, columns, axis=1)


def _storable(value: Any) -> Any:
    """pandas hands over names as arrays of objects, which only pickle could save."""
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return np.array(value.tolist())
    return value
