import contextlib
import csv
import itertools
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from texloom._utils.files import as_text, write_csv
from texloom._utils.outputs import check_outputs
from texloom._utils.progress import silent
from texloom.cli import options
from texloom.cli.console import Skips, printable, progress_bar, say
from texloom.cli.streams import check_stream, paths_from_stdin
from texloom.errors import TexloomError


@click.command()
@click.argument("model_file", type=Path, metavar="MODEL", help="A model from `train`.")
@click.argument("paths", nargs=-1, type=Path, help="Folders, patterns and files.")
@click.option(
    "-o", "--output", type=Path, metavar="FILE", help="The CSV file.  [default: print it]"
)
@click.option(
    "--min-confidence",
    type=float,
    default=0.0,
    metavar="P",
    help="Leave the label blank below this confidence.",
)
@click.option("--probabilities", is_flag=True, help="Add every class's probability.")
@options.stream
@options.masks
@options.force
@options.jobs
@options.no_cache
def predict(
    model_file: Path,
    paths: Sequence[Path],
    output: Path | None,
    min_confidence: float,
    probabilities: bool,
    stream: bool,
    masks: Path | None,
    force: bool,
    jobs: int | None,
    no_cache: bool,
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

    table = labelling.Labelling(model, paths, masks=masks, on_error=skips, **how)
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
