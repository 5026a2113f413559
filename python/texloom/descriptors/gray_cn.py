"""The complex network of a grey image."""

import functools
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from texloom import _core
from texloom.base.component import Several
from texloom.base.constraints import Field
from texloom.descriptors.base import GrayDescriptor, KernelDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.errors import ParameterError
from texloom.images.stack import Image

MAX_THRESHOLDS = 256
_STATISTICS = ("energy", "entropy", "contrast")
_kernel = functools.lru_cache(maxsize=16)(_core.gray_cn)


class GrayCN(GrayDescriptor, KernelDescriptor):
    """Degree statistics of a grey image's pixel network, over a series of thresholds.

    Each pixel is a vertex. Two pixels at a distance d ≤ r, whose levels differ by Δ, are linked
    when the weight ``(d² + r²Δ/255) / (2r²)`` is below a threshold t. For each t, the share P(k)
    of vertices that have degree k gives the energy ΣP², the entropy −ΣP ln P and the contrast
    Σ(k + 1)²P: 108 features by default.

    The method is that of Backes, Casanova and Bruno, "Texture analysis and classification: a
    complex network-based approach" (2013). The definition is recovered: the published accuracies
    come out only if Δ keeps its sign, as the earlier pixel in raster order minus the later one.

    The network stops at the image's border, and a masked pixel has no vertex. A weight equal to t
    makes no edge. In a flat image, only the distance to the border sets a vertex's degree.

    Parameters
    ----------
    radius : float, default 3
        r, in pixels, from 1 to 9.
    thresholds : list of float, optional
        Up to 256 values of t, from 0 to 1. By default 0.005, 0.020, ... 0.530.
    signed : bool, default True
        Whether Δ keeps its sign. If not, flips and quarter turns leave the features unchanged.

    Examples
    --------
    >>> descriptor = texloom.descriptor("gray_cn", thresholds=[0.1, 0.2])
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (6,)
    """

    radius: Annotated[float, Field(ge=1, le=9)] = 3.0
    thresholds: Several[Annotated[float, Field(ge=0, le=1)]] = tuple(
        thousandths / 1000 for thousandths in range(5, 531, 15)
    )
    signed: bool = True

    def check(self) -> None:
        super().check()
        if len(self.thresholds) > MAX_THRESHOLDS:
            raise ParameterError(f"give at most {MAX_THRESHOLDS} thresholds", "thresholds")

    @property
    def smallest(self) -> int:
        return int(self.radius) + 1

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [f"t{t}_{statistic}" for t in self.thresholds for statistic in _STATISTICS]

    def kernel(self, layers: int) -> _core.Kernel:
        return _kernel(self.radius, tuple(self.thresholds), self.signed)

    def panels(self, image: Image) -> dict[str, Panel]:
        """Each pixel's degree at three of the thresholds, and the statistics over all of them."""
        ordered = sorted(self.thresholds)
        shown = sorted({ordered[len(ordered) * sixths // 6] for sixths in (1, 3, 5)})
        degrees = _core.gray_cn_degrees(image.stack(), self.radius, shown, self.signed)
        maps = np.where(degrees == 255, np.nan, degrees).reshape(-1, *image.pixels.shape[:2])
        energy, entropy, _ = self.measure(image).reshape(-1, 3)[np.argsort(self.thresholds)].T
        return {
            **{f"Degree at t = {t}": found for t, found in zip(shown, maps, strict=True)},
            "Statistics by threshold": {
                "energy": np.column_stack([ordered, energy]),
                "entropy": np.column_stack([ordered, entropy]),
            },
        }
