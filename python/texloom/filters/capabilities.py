"""What a filter bank can offer beyond its features."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable


class Comparison(NamedTuple):
    """How a defect detector compares one of a bank's `FeatureMaps` with good images.

    Examples
    --------
    >>> texloom.filters.capabilities.Comparison(relative=True).cue
    'texture'
    """

    cue: str = "texture"
    """The maps of one cue are pooled, and any cue can raise an alarm. The first is the main one,
    and the others count only when they are far beyond what good images show."""
    relative: bool = False
    """Whether a place is compared with the rest of its own image, which suits features that follow
    the contrast. Otherwise it is compared with the nearest of the good images' looks."""
    neighbours: int = 0
    """If `relative`, the values up to this many steps away join a place's features."""
    smoothing: float = 0
    """The deviation, in steps, of a Gaussian that pools the distances."""
    weight: float = 1
    """Among its cue's maps."""
    tolerance: float = 0.001
    """A change in a feature that is too small to mean anything."""
    clearance: float = 1.5
    """Under a mask, a place counts from about this many steps inside the border, and in full from
    twice as many."""


@runtime_checkable
class GuidesDetection(Protocol):
    """A bank that says how to compare its features. The maps of others get `Comparison()`.

    Examples
    --------
    >>> isinstance(texloom.filter_bank("surface"), texloom.filters.capabilities.GuidesDetection)
    True
    """

    def comparisons(self, layers: Sequence[str]) -> list[Comparison]:
        """One for each of the `FeatureMaps` of an image with these layers."""

    def suit(self, side: float) -> None:
        """Learn what it needs of the good images' usual shorter side."""
