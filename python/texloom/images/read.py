"""The one image reader. Libraries decode; this chooses one that keeps every bit, and applies what
the file says about palette, orientation and transparency."""

import io
import logging
import math
import os

import numpy as np
import PIL.ExifTags
import PIL.Image

from texloom import _core
from texloom._utils.arrays import Array
from texloom._utils.files import PathLike
from texloom._utils.limits import MAX_PIXELS
from texloom.errors import ImageError
from texloom.images.decoded import apply_palette, check_size, leave_out, to_8_bits, upright
from texloom.images.formats import BY_PILLOW, NOT_READ

_STRIP_PIXELS = 1 << 22

# Decoders remark on harmless things, such as a colour profile, and do not say of which file.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def read_image(path: PathLike) -> Array:
    """Read a file at its own depth, as height × width, or height × width × bands.

    The result is upright, as a viewer shows it. Palette and CMYK images become RGB. An alpha
    channel is dropped; if any pixel is transparent or nodata, the result is a masked array.
    The format is told from the content, not the name.
    """
    try:
        if kind := NOT_READ.get(os.path.splitext(path)[1].lower()):  # noqa: PTH122
            raise ImageError(f"it is {kind} file, which cannot be read; convert it to TIFF or PNG")
        if (pixels := _png(path)) is not None:
            return pixels
        with open(path, "rb") as file:  # noqa: PTH123
            return _decode(file)
    except ImageError as error:
        raise ImageError(error.reason, str(path)) from None
    except PIL.UnidentifiedImageError:
        raise ImageError("not an image, or of a format that cannot be read", str(path)) from None
    # Each decoder has exceptions of its own for a damaged file.
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"it cannot be decoded ({error})"
        raise ImageError(reason, str(path)) from error


def _decode(file: io.BufferedReader) -> Array:
    signature = file.peek(12)[:12]
    if not signature:
        raise ImageError("the file is empty")
    if signature[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
        from texloom.images.tiff import read_tiff

        return read_tiff(file)
    if signature[:2] in (b"P2", b"P3", b"P5", b"P6"):
        return _netpbm(file)
    if signature[4:8] == b"jP  " or signature.startswith(b"\xff\x4f\xff\x51"):
        return _jpeg_2000(file)
    if signature[4:] in (b"ftypavif", b"ftypavis"):
        return _avif(file)
    if signature.startswith(b"\xff\xd8\xff"):
        from PIL.JpegImagePlugin import JpegImageFile

        # `open` would apply Pillow's own size limit, which cameras' JPEGs have outgrown.
        return from_pillow(JpegImageFile(file))
    return from_pillow(PIL.Image.open(file, formats=BY_PILLOW))


def from_pillow(image: PIL.Image.Image) -> Array:
    check_size(image.height, image.width, len(image.getbands()))
    if image.mode in ("P", "PA"):
        pixels = apply_palette(_array(image, "RGBA"))
    elif image.mode in ("1", "L", "LA") and image.has_transparency_data:
        pixels = leave_out(_array(image, "LA"), alpha=True)
    elif image.has_transparency_data and image.mode in ("RGB", "RGBA"):
        pixels = leave_out(_array(image, "RGBA"), alpha=True)
    elif image.mode in ("1", "L", "I", "F") or image.mode.startswith("I;16"):
        pixels = _array(image, image.mode)
    else:
        pixels = _array(image, "RGB")
    return upright(pixels, _orientation(image))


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


def _orientation(image: PIL.Image.Image) -> int:
    return image.getexif().get(PIL.ExifTags.Base.Orientation, 1)


def _png(path: PathLike) -> Array | None:
    """`None` if it is not a PNG. Pillow would cut 16-bit colour to 8 bits."""
    if (found := _core.read_png(path, MAX_PIXELS)) is None:
        return None
    info, samples = found
    check_size(info.height, info.width, 4)
    if info.bits == 16:
        samples = samples.view(np.uint16)
        if np.little_endian:
            samples.byteswap(inplace=True)
    pixels = samples.reshape(info.height, info.width, -1)
    alpha = pixels.shape[2] in (2, 4)
    pixels = apply_palette(pixels) if info.has_palette else leave_out(pixels, alpha=alpha)
    if info.exif is None:
        return pixels
    exif = PIL.Image.Exif()
    exif.load(info.exif)
    return upright(pixels, exif.get(PIL.ExifTags.Base.Orientation, 1))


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
    return upright(leave_out(pixels, alpha=header.mode == "RGBA"), _orientation(header))


def _netpbm(file: io.BufferedReader) -> Array:
    """Pillow would cut 16-bit colour to 8 bits here too."""
    import netpbmfile

    with netpbmfile.NetpbmFile(file) as image:
        check_size(image.height, image.width, math.prod(image.shape) // image.height // image.width)
        pixels = to_8_bits(image.asarray(), image.maxval)
    return pixels.astype(pixels.dtype.newbyteorder("="))
