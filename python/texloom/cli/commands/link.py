"""``texloom link``."""

import dataclasses
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from texloom._utils import kinds
from texloom._utils.files import atomic
from texloom._utils.outputs import check_outputs
from texloom.cli import options
from texloom.cli.app import Group
from texloom.cli.commands.search import one_line, shortened
from texloom.cli.console import printable, say
from texloom.errors import TexloomError

if TYPE_CHECKING:
    from texloom.search.link_table import Link
    from texloom.search.links import Links

_LEAST_SHOWN = 5


@click.group(cls=Group)
def link() -> None:
    """Link textures to images, texts and URLs, and follow them."""


@link.command()
@options.index_file
@click.argument("source", type=Path, help="Any image; it need not be in the index.")
@options.box
@click.option("--text", help="Lead to this text.")
@click.option("--url", help="Lead to this web address.")
@click.option("--image", type=Path, help="Lead to this image.")
@click.option("--title", default="", help="What lists call the link.")
def add(
    index: Path,
    source: Path,
    box: str | None,
    text: str | None,
    url: str | None,
    image: Path | None,
    title: str,
) -> None:
    """Add a link to a texture, and print its number."""
    print(_links(index).add(source, box=box, text=text, url=url, image=image, title=title).id)


@link.command()
@options.index_file
@click.argument("image", type=Path, help="Any image; it need not be in the index.")
@options.box
@click.option(
    "-k", type=int, metavar="N", help="The most links to print; by default, every similar one."
)
@options.as_json
def follow(index: Path, image: Path, box: str | None, k: int | None, as_json: bool) -> None:
    """Print the links whose textures are most like an image's."""
    from texloom.search.links import worth_showing

    found = worth_showing(_links(index).follow(image, box=box, k=k), k or _LEAST_SHOWN)
    if as_json:
        listed = [{**_fields(m.link), "distance": m.distance, "similar": m.similar} for m in found]
        print(json.dumps({"query": str(image), "links": listed}))
        return
    for match in found:
        likeness = "similar" if match.similar else "distant"
        print(f"{match.distance:<9.4g}  {likeness}  {_written(match.link)}")
    if not found:
        say(f"{index} has no link to follow; `texloom link add` makes one")


@link.command("list")
@options.index_file
@options.as_json
def list_links(index: Path, as_json: bool) -> None:
    """Print every link."""
    for each in _links(index):
        print(json.dumps(_fields(each)) if as_json else _written(each))


@link.command()
@options.index_file
@click.argument("id", type=int, metavar="NUMBER", help="As `list` prints it.")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="FILE.jpg", help="The file to write."
)
@options.force
def picture(index: Path, id: int, output: Path, force: bool) -> None:
    """Save the copy that a link keeps of the image that it leads to."""
    if output.suffix.lower() not in (".jpg", ".jpeg"):
        raise TexloomError(f"{output}: the picture is a JPEG, so its name should end in .jpg")
    content = _links(index).picture(id)
    # The file could be the original, of which this is a reduced copy.
    check_outputs([(output, kinds.exactly("copy of this picture", content))], [index], force=force)
    with atomic(output) as draft:
        draft.write_bytes(content)


@link.command()
@options.index_file
@click.argument(
    "ids", nargs=-1, required=True, type=int, metavar="NUMBER...", help="As `list` prints them."
)
def remove(index: Path, ids: Sequence[int]) -> None:
    """Remove links for good."""
    _links(index).remove(*ids)


@link.command()
@click.argument("source", type=Path, metavar="FROM", help="An index; it may be damaged.")
@click.argument("index", type=Path, metavar="TO", help="An index, or a new file.")
def copy(source: Path, index: Path) -> None:
    """Copy the links of one index that another lacks."""
    from texloom.search.copying import copy_links

    damage: list[str] = []
    copied = copy_links(source, index, damage.append)
    for message in damage:
        say(message)
    say(f"{index}: {copied:,} copied")
    sys.exit(1 if damage else 0)


def _links(index: Path) -> "Links":
    from texloom.search.index import open_index

    return open_index(index).links


def _fields(link: "Link") -> dict[str, object]:
    return {**dataclasses.asdict(link), "source": link.source and str(link.source)}


def _written(link: "Link") -> str:
    title = f"{one_line(link.title)}: " if link.title else ""
    if link.kind == "image":
        target = shortened(Path(link.target)) if link.target else "an unnamed image"
        if not os.path.isfile(link.target):  # noqa: PTH113
            target += " (no such file; `texloom link picture` saves the link's copy)"
    else:
        target = printable("\n    ".join(link.target.splitlines()))
    return f"#{link.id}  {one_line(link.kind):5}  {title}{target}"
