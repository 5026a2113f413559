"""A user's images, as paths or arrays, read ahead on other threads in bounded memory."""

from __future__ import annotations

import copy
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

import numpy as np

from texloom._utils.arrays import Array, Integers
from texloom._utils.files import PathLike
from texloom.errors import ImageError, TexloomError
from texloom.images.formats import TIFF, suffix_of
from texloom.images.loaders import FileLoader
from texloom.images.read import from_memory, is_pillow_image
from texloom.images.stack import Stack
from texloom.images.volume import Volume
from texloom.images.volume_files import read_source
from texloom.parallel.ordered import in_order

if TYPE_CHECKING:
    import PIL.Image

T = TypeVar("T")
Source: TypeAlias = "PathLike | Array | PIL.Image.Image | Volume | Callable[[], Array | Volume]"
"""An image or volume, its file, or a function that loads it."""

_STACK_BYTES = 1 << 20
_READ_AHEAD_BYTES = 256 << 20
_MOST_FILES_A_TASK = 64
_SHARED_FROM = {".png": 4 << 10, **dict.fromkeys(TIFF, 128 << 10)}
"""Bytes of pixels. A smaller file's time goes to Python, over which threads would only contend, so
one thread at a time reads such files."""
_SHARED_FROM_OTHERWISE = 24 << 10


