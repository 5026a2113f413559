"""The one image reader. Libraries decode; this chooses one that keeps every bit, and applies what
the file says about palette, orientation and transparency."""

import functools
import io
import logging
import math
import os
import struct
from collections.abc import Callable
from pathlib import Path

import numpy as np
import PIL.ExifTags
import PIL.Image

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
    masked,
    sidecar_gives_values,
    to_8_bits,
    upright,
)
from texloom.images.file_info import info_of, noted, plain, with_alpha
from texloom.images.formats import (
    BY_PILLOW,
    NOT_READ,
    PICTURES,
    SUFFIXES,
    TIFF_SIGNATURES,
    WITH_SIDECARS,
    suffix_of,
)
from texloom.images.volume import Volume

_STRIP_PIXELS = 1 << 22

# Decoders remark on harmless things, such as a colour profile, and do not say of which file.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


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
        with open(path, "rb") as file:  # noqa: PTH123
            try:
                return _decode(file, stored)
            except PIL.UnidentifiedImageError:
                is_xml = file.seek(0) == 0 and file.read(256).lstrip().startswith(b"<")
                if suffix in PICTURES or (is_xml and suffix in SUFFIXES):
                    raise
        from texloom.images import gdal

        return gdal.read_whole(Path(path), stored)
    # Each decoder has exceptions of its own for a damaged file.
    except Exception as error:
        raise unreadable(path, error) from error


def unreadable(path: PathLike, error: Exception) -> ImageError:
    if isinstance(error, ImageError):
        return ImageError(error.reason, str(path))
    if isinstance(error, PIL.UnidentifiedImageError):
        return ImageError("not an image, or of a format that cannot be read", str(path))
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


def _decode(file: io.BufferedReader, stored: bool) -> Array:
    head = file.peek(132)[:132]
    signature = head[:12]
    if not signature:
        raise ImageError("the file is empty")
    if signature[:4] in TIFF_SIGNATURES:
        from texloom.images.tiff import read_tiff

        return read_tiff(file, stored)
    if signature[:2] in (b"P2", b"P3", b"P5", b"P6"):
        return _netpbm(file, stored)
    if signature[4:8] == b"jP  " or signature.startswith(b"\xff\x4f\xff\x51"):
        return _jpeg_2000(file)
    if signature[4:] in (b"ftypavif", b"ftypavis"):
        return _avif(file)
    if signature.startswith(b"\xff\xd8\xff"):
        from PIL.JpegImagePlugin import JpegImageFile

        # `open` would apply Pillow's own size limit, which cameras' JPEGs have outgrown.
        return from_pillow(JpegImageFile(file), file.name)
    if head[128:] == b"DICM":
        raise ImageError(NOT_READ[".dcm"])
    return from_pillow(PIL.Image.open(file, formats=BY_PILLOW), file.name, stored=stored)


def from_memory(source: object) -> Array | Volume:
    """An image in any form but a file, or a function that loads one."""
    if isinstance(source, np.ndarray):
        return np.asarray(source) if isinstance(source, np.matrix) else source
    if isinstance(source, PIL.Image.Image):
        return from_pillow(source)
    if callable(source):
        return source()
    if isinstance(source, Volume):
        return source
    try:
        return np.asarray(source)
    except ValueError as error:
        raise ImageError(f"it is neither a path nor an array ({error})") from None


def from_pillow(
    image: PIL.Image.Image, file: PathLike | None = None, *, stored: bool = False
) -> Array:
    check_size(image.height, image.width, len(image.getbands()))
    if image.mode == "P" and stored:
        pixels = _array(image, "P")
        if image.has_transparency_data:
            pixels = masked(pixels, _array(image, "RGBA")[..., 3] == 0)
        pixels = noted(pixels, palette=bytes(image.getpalette() or ()))
    elif image.mode in ("P", "PA"):
        pixels = apply_palette(_array(image, "RGBA"))
    elif image.mode in ("1", "L", "LA") and image.has_transparency_data:
        pixels = leave_out(_array(image, "LA"), alpha=True)
    elif image.has_transparency_data and image.mode in ("RGB", "RGBA"):
        pixels = leave_out(_array(image, "RGBA"), alpha=True)
    elif image.mode in ("1", "L", "I", "F") or image.mode.startswith("I;16"):
        pixels = _array(image, image.mode)
    else:
        pixels = _array(image, "RGB")
    return upright(pixels, _orientation(image.getexif), file)


def _array(image: PIL.Image.Image, mode: str) -> Array:
    """A large image goes in strips, since each step from Pillow to numpy makes a copy."""
    rows = max(1, _STRIP_PIXELS // max(1, image.width))
    if image.height <= rows:
        return np.array(image if image.mode == mode else image.convert(mode))
    for top in range(0, image.height, rows):
        strip = _array(image.crop((0, top, image.width, min(top + rows, image.height))), mode)
        if not top:
            pixels = np.empty((image.height, *strip.shape[1:]), strip.dtype)
        pixels[top : top + rows] = strip
    return pixels


def _orientation(exif: Callable[[], PIL.Image.Exif]) -> int:
    try:
        return exif().get(PIL.ExifTags.Base.Orientation, 1)
    # A junk block says nothing against the pixels.
    except (SyntaxError, ValueError, OSError, struct.error):
        return 1


def _exif(block: bytes) -> PIL.Image.Exif:
    exif = PIL.Image.Exif()
    exif.load(block)
    return exif


def _png(path: PathLike, stored: bool) -> Array | None:
    """`None` if it is not a PNG. Pillow would cut 16-bit colour to 8 bits."""
    if (found := _core.read_png(path, MAX_PIXELS)) is None:
        return None
    info, samples = found
    check_size(info.height, info.width, 4)
    if stored and info.has_palette:
        from PIL.PngImagePlugin import PngImageFile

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
    return upright(leave_out(pixels), _orientation(functools.partial(_exif, info.exif)), path)


def _jpeg_2000(file: io.BufferedReader) -> Array:
    """Pillow reads the header, which says whether a band is alpha, but keeps only 8 bits."""
    import imagecodecs
    from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

    header = Jpeg2KImageFile(file)
    if header.mode in ("P", "PA", "CMYK"):
        return from_pillow(header)
    check_size(header.height, header.width, len(header.getbands()))
    file.seek(0)
    data = file.read()
    # Pillow calls any second or fourth band alpha. Only a channel definition box can say so.
    alpha = header.mode in ("LA", "RGBA") and b"cdef" in data[: data.find(b"jp2c") + 1]
    return leave_out(imagecodecs.jpeg2k_decode(data), alpha=alpha)


def _avif(file: io.BufferedReader) -> Array:
    """Pillow reads the header, with the orientation, but would cut 10 and 12 bits to 8."""
    import imagecodecs

    header = PIL.Image.open(file)
    check_size(header.height, header.width, 4)
    file.seek(0)
    pixels = imagecodecs.avif_decode(file.read(), index=0)
    return upright(leave_out(pixels, alpha=header.mode == "RGBA"), _orientation(header.getexif))


def _netpbm(file: io.BufferedReader, stored: bool) -> Array:
    """Pillow would cut 16-bit colour to 8 bits here too."""
    import netpbmfile

    with netpbmfile.NetpbmFile(file) as image:
        check_size(image.height, image.width, math.prod(image.shape) // image.height // image.width)
        pixels = image.asarray() if stored else to_8_bits(image.asarray(), image.maxval)
    return pixels.astype(pixels.dtype.newbyteorder("="))
