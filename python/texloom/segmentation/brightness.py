"""Bringing an image that is lit differently back to the brightness of the training images.

Stretching every image would lose brightness as a cue. An image is changed only if its values are
unlike the training images' as they stand, and one gain or one offset makes them alike.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom.features.raster_fit import blank, naming
from texloom.filters.base import FilterBank
from texloom.filters.planes import gaussian
from texloom.images.boxes import tiles_of
from texloom.images.file_info import info_of, like
from texloom.images.raster import Raster
from texloom.images.stack import Stack
from texloom.images.values import depth_of

_BLOCK = 8
_PIECE, _PIECES = 128, 36
_MOST_BLOCKS = 2048
_BINS = 256, 48

_GAINS = 2 ** (np.arange(-42, 43) / 32)
_OFFSETS = np.arange(-64, 65) / 64
"""As shares of the largest that is tried."""

_RARE = 0.02
"""The share of the training images' own blocks that count as unlike them."""

_LEAST_UNLIKE, _MUST_FALL_TO = 0.12, 0.35
"""An image is changed if this share of it is unlike, and only this part of that share remains."""


class Exposure(NamedTuple):
    """What an image's values are multiplied by, and what is then added to them."""

    gain: float = 1.0
    offset: float = 0.0

    def apply(self, pixels: Array) -> Array:
        """In the pixels' own type."""
        if self == UNCHANGED:
            return pixels
        values = np.asarray(pixels).astype(np.result_type(pixels.dtype, np.float32))
        # The change is meant for physical values, and these are as the file stores them.
        scales, zeros = np.transpose(info_of(pixels).scaling or [(1, 0)])[:, : pixels.shape[-1]]
        offsets = np.resize((self.offset + (self.gain - 1) * zeros) / scales, pixels.shape[-1])
        with np.errstate(over="ignore"):
            values = values * self.gain + offsets.astype(values.dtype)
        if pixels.dtype.kind in "iu":
            limits = np.iinfo(pixels.dtype)
            values = np.rint(values).clip(limits.min, limits.max)
        changed = values.astype(pixels.dtype)
        if info_of(pixels).alpha == "mask":
            changed[..., -1] = pixels[..., -1]
        if np.ma.is_masked(pixels):
            changed = np.ma.MaskedArray(changed, np.ma.getmask(pixels))
        return like(changed, pixels)

    def of_blocks(self, blocks: Floats) -> Floats:
        return blocks * self.gain + [self.offset, 0]


UNCHANGED = Exposure()


def measured_bands(pixels: Array, bank: FilterBank) -> Array:
    """The values of the bands that a bank uses, first, as floats; NaN where it sees no data."""
    chosen = bank.calibration_.choose(Stack.of(pixels))
    planes = np.moveaxis(chosen.pixels[0], -1, 0).astype(np.float32, order="C")
    if chosen.valid is not None:
        planes[:, ~chosen.valid[0]] = np.nan
    return planes


