from pathlib import Path
from typing import Annotated

import typer

from texloom._utils import kinds
from texloom._utils.files import atomic
from texloom._utils.outputs import check_outputs
from texloom.cli.app import Force, Jobs, Nodata, Parameters, app, with_options
from texloom.cli.choices import Descriptors, describer
from texloom.errors import TexloomError

_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
_DRAWING = kinds.marked("drawing")


@app.command()
def show(
    image: Annotated[Path, typer.Argument(help="An image file.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="A .png, .jpg, .svg or .pdf.")
    ],
    descriptors: Descriptors = None,
    parameters: Parameters = None,
    nodata: Nodata = None,
    force: Force = False,
    jobs: Jobs = None,
) -> None:
    """Draw what a descriptor sees in an image."""
    if output.suffix.lower() not in _SUFFIXES:
        raise TexloomError(f"{output}: the name should end in one of {', '.join(_SUFFIXES)}")
    check_outputs([(output, _DRAWING)], [image], force=force)
    from texloom.descriptors.drawing import draw
    from texloom.plugins.resolve import choose_descriptor

    chosen = describer(descriptors, with_options(parameters, nodata=nodata))
    figure = draw(image, choose_descriptor(chosen, jobs, masked=False))
    with atomic(output) as draft:
        figure.savefig(
            draft,
            format=output.suffix[1:].lower(),
            dpi=120,
            **_DRAWING.savefig_options(output.suffix),
        )
