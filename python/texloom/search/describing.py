"""From files to rows of features, whole or by tile, in one reading of each."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom._utils.files import PathLike
from texloom._utils.progress import Progress
from texloom.descriptors.base import Descriptor
from texloom.errors import ImageError
from texloom.features import Extractor, Tiles, quarters
from texloom.features.collection import Collection
from texloom.features.inputs import OnError
from texloom.images.boxes import Box
from texloom.images.calibration import Mismatch
from texloom.images.loaders import FileLoader
from texloom.images.read import read_raw
from texloom.parallel.events import Relay
from texloom.search.changes import File


class Described(NamedTuple):
    """Some files, each with a box for each of its rows. The box of a whole image is `None`."""

    files: list[File]
    boxes: list[Sequence[Box | None]]
    rows: Floats


class Reading(Collection):
    """Files to index. If a metric is to be learned, some pieces of them are kept on the way."""

    def __init__(
        self,
        files: Sequence[File],
        tiles: int | None,
        on_error: OnError,
        *,
        learning: bool,
        cache: bool,
        progress: Progress,
    ) -> None:
        self._files, self._tiles, self._learning = list(files), tiles, learning
        self._cache, self._progress = cache, progress
        shares = quarters.shares(len(files) * learning)
        self._pieces: dict[int, list[Array]] = {index: [] for index in shares}
        reader = _Reader(tiles, Relay(self._files.__setitem__), Relay(self._pieces.__setitem__))
        loaders = [
            FileLoader(reader, file.path, file, index, shares.get(index, 0))
            for index, file in enumerate(files)
        ]
        super().__init__(loaders, names=[file.path for file in files], on_error=on_error)

    def described(self, extractor: Extractor[Descriptor]) -> Iterator[Described]:
        tiles = Tiles(self._tiles, edge="shift") if self._tiles else None
        batches = extractor.describe(self, tiles, cache=self._cache, progress=self._progress)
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
        kept = (pieces for index, pieces in self._pieces.items() if index not in self.skipped)
        return quarters.describe(extractor, itertools.chain.from_iterable(kept), cache=self._cache)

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

    def __call__(self, path: PathLike, file: File, index: int, share: int) -> Array:
        self.keep_file(index, file.examined())
        pixels = read_raw(path)
        if share:
            self.keep_pieces(index, quarters.pieces_of(pixels, share, index, self.tiles))
        return pixels
