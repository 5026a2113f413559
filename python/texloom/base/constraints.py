"""pydantic's constraints for annotations, without importing it until a value is checked.

That import takes longer than describing several hundred images, and a command that leaves every
parameter at its default has nothing to check.
"""

from collections.abc import Callable, Iterator
from typing import Any


class _Deferred:
    """Grouped metadata, as annotated-types defines it: pydantic takes what iterating gives."""

    __is_annotated_types_grouped_metadata__ = True


class Field(_Deferred):
    def __init__(self, **bounds: Any) -> None:
        self._bounds = bounds

    def __iter__(self) -> Iterator[object]:
        import pydantic

        yield from pydantic.Field(**self._bounds).metadata


class BeforeValidator(_Deferred):
    def __init__(self, function: Callable[[Any], object]) -> None:
        self._function = function

    def __iter__(self) -> Iterator[object]:
        import pydantic

        yield pydantic.BeforeValidator(self._function)


class AfterValidator(_Deferred):
    def __init__(self, function: Callable[[Any], object]) -> None:
        self._function = function

    def __iter__(self) -> Iterator[object]:
        import pydantic

        yield pydantic.AfterValidator(self._function)
