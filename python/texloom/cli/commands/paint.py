"""``texloom paint``."""

from pathlib import Path
from typing import Annotated

import typer

from texloom.cli.app import Force, Jobs, app
from texloom.cli.console import printable, say
from texloom.cli.pages import Port, stop_as_on_ctrl_c
from texloom.cli.strokes import pixel_bank


@app.command()
def paint(
    images: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder of images, or one image.")
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="MODEL", help="The file to write.")
    ],
    strokes: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where strokes are kept.  [default: MODEL.strokes]"),
    ] = None,
    parameters: Annotated[
        list[str] | None,
        typer.Option(
            "-p",
            "--param",
            metavar="KEY=VALUE",
            help="A filter bank's parameter, such as bands=0,3.",
        ),
    ] = None,
    port: Port = 8766,
    force: Force = False,
    jobs: Jobs = None,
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
