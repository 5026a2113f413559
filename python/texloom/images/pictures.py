"""The pictures that Pillow reads, or another library where Pillow would lose bits."""

import io
import logging
import math
import os
import struct
import threading
from collections.abc import Callable

import numpy as np
import PIL.ExifTags
import PIL.Image

from texloom._utils.arrays import Array
from texloom._utils.files import PathLike
from texloom.errors import ImageError
from texloom.images.decoded import (
    apply_palette,
    check_size,
    leave_out,
    masked,
    to_8_bits,
    upright,
)
from texloom.images.file_info import noted
from texloom.images.formats import (
    BY_PILLOW,
    NOT_READ,
    PICTURES,
    SUFFIXES,
    TIFF_SIGNATURES,
    suffix_of,
)

_STRIP_PIXELS = 1 << 22
_UNLIMITED = threading.Lock()

# Decoders remark on harmless things, such as a colour profile, and do not say of which file.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def decode(path: PathLike, stored: bool) -> Array | None:
    """`None` for a format that is not a picture's, unless its name says that it should be."""
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            return _decode(file, stored)
        except PIL.UnidentifiedImageError as error:
            is_xml = file.seek(0) == 0 and file.read(256).lstrip().startswith(b"<")
            suffix = suffix_of(os.fspath(path))
            if suffix in PICTURES or (is_xml and suffix in SUFFIXES):
                raise ImageError("not an image, or of a format that cannot be read") from error
    return None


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
        return _jpeg(file)
    if head[128:] == b"DICM":
        raise ImageError(NOT_READ[".dcm"])
    return from_pillow(PIL.Image.open(file, formats=BY_PILLOW), file.name, stored=stored)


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


def orientation_in(block: bytes) -> int:
    """From a block of EXIF."""

    def parsed() -> PIL.Image.Exif:
        exif = PIL.Image.Exif()
        exif.load(block)
        return exif

    return _orientation(parsed)


def _jpeg_header(file: io.BufferedReader) -> PIL.Image.Image:
    """Cameras have outgrown Pillow's size limit. It is global, so it is lifted only at need."""
    from PIL.JpegImagePlugin import JpegImageFile

    try:
        return JpegImageFile(file)
    except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning):
        file.seek(0)
    with _UNLIMITED:
        limit, PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS, None
        try:
            return JpegImageFile(file)
        finally:
            PIL.Image.MAX_IMAGE_PIXELS = limit


def _jpeg(file: io.BufferedReader) -> Array:
    """Pillow reads the header. imagecodecs gives the same pixels, and without copying them."""
    import imagecodecs

    header = _jpeg_header(file)
    check_size(header.height, header.width, len(header.getbands()))
    scan = file.tell()
    file.seek(0)
    data = file.read()
    # Only Pillow converts CMYK, and notices that scans are missing or that the end is cut off.
    if header.mode == "CMYK" or "progressive" in header.info or data.rfind(b"\xff\xd9", scan) < 0:
        return from_pillow(header, file.name)
    return upright(imagecodecs.jpeg8_decode(data), _orientation(header.getexif), file.name)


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
