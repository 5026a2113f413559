"""The feature cache: a file for each fitted descriptor, with a record for each image.

A file's key is a hash of the descriptor's parameters, calibration and code, and a record's is a
hash of the prepared pixels and mask. A record is the seconds taken, then the features.
"""

import dataclasses
import functools
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128

from texloom._utils.arrays import Floats
from texloom.base import hashing
from texloom.descriptors.base import Descriptor
from texloom.features.distributed import spread
from texloom.features.store import CacheWarning, Store, clear, entries, folder
from texloom.images.image_set import Images, ImageSet
from texloom.images.stack import Stack

__all__ = ["Batch", "CacheWarning", "batches", "clear", "entries", "folder"]


class Batch(NamedTuple):
    indices: list[int]
    """The images' places in their set."""
    rows: Floats
    seconds: float
    """What the rows took to compute, now or when they were cached."""


def batches(descriptor: Descriptor, images: Images, *, cache: bool = True) -> Iterator[Batch]:
    """`Descriptor.transform_batches`, computing only the rows that the cache lacks.

    On a cluster, each worker uses its own machine's cache.
    """
    ready = descriptor.ready()
    images = images if isinstance(images, ImageSet) else ImageSet(images, memory=0)
    return spread(functools.partial(_batches, cache=cache), ready, images)


def _batches(ready: Descriptor, images: ImageSet, *, cache: bool) -> Iterator[Batch]:
    with ExitStack() as opened:
        store = None
        if cache and (code := hashing.of_code(ready)):
            key = f"{code} {hashing.of_setting(ready)}"
            store = opened.enter_context(closing(Store(key, hashing.written(ready))))
        for stacks in ready.batches(images):
            timed = _stored_rows(ready, stacks, store) if store else _timed_rows(ready, stacks)
            indices = [index for stack in stacks for index in stack.indices]
            yield Batch(*ready.accept(images, indices, timed[:, 1:]), float(timed[:, 0].sum()))


def _stored_rows(descriptor: Descriptor, stacks: Sequence[Stack], store: Store) -> Floats:
    keys = [key for stack in stacks for key in _keys(stack)]
    records = store.read(keys)
    known = np.frombuffer(bytearray().join(filter(None, records)))
    if not (lacking := [place for place, record in enumerate(records) if record is None]):
        return known.reshape(len(keys), -1)
    new = _timed_rows(descriptor, _only(stacks, lacking))
    finite = np.flatnonzero(np.isfinite(new).all(axis=1))
    store.write([(keys[lacking[place]], new[place].tobytes()) for place in finite.tolist()])
    if len(lacking) == len(keys):
        return new
    # If none of the new images had anything to measure, their rows may be too short.
    timed = np.full((len(keys), len(known) // (len(keys) - len(lacking))), np.nan)
    timed[lacking, : new.shape[1]] = new
    timed[np.delete(np.arange(len(keys)), lacking)] = known.reshape(-1, timed.shape[1])
    return timed


def _timed_rows(descriptor: Descriptor, stacks: Sequence[Stack]) -> Floats:
    """Each image's share of the seconds taken, then its features."""
    began = time.perf_counter()
    rows = descriptor.rows(stacks)
    return np.column_stack([np.full(len(rows), (time.perf_counter() - began) / len(rows)), rows])


def _keys(stack: Stack) -> list[bytes]:
    pixels = stack.pixels
    if stack.valid is not None or np.ma.isMaskedArray(pixels):
        return [hashing.of_arrays(image.pixels, image.valid) for image in stack]
    # The same digests as `of_arrays` gives, without its cost for each small image.
    header = xxh3_128(f"{pixels.dtype.str}{pixels.shape[1:]}".encode())
    keys = []
    for image in np.ascontiguousarray(pixels):
        digest = header.copy()
        digest.update(image.data)
        keys.append(digest.digest())
    return keys


def _only(stacks: Sequence[Stack], places: list[int]) -> list[Stack]:
    """The images at these places of a batch."""
    wanted = np.zeros(sum(map(len, stacks)), bool)
    wanted[places] = True
    kept, start = [], 0
    for stack in stacks:
        keep = wanted[start : (start := start + len(stack))]
        if keep.all():
            kept.append(stack)
        elif keep.any():
            pixels = stack.pixels[keep]
            pixels.flags.writeable = False
            valid = None if stack.valid is None else stack.valid[keep]
            indices = np.compress(keep, stack.indices).tolist()
            kept.append(dataclasses.replace(stack, pixels=pixels, valid=valid, indices=indices))
    return kept
