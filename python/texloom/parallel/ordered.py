"""The one ordered map: over threads, processes or the cluster, in bounded memory."""

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from texloom import _core
from texloom._utils.progress import Progress, silent
from texloom.parallel import context

if TYPE_CHECKING:
    from texloom.parallel.processes import Processes

J = TypeVar("J")
T = TypeVar("T")

_thread = threading.local()
_cores = functools.cache(_core.cores)


def thread_count(n_jobs: int | None) -> int:
    """`None` or -1 is every core that this process may use, and -2 all but one."""
    jobs = n_jobs or -1
    return jobs if jobs > 0 else max(1, _cores() + 1 + jobs)


@contextmanager
def in_order(
    work: Callable[[J], T],
    jobs: Iterable[J],
    workers: "int | Processes",
    progress: Progress = silent,
    stage: str = "",
    *,
    portable: bool = False,
    ahead: Callable[[], int] | None = None,
) -> Iterator[Iterator[T]]:
    """Give `work` of each job, in order. Leaving the block ends the work that is under way.

    Parameters
    ----------
    workers
        A number of threads, or `Processes` for work that holds the interpreter's lock.
    progress, stage
        Told of each result. The jobs must then be a sequence.
    portable
        Whether `work` does nothing but return, and so may go to the cluster if there is one.
    ahead
        How many results may be made before they are asked for. By default, one more than threads.
    """
    with ExitStack() as running:

        def here() -> Iterator[T]:
            if not isinstance(workers, int):
                return workers.map(work, list(jobs))
            if workers == 1:
                return map(work, jobs)
            pool = running.enter_context(_threads(workers))
            return _ahead(pool, work, jobs, ahead or (lambda: workers + 1))

        if portable:
            jobs = list(jobs)
            results = here_or_on_cluster(here, functools.partial(map, work), lambda: list(jobs))
        else:
            results = here()
        if stage and isinstance(jobs, Sequence):
            results = _reported(results, len(jobs), progress, stage)
        yield results


def here_or_on_cluster(
    here: Callable[[], Iterator[T]],
    work: Callable[[Any], Iterable[T]],
    jobs: Callable[[], Sequence[J] | None],
    gather: Callable[[Sequence[J]], object] = list,
) -> Iterator[T]:
    """On a cluster, what ``work(gather(some))`` yields for consecutive runs of the jobs.

    Without one, or if `jobs` gives `None` as they cannot leave this process, what `here` yields.
    """
    if (cluster := context.current.get()) and (listed := jobs()) is not None:
        return cluster.stream(work, listed, gather)
    return here()


def stop_if_abandoned() -> None:
    """Long work calls this, since Ctrl-C reaches only the main thread."""
    if hasattr(_thread, "stop") and _thread.stop.is_set():
        raise CancelledError


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(count, initializer=setattr, initargs=(_thread, "stop", abandoned))
    try:
        yield pool
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _ahead(
    pool: ThreadPoolExecutor, work: Callable[[J], T], jobs: Iterable[J], most: Callable[[], int]
) -> Iterator[T]:
    waiting: deque[Future[T]] = deque()
    for job in jobs:
        waiting.append(pool.submit(work, job))
        while len(waiting) > most():
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def _reported(results: Iterator[T], total: int, progress: Progress, stage: str) -> Iterator[T]:
    progress(stage, 0, total)
    for done, result in enumerate(results, start=1):
        progress(stage, done, total)
        yield result
