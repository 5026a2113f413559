from collections.abc import Sequence
from pathlib import Path

import click

from texloom._utils import kinds
from texloom._utils.files import atomic
from texloom._utils.outputs import check_outputs
from texloom.cli import options
from texloom.cli.choices import describer, with_options
from texloom.errors import TexloomError

_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
_DRAWING = kinds.marked("drawing")


@click.command()
@click.argument("image", type=Path, help="An image file.")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="FILE", help="A .png, .jpg, .svg or .pdf."
)
@options.descriptors
@options.parameters
@options.nodata
@options.force
@options.jobs
def show(
    image: Path,
    output: Path,
    descriptors: Sequence[str],
    parameters: Sequence[str],
    nodata: str | None,
    force: bool,
    jobs: int | None,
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
