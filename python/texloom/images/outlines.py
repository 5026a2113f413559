"""Where each object of a label image or volume lies."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom.errors import ImageError
from texloom.images.volume import Slices, Volume, bounding_box


class Outlines(NamedTuple):
    numbers: list[int]
    boxes: list[Slices]
    """Of slices, rows and columns."""
    inside: Callable[[int], Mask]
    """Gives the mask in the box of the object at a position in these lists."""


def outlines_of(labels: Path | Array | Volume, image: Volume) -> Outlines:
    if isinstance(labels, Path):
        from texloom.images.volume_files import mask_for

        return _of_numbers(mask_for(image, labels, numbered=True))
    if not isinstance(labels, Volume):
        labels = np.asanyarray(labels)
        labels = Volume(np.ma.filled(labels[None] if labels.ndim == 2 else labels, 0))
    return _of_numbers(image.aligned(labels))


def _of_numbers(whole: Array) -> Outlines:
    from scipy import ndimage

    around = bounding_box(whole) or (slice(0, 1),) * 3
    labels = whole[around]
    if (
        labels.min() < 0
        or labels.max() >= 2**53
        or (labels.dtype.kind == "f" and (labels % 1).any())
    ):
        raise ImageError("its labels should be whole numbers, from 0")
    labels = labels if labels.dtype.kind in "iu" else labels.astype(np.int64)
    numbers: Sequence[int] = range(int(labels.max()) + 1)
    # `find_objects` takes memory for every number up to the largest.
    if len(numbers) > 1 << 16:
        present = np.union1d(labels[labels > 0], np.zeros(1, labels.dtype))
        numbers, labels = present.tolist(), np.searchsorted(present, labels)
    found = [(code, at) for code, at in enumerate(ndimage.find_objects(labels), start=1) if at]
    front, top, left = (part.start for part in around)
    boxes: list[Slices] = [
        (
            slice(z.start + front, z.stop + front),
            slice(y.start + top, y.stop + top),
            slice(x.start + left, x.stop + left),
        )
        for _, (z, y, x) in found
    ]

    def inside(position: int) -> Mask:
        code, at = found[position]
        return np.equal(labels[at], code)

    return Outlines([numbers[code] for code, _ in found], boxes, inside)
