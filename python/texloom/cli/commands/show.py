from pathlib import Path
from typing import Annotated

import typer

from texloom._utils.files import atomic, refuse_overwriting
from texloom.cli.app import DescriptorName, Jobs, Parameters, app, make_descriptor
from texloom.errors import TexloomError
from texloom.plugins.builtin import DEFAULT_DESCRIPTOR

_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")


@app.command()
def show(
    image: Annotated[Path, typer.Argument(help="An image file.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="A .png, .jpg, .svg or .pdf.")
    ],
    descriptor: DescriptorName = DEFAULT_DESCRIPTOR,
    parameters: Parameters = None,
    jobs: Jobs = None,
) -> None:
    """Draw what a descriptor sees in an image."""
    if output.suffix.lower() not in _SUFFIXES:
        raise TexloomError(f"{output}: the name should end in one of {', '.join(_SUFFIXES)}")
    refuse_overwriting(output, [image])
    from texloom.descriptors.drawing import draw

    figure = draw(image, make_descriptor(descriptor, parameters, jobs))
    with atomic(output) as draft:
        figure.savefig(draft, format=output.suffix[1:].lower(), dpi=120)
