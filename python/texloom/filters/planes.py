"""Fast operations on planes of floats, of which filter banks are built.

Each takes an array whose last two axes are height and width, gives float32, mirrors the planes at
their borders (``c b a | a b c``) and releases the GIL. A value depends only on those within the
operation's reach, bit for bit, so tiles that overlap by that much join exactly.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texloom import _core
from texloom._utils.arrays import Array, Mask

Planes = NDArray[np.float32]


def separable(planes: Array, down: Sequence[float], across: Sequence[float]) -> Planes:
    """Correlate with the taps `down` along columns, then `across` along rows; both odd in number.

    Parameters
    ----------
    planes : ndarray of shape (..., height, width)
        The planes.
    down : sequence of float
        The taps along columns and along rows.
    across : sequence of float
        The taps along columns and along rows.

    Returns
    -------
    ndarray of float32
        Of the same shape.

    Examples
    --------
    >>> separable(np.array([[0, 1, 4]]), [1], [-1, 0, 1]).tolist()
    [[1.0, 4.0, 3.0]]
    """
    return _core.separable(_stacked(planes), down, across).reshape(planes.shape)


def gaussian(planes: Array, sigma: float, order: tuple[int, int] = (0, 0)) -> Planes:
    """Smooth by a Gaussian, or take its derivative of `order` (down, across), each up to 2.

    Its reach is `reach(sigma)`.

    Parameters
    ----------
    planes : ndarray of shape (..., height, width)
        The planes.
    sigma : float
        The deviation, in pixels.
    order : (int, int), default [0, 0]
        How often to differentiate down and across.

    Returns
    -------
    ndarray of float32
        Of the same shape.

    Examples
    --------
    >>> round(float(texloom.filters.gaussian(np.arange(9)[None], 1, order=(0, 1))[0, 4]), 3)
    1.0
    """
    return separable(planes, gaussian_taps(sigma, order[0]), gaussian_taps(sigma, order[1]))


def reach(sigma: float) -> int:
    """The radius at which a Gaussian is cut: three deviations."""
    return math.ceil(3 * sigma)


@functools.cache
def gaussian_taps(sigma: float, order: int = 0) -> tuple[float, ...]:
    """Taps that give the derivative of `order`, exactly so for a polynomial of that degree."""
    x = np.arange(-reach(sigma), reach(sigma) + 1)
    bell = np.exp(-0.5 * (x / sigma) ** 2)
    taps = bell * (1, x, x**2 - bell @ x**2 / bell.sum())[order]
    return tuple((taps * math.factorial(order) / (taps @ x**order)).tolist())


def halve(planes: Array) -> Planes:
    """The next level of a pyramid: half the height and width, rounded up.

    A value lies at the centre of its 2 × 2 square, and is the mean by ``[1 5 10 10 5 1] / 32``
    each way. So it reaches 2 pixels past its square, and one of level n reaches 2ⁿ⁺¹ − 2.

    Parameters
    ----------
    planes : ndarray of shape (..., height, width)
        The planes.

    Returns
    -------
    ndarray of float32
        The smaller planes.

    Examples
    --------
    >>> texloom.filters.halve(np.zeros((3, 8, 5))).shape
    (3, 4, 3)
    """
    halved = _core.halve(_stacked(planes))
    return halved.reshape(planes.shape[:-2] + halved.shape[1:])


def pyramid(planes: Array, levels: int) -> list[Planes]:
    """The planes and their halvings, `levels` in all.

    Parameters
    ----------
    planes : ndarray of shape (..., height, width)
        The planes.
    levels : int
        How many to give, the planes themselves included.

    Returns
    -------
    list of ndarray
        The largest first.

    Examples
    --------
    >>> [level.shape for level in texloom.filters.pyramid(np.zeros((8, 8)), 3)]
    [(8, 8), (4, 4), (2, 2)]
    """
    found = [np.asarray(planes, np.float32)]
    while len(found) < levels:
        found.append(halve(found[-1]))
    return found


def enlarge(planes: Array, step: int, shape: tuple[int, int]) -> Planes:
    """Enlarge bilinearly by a whole `step`, and crop to `shape`. It reaches one coarse value.

    Parameters
    ----------
    planes : ndarray of shape (..., height, width)
        The planes.
    step : int
        The factor.
    shape : (int, int)
        The height and width of the result.

    Returns
    -------
    ndarray of float32
        The larger planes.

    Examples
    --------
    >>> enlarge(np.array([[0, 4]]), 2, (1, 4)).tolist()
    [[0.0, 1.0, 3.0, 4.0]]
    """
    if step == 1:
        return np.asarray(planes, np.float32)
    return _core.enlarge(_stacked(planes), step, shape).reshape(planes.shape[:-2] + shape)


def project(weights: ArrayLike, planes: Array) -> Planes:
    """A linear layer at every pixel: `weights` is outputs × planes.

    Unlike a BLAS, it gives a pixel the same bits wherever that lies. It commutes with `enlarge`,
    so apply it to coarse planes and enlarge its outputs.

    Parameters
    ----------
    weights : array of shape (outputs, planes)
        Each output's weight on each plane.
    planes : ndarray of shape (planes, height, width)
        The planes.

    Returns
    -------
    ndarray of shape (outputs, height, width)
        The weighted sums.

    Examples
    --------
    >>> texloom.filters.project([[1, 2]], np.ones((2, 1, 2))).tolist()
    [[[3.0, 3.0]]]
    """
    return _core.project(np.ascontiguousarray(weights, np.float32), _stacked(planes))


def fill(planes: Array, valid: Mask | None, levels: int = 3) -> Planes:
    """Replace the pixels that are not `valid` by a mean of the nearest that are.

    Filters then find no edge at a mask's border. It reaches ``4 * 2**levels`` pixels and fills at
    least ``2**levels``; what lies too far from any valid pixel becomes 0.

    Parameters
    ----------
    planes : ndarray of shape (..., height, width)
        The planes.
    valid : ndarray of bool, or None
        Height × width. With `None`, every pixel is valid.
    levels : int, default 3
        The depth of the pyramid that spreads the values.

    Returns
    -------
    ndarray of float32
        Of the same shape.

    Examples
    --------
    >>> planes = np.array([[5, 5, 0, 5]])
    >>> texloom.filters.fill(planes, planes > 0).round().tolist()
    [[5.0, 5.0, 5.0, 5.0]]
    """
    if valid is None:
        return np.asarray(planes, np.float32)
    known = _stacked(np.where(valid, planes, 0))
    sums, *coarser = pyramid(np.concatenate([known, valid[None]], dtype=np.float32), levels + 1)
    # Each level takes a little of the one above, which decides only where it has nothing itself.
    total = coarser.pop()
    for level in [*reversed(coarser), sums]:
        total = level + enlarge(total, 2, level.shape[1:]) / 16
    means = total[:-1] / np.maximum(total[-1], np.finfo(np.float32).tiny)
    return np.where(valid, known, means).reshape(planes.shape)


def _stacked(planes: Array) -> Planes:
    return np.ascontiguousarray(planes, np.float32).reshape(-1, *planes.shape[-2:])
