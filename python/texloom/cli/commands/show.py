from pathlib import Path
from typing import Annotated

import typer

from texloom._utils.files import atomic, refuse_overwriting
from texloom.cli.app import Jobs, Parameters, app
from texloom.cli.choices import Descriptors, describer
from texloom.errors import TexloomError

_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")


@app.command()
def show(
    image: Annotated[Path, typer.Argument(help="An image file.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="A .png, .jpg, .svg or .pdf.")
    ],
    descriptors: Descriptors = None,
    parameters: Parameters = None,
    jobs: Jobs = None,
) -> None:
    """Draw what a descriptor sees in an image."""
    if output.suffix.lower() not in _SUFFIXES:
        raise TexloomError(f"{output}: the name should end in one of {', '.join(_SUFFIXES)}")
    refuse_overwriting(output, [image])
    from texloom.descriptors.drawing import draw
    from texloom.plugins.resolve import choose_descriptor

    figure = draw(image, choose_descriptor(describer(descriptors, parameters), jobs, masked=False))
    with atomic(output) as draft:
        figure.savefig(draft, format=output.suffix[1:].lower(), dpi=120)
