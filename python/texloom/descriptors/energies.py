"""The classic baselines on filter banks: Gabor's and Laws' energies."""

from collections.abc import Sequence

import numpy as np

from texloom import _core
from texloom._utils.arrays import Floats
from texloom.descriptors.base import GrayDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.filters.gabor import Directions, Gabor, Wavelengths
from texloom.filters.laws import Laws
from texloom.images.stack import Image

_STRIP_PIXELS = 1 << 14
"""So that the responses to a strip of the image stay in the processor's cache."""


class _Energies(GrayDescriptor):
    """The mean and standard deviation of each of a bank's responses, over the valid pixels."""

    supports_masks = True

    def bank(self) -> Gabor | Laws:
        raise NotImplementedError

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        names = (name.removeprefix("gray_") for name in self.bank().feature_names(["gray"]))
        return [f"{name}_{statistic}" for name in names for statistic in ("mean", "std")]

    def measure(self, image: Image) -> Floats:
        if image.valid is not None and not image.valid.any():
            return np.array([np.nan])
        bank, (height, width) = self.bank(), image.pixels.shape[:2]
        bands, sums = bank.filled(image), []
        rows = max(_STRIP_PIXELS // width, 12 * bank.reach)
        for top in range(0, height, rows):
            start = max(top - bank.reach, 0)
            found = bank.responses(bands[:, start : top + rows + bank.reach])
            valid = ... if image.valid is None else image.valid[top : top + rows]
            kept = (plane[top - start :][:rows][valid].ravel() for [plane] in found)
            sums.append(list(map(_core.power_sums, kept)))
        count = height * width if image.valid is None else np.count_nonzero(image.valid)
        means, squares = np.sum(sums, axis=0).T / count
        return np.column_stack([means, np.sqrt(np.maximum(squares - means**2, 0))]).ravel()

    def panels(self, image: Image) -> dict[str, Panel]:
        """Seven of the responses, from all over the bank."""
        bank, valid = self.bank(), True if image.valid is None else image.valid
        planes = [plane for maps in bank.filter(image) for plane in maps.planes]
        names = [name.removeprefix("gray_") for name in bank.feature_names(["gray"])]
        shown = np.linspace(0, len(planes) - 1, 7).round().astype(int)
        return {names[index]: np.where(valid, planes[index], np.nan) for index in shown}


class GaborEnergy(_Energies):
    """The mean and standard deviation of Gabor filters' magnitudes, by wavelength and direction.

    Parameters
    ----------
    wavelengths
        In pixels.
    directions
        Spread evenly over a half turn.

    Examples
    --------
    >>> image = texloom.synthetic.mosaic()[0]
    >>> texloom.descriptor("gabor_energy", wavelengths=[4, 8]).describe(image).shape
    (16,)
    """

    wavelengths: Wavelengths = (3.0, 6.0, 12.0, 24.0)
    directions: Directions = 4

    def bank(self) -> Gabor:
        return Gabor(wavelengths=self.wavelengths, directions=self.directions)


class LawsEnergy(_Energies):
    """The mean and standard deviation of the absolute responses to Laws' 5 × 5 masks.

    Examples
    --------
    >>> texloom.descriptor("laws_energy").describe(texloom.synthetic.mosaic()[0]).shape
    (28,)
    """

    def bank(self) -> Laws:
        return Laws(window=1)
