"""What a classifier may offer beyond `fit` and `predict`. Ask with `isinstance`, never by name."""

from collections.abc import Callable, Iterable
from typing import Protocol, Self, runtime_checkable

from numpy.typing import ArrayLike

from texloom._utils.arrays import Array, Floats

Distance = Callable[[Floats, Floats], Floats]
"""From each row of one table to each row of another, as a matrix."""


@runtime_checkable
class LeavesOneOut(Protocol):
    """A classifier that can do leave-one-out cross-validation without a fit for each row.

    Examples
    --------
    >>> lda = texloom.classifier("lda")
    >>> lda.leave_one_out([[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1]).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def leave_one_out(
        self, features: ArrayLike, labels: ArrayLike, groups: ArrayLike | None = None
    ) -> Array:
        """Each row's label, as predicted from the rows outside its group. It needs no `fit`.

        Features may be scaled once, by all rows, but without their labels.
        """


@runtime_checkable
class TakesDistance(Protocol):
    """A classifier that can compare rows by a descriptor's own distance.

    Examples
    --------
    >>> knn = texloom.classifier("knn").with_distance(texloom.descriptor("edge_region").distance)
    >>> isinstance(knn, texloom.classifiers.TakesDistance)
    True
    """

    def with_distance(self, distance: Distance) -> Self:
        """A copy, fitted if this is, that compares unscaled features by `distance`."""


@runtime_checkable
class LearnsFromSums(Protocol):
    def refit(self, blocks: Iterable[tuple[Floats, Array]], variations: Floats | None) -> None:
        """After `fit` on a sample, learn from all the rows and labels, a block at a time.

        What it chose on the sample, such as a ridge, stays.
        """
