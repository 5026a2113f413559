import functools
import inspect
import json
from pathlib import Path
from typing import Annotated

import typer

from texloom.cli.app import Force, Jobs, app
from texloom.cli.choices import Masks, Report
from texloom.cli.console import Skips, printable, progress_bar, say
from texloom.cli.strokes import Field, Layer
from texloom.errors import TexloomError


@app.command()
def evaluate(
    model_file: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model from `train` or `paint`.")
    ],
    folder: Annotated[Path, typer.Argument(help="Labelled images that the model has not seen.")],
    truth: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Masks, label images, points, or a CSV of labels."),
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="PATTERN|CSV", help="A classifier's labels, if they are not the folders' names."
        ),
    ] = None,
    field: Field = None,
    layer: Layer = None,
    masks: Masks = None,
    report: Report = None,
    training: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The training folder, for the report's nearest images."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    force: Force = False,
    jobs: Jobs = None,
) -> None:
    """Score a saved model of any kind on new labelled images."""
    from texloom.models.kinds import load_model

    model, skips = load_model(model_file, n_jobs=jobs), Skips()
    if labels and truth:
        raise TexloomError("--labels takes the place of --truth; give one or the other")
    given: dict[str, object] = {
        "masks": masks,
        "report": report,
        "training": training,
        "force": report and force,
    }
    given |= {"field": field, "layer": layer}
    score = model.evaluate
    if truth and truth.exists() and truth.suffix.lower() != ".csv" and hasattr(model, "window"):
        # Truth for every pixel asks how well a classifier of images segments.
        from texloom.segmentation import assessment

        score = functools.partial(assessment.evaluate, model)
    options = {name: value for name, value in given.items() if value}
    for name in sorted(options.keys() - inspect.signature(score).parameters.keys()):
        raise TexloomError(f"--{name} does not apply to the kind of model in {model_file}")
    with progress_bar() as progress:
        scores = score(folder, truth=labels or truth, on_error=skips, progress=progress, **options)
    print(json.dumps(scores.to_dict(), allow_nan=False) if as_json else printable(scores.summary()))
    if report:
        say(f"report: {report}")
    skips.exit()
