"""The page for browsing, searching and linking an index. It needs the extra ``serve``."""

from __future__ import annotations

import importlib.util
import logging
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from texloom._utils.files import PathLike
from texloom.errors import TexloomError
from texloom.search.index import Index

LOOPBACK = "127.0.0.1"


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
        Is called with the page's address once it can be opened. By default that is printed.

    Examples
    --------
    >>> texloom.search.serve("photos.index")  # doctest: +SKIP
    """
    with listening(index if isinstance(index, Index) else Index(index), port) as server:
        ready(f"http://{LOOPBACK}:{server.effective_port}/")
        server.run()


@contextmanager
def listening(index: Index, port: int) -> Iterator[Any]:
    """A waitress server that has yet to run. Uploads last until the block ends."""
    if not all(map(importlib.util.find_spec, ("flask", "waitress"))):
        raise TexloomError('the page needs an extra: pip install "texloom[serve]"')
    from waitress.server import create_server

    from texloom.search.server.app import create_app
    from texloom.search.server.guards import MAX_UPLOAD_BYTES

    # A page of thumbnails always queues, and waitress warns of each.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory(prefix="texloom-") as uploads:
        app = create_app(index, Path(uploads))
        try:
            bound = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise TexloomError(f"port {port}: {error.strerror}; choose another --port") from None
        with bound:
            server = create_server(
                app, sockets=[bound], max_request_body_size=MAX_UPLOAD_BYTES + 1, ident="texloom"
            )
            try:
                yield server
            finally:
                server.close()
