import functools
import inspect
import json
from pathlib import Path

import click

from texloom.cli import options
from texloom.cli.console import Skips, printable, progress_bar, say
from texloom.errors import TexloomError


@click.command()
@click.argument("model_file", type=Path, metavar="MODEL", help="A model from `train` or `paint`.")
@click.argument("folder", type=Path, help="Labelled images that the model has not seen.")
@click.option(
    "--truth", type=Path, metavar="PATH", help="Masks, label images, points, or a CSV of labels."
)
@click.option(
    "--labels",
    metavar="PATTERN|CSV",
    help="A classifier's labels, if they are not the folders' names.",
)
@options.field
@options.layer
@options.masks
@options.report
@click.option(
    "--training",
    type=Path,
    metavar="DIR",
    help="The training folder, for the report's nearest images.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@options.force
@options.jobs
def evaluate(
    model_file: Path,
    folder: Path,
    truth: Path | None,
    labels: str | None,
    field: str | None,
    layer: str | None,
    masks: Path | None,
    report: Path | None,
    training: Path | None,
    as_json: bool,
    force: bool,
    jobs: int | None,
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
    chosen = {name: value for name, value in given.items() if value}
    for name in sorted(chosen.keys() - inspect.signature(score).parameters.keys()):
        raise TexloomError(f"--{name} does not apply to the kind of model in {model_file}")
    with progress_bar() as progress:
        scores = score(folder, truth=labels or truth, on_error=skips, progress=progress, **chosen)
    print(json.dumps(scores.to_dict(), allow_nan=False) if as_json else printable(scores.summary()))
    if report:
        say(f"report: {report}")
    skips.exit()
