from collections.abc import Sequence
from pathlib import Path

import click

from texloom.cli import options
from texloom.cli.choices import describer, with_options
from texloom.cli.console import progress_bar, say
from texloom.errors import TexloomError
from texloom.parallel.cluster import on_cluster


@click.command()
@click.argument("image", type=Path, help="A picture, or any raster that GDAL reads.")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="FILE.tif", help="The GeoTIFF to write."
)
@click.option("-w", "--window", type=int, metavar="N", help="The window's side, in pixels.")
@click.option("--step", type=int, default=1, metavar="N", help="A value for each N × N pixels.")
@options.descriptors
@options.bank
@options.parameters
@options.nodata
@click.option(
    "-f",
    "--features",
    multiple=True,
    metavar="NAME,NAME",
    help="The features to keep: names, words in names, or patterns with *.  [default: all]",
)
@options.bands
@options.part
@options.force
@options.jobs
@options.never_cached
@options.scheduler
def map(
    image: Path,
    output: Path,
    window: int | None,
    step: int,
    descriptors: Sequence[str],
    bank: str | None,
    parameters: Sequence[str],
    nodata: str | None,
    features: Sequence[str],
    bands: str | None,
    part: str | None,
    force: bool,
    jobs: int | None,
    no_cache: bool,
    scheduler: str | None,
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
            features=[name.strip() for given in features for name in given.split(",")] or None,
            part=part,
            force=force,
            n_jobs=jobs,
            progress=progress,
            announce=say,
        )
    say(f"wrote {output}")
