"""``texloom serve``."""

from texloom.cli.app import app
from texloom.cli.commands.search import IndexFile
from texloom.cli.console import say
from texloom.cli.pages import Port, stop_as_on_ctrl_c


@app.command()
def serve(index: IndexFile, port: Port = 8765) -> None:
    """Browse, search and link an index in a local web page."""
    from texloom.search import server

    stop_as_on_ctrl_c()
    server.serve(index, port, ready=lambda url: say(f"serving {index} at {url} (Ctrl-C stops)"))
