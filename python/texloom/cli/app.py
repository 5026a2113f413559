"""The application, and the options that several commands share."""

from typing import Annotated

import typer

import texloom

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Parameters = Annotated[
    list[str] | None,
    typer.Option(
        "-p", "--param", metavar="KEY=VALUE", help="A descriptor's parameter, such as radii=1,2,3."
    ),
]
Nodata = Annotated[
    str | None,
    typer.Option(
        metavar="VALUE",
        help="A pixel value that means no data, or none.  "
        "[default: -9999 and the like, if far below the other values]",
    ),
]
Jobs = Annotated[
    int | None, typer.Option("-j", "--jobs", metavar="N", help="Cores to use.  [default: all]")
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the cache.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a file that is not an earlier output of this kind.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Do the work on this Dask scheduler's workers."),
]


def with_options(pairs: list[str] | None, **options: str | None) -> list[str]:
    """``-p`` pairs, and the options that are short for one, such as ``--nodata``."""
    return [*(pairs or ()), *(f"{key}={text}" for key, text in options.items() if text is not None)]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"texloom {texloom.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Texture analysis: classify, inspect, segment, measure, map and search images.

    \b
    To try it:
      texloom samples
      texloom train photos -o textures.model
      texloom predict textures.model new
    """
