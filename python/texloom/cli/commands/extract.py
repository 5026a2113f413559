from pathlib import Path
from typing import Annotated

import typer

from texloom.cli.app import Force, Jobs, NoCache, Parameters, Scheduler, app
from texloom.cli.choices import Descriptors, Masks, describer
from texloom.cli.console import Skips, progress_bar, say
from texloom.parallel.cluster import on_cluster


@app.command()
def extract(
    paths: Annotated[list[Path], typer.Argument(help="Folders, patterns and files.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="A .csv, .parquet or .npz.")
    ],
    descriptors: Descriptors = None,
    parameters: Parameters = None,
    masks: Masks = None,
    objects: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A folder of label images, or one: a row an object."),
    ] = None,
    calibration: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use a saved descriptor and calibration."),
    ] = None,
    save_calibration: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save them, for later tables that compare with this."),
    ] = None,
    force: Force = False,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    scheduler: Scheduler = None,
) -> None:
    """Write a table of features, a row an image."""
    from texloom.tables.extraction import extract

    skips = Skips()
    with on_cluster(scheduler), progress_bar() as progress:
        table = extract(
            paths,
            describer(descriptors, parameters) if descriptors or parameters else None,
            output=output,
            masks=masks,
            objects=objects,
            calibration=calibration,
            save_calibration=save_calibration,
            on_error=skips,
            force=force,
            n_jobs=jobs,
            cache=not no_cache,
            progress=progress,
        )
    say(f"wrote {output}: {table.count:,} × {len(table.names):,} features")
    skips.exit()
