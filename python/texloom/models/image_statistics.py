"""A few plain statistics of an image, by which a model can say how it differs from its own."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom.images.stack import Stack

_SIDE = 48
"""Of the sample of pixels: a grid over the whole image, and for sharpness its centre."""


class Statistic(NamedTuple):
    low: str
    """The reason that is given for a value that is too low."""
    high: str
    least: float
    """The least difference that counts, however alike the training images are."""


STATISTICS = (
    Statistic("size (smaller)", "size (larger)", 0.7),
    Statistic("depth (more levels)", "depth (fewer levels)", 0.8),
    Statistic("brightness (darker)", "brightness (brighter)", 0.2),
    Statistic("contrast (lower)", "contrast (higher)", 0.35),
    Statistic("colour (another hue)", "colour (another hue)", 0.08),
    Statistic("colour (another hue)", "colour (another hue)", 0.06),
    Statistic("colour (greyer)", "colour (more vivid)", 0.7),
    Statistic("sharpness (blurred)", "sharpness (sharper or noisier)", 0.35),
)
"""In the order of the columns, which is part of stored files. Most are natural logarithms."""


def statistics(stacks: Sequence[Stack]) -> Floats:
    """A row for each prepared image: all 0 unless it is a picture of 8-bit levels."""
    parts = []
    for shape, run in itertools.groupby(stacks, lambda stack: stack.pixels.shape[1:]):
        alike = list(run)
        if len(shape) != 3 or alike[0].pixels.dtype != np.uint8:
            parts.append(np.zeros((sum(map(len, alike)), len(STATISTICS))))
            continue
        height, width, _ = shape
        grid = _sample(alike, *(slice(0, n, -(-n // _SIDE)) for n in (height, width)))
        starts = (max(0, (n - _SIDE) // 2) for n in (height, width))
        centre = _sample(alike, *(slice(start, start + _SIDE) for start in starts))
        size = np.full(grid.shape[1], np.log(height * width))
        parts.append(np.array([size, _level_step(grid[0]), *_tones(grid), _sharpness(centre)]).T)
    return np.ascontiguousarray(np.concatenate(parts))


def _sample(stacks: Sequence[Stack], rows: slice, columns: slice) -> Array:
    """The first, middle and last layers × images × rows × columns, with NaN where masked."""
    layers = stacks[0].layers
    chosen = [0] if layers == 1 else [0, layers // 2, layers - 1]
    pixels = np.concatenate([stack.pixels[:, rows, columns] for stack in stacks])
    planes = np.array([pixels[..., layer] for layer in chosen], np.float32)
    start = 0
    for stack in stacks:
        if stack.valid is not None:
            planes[:, start : start + len(stack)][:, ~stack.valid[:, rows, columns]] = np.nan
        start += len(stack)
    return planes


def _level_step(planes: Array) -> Floats:
    """Of the typical step between the levels in use: 0, unless the image has few bits."""
    levels = np.fmin(planes, 256).astype(np.intp) + 257 * np.arange(len(planes))[:, None, None]
    counts = np.bincount(levels.ravel(), minlength=257 * len(planes)).reshape(-1, 257)[:, :256]
    # The middle half of the pixels, since a histogram's tails have gaps at any depth.
    below = counts.cumsum(axis=1)
    middle = (4 * below >= below[:, -1:]) & (4 * (below - counts) <= 3 * below[:, -1:])
    return np.log(middle.sum(axis=1) / np.maximum((middle & (counts > 0)).sum(axis=1), 1))


def _tones(planes: Array) -> list[Floats]:
    """Brightness, contrast, two axes of hue, and vividness."""
    gray = _gray(planes)
    mean = _mean(gray)
    contrast = np.log(_mean(np.square(gray - mean[:, None, None].astype(np.float32))) + 4) / 2
    if len(planes) == 1:
        return [np.log(mean + 16), contrast, *np.zeros((3, len(mean)))]
    first, middle, last = np.log(_mean(planes) + 16)
    vividness = np.log(_mean(np.abs(planes[0] - planes[1]) + np.abs(planes[0] - planes[2])) + 1)
    return [np.log(mean + 16), contrast, first - last, middle - (first + last) / 2, vividness]


def _sharpness(planes: Array) -> Floats:
    """The energy of the finest detail, relative to that of detail three times as coarse."""
    gray, fine, coarse = _gray(planes), np.ones(1), np.ones(1)
    for lines in gray, gray.mT:
        steps = lines[..., 1:] - lines[..., :-1]
        fine = fine + _mean(np.square(steps[..., 1:] - steps[..., :-1]))
        coarse = coarse + _mean(np.square(lines[..., 3:] - lines[..., :-3]))
    return np.log(fine / coarse)


def _gray(planes: Array) -> Array:
    return planes[0] if len(planes) == 1 else (planes[0] + planes[1] + planes[2]) / 3


def _mean(planes: Array) -> Floats:
    """Of each plane's values that are not NaN; 0 if it has none."""
    totals = np.add.reduce(planes, (-2, -1)).astype(float)
    if not math.isnan(totals.sum()):
        return totals / max(1, planes.shape[-2] * planes.shape[-1])
    counts = np.isfinite(planes).sum(axis=(-2, -1))
    return np.nansum(planes, axis=(-2, -1)).astype(float) / np.maximum(counts, 1)
