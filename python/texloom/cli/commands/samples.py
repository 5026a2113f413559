from pathlib import Path

import click

from texloom.cli.console import say


@click.command()
@click.argument("folder", type=Path, default=Path(), help="Where to write them.  [default: .]")
def samples(folder: Path) -> None:
    """Draw synthetic images to try the other commands on."""
    from texloom.synthetic import write_samples

    write_samples(folder)
    say(f"wrote {folder / 'photos'}, {folder / 'new'} and {folder / 'scene.png'}")
