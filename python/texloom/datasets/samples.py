"""Reading a data set's files once, to check, cut and hash them."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from texloom._utils.arrays import Array
from texloom._utils.progress import Progress
from texloom.base import hashing
from texloom.datasets.near_duplicates import sketches
from texloom.errors import ImageError, TexloomError
from texloom.features import Tiles
from texloom.images import pixels as operations
from texloom.images.boxes import MAX_TILES, Box
from texloom.images.image_set import ImageSet
from texloom.images.loaders import FileLoader
from texloom.images.pixels import Size
from texloom.images.sources import read_masked
from texloom.images.stack import Stack
from texloom.images.volume import Volume

_Piece = tuple[str, Box, tuple[bytes, bytes]]
"""What a sample adds to its file's name, its box in the image, and its two digests."""

_MEMORY = 512 << 20
_MOST_KEPT_FILES = 20_000
"""Of more, no pixels are kept: the samples themselves then take much of the memory."""


@dataclass(frozen=True, slots=True)
class Sample:
    """An image, a tile of one, or a volume."""

    name: str
    file: int
    """The index of the file that it came from."""
    digest: bytes
    likeness: bytes
    """Equal for copies, even mirrored or turned ones."""
    file_likeness: bytes
    source: Array | Volume | Callable[[], Array | Volume] | None = None
    """The pixels while memory allows, and then a function that reads them again."""
    shape: tuple[int, ...] = ()
    """Height, width, bands; of a volume, those of a slice."""
    is_8_bit: bool = False
    is_flat_tile: bool = False
    reread: FileLoader | None = None
    """Reads the pixels from their file, as a worker on a cluster does."""
    sketch: Array | None = None
    """Of the whole file, for finding copies whose pixels differ."""


class _Cut(NamedTuple):
    """One file, and the samples to be made of it."""

    position: int
    image: Array | Volume
    likeness: bytes
    pieces: list[_Piece]
    sketch: Array


class _Reader:
    """Gives a box of an image, as it is once masked and resized."""

    def __init__(self, resize: Size | None, tiles: int | None, nodata: Sequence[float]) -> None:
        self._resize, self._tiles, self._nodata = resize, tiles, nodata
        # A file's tiles are asked for one after another.
        self._read_again = functools.lru_cache(4)(self.read) if tiles else self.read

    def read(self, file: Path, mask: Path | None) -> Array | Volume:
        image = read_masked(file, mask)
        if isinstance(image, Volume):
            if not (self._resize or self._tiles):
                return image
            if image.shape[0] > 1:
                raise ImageError("it is a volume, and tiles and resize are for 2-D images")
            image = Stack.of(image).pixels[0]
        if self._resize is None:
            return image
        return operations.resized(image, self._resize, self._nodata)

    def __call__(self, file: Path, mask: Path | None, box: Box) -> Array | Volume:
        image = self._read_again(file, mask)
        return image if isinstance(image, Volume) else image[box.slices]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reader, (self._resize, self._tiles, self._nodata)


def read_samples(
    files: Mapping[int, Path],
    names: Sequence[str],
    *,
    masks: Mapping[int, Path],
    resize: Size | None,
    tiles: int | None,
    nodata: Sequence[float],
    on_error: Callable[[ImageError], object],
    threads: int,
    progress: Progress,
) -> Iterator[Sample]:
    """The samples of the files, which are keyed by their indices in `names`."""
    indices = list(files)

    reader = _Reader(resize, tiles, nodata)

    def cut(stack: Stack) -> list[_Cut]:
        sketched = sketches(stack.preview).astype(np.float32)
        if isinstance(volume := stack.source(), Volume):
            return [_Cut(stack.indices[0], volume, *_of_volume(volume), sketched[0])]
        images = stack.pixels[..., 0] if stack.layers == 1 else stack.pixels
        return [
            _Cut(index, image, *_of_image(image, tiles), sketch)
            for index, image, sketch in zip(stack.indices, images, sketched, strict=True)
        ]

    loaders = [functools.partial(reader.read, files[p], masks.get(p)) for p in indices]
    images = ImageSet(loaders, names=[names[p] for p in indices], on_error=on_error, memory=0)
    room, count = _MEMORY if len(files) <= _MOST_KEPT_FILES else 0, 0
    found = itertools.chain.from_iterable(images.map(cut, threads))
    for index, image, file_likeness, pieces, sketch in found:
        file, room = indices[index], room - image.nbytes
        if tiles and (count := count + len(pieces)) > MAX_TILES:
            raise TexloomError(f"that makes over {MAX_TILES:,} tiles, the limit; use larger ones")
        for suffix, box, digests in pieces:
            piece = image.middle_slice() if isinstance(image, Volume) else image[box.slices]
            source = image if isinstance(image, Volume) else piece
            reread = FileLoader(reader, files[file], masks.get(file), box)
            yield Sample(
                names[file] + suffix,
                file,
                *digests,
                file_likeness,
                source if room >= 0 else reread,
                np.atleast_3d(piece).shape,
                piece.dtype == np.uint8,
                bool(tiles and (piece[0] == piece[0, 0]).all() and (piece == piece[0, 0]).all()),
                reread,
                sketch,
            )
        progress("reading images", index + 1, len(indices))


def _of_image(image: Array, tiles: int | None) -> tuple[bytes, list[_Piece]]:
    digests = operations.picture_digests(image)
    pieces = _tiles(image, tiles) if tiles else [("", Box.whole(image.shape), digests)]
    if not pieces or not operations.valid_share(image):
        raise ImageError("its mask leaves nothing to measure")
    return digests[1], pieces


def _of_volume(volume: Volume) -> tuple[bytes, list[_Piece]]:
    """Regions of one scan have the same likeness, so they are held out together."""
    if volume.mask is not None and not volume.mask.any():
        raise ImageError("its mask leaves nothing to measure")
    likeness = hashing.of_arrays(volume.array)
    rest = hashing.of_arrays(np.frombuffer(likeness), np.array(volume.spacing or 0), volume.mask)
    return likeness, [("", Box.whole(volume.shape[1:]), (rest, likeness))]


def _tiles(image: Array, side: int) -> list[_Piece]:
    valid = None if operations.valid_share(image) == 1 else ~operations.left_out(image)
    return [
        (f"#x{box.x}y{box.y}", box, operations.picture_digests(image[box.slices]))
        for box in Tiles(side, edge="drop").boxes(image.shape, valid)
    ]
