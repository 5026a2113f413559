"""What a classifier may offer beyond `fit` and `predict`. Ask with `isinstance`, never by name."""

from collections.abc import Callable
from typing import Protocol, Self, runtime_checkable

from numpy.typing import ArrayLike

from texloom._utils.arrays import Array, Floats

Distance = Callable[[Floats, Floats], Floats]
"""From each row of one table to each row of another, as a matrix."""


@runtime_checkable
class LeavesOneOut(Protocol):
    def leave_one_out(
        self, features: ArrayLike, labels: ArrayLike, groups: ArrayLike | None = None
    ) -> Array:
        """Each row's label, as predicted from the rows outside its group. It needs no `fit`.

        Features may be scaled once, by all rows, but without their labels.
        """


@runtime_checkable
class TakesDistance(Protocol):
    def with_distance(self, distance: Distance) -> Self:
        """A copy, fitted if this is, that compares unscaled features by `distance`."""
