"""From files to rows of features, whole or by tile, in one reading of each."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom._utils.files import PathLike
from texloom.descriptors.base import Descriptor
from texloom.errors import ImageError
from texloom.features import cache as feature_cache
from texloom.features.distributed import spread
from texloom.images.calibration import Mismatch
from texloom.images.collection import Collection
from texloom.images.image_set import ImageSet
from texloom.images.inputs import OnError
from texloom.images.loaders import FileLoader
from texloom.images.read import read_image
from texloom.images.stack import Stack
from texloom.parallel.events import Relay
from texloom.search.changes import File
from texloom.search.regions import Box, tiles_of

_PIECES = 384
_PIECE_SIDE = 256
_PIECE_BYTES = 1 << 19
_TILE_BYTES_AT_ONCE = 8 << 20


class Described(NamedTuple):
    """Some files, each with a box for each of its rows. The box of a whole image is `None`."""

    files: list[File]
    boxes: list[Sequence[Box | None]]
    rows: Floats


class Reading(Collection):
    """Files to index. If a metric is to be learned, some pieces of them are kept on the way."""

    def __init__(
        self, files: Sequence[File], tiles: int | None, on_error: OnError, *, learning: bool
    ) -> None:
        self._files, self._tiles, self._learning = list(files), tiles, learning
        chosen = np.random.default_rng(0).permutation(len(files))[: _PIECES * learning]
        self._pieces: dict[int, list[Array]] = {place: [] for place in chosen.tolist()}
        shares = dict.fromkeys(self._pieces, _PIECES // max(1, len(chosen)))
        reader = _Reader(tiles, Relay(self._files.__setitem__), Relay(self._pieces.__setitem__))
        loaders = [
            FileLoader(reader, file.path, file, place, shares.get(place, 0))
            for place, file in enumerate(files)
        ]
        super().__init__(loaders, names=[file.path for file in files], on_error=on_error)

    def described(self, fitted: Descriptor, *, cache: bool) -> Iterator[Described]:
        if self._tiles is None:
            for places, rows, _ in feature_cache.batches(fitted, self, cache=cache):
                if places:
                    yield Described([self._files[p] for p in places], [[None]] * len(places), rows)
            return
        by_tile = functools.partial(_by_tile, side=self._tiles)
        for place, boxes, rows in spread(by_tile, fitted.ready(), self):
            yield Described([self._files[place]], [boxes], rows)

    def quarters(self, fitted: Descriptor) -> Floats:
        """Pieces × 4 × features, for the pieces whose quarters can all be described."""
        kept = (pieces for place, pieces in self._pieces.items() if place not in self.skipped)
        parts = [part for pieces in kept for piece in pieces for part in _quartered(piece)]
        images, ready = ImageSet(parts, on_error=lambda _: None), fitted.ready()
        rows = np.full((len(parts), len(ready.get_feature_names_out())), np.nan)
        for stacks in ready.batches(images, warn=False):
            rows[[place for stack in stacks for place in stack.indices]] = ready.rows(stacks)
        fours = rows.reshape(-1, 4, rows.shape[1])
        return fours[np.isfinite(fours).all(axis=(1, 2))]

    def reject(self, indices: Iterable[int], error: ImageError) -> None:
        if isinstance(error, Mismatch) and not self._learning:
            error = ImageError(f"{error.reason} (--refit calibrates the index afresh)")
        super().reject(indices, error)


@dataclass(frozen=True)
class _Reader:
    """Reads a file, and hands over its present stamp and digest, and `share` pieces of it."""

    tiles: int | None
    keep_file: Callable[[int, File], None]
    keep_pieces: Callable[[int, list[Array]], None]

    def __call__(self, path: PathLike, file: File, place: int, share: int) -> Array:
        self.keep_file(place, file.examined())
        pixels = read_image(path)
        if share:
            fitting = math.isqrt(_PIECE_BYTES // (pixels.nbytes // math.prod(pixels.shape[:2])))
            side = min(self.tiles or fitting, fitting, _PIECE_SIDE)
            boxes = tiles_of(pixels.shape[0], pixels.shape[1], side)
            some = np.random.default_rng(place).permutation(len(boxes))
            self.keep_pieces(place, [boxes[which].cut(pixels).copy() for which in some[:share]])
        return pixels


def _by_tile(
    ready: Descriptor, images: ImageSet, side: int
) -> Iterator[tuple[int, list[Box], Floats]]:
    for stack in (stack for stacks in ready.batches(images) for stack in stacks):
        try:
            boxes, rows = _tile_rows(ready, stack, side)
        except ImageError as error:
            images.reject(stack.indices, error)
        else:
            yield stack.indices[0], boxes, rows


def _quartered(piece: Array) -> list[Array]:
    height, width = (length // 2 for length in piece.shape[:2])
    corners = [(0, 0), (width, 0), (width, height), (0, height)]
    return [Box(x, y, width, height).cut(piece) for x, y in corners]


def _tile_rows(ready: Descriptor, image: Stack, side: int) -> tuple[list[Box], Floats]:
    """Of a prepared image. Tiles that are mostly masked, or give no features, are left out."""
    pixels, valid = image.pixels[0], None if image.valid is None else image.valid[0]
    boxes = tiles_of(pixels.shape[0], pixels.shape[1], side)
    if valid is not None:
        boxes = [box for box in boxes if box.cut(valid).mean() >= 0.5]
    step = max(ready.threads, _TILE_BYTES_AT_ONCE // (side * side * image.layers))
    kept: list[tuple[Box, Floats]] = []
    for some in (boxes[start : start + step] for start in range(0, len(boxes), step)):
        tiles = np.stack([box.cut(pixels) for box in some])
        tiles.flags.writeable = False
        masks = None if valid is None else np.stack([box.cut(valid) for box in some])
        rows = ready.rows([Stack(tiles, masks, range(len(some)))])
        kept += [(some[place], rows[place]) for place in np.flatnonzero(np.isfinite(rows).all(1))]
    if not kept:
        raise ImageError("nothing to measure: every tile of it is mostly masked")
    return [box for box, _ in kept], np.array([row for _, row in kept])
