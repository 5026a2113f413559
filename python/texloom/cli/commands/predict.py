import contextlib
import csv
import itertools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from texloom._utils.files import as_text, refuse_overwriting, write_csv
from texloom._utils.progress import silent
from texloom.cli.app import Jobs, NoCache, app
from texloom.cli.choices import Masks
from texloom.cli.console import Skips, printable, progress_bar, say
from texloom.errors import ImageError, TexloomError

if TYPE_CHECKING:
    from texloom.models import Model

_COLUMNS = ("path", "label", "confidence", "novel")
_DIGITS = 6


@app.command()
def predict(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="What `train` wrote.")],
    paths: Annotated[list[Path] | None, typer.Argument(help="Folders, patterns and files.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="A .csv.  [default: standard output]"),
    ] = None,
    stream: Annotated[
        bool,
        typer.Option("--stream", help="Answer each path on standard input with a line of JSON."),
    ] = False,
    masks: Masks = None,
    jobs: Jobs = None,
    no_cache: NoCache = False,
) -> None:
    """Label images with a confidence, and flag novel ones."""
    if stream and (paths or output):
        raise TexloomError(
            "--stream reads standard input and writes standard output; name no files"
        )
    if not (stream or paths):
        raise TexloomError("name the images, or give --stream")
    if output and output.suffix.lower() != ".csv":
        raise TexloomError(f"{output}: the name should end in .csv")
    from texloom.features.inputs import Inputs
    from texloom.models.kinds import load_model

    model, skips = load_model(model_file, n_jobs=jobs, command="predict"), Skips()
    if stream:
        _serve(model, masks, skips)
        skips.exit()
    inputs = Inputs.find(paths or (), masks, skips)
    images, novel = inputs.images(skips), 0
    images.forget()

    def rows() -> Iterator[list[object]]:
        nonlocal novel
        # Opening the cache takes longer than a few images do.
        batches = model.predict_batches(images, cache=not no_cache and len(images) > 16)
        with progress_bar() if output else contextlib.nullcontext(silent) as progress:
            for indices, predictions in batches:
                novel += int(predictions.novel.sum())
                for index, (label, chance, flag, _) in zip(indices, predictions, strict=True):
                    yield [inputs.files[index], label, round(chance, _DIGITS), str(flag).lower()]
                progress("predicting", indices[-1] + 1, len(images))
        images.require_some()

    if output:
        refuse_overwriting(output, [model_file, *inputs.everything])
        write_csv(output, _COLUMNS, rows())
        say(f"wrote {output}: {len(images.kept):,} labelled, {novel:,} of them flagged as novel")
    else:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        for row in itertools.chain([_COLUMNS], rows()):
            writer.writerow(as_text(printable(c)) if isinstance(c, str) else c for c in row)
    skips.exit()


def _serve(model: "Model", masks: Path | None, skips: Skips) -> None:
    """One answer for each path, in order, as soon as its line ends."""
    from texloom.features.inputs import Inputs

    if masks and not masks.exists():
        raise TexloomError(f"{masks}: no such file or folder")
    for line in sys.stdin.buffer:
        if not (path := os.fsdecode(line).rstrip("\r\n").removeprefix("\ufeff")).strip():
            continue
        try:
            if masks and os.path.isfile(path):  # noqa: PTH113
                answer = model.predict(Inputs.find(path, masks).images())[0]
            else:
                answer = model.predict_one(path)
            rounded = {
                key: round(getattr(answer, key), _DIGITS) for key in ("confidence", "novelty")
            }
            record = answer._asdict() | rounded
        except TexloomError as error:
            record = {"error": error.reason if isinstance(error, ImageError) else str(error)}
            skips(ImageError(record["error"], path))
        print(json.dumps({"path": path, **record}), flush=True)