def blocks_of(raster: Raster, bank: FilterBank) -> Floats:
    """The mean and the roughness of small squares from all over a raster, a row each.

    There are none if its bands plainly have different units, which one gain would not suit.
    """
    pieces, found, tops = tiles_of(raster.shape, _PIECE), [], []
    chosen = np.sort(np.random.default_rng(0).permutation(len(pieces))[:_PIECES])
    for piece in (pieces[index] for index in chosen):
        down, across = (side // _BLOCK for side in piece.shape)
        with naming(raster):
            planes = measured_bands(raster.read(piece), bank)[:, : down * _BLOCK, : across * _BLOCK]
        squares = planes.mean(axis=0).reshape(down, _BLOCK, across, _BLOCK).swapaxes(1, 2)
        squares = squares.reshape(-1, _BLOCK**2)
        squares = squares[np.isfinite(squares).all(axis=1)]
        if len(squares):
            tops.append(np.fmax.reduce(np.abs(planes), axis=(1, 2)))
            steps = np.abs(squares[:, _BLOCK + 1 :] - squares[:, : -_BLOCK - 1])
            found.append(np.column_stack([squares.mean(axis=1), steps.mean(axis=1)]))
    if not found or raster.dtype.kind == "b":
        return np.empty((0, 2))
    top = np.max(tops, axis=0)
    if raster.dtype != np.uint8 and top.max() > 20 * top.min():
        return np.empty((0, 2))
    return _thinned(np.concatenate(found).astype(np.float64), _MOST_BLOCKS)


@dataclasses.dataclass(frozen=True, eq=False)
class Lighting:
    """The blocks of the training images, as `blocks_of` gives them."""

    blocks: Floats
    depth: str
    """Of the values that they were taken from."""

    @classmethod
    def of(cls, images: Sequence[Floats], first: Raster) -> Self:
        blocks = _thinned(np.concatenate([np.empty((0, 2)), *images]), 2 * _MOST_BLOCKS)
        return cls(blocks, depth_of(blank(first, 1, 1)))

    def suits(self, raster: Raster) -> bool:
        return depth_of(blank(raster, 1, 1)) == self.depth

    def match(self, blocks: Floats) -> Exposure:
        """The change, if any, that an image with these blocks needs."""
        if min(len(blocks), len(self.blocks)) < 32 or not self.blocks[:, 0].std():
            return UNCHANGED
        blocks = _thinned(blocks, 512)
        unlike = np.mean(self._density(*blocks.T) < self._rare)
        if unlike < _LEAST_UNLIKE:
            return UNCHANGED
        means = self.blocks[:, 0]
        offsets = _OFFSETS * max(4 * means.std(), 0.75 * abs(means.mean()))
        gains = np.concatenate([_GAINS, np.ones_like(offsets)])[:, None]
        offsets = np.concatenate([0 * _GAINS, offsets])[:, None]
        densities = self._density(blocks[:, 0] * gains + offsets, blocks[:, 1] * gains)
        remaining = np.mean(densities < self._rare, axis=1)
        if remaining.min() > _MUST_FALL_TO * unlike:
            return UNCHANGED
        # Of the changes that explain about as much, the likeliest; a smaller one breaks a tie.
        likelihood = np.log(densities + self._rare / 4).mean(axis=1) + np.log(gains[:, 0])
        likelihood -= np.abs(np.concatenate([np.log(_GAINS), _OFFSETS]))
        best = np.argmax(np.where(remaining < remaining.min() + 0.03, likelihood, -np.inf))
        return Exposure(float(gains[best, 0]), float(offsets[best, 0]))

    def _density(self, means: Floats, roughness: Floats) -> Array:
        return self._histogram[self._bins(means, roughness)]

    def _bins(self, means: Floats, roughness: Floats) -> tuple[Array, Array]:
        """A bin is half as wide as the differences that are taken to be chance."""
        own, rough = self.blocks.T
        low, high = np.quantile(own, [0.001, 0.999])
        width = max(own.std() / 12, (high - low) / (_BINS[0] - 32), np.median(rough) / 12)
        floor = own.std() / 50
        steps = np.log((roughness + floor) / (np.median(rough) + floor)) / 0.15
        indices = (means - (low + high) / 2) / width, steps
        first, second = (
            (index + size / 2).clip(0, size - 1).astype(np.intp)
            for index, size in zip(indices, _BINS, strict=True)
        )
        return first, second

    @functools.cached_property
    def _histogram(self) -> Array:
        counts = np.zeros(_BINS, np.float32)
        np.add.at(counts, self._bins(*self.blocks.T), 1 / len(self.blocks))
        return gaussian(counts, 1.5)

    @functools.cached_property
    def _rare(self) -> float:
        return float(np.quantile(self._density(*self.blocks.T), _RARE))


def _thinned(rows: Floats, most: int) -> Floats:
    return rows[np.linspace(0, len(rows), min(most, len(rows)), endpoint=False).astype(np.intp)]
