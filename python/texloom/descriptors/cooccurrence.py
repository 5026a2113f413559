"""Grey-level co-occurrence matrices, and Haralick's features of them."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np

from texloom import _core
from texloom._utils.arrays import Floats
from texloom.base.component import Several
from texloom.base.constraints import Field
from texloom.descriptors.base import GrayDescriptor, KernelDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.descriptors.sliding import SlidingDescriptor
from texloom.errors import ParameterError
from texloom.images.stack import Image, Stack

ANGLES = (0, 45, 90, 135)
HARALICK_FEATURES = (
    "angular_second_moment",
    "contrast",
    "correlation",
    "variance",
    "homogeneity",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
)
MAX_CELLS = 4 * 256 * 256

LevelCount = Annotated[int, Field(ge=2, le=256)]


class _Cooccurrence(GrayDescriptor, KernelDescriptor):
    levels: LevelCount
    distances: Annotated[Several[Annotated[int, Field(ge=1, le=1024)]], Field(max_length=64)] = (1,)
    average: bool = True

    @property
    def smallest(self) -> int:
        return max(self.distances) + 1

    def measure_in_part(self, stacks: Sequence[Stack]) -> Floats:
        return self.measure_all(stacks)

    def panels(self, image: Image) -> Mapping[str, Panel]:
        # With more levels than these, most cells are empty and the picture is black.
        levels, distance = min(self.levels, 32), self.distances[0]
        cells = _core.glcm(levels, [distance], False).describe([image.stack()], self.threads)
        matrices = np.sqrt(cells).reshape(len(ANGLES), levels, levels)
        return {
            f"√p(i, j) at {angle}°, distance {distance}": matrix
            for angle, matrix in zip(ANGLES, matrices, strict=True)
        }

    def _offsets(self) -> list[str]:
        angles = [""] if self.average else [f"_a{angle}" for angle in ANGLES]
        return [f"d{distance}{angle}" for distance in self.distances for angle in angles]


class GLCM(_Cooccurrence):
    """The grey-level co-occurrence matrix itself, at few levels.

    An 8-bit value v has level ⌊v × levels / 256⌋. For a distance d and a direction, p(i, j) is the
    share of the pairs of pixels so placed that have levels i and j. Each pair is counted both ways
    round, so the matrix is symmetric and adds up to 1. The features are its cells, row by row.

    The directions are 0°, 45°, 90° and 135°, anticlockwise from the right as the image is shown.
    A diagonal pair is d rows and d columns apart. A pair counts if both pixels are inside the
    image and neither is masked. A direction without pairs is left out of the mean. A flat image
    has a single 1.

    The definition is stated by Haralick, Shanmugam and Dinstein, "Textural Features for Image
    Classification" (1973).

    Parameters
    ----------
    levels : int, default 8
        The matrix's side, 2 to 256. All the matrices together may have 262,144 cells.
    distances : int or list of int, default [1]
        Up to 64 distances, each of 1 to 1,024 pixels.
    average : bool, default True
        Whether to give the mean of the four directions' matrices, or each of them.

    Examples
    --------
    >>> descriptor = texloom.descriptor("glcm", levels=4)
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (16,)
    """

    levels: LevelCount = 8

    def check(self) -> None:
        super().check()
        if (cells := len(self._offsets()) * self.levels**2) > MAX_CELLS:
            message = f"the matrices would have {cells:,} cells, and the limit is {MAX_CELLS:,}"
            raise ParameterError(f"{message}: use fewer levels or distances", "levels")

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        levels = range(self.levels)
        return [f"p_{i}_{j}_{offset}" for offset in self._offsets() for i in levels for j in levels]

    def kernel(self, layers: int) -> _core.Kernel:
        return _core.glcm(self.levels, self.distances, self.average)


class Haralick(_Cooccurrence, SlidingDescriptor):
    """Haralick's 13 statistics of the grey-level co-occurrence matrix.

    The matrix p(i, j), with its levels, directions, borders and masks, is that of `GLCM`. Levels
    count from 0. With E the expectation under p, and H the entropy in bits, the features are:

    1. angular second moment, Σp²
    2. contrast, E (i − j)²
    3. correlation, cov(i, j) / var i
    4. variance, var i
    5. homogeneity (inverse difference moment), E 1 / (1 + (i − j)²)
    6. sum average, E (i + j)
    7. sum variance, var (i + j)
    8. sum entropy, H(i + j)
    9. entropy, H(i, j)
    10. difference variance, var ``|i − j|``
    11. difference entropy, ``H(|i − j|)``
    12. information correlation 1, −I / H(i), where I = 2 H(i) − H(i, j)
    13. information correlation 2, √(1 − exp(−2I))

    A flat image has angular second moment, correlation and homogeneity 1, a sum average of twice
    its level, and 0 for the rest.

    The definitions are stated by Haralick, Shanmugam and Dinstein, "Textural Features for Image
    Classification" (1973). Their sum variance is printed about the sum entropy, which is commonly
    taken for a misprint; here it is about the sum average.

    Parameters
    ----------
    levels : int, default 256
        The grey levels that are told apart, 2 to 256. Fewer suit small images and windows.
    distances : int or list of int, default [1]
        Up to 64 distances, each of 1 to 1,024 pixels. Each has features of its own.
    average : bool, default True
        Whether to give each feature's mean over the four directions, or all four values.

    Examples
    --------
    >>> descriptor = texloom.descriptor("haralick", levels=32, distances=[1, 2])
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (26,)
    """

    levels: LevelCount = 256

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [f"{name}_{offset}" for offset in self._offsets() for name in HARALICK_FEATURES]

    def kernel(self, layers: int) -> _core.Kernel:
        return _core.haralick(self.levels, self.distances, self.average)
