"""Any image as a JPEG that a browser can show."""

import io

import numpy as np
import PIL.Image

from texloom._utils.arrays import Array
from texloom.images import values
from texloom.images.pixels import measurements

FULL_SIDE = 1600
_BACKDROP = 128


def preview(pixels: Array, side: int = FULL_SIDE) -> bytes:
    """`displayed`, at most `side` pixels each way."""
    step = max(1, max(pixels.shape[:2]) // (3 * side))
    picture = displayed(pixels[::step, ::step])
    picture.thumbnail((side, side), PIL.Image.Resampling.LANCZOS)
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def displayed(pixels: Array) -> PIL.Image.Image:
    """The first three bands as colour, or the first as grey. Data that is not an 8-bit picture is
    stretched."""
    pixels = measurements(pixels)
    pixels = pixels[None, ..., : 3 if pixels.shape[2] >= 3 else 1]
    levels = np.ma.getdata(pixels)
    valid = np.asarray((np.isfinite(levels) & ~np.ma.getmaskarray(pixels)).all(axis=3))
    if levels.dtype == bool:
        levels = levels * np.uint8(255)
    elif levels.dtype != np.uint8:
        if white_points := values.possible_white_points(levels, valid):
            limits = 0.0, float(white_points[0])
        else:
            count = int(valid.sum()) * levels.shape[3]
            limits = values.robust_range(values.measured(levels, valid), count) if count else (0, 1)
        levels = values.quantise(levels, valid, *limits)[0]
    if not valid.all():
        levels = np.where(valid[..., None], levels, np.uint8(_BACKDROP))
    return PIL.Image.fromarray(levels[0] if levels.shape[3] == 3 else levels[0, ..., 0])
