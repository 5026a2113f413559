"""What a user has marked on a raster, by painting or with polygons."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from texloom._utils.arrays import Array, Integers
from texloom.errors import ImageError
from texloom.images.boxes import Box
from texloom.images.image_set import Source
from texloom.images.raster import Raster
from texloom.images.raster_files import open_raster

MAX_CLASSES = 255

_WHITE = 0xFFFFFF


@dataclass(frozen=True)
class Annotations:
    read: Callable[[Box], Integers]
    """Each pixel's mark, or 0. A mark is a polygon, or all that was painted with one value."""
    label: Callable[[int], object]
    """A mark's class."""
    whole: bool
    """Whether a mark is one region, however far apart its pixels lie."""
    expected: frozenset[object] = frozenset()
    """Classes that should turn up in the raster."""
    notes: list[str] = field(default_factory=list)
    check: Callable[[], None] = lambda: None
    """Refuses what shows only when all has been read."""


@contextmanager
def painted(source: Source, raster: Raster) -> Iterator[Annotations]:
    """A class is a number other than 0, or a colour other than black and white."""
    with open_raster(source, indices=True) as labels:
        name = "the label image" if isinstance(source, np.ndarray) else labels.name
        _check_overlay(labels, raster, name)
        seen: set[int] = set()
        pixels = Counter[str]()

        def read(tile: Box) -> Integers:
            around = tile.grown(1, labels.shape)
            raw, inside = _marks(labels.read(around), name), tile.within(around).slices
            raw, annotations = raw[inside], _without_fringes(raw)[inside]
            kinds = {"blank": raw == 0, "white": raw == 255, "fringe": raw != annotations}
            pixels.update({kind: int(mask.sum()) for kind, mask in kinds.items()}, all=raw.size)
            seen.update(np.unique(annotations[annotations > 0]).tolist())
            if len(seen) > MAX_CLASSES:
                raise ImageError(
                    f"it has over {MAX_CLASSES} different values: paint with a hard pencil, on an "
                    "empty layer, and save it as PNG or TIFF",
                    name,
                )
            return annotations

        def check() -> None:
            if 2 * pixels["fringe"] > pixels["all"]:
                raise ImageError(
                    "it looks like a picture, not labels: paint on an empty layer, and save that "
                    "alone",
                    name,
                )
            if labels.bands == 1 and not pixels["blank"] and 2 * pixels["white"] > pixels["all"]:
                raise ImageError(
                    "most of it is 255 and none is 0: make 255 into 0 if it is no label, or into "
                    "another number if it is a class",
                    name,
                )

        label = "#{:06x}".format if labels.bands == 3 else int
        yield Annotations(read, label, whole=False, check=check)


def _check_overlay(labels: Raster, raster: Raster, name: str) -> None:
    if name.lower().endswith((".jpg", ".jpeg")):
        raise ImageError("JPEG smears labels into other values; save them as PNG or TIFF", name)
    if labels.shape != raster.shape:
        sizes = [f"{width} × {height}" for height, width in (labels.shape, raster.shape)]
        raise ImageError(f"it is {sizes[0]}, and must be the raster's size, {sizes[1]}", name)
    if labels.bands not in (1, 3) or (labels.bands == 3 and labels.dtype != np.uint8):
        raise ImageError("it should have one band of whole numbers, or 8-bit colours", name)
    own, its = (one.georeference and one.georeference.transform for one in (labels, raster))
    if own and its:
        corners = [[0, raster.shape[1], 0], [0, 0, raster.shape[0]], [1, 1, 1]]
        moved = np.linalg.solve(np.reshape(its, (3, 3)), np.reshape(own, (3, 3)) @ corners)
        if np.abs(moved - corners).max() > 1:
            raise ImageError(
                "it lies elsewhere than the raster; warp it to the raster's grid", name
            )


def _without_fringes(annotations: Integers) -> Integers:
    """Unmark pixels that touch another mark, as do the blended ones along a soft brush's stroke."""
    if not annotations.any():
        return annotations
    lowest = ndimage.minimum_filter(np.where(annotations > 0, annotations, annotations.max()), 3)
    return np.where(lowest == ndimage.maximum_filter(annotations, 3), annotations, 0)


def _marks(pixels: Array, name: str) -> Integers:
    values = np.nan_to_num(np.ma.filled(pixels, 0))
    if values.shape[2] == 3:
        colors = values @ np.array([1 << 16, 1 << 8, 1])
        return np.where(colors == _WHITE, 0, colors)
    annotations = values[..., 0].clip(0, None).astype(np.intp)
    if (annotations != values[..., 0].clip(0, None)).any():
        raise ImageError("its values should be whole numbers, with 0 for no label", name)
    return annotations
