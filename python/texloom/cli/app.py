"""The application, and the options that several commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

import texloom
from texloom._utils.scalars import typed
from texloom.errors import TexloomError

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

DescriptorName = Annotated[
    str,
    typer.Option("-d", "--descriptor", metavar="NAME", help="One that `texloom plugins` lists."),
]
Parameters = Annotated[
    list[str] | None,
    typer.Option(
        "-p", "--param", metavar="KEY=VALUE", help="A descriptor's parameter, such as radii=1,2,3."
    ),
]
Jobs = Annotated[
    int | None, typer.Option("-j", "--jobs", metavar="N", help="Cores to use.  [default: all]")
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the cache.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Do the work on this Dask scheduler's workers."),
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"texloom {texloom.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Texture analysis of images."""


def parse_parameters(pairs: list[str] | None) -> dict[str, object]:
    """Read ``KEY=VALUE`` pairs. A value is as in a spec, but a list needs no brackets."""
    import yaml

    def value(node: object) -> object:
        if isinstance(node, list):
            return [value(item) for item in node]
        if isinstance(node, dict):
            return {key: value(item) for key, item in node.items()}
        return None if node in ("null", "None", "~") else typed(str(node))

    parameters: dict[str, object] = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals and text):
            raise TexloomError(f"-p {pair}: write it as KEY=VALUE")
        if key in parameters:
            raise TexloomError(f"-p {key} is given twice; for a list, write {key}=1,2")
        try:
            items = yaml.load(f"[{text.removeprefix('(').removesuffix(')')}]", yaml.BaseLoader)
            parameters[key] = value(items[0] if len(items) == 1 else items)
        except (yaml.YAMLError, RecursionError):
            raise TexloomError(f"-p {pair}: the value is not valid YAML") from None
    return parameters


def make_descriptor(name: str, pairs: list[str] | None, jobs: int | None = None) -> "Descriptor":
    return texloom.descriptor(name, **{"n_jobs": jobs, **parse_parameters(pairs)})
