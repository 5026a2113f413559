"""Other processes, for work that holds the interpreter's lock."""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from texloom.parallel.blas import one_blas_thread
from texloom.plugins.local import PluginFile

J = TypeVar("J")
T = TypeVar("T")

START_SECONDS = 4.0
"""Less work than this does not repay starting processes."""
_HAND_OVER_SECONDS = 0.2


class Processes:
    """Runs jobs in this process until they prove slow, and then in `jobs` others.

    Every job gets one thread of linear algebra wherever it runs, so that the numbers do not depend
    on `jobs`.
    """

    def __init__(self, jobs: int, plugins: Sequence[PluginFile] = ()) -> None:
        self._jobs, self._plugins = jobs, plugins
        self._alone = 0.0
        """The seconds of work, done here, that other processes could have shared."""

    def map(self, work: Callable[[J], T], units: Sequence[J]) -> Iterator[T]:
        """Yield `work` of each unit, in order."""
        spent = 0.0
        for done, unit in enumerate(units):
            left = len(units) - done
            ahead = left * spent / done if done else 0.0
            repays = ahead > _HAND_OVER_SECONDS and self._alone + ahead > START_SECONDS
            if self._jobs > 1 and left > 1 and repays:
                self._alone += ahead
                import joblib

                with joblib.parallel_config("loky", inner_max_num_threads=1):
                    parallel = joblib.Parallel(self._jobs, return_as="generator")
                call = functools.partial(joblib.delayed(_after), self._plugins, work)
                yield from parallel(call(unit) for unit in units[done:])
                return
            began = time.perf_counter()
            with one_blas_thread():
                result = work(unit)
            took = time.perf_counter() - began
            spent, self._alone = spent + took, self._alone + (took if left > 1 else 0.0)
            yield result


def _after(plugins: Sequence[PluginFile], work: Callable[[J], T], unit: J) -> T:
    """`plugins` come first so that they are unpickled, and so loaded, before their classes."""
    return work(unit)
