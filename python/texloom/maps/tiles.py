"""Work on a raster a tile at a time, on several threads, in bounded memory."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from texloom.cluster import context
from texloom.progress import Progress

J = TypeVar("J")
T = TypeVar("T")

_worker = threading.local()


class Tile(NamedTuple):
    rows: range
    columns: range

    @property
    def index(self) -> tuple[slice, slice]:  # type: ignore[override]
        return slice(self.rows.start, self.rows.stop), slice(self.columns.start, self.columns.stop)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def grown(self, margin: int, shape: tuple[int, int]) -> "Tile":
        """With a margin round it, as far as a raster of this shape goes."""
        sides = zip(self, shape, strict=True)
        return Tile(*(range(max(0, s.start - margin), min(n, s.stop + margin)) for s, n in sides))

    def piece(self, local: "Tile") -> "Tile":
        """The tile that is `local` when counted from this one's corner."""
        return Tile(self.rows[local.index[0]], self.columns[local.index[1]])

    def within(self, other: "Tile") -> "Tile":
        """Counted from the corner of another tile."""
        sides = zip(self, other, strict=True)
        return Tile(*(range(own.start - its.start, own.stop - its.start) for own, its in sides))


def cut(shape: tuple[int, int], side: int) -> list[Tile]:
    """Square tiles that cover a rectangle, a row at a time."""
    pieces = ([range(n)[start : start + side] for start in range(0, n, side)] for n in shape)
    return list(itertools.starmap(Tile, itertools.product(*pieces)))


@contextmanager
def in_order(
    work: Callable[[J], T],
    jobs: Sequence[J],
    threads: int,
    progress: Progress,
    stage: str,
    *,
    portable: bool = False,
) -> Iterator[Iterator[T]]:
    """Yield the results of `work`, of which only a few are made before they are asked for.

    Work that is `portable` does nothing but return, and goes to the cluster if there is one.
    """
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "stop", abandoned))

    def ahead() -> Iterator[T]:
        waiting: deque[Future[T]] = deque()
        for job in jobs:
            waiting.append(pool.submit(work, job))
            if len(waiting) > threads + 1:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def reported() -> Iterator[T]:
        progress(stage, 0, len(jobs))
        if portable and (cluster := context.current.get()):
            results = cluster.map(work, jobs)
        else:
            results = ahead() if threads > 1 else map(work, jobs)
        for done, result in enumerate(results, start=1):
            progress(stage, done, len(jobs))
            yield result

    try:
        yield reported()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """Long work calls this, since Ctrl-C reaches only the main thread."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise CancelledError
