"""Chen, Nixon and Thomas's statistical geometrical features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from texloom import _core
from texloom._utils.arrays import Floats
from texloom.descriptors.base import GrayDescriptor, KernelDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.descriptors.curves import from_one, named_curves, of_each_layer
from texloom.images.image_set import Source
from texloom.images.stack import Image

_CURVES = ("ones_regions", "zeros_regions", "ones_irregularity", "zeros_irregularity")
_STATISTICS = ("max", "average", "centroid", "spread")


class SGF(GrayDescriptor, KernelDescriptor):
    """Statistical geometrical features: the number and shape of regions at every threshold.

    At each threshold α from 1 to 255, a pixel is a one if its level is at least α, and otherwise
    a zero. The 4-connected regions of each kind are counted, and their irregularities
    ``(1 + √π × R) / √area − 1`` are averaged with areas as weights, R being the distance from a
    region's centroid to its farthest pixel. That makes four curves g(α), which `curves` returns.
    Each gives its maximum, its average, its centroid ``c = Σ α g / Σ g`` and its spread
    ``√(Σ (α − c)² g / Σ g)``: 16 features.

    The method is Chen, Nixon and Thomas's, and a baseline of Kuan and Lewis. The definition is
    inferred: it has not been checked against their paper.

    Regions end at the image's border, and a masked pixel belongs to none. Irregularity is 0 at a
    threshold that leaves no region, and a curve that is 0 throughout gives four zeros. A flat
    image is one region, of ones up to its level and of zeros above it.

    Regions can span the image, so working memory grows with it: at most 5 bytes a pixel, and
    4 KB a row, on each of up to eight threads.

    Parameters
    ----------
    counts : {"per_pixel", "total"}, default "per_pixel"
        "per_pixel" divides the numbers of regions by the number of unmasked pixels, so that
        images and masks of different sizes compare. "total" leaves them as counted.

    Examples
    --------
    >>> descriptor = texloom.descriptor("sgf")
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (16,)
    """

    counts: Literal["per_pixel", "total"] = "per_pixel"

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [f"{curve}_{statistic}" for curve in _CURVES for statistic in _STATISTICS]

    def kernel(self, layers: int) -> _core.Kernel:
        return _core.sgf(self.counts == "per_pixel")

    def curves(self, image: Source) -> dict[str, Floats]:
        """The four curves by name, at thresholds 1 to 255."""
        return of_each_layer(self, type(self)._curves, image)

    def panels(self, image: Image) -> Mapping[str, Panel]:
        curves = self._curves(image)
        threshold = 1 + int(np.argmax(curves["ones_regions"] + curves["zeros_regions"]))
        ones = (image.pixels[..., 0] >= threshold).astype(np.float32)
        return {
            f"Ones at threshold {threshold} (most regions)": np.where(
                True if image.valid is None else image.valid, ones, np.nan
            ),
            "Regions by threshold": from_one(curves, _CURVES[:2]),
            "Irregularity by threshold": from_one(curves, _CURVES[2:]),
        }

    def _curves(self, layer: Image) -> dict[str, Floats]:
        kernel = _core.sgf_curves(self.counts == "per_pixel")
        return named_curves(kernel, _CURVES, layer, self.threads)
