"""Components by name. A plugin that fails is recorded with its reason, and stops nothing else."""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import pluggy

from texloom.errors import ParameterError, TexloomError, unknown_name
from texloom.plugins import builtin, hooks

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor
    from texloom.filters.base import FilterBank
    from texloom.plugins.local import PluginFile

Kind = Literal["descriptor", "reducer", "classifier", "filter_bank"]
KINDS: tuple[Kind, ...] = ("descriptor", "reducer", "classifier")
"""Those that make up a classifier of images, in the order of their work."""
ALL_KINDS: tuple[Kind, ...] = get_args(Kind)

_BASES = {"descriptor": "Descriptor", "filter_bank": "FilterBank"}

_OFFERS_NOTHING = (
    "offers nothing; give it a function texloom_descriptors that is marked "
    "@texloom.hookimpl and returns {name: class}, or the like for another kind"
)


@dataclass(frozen=True)
class Entry:
    """A component that a plugin offers."""

    kind: Kind
    name: str
    plugin: str
    target: type | str

    def load(self) -> type:
        try:
            target = self.target
            loaded = pkgutil.resolve_name(target) if isinstance(target, str) else target
            _require_kind(loaded, self.kind)
        except (Exception, SystemExit) as error:
            raise TexloomError(
                f"the {self.kind} {self.name!r} of {self.plugin} failed to load: {_reason(error)}"
            ) from error
        return loaded


@dataclass
class Registry:
    entries: dict[Kind, dict[str, Entry]] = field(
        default_factory=lambda: {kind: {} for kind in ALL_KINDS}
    )
    problems: list[tuple[str, str]] = field(default_factory=list)
    """Each a plugin's name, and what went wrong with it."""

    @property
    def failures(self) -> str:
        """The problems, to end a message about a missing name: they may be its cause."""
        return "".join(f" (plugin {plugin}: {why})" for plugin, why in self.problems)

    def copy(self) -> Registry:
        entries = {kind: dict(named) for kind, named in self.entries.items()}
        return Registry(entries, list(self.problems))

    def add(self, name: str, plugin: object) -> bool:
        """Register a module or object, and say whether it implements any hook.

        A name stays with its first owner.
        """
        # A manager for each plugin, so that one plugin's exception cannot hide another's offer.
        manager = pluggy.PluginManager("texloom")
        manager.add_hookspecs(hooks)
        manager.register(plugin, name)
        manager.check_pending()
        for kind, entries in self.entries.items():
            for offer in getattr(manager.hook, f"texloom_{kind}s")():
                for key, target in offer.items():
                    entry = Entry(kind, key, name, target)
                    if (first := entries.setdefault(key, entry)) != entry:
                        taken = f"the {kind} name {key!r} is taken by {first.plugin}"
                        self.problems.append((name, taken))
        return bool(manager.get_hookcallers(plugin))

    def add_file(self, file: PluginFile) -> None:
        """As `add`, but a fault is raised, since the file was asked for."""
        name, known = Path(file.path).name, len(self.problems)
        try:
            self.add(file.path, file.load())
        except Exception as error:
            raise TexloomError(f"{name}: {_reason(error)}") from error
        if self.problems[known:]:
            raise TexloomError(f"{name}: {self.problems[known][1]}; choose another")
        if not any(
            e.plugin == file.path for named in self.entries.values() for e in named.values()
        ):
            raise TexloomError(f"{name} {_OFFERS_NOTHING}")


@functools.cache
def _built_in() -> Registry:
    registry = Registry()
    registry.add("texloom", builtin)
    return registry


@functools.cache
def installed() -> Registry:
    """The built-in components, then those of the installed packages."""
    from importlib import metadata

    registry = _built_in().copy()
    for point in sorted(metadata.entry_points(group="texloom"), key=lambda point: point.name):
        name = point.dist.name if point.dist else point.name
        try:
            if not registry.add(name, point.load()):
                registry.problems.append((name, f"it {_OFFERS_NOTHING}"))
        except (Exception, SystemExit) as error:
            registry.problems.append((name, _reason(error)))
    return registry


_extended: ContextVar[Registry | None] = ContextVar("registry", default=None)


@contextmanager
def extended() -> Iterator[Registry]:
    """A copy of the registry, whose additions are known by name within this block alone."""
    registry = installed().copy()
    token = _extended.set(registry)
    try:
        yield registry
    finally:
        _extended.reset(token)


def _searched() -> Iterator[Registry]:
    """The built-in names are never taken over, so finding one needs no look at other packages."""
    yield _built_in()
    yield _extended.get() or installed()


