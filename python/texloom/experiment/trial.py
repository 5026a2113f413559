"""Every combination of a spec on one data set."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from texloom._utils.arrays import Floats
from texloom._utils.progress import Progress, silent
from texloom.base import hashing
from texloom.datasets import Dataset
from texloom.experiment.checkpoint import Checkpoint
from texloom.experiment.choices import Candidate, Choice
from texloom.experiment.features import MEMORY, Features, Table
from texloom.experiment.protocols import LeaveOneOut, Protocol, Retrieval, Split
from texloom.experiment.results import Data, Fold, Result, Setting
from texloom.experiment.spec import Spec
from texloom.experiment.study import Keys, Outcome, Study, reason
from texloom.images.names import listing
from texloom.parallel.context import ClusterError
from texloom.plugins.registry import KINDS

_NO_CLASSIFIER = Choice(Setting(name="", label="", family=""), [Candidate("", None, {})])

Combination = tuple[Choice, Choice, Choice]


class Trial:
    def __init__(
        self, spec: Spec, dataset: Dataset, protocol: Protocol, splits: list[Split], data: Data
    ) -> None:
        self._spec, self._dataset, self._splits, self._data = spec, dataset, splits, data
        self._retrieval = protocol if isinstance(protocol, Retrieval) else None
        self._leaves_one_out = isinstance(protocol, LeaveOneOut)
        self._classes, self._codes = np.unique(dataset.labels, return_inverse=True)
        self._warned: dict[str, dict[str, None]] = defaultdict(dict)

    def fingerprint(self) -> tuple[str, list[str], bytes]:
        """Of the samples and their splits."""
        sides = (side for split in self._splits for side in (split.test, split.train))
        return self._data.fingerprint, self._data.names, hashing.of_arrays(*sides)

    def run(
        self, checkpoint: Checkpoint, jobs: int, use_cache: bool, progress: Progress
    ) -> list[Result]:
        descriptors = self._spec.choices["descriptor"]
        candidates = [candidate for choice in descriptors for candidate in choice.candidates]
        self._checkpoint, self._progress = checkpoint, progress
        self._features = features = Features(
            self._dataset,
            candidates,
            None if self._leaves_one_out else self._splits,
            jobs=jobs,
            use_cache=use_cache,
            progress=progress,
            learns_metric=bool(self._retrieval and self._retrieval.metric == "search"),
            augmentation=self._spec.augmentation,
            strength=self._spec.strength,
        )
        results = [result for descriptor in descriptors for result in self._results(descriptor)]
        features.progress = silent

        merged = {
            c.setting.family: None for c in descriptors if features.is_merged(c.candidates[0])
        }
        if merged:
            self._data.notes.append(
                f"The settings of {listing(list(merged))} were computed together; "
                "their time per image is that of all of them."
            )
        for message, families in itertools.islice(self._warned.items(), 10):
            self._data.notes.append(f"Warning from {listing(list(families), 3)}: {message}")
        return results

    def _results(self, descriptor: Choice) -> Iterator[Result]:
        choices = self._spec.choices
        classifiers = [_NO_CLASSIFIER] if self._retrieval else choices["classifier"]
        combinations = list(itertools.product([descriptor], choices["reducer"], classifiers))
        study = Study(
            [[Keys(*(c.key for c in parts)) for parts in _candidates(c)] for c in combinations],
            {c.key: c.estimator for choice in choices["reducer"] for c in choice.candidates},
            {c.key: c.estimator for choice in classifiers for c in choice.candidates},
            self._codes,
            self._dataset.groups,
            self._retrieval,
            self._spec.seed,
        )
        table = None
        try:
            table = self._tables(descriptor, 0)[descriptor.candidates[0].key]
            outcomes = self._outcomes(study, descriptor)
        except ClusterError:
            raise
        # A plugin can raise anything, and the other descriptors must still finish.
        except Exception as error:
            outcomes = [[Outcome(error=reason(error))] for _ in combinations]
        for combination, folds in zip(combinations, outcomes, strict=True):
            yield self._result(combination, folds, table)

    def _outcomes(self, study: Study, descriptor: Choice) -> list[list[Outcome]]:
        """For each plan, the outcome of each split."""
        stage = f"{descriptor.setting.label}: {'searching' if self._retrieval else 'classifying'}"
        name = repr([self._data.name, descriptor.setting.label, descriptor.candidates[0].key])
        outcomes: list[list[Outcome]] = [[] for _ in study.plans]
        quick = [i for i, plan in enumerate(study.plans) if study.has_shortcut(plan)]
        if self._leaves_one_out and quick and not self._spec.augmentation.kinds:
            units = [(self._tables(descriptor, 0), study.plans[i][0]) for i in quick]
            self._progress(stage, 0, len(quick))
            names = [f"{name} plan {i}" for i in quick]
            for done, (whole,) in enumerate(
                self._checkpoint.map(study.leave_one_out, units, names)
            ):
                outcomes[quick[done]] = _by_split(whole, self._splits)
                self._progress(stage, done + 1, len(quick))
        if not (rest := [i for i, folds in enumerate(outcomes) if not folds]):
            return outcomes

        stage += ", with a new fit for each one left out" if self._leaves_one_out else ""
        # Leave-one-out has splits enough for every core; a fixed split has only one.
        parts = [rest] if self._leaves_one_out else study.independent_parts()
        studies = [dataclasses.replace(study, plans=[study.plans[i] for i in p]) for p in parts]
        done, total = 0, len(self._splits) * len(parts)
        for chunk in self._chunks(descriptor):
            self._progress(stage, done, total)
            work = [(part, *unit) for unit in chunk for part in studies]
            names = [f"{name} unit {done + i}" for i in range(len(work))]
            for fold in self._checkpoint.map(Study.evaluate, work, names):
                for index, outcome in zip(parts[done % len(parts)], fold, strict=True):
                    outcomes[index].append(outcome)
                self._progress(stage, done := done + 1, total)
        return outcomes

    def _chunks(self, descriptor: Choice) -> Iterator[list[tuple[dict[str, Table], Split]]]:
        """The splits with their tables, as many at a time as memory holds."""
        chunk, sizes = [], dict[int, int]()
        for index, split in enumerate(self._splits):
            tables = self._tables(descriptor, index)
            chunk.append((tables, split))
            sizes |= {id(table): table.rows.nbytes for table in tables.values()}
            if len(sizes) > len(tables) and sum(sizes.values()) > MEMORY:
                yield chunk
                chunk, sizes = [], {}
        yield chunk

    def _tables(self, descriptor: Choice, split: int) -> dict[str, Table]:
        label = descriptor.setting.label
        return {c.key: self._features.table(c, split, label) for c in descriptor.candidates}

    def _result(
        self, combination: Combination, outcomes: list[Outcome], table: Table | None
    ) -> Result:
        descriptor, reducer, classifier = combination
        error = next((outcome.error for outcome in outcomes if outcome.error), None)
        tuned = [
            {
                f"{kind}.{k}": v
                for kind, c in zip(KINDS, parts, strict=True)
                for k, v in c.tuned.items()
            }
            for parts in _candidates(combination)
        ]
        count = len(self._dataset)
        folds = [
            Fold(
                test=split.test,
                predicted=self._classes[outcome.predicted],
                train_size=count - len(split.test) if split.train is None else len(split.train),
                repeat=split.repeat,
                retrieved=outcome.retrieved,
                tuned=tuned[outcome.chosen],
            )
            for split, outcome in zip(self._splits, () if error else outcomes, strict=False)
        ]
        result = Result(
            data=self._data,
            descriptor=descriptor.setting,
            reducer=reducer.setting,
            classifier=None if self._retrieval else classifier.setting,
            folds=folds,
            error=error,
            feature_count=table.rows.shape[1] if table else None,
            seconds_per_image=table.seconds_per_image if table else None,
            seconds=sum(outcome.seconds for outcome in outcomes),
            features=functools.partial(self._rows, descriptor) if table else None,
        )
        for message in dict.fromkeys(m for outcome in outcomes for m in outcome.warnings):
            self._warned[message][result.family] = None
        return result

    def _rows(self, descriptor: Choice) -> Floats:
        return self._features.table(descriptor.candidates[0], 0, "").rows


def _candidates(combination: Combination) -> Iterator[tuple[Candidate, ...]]:
    return itertools.product(*(choice.candidates for choice in combination))


def _by_split(whole: Outcome, splits: Sequence[Split]) -> list[Outcome]:
    if whole.predicted is None:
        return [whole]
    seconds = whole.seconds / len(splits)
    return [
        Outcome(whole.predicted[s.test], None, None, seconds, 0, whole.warnings) for s in splits
    ]
