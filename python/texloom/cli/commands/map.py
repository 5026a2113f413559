from pathlib import Path
from typing import Annotated

import typer

from texloom.cli.app import Force, Jobs, Nodata, Parameters, Scheduler, app, with_options
from texloom.cli.choices import Descriptors, describer
from texloom.cli.console import progress_bar, say
from texloom.cli.rasters import Bands, NeverCached, Output, Part
from texloom.parallel.cluster import on_cluster


@app.command("map")
def map_(
    image: Annotated[Path, typer.Argument(help="A picture, or any raster that GDAL reads.")],
    output: Output,
    window: Annotated[
        int, typer.Option("-w", "--window", metavar="N", help="The window's side, in pixels.")
    ],
    step: Annotated[int, typer.Option(metavar="N", help="A value for each N × N pixels.")] = 1,
    descriptors: Descriptors = None,
    parameters: Parameters = None,
    nodata: Nodata = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            "-f",
            "--features",
            metavar="NAME,NAME",
            help="Names, words of names, or patterns with *.  [default: all]",
        ),
    ] = None,
    bands: Bands = None,
    part: Part = None,
    force: Force = False,
    jobs: Jobs = None,
    no_cache: NeverCached = False,
    scheduler: Scheduler = None,
) -> None:
    """Map texture features with a sliding window."""
    from texloom.maps.mapping import write_map

    with on_cluster(scheduler), progress_bar() as progress:
        write_map(
            image,
            output,
            describer(descriptors, with_options(parameters, bands=bands, nodata=nodata)),
            window,
            step,
            features=features and [name.strip() for given in features for name in given.split(",")],
            part=part,
            force=force,
            n_jobs=jobs,
            progress=progress,
            announce=say,
        )
    say(f"wrote {output}")
