"""A row for each object of a label image."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import PIL.Image
from scipy import ndimage

from texloom._utils.arrays import Array
from texloom._utils.progress import Progress
from texloom.descriptors.base import Descriptor
from texloom.errors import ImageError
from texloom.features.distributed import spread
from texloom.images.decoded import masked
from texloom.images.image_set import ImageSet
from texloom.images.inputs import OnError, raise_error
from texloom.images.read import read_image
from texloom.images.stack import Image, Stack
from texloom.parallel.events import Relay
from texloom.tables.writers import Rows

_BATCH_BYTES = 8 << 20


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


def object_rows(
    descriptor: Descriptor,
    images: ImageSet,
    label_files: Sequence[Path],
    on_error: OnError,
    progress: Progress,
) -> Iterator[Rows]:
    """Each object is described as its bounding box, with the other pixels left out."""
    work = functools.partial(
        _rows, on_error=Relay(on_error or raise_error), progress=Relay(progress)
    )
    return spread(work, descriptor, images, label_files)


def _rows(
    descriptor: Descriptor,
    images: ImageSet,
    label_files: Sequence[Path],
    on_error: Callable[[ImageError], object],
    progress: Progress,
) -> Iterator[Rows]:
    side = descriptor.smallest

    def skip(name: str, number: int) -> None:
        reason = "nothing to measure: it is too small or too thin for the descriptor"
        on_error(ImageError(reason, f"{name}, object {number}"))

    for stacks in descriptor.batches(images):
        for stack in stacks:
            (index,), (image,) = stack.indices, stack
            name = images.name(index)
            for batch in _batches(image, read_labels(label_files[index])):
                large = {
                    n: crop for n, crop in batch.items() if min(crop.pixels.shape[1:3]) >= side
                }
                rows = descriptor.rows(list(large.values())) if large else np.empty((0, 0))
                finite = np.asarray(np.isfinite(rows).all(axis=1))
                numbers = np.compress(finite, list(large)).tolist()
                for number in sorted(batch.keys() - numbers):
                    skip(name, number)
                if numbers:
                    yield Rows([name] * len(numbers), numbers, rows[finite])
            progress("describing", index + 1, len(images))


def _batches(image: Image, labels: Array) -> Iterator[dict[int, Stack]]:
    """Prepared crops by number, in bounded memory however far the boxes overlap."""
    numbers: Sequence[int] = range(1, int(labels.max()) + 1)
    # `find_objects` takes memory for every number up to the largest.
    if len(numbers) > 1 << 16:
        present = np.union1d(labels[labels > 0], np.zeros(1, labels.dtype))
        numbers, labels = present[1:].tolist(), np.searchsorted(present, labels)
    batch: dict[int, Stack] = {}
    size = 0
    for place, box in enumerate(ndimage.find_objects(labels)):
        if box is None:
            continue
        valid = labels[box] == place + 1
        if image.valid is not None:
            valid &= image.valid[box]
        pixels = np.ascontiguousarray(image.pixels[box] * valid[..., None])
        pixels.flags.writeable = False
        mask = None if valid.all() else np.ascontiguousarray(valid)
        batch[numbers[place]] = Image(pixels, mask).stack()
        if (size := size + pixels.nbytes + 1000) >= _BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _palette_indices(file: Path) -> Array | None:
    """A palette only colours the numbers, and may give two of them one colour."""
    try:
        with PIL.Image.open(file) as image:
            return np.asarray(image) if image.mode == "P" else None
    except (OSError, PIL.Image.DecompressionBombError):
        return None
