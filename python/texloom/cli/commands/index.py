"""``texloom index``."""

from collections.abc import Sequence
from pathlib import Path

import click

from texloom.cli import options
from texloom.cli.choices import describer, with_options
from texloom.cli.console import Skips, progress_bar, say
from texloom.errors import TexloomError
from texloom.parallel.cluster import on_cluster


@click.command()
@click.option(
    "-o", "--output", required=True, type=Path, metavar="INDEX", help="The index to make or update."
)
@click.argument("paths", nargs=-1, type=Path, help="Folders, patterns and files.")
@options.descriptors
@options.parameters
@options.nodata
@click.option(
    "--tiles",
    type=int,
    metavar="SIDE",
    help="Index tiles, to find places within images; 0 for whole images.",
)
@click.option("--refit", is_flag=True, help="Describe every image again. Links are kept.")
@click.option(
    "--forget",
    multiple=True,
    type=Path,
    metavar="PATH",
    help="Remove a folder or file from the index.",
)
@options.force
@options.jobs
@options.no_cache
@options.scheduler
def index(
    output: Path,
    paths: Sequence[Path],
    descriptors: Sequence[str],
    parameters: Sequence[str],
    nodata: str | None,
    tiles: int | None,
    refit: bool,
    forget: Sequence[Path],
    force: bool,
    jobs: int | None,
    no_cache: bool,
    scheduler: str | None,
) -> None:
    """Index images for search, or update an index."""
    from texloom.search.building import build_index

    parameters = with_options(parameters, nodata=nodata)
    if not (paths or output.exists()):
        raise TexloomError("name the folders, patterns or files to index")
    if parameters and not descriptors and output.exists():
        raise TexloomError("-p needs -d here, as does --nodata, to say which descriptor it is for")
    skips = Skips()
    with on_cluster(scheduler), progress_bar() as progress:
        built = build_index(
            paths,
            output,
            describer(descriptors, parameters) if descriptors or parameters else None,
            tiles=tiles,
            refit=refit,
            forget=forget or [],
            on_error=skips,
            force=force,
            n_jobs=jobs,
            cache=not no_cache,
            progress=progress,
        )
    assert built.changes is not None
    counts = {k: getattr(built.changes, k) for k in ("added", "updated", "moved", "removed")}
    done = [f"{count:,} {name}" for name, count in counts.items() if count] + ["refitted"] * refit
    for note in built.changes.notes:
        say(f"note: {note}")
    say(f"{output}: {', '.join(done) or 'nothing changed'}; {len(built):,} in all")
    skips.exit()
