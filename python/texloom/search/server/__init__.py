"""The page for browsing, searching and linking an index. It needs the extra ``serve``."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from texloom._utils.files import PathLike
from texloom.search.index import Index
from texloom.web.server import Server, bound, require_extra


def serve(
    index: Index | PathLike, port: int = 8765, ready: Callable[[str], object] = print
) -> None:
    """Serve the search page to this computer only, until interrupted.

    Parameters
    ----------
    index : Index or path
        The collection to search.
    port : int, default 8765
        The port on 127.0.0.1; 0 takes a free one.
    ready : callable, optional
        Is called with the page's address, which holds the token that every request needs.

    Examples
    --------
    >>> texloom.search.serve("photos.index")  # doctest: +SKIP
    """
    with listening(index if isinstance(index, Index) else Index(index), port) as server:
        ready(server.address)
        server.run()


@contextmanager
def listening(index: Index, port: int) -> Iterator[Server]:
    """A server that has yet to run. Uploads last until the block ends."""
    require_extra()
    from texloom.search.server.app import create_app

    with (
        tempfile.TemporaryDirectory(prefix="texloom-") as uploads,
        bound(create_app(index, Path(uploads)), port) as server,
    ):
        yield server
