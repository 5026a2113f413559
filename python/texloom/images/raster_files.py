"""Opening a file or an array as a `Raster`."""

import functools
import importlib.util
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from texloom.errors import ImageError, TexloomError
from texloom.images.formats import SUFFIXES
from texloom.images.image_set import ImageSet, Source
from texloom.images.raster import Raster

if TYPE_CHECKING:
    from texloom.images.gdal import Georeference

_GEOTIFF_TAGS = ("ModelPixelScaleTag", "ModelTiepointTag", "ModelTransformationTag")


def has_geo() -> bool:
    return importlib.util.find_spec("rasterio") is not None


def needs_geo(what: str) -> TexloomError:
    return TexloomError(f"{what} needs the geo extra: pip install 'texloom[geo]'")


@contextmanager
def open_raster(source: Source, *, indices: bool = False) -> Iterator[Raster]:
    """With rasterio, TIFF and the formats of GIS stream from disk; any other image is read whole.

    `indices` asks for a palette TIFF's numbers, in place of its colours.
    """
    if not isinstance(source, str | os.PathLike):
        yield _in_memory(source, "the image", None)
        return
    path = Path(source)
    path.stat()
    streams, located = _survey(path, indices)
    if not has_geo():
        if located or _has_world_file(path):
            raise needs_geo(f"{path} is not a plain picture: to keep its coordinates, reading it")
        yield _in_memory(path, str(path), None)
        return

    from texloom.images import gdal

    if streams:
        with gdal.stream(path) as raster:
            yield raster
    else:
        yield _in_memory(path, str(path), gdal.georeference_of(path))


def _in_memory(source: Source, name: str, georeference: "Georeference | None") -> Raster:
    pixels = ImageSet([source], memory=0).load(0)
    height, width, bands = pixels.shape
    reopen = functools.partial(
        _in_memory, source if isinstance(source, Path) else pixels, name, georeference
    )
    shape = height, width
    return Raster(
        name, shape, bands, pixels.dtype, lambda t: pixels[t.slices], georeference, reopen
    )


def _has_world_file(path: Path) -> bool:
    ending = path.suffix.lower()[1:]
    suffixes = (f".{ending[:1]}{ending[-1:]}w", f".{ending}w", ".wld")
    return any(path.with_suffix(case(s)).is_file() for s in suffixes for case in (str, str.upper))


def _survey(path: Path, indices: bool) -> tuple[bool, bool]:
    """Whether GDAL's values would be `read_image`'s, and whether the file is a GIS's."""
    try:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            shown = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
            plain = page.photometric in (*shown, *[PHOTOMETRIC.PALETTE] * indices) or (
                page.photometric == PHOTOMETRIC.YCBCR and page.compression == 7
            )
            # GDAL would take the first page for the whole, and leave a turned picture as it lies.
            sizes = [series.size for series in tiff.series if not series.keyframe.is_mask]
            alone = [size for size in sizes if size >= page.size] == [page.size]
            upright = page.tags.valueof("Orientation", 1) == 1
            streams = plain and alone and upright and np.min(page.bitspersample) >= 8
            return bool(streams), any(tag in page.tags for tag in _GEOTIFF_TAGS)
    except (tifffile.TiffFileError, IndexError):
        foreign = path.suffix.lower() not in SUFFIXES
        return foreign, foreign
    except OSError:
        raise
    # A damaged header fails in many ways.
    except Exception as error:
        raise ImageError(f"it cannot be decoded ({error})", str(path)) from error
