"""Options of the commands that describe a user's own images."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from texloom.cli.app import parse_parameters
from texloom.errors import TexloomError, unknown_name
from texloom.plugins import registry
from texloom.plugins.builtin import DEFAULT_DESCRIPTOR

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor

Descriptors = Annotated[
    list[str] | None,
    typer.Option(
        "-d",
        "--descriptor",
        metavar="NAME",
        help="Repeat it for several; -p NAME.KEY=VALUE is then for one of them.  "
        f"[default: {DEFAULT_DESCRIPTOR}]",
    ),
]
Masks = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A folder of masks, or one for all. Black is left out."),
]


def describer(names: list[str] | None, pairs: list[str] | None) -> "Descriptor":
    """One descriptor, or several joined. A key without a prefix is for all that take it."""
    names = [name.strip() for given in names or [DEFAULT_DESCRIPTOR] for name in given.split(",")]
    given = {key.removeprefix("descriptor."): v for key, v in parse_parameters(pairs).items()}
    if len(names) == 1:
        given = {key.removeprefix(f"{names[0]}."): value for key, value in given.items()}
    nested = {key.replace(".", "__"): given.pop(key) for key in list(given) if "." in key}
    if len(names) > 1:
        chosen = _joined(names, given)
    elif nested and names != ["concat"]:
        raise TexloomError(unknown_name("descriptor", next(iter(nested)).partition("__")[0], names))
    else:
        chosen = registry.create("descriptor", names[0], given)
    try:
        return chosen.set_params(**nested).validated()
    except ValueError as error:  # What scikit-learn raises for a misspelt parameter.
        raise TexloomError(str(error)) from None


def _joined(names: list[str], given: dict[str, object]) -> "Descriptor":
    shared = {key: given.pop(key) for key in ("value_range", "bands", "n_jobs") if key in given}
    takes = {name: registry.descriptor(name).get_params() for name in names}
    known = dict.fromkeys(key for keys in takes.values() for key in keys)
    for key in given:
        if key not in known:
            raise TexloomError(unknown_name("parameter", key, known))
    members = [{name: {k: v for k, v in given.items() if k in takes[name]}} for name in names]
    return registry.descriptor("concat", descriptors=members, **shared)
