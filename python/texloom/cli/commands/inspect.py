import json
from collections.abc import Sequence
from pathlib import Path

import click

from texloom.cli import options
from texloom.cli.console import Skips, progress_bar, say
from texloom.cli.streams import check_stream, paths_from_stdin
from texloom.errors import TexloomError
from texloom.parallel.cluster import on_cluster


@click.command()
@click.argument(
    "model_file", type=Path, metavar="MODEL", help="A detector from `train --good-only`."
)
@click.argument("paths", nargs=-1, type=Path, help="Folders, patterns and files.")
@click.option(
    "-o",
    "--output",
    type=Path,
    metavar="DIR",
    help="The folder for tables, heat maps and the report.",
)
@options.false_alarms
@click.option(
    "--threshold",
    type=float,
    metavar="SCORE",
    help="Flag scores above this, in place of --false-alarms.",
)
@options.min_area
@options.masks
@click.option("--values", is_flag=True, help="Also write each image's heat as a TIFF of floats.")
@options.stream
@options.force
@options.jobs
@options.scheduler
def inspect(
    model_file: Path,
    paths: Sequence[Path],
    output: Path | None,
    false_alarms: float | None,
    threshold: float | None,
    min_area: int | None,
    masks: Path | None,
    values: bool,
    stream: bool,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Find and locate defects in images of a surface."""
    from texloom.inspection.batch import answers, inspect_files
    from texloom.models.kinds import load_model

    check_stream(stream, paths, output)
    detector, skips = load_model(model_file, n_jobs=jobs, command="inspect"), Skips()
    detector = detector.adjusted(false_alarms=false_alarms, threshold=threshold, min_area=min_area)
    if false_alarms and detector.caveat:
        say(detector.caveat)
    if stream:
        with on_cluster(scheduler):
            for answer in answers(detector, paths_from_stdin(), masks=masks, on_error=skips):
                print(json.dumps(answer), flush=True)
        skips.exit()
    if output is None:
        raise TexloomError("name a folder for the results with -o")
    with on_cluster(scheduler), progress_bar() as progress:
        verdicts = inspect_files(
            detector,
            paths,
            output,
            masks=masks,
            values=values,
            force=force,
            on_error=skips,
            progress=progress,
        )
    print(f"{sum(verdict.defective for verdict in verdicts):,} of {len(verdicts):,} defective")
    say(f"wrote {output / 'report.html'}, with results.csv, regions.csv and heat/")
    skips.exit()
