"""Opening a file or an array as a `Raster`, and asking a file about itself."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from texloom._utils.files import PathLike
from texloom.images.decoded import has_sidecar, has_world_file
from texloom.images.formats import NOT_READ, PICTURES, TIFF_SIGNATURES, suffix_of
from texloom.images.pixel_size import PixelSize
from texloom.images.raster import Raster
from texloom.images.read import from_memory, read_raw, unreadable
from texloom.images.stack import Stack

if TYPE_CHECKING:
    from texloom.images.gdal import Georeference
    from texloom.images.image_set import Source

_MOST_BYTES_READ_WHOLE = 32 << 20
"""Of a plain TIFF that could stream. Importing GDAL takes longer than reading a smaller one."""


class _Header(NamedTuple):
    streams: bool = False
    is_located: bool = False
    """Whether GDAL may know where it lies."""
    pixel_size: PixelSize | None = None


@contextmanager
def open_raster(source: Source, *, stored: bool = False) -> Iterator[Raster]:
    """A GIS's formats and large TIFFs stream from disk; any other image is read whole.

    `stored` asks for a label image's numbers, whatever the file says about displaying them.
    """
    if not isinstance(source, str | os.PathLike):
        yield _in_memory(source, "the image", stored, None, None)
        return
    path = Path(source)
    header = _header(path, stored)
    if not header.streams:
        yield _in_memory(path, str(path), stored, georeference_of(path), pixel_size(path))
        return
    from texloom.images import gdal

    with gdal.stream(path, stored) as raster:
        yield replace(raster, pixel_size=raster.pixel_size or header.pixel_size)


def georeference_of(file: PathLike) -> Georeference | None:
    """Where a file lies, by its own tags or the files beside it. No pixel is read."""
    if not _header(Path(file)).is_located:
        return None
    from texloom.images import gdal

    return gdal.georeference_of(Path(file))


def pixel_size(source: Source) -> PixelSize | None:
    """The size of a file's pixels, if it states one. No pixel is read.

    Parameters
    ----------
    source
        A file with a projected map's transform, OME or ImageJ metadata, an electron microscope's
        tags or a TIFF resolution. An array has no size.

    Returns
    -------
    PixelSize or None
        With ``x``, ``y``, ``unit``, ``area`` and ``to(unit)``.

    Examples
    --------
    >>> import numpy as np, texloom, tifffile
    >>> options = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}
    >>> tifffile.imwrite("cells.tif", np.zeros((8, 8), np.uint8), **options)
    >>> texloom.pixel_size("cells.tif")
    PixelSize(x=0.25, y=0.25, unit='µm')
    """
    if not isinstance(source, str | os.PathLike):
        return None
    georeference = georeference_of(source)
    return (georeference and georeference.pixel_size) or _header(Path(source)).pixel_size


def _in_memory(
    source: Source,
    name: str,
    stored: bool,
    georeference: Georeference | None,
    size: PixelSize | None,
) -> Raster:
    image = read_raw(source, stored=stored) if isinstance(source, Path) else from_memory(source)
    pixels = Stack.of(image).pixels[0]
    again = source if isinstance(source, Path) else pixels
    return Raster(
        name,
        (pixels.shape[0], pixels.shape[1]),
        pixels.shape[2],
        pixels.dtype,
        lambda box: pixels[box.slices],
        georeference,
        functools.partial(_in_memory, again, name, stored, georeference, size),
        pixel_size=size,
    )


def _header(path: Path, stored: bool = False) -> _Header:
    with path.open("rb") as file:
        is_tiff = file.read(4) in TIFF_SIGNATURES
    if (suffix := suffix_of(path.name)) in NOT_READ:
        return _Header()
    is_located = has_world_file(path) or has_sidecar(path) or suffix == ".jp2"
    if not is_tiff:
        return _Header(suffix not in PICTURES, is_located or suffix not in PICTURES)
    from texloom.images.tiff import Tiff

    try:
        with path.open("rb") as file, Tiff.open(file, stored) as tiff:
            is_worth_it = tiff.needs_gdal or tiff.series.nbytes > _MOST_BYTES_READ_WHOLE
            streams = is_worth_it and tiff.can_stream
            return _Header(streams, is_located or tiff.is_georeferenced, tiff.pixel_size)
    # A damaged header fails in many ways.
    except Exception as error:
        raise unreadable(path, error) from error
