"""Work on several threads, in order and in bounded memory."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from texloom._utils.progress import Progress
from texloom.parallel import context

J = TypeVar("J")
T = TypeVar("T")

_worker = threading.local()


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
