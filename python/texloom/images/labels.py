"""The one reader of masks, label images and polygons.

`open_labels` gives a label image's numbers, having checked that it lies on its image. Masks and
objects are made from them here, and classes in `annotations`. Polygons serve as any of the three.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom._utils.files import PathLike
from texloom.errors import DataWarning, ImageError, TexloomError
from texloom.images import fills, values
from texloom.images.boxes import Box
from texloom.images.decoded import colored, masked
from texloom.images.file_info import info_of, plain
from texloom.images.formats import JPEG, POLYGONS, suffix_of
from texloom.images.raster import Raster
from texloom.images.raster_files import georeference_of, open_raster
from texloom.images.read import read_raw

if TYPE_CHECKING:
    from texloom.images.gdal import Georeference
    from texloom.images.image_set import Source
    from texloom.images.polygons import Shapes

Palette = Literal["colors", "numbers"]

WHITE = 0xFFFFFF


def read_mask(file: PathLike, image: PathLike | None = None) -> Mask:
    """Height × width: true where a mask is not black or transparent, or inside any polygon.

    `image` is the file that it was made for, on which it must lie.
    """
    with _naming("mask", file):
        if is_polygons(file):
            return _burned(file, image) > 0
        pixels = _shown(_read_whole(file, image), "colors")
    # Lossy compression leaves faint ripples round a mask's edges.
    black = pixels.max() // 2 if suffix_of(os.fspath(file)) in JPEG else 0
    return values.in_any_band(pixels > black if black else pixels != 0)


def read_labels(file: PathLike, image: PathLike | None = None, layer: str | None = None) -> Array:
    """Height × width: each pixel's object, or 0.

    An object's number is the stored one, 0xRRGGBB for a colour, or a polygon's position in its
    file, from 1. `image` is the file that the labels were made for, on which they must lie.
    """
    with _naming("label image", file):
        if is_polygons(file):
            return _burned(file, image, layer)
        _refuse_jpeg(file)
        pixels = _shown(_read_whole(file, image), "numbers")
        labels = numbers(pixels[..., :1] if _is_gray(pixels) else pixels)
        if labels.min() < 0:
            raise ImageError("it should be one band of whole numbers, from 0")
        if has_soft_edges(labels):
            raise ImageError(
                "its edges are soft, so each grey would be an object; use it as a mask, or save "
                "the labels without smoothing or interpolation"
            )
    return labels


def with_mask(pixels: Array, file: PathLike, image: PathLike | None = None) -> Array:
    """Leave out the pixels that are outside a mask."""
    return _within(pixels, read_mask(file, image), "mask", file, image)


def with_objects(
    pixels: Array, file: PathLike, image: PathLike | None = None, layer: str | None = None
) -> Array:
    """Leave out the background, so that the objects alone calibrate the descriptor."""
    inside = read_labels(file, image, layer) > 0
    if not inside.any():
        raise ImageError(f"its label image {file} has no objects")
    return _within(pixels, inside, "label image", file, image)


@contextmanager
def open_labels(source: Source, raster: Raster, palette: Palette) -> Iterator[Raster]:
    """A label image on a raster, to be read in rectangles. Nodata and transparency are 0.

    Nodata that was stored as another number than 0 is masked too, since it is no background.
    """
    with open_raster(source, stored=True) as labels:
        name = labels.name if isinstance(source, str | os.PathLike) else "the label image"
        try:
            _refuse_jpeg(name)
            if labels.shape != raster.shape:
                sizes = [f"{width} × {height}" for height, width in (labels.shape, raster.shape)]
                raise ImageError(f"it is {sizes[0]}, and must be the raster's size, {sizes[1]}")
            _require_same_place(labels.georeference, raster.georeference, raster.shape)
        except ImageError as error:
            raise ImageError(error.reason, name) from None
        corner = labels.read(Box(0, 0, 1, 1))
        _note_turn(np.empty(0, raster.dtype), corner, raster.name, name)
        has_palette = palette == "colors" and info_of(corner).palette
        # A palette of greys makes a grey image, which only the whole of it can show.
        whole = _shown(labels.read(labels.whole), palette) if has_palette else None

        def read(box: Box) -> Array:
            if whole is not None:
                return whole[box.slices]
            stored = labels.read(box)
            shown = _shown(stored, palette)
            if labels.bands > 1 or not np.ma.is_masked(stored):
                return shown
            return masked(shown, (np.ma.getmask(stored) & (np.ma.getdata(stored) != 0))[..., 0])

        first = read(Box(0, 0, 1, 1))
        yield replace(labels, name=name, bands=first.shape[2], dtype=first.dtype, read=read)


def numbers(pixels: Array) -> Array:
    """Height × width whole numbers, from one band, or from colours as 0xRRGGBB."""
    if pixels.shape[2] == 3 and pixels.dtype == np.uint8:
        return pixels @ np.array([1 << 16, 1 << 8, 1], np.uint32)
    band = pixels[..., 0]
    if band.dtype.kind == "f" and (band == np.rint(band)).all() and np.abs(band).max() < 2**53:
        band = band.astype(np.int64)
    if pixels.shape[2] != 1 or band.dtype.kind == "f":
        raise ImageError("it should have one band of whole numbers, or 8-bit colours")
    return band.astype(np.uint8) if band.dtype == bool else band


def is_polygons(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and suffix_of(os.fspath(source)) in POLYGONS


def read_shapes(file: PathLike, raster: Raster, layer: str | None = None) -> Shapes:
    """A file's polygons, in the raster's pixels, with their attributes."""
    try:
        from texloom.images.polygons import Shapes
    except ImportError:
        raise TexloomError(
            f"reading {file} needs the geo extra: pip install 'texloom[geo]'"
        ) from None
    return Shapes.read(Path(file), raster, layer)


@contextmanager
def _naming(kind: str, file: PathLike) -> Iterator[None]:
    try:
        yield
    except TexloomError as error:
        raise ImageError(f"its {kind} {file}: {getattr(error, 'reason', error)}") from None


def _read_whole(file: PathLike, image: PathLike | None) -> Array:
    pixels = read_raw(file, stored=True)
    if image is not None and (own := georeference_of(file)):
        _require_same_place(own, georeference_of(image), pixels.shape[:2])
    return pixels


def _shown(stored: Array, palette: Palette) -> Array:
    """Height × width × bands, with 0 for what is transparent, nodata, NaN or a fill."""
    colors, pixels = info_of(stored).palette, plain(stored)
    if colors and palette == "colors":
        pixels = colored(pixels.reshape(pixels.shape[:2]), colors)
    pixels = np.atleast_3d(np.ma.filled(pixels, 0))
    for is_fill in fills.found(pixels, fills.CANDIDATES).values():
        pixels = np.where(is_fill, 0, pixels)
    return np.nan_to_num(pixels, posinf=0, neginf=0) if pixels.dtype.kind == "f" else pixels


def _burned(file: PathLike, image: PathLike | None, layer: str | None = None) -> Array:
    if image is None:
        raise ImageError("polygons need the file of the image that they were drawn on")
    with open_raster(image) as raster:
        return read_shapes(file, raster, layer).burn(raster.whole)


def _within(
    pixels: Array, inside: Mask, kind: str, file: PathLike, image: PathLike | None
) -> Array:
    if inside.shape != pixels.shape[:2]:
        sizes = [f"{array.shape[1]} × {array.shape[0]}" for array in (pixels, inside)]
        raise ImageError(f"it is {sizes[0]}, and its {kind} {file} is {sizes[1]}")
    if info_of(pixels).turned and not is_polygons(file):
        _note_turn(pixels, read_raw(file, stored=True), image or "the image", file)
    return masked(pixels, ~inside)


def _note_turn(pixels: Array, labels: Array, image: PathLike, file: PathLike) -> None:
    if info_of(pixels).turned and not info_of(labels).turned:
        message = (
            f"{image}: its EXIF orientation turns it, and {file} is taken to be in the upright "
            "frame, as a viewer shows the image"
        )
        warnings.warn(message, DataWarning, stacklevel=2)


def _refuse_jpeg(file: PathLike) -> None:
    if suffix_of(os.fspath(file)) in JPEG:
        raise ImageError("it is a JPEG, which alters the numbers; use PNG or TIFF")


def _require_same_place(
    own: Georeference | None, its: Georeference | None, shape: tuple[int, ...]
) -> None:
    if own is None or its is None or own.transform is None or its.transform is None:
        return
    if not own.has_same_grid(its, shape):
        raise ImageError(
            "it lies elsewhere than the image, or in another coordinate system; warp it to the "
            "image's grid"
        )


def _is_gray(pixels: Array) -> bool:
    return pixels.shape[2] == 3 and bool((pixels == pixels[..., :1]).all())


def has_soft_edges(labels: Array) -> bool:
    """Whether edges are ramps. Between true labels a pixel seldom lies on a rise or a fall."""
    ramps = steps = flats = 0
    for lines in (labels, labels.T):
        rises, falls = lines[1:] > lines[:-1], lines[1:] < lines[:-1]
        ramps += int(np.count_nonzero((rises[1:] & rises[:-1]) | (falls[1:] & falls[:-1])))
        steps += int(np.count_nonzero(rises | falls))
        flats += int(np.count_nonzero(~(rises | falls) & (lines[1:] > 0)))
    return bool(ramps >= 16 and 5 * ramps > steps and flats)
