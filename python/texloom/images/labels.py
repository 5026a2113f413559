"""Label images, in which each object has a number."""

from pathlib import Path

import numpy as np
import PIL.Image

from texloom._utils.arrays import Array
from texloom.errors import ImageError
from texloom.images.decoded import masked
from texloom.images.read import read_image


def read_labels(file: Path) -> Array:
    """Each pixel's object number, 0 for none: a grey value, a palette index, or 0xRRGGBB."""
    if file.suffix.lower() in (".jpg", ".jpeg", ".jpe", ".jfif"):
        raise ImageError(f"its label image {file} is a JPEG, which alters the numbers; use PNG")
    try:
        labels = np.ma.filled(read_image(file), 0)
    except ImageError as error:
        raise ImageError(f"its label image {file}: {error.reason}") from None
    if (indices := _palette_indices(file)) is not None:
        return indices
    if labels.shape[2:] == (3,) and labels.dtype == np.uint8:
        is_gray = (labels == labels[..., :1]).all()
        return labels[..., 0] if is_gray else labels @ np.array([1 << 16, 1 << 8, 1], np.uint32)
    if labels.dtype.kind == "f":
        labels = np.nan_to_num(labels)
        if (labels == np.rint(labels)).all() and np.abs(labels).max() < 2**53:
            labels = labels.astype(np.int64)
    if labels.ndim != 2 or labels.dtype.kind == "f" or labels.min() < 0:
        raise ImageError(f"its label image {file} should be one band of whole numbers, from 0")
    return labels.view(np.uint8) if labels.dtype == bool else labels


def with_objects(pixels: Array, file: Path) -> Array:
    """Leave out the background, so that the objects alone calibrate the descriptor."""
    labels = read_labels(file)
    if labels.shape != pixels.shape[:2]:
        sizes = [f"{array.shape[1]} × {array.shape[0]}" for array in (pixels, labels)]
        raise ImageError(f"it is {sizes[0]}, and its label image {file} is {sizes[1]}")
    if not labels.any():
        raise ImageError(f"its label image {file} has no objects")
    return masked(pixels, labels == 0)


def _palette_indices(file: Path) -> Array | None:
    """A palette only colours the numbers, and may give two of them one colour."""
    try:
        with PIL.Image.open(file) as image:
            return np.asarray(image) if image.mode == "P" else None
    except (OSError, PIL.Image.DecompressionBombError):
        return None
