"""Fill values that no tag declares."""

import functools
import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from texloom._utils.arrays import Array, Floats, Mask
from texloom.errors import DataWarning
from texloom.images.values import in_any_band

LEAST_FLOAT = -3.4e38
"""Stands for the least value of any type of float, however a program rounded it."""

CANDIDATES = (-9999.0, -32768.0, LEAST_FLOAT)

_LEAST_GAP = 0.1
"""Between a fill and the least other value, as a share of the other values' spread."""


def where(pixels: Array, value: float) -> Mask:
    if pixels.dtype.kind != "f":
        return np.asarray(pixels == value)
    least = float(np.finfo(pixels.dtype).min)
    if value <= LEAST_FLOAT:
        return np.asarray((pixels <= max(least, LEAST_FLOAT)) & np.isfinite(pixels))
    return np.asarray(pixels == value) if least <= value <= -least else np.zeros(pixels.shape, bool)


def stated(pixels: Array, value: float, is_color: bool) -> Mask:
    """Where a user's nodata value is. As with a tag, a colour may have 0 or 255 in one band."""
    is_value = where(pixels, value)
    return ~in_any_band(~is_value)[..., None] if is_color and pixels.dtype.kind == "u" else is_value


def stated_values(settings: Iterable[object]) -> tuple[float, ...]:
    """The numbers among some descriptors' `nodata` parameters."""
    return tuple({float(one): None for one in settings if isinstance(one, int | float)})


def found(pixels: Array, fills: Sequence[float]) -> dict[float, Mask]:
    """Where each of these candidates is, if it is anywhere."""
    if pixels.dtype.kind not in "if" or not fills:
        return {}
    if float(np.fmin.reduce(pixels, axis=None)) > max(fills):
        return {}
    masks = ((value, where(pixels, value)) for value in fills)
    return {value: mask for value, mask in masks if mask.any()}


def in_image(image: Array) -> dict[float, Mask]:
    """Where each fill is, in height × width × bands, judged by this image alone."""
    data = np.atleast_3d(np.asarray(image))
    if not (masks := found(data, CANDIDATES)):
        return {}
    declared = np.ma.getmaskarray(image).reshape(data.shape) | ~np.isfinite(data)
    masks = {value: mask & ~declared for value, mask in masks.items()}
    missing = functools.reduce(np.logical_or, masks.values(), declared)
    far = Evidence.of(data[None], missing[None], {v: p[None] for v, p in masks.items()}).fills()
    return {value: mask for value, mask in masks.items() if value in far and mask.any()}


def far_below(low: Floats | float, high: Floats | float, value: float) -> Mask:
    gap = np.subtract(low, value)
    return np.asarray((np.asarray(low) >= 0) | (gap > _LEAST_GAP * np.subtract(high, low)))


def warn(fills: Iterable[float]) -> None:
    for value in fills:
        name = "the least float" if value == LEAST_FLOAT else f"{value:g}"
        warnings.warn(
            f"{name} lies far outside the other values, and is left out as a fill; "
            "if it is data, give --nodata none",
            DataWarning,
            stacklevel=2,
        )


class Evidence(NamedTuple):
    """For each band, as it is stored: where the candidates are, and where its other values lie."""

    occurs: Mask
    """Candidates × bands."""
    low: Floats
    high: Floats

    @classmethod
    def of(cls, pixels: Array, missing: Mask | None, masks: dict[float, Mask]) -> Self:
        """`missing` includes the `masks` of the candidates."""
        bands = pixels.shape[-1]
        occurs = np.zeros((len(CANDIDATES), bands), bool)
        for value, mask in masks.items():
            occurs[CANDIDATES.index(value)] = mask.any(axis=(0, 1, 2))
        low, high = np.full(bands, np.inf), np.full(bands, -np.inf)
        for band in range(bands):
            own = (
                pixels[..., band].ravel()
                if missing is None
                else pixels[..., band][~missing[..., band]]
            )
            if own.size:
                # Not the greatest, which may be a hot pixel.
                some = own[:: 1 + own.size // 1000].astype(float)
                low[band], high[band] = own.min(), np.quantile(some, 0.99)
        return cls(occurs, low, high)

    def joined(self, other: Self) -> Self:
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return type(self)(self.occurs | other.occurs, low, high)

    def fills(self) -> tuple[float, ...]:
        """The candidates that lie far below each band that has them, or else below every band."""
        with np.errstate(invalid="ignore", over="ignore"):
            far = [far_below(self.low, self.high, value) for value in CANDIDATES]
        return tuple(
            value
            for value, is_far, occurs in zip(CANDIDATES, far, self.occurs, strict=True)
            if value == LEAST_FLOAT or (is_far[occurs] if occurs.any() else is_far).all()
        )
