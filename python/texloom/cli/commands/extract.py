from collections.abc import Sequence
from pathlib import Path

import click

from texloom.cli import options
from texloom.cli.choices import describer, with_options
from texloom.cli.console import Skips, progress_bar, say
from texloom.parallel.cluster import on_cluster


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path, help="Folders, patterns and files.")
@click.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="FILE",
    help="A .csv, .parquet, .npz or .gpkg.",
)
@options.descriptors
@options.parameters
@options.masks
@click.option(
    "--objects",
    type=Path,
    metavar="PATH",
    help="A row for each object in these label images or polygons: a file or a folder.",
)
@click.option("--layer", metavar="NAME", help="The polygons' layer, if there are several.")
@click.option(
    "--calibration", type=Path, metavar="FILE", help="Use a saved descriptor and calibration."
)
@click.option(
    "--save-calibration",
    type=Path,
    metavar="FILE",
    help="Save both, to make later tables comparable.",
)
@options.nodata
@options.force
@options.jobs
@options.no_cache
@options.scheduler
def extract(
    paths: Sequence[Path],
    output: Path,
    descriptors: Sequence[str],
    parameters: Sequence[str],
    masks: Path | None,
    objects: Path | None,
    layer: str | None,
    calibration: Path | None,
    save_calibration: Path | None,
    nodata: str | None,
    force: bool,
    jobs: int | None,
    no_cache: bool,
    scheduler: str | None,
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
