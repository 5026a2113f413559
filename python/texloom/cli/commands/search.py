"""``texloom search``, and what ``texloom link`` shares with it."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import click

from texloom.cli import options
from texloom.cli.console import Skips, printable, say
from texloom.errors import ImageError


@click.command()
@options.index_file
@click.argument(
    "images", nargs=-1, required=True, type=Path, metavar="IMAGE...", help="The queries."
)
@click.option("-k", type=int, default=15, metavar="N", help="Matches for each query.")
@options.box
@click.option("--distinct", is_flag=True, help="Only the nearest tile of each image.")
@click.option(
    "--method",
    type=click.Choice(["auto", "exact", "two-stage"]),
    default="auto",
    help="two-stage is approximate, and faster on a large index.",
)
@options.as_json
def search(
    index: Path,
    images: Sequence[Path],
    k: int,
    box: str | None,
    distinct: bool,
    method: Literal["auto", "exact", "two-stage"],
    as_json: bool,
) -> None:
    """Find the indexed images with the most similar texture."""
    from texloom.images.find import find_images
    from texloom.search.index import open_index

    opened, skips = open_index(index), Skips()
    queries = find_images(*images)
    missing: set[Path] = set()
    for query in queries:
        try:
            matches = opened.search(query, k, box=box, distinct=distinct, method=method)
        except ImageError as error:
            if len(queries) == 1:
                raise
            skips(error)
            continue
        missing.update(match.path for match in matches if not os.path.exists(match.path))  # noqa: PTH110
        if as_json:
            listed = [
                {"path": str(m.path), "distance": m.distance, **({"box": m.box} if m.box else {})}
                for m in matches
            ]
            print(json.dumps({"query": str(query), "matches": listed}))
            continue
        print(one_line(str(query)))
        for rank, match in enumerate(matches, start=1):
            where = f"  at {match.box}" if match.box else ""
            print(f"{rank:4}  {match.distance:<9.4g}  {shortened(match.path)}{where}")
    if missing:
        say(
            f"note: {len(missing):,} of these images cannot be found, such as "
            f"{shortened(min(missing))}; `texloom index` brings the index up to date"
        )
    if not len(opened):
        say(f"note: {index} holds no images")
    if skips.count == len(queries):
        sys.exit(2)
    skips.exit()


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def shortened(path: Path) -> str:
    """From the working folder, if it lies there."""
    here = Path.cwd()
    return one_line(str(path.relative_to(here) if path.is_relative_to(here) else path))
