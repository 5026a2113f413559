"""TIFF, whose tags say what its samples mean. GDAL decodes a GIS's, and tifffile the rest."""

import functools
import io
import math
import operator
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import PIL.Image
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from texloom._utils.arrays import Array
from texloom.errors import ImageError
from texloom.images import tiff_metadata
from texloom.images.decoded import (
    check_size,
    colored,
    inverted,
    leave_out,
    sidecar_gives_values,
    to_8_bits,
    upright,
)
from texloom.images.file_info import FileInfo, judge_alpha, noted, tagged, with_alpha
from texloom.images.pixel_size import PixelSize

MAX_PAGES = 100_000

MAX_PAGES_AS_BANDS = 16

_GEO_TAGS = (33550, 33922, 34264, 34735, 50844)
_GDAL_TAGS = (42112, 42113)
_AS_STORED = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE)


def read_tiff(handle: io.BufferedReader, stored: bool) -> Array:
    with Tiff.open(handle, stored) as tiff:
        return tiff.read()


@dataclass(frozen=True)
class Tiff:
    """An open file, and the one picture in it. `stored` asks for a label image's numbers."""

    path: str
    file: tifffile.TiffFile
    series: tifffile.TiffPageSeries
    stored: bool

    @classmethod
    @contextmanager
    def open(cls, handle: io.BufferedReader, stored: bool = False) -> Iterator[Self]:
        with tifffile.TiffFile(handle, offset=0) as file:
            if not tiff_metadata.spans_files(file):
                yield cls(handle.name, file, _picture(file), stored)
                return
        alone: dict[str, Any] = {"is_ome": False, "is_mmstack": False, "is_imagej": False}
        with tifffile.TiffFile(handle, offset=0, **alone) as file:
            yield cls(handle.name, file, _picture(file), stored)

    @functools.cached_property
    def page(self) -> tifffile.TiffPage:
        return self.series.keyframe

    @property
    def is_georeferenced(self) -> bool:
        return not self._codes.isdisjoint(_GEO_TAGS)

    @property
    def is_first_page(self) -> bool:
        """Whether the picture is the one page that GDAL reads."""
        return self.series.size == self.page.size and self.page.offset == self.file.pages[0].offset

    @property
    def needs_gdal(self) -> bool:
        """Whether it has coordinates, or nodata, a mask or blocks in one of GDAL's own forms."""
        page = self.page
        is_gdals = (
            self.is_georeferenced
            or not self._codes.isdisjoint(_GDAL_TAGS)
            or page.compression == COMPRESSION.LERC
            or any(series.keyframe.is_mask for series in self.file.series)
            or sidecar_gives_values(self.path)
        )
        return is_gdals and self.is_first_page

    @property
    def can_stream(self) -> bool:
        """Whether each rectangle that GDAL reads is already that of the finished picture."""
        page = self.page
        if not self.is_first_page or self.is_georeferenced:
            return self.is_first_page
        return (
            page.photometric in (*_AS_STORED, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
            and (page.photometric != PHOTOMETRIC.PALETTE or self.stored or self._is_measured)
            and self._bits >= 8
            and not (self.file.is_imagej and page.photometric == PHOTOMETRIC.MINISWHITE)
            and page.tags.valueof("Orientation", 1) == 1
            and tiff_metadata.scanned_rows(page) == page.imagelength
            and not tiff_metadata.channel_names(self.file, page.samplesperpixel)
        )

    @property
    def pixel_size(self) -> PixelSize | None:
        size = tiff_metadata.pixel_size(self.file, self.page)
        is_transposed = self.page.tags.valueof("Orientation", 1) in (5, 6, 7, 8)
        return size._replace(x=size.y, y=size.x) if size and is_transposed else size

    def read(self) -> Array:
        page = self.page
        if self.needs_gdal:
            from texloom.images import gdal

            pixels = gdal.read_whole(Path(self.path), self.stored, driver="GTiff")
            if self.is_georeferenced:
                return pixels
        elif _needs_pillow(page):
            self._band_axis(*self._axes())
            check_size(page.imagelength, page.imagewidth, 3)
            with PIL.Image.open(self.path) as image:
                return np.array(image.convert("RGB"))
        else:
            pixels = self._decode()
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            # Entries are 16-bit, but hold 8-bit colours × 256 or × 257, or from some writers × 1.
            colors = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
            palette = None if self._is_measured else colors.T.astype(np.uint8).tobytes()
            if self.stored:
                pixels = noted(pixels, palette=palette)
            elif palette:
                pixels = colored(leave_out(pixels, alpha=pixels.shape[2:] == (2,)), palette)
        if not self._codes.isdisjoint(tiff_metadata.VENDOR_TAGS):
            pixels = pixels[: tiff_metadata.scanned_rows(page)]
        return upright(pixels, page.tags.valueof("Orientation", 1), self.path)

    @functools.cached_property
    def _codes(self) -> frozenset[int]:
        """Of the page's tags."""
        return frozenset(self.page.tags.keys())

    @property
    def _bits(self) -> int:
        bits = self.page.bitspersample
        return max(bits) if isinstance(bits, tuple) else bits

    @property
    def _is_measured(self) -> bool:
        """Whether a palette only says how to display values."""
        return bool(self.file.is_imagej or self.file.is_ome or self._bits > 8)

    def _decode(self) -> Array:
        page, (axes, shape) = self.page, self._axes()
        band_axis = self._band_axis(axes, shape)
        sides = [size for axis, size in enumerate(shape) if axis != band_axis]
        check_size(sides[0], sides[1], math.prod(shape) // math.prod(sides))
        pixels = self.series.asarray().reshape(shape)
        pixels = pixels[..., None] if band_axis is None else np.moveaxis(pixels, band_axis, 2)
        if page.photometric == PHOTOMETRIC.SEPARATED:
            light = (65535 - pixels[..., :4]).astype(np.uint32)
            return ((light[..., :3] * light[..., 3:] + 32767) // 65535).astype(np.uint16)
        nodata = page.tags.valueof("GDAL_NODATA")
        missing = pixels == float(nodata) if nodata else None
        white, alpha = 2**self._bits - 1, _alpha_band(page)
        if self._is_inverted:
            pixels = inverted(pixels, white, alpha)
        if not self.stored and page.photometric != PHOTOMETRIC.PALETTE:
            pixels = to_8_bits(pixels, white)
        if missing is not None and missing.any():
            pixels = np.ma.MaskedArray(pixels, missing)
        count, is_color = pixels.shape[2], page.photometric not in _AS_STORED
        if count > 1 and (count, is_color) != (3, True):
            pixels = tagged(pixels, FileInfo(color=is_color))
        # tifffile marks any three or four planes as RGB unless it is told otherwise.
        if count > 1 and (names := tiff_metadata.channel_names(self.file, count)):
            return tagged(pixels, FileInfo(names, color=False))
        return leave_out(pixels if alpha is None else _with_alpha(pixels, alpha, self.stored))

    @property
    def _is_inverted(self) -> bool:
        """Whether 0 is white. ImageJ says so of a display setting, and tifffile of any bool."""
        page = self.page
        if page.photometric != PHOTOMETRIC.MINISWHITE or self.file.is_imagej:
            return False
        return not self.stored or (page.bitspersample == 1 and "tifffile" not in page.software)

    def _axes(self) -> tuple[str, tuple[int, ...]]:
        pairs = zip(self.series.axes, self.series.shape, strict=True)
        kept = [(axis, size) for axis, size in pairs if size > 1 or axis in "YX"]
        axes, shape = "".join(axis for axis, _ in kept), tuple(size for _, size in kept)
        # An array of height × width × 1 is stored as pages of one column.
        return ("YX", shape[:2]) if axes == "QYX" and shape[2] == 1 else (axes, shape)

    def _band_axis(self, axes: str, shape: tuple[int, ...]) -> int | None:
        others = [position for position, axis in enumerate(axes) if axis not in "YX"]
        if not others:
            return None
        axis, count = axes[others[0]], shape[others[0]]
        slices = "save each as a file, or measure a volume with `texloom extract -d radiomics`"
        if "T" in axes:
            raise ImageError(f"it holds a stack of images in time ({axes}); save each as a file")
        if len(others) > 1 or axis == "Z":
            raise ImageError(f"it holds a stack of images ({axes} {shape}); {slices}")
        # tifffile stores height × width × a few bands as a narrow page for each row.
        if axes == "QYX" and shape[2] <= MAX_PAGES_AS_BANDS and shape[2] < count:
            return 2
        if axis != "S" and (self.stored or (axis in "QI" and count > MAX_PAGES_AS_BANDS)):
            bands = "keep one page" if self.stored else "save them as channels (OME or ImageJ)"
            raise ImageError(
                f"its {count} pages could be bands or slices: if bands, {bands}; "
                f"if slices or frames, {slices}"
            )
        return others[0]


def _with_alpha(pixels: Array, band: int, stored: bool) -> Array:
    if band != -1:
        if not stored and judge_alpha(np.asarray(pixels)[..., band]) == "data":
            return pixels
        order = np.arange(pixels.shape[2])
        pixels = pixels[..., [*np.delete(order, band), order[band]]]
    return with_alpha(pixels, "mask" if stored else None)


def _picture(tiff: tifffile.TiffFile) -> tifffile.TiffPageSeries:
    """The one image among the file's masks, thumbnails and labels."""
    if len(tiff.pages) > MAX_PAGES:
        raise ImageError(f"it has {len(tiff.pages):,} pages, and the limit is {MAX_PAGES:,}")
    pictures = [series for series in tiff.series if not series.keyframe.is_mask]
    picture = pictures[0] if len(pictures) == 1 else _largest(pictures)
    _require_whole(tiff, picture)
    return picture


def _largest(pictures: list[tifffile.TiffPageSeries]) -> tifffile.TiffPageSeries:
    pictures = [series for series in pictures if not series.keyframe.is_reduced] or pictures
    if not pictures:
        raise ImageError("it holds no picture, and may be cut short")
    largest = max(pictures, key=lambda series: series.size)
    before = pictures[: next(k for k, series in enumerate(pictures) if series is largest)]
    is_tied = sum(series.size == largest.size for series in pictures) > 1
    if is_tied or any(4 * series.size > largest.size for series in before):
        raise ImageError(f"it holds {len(pictures)} images; save each as a file")
    return largest


def _require_whole(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> None:
    """tifffile reads what there is of a cut file, and fills the gaps with 0."""
    promised = (tiff.imagej_metadata or {}).get("images", 1) if series.kind == "generic" else 1
    is_short = promised > 1 and series.size < promised * series.keyframe.size
    handle, pages = tiff.filehandle, list(series)
    handle.seek(tiff.pages.next_page_offset or 0)
    link = handle.read(tiff.tiff.offsetsize).ljust(tiff.tiff.offsetsize, b"\0")
    is_unlinked = struct.unpack(tiff.tiff.offsetformat, link)[0] >= handle.size
    if is_short or any(page is None for page in pages):
        raise ImageError("some of the pages that it lists are missing")
    ends = (max(map(operator.add, page.dataoffsets, page.databytecounts)) for page in pages if page)
    if is_unlinked or max(ends) > handle.size:
        raise ImageError("it cannot be decoded (it is cut short, and lacks pixels that it lists)")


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
