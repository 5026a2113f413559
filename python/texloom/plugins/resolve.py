"""From a name, a list or an object to a component."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from texloom.errors import TexloomError
from texloom.plugins import registry
from texloom.plugins.builtin import DEFAULT_DESCRIPTOR

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor

Describer: TypeAlias = "str | Descriptor | Sequence[str | Descriptor] | None"
"""A descriptor, its name, several to join, or the default."""


def choose_descriptor(given: Describer, n_jobs: int | None, *, masked: bool) -> Descriptor:
    """A validated copy, fitted if the given one is."""
    if given is None or isinstance(given, str):
        given = registry.descriptor(given or DEFAULT_DESCRIPTOR)
    elif isinstance(given, Sequence):
        given = registry.descriptor("concat", descriptors=list(given))
    if registry.kind_of(given) != "descriptor" or isinstance(given, type):
        raise TexloomError(f"the descriptor should be a name or a descriptor object, not {given!r}")
    chosen = given.validated()
    if masked and not chosen.supports_masks:
        raise TexloomError(f"{type(chosen).__name__} cannot leave pixels out, so it takes no masks")
    return chosen if n_jobs is None else chosen.set_params(n_jobs=n_jobs).validated()
