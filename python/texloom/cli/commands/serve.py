"""``texloom serve``."""

from pathlib import Path

import click

from texloom.cli import options
from texloom.cli.console import say
from texloom.cli.pages import stop_as_on_ctrl_c


@click.command()
@options.index_file
@options.port(default=8765)
def serve(index: Path, port: int) -> None:
    """Browse, search and link an index in a local web page."""
    from texloom.search import server

    stop_as_on_ctrl_c()
    server.serve(index, port, ready=lambda url: say(f"serving {index} at {url} (Ctrl-C stops)"))
