"""Options of the commands that describe a user's own images."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from texloom.cli.app import make_descriptor, parse_parameters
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
    if len(names) == 1:
        return make_descriptor(names[0], [p.removeprefix(f"{names[0]}.") for p in pairs or ()])

    seen = Counter[str]()
    members: dict[str, tuple[str, dict[str, object]]] = {}
    for name in names:
        seen[name] += 1
        members[name if seen[name] == 1 else f"{name}{seen[name]}"] = name, {}
    known = {name: registry.descriptor(name).get_params() for name in seen}
    shared: dict[str, object] = {}
    for written, value in parse_parameters(pairs).items():
        prefix, _, key = written.rpartition(".")
        if prefix and prefix not in members:
            raise TexloomError(f"-p {written}: {unknown_name('descriptor', prefix, members)}")
        if prefix:
            members[prefix][1][key] = value
        elif key in ("value_range", "bands", "n_jobs"):
            shared[key] = value
        elif takers := [given for name, given in members.values() if key in known[name]]:
            for given in takers:
                given.setdefault(key, value)
        else:
            keys = dict.fromkeys(key for parameters in known.values() for key in parameters)
            raise TexloomError(unknown_name("parameter", key, keys))
    listed = [registry.descriptor(name, **given) for name, given in members.values()]
    return registry.descriptor("concat", descriptors=listed, **shared)
