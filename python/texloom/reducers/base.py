"""What the spectral reducers share: scaling, the 95% rule, and fits that a grid can share."""

import functools
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from texloom._utils.arrays import Array, Floats, in_blocks
from texloom.base.constraints import Field
from texloom.base.estimator import TableEstimator
from texloom.base.scaling import scaling
from texloom.base.scikit import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from texloom.errors import TexloomError

VARIANCE_KEPT = 0.95

_WIDTHS = (16, 128, 512, 2048, 10_000)
"""A fit solves for the next of these many components. Where eigenvalues are equal, as when a
neighbour graph falls apart, the vectors depend on how many were asked for; this way they are the
same whether a grid shares its fit or not."""


@dataclass(eq=False)
class View:
    """Scaled rows, seen from the scaled training rows. Reducers that share one share its work."""

    rows: Floats
    training: Floats

    @functools.cached_property
    def distances(self) -> Floats:
        # Imported here, since it is slow to import and `pca` does without it.
        from sklearn.metrics import euclidean_distances

        return euclidean_distances(self.rows, self.training)


class Spectral(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TableEstimator):
    """A reducer whose components are eigenvectors, the most telling first."""

    n_components: Literal["auto"] | Annotated[int, Field(ge=1, le=_WIDTHS[-1])] = "auto"
    standardize: bool = True

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> Floats:
        rows = self._training_rows(X)
        self.centre_, self.scale_ = scaling(rows, self.validated().standardize)
        scaled = (rows - self.centre_) * self.scale_
        ready = self.validated()
        reduced = ready.learn(View(scaled, scaled))
        ready.n_components_ = ready.kept(ready, reduced)
        self.__dict__.update({k: v for k, v in vars(ready).items() if k.endswith("_")})
        return reduced[:, : self.n_components_].copy()

    def transform(self, X: ArrayLike) -> Floats:
        rows = (self._new_rows(X) - self.centre_) * self.scale_
        training = getattr(self, "rows_", rows[:0])
        blocks = [self.project(View(block, training)) for block in in_blocks(rows)]
        return np.vstack([block[:, : self.n_components_] for block in blocks])

    def learn(self, view: View) -> Floats:
        """Fit to the training rows, and give their coordinates: `width` of them, if there are.

        The parameters have been validated. Under "auto", this sets `n_components_`.
        """
        raise NotImplementedError

    def project(self, view: View) -> Floats:
        """The coordinates of new rows: as many as `learn` gave."""
        raise NotImplementedError

    def shared_fit(self) -> tuple[object, ...]:
        """A key that is equal for the settings for which `learn` does the same."""
        width = None if self.n_components == "auto" else self._width(self.n_components)
        return type(self), *(self.get_params() | {"n_components": width}).values()

    def kept(self, learned: "Spectral", reduced: Floats) -> int:
        """How many of the columns that `learned` gave are this setting's."""
        if self.n_components == "auto":
            return learned.n_components_
        if self.n_components > reduced.shape[1]:
            raise TexloomError(
                f"n_components={self.n_components} is too many: these features (n_samples="
                f"{len(reduced)}, n_features={learned.n_features_in_}) give {reduced.shape[1]}"
            )
        return self.n_components

    @staticmethod
    def _width(count: int) -> int:
        return next((width for width in _WIDTHS if width >= count), count)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_


def intrinsic_dimension(shares: Floats) -> int:
    """The first dimension at which falling shares of the variance hold 95% of it."""
    held = shares.cumsum()
    return int(np.searchsorted(held, VARIANCE_KEPT * held[-1])) + 1


def variance_shares(rising: Array) -> Floats:
    """Each eigenvalue's share of the positive ones, the largest first."""
    variances = np.maximum(rising[::-1], 0)
    return variances / (variances.sum() or 1)


def oriented(vectors: Floats) -> Floats:
    """Columns with their largest entry positive, since a solver may give either sign."""
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=0)[None], axis=0)
    return vectors * np.where(largest < 0, -1, 1)


def inverse_roots(eigenvalues: Floats) -> Floats:
    """1 / √λ, or 0 where λ is only rounding: such a component is 0, not magnified noise."""
    real = eigenvalues > 1e-13 * np.abs(eigenvalues).max()
    return real / np.sqrt(np.where(real, eigenvalues, 1))
