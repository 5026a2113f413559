import json
from pathlib import Path
from typing import Annotated

import typer

from texloom.cli.app import Force, Jobs, Scheduler, app
from texloom.cli.choices import FalseAlarms, Masks, MinArea
from texloom.cli.console import Skips, progress_bar, say
from texloom.cli.streams import Stream, check_stream, paths_from_stdin
from texloom.errors import TexloomError
from texloom.parallel.cluster import on_cluster


@app.command()
def inspect(
    model_file: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A detector from `train --good-only`.")
    ],
    paths: Annotated[list[Path] | None, typer.Argument(help="Folders, patterns and files.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="DIR", help="The folder for tables, heat maps and the report."
        ),
    ] = None,
    false_alarms: FalseAlarms = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="SCORE", help="Flag scores above this, in place of --false-alarms."),
    ] = None,
    min_area: MinArea = None,
    masks: Masks = None,
    values: Annotated[
        bool, typer.Option("--values", help="Also write each image's heat as a TIFF of floats.")
    ] = False,
    stream: Stream = False,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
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
            paths or (),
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