def lookup(kind: Kind, name: str) -> type:
    for registry in _searched():
        if name in registry.entries[kind]:
            return registry.entries[kind][name].load()
    raise TexloomError(unknown_name(kind, name, registry.entries[kind]) + registry.failures)


def is_installed(kind: Kind, name: str) -> bool:
    return name in _built_in().entries[kind] or name in installed().entries[kind]


def identify(component: type) -> tuple[Kind, str]:
    """The kind and name under which a class is registered."""
    for entries in (named for registry in _searched() for named in registry.entries.values()):
        for entry in entries.values():
            lazy = isinstance(entry.target, str)
            named = lazy and str(entry.target).endswith(f":{component.__qualname__}")
            if entry.target is component or (named and entry.load() is component):
                return entry.kind, entry.name
    raise TexloomError(f"{component.__qualname__} is not registered by any plugin")


def create(kind: Kind, name: str, parameters: Mapping[str, Any]) -> Any:
    from texloom.base.component import build

    try:
        return build(lookup(kind, name), parameters)
    except ParameterError as error:
        raise ParameterError(f"{name}: {error}", error.parameter) from None


def descriptor(name: str = builtin.DEFAULT_DESCRIPTOR, /, **parameters: Any) -> Descriptor:
    """Make a descriptor, which turns images into features.

    Parameters
    ----------
    name : str, default "ring_cn"
        One that ``texloom plugins`` lists, such as "haralick" or "lbp".
    **parameters : any
        Its parameters. A bad one raises `ParameterError` at once.

    Returns
    -------
    Descriptor
        An unfitted scikit-learn transformer.

    Examples
    --------
    >>> lbp = texloom.descriptor("lbp", radius=2)
    >>> lbp.describe(texloom.synthetic.texture("bark")).shape
    (10,)
    """
    return create("descriptor", name, parameters)


def reducer(name: str, /, **parameters: Any) -> Any:
    """Make a reducer, which lowers the number of features.

    Parameters
    ----------
    name : str
        One that ``texloom plugins`` lists, such as "pca" or "isomap".
    **parameters : any
        Its parameters. A bad one raises `ParameterError` at once.

    Returns
    -------
    estimator
        An unfitted scikit-learn transformer.

    Examples
    --------
    >>> texloom.reducer("pca", n_components=2)
    PCA(n_components=2)
    """
    return create("reducer", name, parameters)


def classifier(name: str = builtin.DEFAULT_CLASSIFIER, /, **parameters: Any) -> Any:
    """Make a classifier of feature tables. To learn from images, see `train`.

    Parameters
    ----------
    name : str, default "lda"
        One that ``texloom plugins`` lists, such as "lda" or "knn".
    **parameters : any
        Its parameters. A bad one raises `ParameterError` at once.

    Returns
    -------
    estimator
        An unfitted scikit-learn classifier.

    Examples
    --------
    >>> texloom.classifier("knn", n_neighbors=3)
    KNN(n_neighbors=3)
    """
    return create("classifier", name, parameters)


def filter_bank(name: str = builtin.DEFAULT_FILTER_BANK, /, **parameters: Any) -> FilterBank:
    """The filter bank of that name, which gives features at every pixel.

    Parameters
    ----------
    name
        One that ``texloom plugins`` lists.
    **parameters
        The bank's own. Bad ones are refused at once.

    Returns
    -------
    FilterBank
        Unfitted. 8-bit images need no fit.

    Examples
    --------
    >>> texloom.filter_bank("gaussian", scales=1).feature_names(["gray"])[:2]
    ['gray_smooth_1', 'gray_gradient_1']
    """
    return create("filter_bank", name, parameters)


def kind_of(component: object) -> Kind | None:
    """What a subclass of one of texloom's bases is, or an instance of one."""
    return getattr(component, "__texloom_kind__", None)


def _require_kind(component: object, kind: Kind) -> None:
    from texloom.base.component import Component, is_built_in

    if not isinstance(component, type):
        raise TypeError(f"{component!r} is not a class")
    if kind in _BASES and kind_of(component) != kind:
        raise TypeError(f"{component!r} is not a subclass of texloom.{_BASES[kind]}")
    if issubclass(component, Component):
        if not is_built_in(component):
            component.parameter_types()  # Raises for an annotation that cannot be resolved.
        return
    from sklearn.base import BaseEstimator

    if not issubclass(component, BaseEstimator):
        raise TypeError(f"{component!r} is not a subclass of scikit-learn's BaseEstimator")


def _reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
