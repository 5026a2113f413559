"""``texloom run``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from texloom.cli import options
from texloom.cli.console import Skips, printable, progress_bar, say
from texloom.parallel.cluster import on_cluster

if TYPE_CHECKING:
    from texloom.experiment.detection import DetectionResults
    from texloom.experiment.results import Results

_MOST_ROWS = 20


@click.command()
@click.argument("spec", type=Path, metavar="SPEC", help="The experiment's YAML file.")
@click.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="DIR",
    help="The folder for results and the report.",
)
@click.option(
    "--data",
    type=Path,
    metavar="DIR",
    help="The data set's folder, in place of the spec's; with several, the one above them.",
)
@options.force
@options.jobs
@options.no_cache
@options.scheduler
def run(
    spec: Path,
    output: Path,
    data: Path | None,
    force: bool,
    jobs: int | None,
    no_cache: bool,
    scheduler: str | None,
) -> None:
    """Compare methods, as a YAML spec says."""
    from texloom import experiment

    skips = Skips()
    with on_cluster(scheduler), progress_bar() as progress:
        results = experiment.run(
            spec,
            data=data,
            output=output,
            force=force,
            n_jobs=jobs,
            cache=not no_cache,
            on_error=skips,
            on_scores=print_results,
            progress=progress,
        )
    say(f"report: {output / 'report.html'}")
    sys.exit(1 if skips.count or any(result.error for result in results.results) else 0)


def print_results(results: "Results | DetectionResults") -> None:
    """Each data set's best scores on standard output; notes and failures on standard error."""
    from texloom.experiment.detection import DetectionResults

    if isinstance(results, DetectionResults):
        for one in results.results:
            for note in [f"failed: {one.error}"] if one.error else one.notes:
                say(f"{one.dataset}, {one.bank.label}: {note}")
        print(printable(results.summary()), flush=True)
        return
    for data in results.datasets:
        where = f"{data.name}: " if len(results.datasets) > 1 else ""
        failures: dict[tuple[str, str], int] = {}
        for result in results.of(data):
            if result.error:
                key = (result.family, result.error)
                failures[key] = failures.get(key, 0) + 1
        for (family, error), count in failures.items():
            say(f"failed: {where}{family}{f' ({count} settings)' if count > 1 else ''}: {error}")
        for note in data.notes:
            say(f"note: {where}{note}")

        size = f"{len(data.names)} images, {len(set(data.labels))} classes"
        score = "retrieval rate" if data.protocol == "retrieval" else f"{data.protocol} accuracy"
        print(printable(f"{data.name}: {size}, {score}"))
        scored = [(r.score, r.label) for r in results.of(data) if r.score is not None]
        for value, label in sorted(scored, key=lambda pair: -pair[0])[:_MOST_ROWS]:
            print(printable(f"{value:8.2%}  {label}"))
        if len(scored) > _MOST_ROWS:
            print(f"{'':8}  and {len(scored) - _MOST_ROWS} more, in results.csv")
        sys.stdout.flush()
