"""One thread for NumPy's BLAS, in work that is parallel already or has small matrices."""

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

Setting = Callable[[], AbstractContextManager[object]]


def process_wide(setting: Setting) -> Setting:
    """For a setting of the whole process: the first thread in makes it, and the last lifts it."""
    lock, made, inside = threading.Lock(), ExitStack(), 0

    @contextmanager
    def shared() -> Iterator[None]:
        nonlocal inside
        with lock:
            if not inside:
                made.enter_context(setting())
            inside += 1
        try:
            yield
        finally:
            with lock:
                inside -= 1
                if not inside:
                    made.close()

    return shared


@functools.lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Looking for them takes milliseconds, and only an import brings new ones."""
    return ThreadpoolController()


one_blas_thread = process_wide(lambda: _thread_pools(len(sys.modules)).limit(limits=1))
