"""A TIFF whose pages are slices."""

from pathlib import Path

import numpy as np
from tifffile import PHOTOMETRIC

from texloom._utils.files import PathLike
from texloom.errors import ImageError
from texloom.images import tiff_metadata
from texloom.images.decoded import check_size
from texloom.images.tiff import Tiff
from texloom.images.volume import COLOR, Volume


def has_slices(path: PathLike) -> bool:
    """Whether it has an axis of slices, or pages of unstated meaning."""
    try:
        with Path(path).open("rb") as file, Tiff.open(file) as tiff:
            return not set(tiff.series.axes).isdisjoint("ZQI")
    # What is wrong with it is said by the reader of images.
    except Exception:
        return False


def read_stack(path: PathLike) -> Volume:
    """Pages of unstated meaning are taken for slices. A stack may have a spacing, but no origin."""
    with Path(path).open("rb") as file, Tiff.open(file) as tiff:
        axes, shape = tiff.series.axes, tiff.series.shape
        if "Z" not in axes:
            axes = axes.replace("I", "Q").replace("Q", "Z", 1)
        if "Z" not in axes:
            axes, shape = f"Z{axes}", (1, *shape)
        others = [axis for axis in axes if axis not in "ZYX"]
        if others not in ([], ["C"], ["S"]):
            raise ImageError(
                f"it holds more than slices and channels ({tiff.series.axes} {tiff.series.shape}); "
                "save each volume as a file"
            )
        order = [axes.index(axis) for axis in ["Z", "Y", "X", *others]]
        slices, rows, columns, channels = (*(shape[axis] for axis in order), 1)[:4]
        check_size(slices * rows, columns, channels)
        array = np.transpose(tiff.series.asarray().reshape(shape), order)
        names = tiff_metadata.channel_names(tiff.file, channels)
        if names is None and channels == 3 and tiff.page.photometric == PHOTOMETRIC.RGB:
            names = COLOR
        size = tiff_metadata.pixel_size(tiff.file, tiff.page)
        if size is None or not (gap := tiff_metadata.slice_spacing(tiff.file, size.unit)):
            return Volume(array, channels=names)
        return Volume(array, (gap, size.y, size.x), channels=names, unit=size.unit)
