"""The descriptors, reducers and classifiers that a spec lists, with their grids spelt out."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from texloom.base.component import build
from texloom.datasets.feature_table import read_feature_table
from texloom.errors import ParameterError, TexloomError
from texloom.experiment.document import Document, Location
from texloom.experiment.results import Setting
from texloom.plugins import registry, resolve
from texloom.plugins.registry import Kind
from texloom.plugins.resolve import MEMBERS

MAX_SETTINGS = 10_000
"""Of descriptor × reducer × classifier on one data set, the values of `tune` included."""

TABLE = "table"


@dataclass(frozen=True, eq=False)
class Candidate:
    """An unfitted component, or a table of features, with one value for every parameter."""

    key: str
    """Equal for equal components, so that they are fitted once."""
    estimator: Any
    tuned: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Choice:
    """One member of a grid. It has several candidates if it is to be tuned."""

    setting: Setting
    candidates: list[Candidate]


class _Axis(NamedTuple):
    at: Location
    mode: str
    values: list[Any]

    @property
    def name(self) -> str:
        return ".".join(key for key in self.at if isinstance(key, str) and key != MEMBERS)


class Entry:
    """One item of a spec's list: ``name``, or ``{name: {parameter: value}}``."""

    def __init__(self, kind: Kind, written: Any, document: Document, at: Location, seed: int):
        self._document, self._at, self._seed, self._is_list = document, at, seed, False
        if isinstance(written, str):
            written = {written: None}
        if not isinstance(written, Mapping) or len(written) != 1:
            raise self._error(
                f"write a {kind} as NAME or NAME: {{parameter: value}}; "
                "parameters on lines of their own are indented past the name"
            )
        ((self._name, given),) = written.items()
        if kind == "descriptor" and self._name == TABLE:
            self.choices, self.resolved = self._table(given)
            return
        try:
            self._class = registry.lookup(kind, self._name)
        except TexloomError as error:
            raise self._error(str(error)) from None
        self._at = (*at, self._name)
        self._known = self._class._get_param_names()  # type: ignore[attr-defined]
        self._is_list = isinstance(given, list) and MEMBERS in self._known
        if not self._is_list and not isinstance(given, Mapping | None):
            raise self._error(f"write {self._name}'s parameters as {{parameter: value}}")
        self._given = {MEMBERS: given} if self._is_list else dict(given or {})

        axes = [axis for key, value in self._given.items() for axis in self._axes(value, (key,))]
        if math.prod(len(axis.values) for axis in axes) > MAX_SETTINGS:
            raise self._error(f"that makes over {MAX_SETTINGS:,} settings, the limit")
        self._grids, self._tunes = ([a for a in axes if a.mode == m] for m in ("grid", "tune"))
        self.choices = [self._choice(values) for values in _combinations(self._grids)]
        varying = {str(axis.at[0]): self._given[str(axis.at[0])] for axis in axes}
        self.resolved = {self._name: self.choices[0].setting.parameters | varying}

    def _axes(self, value: Any, at: Location) -> Iterator[_Axis]:
        if isinstance(value, list):
            for position, item in enumerate(value):
                yield from self._axes(item, (*at, position))
        elif isinstance(value, Mapping) and not value.keys() & {"grid", "tune"}:
            for key, item in value.items():
                yield from self._axes(item, (*at, key))
        elif isinstance(value, Mapping):
            (mode, values), *others = value.items()
            if others or not isinstance(values, list) or not values:
                raise self._error("write {grid: [values]} or {tune: [values]}", at)
            if len(set(map(repr, values))) < len(values):
                raise self._error(f"this {mode} has a value twice", at)
            yield _Axis(at, mode, values)

    def _choice(self, grid: Mapping[Location, Any]) -> Choice:
        given = _with(self._given, grid)
        candidates = []
        for tuned in _combinations(self._tunes):
            estimator = self._build(_with(given, tuned))
            key = json.dumps([self._name, _parameters(estimator)])
            candidates.append(Candidate(key, estimator, _named(self._tunes, tuned)))
        open_ = {str(axis.at[0]): given[str(axis.at[0])] for axis in self._tunes}
        setting = Setting(
            name=self._name,
            parameters=_parameters(candidates[0].estimator) | open_,
            label=_label(self._name, given),
            family=_label(self._name, _with(self._given, dict.fromkeys(grid, ...))),
            grid=_named(self._grids, grid),
        )
        return Choice(setting, candidates)

    def _build(self, parameters: dict[str, Any]) -> Any:
        if "random_state" in self._known:
            parameters = {"random_state": self._seed, **parameters}
        try:
            estimator = build(self._class, parameters)
            if hasattr(estimator, "_parameter_constraints"):
                estimator._validate_params()
        except ValueError as error:
            key = (error.parameter if isinstance(error, ParameterError) else None) or ""
            members = parameters.get(MEMBERS) if key == MEMBERS else None
            for position, member in enumerate(members if isinstance(members, list) else ()):
                # Checked by itself, so that a mistake gets the member's own line.
                at = self._locate((MEMBERS, position))
                Entry("descriptor", member, self._document, at, self._seed)
            message = f"{self._name}: {error}"
            if key in self._known and isinstance(parameters.get(key), list | dict):
                message += " (to try several values, write {grid: [...]} or {tune: [...]})"
            raise self._error(message, (key,) if key else ()) from None
        return estimator

    def _table(self, given: Any) -> tuple[list[Choice], dict[str, Any]]:
        if not isinstance(given, str):
            raise self._error("write a table of features as table: FILE")
        path = (self._document.folder / Path(given).expanduser()).absolute()
        try:
            table = read_feature_table(path)
        except (TexloomError, OSError) as error:
            raise self._error(str(error)) from None
        label = f"{TABLE}({given if not Path(given).is_absolute() else path.name})"
        setting = Setting(name=TABLE, parameters={"path": str(path)}, label=label, family=label)
        return [Choice(setting, [Candidate(str(path), table, {})])], {TABLE: str(path)}

    def _locate(self, inner: Location) -> Location:
        return (*self._at, *inner[bool(inner) and self._is_list :])

    def _error(self, message: str, inner: Location = ()) -> TexloomError:
        return self._document.error(self._locate(inner), message)


