"""The `surface` bank: the features that defects are found by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from texloom import _core
from texloom._utils.arrays import Array, Mask
from texloom.base.constraints import Field
from texloom.filters.base import FeatureMaps, FilterBank
from texloom.filters.capabilities import Comparison
from texloom.filters.planes import Planes, enlarge, fill, gaussian, halve, project, pyramid
from texloom.images.stack import Image, Stack

_LINE_SEGMENTS = 3
"""Of five pixels each."""
_FILL_LEVELS = 4
_DARK = 8 / 255
"""The share of the range that is added before a logarithm is taken, as for 8-bit images."""
_LEAST_SPAN = 0.2
"""The logarithms of deep data of lower contrast are stretched to this span."""
_AXES = 0, 45, 90, 135
_ENERGIES = [f"{kind}{axis}" for axis in _AXES for kind in ("slope", "valley", "ridge")]
_LINES = [f"{kind}_line{22.5 * k:g}" for k in range(8) for kind in ("bright", "dark")]
_GRAIN = [f"{kind}{axis}" for axis in _AXES for kind in ("slope", "curvature")]
_JOIN_SIGNS = np.kron(np.eye(2 * len(_AXES)), [[1, 0, 0], [0, 1, 1]]).astype(np.float32)


@dataclass(frozen=True, slots=True)
class _Deep(Image):
    logarithms: Planes = field(kw_only=True)
    """Of each layer's own values."""


