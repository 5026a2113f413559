from pathlib import Path
from typing import Annotated

import typer

from texloom.cli.app import Force, Jobs, NoCache, Nodata, Parameters, Scheduler, app, with_options
from texloom.cli.choices import Descriptors, Masks, describer
from texloom.cli.console import Skips, progress_bar, say
from texloom.parallel.cluster import on_cluster


@app.command()
def extract(
    paths: Annotated[list[Path], typer.Argument(help="Folders, patterns and files.")],
    output: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="FILE", help="A .csv, .parquet, .npz or .gpkg."),
    ],
    descriptors: Descriptors = None,
    parameters: Parameters = None,
    masks: Masks = None,
    objects: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="A row for each object in these label images or polygons: a file or a folder.",
        ),
    ] = None,
    layer: Annotated[
        str | None, typer.Option(metavar="NAME", help="The polygons' layer, if there are several.")
    ] = None,
    calibration: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use a saved descriptor and calibration."),
    ] = None,
    save_calibration: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save both, to make later tables comparable."),
    ] = None,
    nodata: Nodata = None,
    force: Force = False,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    scheduler: Scheduler = None,
) -> None:
    """Write a table of features of images, volumes or objects."""
    from texloom.tables.extraction import extract

    skips, parameters = Skips(), with_options(parameters, nodata=nodata)
    with on_cluster(scheduler), progress_bar() as progress:
        table = extract(
            paths,
            describer(descriptors, parameters) if descriptors or parameters else None,
            output=output,
            masks=masks,
            objects=objects,
            layer=layer,
            calibration=calibration,
            save_calibration=save_calibration,
            on_error=skips,
            force=force,
            n_jobs=jobs,
            cache=not no_cache,
            progress=progress,
        )
    say(f"wrote {output}: {table.count:,} × {len(table.names):,} features")
    if ranges := table.descriptor.calibration_.ranges():
        say(f"value range: {ranges}")
        if table.calibration:
            say(f"for tables that compare with this one, give --calibration {table.calibration}")
    skips.exit()
