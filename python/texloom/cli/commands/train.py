from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from texloom._utils import kinds
from texloom._utils.files import together
from texloom._utils.outputs import check_outputs
from texloom.cli import options
from texloom.cli.choices import with_options
from texloom.cli.console import Skips, printable, progress_bar, say
from texloom.cli.good_only import train_if_good_only
from texloom.cli.strokes import train_if_strokes
from texloom.errors import TexloomError
from texloom.plugins.builtin import DEFAULT_CLASSIFIER, DEFAULT_TRAINING_DESCRIPTOR

if TYPE_CHECKING:
    from texloom.plugins.registry import Kind


@click.command()
@click.option(
    "-o", "--output", required=True, type=Path, metavar="MODEL", help="The model to write."
)
@click.argument(
    "folder", required=False, type=Path, help="Images, by default in a subfolder for each class."
)
@click.option(
    "--labels",
    metavar="PATTERN|CSV",
    help="Take the classes from a regular expression on the file name, or a CSV file.",
)
@click.option(
    "--groups",
    metavar="PATTERN|CSV",
    help="Each image's specimen or patient, in the same forms. A group is held out whole, "
    "which prevents data leakage.",
)
@click.option(
    "--folders",
    type=click.Choice(["class/group", "group/class"]),
    help="With two levels of subfolders: which is the class.",
)
@click.option(
    "-d",
    "--descriptor",
    "descriptors",
    multiple=True,
    metavar="NAME",
    help="The method that turns an image into features; `texloom plugins` lists them. "
    "Repeat it to join several. auto takes the best installed one, or a blend.  "
    f"[default: {DEFAULT_TRAINING_DESCRIPTOR}]",
)
@click.option(
    "-r",
    "--reducer",
    metavar="NAME",
    help="Reduce dimensions, as with pca. Its parameters are -p reducer.KEY=VALUE.",
)
@click.option(
    "-c",
    "--classifier",
    metavar="NAME",
    help=f"Its parameters are -p classifier.KEY=VALUE.  [default: {DEFAULT_CLASSIFIER}]",
)
@options.parameters
@click.option(
    "--augment",
    metavar="KINDS",
    help="Data augmentation: the altered copies to learn from. Give none; some of focus, "
    "resampling, scale, turn, framing, exposure, colour, noise and jpeg; or all but some, "
    "as in no-scale,no-turn.  "
    "[default: all that suit the images]",
)
@click.option(
    "--from", "results", type=Path, metavar="RESULTS", help="Train this experiment's best method."
)
@click.option("--result", type=int, metavar="N", help="With --from: this result, not the best.")
@click.option("--masks", type=Path, metavar="DIR", help="A mask for each image. Black is left out.")
@click.option(
    "--resize", type=int, metavar="N", help="Resize to this shorter side, here and in `predict`."
)
@click.option("--tiles", type=int, metavar="N", help="Train on tiles of N × N.")
@click.option(
    "--folds", type=int, default=10, metavar="N", help="The number of cross-validation folds."
)
@options.report
@options.nodata
@click.option(
    "--good-only", is_flag=True, help="Train a defect detector, on images without defects."
)
@options.false_alarms
@options.min_area
@options.bank
@click.option(
    "--strokes",
    type=Path,
    metavar="DIR",
    help="Classify pixels, learning from these strokes, masks or polygons.",
)
@options.field
@options.layer
@options.background
@options.match_brightness
@options.force
@options.jobs
@options.no_cache
@click.pass_context
def train(
    context: click.Context,
    output: Path,
    folder: Path | None,
    labels: str | None,
    groups: str | None,
    folders: Literal["class/group", "group/class"] | None,
    descriptors: Sequence[str],
    reducer: str | None,
    classifier: str | None,
    parameters: Sequence[str],
    augment: str | None,
    results: Path | None,
    result: int | None,
    masks: Path | None,
    resize: int | None,
    tiles: int | None,
    folds: int,
    report: Path | None,
    nodata: str | None,
    good_only: bool,
    false_alarms: float | None,
    min_area: int | None,
    bank: str | None,
    strokes: Path | None,
    field: str | None,
    layer: str | None,
    background: bool,
    match_brightness: bool,
    force: bool,
    jobs: int | None,
    no_cache: bool,
) -> None:
    """Train a classifier of images or pixels, or a defect detector.

    \b
    texloom train photos -o MODEL                     for `predict`
    texloom train good --good-only -o MODEL           for `inspect`
    texloom train images --strokes strokes -o MODEL   for `segment`
    """
    train_if_good_only(context)
    train_if_strokes(context)
    from texloom.models import best_result, training
    from texloom.plugins import resolve

    parameters = with_options(parameters, nodata=nodata)
    if results is None and (folder is None or result is not None):
        raise TexloomError("--result needs --from" if folder else "name the folder of images")
    if results and (descriptors or reducer or classifier or parameters):
        raise TexloomError("--from takes the place of -d, -r, -c and -p; give one or the other")
    if descriptors and "auto" in descriptors and len(descriptors) > 1:
        raise TexloomError("-d auto chooses among the descriptors; give it or their names")
    if results:
        arguments = best_result.winner(results, folder, result)
    else:
        is_auto = list(descriptors) == ["auto"]
        names: dict[Kind, Sequence[str]] = {
            "descriptor": descriptors
            if descriptors and not is_auto
            else [DEFAULT_TRAINING_DESCRIPTOR],
            "reducer": [reducer or "none"],
            "classifier": [classifier or DEFAULT_CLASSIFIER],
        }
        components = resolve.from_options(names, parameters)
        arguments = dict(zip(names, components, strict=True), images=folder)
        if is_auto:
            arguments["descriptor"] = {"auto": resolve.parameters(components[0])}
    given = {
        "labels": labels,
        "groups": groups,
        "masks": masks,
        "resize": resize,
        "tiles": tiles,
        "folders": folders,
        "augment": augment,
    }
    arguments |= {key: value for key, value in given.items() if value is not None}
    outputs = [(output, kinds.stored("model")), (report, kinds.REPORT)]
    check_outputs(outputs, [labels, groups, results], force=force)

    skips = Skips()
    with together(), progress_bar() as progress:
        model = training.train(
            **arguments,
            folds=folds,
            report=report,
            force=force,
            on_error=skips,
            n_jobs=jobs,
            cache=not no_cache,
            progress=progress,
        )
        model.save(output, force=force)
    print(printable(model.evaluation.summary()), flush=True)
    say(f"wrote {output}" + (f" and {report}" if report else ""))
    skips.exit()
