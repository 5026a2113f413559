import json
from pathlib import Path
from typing import Annotated

import typer

from texloom.cli.app import Jobs, app
from texloom.cli.console import Skips, printable, progress_bar


@app.command()
def evaluate(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="What `train` wrote.")],
    folder: Annotated[Path, typer.Argument(help="Labelled images that the model has not seen.")],
    truth: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Masks of defects, label images, or a CSV of labels."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    jobs: Jobs = None,
) -> None:
    """Score a saved model of any kind on new labelled images."""
    from texloom.models.kinds import load_model

    model, skips = load_model(model_file, n_jobs=jobs), Skips()
    with progress_bar() as progress:
        scores = model.evaluate(folder, truth=truth, on_error=skips, progress=progress)
    print(json.dumps(scores.to_dict(), allow_nan=False) if as_json else printable(scores.summary()))
    skips.exit()
