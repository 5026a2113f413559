"""What a data set does to an image before any descriptor sees it: mask, resize, cut."""

from collections.abc import Sequence

import numpy as np
import PIL.Image

from texloom._utils.arrays import Array, Mask
from texloom.base import hashing
from texloom.errors import ImageError
from texloom.images import fills, values
from texloom.images.bands import Bands
from texloom.images.decoded import check_size
from texloom.images.file_info import info_of, like, plain

Size = int | tuple[int, int]
"""The shorter side, or the width and height."""

MAX_ENLARGED_PIXELS = 8192**2


def left_out(pixels: Array) -> Mask:
    """Height × width: the pixels that are masked or NaN in any band that holds values."""
    missing = _missing(pixels)
    if (empty := _empty_bands(missing)).any() and not empty.all():
        missing = missing[..., ~empty]
    return values.in_any_band(missing)


def _missing(pixels: Array) -> Mask:
    """Height × width × bands."""
    missing = np.ma.getmaskarray(pixels)
    if pixels.dtype.kind == "f":
        missing = missing | ~np.isfinite(np.ma.getdata(pixels))
    return np.atleast_3d(missing)


def _empty_bands(missing: Mask) -> Mask:
    # One pixel rules out most bands.
    empty = missing[0, 0].copy()
    empty[empty] = missing[..., empty].all(axis=(0, 1))
    return np.asarray(empty)


def measurements(raw: Array) -> Array:
    """Height × width × bands, by one image's own evidence: `plain`, and with fills masked."""
    for is_fill in fills.in_image(raw).values():
        raw = np.ma.MaskedArray(raw, np.ma.getmaskarray(raw) | is_fill.reshape(raw.shape))
    return np.atleast_3d(plain(raw))


def valid_share(pixels: Array) -> float:
    if pixels.dtype.kind != "f" and not np.ma.is_masked(pixels):
        return 1.0
    return 1 - float(left_out(pixels).mean())


def resized(pixels: Array, size: Size, nodata: Sequence[float] = ()) -> Array:
    """Bicubic, at the image's own depth. A value that draws on a masked one is masked.

    One that draws on a fill, or on a stated `nodata` value, takes that value.
    """
    height, width = pixels.shape[:2]
    if isinstance(size, int | np.integer):
        scale = size / min(height, width)
        size = (round(width * scale), round(height * scale))
    if size == (width, height):
        return pixels
    if size[0] * size[1] > max(MAX_ENLARGED_PIXELS, width * height):
        raise ImageError(
            f"resizing would enlarge it to {size[0]} × {size[1]}, and the limit is "
            f"{MAX_ENLARGED_PIXELS:,} pixels"
        )
    check_size(size[1], size[0], pixels[0, 0].size)

    def resample(planes: Array) -> Array:
        images = (PIL.Image.fromarray(plane) for plane in np.moveaxis(planes, 2, 0))
        return np.dstack([np.asarray(i.resize(size, PIL.Image.Resampling.BICUBIC)) for i in images])

    def spread(flags: Mask) -> Mask:
        if (flags == flags[..., :1]).all():
            flags = flags[..., :1]
        reached = resample(flags.astype(np.float32)) != 0
        return np.broadcast_to(reached, (size[1], size[0], data.shape[2]))

    missing = _missing(pixels)
    data = np.atleast_3d(np.ma.getdata(pixels))
    data = data * np.uint8(255) if data.dtype == bool else data
    places = [*fills.in_image(pixels).values(), *(_stated(pixels, value) for value in nodata)]
    filled = [(data[is_fill][0], is_fill) for is_fill in places if is_fill.any()]
    for is_gap in filter(np.any, [missing, *places]):
        data = np.where(is_gap, data.dtype.type(0), data)
    if data.dtype == np.uint8:
        result = resample(data)
    elif white_points := values.possible_white_points(data[None], None):
        # An 8-bit picture stored deeper must stay one, or its value range would change.
        step = white_points[0] / 255
        result = resample(np.rint(data / step).astype(np.uint8)) * step
    else:
        result = resample(data.astype(np.float32))
    if result.dtype != data.dtype and data.dtype.kind in "iu":
        limits = np.iinfo(data.dtype)
        result = np.rint(result).clip(limits.min, limits.max)
    result = result.astype(data.dtype, copy=False)
    # A fill stays one, for the calibration to judge, and does not bleed into its neighbours.
    for value, is_fill in filled:
        result[spread(is_fill)] = value
    if missing.any():
        result = np.ma.MaskedArray(result, spread(missing).copy())
    return like(result.reshape(size[1], size[0], *pixels.shape[2:]), pixels)


def _stated(pixels: Array, value: float) -> Mask:
    """Height × width × bands: where a stated nodata value is. Transparency holds none."""
    data, info = np.atleast_3d(np.asarray(pixels)), info_of(pixels)
    count = data.shape[2] - (info.alpha == "mask")
    found = np.zeros(data.shape, bool)
    found[..., :count] = fills.stated(data[..., :count], value, Bands().sees_color(info, count))
    return found


def picture_digests(pixels: Array) -> tuple[bytes, bytes]:
    """Two hashes, equal for copies of one picture in whichever format, depth or number of grey
    bands. The second is equal for its mirror images and quarter turns too."""
    pixels = np.atleast_3d(plain(pixels))
    first = pixels[..., :1]
    if pixels.shape[2] == 3 and (pixels[0] == first[0]).all() and (pixels == first).all():
        pixels = first
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    elif pixels.dtype != np.uint8 and not np.ma.is_masked(pixels) and valid_share(pixels) == 1:
        for white in values.possible_white_points(pixels[None], None)[:1]:
            pixels = np.rint(pixels * (255 / white)).astype(np.uint8)
    return hashing.of_arrays(pixels), _unoriented_digest(pixels)


def _unoriented_digest(pixels: Array) -> bytes:
    """Of the orientation whose top row sorts first, so that as a rule only one is hashed."""
    if valid_share(pixels) < 1:
        missing = left_out(pixels)[..., None]
        pixels = np.dstack([np.where(missing, 0, np.ma.getdata(pixels)), missing])
    # With a pixel as one item, a turned copy is several times quicker to make.
    cells = np.ascontiguousarray(pixels).view(f"V{pixels[0, 0].nbytes}")[..., 0]
    views = [side[::y, ::x] for side in (cells, cells.T) for y in (1, -1) for x in (1, -1)]
    tops = [view[0].tobytes() for view in views]
    first = min(tops)
    return min(
        hashing.of_arrays(view) for view, top in zip(views, tops, strict=True) if top == first
    )
