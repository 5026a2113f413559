"""Steps that follow decoding, whatever the format."""

import os
import re
from pathlib import Path

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom._utils.files import PathLike
from texloom._utils.limits import MAX_BANDS_READ, MAX_PIXELS, MAX_SAMPLES
from texloom.errors import ImageError
from texloom.images.file_info import noted, without_alpha

_VALUE_TAGS = re.compile(rb"<(NoDataValue|Scale|Offset)\b|NODATA_VALUES")


def check_size(height: int, width: int, bands: int) -> None:
    """Refuse, from its header, an image that is too large to read whole."""
    if bands > MAX_BANDS_READ:
        raise ImageError(f"it has {bands} bands, and the limit is {MAX_BANDS_READ}")
    if height * width > MAX_PIXELS or height * width * bands > MAX_SAMPLES:
        raise ImageError(
            f"at {width} × {height} it is too large to read whole: the limit is "
            f"{MAX_PIXELS:,} pixels, and {MAX_SAMPLES:,} values over all bands"
        )


def leave_out(pixels: Array, *, alpha: bool = False) -> Array:
    """If the last band is alpha, drop it and mask where it is 0. One band gets no axis."""
    pixels = without_alpha(pixels) if alpha else pixels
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


def colored(indices: Array, palette: bytes) -> Array:
    """The colours of height × width numbers, under the same mask."""
    table = np.frombuffer(palette, np.uint8).reshape(-1, 3)
    colors = table.take(np.asarray(indices).astype(np.intp), axis=0, mode="clip")
    return apply_palette(masked(colors, np.ma.getmaskarray(indices)))


def upright(pixels: Array, orientation: int, file: PathLike | None = None) -> Array:
    """Apply an EXIF or TIFF orientation, 1 to 8, unless a sidecar places the stored pixels."""
    if orientation not in range(2, 9) or (file and _is_placed(file)):
        return pixels
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return noted(pixels[::rows, ::columns], turned=True)


def has_world_file(file: PathLike) -> bool:
    # pathlib would take longer than the look-ups themselves.
    stem, ending = os.path.splitext(file)  # noqa: PTH122
    ending = ending.lower()[1:]
    suffixes = (f".{ending[:1]}{ending[-1:]}w", f".{ending}w", ".wld", ".tab")
    names = (stem + case(suffix) for suffix in suffixes for case in (str, str.upper))
    return any(map(os.path.isfile, names))


def _is_placed(file: PathLike) -> bool:
    return has_world_file(file) or b"<GeoTransform" in _aux_xml(file)


def has_sidecar(file: PathLike) -> bool:
    """Whether GDAL keeps nodata, a mask or a coordinate system beside it."""
    # Every small file pays for this, and `access` is the cheapest way to ask.
    return os.access(f"{file}.aux.xml", os.F_OK) or os.access(f"{file}.msk", os.F_OK)


def sidecar_gives_values(file: PathLike) -> bool:
    """Whether it has nodata, a mask or a scale, and not just a viewer's statistics or a place."""
    if not has_sidecar(file):
        return False
    return Path(f"{file}.msk").is_file() or bool(_VALUE_TAGS.search(_aux_xml(file)))


def _aux_xml(file: PathLike) -> bytes:
    sidecar = Path(f"{file}.aux.xml")
    return sidecar.read_bytes() if sidecar.is_file() else b""


def inverted(pixels: Array, white: int, alpha: int | None) -> Array:
    """White-is-zero samples as brightness."""
    if pixels.dtype.kind not in "bu":
        return pixels
    flips = np.full(pixels.shape[2], white, pixels.dtype)
    if alpha is not None:
        flips[alpha] = 0
    return pixels ^ flips
