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
    scheduler : str, distributed.Client or None
        Its address, or a client, which is left open. With `None`, work runs on this machine.
    timeout : float, default 5
        The seconds to wait for the scheduler, and then for its first worker.

    Returns
    -------
    context manager
        For a ``with`` statement.

    Examples
    --------
    >>> with texloom.on_cluster(None):  # or "tcp://HOST:8786"
    ...     contrast = texloom.texture_map(texloom.synthetic.texture("bark"), "lbp", window=7)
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
