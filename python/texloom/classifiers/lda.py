"""Linear discriminant analysis, the default classifier."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from texloom._utils.arrays import Array, Floats, Integers
from texloom.base.constraints import Field
from texloom.base.scaling import scaling
from texloom.classifiers.base import Classifier, group_codes, softmax
from texloom.classifiers.ridge import Trial
from texloom.classifiers.scatter import HeldOut, Scatter, Span

Ridge = Literal["auto"] | Annotated[float, Field(ge=0, le=1e6)]

_LEAST_RIDGE = 1e-9
"""Keeps the scatter invertible where one feature is a sum of others."""

_LARGEST_DOWNDATE = 256
"""Rows. To hold out a larger group, fitting again is quicker."""

_MOST_TRIED = 8_000
"""Rows. Trying the ridges takes five times their memory, and more rows would choose no better."""

_MOST_CLASSES_TRIED = 200
"""Trying the ridges takes time and memory for each row and class."""

_FEW_GROUPS = 100
_REFIT_BUDGET = 3e9
"""Groups × rows × coordinates²: about two seconds."""


class LDA(Classifier):
    """Linear discriminant analysis with equal priors, and a ridge that it chooses itself.

    Features are standardised, and `ridge` is added to the diagonal of their pooled within-class
    covariance. A row belongs to the class whose mean is nearest in that Mahalanobis distance.
    Constant features are ignored; features may outnumber rows, and a class may have one row.

    Parameters
    ----------
    ridge : "auto" or float, default "auto"
        "auto" takes the value from 1e-6 to 100 whose leave-one-out probabilities on the training
        rows (at most 8,000, of 200 classes) have the least Brier score, and tempers
        `predict_proba` to match them. With a number the probabilities are the Gaussian model's
        own. 0 is classical LDA, as in Scabini et al.

    Examples
    --------
    >>> model = texloom.classifier("lda")
    >>> model.fit([[0], [1], [8], [9]], ["oak", "oak", "ash", "ash"]).predict([[7]]).tolist()
    ['ash']
    """

    ridge: Ridge = "auto"

    fits_in_threads = True

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        variations: ArrayLike | None = None,
    ) -> Self:
        """Learn the classes. Rows of one group, or else equal rows, are held out together while
        the ridge is chosen, so that it suits new sources and not more tiles of the known ones.

        `variations` are changes of a row that leave its class as it is, such as the difference
        that a blur makes. Their outer products are added to the within-class covariance.
        """
        ridge = self.validated().ridge
        rows, codes = self._examples(X, y)
        self.centre_, scale = scaling(rows)
        changes = None if variations is None else self._new_rows(variations)
        span = _standardised(rows, self.centre_, scale, changes)
        scatter = Scatter(span.rows[: len(rows)], codes, span.rows[len(rows) :])
        sources = _copies(rows) if groups is None else group_codes(groups, len(rows))
        self.ridge_, sharpness = _settle(ridge, scatter, sources)
        coefficients, intercepts = scatter.discriminants(self.ridge_)
        # Discriminants shrink as the rows, and so the scatter, grow.
        self._scale, self._sharpness_a_row = scale, sharpness / len(rows)
        self._set_weights(span.lifted(coefficients), intercepts, sharpness)
        return self

    def refit(self, blocks: Iterable[tuple[Floats, Array]], variations: Floats | None) -> None:
        """After `fit` on a sample of every class, learn from all the rows and labels, a block at a
        time. The scaling and the ridge stay."""
        varies, count = self._scale > 0, len(self.classes_)
        sizes, sums = np.zeros(count), np.zeros((count, varies.sum()))
        products = np.zeros((varies.sum(),) * 2)
        for block, labels in blocks:
            rows, codes = (
                ((block - self.centre_) * self._scale)[:, varies],
                self.classes_.searchsorted(labels),
            )
            np.add.at(sums, codes, rows)
            sizes += np.bincount(codes, minlength=count)
            products += rows.T @ rows
        means, total = sums / sizes[:, None], sizes.sum()
        within = products - sums.T @ means + total * self.ridge_ * np.eye(len(products))
        if variations is not None:
            changes = (variations * self._scale)[:, varies]
            within += total * changes.T @ changes
        coefficients = np.linalg.solve(within, means.T).T
        intercepts = -0.5 * (coefficients * means).sum(axis=1)
        self._set_weights(coefficients, intercepts, self._sharpness_a_row * total)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Log-probabilities up to a constant; of two classes, the second's log-odds alone."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: ArrayLike) -> Floats:
        return softmax(self._scores(X))

    def leave_one_out(
        self, features: ArrayLike, labels: ArrayLike, groups: ArrayLike | None = None
    ) -> Array:
        """Each row's label, as predicted from the rows outside its group, at the cost of one fit.

        Features are scaled once, without labels. Under "auto", a small set has its ridge chosen
        afresh without each group. In a large one, where a group weighs little, a group's ridge is
        chosen by the held-out losses of the other groups.
        """
        ready = self.validated()
        rows, codes = ready._examples(features, labels)
        sources = group_codes(groups, len(rows))
        rows = _standardised(rows, *scaling(rows)).rows

        sizes = np.bincount(sources)
        few = len(sizes) <= _FEW_GROUPS and len(sizes) * rows.size * rows.shape[1] <= _REFIT_BUDGET
        refitted = (sizes > _LARGEST_DOWNDATE) | few
        predicted = np.empty_like(codes)
        if not refitted.all():
            predicted = _downdated(ready.ridge, Scatter(rows, codes), _in_parts(sources))
        for group in np.flatnonzero(refitted).tolist():
            predicted[sources == group] = _refitted(ready.ridge, rows, codes, sources, group)
        return ready.classes_[predicted]

    def _set_weights(self, coefficients: Floats, intercepts: Floats, sharpness: float) -> None:
        varies = self._scale > 0
        self.weights_ = np.zeros((len(self.classes_), len(varies)))
        self.weights_[:, varies] = coefficients * self._scale[varies] * sharpness
        self.offsets_ = intercepts * sharpness

    def _scores(self, X: ArrayLike) -> Floats:
        return (self._new_rows(X) - self.centre_) @ self.weights_.T + self.offsets_


def _standardised(
    rows: Floats, centre: Floats, scale: Floats, changes: Floats | None = None
) -> Span:
    """The features that vary, in a single copy: those of the rows, then those of the changes."""
    varying = np.empty((len(rows) + (0 if changes is None else len(changes)), (scale > 0).sum()))
    # Only this mode writes straight into `out`.
    rows.take(np.flatnonzero(scale > 0), axis=1, out=varying[: len(rows)], mode="clip")
    varying[: len(rows)] -= centre[scale > 0]
    if changes is not None:
        varying[len(rows) :] = changes[:, scale > 0]
    varying *= scale[scale > 0]
    return Span(varying)


def _settle(ridge: Ridge, scatter: Scatter, groups: Integers) -> tuple[float, float]:
    """The ridge as a number, and the factor that turns its discriminants into log-odds."""
    codes = scatter.codes
    if ridge != "auto":
        return max(ridge, _LEAST_RIDGE), float(len(codes))
    if len(codes) > _MOST_TRIED or codes.max() >= _MOST_CLASSES_TRIED:
        random = np.random.default_rng(0)
        kept = random.permutation(len(codes))
        is_tried = random.permutation(codes.max() + 1) < _MOST_CLASSES_TRIED
        kept = kept[is_tried[codes[kept]]][:_MOST_TRIED]
        present = np.unique(codes[kept], return_inverse=True)[1]
        sample = Scatter(scatter.rows[kept], present, scatter.variations)
        chosen, sharpness = _settle(ridge, sample, groups[kept])
        # Discriminants shrink as the rows, and so the scatter, grow.
        return chosen, sharpness * len(codes) / len(kept)
    if len(np.unique(groups * len(scatter.means) + codes)) == len(scatter.means):
        # Every class has one source, so only its rows can stand in for new ones.
        groups = np.arange(len(codes))
    return Trial(scatter, _in_parts(groups)).best()


def _downdated(ridge: Ridge, scatter: Scatter, groups: Integers) -> Integers:
    if ridge == "auto":
        return Trial(scatter, groups).held_out_predictions()
    return HeldOut(scatter, groups).discriminants(max(ridge, _LEAST_RIDGE)).argmax(axis=1)


def _refitted(
    ridge: Ridge, rows: Floats, codes: Integers, groups: Integers, group: int
) -> Integers:
    kept = groups != group
    classes, known = np.unique(codes[kept], return_inverse=True)
    scatter = Scatter(rows[kept], known)
    coefficients, intercepts = scatter.discriminants(_settle(ridge, scatter, groups[kept])[0])
    return classes[(rows[~kept] @ coefficients.T + intercepts).argmax(axis=1)]


def _copies(rows: Floats) -> Integers:
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(row.tobytes(), len(first)) for row in rows])


def _in_parts(groups: Integers) -> Integers:
    """The groups, numbered from 0, with those that are too large to downdate cut into parts."""
    order = np.argsort(groups, kind="stable")
    rank = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    parts = np.empty_like(groups)
    parts[order] = np.cumsum(rank % _LARGEST_DOWNDATE == 0) - 1
    return parts
