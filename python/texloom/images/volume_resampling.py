"""Resampling a region as IBSI prescribes, at the cost of the region and not of the whole scan."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from texloom import _core
from texloom._utils.arrays import Array, Floats, Mask
from texloom.errors import ImageError
from texloom.images.volume import Interpolation, Slices

_ORDERS = {"linear": 1, "cubic": 3}
_MARGINS = {"linear": 2, "cubic": 20}
"""The voxels read round a region. A cubic spline's reach falls by 3.7 times with each."""


class _Axis(NamedTuple):
    """The new samples that can fall in a region, counted in the old voxels that are read."""

    read: slice
    first: float
    step: float
    samples: int


def resampled(
    values: Array,
    box: Slices,
    inside: Mask,
    steps: Sequence[float],
    interpolation: Interpolation,
) -> tuple[Floats, Mask]:
    """A region's values and mask on a new grid, whose centre is that of the old one.

    Parameters
    ----------
    values
        The whole scan: slices × rows × columns × channels. NaN and masked values have no say.
    box, inside
        The region's place in it, and its mask there.
    steps
        The new spacing over the old, along each axis.
    """
    margin = _MARGINS[interpolation]
    axes = [_axis(*given, margin) for given in zip(values.shape, box, steps, strict=False)]
    shape = tuple(axis.samples for axis in axes)
    if math.prod(shape) > _core.MAX_REGION_VOXELS:
        raise ImageError(
            f"at this spacing the region's box has {math.prod(shape):,} voxels, "
            f"and the limit is {_core.MAX_REGION_VOXELS:,}; give a greater spacing"
        )

    def sample(old: Floats, order: int) -> Floats:
        scale, offset = [axis.step for axis in axes], [axis.first for axis in axes]
        new = ndimage.affine_transform(old, scale, offset, shape, order=order, mode="nearest")
        return np.asarray(new)

    near = np.ma.filled(values[tuple(axis.read for axis in axes)].astype(np.float64), np.nan)
    missing = ~np.isfinite(near).all(axis=3)
    share = np.zeros(missing.shape)
    share[tuple(_within(part, axis.read) for part, axis in zip(box, axes, strict=True))] = inside
    if missing.any() and not missing.all():
        share[missing] = 0
        nearest = ndimage.distance_transform_edt(
            missing, return_distances=False, return_indices=True
        )
        near = near[tuple(nearest)]
    channels = []
    for old in np.moveaxis(near, 3, 0):
        new = sample(old, _ORDERS[interpolation])
        if np.array_equal(old, np.rint(old)):
            # The first rounding keeps an exact half from going the way of its last bit.
            new = np.rint(new.round(6))
        elif old.min() == old.max():
            new[:] = old.min()
        channels.append(new)
    return np.stack(channels, axis=3), sample(share, 1).round(6) >= 0.5


def _axis(length: int, part: slice, step: float, margin: int) -> _Axis:
    # Spacings are stored in single precision, which must not add a sample.
    samples = max(1, math.ceil(length / step * (1 - 1e-6)))
    origin = ((length - 1) - step * (samples - 1)) / 2
    first = min(max(0, math.floor((part.start - 1 - origin) / step)), samples - 1)
    last = max(first, min(samples - 1, math.ceil((part.stop - origin) / step)))
    read = slice(max(0, part.start - margin), min(length, part.stop + margin))
    return _Axis(read, origin + first * step - read.start, step, last + 1 - first)


def _within(part: slice, outer: slice) -> slice:
    return slice(part.start - outer.start, part.stop - outer.start)
