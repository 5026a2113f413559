"""The unit of work: some pipelines on one split, from tables of features.

A unit takes and returns plain values and shares nothing with another, so it can run in any
process. Whatever it fits sees the split's training rows alone.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Floats, Integers
from texloom.base.scikit import clone
from texloom.classifiers.capabilities import Distance, LeavesOneOut
from texloom.errors import TexloomError
from texloom.evaluation.folds import stratified_group_folds
from texloom.evaluation.pipeline import Pipeline
from texloom.experiment.features import Table
from texloom.experiment.protocols import Retrieval, Split
from texloom.experiment.retrieval import retrieve
from texloom.parallel.events import caught_warnings
from texloom.reducers.none import NoReduction
from texloom.reducers.shared_fit import reduce_together

INNER_FOLDS = 5


class Keys(NamedTuple):
    """The keys of a pipeline's parts. In retrieval the classifier's is empty."""

    descriptor: str
    reducer: str
    classifier: str


@dataclass(slots=True)
class Outcome:
    predicted: Array | None = None
    retrieved: Floats | None = None
    error: str | None = None
    seconds: float = 0.0
    chosen: int = 0
    """Which of its plan's pipelines this is the outcome of."""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Study:
    """What the units of one descriptor on one data set have in common."""

    plans: list[list[Keys]]
    """For each result, the pipelines that tuning chooses from."""
    reducers: Mapping[str, Any]
    classifiers: Mapping[str, Any]
    labels: Integers
    groups: Integers
    retrieval: Retrieval | None
    seed: int

    def evaluate(self, tables: Mapping[str, Table], split: Split) -> list[Outcome]:
        """An outcome for each plan."""
        train = split.training(len(self.labels))
        tuned = [pipeline for plan in self.plans if len(plan) > 1 for pipeline in plan]
        scores, seconds = self._cross_validate(tuned, tables, train)
        # On a tie, the value that the spec lists first wins.
        picks = [int(np.argmax([scores[pipeline] for pipeline in plan])) for plan in self.plans]
        chosen = [plan[pick] for plan, pick in zip(self.plans, picks, strict=True)]
        outcomes = self._apply(chosen, tables, train, split.test)
        return [
            replace(
                outcomes[plan[pick]],
                chosen=pick,
                seconds=outcomes[plan[pick]].seconds + sum(seconds[tried] for tried in plan),
            )
            for plan, pick in zip(self.plans, picks, strict=True)
        ]

    def independent_parts(self) -> list[list[int]]:
        """The plans' indices, in sets that share no reducer's fit with one another."""
        parts = defaultdict(list)
        for index, plan in enumerate(self.plans):
            reducer = self.reducers[plan[0].reducer]
            parts[index if isinstance(reducer, NoReduction) else type(reducer)].append(index)
        return list(parts.values())

    def has_shortcut(self, plan: Sequence[Keys]) -> bool:
        """Whether leave-one-out needs only one fit."""
        classifier = self.classifiers.get(plan[0].classifier)
        unreduced = isinstance(self.reducers[plan[0].reducer], NoReduction)
        return len(plan) == 1 and unreduced and isinstance(classifier, LeavesOneOut)

    def leave_one_out(self, tables: Mapping[str, Table], pipeline: Keys) -> list[Outcome]:
        """One outcome, with every sample's prediction, by the classifier's shortcut."""
        table = tables[pipeline.descriptor]
        with _attempt() as outcome:
            classifier = clone(self._unreduced(pipeline, table.distance).classifier)
            outcome.predicted = classifier.leave_one_out(table.rows, self.labels, self.groups)
        return [outcome]

    def _cross_validate(
        self, pipelines: Sequence[Keys], tables: Mapping[str, Table], train: Integers
    ) -> tuple[dict[Keys, float], dict[Keys, float]]:
        """Each pipeline's hits within the training rows, and the seconds that it took."""
        scores, seconds = defaultdict[Keys, float](float), defaultdict[Keys, float](float)
        if pipelines:
            random = np.random.default_rng(self.seed)
            for held in stratified_group_folds(
                self.labels[train], self.groups[train], INNER_FOLDS, random
            ):
                outcomes = self._apply(pipelines, tables, np.delete(train, held), train[held])
                for pipeline, outcome in outcomes.items():
                    right = outcome.predicted == self.labels[train[held]]
                    hits = right if outcome.retrieved is None else outcome.retrieved
                    scores[pipeline] += -len(train) if outcome.error else float(np.sum(hits))
                    seconds[pipeline] += outcome.seconds
        return scores, seconds

    def _apply(
        self,
        pipelines: Iterable[Keys],
        tables: Mapping[str, Table],
        train: Integers,
        test: Integers,
    ) -> dict[Keys, Outcome]:
        """Each descriptor's rows are reduced once for all the classifiers."""
        tree: dict[str, dict[str, list[Keys]]] = defaultdict(lambda: defaultdict(list))
        for pipeline in dict.fromkeys(pipelines):
            tree[pipeline.descriptor][pipeline.reducer].append(pipeline)
        outcomes = {}
        for descriptor, branches in tree.items():
            table, reducers = tables[descriptor], [self.reducers[key] for key in branches]
            with _attempt() as shared:
                known, unknown = table.rows[train], table.rows[test]
                # Copies are reduced as new rows are, so they ride behind those.
                if copies := table.copies and table.copies.within(train):
                    unknown = np.vstack([unknown, copies.rows])
                # A reducer that worked in place would spoil them for the next.
                known.flags.writeable = unknown.flags.writeable = False
                pairs = reduce_together(reducers, known, self.labels[train], unknown)
            for index, leaves in enumerate(branches.values()):
                is_raw = isinstance(reducers[index], NoReduction)
                for pipeline in leaves:
                    with _attempt() as outcome:
                        pair = TexloomError(shared.error) if shared.error else pairs[index]
                        if isinstance(pair, Exception):
                            raise pair
                        self._predict(outcome, pipeline, pair, train, test, table, is_raw)
                    if not is_raw:
                        outcome.warnings += shared.warnings
                    outcome.seconds += shared.seconds / len(branches) / len(leaves)
                    outcomes[pipeline] = outcome
        return outcomes

    def _predict(
        self,
        outcome: Outcome,
        pipeline: Keys,
        pair: tuple[Floats, Floats],
        train: Integers,
        test: Integers,
        table: Table,
        is_raw: bool,
    ) -> None:
        distance = table.distance if is_raw else None
        if self.retrieval:
            outcome.predicted, outcome.retrieved = retrieve(
                *pair,
                self.labels[train],
                self.labels[test],
                top=self.retrieval.top,
                distance=distance,
                standardize=self.retrieval.standardize and is_raw,
            )
        else:
            # Copies, since a classifier is free to work in place.
            tested, altered = np.split(pair[1].copy(), [len(test)])
            copies = table.copies and replace(table.copies.within(train), rows=altered)
            fitted = self._unreduced(pipeline, distance).fitted(
                pair[0].copy(), self.labels[train], self.groups[train], copies
            )
            outcome.predicted = fitted.predict(tested)

    def _unreduced(self, pipeline: Keys, distance: Distance | None) -> Pipeline:
        """Its classifier alone, since the reducers of a grid are fitted together."""
        return Pipeline(NoReduction(), self.classifiers[pipeline.classifier]).comparing(distance)


def reason(error: BaseException) -> str:
    """Why something failed, on one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, TexloomError) else f"{type(error).__name__}: {text}"


@contextmanager
def _attempt() -> Iterator[Outcome]:
    """Record a block's time, warnings and failure."""
    outcome, began = Outcome(), time.perf_counter()
    with caught_warnings() as caught:
        try:
            yield outcome
        except Exception as error:
            outcome.error = reason(error)
    outcome.seconds = time.perf_counter() - began
    outcome.warnings = [" ".join(str(warning).split()) for warning in caught]