class Surface(FilterBank):
    """Spots, lines, grain and tint, on a pyramid of the logarithm of brightness.

    The logarithm turns a change of exposure or of lighting into an offset, which no feature sees.

    Parameters
    ----------
    levels
        Of the pyramid; each is for defects twice as large as the one before. By default 3, and in a
        detector 4 for images of 512 pixels a side, and 5 from 1,024.
    """

    levels: Annotated[int, Field(ge=2, le=6)] | None = None

    def suit(self, side: float) -> None:
        """Choose the levels, unless they are given, for images with this shorter side."""
        self.levels_ = 3 + int(side >= 512) + int(side >= 1024)

    def prepare(self, pixels: Array, valid: Mask | None = None) -> Image:
        """Deep data keeps all its bits, and is not clipped when its exposure changes."""
        image, calibration = super().prepare(pixels, valid), self.calibration
        if self.value_range is not None or calibration.value_range is None:
            return image
        values = np.moveaxis(calibration.choose(Stack.of(pixels)).pixels[0], 2, 0)
        low, high = np.reshape(calibration.value_range, (-1, 2, 1, 1)).swapaxes(0, 1)
        black = np.where(low < 0, 2 * low - high, 0)
        ratios = np.fmax(values - black, 0) / (high - black) + _DARK
        spans = np.log((1 + _DARK) / ((low - black) / (high - black) + _DARK))
        logarithms = np.log(ratios) * max(1, _LEAST_SPAN / spans.max())
        # A grey image among colour ones has three layers, and a colour one among grey ones has one.
        logarithms = np.resize(logarithms, (image.pixels.shape[2], *values.shape[1:]))
        return _Deep(image.pixels, image.valid, logarithms=logarithms.astype(np.float32))

    def filter(self, image: Image) -> list[FeatureMaps]:
        if isinstance(image, _Deep):
            brightness = image.logarithms.mean(axis=0, keepdims=True)
        else:
            brightness = _core.log_brightness(image.stack())
        levels = pyramid(fill(brightness, image.valid, _FILL_LEVELS), self._levels + 3)
        energies = [_core.surface_energies(level[0]) for level in levels[: self._levels]]
        found = [FeatureMaps(_detail(levels, k), 2**k) for k in range(self._levels)]
        for k in self._line_levels:
            lines = _core.surface_lines(gaussian(levels[k][0], 0.66), _LINE_SEGMENTS)
            found.append(FeatureMaps(lines, 2 << k))
        fine = halve(energies[0])
        found.append(FeatureMaps(np.sqrt(fine + 1e-4), 4))
        for k in range(2, self._levels):
            found.append(FeatureMaps(np.sqrt(gaussian(energies[k], 1) + 1e-4), 2 << k))
        grain = project(_JOIN_SIGNS, halve(np.concatenate([halve(fine), halve(energies[1])])))
        found.append(FeatureMaps(np.log(grain + 0.01), 16))
        if image.pixels.shape[2] > 1:
            tints = _tints(image)
            found += [FeatureMaps(tints, 4), FeatureMaps(_pooled(tints, 2), 16)]
        return found

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [name for names, _ in self._groups(layers) for name in names]

    def comparisons(self, layers: Sequence[str]) -> list[Comparison]:
        return [comparison for _, comparison in self._groups(layers)]

    @property
    def halo(self) -> int:
        # Filling, and the detail of the coarsest level, which looks three levels further.
        return 4 * 2**_FILL_LEVELS + max(4 * 2 ** (self._levels + 2), 128)

    @property
    def alignment(self) -> int:
        return max(2 ** (self._levels + 2), 32)

    def _groups(self, layers: Sequence[str]) -> Iterator[tuple[list[str], Comparison]]:
        """The names of each `FeatureMaps`, and how to compare it."""
        yield ["detail_1"], Comparison(relative=True, neighbours=1)
        for k in range(1, self._levels):
            comparison = Comparison(relative=True, neighbours=2, smoothing=1, weight=1 / min(k, 2))
            yield [f"detail_{2**k}"], comparison
        for k in self._line_levels:
            weight = 3 if k == 1 else 1.5
            comparison = Comparison(relative=True, smoothing=0.6, weight=weight, clearance=3)
            yield [f"{name}_{2**k}" for name in _LINES], comparison
        for k in 0, *range(2, self._levels):
            comparison = Comparison(relative=True, weight=1.5 if k else 0.75)
            yield [f"{name}_{2**k}" for name in _ENERGIES], comparison
        grain = [f"overall_{name}_{2**k}" for k in range(2) for name in _GRAIN]
        # A cell of the overall maps is wide, and a narrow part must still have some that count.
        overall = Comparison(smoothing=1.5, clearance=0.3)
        yield grain, overall._replace(cue="overall grain", tolerance=0.05)
        if tints := [f"{layer}_tint" for layer in layers[1:]]:
            yield tints, Comparison("tint", relative=True, smoothing=1, tolerance=0.003)
            names = [f"overall_{name}" for name in tints]
            yield names, overall._replace(cue="overall tint", tolerance=0.027)

    @property
    def _levels(self) -> int:
        return self.levels or getattr(self, "levels_", 3)

    @property
    def _line_levels(self) -> range:
        return range(1, max(2, self._levels - 1))


def _detail(levels: list[Planes], level: int) -> Planes:
    """A level less its surroundings."""
    return levels[level] - enlarge(levels[level + 3], 8, levels[level].shape[1:])


def _pooled(planes: Planes, halvings: int) -> Planes:
    return pyramid(planes, halvings + 1)[-1]


def _tints(image: Image) -> Planes:
    """The logarithm of each band over the one before it, at a step of four pixels."""
    valid = image.valid
    if isinstance(image, _Deep):
        differences = np.diff(np.where(valid is None or valid, image.logarithms, 0), axis=0)
        return _pooled(fill(differences, valid, _FILL_LEVELS), 2)
    if valid is not None:
        even = np.pad(valid, [(0, length % 2) for length in valid.shape], "edge")
        valid = even[::2, ::2] & even[::2, 1::2] & even[1::2, ::2] & even[1::2, 1::2]
    logarithms = _core.log_layers(image.stack())
    return halve(fill(logarithms[1:] - logarithms[:-1], valid, _FILL_LEVELS - 1))
