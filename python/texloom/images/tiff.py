"""TIFF, whose tags say what its samples mean."""

import io
import math
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from texloom._utils.arrays import Array
from texloom._utils.limits import MAX_BANDS
from texloom.errors import ImageError
from texloom.images.decoded import apply_palette, check_size, leave_out, masked, to_8_bits, upright


def read_tiff(file: io.BufferedReader) -> Array:
    with tifffile.TiffFile(file) as tiff:
        series = _picture(tiff)
        page = series.keyframe
        band_axis = _band_axis(series.axes, series.shape)
        sides = [size for axis, size in enumerate(series.shape) if axis != band_axis]
        check_size(sides[0], sides[1], math.prod(series.shape) // math.prod(sides))
        _require_every_page(tiff, series)
        if _needs_pillow(page):
            with PIL.Image.open(file) as image:
                return np.array(image.convert("RGB"))
        pixels = series.asarray()
        if band_axis is not None:
            pixels = np.moveaxis(pixels, band_axis, 2)
        nodata = page.tags.valueof("GDAL_NODATA")
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            pixels = _with_palette(pixels, page.colormap, nodata)
        elif page.photometric == PHOTOMETRIC.SEPARATED:
            light = (65535 - pixels[..., :4]).astype(np.uint32)
            pixels = ((light[..., :3] * light[..., 3:] + 32767) // 65535).astype(np.uint16)
        else:
            if page.photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "bu":
                pixels = pixels ^ pixels.dtype.type(2**page.bitspersample - 1)
            if nodata is None:
                pixels = to_8_bits(pixels, 2 ** np.max(page.bitspersample).item() - 1)
            alpha = _alpha_band(page)
            if alpha not in (None, -1):
                pixels = np.dstack([np.delete(pixels, alpha, axis=2), pixels[..., alpha]])
            pixels = leave_out(pixels, alpha=alpha is not None, nodata=nodata and float(nodata))
        if (mask := _mask(tiff, page.imagelength, page.imagewidth, file.name)) is not None:
            pixels = masked(pixels, mask == 0)
        return upright(pixels, page.tags.valueof("Orientation", 1))


def _picture(tiff: tifffile.TiffFile) -> tifffile.TiffPageSeries:
    """The one image among the file's masks, thumbnails and labels."""
    pictures = [series for series in tiff.series if not series.keyframe.is_mask]
    first, *others = [series for series in pictures if not series.keyframe.is_reduced] or pictures
    if any(other.size >= first.size for other in others):
        raise ImageError(f"it holds {1 + len(others)} images; save each as a file")
    return first


def _require_every_page(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> None:
    """tifffile reads what there is of a cut ImageJ file, and fills an OME file's gaps with 0."""
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    is_cut = series.kind == "generic" and series.size < promised * series.keyframe.size
    if is_cut or (series.kind == "ome" and any(page is None for page in series)):
        raise ImageError("some of the pages that it lists are missing")


def _needs_pillow(page: tifffile.TiffPage) -> bool:
    """Whether it is in a colour space that Pillow converts to RGB, and without losing bits."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return not page.is_jfif and page.compression != COMPRESSION.JPEG
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return page.dtype != np.uint16
    return page.photometric == PHOTOMETRIC.CIELAB


def _alpha_band(page: tifffile.TiffPage) -> int | None:
    """Counted from the end, as a negative number."""
    for band, meaning in enumerate(page.extrasamples, -len(page.extrasamples)):
        if meaning in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
            return band
    return None


def _mask(tiff: tifffile.TiffFile, height: int, width: int, name: str) -> Array | None:
    """GDAL keeps a mask as a page of the file, or in a file beside it. 0 is left out."""
    for page in tiff.pages if len(tiff.pages) > 1 else ():
        if isinstance(page, tifffile.TiffPage) and page.is_mask and page.shape == (height, width):
            return page.asarray()
    if not Path(beside := f"{name}.msk").is_file():
        return None
    with tifffile.TiffFile(beside) as other:
        if other.pages.first.shape != (height, width):
            raise ImageError(f"its mask {beside} should be one band of {width} × {height}")
        return other.pages.first.asarray()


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