class ImageSet:
    """A list of images that can skip bad files, and be read several times.

    Descriptors take one wherever they take a list.

    Parameters
    ----------
    images : list of paths or arrays
        Of any sizes.
    names : list of str, optional
        What messages call them; by default their paths or positions.
    on_error : callable, optional
        Called with the `ImageError` of each image that cannot be read or described, which is then
        left out. `kept` says which images the rows belong to. By default the error is raised.
    memory : int, default 256 MiB
        The bytes of decoded files to keep between passes.
    loaders : list, optional
        What reads the same images from their files, for a cluster's workers.

    Examples
    --------
    >>> images = texloom.ImageSet([texloom.synthetic.texture("bark"), "gone.png"], on_error=print)
    >>> texloom.descriptor("lbp").transform(images).shape
    gone.png: ...
    (1, 10)
    >>> images.kept.tolist()
    [0]
    """

    def __init__(
        self,
        images: Images,
        *,
        names: Sequence[str] | None = None,
        on_error: Callable[[ImageError], object] | None = None,
        memory: int = 256 << 20,
        loaders: Sequence[FileLoader | None] | None = None,
    ) -> None:
        self.skipped: dict[int, ImageError] = {}
        if isinstance(images, ImageSet):
            names, on_error = names or images._names, on_error or images._on_error
            self.skipped, images = images.skipped, images.sources
        self.sources: Sequence[Any] | Array = _sources(images)
        self._names: Sequence[str] | None = names
        self._on_error: Callable[[ImageError], object] | None = on_error
        self._room, self._loaders = memory, loaders
        self._decoded: dict[int, Stack] = {}

    @classmethod
    def of(cls, images: Images) -> Self:
        return images if isinstance(images, cls) else cls(images)

    @classmethod
    def alone(cls, image: Source) -> Self:
        """One image, which messages call by its path or else "the image"."""
        return cls([image], names=None if isinstance(image, str | os.PathLike) else ["the image"])

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def kept(self) -> Integers:
        """The indices of the images that have not been left out."""
        return np.delete(np.arange(len(self)), list(self.skipped))

    def name(self, index: int) -> str:
        if self._names is not None:
            return self._names[index]
        source = self.sources[index]
        return os.fspath(source) if isinstance(source, str | os.PathLike) else f"image {index}"

    def reject(self, indices: Iterable[int], error: ImageError) -> None:
        """Leave these images out from now on or, without `on_error`, raise for the first."""
        for index in indices:
            named = ImageError(error.reason, self.name(index))
            if self._on_error is None:
                raise named from error.__cause__
            if self.skipped.setdefault(index, named) is named:
                self._on_error(named)

    def report(self, error: ImageError) -> None:
        """Pass on the fault of a part of an image or, without `on_error`, raise it."""
        if self._on_error is None:
            raise error
        self._on_error(error)

    def portable(self, index: int) -> Source | None:
        """An image in a form that another machine can load, if it has one."""
        source = self._loaders[index] if self._loaders else self.sources[index]
        if isinstance(source, str | os.PathLike):
            return Path(source)
        return source if isinstance(source, FileLoader | np.ndarray | Volume) else None

    def through(self, change: Callable[[Array], Array]) -> Self:
        """The same images, changed as they are read. What one set skips, so does the other."""

        def load(index: int) -> Array:
            return change(self.load(index))

        changed = copy.copy(self)
        changed.sources = [functools.partial(load, index) for index in range(len(self))]
        changed._names = [self.name(index) for index in range(len(self))]
        changed._decoded, changed._room, changed._loaders = {}, 0, None
        return changed

    def load(self, index: int) -> Array:
        """One image's raw pixels, as height × width × bands."""
        return self._stack(range(index, index + 1)).pixels[0]

    def load_source(self, index: int) -> Array | Volume:
        """As `load`, but a volume is not refused."""
        return self._stack(range(index, index + 1)).source()

    def forget(self) -> None:
        """Remember no more decoded files, since the next pass is the last."""
        self._room = 0

    def require_some(self) -> None:
        if len(self.skipped) == len(self):
            raise TexloomError("none of the images can be used" if len(self) else "no images given")

    def screen(self) -> Callable[[Stack], object] | None:
        """A check of the set's own, which raises an `ImageError` for a raw stack that fails it."""
        return None

    def map(self, work: Callable[[Stack], T], threads: int = 1) -> Iterator[T]:
        """Yield `work` of each raw stack, in order. An `ImageError` from it rejects an image."""
        if screen := self.screen():
            work = functools.partial(_screened, screen, work)
        for outcomes in self._tasks(work, threads):
            for indices, outcome in outcomes:
                if isinstance(outcome, ImageError):
                    self.reject(indices, outcome)
                else:
                    yield outcome

    def _tasks(
        self, work: Callable[[Stack], T], threads: int
    ) -> Iterator[list[tuple[range, T | ImageError]]]:
        largest, turn = 0, threading.Lock()

        def do(runs: list[range]) -> tuple[list[tuple[range, T | ImageError]], list[range]]:
            """The outcomes, and the runs that were left undone."""
            nonlocal largest
            read: list[tuple[range, Stack | ImageError]] = []
            for run in runs:
                try:
                    stack = self._stack(run)
                    largest = max(largest, stack.nbytes)
                    read.append((run, stack))
                except ImageError as error:
                    read.append((run, error))
                # The task was cut for smaller images than these have turned out to be.
                if len(read) * largest > 8 * _STACK_BYTES:
                    break
            outcomes = [one for pair in _joined(read) for one in _outcomes(work, *pair)]
            return outcomes, runs[len(read) :]

        def in_turn(runs: list[range]) -> tuple[list[tuple[range, T | ImageError]], list[range]]:
            suffix = suffix_of(self.name(runs[0].start))
            with (
                turn
                if largest < _SHARED_FROM.get(suffix, _SHARED_FROM_OTHERWISE)
                else nullcontext()
            ):
                return do(runs)

        def task() -> list[range]:
            return list(itertools.islice(runs, _task_size(largest)))

        def ahead() -> int:
            """Until one image's size is known, none is read ahead."""
            return largest and min(2 * threads, _READ_AHEAD_BYTES // largest)

        runs, threads = self._runs(), min(threads, max(1, len(self)))
        with in_order(in_turn, iter(task, []), threads, ahead=ahead) as done:
            for outcomes, left in done:
                yield outcomes
                yield from (do([run])[0] for run in left)

    def _runs(self) -> Iterator[range]:
        """Consecutive images that can share a stack. Only 8-bit arrays do, because for other
        types the conversion depends on each image's own values."""
        sources, start, count = self.sources, 0, len(self)
        while start < count:
            if start in self.skipped:
                start += 1
                continue
            first, stop = sources[start], start + 1
            if _is_picture(first):
                end = min(count, start + _STACK_BYTES // first.size)
                if isinstance(sources, np.ndarray):
                    stop = max(stop, end)
                elif type(first) is np.ndarray:
                    while stop < end and _alike(sources[stop], first):
                        stop += 1
                if self.skipped:
                    stop = next((i for i in range(start, stop) if i in self.skipped), stop)
            yield range(start, stop)
            start = stop

    def _stack(self, run: range) -> Stack:
        if run.start in self._decoded:
            return self._decoded[run.start]
        source = self.sources[run.start]
        stack = Stack.of(_load(source), run.start)
        if len(run) > 1:
            pixels = np.asanyarray(self.sources[run.start : run.stop])
            return Stack(pixels.reshape(len(run), *stack.pixels.shape[1:]), indices=run)
        # A lone image is in memory for most of each pass anyway.
        fits = (size := stack.nbytes) <= self._room or (self._room > 0 and len(self) == 1)
        if fits and not isinstance(source, (np.ndarray, Volume)):
            # The allowance for the objects themselves matters when the files are tiny.
            self._room -= size + 1000
            self._decoded[run.start] = stack
        return stack


Images: TypeAlias = "Iterable[Source] | Array | ImageSet"
"""Paths or arrays of any sizes, or a stack of images × height × width × bands."""


def _sources(images: Any) -> Sequence[Any] | Array:
    if isinstance(images, str | os.PathLike | Volume) or is_pillow_image(images):
        raise TexloomError(
            "expected a list of images: for one image, pass [image] or call describe(image); "
            "for a folder, pass texloom.find_images(folder)"
        )
    is_table = hasattr(images, "columns") and not _is_column(images)
    if is_table or not (hasattr(images, "__iter__") or hasattr(images, "__getitem__")):
        raise TexloomError(f"expected a list of paths or arrays, not a {type(images).__name__}")
    if not isinstance(images, np.ndarray) or images.dtype.kind in "OU":
        return list(np.ravel(images) if _is_column(images) else images)
    if images.ndim == 3:
        raise TexloomError(
            f"an array of shape {images.shape} is ambiguous: for one colour image, pass [image] "
            "or call describe(image); for a stack of grey images, pass images[..., None]"
        )
    if images.ndim != 4:
        raise TexloomError(
            f"expected a list of images or a 4-D stack, not an array of shape {images.shape}: "
            "for one image, pass [image] or call describe(image)"
        )
    return images


def _is_column(images: Any) -> bool:
    """A one-column table of paths, as a ColumnTransformer hands over."""
    return getattr(images, "shape", ())[1:] == (1,)


def _load(source: Source) -> Array | Volume:
    return read_source(source) if isinstance(source, str | os.PathLike) else from_memory(source)


def _screened(screen: Callable[[Stack], object], work: Callable[[Stack], T], stack: Stack) -> T:
    screen(stack)
    return work(stack)


def _joined(
    read: list[tuple[range, Stack | ImageError]],
) -> Iterator[tuple[range, Stack | ImageError]]:
    """Consecutive small pictures of one size become one stack, which costs the Python of one."""

    def kind(item: tuple[int, tuple[range, Stack | ImageError]]) -> object:
        position, (run, stack) = item
        if type(stack) is not Stack or len(run) > 1 or stack.nbytes > _STACK_BYTES // 4:
            return position
        is_plain = type(stack.pixels) is np.ndarray and _is_picture(stack.pixels)
        return (stack.pixels.shape, run.start - position) if is_plain else position

    for _, group in itertools.groupby(enumerate(read), kind):
        same: list[Any] = [pair for _, pair in group]
        if len(same) == 1:
            yield same[0]
        else:
            run = range(same[0][0].start, same[-1][0].stop)
            yield run, Stack(np.concatenate([stack.pixels for _, stack in same]), indices=run)


def _outcomes(
    work: Callable[[Stack], T], run: range, stack: Stack | ImageError
) -> list[tuple[range, T | ImageError]]:
    """A stack that fails is tried an image at a time, since only some may be at fault."""
    if isinstance(stack, ImageError):
        return [(run, stack)]
    try:
        return [(run, work(stack))]
    except ImageError as error:
        if len(run) == 1:
            return [(run, error)]
    return [
        outcome
        for k, one in enumerate(stack.singly())
        for outcome in _outcomes(work, run[k : k + 1], one)
    ]


def _is_picture(image: Any) -> bool:
    """Whether it is an 8-bit array with no `FileInfo`, which stacking would lose."""
    is_8_bit = isinstance(image, np.ndarray) and image.dtype.char == "B"
    return is_8_bit and image.size > 0 and image.dtype.metadata is None


def _alike(image: object, first: Array) -> bool:
    return type(image) is np.ndarray and image.shape == first.shape and _is_picture(image)


def _task_size(largest: int) -> int:
    return min(_MOST_FILES_A_TASK, _STACK_BYTES // largest + 1) if largest else 1
