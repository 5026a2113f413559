"""Refusing an upload from its header: a small file can hold a huge image."""

import math
import warnings
from pathlib import Path

import PIL.Image
import tifffile

from texloom.errors import ImageError
from texloom.images.formats import BY_PILLOW, NOT_READ

MAX_PIXELS = 80_000_000
MAX_DECODED_BYTES = 8 * MAX_PIXELS
"""Only a TIFF can hold more than 8 bytes a pixel."""

_MEASURED_BY_PILLOW = ("JPEG", "PNG", "JPEG2000", "AVIF", *BY_PILLOW)


def require_small(path: Path) -> None:
    if path.suffix in NOT_READ:
        return  # The reader refuses it unopened, and says why.
    try:
        pixels, size = _stated_size(path)
        fits = pixels <= MAX_PIXELS and size <= MAX_DECODED_BYTES
    except PIL.Image.DecompressionBombError:
        fits = False
    # Each library has exceptions of its own. What cannot be measured is not decoded.
    except Exception:
        raise ImageError("not an image, or of a format that cannot be read") from None
    if not fits:
        raise ImageError(
            f"an upload may have {MAX_PIXELS // 10**6} megapixels, and take "
            f"{MAX_DECODED_BYTES // 10**6} MB when decoded; crop it, or use `texloom search`"
        )


def _stated_size(path: Path) -> tuple[int, int]:
    """Pixels, and for a TIFF their bytes."""
    with path.open("rb") as file:
        if file.peek(2)[:2] not in (b"II", b"MM"):
            with warnings.catch_warnings(
                action="ignore", category=PIL.Image.DecompressionBombWarning
            ):
                return math.prod(PIL.Image.open(file, formats=_MEASURED_BY_PILLOW).size), 0
        with tifffile.TiffFile(file) as tiff:
            pages = [series.keyframe for series in tiff.series]
            pixels = max(page.imagewidth * page.imagelength for page in pages)
            return pixels, max(series.nbytes for series in tiff.series)
