"""What a model says of some images."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, overload

import numpy as np

from texloom._utils.arrays import Array, Floats, Integers, Mask


class Prediction(NamedTuple):
    label: Any
    confidence: float
    novel: bool
    novelty: float


@dataclass(frozen=True, eq=False)
class Predictions:
    """An entry for each image, in each array. An index gives a `Prediction`; a slice, fewer."""

    labels: Array
    codes: Integers
    """Each label's place in `Model.classes`."""
    confidence: Floats
    """The chance that the label is right."""
    novelty: Floats
    """How unlike the training images it is. Up to about one known image in fifty exceeds 1."""

    @property
    def novel(self) -> Mask:
        return self.novelty > 1

    def __len__(self) -> int:
        return len(self.labels)

    @overload
    def __getitem__(self, place: int) -> Prediction: ...
    @overload
    def __getitem__(self, place: slice | Array) -> Self: ...
    def __getitem__(self, place: int | slice | Array) -> Prediction | Self:
        if not isinstance(place, int | np.integer):
            return type(self)(*(array[place] for array in vars(self).values()))
        novelty = float(self.novelty[place])
        label = self.labels[place].item()
        return Prediction(label, float(self.confidence[place]), novelty > 1, novelty)

    def __iter__(self) -> Iterator[Prediction]:
        return (self[place] for place in range(len(self)))
