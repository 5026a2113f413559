from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from texloom._utils import kinds
from texloom._utils.files import together
from texloom._utils.outputs import check_outputs
from texloom.cli.app import Force, Jobs, NoCache, Nodata, Parameters, app, with_options
from texloom.cli.choices import Bank, FalseAlarms, MinArea, Report
from texloom.cli.console import Skips, printable, progress_bar, say
from texloom.cli.good_only import GoodOnly, train_if_good_only
from texloom.cli.strokes import Background, Field, Layer, MatchBrightness, Strokes, train_if_strokes
from texloom.errors import TexloomError
from texloom.plugins.builtin import DEFAULT_CLASSIFIER, DEFAULT_TRAINING_DESCRIPTOR
from texloom.plugins.registry import Kind


def _option(*names: str, metavar: str, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


@app.command()
def train(
    context: typer.Context,
    output: Annotated[Path, _option("-o", "--output", metavar="MODEL", help="The model to write.")],
    folder: Annotated[
        Path | None, typer.Argument(help="Images, by default in a subfolder for each class.")
    ] = None,
    labels: Annotated[
        str | None,
        _option(
            metavar="PATTERN|CSV",
            help="Take the classes from a regular expression on the file name, or a CSV file.",
        ),
    ] = None,
    groups: Annotated[
        str | None,
        _option(
            metavar="PATTERN|CSV",
            help="Each image's specimen or patient, in the same forms. A group is held out whole, "
            "which prevents data leakage.",
        ),
    ] = None,
    folders: Annotated[
        Literal["class/group", "group/class"] | None,
        typer.Option(help="With two levels of subfolders: which is the class.", show_default=False),
    ] = None,
    descriptors: Annotated[
        list[str] | None,
        _option(
            "-d",
            "--descriptor",
            metavar="NAME",
            help="The method that turns an image into features; `texloom plugins` lists them. "
            "Repeat it to join several. auto takes the best installed one, or a blend.  "
            f"[default: {DEFAULT_TRAINING_DESCRIPTOR}]",
        ),
    ] = None,
    reducer: Annotated[
        str | None,
        _option(
            "-r",
            "--reducer",
            metavar="NAME",
            help="Reduce dimensions, as with pca. Its parameters are -p reducer.KEY=VALUE.",
        ),
    ] = None,
    classifier: Annotated[
        str | None,
        _option(
            "-c",
            "--classifier",
            metavar="NAME",
            help=f"Its parameters are -p classifier.KEY=VALUE.  [default: {DEFAULT_CLASSIFIER}]",
        ),
    ] = None,
    parameters: Parameters = None,
    augment: Annotated[
        str | None,
        _option(
            metavar="KINDS",
            help="Data augmentation: the altered copies to learn from. Give none; some of focus, "
            "resampling, scale, turn, framing, exposure, colour, noise and jpeg; or all but some, "
            "as in no-scale,no-turn.  "
            "[default: all that suit the images]",
        ),
    ] = None,
    results: Annotated[
        Path | None,
        _option("--from", metavar="RESULTS", help="Train this experiment's best method."),
    ] = None,
    result: Annotated[
        int | None, _option(metavar="N", help="With --from: this result, not the best.")
    ] = None,
    masks: Annotated[
        Path | None, _option(metavar="DIR", help="A mask for each image. Black is left out.")
    ] = None,
    resize: Annotated[
        int | None, _option(metavar="N", help="Resize to this shorter side, here and in `predict`.")
    ] = None,
    tiles: Annotated[int | None, _option(metavar="N", help="Train on tiles of N × N.")] = None,
    folds: Annotated[
        int, typer.Option(metavar="N", help="The number of cross-validation folds.")
    ] = 10,
    report: Report = None,
    nodata: Nodata = None,
    good_only: GoodOnly = False,
    false_alarms: FalseAlarms = None,
    min_area: MinArea = None,
    bank: Bank = None,
    strokes: Strokes = None,
    field: Field = None,
    layer: Layer = None,
    background: Background = False,
    match_brightness: MatchBrightness = True,
    force: Force = False,
    jobs: Jobs = None,
    no_cache: NoCache = False,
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
        is_auto = descriptors == ["auto"]
        names: dict[Kind, list[str]] = {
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
