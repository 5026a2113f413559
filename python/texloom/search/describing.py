"""From files to rows of features, whole or by tile, in one reading of each."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom._utils.files import PathLike
from texloom._utils.progress import Progress
from texloom.descriptors.base import Descriptor
from texloom.errors import ImageError
from texloom.features import Extractor, Tiles
from texloom.features.collection import Collection
from texloom.features.inputs import OnError
from texloom.images.boxes import Box, tiles_of
from texloom.images.calibration import Mismatch
from texloom.images.image_set import ImageSet
from texloom.images.loaders import FileLoader
from texloom.images.read import read_image
from texloom.parallel.events import Relay
from texloom.search.changes import File

_PIECES = 384
_PIECE_SIDE = 256
_PIECE_BYTES = 1 << 19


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

    def described(
        self, extractor: Extractor[Descriptor], *, cache: bool, progress: Progress
    ) -> Iterator[Described]:
        tiles = Tiles(self._tiles, edge="shift") if self._tiles else None
        batches = extractor.describe(self, tiles, cache=cache, progress=progress)
        if tiles is None:
            for indices, _, rows, *_ in batches:
                yield Described([self._files[k] for k in indices], [[None]] * len(rows), rows)
            return
        # A file enters the index with all of its tiles at once.
        for index, group in itertools.groupby(batches, lambda batch: batch.indices[0]):
            parts = list(group)
            boxes = [box for part in parts for box in part.boxes]
            yield Described([self._files[index]], [boxes], np.vstack([part.rows for part in parts]))

    def quarters(self, extractor: Extractor[Descriptor]) -> Floats:
        """Pieces × 4 × features, for the pieces whose quarters can all be described."""
        kept = (pieces for index, pieces in self._pieces.items() if index not in self.skipped)
        parts = [part for pieces in kept for piece in pieces for part in _quartered(piece)]
        found = extractor.table(ImageSet(parts, on_error=lambda _: None), warn=False)
        rows = np.full((len(parts), found.rows.shape[1]), np.nan)
        rows[found.indices] = found.rows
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
            boxes = tiles_of(pixels.shape, side, "shift")
            some = np.random.default_rng(place).permutation(len(boxes))
            self.keep_pieces(place, [boxes[which].cut(pixels).copy() for which in some[:share]])
        return pixels


def _quartered(piece: Array) -> list[Array]:
    height, width = (length // 2 for length in piece.shape[:2])
    corners = [(0, 0), (width, 0), (width, height), (0, height)]
    return [Box(x, y, width, height).cut(piece) for x, y in corners]