def _combinations(axes: list[_Axis]) -> Iterator[dict[Location, Any]]:
    for values in itertools.product(*(axis.values for axis in axes)):
        yield {axis.at: value for axis, value in zip(axes, values, strict=True)}


def _named(axes: list[_Axis], values: Mapping[Location, Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for axis in axes:
        named[f"{axis.name}_{len(named) + 1}" if axis.name in named else axis.name] = values[
            axis.at
        ]
    return named


def _with(tree: Any, values: Mapping[Location, Any], at: Location = ()) -> Any:
    """A copy with these values put in. The key of a value that is ``...`` is left out."""
    if at in values:
        return values[at]
    if isinstance(tree, Mapping):
        items = ((key, _with(value, values, (*at, key))) for key, value in tree.items())
        return {key: value for key, value in items if value is not ...}
    if isinstance(tree, list):
        copies = (_with(item, values, (*at, i)) for i, item in enumerate(tree))
        return [item for item in copies if item is not ...]
    return tree


def _parameters(estimator: Any) -> dict[str, Any]:
    return json.loads(json.dumps(resolve.parameters(estimator), default=repr))


def _label(name: str, parameters: Mapping[str, Any] | None) -> str:
    def text(value: Any) -> str:
        if isinstance(value, Mapping) and len(value) == 1:
            ((key, inner),) = value.items()
            is_component = isinstance(inner, Mapping | None)
            return _label(key, inner) if is_component else f"{key}{text(inner)}"
        if isinstance(value, list | tuple):
            return f"[{','.join(map(text, value))}]"
        return f"{value:.10g}" if isinstance(value, float) else str(value)

    parts = [
        ", ".join(map(text, value))
        if key == MEMBERS and isinstance(value, list)
        else f"{key}={text(value)}"
        for key, value in (parameters or {}).items()
    ]
    return f"{name}({', '.join(parts)})" if parts else name
