"""Validating a descriptor once for many calls: it can cost more than a fast kernel."""

import operator
from typing import TYPE_CHECKING

from texloom.base.component import parameter_names
from texloom.features import Extractor

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor


class Kept:
    """A descriptor's extractor, which serves until any of its attributes changes."""

    def __init__(self, descriptor: "Descriptor") -> None:
        self.extractor = Extractor.of(descriptor)
        descriptor.__dict__.pop("_kept", None)
        self._values = [*vars(descriptor).values(), self]
        given = [getattr(descriptor, name) for name in parameter_names(descriptor)]
        self._lists = [(value, value.copy()) for value in given if isinstance(value, list)]
        items = (item for v in given for item in (v if isinstance(v, list | tuple) else [v]))
        # Anything else could be changed in place, unnoticed.
        self._plain = all(isinstance(item, int | float | str | None) for item in items)

    def stands_for(self, descriptor: "Descriptor") -> bool:
        values = vars(descriptor).values()
        return (
            self._plain
            and len(values) == len(self._values)
            and all(map(operator.is_, values, self._values))
            and all(now == then for now, then in self._lists)
        )
