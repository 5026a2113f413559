"""Finding copies of a picture that differ in their pixels: compressed again, resized or retouched.

Each image is reduced to a sketch, the Laplacian of a thumbnail. Two samples of one texture have
unrelated sketches.
"""

import functools
from collections import Counter
from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_128_digest

from texloom._utils.arrays import Array, Floats, in_blocks
from texloom.datasets.groups import alike, join
from texloom.images import values
from texloom.images.pixels import measurements
from texloom.parallel.blas import one_blas_thread

_SIDE = 14

SKETCH_SIZE = (_SIDE - 2) ** 2

_LEAST_CORRELATION = 0.95


def equal_rows(rows: Floats) -> list[list[int]]:
    """Sets of indices whose features are equal, but for rounding."""
    return alike(xxh3_128_digest(row.astype(np.float32).tobytes()) for row in rows)


@np.errstate(over="ignore", invalid="ignore")
def sketches(pixels: Array) -> Array:
    """A row for each image of a raw stack: of unit length, or zero if it is small or blank."""
    pixels = measurements(pixels[0])[None] if len(pixels) == 1 else pixels
    count, height, width, bands = pixels.shape
    if min(height, width) < _SIDE:
        return np.zeros((count, SKETCH_SIZE))
    # Green is most of what a grey copy keeps.
    planes = [pixels[..., band] for band in ((1, 0, 2) if bands == 3 else range(bands))]
    plane = next(filter(_holds_values, planes), planes[0])
    if np.ma.isMaskedArray(plane) or plane.dtype.kind == "f":
        valid = ~np.ma.getmaskarray(plane) & np.isfinite(np.ma.getdata(plane))
        small = _thumbnails(np.where(valid, np.ma.getdata(plane), 0))
        shares = _thumbnails(valid)
        small = np.divide(small, shares, out=np.full_like(small, np.nan), where=shares > 0.5)
    else:
        small = _thumbnails(plane)
    around = small[:, :-2, 1:-1] + small[:, 2:, 1:-1] + small[:, 1:-1, :-2] + small[:, 1:-1, 2:]
    centres = small[:, 1:-1, 1:-1].reshape(count, -1)
    detail = 4 * centres - around.reshape(count, -1)
    # What is left of a flat part is rounding, and of a masked part NaN.
    detail = np.where(np.abs(detail) > 1e-9 * np.abs(centres), detail, 0)
    return _unit(detail) * ((detail != 0).sum(axis=1, keepdims=True) > SKETCH_SIZE // 4)


def _holds_values(plane: Array) -> bool:
    is_whole = plane.dtype.kind != "f" and not np.ma.isMaskedArray(plane)
    return is_whole or bool(np.ma.filled(np.isfinite(plane), False).any())


def near_duplicates(sketched: Array, labels: Sequence[object]) -> list[list[int]]:
    """Sets of indices whose sketches nearly agree, of any size short of a whole class."""
    # Take away what the scenes share, such as a vignette or a jig. A scene counts once, or the
    # frames of a long video would be taken for that.
    weights = np.ones(len(sketched), sketched.dtype)
    for same in _agreeing(sketched):
        if len({labels[index] for index in same}) == 1:
            weights[same] = 1 / len(same)
    shared = _unit(weights @ sketched)
    sizes = Counter(labels)

    def is_copies(same: list[int]) -> bool:
        # If all of a class look alike, that is what the class looks like.
        return all(n < sizes[label] for label, n in Counter(labels[p] for p in same).items())

    own = np.vstack([_unit(part - np.outer(part @ shared, shared)) for part in in_blocks(sketched)])
    return list(filter(is_copies, _agreeing(own)))


def _agreeing(sketched: Array) -> list[list[int]]:
    """Comparing every pair would take quadratic time. Sorted by the signs of some of their entries,
    sketches that agree are nearly always neighbours under one choice of entries or another.
    """
    signs, pairs = sketched > 0, []
    for start in range(0, SKETCH_SIZE, 6):
        entries = (start + 29 * np.arange(32)) % SKETCH_SIZE
        order = np.lexsort(np.packbits(signs[:, entries], axis=1).T[::-1])
        for some in in_blocks(np.column_stack([order[:-1], order[1:]]), 4096):
            close = np.einsum("ij,ij->i", *sketched[some.T]) >= _LEAST_CORRELATION
            pairs += some[close].tolist()
    return alike(join(len(sketched), pairs).tolist())


def _unit(vectors: Array) -> Array:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 0)


def _thumbnails(planes: Array) -> Array:
    down, across = map(_weights, planes.shape[1:])
    parts = (
        down[:, rows] @ planes[:, rows].astype(float) @ across.T
        for rows in values.row_pieces(planes)
    )
    with one_blas_thread():
        return functools.reduce(np.add, parts)


@functools.lru_cache(64)
def _weights(length: int) -> Array:
    """A triangular filter for each pixel of a thumbnail's side."""
    centres = (np.arange(length) + 0.5) * _SIDE / length - 0.5
    weights = np.maximum(1 - np.abs(centres - np.arange(_SIDE)[:, None]), 0)
    return weights / weights.sum(axis=1, keepdims=True)
