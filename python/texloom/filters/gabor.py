"""The `gabor_magnitude` bank: the magnitudes of complex Gabor filters."""

import itertools
import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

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
        bands = fill(np.moveaxis(image.pixels, 2, 0), image.valid, self._fill_levels)
        found = []
        for wavelength in self.wavelengths:
            mean = gaussian(bands, _SIGMA * wavelength)
            found += [FeatureMaps(_magnitude(bands, mean, wavelength, a)) for a in self._angles]
        return found

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        each = itertools.product(self.wavelengths, self._angles, layers)
        return [f"{layer}_w{wavelength:g}_a{angle:.0f}" for wavelength, angle, layer in each]

    @property
    def halo(self) -> int:
        return 4 * self.alignment + reach(_SIGMA * max(self.wavelengths))

    @property
    def alignment(self) -> int:
        return 1 << self._fill_levels

    @property
    def _angles(self) -> list[float]:
        return [180 * direction / self.directions for direction in range(self.directions)]

    @property
    def _fill_levels(self) -> int:
        return reach(_SIGMA * max(self.wavelengths)).bit_length()


def _magnitude(bands: Planes, mean: Planes, wavelength: float, angle: float) -> Planes:
    """A round Gabor filter is the product of two complex ones along the axes."""
    bell = np.array(gaussian_taps(_SIGMA * wavelength))
    phases = 2j * np.pi / wavelength * (np.arange(len(bell)) - len(bell) // 2)
    down = bell * np.exp(-phases * math.sin(math.radians(angle)))
    across = bell * np.exp(phases * math.cos(math.radians(angle)))
    real = separable(bands, down.real, across.real) - separable(bands, down.imag, across.imag)
    imaginary = separable(bands, down.real, across.imag) + separable(bands, down.imag, across.real)
    real -= np.float32(down.real.sum() * across.real.sum()) * mean
    return np.sqrt(real * real + imaginary * imaginary)
