"""The `gabor_magnitude` bank: the magnitudes of complex Gabor filters."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np

from texloom._utils.arrays import Array
from texloom.base.component import Several
from texloom.base.constraints import Field
from texloom.filters.base import FeatureMaps, FilterBank
from texloom.filters.planes import Planes, fill, gaussian, gaussian_taps, reach, separable
from texloom.images.stack import Image

Wavelengths = Several[Annotated[float, Field(ge=2, le=64)]]
Directions = Annotated[int, Field(ge=1, le=16)]

_SIGMA = 3 / math.pi * math.sqrt(math.log(2) / 2)
"""In wavelengths, for a bandwidth of one octave."""


class Gabor(FilterBank):
    """The magnitude of each band's response to round Gabor filters, one octave wide.

    The filters ignore the mean level.

    Parameters
    ----------
    wavelengths
        In pixels.
    directions
        In which the waves travel, spread evenly over a half turn, anticlockwise from the right.

    Examples
    --------
    >>> bank = texloom.filter_bank("gabor_magnitude", wavelengths=4)
    >>> bank.transform(np.zeros((20, 30), np.uint8)).shape
    (20, 30, 4)
    """

    wavelengths: Wavelengths = (3.0, 6.0, 12.0, 24.0)
    directions: Directions = 4

    def filter(self, image: Image) -> list[FeatureMaps]:
        return list(map(FeatureMaps, self.responses(self.filled(image))))

    def filled(self, image: Image) -> Planes:
        return fill(np.moveaxis(image.pixels, 2, 0), image.valid, self._fill_levels)

    def responses(self, bands: Planes) -> Iterable[Planes]:
        for wavelength in self.wavelengths:
            found = _magnitudes(bands, wavelength, self.directions)
            yield from (found.pop(direction) for direction in range(self.directions))

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        each = itertools.product(self.wavelengths, self._angles, layers)
        return [f"{layer}_w{wavelength:g}_a{angle:.0f}" for wavelength, angle, layer in each]

    @property
    def halo(self) -> int:
        return 4 * self.alignment + self.reach

    @property
    def reach(self) -> int:
        return reach(_SIGMA * max(self.wavelengths))

    @property
    def alignment(self) -> int:
        return 1 << self._fill_levels

    @property
    def _angles(self) -> list[float]:
        return [180 * direction / self.directions for direction in range(self.directions)]

    @property
    def _fill_levels(self) -> int:
        return self.reach.bit_length()


def _magnitudes(bands: Planes, wavelength: float, directions: int) -> dict[int, Planes]:
    """A round Gabor filter is the product of two complex ones along the axes.

    Its mirror image, from left to right, has the same four real products with other signs.
    """
    bell, found = np.array(gaussian_taps(_SIGMA * wavelength)), {}
    phases = 2j * np.pi / wavelength * (np.arange(len(bell)) - len(bell) // 2)
    mean = gaussian(bands, _SIGMA * wavelength)

    def product(down: Array, across: Array) -> Planes | float:
        """A wave along one axis has no imaginary part along the other."""
        is_nil = min(np.abs(down).max(), np.abs(across).max()) < 1e-12
        return 0.0 if is_nil else separable(bands, down.tolist(), across.tolist())

    for direction in range(directions // 2 + 1):
        angle = math.pi * direction / directions
        down, across = bell * np.exp(np.outer([-math.sin(angle), math.cos(angle)], phases))
        both_real, both_imaginary = product(down.real, across.real), product(down.imag, across.imag)
        odd_across, odd_down = product(down.real, across.imag), product(down.imag, across.real)
        level = np.float32(down.real.sum() * across.real.sum()) * mean
        found[direction] = _length(both_real - both_imaginary - level, odd_down + odd_across)
        if direction < directions - direction < directions:
            mirrored = _length(both_real + both_imaginary - level, odd_down - odd_across)
            found[directions - direction] = mirrored
    return found


def _length(real: Planes, imaginary: Planes | float) -> Planes:
    return np.sqrt(real * real + imaginary * imaginary)
