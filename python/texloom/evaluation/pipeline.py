"""A reducer and a classifier, texloom's own or plain scikit-learn estimators, as one step."""

import inspect
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from texloom import persistence
from texloom._utils.arrays import Array, Floats, Integers, in_blocks
from texloom.base.component import Component
from texloom.base.estimator import Refitted
from texloom.base.scikit import clone
from texloom.classifiers.base import Classifier
from texloom.classifiers.capabilities import Distance, TakesDistance
from texloom.descriptors.base import Descriptor
from texloom.descriptors.capabilities import HasDistance
from texloom.errors import TexloomError
from texloom.plugins import registry
from texloom.plugins.registry import Kind
from texloom.plugins.resolve import resolve
from texloom.reducers.none import NoReduction

if TYPE_CHECKING:
    from texloom.datasets.augmentation import Copies

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Pipeline:
    reducer: Any
    classifier: Any

    @classmethod
    def of(cls, reducer: Any, classifier: Any, descriptor: Descriptor) -> Self:
        """From names or estimators, fitted or not. `descriptor` is ready."""
        distance = descriptor.distance if isinstance(descriptor, HasDistance) else None
        parts = _component("reducer", reducer), _component("classifier", classifier)
        return cls(*parts).comparing(distance)

    def comparing(self, distance: Distance | None) -> Self:
        """With a descriptor's own distance, which means nothing between reduced features."""
        is_raw = isinstance(self.reducer, NoReduction)
        if distance and is_raw and isinstance(self.classifier, TakesDistance):
            return type(self)(self.reducer, self.classifier.with_distance(distance))
        return self

    def fitted(
        self, rows: Floats, codes: Integers, groups: Integers, copies: "Copies | None" = None
    ) -> Self:
        """A fitted copy.

        The reducer learns from `rows` alone. A classifier that takes `variations` gets what the
        altered `copies` of those rows changed; any other gets them as more rows of their groups.
        """
        reducer, classifier = clone(self.reducer), clone(self.classifier)
        with _blaming(reducer):
            if isinstance(reducer, Refitted):
                reduced = reducer.fit(rows, codes).transform(rows)
            else:
                reduced = reducer.fit_transform(rows, codes)
            copies = replace(copies, rows=reducer.transform(copies.rows)) if copies else None
        options: dict[str, Array] = {}
        takes = inspect.signature(classifier.fit).parameters
        if copies and "variations" in takes:
            options["variations"] = copies.variations(reduced)
        elif copies:
            reduced = np.vstack([reduced, copies.rows])
            codes, groups = (np.append(each, each[copies.sources]) for each in (codes, groups))
        if np.ptp(groups) and "groups" in takes:
            options["groups"] = groups
        with _blaming(classifier):
            classifier.fit(reduced, codes, **options)
        return type(self)(reducer, classifier)

    @property
    def fits_in_threads(self) -> bool:
        return all(
            getattr(one, "fits_in_threads", False) for one in (self.reducer, self.classifier)
        )

    def predict(self, rows: Floats) -> Integers:
        return self._codes(self._reduced(rows))

    def classify(self, rows: Floats) -> tuple[Integers, Floats]:
        """Each row's code, and its probabilities: all on that code, if the classifier has none."""
        reduced = self._reduced(rows)
        if getattr(type(self.classifier), "predict", None) is Classifier.predict:
            probabilities = self.classifier.predict_proba(reduced)
            return self.classifier.classes_[probabilities.argmax(axis=1)], probabilities
        codes = self._codes(reduced)
        if hasattr(self.classifier, "predict_proba"):
            return codes, np.nan_to_num(self.classifier.predict_proba(reduced)).clip(0, 1)
        return codes, 1.0 * (codes[:, None] == self.classifier.classes_)

    def pack(self) -> dict[str, Any]:
        return {"reducer": _pack(self.reducer), "classifier": _pack(self.classifier)}

    @classmethod
    def unpack(cls, tree: Mapping[str, Any], descriptor: Descriptor) -> Self:
        reducer, classifier = (
            _component(kind, persistence.create(tree[kind])).set_state(tree[kind]["state"])
            for kind in ("reducer", "classifier")
        )
        return cls.of(reducer, classifier, descriptor)

    def _reduced(self, rows: Floats) -> Floats:
        with _blaming(self.reducer):
            return self.reducer.transform(rows)

    def _codes(self, reduced: Floats) -> Integers:
        with _blaming(self.classifier):
            return np.asarray(self.classifier.predict(reduced), np.intp)


def blocks(rows: Array) -> list[Array]:
    """The rows in parts, so that classifying them takes bounded memory."""
    return in_blocks(rows, _ROWS_AT_ONCE)


@contextmanager
def _blaming(component: Component) -> Iterator[None]:
    """A plain scikit-learn estimator refuses its parameters, or the data, with a `ValueError`."""
    try:
        yield
    except ValueError as error:
        if not isinstance(component, Refitted):
            raise
        raise TexloomError(f"{type(component.estimator).__name__}: {error}") from error


def _component(kind: Kind, given: Any) -> Component:
    estimator = resolve(kind, given)
    return estimator if isinstance(estimator, Component) else Refitted(estimator=estimator)


def _pack(component: Component) -> dict[str, Any]:
    if not isinstance(component, Refitted):
        return persistence.pack(component)
    kind, name = registry.identify(type(component.estimator))
    parameters = component.estimator.get_params(deep=False)
    try:
        json.dumps(parameters)
    except TypeError as error:
        raise TexloomError(f"the {kind} {name!r} cannot be saved: {error}") from None
    return {"kind": kind, "name": name, "parameters": parameters, "state": component.get_state()}
