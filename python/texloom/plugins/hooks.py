"""One hook for each kind of component. A package offers them in the entry-point group `texloom`."""

from collections.abc import Mapping

import pluggy

hookspec = pluggy.HookspecMarker("texloom")
hookimpl = pluggy.HookimplMarker("texloom")

Offer = Mapping[str, type | str]
"""Classes by name. ``"module:Class"`` in place of a class puts its import off until it is used."""


@hookspec
def texloom_descriptors() -> Offer:  # type: ignore[empty-body]
    """Subclasses of `texloom.Descriptor`."""


@hookspec
def texloom_reducers() -> Offer:  # type: ignore[empty-body]
    """scikit-learn transformers of feature tables."""


@hookspec
def texloom_classifiers() -> Offer:  # type: ignore[empty-body]
    """scikit-learn classifiers."""


@hookspec
def texloom_filter_banks() -> Offer:  # type: ignore[empty-body]
    """Subclasses of `texloom.FilterBank`."""
