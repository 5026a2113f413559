"""``texloom paint``."""

from collections.abc import Sequence
from pathlib import Path

import click

from texloom.cli import options
from texloom.cli.console import printable, say
from texloom.cli.pages import stop_as_on_ctrl_c
from texloom.cli.strokes import pixel_bank


@click.command()
@click.argument("images", type=Path, metavar="DIR", help="A folder of images, or one image.")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="MODEL", help="The file to write."
)
@click.option(
    "--strokes", type=Path, metavar="DIR", help="Where strokes are kept.  [default: MODEL.strokes]"
)
@click.option(
    "-p",
    "--param",
    "parameters",
    multiple=True,
    metavar="KEY=VALUE",
    help="A filter bank's parameter, such as bands=0,3.",
)
@options.port(default=8766)
@options.force
@options.jobs
def paint(
    images: Path,
    output: Path,
    strokes: Path | None,
    parameters: Sequence[str],
    port: int,
    force: bool,
    jobs: int | None,
) -> None:
    """Train a classifier of pixels by painting in a local web page."""
    from texloom.painting import serving

    folder = serving.stroke_folder_of(output, strokes)

    def ready(url: str) -> None:
        say(f"painting {images} at {url} (Ctrl-C saves the model and stops)")
        say(f"strokes are kept in {folder}")

    stop_as_on_ctrl_c()
    bank = pixel_bank(parameters)
    model = serving.paint(
        images, output, strokes=folder, bank=bank, port=port, ready=ready, force=force, n_jobs=jobs
    )
    if model:
        print(printable(model.evaluation.summary()), flush=True)
    say(f"wrote {output}" if model else "no model was written: nothing new, or under two classes")
