"""Choosing training windows among marked pixels, and the groups that are held out whole."""

import functools
import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from texloom._utils.arrays import Array, Integers
from texloom._utils.progress import Progress
from texloom.datasets.groups import alike, join, members_of
from texloom.descriptors.base import Descriptor
from texloom.errors import ImageError, TexloomError
from texloom.features import Extractor
from texloom.features.windows import whole_spans
from texloom.images.annotations import Annotations
from texloom.images.boxes import Box, tiles_of
from texloom.images.image_set import ImageSet
from texloom.images.raster import Raster

MOST_WINDOWS = 400
"""Of a class."""

_TILE = 1024
_MOST_CELLS = 1_000_000

_NEARLY = 0.9
"""A window must be this nearly as full of its class as the fullest window of its region."""


class Examples(NamedTuple):
    centres: Integers
    """A row and a column each."""
    labels: Array
    groups: Integers


def choose(annotations: Annotations, raster: Raster, window: int, progress: Progress) -> Examples:
    """Windows that lie inside regions or, where those are strokes or small, are centred on them."""
    spacing = max(1, window // 4, round((np.prod(raster.shape) / _MOST_CELLS) ** 0.5))
    tiles, found = tiles_of(raster.shape, spacing * max(1, _TILE // spacing)), []
    for done, tile in enumerate(tiles):
        progress("reading the labels", done, len(tiles))
        found += _candidates(annotations, raster, tile, window, spacing)
    annotations.check()
    if not found:
        raise TexloomError("no pixel of the raster has a label")
    *coordinates, numbers, fullness = map(np.concatenate, zip(*found, strict=True))
    centres = np.column_stack(coordinates)
    distinct, mark = np.unique(numbers, return_inverse=True)
    labels = np.array([annotations.label(number) for number in distinct.tolist()])[mark]
    codes = np.unique(labels, return_inverse=True)[1]
    groups = touching_groups(
        centres // (window + spacing), codes, mark if annotations.whole else None
    )

    regions = mark if annotations.whole else groups
    fullest = ndimage.maximum(fullness, regions, np.arange(regions.max() + 1))
    good = np.flatnonzero(fullness >= _NEARLY * np.asarray(fullest)[regions])
    # Regions take turns, so that a large one does not crowd out the small ones of its class.
    good, turn = np.random.default_rng(0).permutation(good), np.empty(len(good), np.intp)
    for places in members_of(regions[good]):
        turn[places] = np.arange(len(places))
    good = good[np.argsort(turn, kind="stable")]
    kept = np.sort(np.concatenate([good[p[:MOST_WINDOWS]] for p in members_of(codes[good])]))
    return Examples(centres[kept], labels[kept], groups[kept])


def describe_at(
    ready: Descriptor, raster: Raster, centres: Integers, window: int, progress: Progress
) -> tuple[Integers, Array]:
    """Which of some windows have anything to measure, and their features."""
    spans = [
        whole_spans(own, window, size) for own, size in zip(centres.T, raster.shape, strict=True)
    ]
    tiles = [Box.spanning(*rows, *columns) for rows, columns in zip(*spans, strict=True)]

    def load(tile: Box) -> Array:
        try:
            return raster.read(tile)
        except ImageError as error:
            # A window with nothing to measure is skipped, but a damaged file ends the work.
            raise TexloomError(str(error)) from error

    loaders = [functools.partial(load, tile) for tile in tiles]
    images = ImageSet(loaders, on_error=lambda _: None, memory=0)
    rows = Extractor(ready).table(images, warn=False, progress=progress).rows
    return images.kept, rows


def scattered(
    ready: Descriptor, raster: Raster, count: int, window: int, progress: Progress
) -> tuple[Integers, Array, Array]:
    """Up to `count` windows from all over the data: centres, features, and their neighbours'."""
    random = np.random.default_rng(0)

    def described(centres: Integers) -> tuple[Integers, Array, Array]:
        centres = centres[np.lexsort(centres.T[::-1])]
        # The neighbour is beside or below, and so mostly of the same texture.
        moves = window * np.eye(2, dtype=int)[random.integers(0, 2, count)]
        moves[(centres + moves + window // 2 > raster.shape).any(axis=1)] *= -1
        pairs = np.stack([centres, centres + moves], axis=1).reshape(-1, 2)
        kept, rows = describe_at(ready, raster, pairs, window, progress)
        firsts = np.flatnonzero((np.diff(kept) == 1) & (kept[:-1] % 2 == 0))
        return pairs[kept[firsts]], rows[firsts], rows[firsts + 1]

    found = described(random.integers(0, raster.shape, (count, 2)))
    if not 0 < len(found[0]) < count / 2:
        return found
    # Most of the raster is nodata, so draw again, round the windows that had data.
    reach = int((np.prod(raster.shape) / count) ** 0.5) + 1
    near = random.choice(found[0], count) + random.integers(-reach, reach + 1, (count, 2))
    return described(near.clip(0, np.subtract(raster.shape, 1)))


def _candidates(
    annotations: Annotations, raster: Raster, tile: Box, window: int, spacing: int
) -> list[tuple[Array, ...]]:
    """For each class, its best pixel in each cell: row, column, mark, and the window's fullness."""
    around = tile.grown(window // 2, raster.shape)
    read, inside = annotations.read(around), tile.within(around).slices
    classes = defaultdict(list)
    for mark in np.unique(read[inside][read[inside] > 0]).tolist():
        classes[annotations.label(mark)].append(mark)
    found: list[tuple[Array, ...]] = []
    for own in classes.values():
        marked = np.isin(read, own)
        fullness = (ndimage.uniform_filter(marked, window, np.float32) * marked)[inside]
        padded = np.pad(fullness, [(0, -side % spacing) for side in tile.shape])
        blocks = padded.reshape(len(padded) // spacing, spacing, -1, spacing).swapaxes(1, 2)
        cells = blocks.reshape(*blocks.shape[:2], -1)
        down, across = np.nonzero(cells.max(axis=2) > 0)
        rows, columns = np.divmod(cells[down, across].argmax(axis=1), spacing)
        at = down * spacing + rows, across * spacing + columns
        found.append((at[0] + tile.y, at[1] + tile.x, read[inside][at], fullness[at]))
    return found


def touching_groups(squares: Integers, codes: Integers, shapes: Integers | None) -> Integers:
    """Windows of one class stay together if they are of one shape, or could share a pixel.

    `squares` are at least a window across, so such windows lie in the same or adjoining ones.
    """
    stride = squares.max() + 3
    keys = (codes * stride + squares[:, 0] + 1) * stride + squares[:, 1] + 1
    distinct, node = np.unique(keys, return_inverse=True)
    links: list[list[int]] = []
    for down, across in itertools.product((0, 1), (-1, 0, 1)):
        others = distinct + down * stride + across
        both = np.flatnonzero(np.isin(others, distinct))
        links += np.column_stack([both, np.searchsorted(distinct, others[both])]).tolist()
    if shapes is not None:
        links += [node[same].tolist() for same in alike(shapes.tolist())]
    return join(len(distinct), links)[node]
