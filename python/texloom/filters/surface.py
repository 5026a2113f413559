"""The `surface` bank: the features that defects are found by."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from texloom import _core
from texloom.filters.base import FeatureMaps, FilterBank
from texloom.filters.capabilities import Comparison
from texloom.filters.planes import Planes, enlarge, fill, gaussian, halve, project, pyramid
from texloom.images.stack import Image

_LINE_REACH = 7
_FILL_LEVELS = 4
_AXES = 0, 45, 90, 135
_ENERGIES = [f"{kind}{axis}" for axis in _AXES for kind in ("slope", "valley", "ridge")]
_LINES = [f"{kind}_line{22.5 * k:g}" for k in range(8) for kind in ("bright", "dark")]
_OVERALL = [f"{kind}{axis}" for axis in _AXES for kind in ("slope", "curvature")]
_JOIN_SIGNS = np.kron(np.eye(len(_AXES)), [[1, 0, 0], [0, 1, 1]]).astype(np.float32)


class Surface(FilterBank):
    """Spots, lines, grain and tint, on a pyramid of the logarithm of brightness.

    The logarithm turns a change of exposure or of lighting into an offset, which no feature sees.

    Parameters
    ----------
    levels
        Of the pyramid. Each further level is for defects twice as large. `train_detector` adds
        levels for large images.
    """

    levels: Annotated[int, Field(ge=2, le=6)] = 3

    def filter(self, image: Image) -> list[FeatureMaps]:
        brightness = fill(_core.log_brightness(image.stack()), image.valid, _FILL_LEVELS)
        levels = pyramid(brightness, self.levels + 3)
        energies = [_core.surface_energies(level[0]) for level in levels[: self.levels]]
        found = [FeatureMaps(_detail(levels, k), 2**k) for k in range(self.levels)]
        for k in range(1, self.levels):
            lines = _core.surface_lines(gaussian(levels[k][0], 0.66), _LINE_REACH)
            found.append(FeatureMaps(lines, 2 << k))
            found.append(FeatureMaps(np.sqrt(gaussian(energies[k], 1) + 1e-4), 2 << k))
        overall = [
            np.log(_pooled(project(_JOIN_SIGNS, energies[k]), 3 - k) + 0.01) for k in range(2)
        ]
        if image.pixels.shape[2] > 1:
            tints = _tints(image)
            found.append(FeatureMaps(tints, 4))
            overall.append(2 * _pooled(tints, 2))
        return [*found, FeatureMaps(np.concatenate(overall), 16)]

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [name for names, _ in self._groups(layers) for name in names]

    def comparisons(self, layers: Sequence[str]) -> list[Comparison]:
        return [comparison for _, comparison in self._groups(layers)]

    @property
    def halo(self) -> int:
        # Filling, and the detail of the coarsest level, which looks three levels further.
        return 4 * 2**_FILL_LEVELS + max(4 * 2 ** (self.levels + 2), 128)

    @property
    def alignment(self) -> int:
        return max(2 ** (self.levels + 2), 32)

    def _groups(self, layers: Sequence[str]) -> Iterator[tuple[list[str], Comparison]]:
        """The names of each `FeatureMaps`, and how to compare it."""
        yield ["detail_1"], Comparison(relative=True, neighbours=1)
        for k in range(1, self.levels):
            yield [f"detail_{2**k}"], Comparison(relative=True, neighbours=2, smoothing=1)
        for k in range(1, self.levels):
            weight = 1 if k > 1 else 2
            yield [f"{n}_{2**k}" for n in _LINES], Comparison(relative=True, weight=weight)
            yield [f"{n}_{2**k}" for n in _ENERGIES], Comparison(relative=True, weight=weight / 2)
        tints = [f"{layer}_tint" for layer in layers[1:]]
        if tints:
            yield tints, Comparison("colour", relative=True, smoothing=1, tolerance=0.003)
        overall = [f"{name}_{2**k}" for k in range(2) for name in _OVERALL] + tints
        yield [f"overall_{name}" for name in overall], Comparison("overall", tolerance=0.04)


def _detail(levels: list[Planes], level: int) -> Planes:
    """A level less its surroundings."""
    return levels[level] - enlarge(levels[level + 3], 8, levels[level].shape[1:])


def _pooled(planes: Planes, halvings: int) -> Planes:
    return pyramid(planes, halvings + 1)[-1]


def _tints(image: Image) -> Planes:
    """The logarithm of each band over the one before it, at a step of four pixels."""
    valid = image.valid
    if valid is not None:
        even = np.pad(valid, [(0, length % 2) for length in valid.shape], "edge")
        valid = even[::2, ::2] & even[::2, 1::2] & even[1::2, ::2] & even[1::2, 1::2]
    logarithms = _core.log_layers(image.stack())
    return halve(fill(logarithms[1:] - logarithms[:-1], valid, _FILL_LEVELS - 1))
