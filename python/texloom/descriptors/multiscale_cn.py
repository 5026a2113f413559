"""Directed networks in windows of several sizes."""

import functools
from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np

from texloom import _core
from texloom._utils.arrays import Array, Floats
from texloom.base.component import Several
from texloom.base.constraints import Field
from texloom.descriptors.base import KernelDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.errors import ParameterError, TexloomError
from texloom.images.stack import Image, Stack

MAX_LINKED_BANDS = 32
MAX_SCALES = 16
_STATISTICS = ("mean", "contrast", "energy", "entropy")
_Share = Annotated[float, Field(ge=0, le=1)]
_kernel = functools.lru_cache(maxsize=16)(_core.multiscale_cn)


class MultiscaleCN(KernelDescriptor):
    """Out-degree statistics of directed pixel networks, in windows of several sizes.

    Each window of each layer is a network of its own. An edge points from a pixel to one that is
    brighter by Δ > 0, at a distance d ≤ r, when the weight ``d²Δ / (2r² × 255)`` is at most a
    threshold t. The share P(k) of a window's vertices that have out-degree k gives the mean ΣkP,
    the contrast Σk²P, the energy ΣP² and the entropy −ΣP ln P, which are averaged over the windows
    of a size: 36 features for RGB by default.

    The method follows Favorskaya and Zhukovskaya's multiscale complex networks for aerial
    photographs. The definition is inferred: their images are unpublished, so nothing confirms it.
    They set t by hand. Here `fit` learns one for each size, `thresholds_`, as a quantile of the
    weights of the training images' edges, in windows that do not overlap.

    Windows start at the top left corner, and pixels beyond the last whole one are not used. A
    masked pixel has no vertex, and a window counts in proportion to the vertices that it has. Equal
    pixels have no edge, so a flat image has energy 1 and all else 0.

    Parameters
    ----------
    windows : list of int, default [31, 15, 7]
        Up to 16 sides of windows, from 2 to 127 pixels.
    step : int, optional
        The pixels from one window to the next; by default, its side.
    radius : float, default 3
        r, in pixels, from 1 to 9.
    quantile : float or list of float, default 0.5
        The share of the training edges that t keeps: one for all sizes, or one for each.
    thresholds : float or list of float, optional
        Values of t to use instead of learning them: one for all sizes, or one for each.
    multilayer : bool, default False
        Whether edges also point to the other layers, the same pixel's included. Up to 32 layers.

    Examples
    --------
    >>> descriptor = texloom.descriptor("multiscale_cn", thresholds=0.01)
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (36,)
    """

    windows: Several[Annotated[int, Field(ge=2, le=127)]] = (31, 15, 7)
    step: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    radius: Annotated[float, Field(ge=1, le=9)] = 3.0
    quantile: _Share | Sequence[_Share] = 0.5
    thresholds: _Share | Sequence[_Share] | None = None
    multilayer: bool = False

    def check(self) -> None:
        super().check()
        if (scales := len(self.windows)) > MAX_SCALES:
            raise ParameterError(f"give at most {MAX_SCALES} windows", "windows")
        for name in ("quantile", "thresholds"):
            if isinstance(value := getattr(self, name), list) and len(value) not in (1, scales):
                message = f"{name}={value}: give one value, or one for each of {scales} windows"
                raise ParameterError(message, name)

    @property
    def needs_fit(self) -> bool:
        return self.thresholds is None

    @property
    def smallest(self) -> int:
        return max(self.windows)

    def calibrate(self, batches: Iterable[list[Stack]]) -> None:
        if self.thresholds is not None:
            self.thresholds_ = np.full(len(self.windows), self.thresholds, np.float64)
            return
        counts = sum(map(self._edges_by_weight, batches), np.zeros((len(self.windows), 1)))
        lighter = counts.cumsum(axis=1)
        wanted = lighter[:, -1] * np.asarray(self.quantile)
        products = (lighter >= wanted[:, None]).argmax(axis=1)
        self.thresholds_ = products / (2 * self.radius * self.radius * 255)

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [
            f"{layer}_w{side}_{statistic}"
            for layer in layers
            for side in self.windows
            for statistic in _STATISTICS
        ]

    def kernel(self, layers: int) -> _core.Kernel:
        self._check_layers(layers)
        return _kernel(layers, self.radius, self.multilayer, self._scales(self.step))

    def measure_in_part(self, stacks: Sequence[Stack]) -> Floats:
        self._check_layers(layers := stacks[0].layers)
        kernels = (
            _kernel(layers, self.radius, self.multilayer, (s,)) for s in self._scales(self.step)
        )
        parts = [kernel.describe(stacks, self.threads) for kernel in kernels]
        by_layer = [part.reshape(len(part), -1, len(_STATISTICS)) for part in parts]
        return np.stack(by_layer, axis=2).reshape(len(parts[0]), -1)

    def panels(self, image: Image) -> dict[str, Panel]:
        """Each pixel's out-degree in windows that do not overlap; three layers give a colour."""
        scales = self._scales(None)
        degrees = _core.multiscale_cn_degrees(image.stack(), self.radius, self.multilayer, scales)
        maps = degrees.reshape(-1, *image.pixels.shape)
        if maps.shape[3] == 3:
            maps = np.nan_to_num(maps)
            maps /= np.maximum(maps.max(axis=(1, 2, 3), keepdims=True), 1)
        else:
            maps = maps.mean(axis=3)
        return {
            f"Out-degree, window {side}, t = {threshold:.2g}": found
            for (side, _, threshold), found in zip(scales, maps, strict=True)
        }

    def _scales(self, step: int | None) -> tuple[tuple[int, int, float], ...]:
        pairs = zip(self.windows, self.thresholds_, strict=True)
        return tuple((side, step or side, float(threshold)) for side, threshold in pairs)

    def _edges_by_weight(self, stacks: Sequence[Stack]) -> Array:
        """For each size of window, the number of edges at each value of d²Δ."""
        self._check_layers(stacks[0].layers)
        count = functools.partial(_core.multiscale_cn_weights, stacks, self.radius, self.multilayer)
        return np.stack([count(side, self.threads) for side in self.windows])

    def _check_layers(self, layers: int) -> None:
        if self.multilayer and layers > MAX_LINKED_BANDS:
            raise TexloomError(
                f"multilayer=True links at most {MAX_LINKED_BANDS} bands, and the images have "
                f"{layers}: choose some with bands=[...]"
            )
