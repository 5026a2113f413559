"""The finished units of an unfinished run, from which it goes on after an interruption."""

import dataclasses
import functools
import json
from collections.abc import Callable, Iterator, Sequence
from types import TracebackType
from typing import Any, Self

import numpy as np
from xxhash import xxh3_128_digest

from texloom.base import hashing
from texloom.datasets.feature_table import FeatureTable
from texloom.experiment.spec import Spec
from texloom.experiment.study import Outcome
from texloom.features.store import Store
from texloom.parallel.ordered import in_order
from texloom.parallel.processes import Processes


class Checkpoint:
    """Runs units, but for those that an interrupted run of the same spec, data and code finished.

    It is deleted when the run ends, so a repeated run is a real repetition.
    """

    def __init__(self, workers: Processes, spec: Spec, inputs: object, *, keep: bool) -> None:
        """`inputs` is whatever else the outcomes depend on."""
        self._workers, self._store = workers, None
        choices = (choice for choices in spec.choices.values() for choice in choices)
        parts = [candidate.estimator for choice in choices for candidate in choice.candidates]
        if keep and (code := hashing.of_code(parts)):
            tables = [part for part in parts if isinstance(part, FeatureTable)]
            key = hashing.of_value((spec.resolved, inputs, tables, code, hashing.of_package()))
            self._store = Store(key, ["unfinished run", {"title": spec.title}])

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._store and error:
            self._store.close()
        elif self._store:
            self._store.delete()

    def map(
        self,
        work: Callable[..., list[Outcome]],
        units: Sequence[tuple[Any, ...]],
        names: Sequence[str],
    ) -> Iterator[list[Outcome]]:
        """Yield `work(*unit)` for each unit, in order. No two units of a run share a name."""
        keys = [xxh3_128_digest(name.encode()) for name in names]
        records = self._store.read(keys) if self._store else [None] * len(keys)
        lacking = [unit for unit, record in zip(units, records, strict=True) if record is None]
        call = functools.partial(_unpacked, work)
        with in_order(call, lacking, self._workers, portable=True) as fresh:
            for key, record in zip(keys, records, strict=True):
                if record is not None:
                    yield [_outcome(**fields) for fields in json.loads(record)]
                    continue
                outcomes = next(fresh)
                # A failure, such as running out of memory, may not come again.
                if self._store and not any(outcome.error for outcome in outcomes):
                    fields = list(map(dataclasses.asdict, outcomes))
                    self._store.write(
                        [(key, json.dumps(fields, default=np.ndarray.tolist).encode())]
                    )
                yield outcomes
            next(fresh, None)  # Lets the workers finish.


def _unpacked(work: Callable[..., list[Outcome]], unit: tuple[Any, ...]) -> list[Outcome]:
    return work(*unit)


def _outcome(predicted: list[int], retrieved: list[float] | None, **fields: Any) -> Outcome:
    return Outcome(
        np.array(predicted), None if retrieved is None else np.array(retrieved), **fields
    )
