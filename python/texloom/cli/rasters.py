"""Options of the commands that work across a raster."""

from pathlib import Path
from typing import Annotated

import typer

Bands = Annotated[
    str | None,
    typer.Option(metavar="N,N", help="The bands to use, counted from 0.  [default: all]"),
]
Part = Annotated[
    str | None,
    typer.Option(metavar="X,Y,W,H", help="Only this rectangle, in pixels: for a first try."),
]
Output = Annotated[
    Path, typer.Option("-o", "--output", metavar="FILE.tif", help="The GeoTIFF to write.")
]
NeverCached = Annotated[bool, typer.Option("--no-cache", help="No effect: this is never cached.")]
