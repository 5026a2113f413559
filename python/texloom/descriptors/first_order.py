"""Statistics of each layer's histogram, which take no account of where pixels lie."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from texloom import _core
from texloom.descriptors.capabilities import Panel
from texloom.descriptors.sliding import SlidingDescriptor
from texloom.images.stack import Image


class _FirstOrder(SlidingDescriptor):
    statistics: ClassVar[tuple[str, ...]]

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [f"{layer}_{statistic}" for layer in layers for statistic in self.statistics]

    def kernel(self, layers: int) -> _core.Kernel:
        return _core.first_order(self.statistics, layers)

    def panels(self, image: Image) -> Mapping[str, Panel]:
        pixels = image.pixels if image.valid is None else image.pixels[image.valid]
        layers = pixels.reshape(-1, image.pixels.shape[2]).T
        names = self.calibration_.layer_names() or [f"layer {k}" for k in range(len(layers))]
        shares = [np.bincount(layer, minlength=256) / max(1, len(layer)) for layer in layers]
        return {"Share of each level": dict(zip(names, shares, strict=True))}


class ColorStats(_FirstOrder):
    """Each layer's mean, variance, entropy, and third and fourth central moments.

    With P(v) the share of a layer's pixels at level v, from 0 to 255, and μ their mean, the central
    moment of order k is Σ (v − μ)ᵏ P(v), and the variance is that of order 2. The entropy is
    −Σ P ln P. Every pixel counts, the border's too, unless it is masked. A flat image has its
    level as the mean, and 0 for the rest.

    This is the colour baseline of Scabini, Condori, Gonçalves and Bruno, "Multilayer Complex
    Network Descriptors for Color-Texture Characterization". They name the statistics and do not
    define the moments, so the definition is inferred.

    Examples
    --------
    >>> descriptor = texloom.descriptor("color_stats")
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (15,)
    """

    statistics: ClassVar = ("mean", "variance", "entropy", "third_moment", "fourth_moment")


class HistogramStats(_FirstOrder):
    """Each layer's mean, deviation, smoothness, third moment, uniformity and entropy.

    With P(v) the share of a layer's pixels at level v, from 0 to 255, μ their mean and σ their
    standard deviation (divisor n): smoothness is 1 − 1 / (1 + σ² / 255²), the third moment is
    Σ (v − μ)³ P(v), uniformity is Σ P², and entropy is −Σ P ln P. Every pixel counts, the border's
    too, unless it is masked. A flat image has its level as the mean, uniformity 1, and 0 for the
    rest.

    This is the baseline with which Favorskaya and Zhukovskaya compare their multiscale networks.
    The scaling of the moments and the base of the logarithm are inferred.

    Examples
    --------
    >>> descriptor = texloom.descriptor("histogram_stats", bands=0)
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (6,)
    """

    statistics: ClassVar = (
        "mean",
        "deviation",
        "smoothness",
        "third_moment",
        "uniformity",
        "entropy",
    )
