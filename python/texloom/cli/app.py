"""The group of commands."""

import importlib
import os
import sys
from typing import Any

import click

import texloom

COMMANDS = (
    *("train", "predict", "inspect", "evaluate", "extract", "map", "paint", "segment"),
    *("index", "search", "serve", "link", "run", "demo", "samples", "show"),
    *("plugins", "cache", "schema"),
)
"""In the order of ``--help``. Each is defined under its name, in the module of that name."""

INTERRUPTED, PIPE_CLOSED = 130, 141
"""The exit statuses that a shell gives for SIGINT and SIGPIPE."""

_HELP = """Texture analysis: classify, inspect, segment, measure, map and search images.

\b
To try it:
  texloom samples
  texloom train photos -o textures.model
  texloom predict textures.model new
"""


class Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                print(end="", flush=True)
        # Click would exit with 1, which here means done.
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        except BrokenPipeError:
            # Python would otherwise fail again as it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(PIPE_CLOSED)


def command_line(asked: str = "") -> click.Group:
    """With every command or, to start sooner, only the one that is asked for."""
    group = Group(
        help=_HELP, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
    )
    for name in [asked] if asked in COMMANDS else COMMANDS:
        group.add_command(getattr(importlib.import_module(f"texloom.cli.commands.{name}"), name))
    return click.custom_version_option(
        lambda _: f"texloom {texloom.__version__}", help="Print the version."
    )(group)
