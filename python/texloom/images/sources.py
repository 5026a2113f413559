"""Reading a file that may hold an image or a volume, with its mask."""

import os
from pathlib import Path

from texloom._utils.arrays import Array
from texloom._utils.files import PathLike
from texloom.errors import ImageError
from texloom.images.read import read_image
from texloom.images.volume import Volume
from texloom.images.volume_formats import TIFF, is_volume_file, suffix_of


def read_source(path: PathLike) -> Array | Volume:
    name = os.fspath(path)
    if not is_volume_file(name):
        try:
            return read_image(path)
        except ImageError:
            if not _is_tiff_stack(name):
                raise
    from texloom.images.volume_files import read_volume

    return read_volume(path)


def read_masked(file: PathLike, mask: Path | None) -> Array | Volume:
    """With all that lies outside the mask left out."""
    from texloom.images.pixels import with_mask

    source = read_source(file)
    if mask is None:
        return source
    if isinstance(source, Volume):
        from texloom.images.volume_files import mask_for

        return source.with_mask(mask_for(source, mask))
    return with_mask(source, mask)


def read_with_objects(file: PathLike, labels: Path) -> Array | Volume:
    """With an image's background left out, so that its objects alone calibrate a descriptor."""
    from texloom.images.labels import with_objects

    source = read_source(file)
    return source if isinstance(source, Volume) else with_objects(source, labels)


def _is_tiff_stack(name: str) -> bool:
    from texloom.images.volume_tiff import declares_slices

    return suffix_of(name) in TIFF and declares_slices(Path(name))
