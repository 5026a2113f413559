"""The one image reader. Libraries decode; this chooses one that keeps every bit, and applies what
the file says about palette, orientation and transparency."""

import io
import math
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.ExifTags
import PIL.Image
from PIL.JpegImagePlugin import JpegImageFile

from texloom.arrays import Array
from texloom.errors import ImageError
from texloom.files import PathLike
from texloom.images.decoded import apply_palette, check_size, leave_out, upright


def read_image(path: PathLike) -> Array:
    """Read a file at its own depth, as height × width, or height × width × bands.

    The result is upright, as a viewer shows it. Palette and CMYK images become RGB. An alpha
    channel is dropped; if any pixel is transparent or nodata, the result is a masked array.
    The format is told from the content, not the name.
    """
    try:
        with Path(path).open("rb") as file:
            signature = file.read(4)
            file.seek(0)
            if not signature:
                raise ImageError("the file is empty")
            if signature == b"\x89PNG":
                return _png(file.read())
            if signature in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
                from texloom.images.tiff import read_tiff

                return read_tiff(file)
            if signature[:2] in (b"P2", b"P3", b"P5", b"P6"):
                return _netpbm(file)
            # `open` would apply Pillow's own size limit, which cameras' JPEGs have outgrown.
            opener = JpegImageFile if signature[:3] == b"\xff\xd8\xff" else PIL.Image.open
            return np.require(from_pillow(opener(file)), requirements="W")
    except ImageError as error:
        raise ImageError(error.reason, str(path)) from None
    except PIL.UnidentifiedImageError:
        raise ImageError("not an image, or of a format that cannot be read", str(path)) from None
    # Each decoder has exceptions of its own for a damaged file.
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"it cannot be decoded ({error})"
        raise ImageError(reason, str(path)) from error


def from_pillow(image: PIL.Image.Image) -> Array:
    check_size(image.height, image.width, len(image.getbands()))
    orientation = image.getexif().get(PIL.ExifTags.Base.Orientation, 1)
    if image.mode in ("P", "PA"):
        pixels = apply_palette(np.asarray(image.convert("RGBA")))
    elif image.mode in ("LA", "RGBA"):
        pixels = leave_out(np.asarray(image), alpha=True)
    elif image.mode in ("1", "L") and image.has_transparency_data:
        pixels = leave_out(np.asarray(image.convert("LA")), alpha=True)
    elif image.mode in ("1", "L", "RGB", "I", "F") or image.mode.startswith("I;16"):
        pixels = np.asarray(image)
    else:
        pixels = np.asarray(image.convert("RGB"))
    return upright(pixels, orientation)


def _png(data: bytes) -> Array:
    """Through libpng itself, since Pillow cuts 16-bit colour to 8 bits."""
    width, height, _, color_type = struct.unpack_from(">IIBB", data, 16)
    check_size(height, width, 4)
    pixels = imagecodecs.png_decode(data)
    alpha = pixels.ndim == 3 and pixels.shape[2] in (2, 4)
    pixels = apply_palette(pixels) if color_type == 3 else leave_out(pixels, alpha=alpha)
    if b"eXIf" not in data:
        return pixels
    with PIL.Image.open(io.BytesIO(data)) as image:
        return upright(pixels, image.getexif().get(PIL.ExifTags.Base.Orientation, 1))


def _netpbm(file: io.BufferedReader) -> Array:
    """Pillow would cut 16-bit colour to 8 bits here too."""
    import netpbmfile

    with netpbmfile.NetpbmFile(file) as image:
        check_size(image.height, image.width, math.prod(image.shape) // image.height // image.width)
        pixels = image.asarray()
    return pixels.astype(pixels.dtype.newbyteorder("="))
