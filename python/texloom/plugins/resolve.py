"""The one way from a name, a mapping or ``-p`` to a component, and back."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from texloom._utils.scalars import parse_pairs
from texloom.base import component
from texloom.errors import TexloomError, unknown_name
from texloom.plugins import registry
from texloom.plugins.builtin import DEFAULT_DESCRIPTOR
from texloom.plugins.registry import Kind

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor

Describer: TypeAlias = "str | Descriptor | Sequence[str | Descriptor] | None"
"""A descriptor, its name, several to join, or the default."""

MEMBERS = "descriptors"
"""The parameter that a bare list stands for, as in ``concat: [glcm, lbp]``."""

_SHARED = ("value_range", "bands", "nodata", "n_jobs")
"""Of joined descriptors, which read an image once."""


def resolve(kind: Kind, given: Any) -> Any:
    """A component from its name, ``{name: {parameter: value}}``, or a list of descriptors to join.

    One that is an object already is returned as it is.
    """
    match given:
        case str():
            return registry.create(kind, given, {})
        case Mapping() if len(given) == 1:
            ((name, parameters),) = given.items()
            parameters = {MEMBERS: parameters} if isinstance(parameters, list) else parameters
            if isinstance(parameters, Mapping | None):
                return registry.create(kind, name, parameters or {})
        case Sequence() if kind == "descriptor":
            return registry.create(kind, "concat", {MEMBERS: list(given)})
        case _ if not isinstance(given, type):
            is_estimator = kind in ("reducer", "classifier") and hasattr(given, "get_params")
            if registry.kind_of(given) == kind or is_estimator:
                return given
    raise TexloomError(
        f"the {kind} should be a name, {{name: {{parameter: value}}}} or an object, "
        f"not {given!r:.80}"
    )


def from_options(names: Mapping[Kind, Sequence[str]], pairs: Sequence[str] | None) -> list[Any]:
    """A component of each kind, from its names and ``-p [WHOSE.]KEY=VALUE`` pairs.

    WHOSE is a kind, a component's name, or a member's. A bare key is for the first kind. Several
    names are joined, and a key is then for all of them that take it.
    """
    left, first = parse_pairs(pairs or ()), next(iter(names))
    built = {}
    for kind in reversed(list(names)):
        listed = [name.strip() for given in names[kind] for name in given.split(",")]
        prefixes = [f"{kind}.", *(f"{name}." for name in listed if len(listed) == 1)]
        own = {}
        for key in [key for key in left if kind == first or key.startswith(tuple(prefixes))]:
            bare = functools.reduce(str.removeprefix, prefixes, key)
            if bare in own:
                raise TexloomError(f"-p {bare} is given twice; for a list, write {bare}=1,2")
            own[bare] = left.pop(key)
        built[kind] = _with_members(kind, listed, own)
    return [built[kind] for kind in names]


def name_of(estimator: type) -> str:
    return registry.identify(estimator)[1]


def parameters(estimator: Any) -> dict[str, Any]:
    """The parameters that decide its results, as a spec would write them."""
    return component.parameters_of(estimator, name_of)


def same_setting(named: Any, stored: Any) -> bool:
    """``channels="auto"`` leaves the choice open, and so agrees with a stored "gray"."""

    def settled(value: Any) -> Any:
        if isinstance(value, dict):
            return {
                k: "gray" if (k, v) == ("channels", "auto") else settled(v)
                for k, v in value.items()
            }
        return list(map(settled, value)) if isinstance(value, list) else value

    own = parameters(named)
    return type(named) is type(stored) and parameters(stored) in (own, settled(own))


def choose_descriptor(given: Describer, n_jobs: int | None, *, masked: bool) -> Descriptor:
    """A validated copy, fitted if the given one is."""
    chosen: Descriptor = resolve("descriptor", DEFAULT_DESCRIPTOR if given is None else given)
    chosen = chosen.validated()
    if masked and not chosen.supports_masks:
        raise TexloomError(f"{type(chosen).__name__} cannot leave pixels out, so it takes no masks")
    return chosen if n_jobs is None else chosen.set_params(n_jobs=n_jobs).validated()


def _with_members(kind: Kind, names: list[str], given: dict[str, object]) -> Any:
    nested = {key.replace(".", "__"): given.pop(key) for key in list(given) if "." in key}
    chosen = (
        registry.create(kind, names[0], given) if len(names) == 1 else _joined(kind, names, given)
    )
    if not nested:
        return chosen
    if MEMBERS not in chosen.get_params(deep=False):
        raise TexloomError(unknown_name(kind, next(iter(nested)).partition("__")[0], names))
    try:
        return chosen.set_params(**nested).validated()
    except ValueError as error:  # What scikit-learn raises for a misspelt parameter.
        raise TexloomError(str(error)) from None


def _joined(kind: Kind, names: list[str], given: dict[str, object]) -> Any:
    if kind != "descriptor":
        raise TexloomError(f"name one {kind}, not {', '.join(names)}")
    shared = {key: given.pop(key) for key in _SHARED if key in given}
    takes = {name: resolve(kind, name).get_params() for name in names}
    known = dict.fromkeys(key for keys in takes.values() for key in keys)
    for key in given:
        if key not in known:
            raise TexloomError(unknown_name("parameter", key, known))
    members = [{name: {k: v for k, v in given.items() if k in takes[name]}} for name in names]
    return registry.create(kind, "concat", {MEMBERS: members, **shared})
