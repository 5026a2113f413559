from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

import texloom


class Gabor(texloom.GrayDescriptor):
    """The mean magnitude of Gabor filters' responses, by wavelength and direction."""

    wavelengths: texloom.Several[Annotated[int, Field(ge=2, le=64)]] = (3, 6, 12)
    directions: Annotated[int, Field(ge=1, le=32)] = 4

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [f"w{length}_d{d}" for length in self.wavelengths for d in range(self.directions)]

    def measure(self, image: texloom.Image) -> list[float]:
        from scipy.signal import fftconvolve  # Here, since every command imports this module.

        gray = image.pixels[..., 0] - image.pixels.mean()
        features = []
        for length in self.wavelengths:
            y, x = np.mgrid[-length : length + 1, -length : length + 1] / length
            for angle in np.arange(self.directions) * np.pi / self.directions:
                phase = 2j * np.pi * (x * np.cos(angle) + y * np.sin(angle))
                wavelet = np.exp(phase - 3 * (x * x + y * y)) / length**2
                features.append(np.abs(fftconvolve(gray, wavelet, "same")).mean())
        return features


@texloom.hookimpl
def texloom_descriptors() -> dict[str, type]:
    return {"gabor": Gabor}
