"""From values of any type to 256 levels. Large images are walked in pieces, to bound memory."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np

from texloom._utils.arrays import Array, Floats, Levels, Mask

Depth = Literal["8-bit", "16-bit", "integer", "float"]

_PIECE = 1 << 20
_TAIL = 0.001
_FEW_BANDS = 8

WHITE_POINTS: dict[Depth, tuple[int, ...]] = {
    "8-bit": (255,),
    "16-bit": (65535, 255),
    "integer": (255, 65535),
    "float": (1, 255, 65535),
}
"""What level 255 can become when an 8-bit picture is stored at each depth, the likeliest first."""


def depth_of(values: Array) -> Depth:
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind in "bu" and size <= 2:
        return "8-bit" if size == 1 else "16-bit"
    return "float" if kind == "f" else "integer"


def measured(pixels: Array, valid: Mask | None) -> Iterator[Floats]:
    """The values of a stack's valid pixels, in flat pieces."""
    for rows in row_pieces(pixels):
        piece = pixels[:, rows] if valid is None else pixels[:, rows][valid[:, rows]]
        yield piece.astype(np.float64).ravel()


def possible_white_points(pixels: Array, valid: Mask | None) -> tuple[int, ...]:
    """Those of the depth's `WHITE_POINTS` for which every valid value is k × white / 255."""
    depth = depth_of(pixels)
    white_points = WHITE_POINTS[depth]
    if depth == "8-bit":
        return white_points

    def on_grid(values: Floats, white: int) -> bool:
        levels = np.rint(values * (255 / white)).clip(0, 255)
        if pixels.dtype == np.float16:
            return bool(((levels * (white / 255)).astype(np.float16) == values).all())
        # The slack is relative, or any small values would pass for level 0.
        return bool((np.abs(values * (255 / white) - levels) <= 2e-6 * levels).all())

    # Most deep data shows itself in one row.
    row = slice(pixels.shape[1] // 2, pixels.shape[1] // 2 + 1)
    first = measured(pixels[:, row], None if valid is None else valid[:, row])
    for values in itertools.chain(first, measured(pixels, valid)):
        with np.errstate(over="ignore"):
            white_points = tuple(white for white in white_points if on_grid(values, white))
        if not white_points:
            break
    return white_points


def plain_white(depth: Depth, possible: tuple[int, ...]) -> int | None:
    """The value for level 255, if one image alone can tell."""
    # 16-bit values under 256 could as well be a dark picture as an 8-bit one.
    return None if not possible or (depth == "16-bit" and possible[0] == 255) else possible[0]


def are_whole_and_deep(pixels: Array, valid: Mask | None) -> bool:
    """Whether these could be another depth's values, merely stored in a different type."""
    if depth_of(pixels) == "8-bit":
        return False
    return all((piece == np.rint(piece)).all() for piece in measured(pixels, valid))


def robust_range(pieces: Iterable[Floats], count: int) -> tuple[float, float]:
    """The 0.1st and 99.9th percentiles of `count` values, or their extremes if those meet.

    Exact, and in one pass that keeps only the two tails.
    """
    position = _TAIL * (count - 1)
    kept = min(count, math.floor(position) + 2)
    # The second tail holds negated values, so that both keep their smallest.
    tails, cutoffs = [[np.empty(0)], [np.empty(0)]], [np.inf, np.inf]
    sizes = [0, 0]
    for values in pieces:
        for side, signed in enumerate((values, -values)):
            tails[side].append(signed[signed < cutoffs[side]])
            sizes[side] += tails[side][-1].size
            if sizes[side] > 2 * kept:
                smallest = np.partition(np.concatenate(tails[side]), kept - 1)[:kept]
                tails[side], sizes[side], cutoffs[side] = [smallest], kept, smallest[-1]
    lows, highs = (np.sort(np.concatenate(tail))[:kept] for tail in tails)
    low, high = (np.interp(position, np.arange(kept), tail) for tail in (lows, -highs))
    if low >= high:
        low, high = lows[0], -highs[0]
    return float(low), float(high if high > low else low + max(1, abs(low)))


def quantise(
    pixels: Array, valid: Mask | None, low: Floats | float, high: Floats | float
) -> tuple[Levels, Mask]:
    """Spread low..high over the levels. Also says which images lie mostly outside it."""
    levels = np.empty(pixels.shape, np.uint8)
    outside = np.zeros(len(pixels), np.int64)
    for rows in row_pieces(pixels):
        piece = pixels[:, rows].astype(np.float64)
        if valid is not None:
            piece[~valid[:, rows]] = low
        piece -= low
        with np.errstate(over="ignore"):
            piece *= 255 / (high - low)
        np.rint(piece, out=piece)
        levels[:, rows] = inside = piece.clip(0, 255)
        outside += (inside != piece).reshape(len(pixels), -1).sum(axis=1)
    total = pixels[0].size if valid is None else valid.sum(axis=(1, 2)) * pixels.shape[3]
    return levels, 2 * outside > total


def flattened(pixels: Array, levels: Levels, valid: Mask | None) -> Mask:
    """Which images have a band whose different values have all become one level."""

    def varies(stack: Array, image: int, band: int) -> bool:
        plane = stack[image, ..., band]
        plane = plane if valid is None else plane[valid[image]]
        return bool(plane.size and plane.min() != plane.max())

    found = np.zeros(len(pixels), bool)
    # The first row nearly always settles it.
    differs = levels[:, 0] != levels[:, 0, :1]
    if valid is not None:
        differs &= (valid[:, 0] & valid[:, 0, :1])[..., None]
    for image, band in np.argwhere(~differs.any(axis=1)).tolist():
        found[image] |= not varies(levels, image, band) and varies(pixels, image, band)
    return found


def in_any_band(flags: Mask) -> Mask:
    """``flags.any(axis=-1)``, which NumPy does twenty times more slowly over a few bands."""
    if flags.shape[-1] > _FEW_BANDS:
        return np.asarray(flags.any(axis=-1))
    return functools.reduce(np.logical_or, np.moveaxis(flags, -1, 0))


def blanked(levels: Levels, valid: Mask) -> Levels:
    """A copy in which the pixels that are left out hold 0."""
    result = np.empty(levels.shape, np.uint8)
    if levels.shape[-1] > _FEW_BANDS:
        return np.multiply(levels, valid[..., None], out=result)
    for band in range(levels.shape[-1]):
        np.multiply(levels[..., band], valid.view(np.uint8), out=result[..., band])
    return result


def row_pieces(pixels: Array) -> Iterator[slice]:
    """A stack's rows, about a million values at a time."""
    rows = max(1, _PIECE // pixels[:, 0].size)
    return (slice(top, top + rows) for top in range(0, pixels.shape[1], rows))
