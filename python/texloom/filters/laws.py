"""The `laws` bank: Laws' texture energies."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np

from texloom import _core
from texloom.base.constraints import Field
from texloom.errors import ParameterError
from texloom.filters.base import FeatureMaps, FilterBank
from texloom.filters.planes import Planes, fill, separable
from texloom.images.stack import Image

_VECTORS = {
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}
_PAIRS = list(itertools.combinations_with_replacement(_VECTORS, 2))[1:]
"""All but L5L5, which is the brightness."""


class Laws(FilterBank):
    """Each band's mean absolute response to Laws' 5 × 5 masks: level, edge, spot, wave and ripple.

    A mask and its transpose are averaged, which leaves 14 energies.

    Parameters
    ----------
    window
        The side of the square over which the mean is taken; odd.

    Examples
    --------
    >>> texloom.filter_bank("laws").transform(np.zeros((20, 30), np.uint8)).shape
    (20, 30, 14)
    """

    window: Annotated[int, Field(ge=1, le=63)] = 15

    def check(self) -> None:
        super().check()
        if self.window % 2 == 0:
            raise ParameterError(f"window={self.window}: it should be odd", "window")

    def filter(self, image: Image) -> list[FeatureMaps]:
        found, box = self.responses(self.filled(image)), [1 / self.window] * self.window
        return [FeatureMaps(separable(planes, box, box)) for planes in found]

    def filled(self, image: Image) -> Planes:
        return fill(np.moveaxis(image.pixels, 2, 0), image.valid)

    def responses(self, bands: Planes) -> Iterable[Planes]:
        """Before their mean over the window."""
        pairs = [[list(_VECTORS).index(name) for name in pair] for pair in _PAIRS]
        found = _core.mask_energies(np.ascontiguousarray(bands), list(_VECTORS.values()), pairs)
        return found.reshape(-1, *bands.shape)

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [f"{layer}_{first}{second}" for first, second in _PAIRS for layer in layers]

    @property
    def halo(self) -> int:
        return 4 * self.alignment + self.reach + self.window // 2

    @property
    def reach(self) -> int:
        return 2

    @property
    def alignment(self) -> int:
        return 8
