"""The filter bank that pixels are classified on."""

import functools
from collections.abc import Sequence

import numpy as np

from texloom import _core
from texloom._utils.arrays import Array
from texloom.filters.base import FeatureMaps, FilterBank
from texloom.filters.planes import Planes, enlarge, fill, halve, pyramid, separable
from texloom.images.stack import Image

_LEVELS = 6
_SHAPE_LEVELS = 5
_TEXTURE_LEVELS = 4
_POOLINGS = 3
_FEW_LAYERS = 8

_LIGHT, _THREE, _FIVE = (0.125, 0.75, 0.125), (0.25, 0.5, 0.25), (0.0625, 0.25, 0.375, 0.25, 0.0625)
_MIDDLE = 128
_DARK = 24
"""Added to the brightness that colour is divided by, so that noise in shadows is no colour."""

_CURVATURES = ("gradient", "laplacian", "eigenvalue_gap")
_EXTREMES = ("below_highest", "above_lowest")
_DIRECTIONS = ("log", "anisotropy", "cos", "sin", "straight")
_TEXTURES = (
    *(f"{kind}_{part}" for kind in ("edges", "lines") for part in _DIRECTIONS),
    *("spots_log", "spots_skew"),
)
_PROPORTIONAL = ("brightness", "detail", "surround", *_CURVATURES, *_EXTREMES)


class TexturePyramid(FilterBank):
    """Brightness, colour, shape and texture, on six levels of a pyramid.

    Each feature is computed at the resolution of its own scale, so the 161 features of a grey
    image take the memory of 14 planes. Shape and texture are those of the mean of the layers.

    Examples
    --------
    >>> texloom.filter_bank("texture_pyramid").transform(np.zeros((20, 30), np.uint8)).shape
    (20, 30, 161)
    """

    def filter(self, image: Image) -> list[FeatureMaps]:
        layers = np.ascontiguousarray(np.moveaxis(image.pixels, 2, 0), np.float32)
        if image.valid is not None:
            layers = fill(layers - _MIDDLE, image.valid) + np.float32(_MIDDLE)
        levels = pyramid(layers[0] if len(layers) == 1 else _mean(layers), _LEVELS)
        maps = _brightness(levels)
        for level, plane in enumerate(levels[:_SHAPE_LEVELS]):
            smooth = separable(plane, _THREE, _THREE)
            maps.append(FeatureMaps(_core.curvatures(smooth), 1 << level))
            if level:
                maps.append(FeatureMaps(_core.extremes(smooth), 1 << level))
            if level < _TEXTURE_LEVELS:
                maps += _textures(smooth if level else separable(plane, _LIGHT, _LIGHT), level)
        return maps + (_roughness(layers) + _colors(layers, levels[0]) if len(layers) > 1 else [])

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        names = ["brightness_1", "detail_1", "detail_2"]
        names += [f"surround_{1 << level}" for level in range(3, _LEVELS)]
        for level in range(_SHAPE_LEVELS):
            names += [f"{name}_{1 << level}" for name in _CURVATURES + _EXTREMES * (level > 0)]
            for step in _pooling_steps(level) if level < _TEXTURE_LEVELS else ():
                names += [f"{name}_{1 << level}_over_{step}" for name in _TEXTURES]
        if len(layers) > 1:
            kinds = ["roughness_1", "roughness_2"] * (len(layers) <= _FEW_LAYERS)
            kinds += [*(f"share_{step}" for step in _color_steps(len(layers))), "mottle_4"]
            names += [f"color_{layer}_{kind}" for kind in kinds for layer in layers]
        return names

    @property
    def halo(self) -> int:
        return 160

    @property
    def alignment(self) -> int:
        return 1 << (_LEVELS - 1)

    def relit(self, rows: Array, brightness: Array, contrast: Array) -> Array:
        """Rows of features as they would be in other light.

        `brightness` and `contrast` are columns of factors, for the mean and the variation round it.
        """
        proportional, logarithmic = _responses(tuple(self.feature_names(["gray"])))
        relit = rows.copy()
        relit[:, 1 : len(proportional)] *= 1 + (contrast - 1) * proportional[1:]
        relit[:, : len(logarithmic)] += np.log(contrast) * logarithmic
        relit[:, :1] *= brightness
        return relit

    def mixed(self, rows: Array, others: Array, shares: Array) -> Array:
        """Rows of features as they would be if a share of each one's reach held another's pixels.

        It is energies that add up, so the stronger texture has more than its share.
        """
        names = self.feature_names(["gray"])
        mixed, shares = np.ascontiguousarray(rows.T), np.ascontiguousarray(shares.T)
        change = np.ascontiguousarray(others.T) - mixed
        for first in (index for index, name in enumerate(names) if "_log_" in name):
            size = 2 if names[first].startswith("spots") else len(_DIRECTIONS)
            theirs = shares[first] * np.exp(change[first])
            total = 1 - shares[first] + theirs
            shares[first + 1 : first + size] = theirs / total
            shares[first], change[first] = 1, np.log(total)
        mixed += shares * change
        for first in (index for index, name in enumerate(names) if "_anisotropy_" in name):
            mixed[first] = np.sqrt(mixed[first + 1] ** 2 + mixed[first + 2] ** 2)
        return mixed.T


