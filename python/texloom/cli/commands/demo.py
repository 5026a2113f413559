from pathlib import Path

import click

from texloom.cli import options
from texloom.cli.commands.run import run
from texloom.cli.console import say


@click.command()
@click.option(
    "-o",
    "--output",
    type=Path,
    default=Path("demo-output"),
    metavar="DIR",
    help="For the images and results.",
)
@click.option("--defects", is_flag=True, help="Find defects in a generated cloth instead.")
@options.force
@options.jobs
@options.no_cache
def demo(output: Path, defects: bool, force: bool, jobs: int | None, no_cache: bool) -> None:
    """Run an experiment on synthetic textures."""
    if defects:
        from texloom.inspection.demo import run_demo

        print(run_demo(output, force=force, n_jobs=jobs).summary())
        say(f"wrote {output / 'cloth.model'} and {output / 'inspection' / 'report.html'}")
        return
    from texloom.experiment.demo import write_demo

    spec = write_demo(output, force=force)
    say("These textures are synthetic, and made so that colour alone cannot tell them apart.")
    say(f"spec: {spec}")
    click.get_current_context().invoke(
        run, spec=spec, output=output, force=force, jobs=jobs, no_cache=no_cache
    )
