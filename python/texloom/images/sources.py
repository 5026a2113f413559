"""Reading a file that may hold an image or a volume, with its mask or labels."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from texloom._utils.arrays import Array
from texloom._utils.files import PathLike
from texloom.errors import ImageError
from texloom.images.formats import TIFF, suffix_of
from texloom.images.read import read_raw
from texloom.images.stack import Stack
from texloom.images.volume import Volume
from texloom.images.volume_formats import is_volume_file


def read_source(path: PathLike) -> Array | Volume:
    if not is_volume_file(os.fspath(path)):
        try:
            return read_raw(path)
        except ImageError:
            if not _has_slices(path):
                raise
    from texloom.images.volume_files import read_volume

    return read_volume(path)


def read_masked(file: PathLike, mask: Path | None) -> Array | Volume:
    """With all that lies outside the mask left out."""
    from texloom.images.labels import with_mask
    from texloom.images.volume_files import mask_for

    source = _read_beside(file, mask)
    if mask is None:
        return source
    if isinstance(source, Volume):
        return source.with_mask(mask_for(source, mask))
    return with_mask(source, mask, file)


def read_with_objects(file: PathLike, labels: Path, layer: str | None = None) -> Array | Volume:
    """With an image's background left out, so that its objects alone calibrate a descriptor."""
    from texloom.images.labels import with_objects

    source = _read_beside(file, labels)
    return source if isinstance(source, Volume) else with_objects(source, labels, file, layer)


def read_located(file: PathLike, companion: Path | None = None, *, masks: bool = False) -> Volume:
    """A volume, or an image as one slice with its pixel size.

    The companion is a mask if `masks`. The values outside it are kept, since resampling needs them.
    """
    from texloom.images.volume_files import mask_for

    source = _read_beside(file, companion)
    volume = source if isinstance(source, Volume) else located(Stack.of(source).as_volume(0), file)
    if companion is None or not masks:
        return volume
    return volume.with_mask(mask_for(volume, companion, file))


def located(image: Volume, file: PathLike) -> Volume:
    """A picture as a slice, with the pixel size that its file states."""
    from texloom.images.raster_files import pixel_size

    if image.shape[0] > 1 or is_volume_file(os.fspath(file)) or not (size := pixel_size(file)):
        return image
    return replace(image, spacing=(size.x, size.y, size.x), unit=size.unit)


def transform_of(file: PathLike) -> Any:
    """From a picture's pixels to a map's coordinates, if its file gives them."""
    from texloom.images.raster_files import georeference_of

    georeference = None if is_volume_file(os.fspath(file)) else georeference_of(file)
    return georeference and georeference.transform


def _read_beside(file: PathLike, companion: Path | None) -> Array | Volume:
    """A few pages are bands, unless the mask or labels have pages too."""
    if companion is not None and _has_slices(companion) and _has_slices(file):
        from texloom.images.volume_files import read_volume

        return read_volume(file)
    return read_source(file)


def _has_slices(path: PathLike) -> bool:
    if suffix_of(os.fspath(path)) not in TIFF:
        return False
    from texloom.images.volume_tiff import has_slices

    return has_slices(path)
