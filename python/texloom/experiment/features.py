"""A data set's features for each split, with nothing computed twice."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

from texloom._utils.arrays import Floats, Integers
from texloom._utils.progress import Progress
from texloom.base import hashing
from texloom.base.scikit import clone
from texloom.classifiers.capabilities import Distance
from texloom.datasets import Dataset
from texloom.datasets.augmentation import NO_AUGMENTATION, Augmentation, Copies, describe_copies
from texloom.datasets.feature_table import FeatureTable
from texloom.descriptors.base import Descriptor
from texloom.descriptors.capabilities import HasDistance, Mergeable
from texloom.errors import ImageError
from texloom.evaluation.learned_metric import Metric, learning_sample
from texloom.evaluation.strength import STRENGTHS
from texloom.experiment.choices import Candidate
from texloom.experiment.protocols import Split
from texloom.features import Extractor, quarters

MEMORY = 1 << 30
"""For tables that may be wanted again. Past it, they come back from the cache."""


class Table(NamedTuple):
    rows: Floats
    """One for each sample of the data set."""
    distance: Distance | None = None
    seconds_per_image: float | None = None
    copies: Copies | None = None


@dataclasses.dataclass(eq=False)
class _Bundle:
    """A descriptor whose features include those of all its members."""

    descriptor: Descriptor
    members: list[str]
    fitted: dict[int | None, tuple[Descriptor, str]] = dataclasses.field(default_factory=dict)
    """By split, with the fingerprint under which splits that calibrate alike share a table."""
    error: Exception | None = None


class Features:
    """`splits` is `None` where descriptors are calibrated once, on all the samples.

    With `learns_metric`, a table's distance is the one that an index of the split's training
    samples would search by.
    """

    def __init__(
        self,
        dataset: Dataset,
        candidates: Sequence[Candidate],
        splits: Sequence[Split] | None,
        *,
        jobs: int,
        use_cache: bool,
        progress: Progress,
        learns_metric: bool = False,
        augmentation: Augmentation = NO_AUGMENTATION,
        strength: str = "gentle",
    ) -> None:
        self._augmentation, self._strengths = augmentation, STRENGTHS[strength]
        self._learns_metric = learns_metric
        self._dataset, self._splits = dataset, splits
        self._jobs, self._use_cache, self.progress = jobs, use_cache, progress
        self._bundles: dict[str, _Bundle] = {}
        self._tables: dict[tuple[str, ...], Table] = {}
        kinds = {(s.shape[2:], s.is_8_bit): index for index, s in enumerate(dataset.samples)}
        self._of_each_kind = sorted(kinds.values())
        self._is_plain = len(kinds) == 1 and dataset.samples[0].is_8_bit
        for candidate in candidates:
            if isinstance(candidate.estimator, Descriptor) and candidate.key not in self._bundles:
                self._bundles[candidate.key] = self._bundle(candidate)

    def is_merged(self, candidate: Candidate) -> bool:
        return candidate.key in self._bundles and len(self._bundles[candidate.key].members) > 1

    def table(self, candidate: Candidate, split: int, label: str) -> Table:
        """Every sample's features, calibrated on the split's training samples."""
        if isinstance(source := candidate.estimator, FeatureTable):
            if (table := self._tables.get((candidate.key,))) is None:
                table = Table(self._dataset.features_in(source))
            return self._keep((candidate.key,), table)

        bundle = self._bundles[candidate.key]
        if bundle.error:
            raise bundle.error
        try:
            fitted, key = self._fit(bundle, split, label)
            whole = self._keep((key,), self._tables.get((key,)) or self._describe(fitted, label))
        except Exception as error:
            bundle.error = error
            raise
        if self._learns_metric and whole.distance is None:
            named = (key, f"split {split}")
            return self._keep(named, self._tables.get(named) or self._indexed(whole, fitted, split))
        if len(bundle.members) == 1:
            return whole
        part = self._tables.get((key, candidate.key)) or self._part(whole, fitted, source)
        return self._keep((key, candidate.key), part)

    def _bundle(self, candidate: Candidate) -> _Bundle:
        descriptor: Descriptor = candidate.estimator
        side = descriptor.smallest
        for sample in self._dataset.samples:
            if sample.shape and min(sample.shape[:2]) < side:
                size = f"it is {sample.shape[1]} × {sample.shape[0]}"
                error = ImageError(f"{size}, and must be at least {side} × {side}", sample.name)
                return _Bundle(descriptor, [candidate.key], error=error)
        if isinstance(descriptor, Mergeable) and not self._learns_metric:
            for bundle in dict.fromkeys(self._bundles.values()):
                alike = type(bundle.descriptor) is type(descriptor) and not bundle.error
                if alike and (merged := descriptor.merged_with(bundle.descriptor)) is not None:
                    bundle.descriptor = merged
                    bundle.members.append(candidate.key)
                    return bundle
        return _Bundle(descriptor, [candidate.key])

    def _fit(self, bundle: _Bundle, split: int, label: str) -> tuple[Descriptor, str]:
        learns = bundle.descriptor.validated().needs_fit or not self._is_plain
        which = split if learns and self._splits else None
        if which not in bundle.fitted:
            indices: Integers | list[int] | None = None if learns else self._of_each_kind
            if which is not None and self._splits:
                indices = self._splits[which].training(len(self._dataset))
            self.progress(f"{label}: calibrating", split, len(self._splits or [None]))
            fitted = self._unfitted(bundle.descriptor).fit(self._dataset.images(indices))
            bundle.fitted[which] = fitted, hashing.of_setting(fitted)
        return bundle.fitted[which]

    def _describe(self, fitted: Descriptor, label: str) -> Table:
        extractor, images = Extractor.of(fitted), self._dataset.images()
        found = extractor.table(
            images,
            cache=self._use_cache,
            progress=self.progress,
            stage=f"{label}: describing",
        )
        copies = describe_copies(
            extractor,
            images,
            found.indices,
            self._augmentation,
            pixels=math.prod(found.boxes[len(found.boxes) // 2].shape),
            cache=self._use_cache,
            progress=self.progress,
        )
        copies = copies and dataclasses.replace(copies, strengths=self._strengths)
        return Table(found.rows, _distance(fitted), found.seconds / len(found.rows), copies)

    def _indexed(self, table: Table, fitted: Descriptor, split: int) -> Table:
        assert self._splits
        train = self._splits[split].training(len(self._dataset))
        pieces = (
            piece
            for index, share in quarters.shares(len(train)).items()
            for piece in quarters.pieces_of(self._dataset.load(train[index]), share, index)
        )
        rows = table.rows[train[learning_sample(len(train), table.rows.shape[1])]]
        fours = quarters.describe(Extractor.of(fitted), pieces, cache=self._use_cache)
        return table._replace(distance=Metric.learn(rows, fours).distance)

    def _part(self, whole: Table, merged: Descriptor, member: Descriptor) -> Table:
        # Only the member's names are needed, and one image of each kind settles those.
        member = self._unfitted(member).fit(self._dataset.images(self._of_each_kind))
        column = {name: index for index, name in enumerate(merged.get_feature_names_out())}
        columns = [column[name] for name in member.get_feature_names_out()]
        distance = _distance(member.set_state(merged.get_state()))
        copies = whole.copies and dataclasses.replace(
            whole.copies, rows=whole.copies.rows[:, columns]
        )
        return Table(whole.rows.take(columns, axis=1), distance, whole.seconds_per_image, copies)

    def _unfitted(self, descriptor: Descriptor) -> Descriptor:
        return clone(descriptor).set_params(n_jobs=descriptor.n_jobs or self._jobs)

    def _keep(self, key: tuple[str, ...], table: Table) -> Table:
        """Remember a table as the last used, and forget the oldest until the rest fit."""
        table.rows.flags.writeable = False
        self._tables.pop(key, None)
        while self._tables and sum(t.rows.nbytes for t in self._tables.values()) > MEMORY:
            del self._tables[next(iter(self._tables))]
        self._tables[key] = table
        return table


def _distance(fitted: Descriptor) -> Distance | None:
    ready = Extractor.of(fitted).descriptor
    return ready.distance if isinstance(ready, HasDistance) else None
