"""The `gaussian` bank: smoothed values, gradients and curvatures."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from texloom.base.constraints import Field
from texloom.filters.base import FeatureMaps, FilterBank
from texloom.filters.planes import fill, gaussian, pyramid, reach
from texloom.images.stack import Image

_MEASURES = "smooth", "gradient", "curvature_high", "curvature_low"


class ScaleSpace(FilterBank):
    """Each band's smoothed value, gradient magnitude and Hessian eigenvalues, on a pyramid.

    Parameters
    ----------
    scales
        The pyramid's levels. Each is filtered by a Gaussian of one of its own pixels.
    """

    scales: Annotated[int, Field(ge=1, le=7)] = 4

    def filter(self, image: Image) -> list[FeatureMaps]:
        bands = fill(np.moveaxis(image.pixels, 2, 0), image.valid, self.scales + 1)
        found = []
        for level, planes in enumerate(pyramid(bands, self.scales)):
            orders = (0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)
            smooth, y, x, yy, yx, xx = (gaussian(planes, 1, order) for order in orders)
            mean, spread = (yy + xx) / 2, np.sqrt((yy - xx) ** 2 / 4 + yx**2)
            measures = smooth, np.sqrt(y**2 + x**2), mean + spread, mean - spread
            found.append(FeatureMaps(np.concatenate(measures), 2**level))
        return found

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [
            f"{layer}_{measure}_{2**level}"
            for level in range(self.scales)
            for measure in _MEASURES
            for layer in layers
        ]

    @property
    def halo(self) -> int:
        # Filling, halving, the Gaussian and enlarging.
        return self.alignment + 2 ** (self.scales - 1) * (16 + 2 + reach(1) + 1)

    @property
    def alignment(self) -> int:
        return 2 ** (self.scales + 1)
