"""Serving a page on this computer only."""

import importlib.util
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from texloom.errors import TexloomError

if TYPE_CHECKING:
    from flask import Flask

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Server:
    """A waitress server that is bound to its port."""

    waitress: Any
    token: str

    @property
    def port(self) -> int:
        return int(self.waitress.effective_port)

    @property
    def address(self) -> str:
        """Whoever has this can use the page."""
        return f"http://{LOOPBACK}:{self.port}/?token={self.token}"

    def run(self) -> None:
        """Answer requests until interrupted."""
        self.waitress.run()


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("flask", "waitress"))):
        raise TexloomError('the page needs an extra: pip install "texloom[serve]"')


@contextmanager
def bound(app: "Flask", port: int) -> Iterator[Server]:
    """A server for an app from `web.app.new_app`, which has yet to run."""
    from waitress.server import create_server

    # A page of thumbnails always queues, and waitress warns of each.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise TexloomError(f"port {port}: {error.strerror}; choose another --port") from None
    with listener:
        limit = app.config["MAX_CONTENT_LENGTH"] + 1
        server = create_server(
            app, sockets=[listener], max_request_body_size=limit, ident="texloom", threads=8
        )
        try:
            yield Server(server, app.config["TOKEN"])
        finally:
            server.close()
