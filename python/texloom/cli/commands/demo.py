from pathlib import Path
from typing import Annotated

import typer

from texloom.cli.app import Force, Jobs, NoCache, app
from texloom.cli.commands.run import run
from texloom.cli.console import say


@app.command()
def demo(
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="For the images and results.")
    ] = Path("demo-output"),
    defects: Annotated[
        bool, typer.Option("--defects", help="Find defects in a generated cloth instead.")
    ] = False,
    force: Force = False,
    jobs: Jobs = None,
    no_cache: NoCache = False,
) -> None:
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
    run(spec, output, force=force, jobs=jobs, no_cache=no_cache)


@app.command()
def samples(
    folder: Annotated[Path, typer.Argument(help="Where to write them.")] = Path(),
) -> None:
    """Draw synthetic images to try the other commands on."""
    from texloom.synthetic import write_samples

    write_samples(folder)
    say(f"wrote {folder / 'photos'}, {folder / 'new'} and {folder / 'scene.png'}")
