"""The feature cache: a file for each fitted descriptor, with a record for each image.

A file's key is a hash of the descriptor's parameters, calibration and code, and a record's is a
hash of the prepared pixels and mask. A record is the seconds taken, then the features. Tiles and
objects have a record for each batch.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np
from xxhash import xxh3_128

from texloom._utils.arrays import Floats
from texloom.base import hashing
from texloom.base.component import Component
from texloom.features.store import Store
from texloom.images.stack import Stack

Compute = Callable[[Sequence[Stack]], tuple[Floats, float]]
"""Gives the rows of prepared images, and the seconds that they took."""


@contextmanager
def open_cache(descriptor: Component) -> Iterator["Cache | None"]:
    """`None` for a descriptor whose code is in no file, as an edit of it could not be noticed."""
    if not (code := hashing.of_code(descriptor)):
        yield None
        return
    key = f"{code} {hashing.of_setting(descriptor)}"
    with closing(Store(key, hashing.setting(descriptor))) as store:
        yield Cache(store)


@dataclasses.dataclass
class Cache:
    """Its methods give what `compute` would, and call it only for what the store lacks."""

    store: Store

    def by_image(self, stacks: Sequence[Stack], compute: Compute) -> tuple[Floats, float]:
        keys = [key for stack in stacks for key in _keys(stack)]
        records = self.store.read(keys)
        known = np.frombuffer(bytearray().join(filter(None, records)))
        if not (lacking := [k for k, record in enumerate(records) if record is None]):
            timed = known.reshape(len(keys), -1)
            return timed[:, 1:], float(timed[:, 0].sum())
        rows, seconds = compute(_only(stacks, lacking))
        new = np.column_stack([np.full(len(rows), seconds / len(rows)), rows])
        finite = np.flatnonzero(np.isfinite(rows).all(axis=1)).tolist()
        self.store.write([(keys[lacking[k]], new[k].tobytes()) for k in finite])
        if len(lacking) == len(keys):
            return rows, seconds
        # If none of the new images had anything to measure, their rows may be too short.
        timed = np.full((len(keys), len(known) // (len(keys) - len(lacking))), np.nan)
        timed[lacking, : new.shape[1]] = new
        timed[np.delete(np.arange(len(keys)), lacking)] = known.reshape(-1, timed.shape[1])
        return timed[:, 1:], float(timed[:, 0].sum())

    def by_batch(self, stacks: Sequence[Stack], compute: Compute) -> tuple[Floats, float]:
        digest = xxh3_128(repr([(s.pixels.shape, s.valid is None) for s in stacks]).encode())
        for part in (part for s in stacks for part in (s.pixels, s.valid) if part is not None):
            digest.update(np.ascontiguousarray(part).data)
        if record := self.store.read([key := digest.digest()])[0]:
            known = np.frombuffer(record)
            return known[1:].reshape(sum(map(len, stacks)), -1), float(known[0])
        rows, seconds = compute(stacks)
        self.store.write([(key, np.append(seconds, rows).tobytes())])
        return rows, seconds


def _keys(stack: Stack) -> list[bytes]:
    pixels = stack.pixels
    if stack.valid is not None or type(pixels) is not np.ndarray:
        return [hashing.of_arrays(image.pixels, image.valid) for image in stack]
    # The same digests as `of_arrays` gives, without its cost for each small image.
    header = xxh3_128(f"{pixels.dtype.str}{pixels.shape[1:]}".encode())
    keys = []
    for image in np.ascontiguousarray(pixels):
        digest = header.copy()
        digest.update(image.data)
        keys.append(digest.digest())
    return keys


def _only(stacks: Sequence[Stack], positions: list[int]) -> list[Stack]:
    """The images at these positions of a batch."""
    wanted = np.zeros(sum(map(len, stacks)), bool)
    wanted[positions] = True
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
