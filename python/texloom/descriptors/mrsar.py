"""Mao and Jain's multiresolution simultaneous autoregressive model."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from texloom import _core
from texloom._utils.arrays import Array, Floats
from texloom.base.component import Several
from texloom.base.constraints import Field
from texloom.descriptors.base import GrayDescriptor, KernelDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.errors import ParameterError
from texloom.images.stack import Image, Stack

_PARAMETERS = ("theta0", "theta45", "theta90", "theta135", "sigma")
_PICTURED_WINDOWS_A_SIDE = 96


class MRSAR(GrayDescriptor, KernelDescriptor):
    """Multiresolution simultaneous autoregression: how neighbours predict a pixel, and how well.

    At each distance d, a pixel is modelled as ``g(s) = μ + Σ θᵣ (g(s + r) + g(s − r)) + ε``, where
    r points right (0°), up and right (45°), up (90°) and up and left (135°); a diagonal is d
    pixels along both axes. The model is fitted by least squares in each window. The four θ, and
    the deviation σ of the residual (in levels, with divisor n), are averaged over windows: five
    features a distance.

    The method is Mao and Jain's, and a baseline of Kuan and Lewis. The definition is inferred: it
    has not been checked against their paper.

    Windows start d pixels from the top and left, and lie where every pixel has all its
    neighbours. A pixel is left out if it or one of those eight is masked. Windows are weighted by
    the pixels that they keep, and dropped if that is under two rows' worth.

    10⁻⁴ is added to the predictors' variances. That barely moves an ordinary fit, and where many θ
    fit equally, as on stripes or a ramp, it picks the smallest. A flat image gives zeros.

    Parameters
    ----------
    distances : int or list of int, default [2, 3, 4]
        From a pixel to its neighbours, each up to 64.
    window : int, default 21
        The side of a window, 3 to 63.
    step : int, default 2
        From one window to the next, down and across; at most `window`.

    Examples
    --------
    >>> descriptor = texloom.descriptor("mrsar")
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (15,)
    """

    distances: Several[Annotated[int, Field(ge=1, le=64)]] = (2, 3, 4)
    window: Annotated[int, Field(ge=3, le=63)] = 21
    step: Annotated[int, Field(ge=1)] = 2

    def check(self) -> None:
        super().check()
        if self.step > self.window:
            raise ParameterError(f"step={self.step} should be at most window={self.window}", "step")

    @property
    def smallest(self) -> int:
        return self.window + 2 * max(self.distances)

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [f"d{d}_{parameter}" for d in self.distances for parameter in _PARAMETERS]

    def kernel(self, layers: int) -> _core.Kernel:
        return _core.mrsar(self.distances, self.window, self.step)

    def measure_in_part(self, stacks: Sequence[Stack]) -> Floats:
        kernels = (_core.mrsar([distance], self.window, self.step) for distance in self.distances)
        return np.hstack([kernel.describe(stacks, self.threads) for kernel in kernels])

    def panels(self, image: Image) -> Mapping[str, Panel]:
        """The mean coefficients where their neighbours lie, and maps of the fits."""
        reach = max(self.distances)
        weights = np.zeros((2 * reach + 1, 2 * reach + 1))
        for d, fit in zip(self.distances, self.measure(image).reshape(-1, 5), strict=True):
            dy, dx = d * np.array([[0, -1, -1, -1], [1, 1, 0, -1]])
            weights[reach + dy, reach + dx] = weights[reach - dy, reach - dx] = fit[:4]

        d = min(self.distances)
        fits = self._local_fits(image, d)
        titles = ("θ at 0°", "θ at 45°", "θ at 90°", "θ at 135°", "σ")
        maps = {f"{title}, distance {d}": fits[..., k] for k, title in enumerate(titles)}
        return {"Mean θ of each neighbour": weights, **maps}

    def _local_fits(self, layer: Image, d: int) -> Array:
        """Rows × columns × parameters, of windows on an even grid."""
        side = self.window + 2 * d
        step = 1 + (max(layer.pixels.shape[:2]) - side) // _PICTURED_WINDOWS_A_SIDE

        def cut(array: Array) -> Array:
            return np.ascontiguousarray(sliding_window_view(array, (side, side))[::step, ::step])

        pixels = cut(layer.pixels[..., 0])
        valid = None if layer.valid is None else cut(layer.valid).reshape(-1, side, side)
        windows = Stack(pixels.reshape(-1, side, side, 1), valid)
        fits = _core.mrsar([d], self.window, 1).describe([windows], self.threads)
        return fits.reshape(*pixels.shape[:2], -1)
