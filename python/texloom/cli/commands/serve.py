"""``texloom serve``."""

import signal
from typing import Annotated

import typer

from texloom.cli.app import app
from texloom.cli.commands.search import IndexFile
from texloom.cli.console import say


@app.command()
def serve(
    index: IndexFile,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")
    ] = 8765,
) -> None:
    """Browse, search and link an index in a local web page."""
    from texloom.search import server

    # Being stopped, or closing the terminal, is to remove the uploads as Ctrl-C does.
    for stop in (s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")):
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    server.serve(index, port, ready=lambda url: say(f"serving {index} at {url} (Ctrl-C stops)"))
