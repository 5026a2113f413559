"""Steps that follow decoding, whatever the format."""

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom._utils.limits import MAX_BANDS, MAX_PIXELS, MAX_SAMPLES
from texloom.errors import ImageError


def check_size(height: int, width: int, bands: int) -> None:
    """Refuse, from its header, an image that is too large to read whole."""
    if bands > MAX_BANDS:
        raise ImageError(f"it has {bands} bands, and the limit is {MAX_BANDS}")
    if height * width > MAX_PIXELS or height * width * bands > MAX_SAMPLES:
        raise ImageError(
            f"at {width} × {height} it is too large to read whole: the limit is "
            f"{MAX_PIXELS:,} pixels, and {MAX_SAMPLES:,} values over all bands"
        )


def leave_out(pixels: Array, *, alpha: bool = False, nodata: float | None = None) -> Array:
    """Mask nodata and, if the last band is alpha, drop it and mask where it is 0."""
    missing: Array | None = None
    if alpha:
        pixels, missing = pixels[..., :-1], pixels[..., -1:] == 0
    if nodata is not None:
        missing = pixels == nodata if missing is None else missing | (pixels == nodata)
    if missing is not None and missing.any():
        pixels = np.ma.MaskedArray(pixels, np.broadcast_to(missing, pixels.shape).copy())
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def masked(pixels: Array, missing: Mask) -> Array:
    """Also leave out, in every band, the pixels that are `missing` (height × width)."""
    if not missing.any():
        return pixels
    spread = missing[..., None] if pixels.ndim == 3 else missing
    return np.ma.MaskedArray(np.ma.getdata(pixels), np.ma.getmaskarray(pixels) | spread)


def to_8_bits(pixels: Array, white: int) -> Array:
    """Spread samples of fewer than 8 bits over 0..255, as a viewer does, and as libpng does."""
    if pixels.dtype != np.uint8 or white >= 255:
        return pixels
    return np.rint(np.arange(256) * 255 / white).clip(max=255).astype(np.uint8)[pixels]


def apply_palette(colors: Array) -> Array:
    """Finish a palette image's RGB or RGBA: a palette of greys makes a grey image."""
    colors = leave_out(colors, alpha=colors.shape[2] == 4)
    return colors[..., 0].copy() if (colors == colors[..., :1]).all() else colors


def upright(pixels: Array, orientation: int) -> Array:
    """Apply an EXIF or TIFF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::rows, ::columns]
