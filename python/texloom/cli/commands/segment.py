from pathlib import Path
from typing import Annotated, Any

import typer

from texloom._utils.files import refuse_overwriting
from texloom.cli.app import Jobs, Parameters, app
from texloom.cli.choices import Descriptors, describer
from texloom.cli.console import printable, progress_bar, say
from texloom.cli.rasters import Bands, NeverCached, Output, Part, with_bands
from texloom.errors import TexloomError


@app.command()
def segment(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="[MODEL] IMAGE", help="No model with --labels or --clusters."),
    ],
    output: Output,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Learn from a label image, or polygons.")
    ] = None,
    field: Annotated[
        str | None, typer.Option(metavar="NAME", help="The polygons' attribute for the class.")
    ] = None,
    layer: Annotated[str | None, typer.Option(metavar="NAME", help="The polygons' layer.")] = None,
    clusters: Annotated[
        int | None, typer.Option(metavar="K", help="Find K textures, with no labels.")
    ] = None,
    save_model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep what was learned, for other rasters.")
    ] = None,
    descriptors: Descriptors = None,
    parameters: Parameters = None,
    bands: Bands = None,
    window: Annotated[
        int | None,
        typer.Option(
            "-w", "--window", metavar="N", help="Its side.  [default: the model's, or 32]"
        ),
    ] = None,
    step: Annotated[
        int | None, typer.Option(metavar="N", help="Between windows.  [default: a quarter of one]")
    ] = None,
    sharpen: Annotated[bool, typer.Option(help="Redraw borders with small windows.")] = True,
    part: Part = None,
    jobs: Jobs = None,
    no_cache: NeverCached = False,
) -> None:
    """Give every pixel a class, from a model, labels or clusters."""
    from texloom.features.windows import MAX_STEP, check_length, part_of
    from texloom.images.raster_files import open_raster
    from texloom.models import load_model
    from texloom.segmentation.segmenting import Files, write_segmentation

    if len(paths) > 2 or (len(paths) == 2) + (labels is not None) + (clusters is not None) != 1:
        raise TexloomError("give MODEL IMAGE, or IMAGE --labels FILE, or IMAGE --clusters K")
    if len(paths) == 2 and (descriptors or parameters or bands or save_model):
        raise TexloomError("-d, -p, --bands and --save-model are for learning; a model has its own")
    if labels is None and (field or layer):
        raise TexloomError("--field and --layer go with --labels")
    files, image = Files.beside(output), paths[-1]
    if save_model and save_model.resolve() in [file.resolve() for file in files]:
        raise TexloomError(f"{save_model} is one of the outputs; save the model under another name")
    for file in [*files, *filter(None, [save_model])]:
        refuse_overwriting(file, [*paths, *filter(None, [labels])])

    with progress_bar() as progress:
        if len(paths) == 2:
            model = load_model(paths[0], command="segment")
        else:
            from texloom.segmentation import training

            # Learning takes a while, so what would be refused after it is refused now.
            check_length("step", 1 if step is None else step, MAX_STEP)
            if part is not None:
                with open_raster(image) as raster:
                    part_of(raster.shape, part)
            how: dict[str, Any] = {
                "descriptor": describer(descriptors, with_bands(parameters, bands)),
                "window": training.WINDOW if window is None else window,
                "n_jobs": jobs,
                "progress": progress,
            }
            if labels is None:
                model = training.cluster(image, clusters or 0, **how)
            else:
                model = training.train_on_raster(image, labels, field=field, layer=layer, **how)
                print(printable(model.evaluation.summary()), end="\n\n", flush=True)
            if save_model:
                model.save(save_model)
                say(f"wrote {save_model}")
        areas = write_segmentation(
            model,
            image,
            output,
            window=window,
            step=step,
            part=part,
            sharpen=sharpen,
            n_jobs=jobs,
            progress=progress,
            announce=say,
        )
    total = sum(area.pixels for area in areas)
    print("Value   Share  Class")
    for area in areas:
        print(printable(f"{area.value:5}  {area.pixels / total:6.1%}  {area.name}"))
    say(f"wrote {files.classes}, {files.confidence} and {files.preview}")
