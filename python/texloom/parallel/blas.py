"""One thread for NumPy's BLAS, in work that is parallel already or has small matrices."""

import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_inside = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the first thread in sets it and the last lifts it."""
    global _inside
    with _lock:
        if not _inside:
            _limit.enter_context(_thread_pools(len(sys.modules)).limit(limits=1))
        _inside += 1
    try:
        yield
    finally:
        with _lock:
            _inside -= 1
            if not _inside:
                _limit.close()


@functools.lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Looking for them takes milliseconds, and only an import brings new ones."""
    return ThreadpoolController()
