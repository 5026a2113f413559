"""Where each object lies, by a label image, a label volume or polygons, and what it holds."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from texloom import _core
from texloom._utils.arrays import Array, Floats, Mask
from texloom._utils.files import PathLike
from texloom.errors import DataWarning, ImageError, TexloomError
from texloom.images.boxes import Box
from texloom.images.labels import read_shapes
from texloom.images.raster_files import open_raster
from texloom.images.sources import mask_for
from texloom.images.volume import Slices, Volume, bounding_box
from texloom.images.volume_formats import is_volume_file

_PIXELS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Outlines:
    """The objects of one image, in the order of their numbers."""

    numbers: list[int]
    shapes: Floats
    """For each: its size, and the slice, row and column of its centroid, box's start and end."""
    intensities: Floats
    """Objects × channels × mean, standard deviation, least and greatest."""
    inside: Callable[[int, Slices], Mask]
    """Gives the mask of the object at a position in `numbers`, in its box."""
    attributes: dict[str, Sequence[object]] = field(default_factory=dict)
    polygons: tuple[Array, str | None] | None = None
    """As their file has them: WKB, and its coordinate system."""


def of_labels(labels: Path | Array | Volume, image: Volume, file: PathLike | None) -> Outlines:
    """`file` is that of the image, if it has one."""
    if isinstance(labels, Path):
        whole = mask_for(image, labels, file, numbered=True)
    elif isinstance(labels, Volume):
        whole = image.aligned(labels)
    else:
        whole = image.aligned(Volume(np.ma.filled(labels[None] if labels.ndim == 2 else labels, 0)))
    if image.mask is not None:
        whole = np.where(image.mask, whole, 0)
    if (around := bounding_box(whole)) is None:
        raise ImageError("its labels hold no objects")
    numbers = _numbers(whole[around])
    sums, values = _sums(image, len(numbers)), image.array.reshape(*image.shape, -1)
    slices, rows, columns = around
    step = _PIXELS_AT_ONCE // (columns.stop - columns.start) + 1
    for plane in range(slices.start, slices.stop):
        for top in range(rows.start, rows.stop, step):
            at = plane, slice(top, min(top + step, rows.stop)), columns
            codes = (
                whole[at]
                if isinstance(numbers, range)
                else np.searchsorted(numbers, whole[at], "right")
            )
            _add(sums, codes, values[at], (plane, top, columns.start))
    shapes = sums.shapes()
    present = np.flatnonzero(shapes[:, 0])
    found = np.asarray(numbers)[present].astype(np.int64).tolist()
    intensities = sums.intensities().reshape(len(numbers), -1, 4)[present]
    return Outlines(found, shapes[present], intensities, lambda k, box: whole[box] == found[k])


def of_polygons(path: Path, layer: str | None, image: Volume, file: PathLike | None) -> Outlines:
    """Each polygon holds the pixels whose centres are inside it, whether or not others do too."""
    if file is None or image.shape[0] > 1 or is_volume_file(os.fspath(file)):
        raise ImageError(f"{path} holds polygons, which need a 2-D image file; give a label image")
    try:
        with open_raster(file) as raster:
            every = read_shapes(path, raster, layer)
    except TexloomError as error:
        raise ImageError(f"its polygons: {error}") from None
    present = every.touching(raster.whole)
    if others := len(every.geometries) - len(present):
        message = f"{file}: {others:,} of the shapes in {path} lie off it, and get no row for it"
        warnings.warn(message, DataWarning, stacklevel=2)
    shapes = every.only(present)
    sums, values = _sums(image, len(present)), image.array.reshape(*image.shape, -1)
    masks: list[tuple[Box, Array]] = []
    for position, (box, mask) in enumerate(shapes.each(raster.shape)):
        masks.append((box, np.packbits(mask)))
        if mask.size:
            _add(sums, mask * np.uint32(position + 1), values[0][box.slices], (0, box.y, box.x))

    def inside(position: int, tight: Slices) -> Mask:
        box, bits = masks[position]
        mask = np.unpackbits(bits, count=box.width * box.height).view(bool).reshape(box.shape)
        rows, columns = tight[1:]
        own = Box.spanning(rows.start, rows.stop, columns.start, columns.stop).within(box)
        return mask[own.slices][None]

    intensities = sums.intensities().reshape(len(present), values.shape[3], 4)
    numbers, polygons = (present + 1).tolist(), (shapes.wkb, shapes.crs)
    attributes: dict[str, Sequence[object]] = {**shapes.keys, **shapes.fields}
    return Outlines(numbers, sums.shapes(), intensities, inside, attributes, polygons)


def _numbers(labels: Array) -> range | Array:
    """In order, from the first above 0. Unless they are large, those that no object has too."""
    greatest = labels.max()
    if labels.min() < 0 or greatest >= 2**53 or (labels.dtype.kind == "f" and (labels % 1).any()):
        raise ImageError("its labels should be whole numbers, from 0")
    return range(1, int(greatest) + 1) if greatest < 1 << 17 else np.unique(labels[labels > 0])


def _sums(image: Volume, objects: int) -> _core.ObjectSums:
    return _core.ObjectSums(objects, len(image.channel_names()))


def _add(sums: _core.ObjectSums, codes: Array, values: Array, corner: tuple[int, int, int]) -> None:
    sums.add(np.ascontiguousarray(codes, np.uint32), np.ascontiguousarray(values, float), corner)