@functools.cache
def _responses(names: tuple[str, ...]) -> tuple[Array, Array]:
    proportional = [name.startswith(_PROPORTIONAL) for name in names]
    return np.array(proportional, np.float32), np.array(["_log_" in n for n in names], np.float32)


def _mean(layers: Planes) -> Planes:
    return functools.reduce(np.add, layers) / np.float32(len(layers))


def _brightness(levels: list[Planes]) -> list[FeatureMaps]:
    """The smoothed value, and then only differences, which an even change of light leaves alone."""
    smooth, half, quarter = separable(levels[0], _FIVE, _FIVE), levels[1], levels[2]
    surrounds = [
        quarter - enlarge(coarse, 1 << above, quarter.shape)
        for above, coarse in enumerate(levels[3:], start=1)
    ]
    return [
        FeatureMaps(smooth[None]),
        FeatureMaps((levels[0] - smooth)[None]),
        FeatureMaps((half - enlarge(quarter, 2, half.shape))[None], 2),
        FeatureMaps(np.stack(surrounds), 4),
    ]


def _pooling_steps(level: int) -> list[int]:
    return [1 << coarser for coarser in range(level + 1, _LEVELS)][:_POOLINGS]


def _textures(plane: Planes, level: int) -> list[FeatureMaps]:
    steps = _pooling_steps(level)
    pooled = pyramid(_core.energies(plane), len(steps))
    return list(map(FeatureMaps, map(_core.textures, pooled), steps))


def _color_steps(layers: int) -> tuple[int, ...]:
    return (1, 2, 4, 8, 16) if layers <= _FEW_LAYERS else (1, 4)


def _roughness(layers: Planes) -> list[FeatureMaps]:
    """Each layer's share of the layers' detail at two steps, which their mean would hide."""
    if len(layers) > _FEW_LAYERS:
        return []
    maps = []
    for level, planes in enumerate(pyramid(layers, 2)):
        detail = separable(planes, _THREE, _THREE)
        detail -= planes
        pooled = pyramid(np.abs(detail, out=detail), 3)[2] + np.float32(0.05)
        maps.append(FeatureMaps(pooled / _mean(pooled), 4 << level))
    return maps


def _colors(layers: Planes, mean: Planes) -> list[FeatureMaps]:
    """Each layer's difference from the mean, as a share of it, and how much that varies nearby."""
    layers -= mean
    layers /= mean + np.float32(_DARK)
    shares = pyramid(layers, 5)
    squares = np.stack([halve(halve(share * share)) for share in layers])
    mottle = np.sqrt(np.maximum(squares - shares[2] ** 2, 0))
    maps = [FeatureMaps(shares[step.bit_length() - 1], step) for step in _color_steps(len(layers))]
    return [*maps, FeatureMaps(mottle, 4)]
