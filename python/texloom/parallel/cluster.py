"""Choosing a Dask cluster for a block of work."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from texloom.parallel.context import ClusterError, current

if TYPE_CHECKING:
    from texloom.parallel.connection import Cluster


@contextmanager
def on_cluster(scheduler: Any, *, timeout: float = 5) -> Iterator[None]:
    """Within this block, `extract`, `run`, `build_index` and maps do their work on Dask.

    Parameters
    ----------
    scheduler
        Its address, or a `distributed.Client`, which is left open. With `None`, work runs here.
    timeout
        The seconds to wait for the scheduler, and then for its first worker.
    """
    if scheduler is None:
        with _using(None):
            yield
        return
    if importlib.util.find_spec("distributed") is None:
        raise ClusterError("a scheduler needs the dask extra: pip install 'texloom[dask]'")
    from texloom.parallel.connection import connect

    with connect(scheduler, timeout) as cluster, _using(cluster):
        yield


@contextmanager
def _using(cluster: "Cluster | None") -> Iterator[None]:
    token = current.set(cluster)
    try:
        yield
    finally:
        current.reset(token)
