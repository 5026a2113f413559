"""The ring networks: the default descriptor of maps, indexes, tables and experiments."""

import functools
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np

from texloom import _core
from texloom.base.component import Several
from texloom.base.constraints import Field
from texloom.descriptors.capabilities import Panel
from texloom.descriptors.sliding import SlidingDescriptor
from texloom.images.stack import Image

_DEGREES = [(outward, inward) for outward in range(9) for inward in range(9 - outward)]
_SCALE_FEATURES = (
    *(f"degrees_out{outward}_in{inward}" for outward, inward in _DEGREES),
    *(f"strength_{name}" for name in (*range(12), "mean", "deviation")),
    *(
        f"relief_{balance}_{height}"
        for balance in ("peak", "shoulder", "slope", "foot", "pit")
        for height in ("below", "level", "above")
    ),
    *(f"direction_{harmonic}" for harmonic in (1, 2, 4)),
)
_SPREAD = ("deviation", "energy", "entropy")
_NETWORK_FEATURES = ("out_mean", *(f"{way}_{name}" for way in ("out", "in") for name in _SPREAD))
_THRESHOLDS = (((25,), (120,)), ((25,), (60, 180)), ((25,), ()), ((), (0,)))
"""For each of the first radii, those of its networks within a band and between bands."""

_NO_CODE = 255
_kernel = functools.lru_cache(maxsize=16)(_core.ring_cn)


class RingCN(SlidingDescriptor):
    """Directed networks from each pixel to a ring of eight others, at several scales.

    A value v has the level 512 ln(1 + v/4), so differences of levels are ratios and hardly change
    with exposure. A pixel's brightness is the level of its bands' mean. For each radius r it is
    smoothed over at most r/2, and each pixel is compared with eight points at distance r. With s
    the sum of the eight absolute differences, an edge leads from darker to brighter where the
    difference exceeds ⌊s/16⌋ + 2.

    Four histograms follow: out- by in-degree; the strength s; relief, which is the balance of
    brighter and darker points by the pixel's height over its surround; and the direction of the
    slope. The features are the roots of their shares, the mean and deviation of the strength's bin,
    and three harmonics of direction. Before them come a histogram of brightness and each band's
    tint. If there are several bands, the first four rings also link pixels within each band and
    between neighbouring bands, at fixed thresholds; each such network gives seven statistics of
    degree.

    That is 324 features for a grey image and 561 for RGB; each further band adds 79. Flips and
    quarter turns change none of them. The method is texloom's own: its page in the docs,
    methods/ring_cn.md, states it in full.

    A histogram counts a pixel only if the square that holds its ring and smoothing lies inside
    the image and has no masked pixel. A radius with no such pixel repeats the features of a
    narrower one, so small windows and thin masks have as many features as any image. Equal levels
    make no edge: in a flat image every degree, strength and harmonic is 0.

    Parameters
    ----------
    radii : list of int, default [1, 2, 4, 7]
        The rings' radii in pixels, from 1 to 32. Add wider ones for coarse textures in large
        images. Each gives 77 features of brightness.

    Examples
    --------
    >>> descriptor = texloom.descriptor("ring_cn")
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (561,)
    """

    radii: Several[Annotated[int, Field(ge=1, le=32)]] = (1, 2, 4, 7)

    is_general_purpose: ClassVar[bool] = True

    @property
    def smallest(self) -> int:
        radius = min(self.radii)
        smoothing = 2 ** ((radius // 2 + 1).bit_length() - 1) - 1
        return 2 * (radius + smoothing) + 1

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        colors = list(layers) if len(layers) > 1 else []
        cycle = zip(colors, colors[1:] + colors[:1], strict=True)
        neighbours = [pair for a, b in cycle for pair in ((a, b), (b, a))]
        pairs = dict.fromkeys([*zip(colors, colors, strict=True), *neighbours])
        names = [f"brightness_{low}" for low in range(0, 256, 16)]
        names += [f"tint_{layer}_{name}" for layer in colors for name in ("mean", "deviation")]
        for index, radius in enumerate(sorted(self.radii)):
            names += [f"r{radius}_{name}" for name in _SCALE_FEATURES]
            if index < len(_THRESHOLDS):
                names += [
                    f"r{radius}_{a}_to_{b}_t{threshold}_{name}"
                    for a, b in pairs
                    for threshold in _THRESHOLDS[index][a != b]
                    for name in _NETWORK_FEATURES
                ]
        return names

    def kernel(self, layers: int) -> _core.Kernel:
        return _kernel(tuple(sorted(self.radii)), layers)

    def panels(self, image: Image) -> dict[str, Panel]:
        """Out- minus in-degree and strength at the narrowest and widest rings that fit."""
        radii = sorted(self.radii)
        codes = _core.ring_cn_codes(image.stack(), radii).reshape(-1, 4, *image.pixels.shape[:2])
        fitting = [scale for scale in zip(radii, codes, strict=True) if scale[1].min() < _NO_CODE]
        net = np.full(_NO_CODE + 1, np.nan)
        net[: len(_DEGREES)] = [outward - inward for outward, inward in _DEGREES]
        panels: dict[str, Panel] = {}
        for radius, (degrees, strength, *_) in fitting[:1] + fitting[-1:]:
            counts = np.zeros((9, 9))
            found = np.bincount(degrees[degrees != _NO_CODE], minlength=len(_DEGREES))
            counts[tuple(np.transpose(_DEGREES))] = found
            panels[f"out- minus in-degree, r = {radius}"] = net[degrees]
            panels[f"strength, r = {radius}"] = np.where(strength == _NO_CODE, np.nan, strength)
            panels[f"out- by in-degree, r = {radius}"] = counts / found.sum()
        return panels
