"""``texloom serve``."""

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
    """Browse, search and link an index in a web page, on this computer only."""
    from texloom.search import server

    server.serve(index, port, ready=lambda url: say(f"serving {index} at {url} (Ctrl-C stops)"))
