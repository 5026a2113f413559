"""What a user has marked on a raster, by painting or with polygons."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from texloom._utils.arrays import Array, Integers, Mask
from texloom._utils.files import PathLike
from texloom.errors import ImageError, TexloomError
from texloom.images.boxes import Box
from texloom.images.formats import suffix_of
from texloom.images.image_set import Source
from texloom.images.labels import (
    WHITE,
    has_soft_edges,
    is_polygons,
    numbers,
    open_labels,
    read_shapes,
)
from texloom.images.raster import Raster

MAX_CLASSES = 255
_MAX_NUMBER = 9999


@dataclass(frozen=True)
class Annotations:
    read: Callable[[Box], Integers]
    """Each pixel's mark, or 0. A mark is a polygon, or all that was painted with one value."""
    blank: Callable[[Box], Mask]
    """The pixels that nothing was put on. Other unmarked ones are in doubt, or have no data."""
    label: Callable[[int], object]
    """A mark's class."""
    whole: bool
    """Whether a mark is one region, however far apart its pixels lie."""
    expected: frozenset[object] = frozenset()
    """Classes that should turn up in the raster."""
    notes: list[str] = field(default_factory=list)
    """They name no file, so a model may keep them."""
    check: Callable[[], None] = lambda: None
    """Refuses what shows only when all has been read."""
    numbers: Mapping[object, int] = field(default_factory=dict)
    """Each class's number, if the polygons have a field that numbers them from 1 to 9,999."""


def open_annotations(
    source: Source,
    raster: Raster,
    field: str | None = None,
    layer: str | None = None,
    *,
    exact: bool = False,
) -> AbstractContextManager[Annotations]:
    """The classes in a file of polygons or points, a painted image, or an array of numbers.

    A painted pixel that touches another class is unmarked, since a soft brush blends them. `exact`
    keeps every pixel of one band of numbers, unless its edges are plainly soft.
    """
    if isinstance(source, str | os.PathLike) and (
        is_polygons(source) or os.fspath(source).lower().endswith(".csv")
    ):
        return nullcontext(drawn(source, raster, field, layer))
    if field or layer:
        raise TexloomError("a field and a layer are for polygons, not a label image")
    return painted(source, raster, exact=exact)


@contextmanager
def painted(source: Source, raster: Raster, *, exact: bool = False) -> Iterator[Annotations]:
    """A class is a number other than 0, or a colour other than black and white."""
    # A GIS colours its classes' numbers with a palette; a paint program has only the colours.
    is_tiff = isinstance(source, str | os.PathLike) and "tif" in suffix_of(os.fspath(source))
    with open_labels(source, raster, "numbers" if is_tiff else "colors") as labels:
        name = labels.name
        seen: set[int] = set()
        pixels = Counter[str]()

        def read(tile: Box) -> Integers:
            around = tile.grown(1, labels.shape)
            raw, inside = _marks(labels.read(around), name), tile.within(around).slices
            is_exact = exact and labels.bands == 1 and not has_soft_edges(raw)
            raw, annotations = raw[inside], (raw if is_exact else _without_fringes(raw))[inside]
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

        def blank(tile: Box) -> Mask:
            stored = labels.read(tile)
            unknown = np.ma.getmaskarray(stored) | (np.ma.getdata(stored) < 0)
            return np.asarray((_marks(stored, name) == 0) & ~unknown.any(axis=2))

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
        yield Annotations(read, blank, label, whole=False, check=check)


def _without_fringes(annotations: Integers) -> Integers:
    """Unmark pixels that touch another mark, as do the blended ones along a soft brush's stroke."""
    if not annotations.any():
        return annotations
    lowest = ndimage.minimum_filter(np.where(annotations > 0, annotations, annotations.max()), 3)
    return np.where(lowest == ndimage.maximum_filter(annotations, 3), annotations, 0)


def _marks(pixels: Array, name: str) -> Integers:
    try:
        marks = numbers(np.ma.getdata(pixels)).astype(np.intp).clip(0, None)
    except ImageError as error:
        raise ImageError(error.reason, name) from None
    return np.where(marks == WHITE, 0, marks) if pixels.shape[2] == 3 else marks


def _class_numbers(fields: Mapping[str, list[object]], classes: list[object]) -> dict[object, int]:
    for column in (classes, *fields.values()):
        pairs = {(name, n) for name, n in zip(classes, column, strict=True) if isinstance(n, int)}
        fits = all(isinstance(n, int) and 1 <= n <= _MAX_NUMBER for n in column)
        if fits and len(pairs) == len(set(classes)) == len(set(column)):
            return dict(pairs)
    return {}


def drawn(path: PathLike, raster: Raster, field: str | None, layer: str | None) -> Annotations:
    """A pixel is marked if its centre is in a shape, and in none of another class."""
    shapes = read_shapes(path, raster, layer)
    values = shapes.classes(field)
    usable = np.flatnonzero([value is not None for value in values] & shapes.are_drawn)
    classes, codes = np.unique(np.array([values[k] for k in usable]), return_inverse=True)
    if len(classes) > MAX_CLASSES:
        raise TexloomError(f"{path} has over {MAX_CLASSES} classes; is that the right field?")
    notes = []
    if unusable := len(values) - len(usable):
        notes.append(f"Left out, for want of a class or a shape: {unusable}.")
    if outside := len(np.setdiff1d(usable, shapes.touching(raster.whole))):
        notes.append(f"Left out, as they lie off the raster: {outside}.")
    numbered = _class_numbers(shapes.only(usable).fields, [values[k] for k in usable])
    # In order of class, so that drawing forwards and backwards shows where two classes overlap.
    order = np.argsort(codes, kind="stable")
    ordered, code_of = shapes.only(usable[order]), np.append(-1, codes[order])

    def read(tile: Box) -> Integers:
        last, first = ordered.burn(tile), ordered.burn(tile, backwards=True)
        return np.where(code_of[last] == code_of[first], last, 0)

    def blank(tile: Box) -> Mask:
        return np.asarray(ordered.burn(tile) == 0)

    def label(mark: int) -> object:
        return classes[code_of[mark]].item()

    expected = frozenset(classes.tolist())
    return Annotations(read, blank, label, True, expected, notes, numbers=numbered)
