from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from texloom._utils.files import atomic
from texloom.cli import options
from texloom.cli.choices import describer, with_options
from texloom.cli.console import Skips, printable, progress_bar, say
from texloom.cli.strokes import pixel_bank
from texloom.errors import TexloomError
from texloom.parallel.cluster import on_cluster

if TYPE_CHECKING:
    from texloom.segmentation.writing import Summary

_UNFAMILIAR = 0.1
"""An image is named if more of it than this is unlike the training images."""


@click.command()
@click.argument(
    "paths",
    nargs=-1,
    required=True,
    type=Path,
    metavar="[MODEL] PATH...",
    help="Images and folders. With --labels or --clusters: one image, and no model.",
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="DIR|FILE.tif",
    help="A folder, which also gets tables of fractions and regions; or one GeoTIFF.",
)
@click.option("--labels", type=Path, metavar="FILE", help="Learn from a label image, or polygons.")
@options.field
@options.layer
@options.background
@options.match_brightness
@click.option("--clusters", type=int, metavar="K", help="Find K textures, with no labels.")
@click.option(
    "--save-model", type=Path, metavar="FILE", help="Keep what was learned, for other rasters."
)
@click.option("--probabilities", is_flag=True, help="Also write each class's probability.")
@options.descriptors
@options.parameters
@options.nodata
@options.bands
@click.option(
    "-w",
    "--window",
    type=int,
    metavar="N",
    help="Classify windows of this side.  [default: the training images', or 32]",
)
@click.option(
    "--step",
    type=int,
    metavar="N",
    help="Pixels between windows.  [default: a quarter of the side]",
)
@click.option("--sharpen/--no-sharpen", default=True, help="Refine borders with smaller windows.")
@options.part
@options.force
@options.jobs
@options.never_cached
@options.scheduler
def segment(
    paths: Sequence[Path],
    output: Path,
    labels: Path | None,
    field: str | None,
    layer: str | None,
    background: bool,
    match_brightness: bool,
    clusters: int | None,
    save_model: Path | None,
    probabilities: bool,
    descriptors: Sequence[str],
    parameters: Sequence[str],
    nodata: str | None,
    bands: str | None,
    window: int | None,
    step: int | None,
    sharpen: bool,
    part: str | None,
    force: bool,
    jobs: int | None,
    no_cache: bool,
    scheduler: str | None,
) -> None:
    """Give every pixel a class, from a model, labels or clusters."""
    from texloom.segmentation.learning import check_ahead, learn
    from texloom.segmentation.segmenting import write_segmentation
    from texloom.segmentation.writing import Files

    learns, is_file = len(paths) == 1, output.suffix.lower() in (".tif", ".tiff")
    if (not learns) + (labels is not None) + (clusters is not None) != 1:
        raise TexloomError("give MODEL IMAGE, or IMAGE --labels FILE, or IMAGE --clusters K")
    if not learns and (descriptors or parameters or bands or nodata or save_model):
        raise TexloomError(
            "-d, -p, --bands, --nodata and --save-model are for learning; a model has its own"
        )
    if labels is None and (field or layer or background or not match_brightness):
        raise TexloomError(
            "--field, --layer, --background and --no-match-brightness go with --labels"
        )
    if learns and paths[0].is_dir():
        raise TexloomError("to learn from a folder, use `texloom train DIR --strokes DIR -o MODEL`")
    if is_file and (len(paths) > 2 or paths[-1].is_dir()):
        raise TexloomError(f"{output} holds one image's classes; for several, name a folder")
    if output.suffix.lower() in (".png", ".jpg", ".jpeg", ".csv") and not output.is_dir():
        raise TexloomError(f"{output}: name a folder, or a GeoTIFF whose name should end in .tif")
    writing: dict[str, Any] = {
        "probabilities": probabilities,
        "step": step,
        "part": part,
        "force": force,
    }
    if learns:
        classes = output if is_file else output / f"{paths[0].stem}.tif"
        check_ahead(paths[0], labels, classes, save_model, **writing)

    skips, summaries = Skips(), list["Summary"]()
    with progress_bar() as progress:
        model: Any = paths[0]
        how: dict[str, Any] = {"window": window, "n_jobs": jobs, "progress": progress}
        if learns:
            pairs = with_options(parameters, bands=bands, nodata=nodata)
            by_windows = descriptors or not labels or (window, step, sharpen) != (None, None, True)
            features = None if by_windows else pixel_bank(pairs, or_none=True)
            if features is None and (descriptors or pairs):
                features = describer(descriptors, pairs)
            marked: dict[str, Any] = {"field": field, "layer": layer, "background": background}
            marked["match_brightness"] = match_brightness
            model = learn(paths[0], labels or clusters or 0, features, **marked, **how)
        if labels:
            print(printable(model.evaluation.summary()), end="\n\n", flush=True)
        if save_model:
            with atomic(save_model) as draft:
                model.save(draft)
            say(f"wrote {save_model}")
        how |= writing | {"sharpen": sharpen}
        with on_cluster(scheduler):
            if is_file:
                write_segmentation(
                    model, paths[-1], output, announce=say, on_image=summaries.append, **how
                )
            else:
                from texloom.segmentation.folders import segment_files

                images = paths if learns else paths[1:]
                summaries = segment_files(model, images, output, on_error=skips, **how)
    _print(summaries)
    if is_file:
        written = [str(path) for path, _ in Files.beside(output).outputs(probabilities) if path]
        say(f"wrote {', '.join(written[:-1])} and {written[-1]}")
    else:
        count = f"{len(summaries):,} image{'s' * (len(summaries) > 1)}"
        say(f"wrote {output}: the classes of {count}, fractions.csv and regions.csv")
    skips.exit()


def _print(summaries: list["Summary"]) -> None:
    sizes = [sum(area.pixels for area in own.areas) for own in summaries]
    print("Value   Share  Class")
    for areas in zip(*(own.areas for own in summaries), strict=True):
        share = sum(area.pixels for area in areas) / sum(sizes)
        print(printable(f"{areas[0].value:5}  {share:6.1%}  {areas[0].name}"))
    unlike = sum(own.unfamiliar * size for own, size in zip(summaries, sizes, strict=True))
    print(f"\nUnlike the training data: {unlike / sum(sizes):.1%}", flush=True)
    for own in summaries:
        gain, offset = own.exposure
        if (gain, offset) != (1, 0):
            change = f"multiplied by {gain:.2f}" if gain != 1 else f"shifted by {offset:+.4g}"
            say(f"{own.image}: its values were {change}, to match the training images' brightness")
        if own.unfamiliar > _UNFAMILIAR:
            say(
                f"warning: {own.image}: {own.unfamiliar:.0%} of it is unlike the training images, "
                "so its classes may be wrong; mark some of it, and train again"
            )
