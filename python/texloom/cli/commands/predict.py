import contextlib
import csv
import itertools
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from texloom._utils.files import as_text, write_csv
from texloom._utils.outputs import check_outputs
from texloom._utils.progress import silent
from texloom.cli.app import Force, Jobs, NoCache, app
from texloom.cli.choices import Masks
from texloom.cli.console import Skips, printable, progress_bar, say
from texloom.cli.streams import Stream, check_stream, paths_from_stdin
from texloom.errors import TexloomError


@app.command()
def predict(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A model from `train`.")],
    paths: Annotated[list[Path] | None, typer.Argument(help="Folders, patterns and files.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="The CSV file.  [default: print it]"),
    ] = None,
    min_confidence: Annotated[
        float, typer.Option(metavar="P", help="Leave the label blank below this confidence.")
    ] = 0.0,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add every class's probability.")
    ] = False,
    stream: Stream = False,
    masks: Masks = None,
    force: Force = False,
    jobs: Jobs = None,
    no_cache: NoCache = False,
) -> None:
    """Label images, with a confidence, and flag unfamiliar ones."""
    check_stream(stream, paths, output)
    if output and output.suffix.lower() != ".csv":
        raise TexloomError(f"{output}: the name should end in .csv")
    from texloom.models import labelling
    from texloom.models.kinds import load_model

    model, skips = load_model(model_file, n_jobs=jobs, command="predict"), Skips()
    how: dict[str, Any] = {"min_confidence": min_confidence, "probabilities": probabilities}
    if stream:
        given = paths_from_stdin()
        for answer in labelling.answers(model, given, masks=masks, on_error=skips, **how):
            print(json.dumps(answer), flush=True)
        skips.exit()

    table = labelling.Labelling(model, paths or (), masks=masks, on_error=skips, **how)
    check_outputs([(output, labelling.TABLE)], [model_file, *table.inputs.everything], force=force)
    with progress_bar() if output else contextlib.nullcontext(silent) as progress:
        rows = table.rows(cache=not no_cache, progress=progress)
        if output:
            write_csv(output, table.header, rows)
        else:
            csv.writer(sys.stdout, lineterminator="\n").writerows(
                [as_text(printable(cell)) if isinstance(cell, str) else cell for cell in row]
                for row in itertools.chain([table.header], rows)
            )
    for note in table.notes:
        say(f"note: {note}")
    if output:
        say(f"wrote {output}: {table.summary()}")
    skips.exit()
