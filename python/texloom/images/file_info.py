"""What a file says about its bands, carried with its pixels until a calibration has used it.

It rides in the array's dtype, so it survives slicing, masking, turning and pickling. Code that
computes a new array from raw pixels passes it on with `like`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from texloom._utils.arrays import Array

Alpha = Literal["mask", "data", "opaque"]

_KEY = "texloom"


@dataclass(frozen=True)
class FileInfo:
    """The defaults describe an ordinary picture, and any array."""

    names: tuple[str, ...] | None = None
    """Of the channels."""
    color: bool | None = None
    """Whether the first three bands are red, green and blue. `None`: if there are just three."""
    alpha: Alpha | None = None
    """What a last band that is tagged as alpha seems to hold, judged by this file alone.

    "mask": transparency, and that band is masked where it is 0. "opaque": it was at its greatest
    everywhere, and is not in the array. A calibration decides for the whole set.
    """
    scaling: tuple[tuple[float, float], ...] | None = None
    """Each band's scale and offset, which have not been applied."""
    turned: bool = False
    """Whether an orientation tag was applied."""
    palette: bytes | None = None
    """Red, green and blue for each number, in a label image that was read as it is stored."""


PLAIN = FileInfo()


def info_of(pixels: Array) -> FileInfo:
    metadata = pixels.dtype.metadata
    return PLAIN if metadata is None else metadata.get(_KEY, PLAIN)


def tagged_type(dtype: np.dtype[Any], info: FileInfo) -> np.dtype[Any]:
    return np.dtype(dtype.str) if info == PLAIN else np.dtype(dtype.str, metadata={_KEY: info})


def tagged(pixels: Array, info: FileInfo) -> Array:
    """A view that carries `info`."""
    if info is PLAIN and pixels.dtype.metadata is None:
        return pixels
    data = np.asarray(pixels).view(tagged_type(pixels.dtype, info))
    return np.ma.MaskedArray(data, np.ma.getmask(pixels)) if np.ma.isMaskedArray(pixels) else data


def noted(pixels: Array, **changes: Any) -> Array:
    return tagged(pixels, replace(info_of(pixels), **changes))


def like(pixels: Array, original: Array) -> Array:
    """Pixels that were computed from `original`, with the same bands."""
    return tagged(pixels, info_of(original))


def plain(pixels: Array) -> Array:
    """An ordinary array, by the file's own evidence: alpha is a mask, and scales are applied."""
    info = info_of(pixels)
    if info is PLAIN:
        return pixels
    pixels = tagged(pixels, PLAIN)
    if info.alpha == "mask":
        pixels = without_alpha(pixels)
    if info.scaling:
        pixels = scaled(np.ma.atleast_3d(pixels) if pixels.ndim == 2 else pixels, info.scaling)
        pixels = pixels if np.ma.is_masked(pixels) else np.asarray(pixels)
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def scaled(pixels: Array, scaling: Any) -> Array:
    kind = np.result_type(pixels.dtype, np.float32)
    scales, offsets = np.array(scaling, kind).T[:, : pixels.shape[-1]]
    with np.errstate(over="ignore", invalid="ignore"):
        return pixels * scales + offsets


def without_alpha(pixels: Array) -> Array:
    """Drop the last band, and mask the others where it is 0."""
    data = np.asarray(pixels)
    missing = data[..., -1:] == 0
    if np.ma.is_masked(pixels):
        missing = missing | np.ma.getmaskarray(pixels)[..., :-1]
    data = data[..., :-1]
    if not missing.any():
        return data
    return np.ma.MaskedArray(data, np.broadcast_to(missing, data.shape).copy())


def judge_alpha(band: Array) -> Alpha:
    """Transparency is mostly all or nothing, or has a few steps. A measurement is neither."""
    band = np.ascontiguousarray(band)
    low, high = band.min(), band.max()
    if low == high:
        return "opaque" if band.dtype.kind == "u" and low == np.iinfo(band.dtype).max else "mask"
    if high in (1, 255, 65535) and 2 * np.count_nonzero(band == high) >= np.count_nonzero(band):
        return "mask"
    sample = band.ravel()[:: 1 + band.size // 100_000]
    return "mask" if high in (1, 255, 65535) and len(np.unique(sample)) <= 4 else "data"


def with_alpha(pixels: Array, alpha: Alpha | None = None) -> Array:
    """Record what the last band, which the file tags as alpha, seems to hold."""
    data = np.asarray(pixels)
    alpha = alpha or judge_alpha(data[..., -1])
    if alpha == "opaque":
        pixels = pixels[..., :-1]
    elif alpha == "mask" and not data[..., -1].all():
        missing = np.ma.getmaskarray(pixels).copy()
        missing[..., -1] |= data[..., -1] == 0
        pixels = np.ma.MaskedArray(data, missing)
    return noted(pixels, alpha=alpha)


def usable_names(given: Sequence[str | None], count: int) -> tuple[str, ...] | None:
    """A distinct name for each of several bands, if any has one."""
    names = [" ".join((name or "").split())[:64] for name in given]
    if count < 2 or len(names) != count or not any(names):
        return None
    return tuple(
        name if name and names.count(name) == 1 else f"{name or 'channel'}{band}"
        for band, name in enumerate(names)
    )
