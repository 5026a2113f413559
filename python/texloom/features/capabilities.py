"""What a descriptor may offer beyond its features. Ask with `isinstance`, never by name."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self, runtime_checkable

from texloom._utils.arrays import Array, Floats, Integers
from texloom.base.component import Component, parameter_names
from texloom.images.stack import Image, Stack

Panel = Array | Mapping[str, Array]
"""Bars (1-D), a heat map (2-D), a picture (height × width × 3, 8-bit or 0..1), or named curves.

A curve is n values, or n × 2 points (x, y).
"""


@functools.cache
def _names(capability: type) -> frozenset[str]:
    return frozenset(dir(capability))


class _Capability(type(Protocol)):  # type: ignore[misc]
    def __instancecheck__(cls, descriptor: Any) -> bool:
        """A parameter that happens to have a capability's name, such as `distance`, is not one."""
        parameters = parameter_names(descriptor) if isinstance(descriptor, Component) else ()
        return super().__instancecheck__(descriptor) and _names(cls).isdisjoint(parameters)


@runtime_checkable
class HasDistance(Protocol, metaclass=_Capability):
    """A descriptor with a distance of its own, which `knn`, retrieval and search then use.

    Examples
    --------
    >>> descriptor = texloom.descriptor("edge_region")
    >>> rows = descriptor.transform([texloom.synthetic.texture(name) for name in ("bark", "sand")])
    >>> descriptor.distance(rows, rows).shape
    (2, 2)
    """

    def distance(self, first: Floats, second: Floats) -> Floats:
        """The distance from each row of `first` to each row of `second`, as a matrix."""


@runtime_checkable
class HasPicture(Protocol, metaclass=_Capability):
    """A descriptor that can show what it sees, in `texloom.draw` and ``texloom show``.

    Examples
    --------
    >>> isinstance(texloom.descriptor("lbp"), texloom.descriptors.capabilities.HasPicture)
    True
    """

    def panels(self, image: Image) -> Mapping[str, Panel]:
        """What the descriptor sees in a prepared image, by title."""


@runtime_checkable
class Mergeable(Protocol, metaclass=_Capability):
    """A descriptor whose settings can be computed together, as in an experiment's grid.

    Examples
    --------
    >>> first, second = (texloom.descriptor("multilayer_cn", radii=radius) for radius in (1, 2))
    >>> len(first.merged_with(second).radii)
    2
    """

    def merged_with(self, other: Self) -> Self | None:
        """An unfitted setting whose features include those of both, if there is one.

        Fitted on the same images, features of the same name must have the same values.
        """


@runtime_checkable
class Slides(Protocol, metaclass=_Capability):
    """A descriptor that can update its counts as a sliding window moves, which makes maps fast.

    Examples
    --------
    >>> isinstance(texloom.descriptor("haralick"), texloom.descriptors.capabilities.Slides)
    True
    """

    def slide(self, image: Image, rows: Integers, columns: Integers, features: Integers) -> Array:
        """What `measure` gives for each of a grid of windows, more cheaply than by cropping them.

        `rows` and `columns` hold each window's start and stop, which never fall; a window may be
        empty. The result is float32, rows × columns × `features` (indices in `measure`'s row), and
        NaN throughout a window that has nothing to measure.
        """


@runtime_checkable
class MeasuresInPart(Protocol, metaclass=_Capability):
    """A descriptor of several scales, which gives a small object the features that it can.

    Examples
    --------
    >>> isinstance(texloom.descriptor("lbp"), texloom.descriptors.capabilities.MeasuresInPart)
    True
    """

    def measure_in_part(self, stacks: Sequence[Stack]) -> Floats:
        """As `measure_all`, for images of any size, with NaN for each feature that one lacks."""


@runtime_checkable
class HasMembers(Protocol, metaclass=_Capability):
    """A descriptor that joins the rows of others, so that a map can slide each one that can.

    Examples
    --------
    >>> joined = texloom.descriptor("concat", descriptors=["haralick", "lbp"])
    >>> len(joined.fit([texloom.synthetic.texture("bark")]).members_)
    2
    """

    members_: list[Any]
    """Fitted descriptors, which take this one's prepared images, and whose rows it joins."""


@runtime_checkable
class HasIndexColumns(HasDistance, Protocol, metaclass=_Capability):
    """A descriptor with a distance, whose large indexes can be searched in two stages.

    Examples
    --------
    >>> len(texloom.descriptor("edge_region").index_columns)
    10
    """

    @property
    def index_columns(self) -> Integers:
        """A few features, whose Euclidean distance finds candidates for `distance` to rank."""
