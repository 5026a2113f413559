"""``texloom index``."""

from pathlib import Path
from typing import Annotated

import typer

from texloom.cli.app import Force, Jobs, NoCache, Nodata, Parameters, Scheduler, app, with_options
from texloom.cli.choices import Descriptors, describer
from texloom.cli.console import Skips, progress_bar, say
from texloom.errors import TexloomError
from texloom.parallel.cluster import on_cluster


@app.command()
def index(
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="INDEX", help="The index to make or update.")
    ],
    paths: Annotated[list[Path] | None, typer.Argument(help="Folders, patterns and files.")] = None,
    descriptors: Descriptors = None,
    parameters: Parameters = None,
    nodata: Nodata = None,
    tiles: Annotated[
        int | None,
        typer.Option(
            metavar="SIDE", help="Index tiles, to find places within images; 0 for whole images."
        ),
    ] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Describe every image again. Links are kept.")
    ] = False,
    forget: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Remove a folder or file from the index."),
    ] = None,
    force: Force = False,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    scheduler: Scheduler = None,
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
            paths or [],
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
