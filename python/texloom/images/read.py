"""The one image reader. Libraries decode; this chooses one that keeps every bit, and applies what
the file says about palette, orientation and transparency."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from texloom import _core
from texloom._utils.arrays import Array
from texloom._utils.files import PathLike
from texloom._utils.limits import MAX_PIXELS
from texloom.errors import ImageError
from texloom.images.decoded import (
    apply_palette,
    check_size,
    colored,
    leave_out,
    sidecar_gives_values,
    upright,
)
from texloom.images.file_info import info_of, noted, plain, with_alpha
from texloom.images.formats import (
    NOT_READ,
    WITH_SIDECARS,
    suffix_of,
)
from texloom.images.volume import Volume

if TYPE_CHECKING:
    import PIL.Image


def read_image(path: PathLike) -> Array:
    """Read a file at its own depth.

    The result is upright, as a viewer shows it. Palette and CMYK pictures become RGB. An alpha
    channel is dropped, unless a TIFF holds measurements in it. The format is told from the content,
    not the name, and GDAL reads what is georeferenced.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    numpy.ndarray
        Height × width, or height × width × bands. It is a masked array if any pixel is transparent
        or nodata.

    Examples
    --------
    >>> import PIL.Image, texloom
    >>> PIL.Image.new("RGB", (30, 20)).save("black.png")
    >>> texloom.read_image("black.png").shape
    (20, 30, 3)
    """
    pixels = read_raw(path)
    # PNG defines it as transparency, and only a whole set can outweigh that.
    if info_of(pixels).alpha == "data" and suffix_of(os.fspath(path)) == ".png":
        pixels = noted(pixels, alpha="mask")
    return plain(pixels)


def read_raw(path: PathLike, *, stored: bool = False) -> Array:
    """A file's pixels with their `FileInfo`, as a calibration takes them.

    `stored` asks for a label image's numbers, whatever the file says about displaying them.
    """
    try:
        suffix = suffix_of(name := os.fspath(path))
        if suffix in NOT_READ:
            raise ImageError(NOT_READ[suffix])
        if suffix in WITH_SIDECARS and sidecar_gives_values(name):
            return _with_sidecar(Path(name), stored)
        if (pixels := _png(name, stored)) is not None:
            return pixels
        from texloom.images import pictures

        if (pixels := pictures.decode(path, stored)) is not None:
            return pixels
        from texloom.images import gdal

        return gdal.read_whole(Path(path), stored)
    # Each decoder has exceptions of its own for a damaged file.
    except Exception as error:
        raise unreadable(path, error) from error


def unreadable(path: PathLike, error: Exception) -> ImageError:
    if isinstance(error, ImageError):
        return ImageError(error.reason, str(path))
    reason = getattr(error, "strerror", None) or f"it cannot be decoded ({error})"
    return ImageError(reason, str(path))


def _with_sidecar(path: Path, stored: bool) -> Array:
    """As GDAL reads it, but a palette still stands for its colours."""
    from texloom.images import gdal

    pixels = gdal.read_whole(path, stored)
    if stored or pixels.ndim == 3:
        return pixels
    with gdal.stream(path, stored=True) as raster:
        palette = info_of(np.empty(0, raster.dtype)).palette
    return colored(pixels, palette) if palette else pixels


def is_pillow_image(source: object) -> TypeGuard["PIL.Image.Image"]:
    """Without importing Pillow, which a folder of PNG files does not need."""
    return "PIL.Image" in sys.modules and isinstance(source, sys.modules["PIL.Image"].Image)


def from_memory(source: object) -> Array | Volume:
    """An image in any form but a file, or a function that loads one."""
    if isinstance(source, np.ndarray):
        return np.asarray(source) if isinstance(source, np.matrix) else source
    if is_pillow_image(source):
        from texloom.images.pictures import from_pillow

        return from_pillow(source)
    if callable(source):
        return source()
    if isinstance(source, Volume):
        return source
    try:
        return np.asarray(source)
    except ValueError as error:
        raise ImageError(f"it is neither a path nor an array ({error})") from None


def _png(path: PathLike, stored: bool) -> Array | None:
    """`None` if it is not a PNG. Pillow would cut 16-bit colour to 8 bits."""
    if (found := _core.read_png(path, MAX_PIXELS)) is None:
        return None
    info, samples = found
    check_size(info.height, info.width, 4)
    if stored and info.has_palette:
        from PIL.PngImagePlugin import PngImageFile

        from texloom.images.pictures import from_pillow

        with PngImageFile(path) as image:
            return from_pillow(image, path, stored=True)
    if stored and info.bits < 8:
        samples //= 255 // (2**info.bits - 1)
    if info.bits == 16:
        samples = samples.view(np.uint16)
        if np.little_endian:
            samples.byteswap(inplace=True)
    pixels = samples.reshape(info.height, info.width, -1)
    if info.has_palette:
        pixels = apply_palette(pixels)
    elif pixels.shape[2] in (2, 4):
        pixels = with_alpha(pixels, "mask" if stored else None)
    if info.exif is None:
        return leave_out(pixels)
    from texloom.images.pictures import orientation_in

    return upright(leave_out(pixels), orientation_in(info.exif), path)
