from pathlib import Path
from typing import Annotated

import typer

from texloom.cli.app import Force, Jobs, Nodata, Parameters, Scheduler, app, with_options
from texloom.cli.choices import Bank, Descriptors, describer
from texloom.cli.console import progress_bar, say
from texloom.cli.rasters import Bands, NeverCached, Output, Part
from texloom.errors import TexloomError
from texloom.parallel.cluster import on_cluster


@app.command("map")
def map_(
    image: Annotated[Path, typer.Argument(help="A picture, or any raster that GDAL reads.")],
    output: Output,
    window: Annotated[
        int | None,
        typer.Option("-w", "--window", metavar="N", help="The window's side, in pixels."),
    ] = None,
    step: Annotated[int, typer.Option(metavar="N", help="A value for each N × N pixels.")] = 1,
    descriptors: Descriptors = None,
    bank: Bank = None,
    parameters: Parameters = None,
    nodata: Nodata = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            "-f",
            "--features",
            metavar="NAME,NAME",
            help="The features to keep: names, words in names, or patterns with *.  [default: all]",
        ),
    ] = None,
    bands: Bands = None,
    part: Part = None,
    force: Force = False,
    jobs: Jobs = None,
    no_cache: NeverCached = False,
    scheduler: Scheduler = None,
) -> None:
    """Map texture features with a sliding window or a filter bank."""
    from texloom.maps.mapping import write_map
    from texloom.plugins.resolve import from_options

    if bank and (descriptors or window):
        raise TexloomError("--bank gives features at each pixel, so it takes neither -d nor -w")
    if not bank and window is None:
        raise TexloomError("give the window's side with -w, or a filter bank with --bank")
    pairs = with_options(parameters, bands=bands, nodata=nodata)
    with on_cluster(scheduler), progress_bar() as progress:
        write_map(
            image,
            output,
            None if bank else describer(descriptors, pairs),
            1 if window is None else window,
            step,
            bank=from_options({"filter_bank": [bank]}, pairs)[0] if bank else None,
            features=features and [name.strip() for given in features for name in given.split(",")],
            part=part,
            force=force,
            n_jobs=jobs,
            progress=progress,
            announce=say,
        )
    say(f"wrote {output}")
