"""Options of the commands that describe a user's own images."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from texloom.plugins.builtin import DEFAULT_DESCRIPTOR

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor

Descriptors = Annotated[
    list[str] | None,
    typer.Option(
        "-d",
        "--descriptor",
        metavar="NAME",
        help="The method that turns an image into features; `texloom plugins` lists them. "
        "Repeat it for several, and give one of them a parameter with -p NAME.KEY=VALUE.  "
        f"[default: {DEFAULT_DESCRIPTOR}]",
    ),
]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Write an offline report of the scores.")
]
Masks = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A folder of masks, or one for all. Black is left out."),
]
FalseAlarms = Annotated[
    float | None,
    typer.Option(metavar="RATE", help="The share of good images that may be flagged, e.g. 0.01."),
]
MinArea = Annotated[
    int | None, typer.Option(metavar="PIXELS", help="Ignore defects smaller than this.")
]
Bank = Annotated[
    str | None, typer.Option(metavar="NAME", help="The filter bank; -p sets its parameters.")
]


def describer(names: list[str] | None, pairs: list[str] | None) -> "Descriptor":
    """From ``-d`` and ``-p``."""
    from texloom.plugins.resolve import from_options

    return from_options({"descriptor": names or [DEFAULT_DESCRIPTOR]}, pairs)[0]
