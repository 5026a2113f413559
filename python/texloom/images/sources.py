"""Reading a file that may hold an image or a volume, with its mask or labels."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from texloom._utils.arrays import Array
from texloom._utils.files import PathLike
from texloom.images.labels import read_labels, read_mask, with_mask, with_objects
from texloom.images.raster_files import georeference_of, pixel_size
from texloom.images.stack import Stack
from texloom.images.volume import Volume
from texloom.images.volume_files import aligned_file, is_stack, read_source, read_volume
from texloom.images.volume_formats import is_volume_file


def read_masked(file: PathLike, mask: Path | None) -> Array | Volume:
    """With all that lies outside the mask left out."""
    source = _read_beside(file, mask)
    if mask is None:
        return source
    if isinstance(source, Volume):
        return source.with_mask(mask_for(source, mask))
    return with_mask(source, mask, file)


def read_with_objects(file: PathLike, labels: Path, layer: str | None = None) -> Array | Volume:
    """With an image's background left out, so that its objects alone calibrate a descriptor."""
    source = _read_beside(file, labels)
    return source if isinstance(source, Volume) else with_objects(source, labels, file, layer)


def read_located(file: PathLike, companion: Path | None = None, *, masks: bool = False) -> Volume:
    """A volume, or an image as one slice with its pixel size.

    The companion is a mask if `masks`. The values outside it are kept, since resampling needs them.
    """
    volume = _as_volume(_read_beside(file, companion), file)
    if companion is None or not masks:
        return volume
    return volume.with_mask(mask_for(volume, companion, file))


def mask_for(
    volume: Volume, path: Path, image: PathLike | None = None, *, numbered: bool = False
) -> Array:
    """A mask, or if `numbered` a label file, on a volume's grid.

    That of a lone slice may be a picture or polygons, which must lie on the file `image`.
    """
    if volume.shape[0] > 1 or is_volume_file(os.fspath(path)):
        return aligned_file(volume, path)
    return volume.aligned(Volume((read_labels if numbered else read_mask)(path, image)[None]))


def located(image: Volume, file: PathLike) -> Volume:
    """A picture as a slice, with the pixel size that its file states."""
    if image.shape[0] > 1 or is_volume_file(os.fspath(file)) or not (size := pixel_size(file)):
        return image
    return replace(image, spacing=(size.x, size.y, size.x), unit=size.unit)


def transform_of(file: PathLike) -> Any:
    """From a picture's pixels to a map's coordinates, if its file gives them."""
    georeference = None if is_volume_file(os.fspath(file)) else georeference_of(file)
    return georeference and georeference.transform


def _read_beside(file: PathLike, companion: Path | None) -> Array | Volume:
    """As a volume if its mask or labels are one. Otherwise a few pages would be bands."""
    if companion is not None and is_stack(companion) and is_stack(file):
        return read_volume(file)
    source = read_source(file)
    if companion is not None and is_volume_file(os.fspath(companion)):
        return _as_volume(source, file)
    return source


def _as_volume(source: Array | Volume, file: PathLike) -> Volume:
    return source if isinstance(source, Volume) else located(Stack.of(source).as_volume(0), file)
