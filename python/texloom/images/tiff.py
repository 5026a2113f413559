"""TIFF, whose tags say what its samples mean."""

import io
import math

import numpy as np
import PIL.Image
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from texloom.arrays import Array
from texloom.errors import ImageError
from texloom.images.decoded import apply_palette, check_size, leave_out, to_8_bits, upright
from texloom.limits import MAX_BANDS


def read_tiff(file: io.BufferedReader) -> Array:
    with tifffile.TiffFile(file) as tiff:
        series = tiff.series[0]
        page = series.keyframe
        if any(other.shape == series.shape for other in tiff.series[1:]):
            raise ImageError(f"it holds {len(tiff.series)} images; save each as a file")
        band_axis = _band_axis(series.axes, series.shape)
        sides = [size for axis, size in enumerate(series.shape) if axis != band_axis]
        check_size(sides[0], sides[1], math.prod(series.shape) // math.prod(sides))
        if page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB) or (
            page.photometric == PHOTOMETRIC.YCBCR and not page.is_jfif and page.compression != 7
        ):
            with PIL.Image.open(file) as image:
                return np.array(image.convert("RGB"))
        pixels = series.asarray()
        if band_axis is not None:
            pixels = np.moveaxis(pixels, band_axis, 2)
        nodata = page.tags.valueof("GDAL_NODATA")
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            pixels = _with_palette(pixels, page.colormap, nodata)
        else:
            if page.photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "bu":
                pixels = pixels ^ pixels.dtype.type(2**page.bitspersample - 1)
            if nodata is None:
                pixels = to_8_bits(pixels, 2 ** np.max(page.bitspersample).item() - 1)
            alpha = page.extrasamples[-1:] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
            pixels = leave_out(pixels, alpha=alpha, nodata=nodata and float(nodata))
        return upright(pixels, page.tags.valueof("Orientation", 1))


def _band_axis(axes: str, shape: tuple[int, ...]) -> int | None:
    others = [position for position, axis in enumerate(axes) if axis not in "YX"]
    if not others:
        return None
    if len(others) > 1 or axes[others[0]] in "ZT":
        raise ImageError(f"it holds a stack of images ({axes} {shape}); save each as a file")
    # Pages of unstated meaning may be the rows of a height × width × bands array.
    if axes == "QYX" and shape[2] < min(shape[0], MAX_BANDS + 1):
        return 2
    return others[0]


def _with_palette(indices: Array, palette: Array, nodata: str | None) -> Array:
    # Entries are 16-bit, but hold 8-bit colours × 256 or × 257, or from some writers × 1.
    colors = (palette >> 8 if palette.max() > 255 else palette).T.astype(np.uint8)
    opaque = np.arange(len(colors)) != (float(nodata) if nodata else -1)
    return apply_palette(
        np.column_stack([colors, opaque.astype(np.uint8)])[indices.astype(np.intp)]
    )
