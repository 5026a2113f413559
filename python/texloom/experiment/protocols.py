"""How samples are split into training and test sets. A group always stays on one side."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from texloom._utils.arrays import Integers
from texloom.datasets import Dataset
from texloom.datasets.groups import members_of
from texloom.errors import TexloomError
from texloom.evaluation.folds import stratified_group_folds
from texloom.experiment.fields import WHOLE, Section
from texloom.images.names import listing

Repeats = Annotated[int, Field(ge=1, le=1000), WHOLE]


class Split(NamedTuple):
    test: Integers
    train: Integers | None = None
    """`None` stands for all the others, which spares leave-one-out a square of indices."""
    repeat: int = 0

    def training(self, count: int) -> Integers:
        return np.delete(np.arange(count), self.test) if self.train is None else self.train


class Protocol(Section):
    name: ClassVar[str]

    def splits(self, dataset: Dataset, seed: int) -> list[Split]:
        """May add to the data set's notes and skipped inputs."""
        raise NotImplementedError


class LeaveOneOut(Protocol):
    """Test each image, or group, on a model trained on all the others."""

    name = "leave_one_out"

    def splits(self, dataset: Dataset, seed: int) -> list[Split]:
        if len(members := members_of(dataset.groups)) < 2:
            raise TexloomError("all the images are in one group, so none can be held out")
        dataset.notes.append(
            "Leave-one-out calibrates descriptors and scales features once, on all the images, "
            "without their labels."
        )
        return [Split(group) for group in members]


class KFold(Protocol):
    """Stratified cross-validation."""

    name = "k_fold"
    folds: Annotated[int, Field(ge=2, le=1000), WHOLE] = 10
    repeats: Repeats = 1

    def splits(self, dataset: Dataset, seed: int) -> list[Split]:
        if (groups := len(np.unique(dataset.groups))) < self.folds:
            raise TexloomError(f"{self.folds} folds need as many images or groups, not {groups}")
        return [
            Split(test, repeat=repeat)
            for repeat, random in _randoms(seed, self.repeats)
            for test in stratified_group_folds(dataset.labels, dataset.groups, self.folds, random)
        ]


class Holdout(Protocol):
    """Test on a random share of each class, several times."""

    name = "holdout"
    test: Annotated[float, Field(gt=0, lt=1)] = 0.3
    """The share that is tested."""
    repeats: Repeats = 10

    def splits(self, dataset: Dataset, seed: int) -> list[Split]:
        return [
            Split(_draw(dataset, lambda size, _: self.test * size, random), repeat=repeat)
            for repeat, random in _randoms(seed, self.repeats)
        ]


class Retrieval(Protocol):
    """Index some images of each class, query with the rest, and count how many are found."""

    name = "retrieval"
    indexed: Annotated[int, Field(ge=1), WHOLE] = 8
    """Images of each class in the index."""
    top: Annotated[int, Field(ge=1), WHOLE] = 15
    """Matches that a query returns."""
    repeats: Repeats = 3
    standardize: bool = True
    """Scale features to unit variance, unless they are reduced or have a distance of their own."""
    metric: Literal["euclidean", "search"] = "euclidean"
    """Between such features. "search" is the one that `texloom index` learns."""

    def splits(self, dataset: Dataset, seed: int) -> list[Split]:
        classes, sizes = np.unique(dataset.labels, return_counts=True)
        if len(small := classes[sizes <= self.indexed].tolist()) == len(classes):
            raise TexloomError(f"indexing {self.indexed} images a class leaves none to query with")
        if small:
            dataset.notes.append(f"Too small to index {self.indexed} images of: {listing(small)}.")
        splits = [
            Split(_draw(dataset, lambda size, kinds: size - kinds * self.indexed, random), None, i)
            for i, random in _randoms(seed, self.repeats)
        ]
        if (size := len(dataset) - len(splits[0].test)) <= self.top:
            dataset.notes.append(f"The top {self.top} is all {size} indexed images: lower `top`.")
        return splits


class Detection(Protocol):
    """Train a defect detector on train/good and score it on test, as in MVTec's layout."""

    name = "detection"
    false_alarms: Annotated[float, Field(gt=0, le=0.5)] = 0.01
    """The share of good images that the threshold is meant to flag."""
    min_area: Annotated[int, Field(ge=0), WHOLE] = 0
    """The least size of a defect, in pixels."""


def _draw(
    dataset: Dataset, wanted: Callable[[int, int], float], random: np.random.Generator
) -> Integers:
    """Test groups from each class, as near `wanted(its size, 1)` samples as leaves a group on
    each side. The groups that mix classes are drawn together, as one class more."""
    strata: dict[str | None, list[Integers]] = defaultdict(list)
    for group in members_of(dataset.groups):
        labels = dataset.labels[group]
        strata[labels[0] if (labels == labels[0]).all() else None].append(group)
    test = []
    for members in strata.values():
        if len(members) > 1:
            shuffled = [members[i] for i in random.permutation(len(members))]
            sizes = np.cumsum([len(group) for group in shuffled])
            kinds = len(np.unique(dataset.labels[np.concatenate(members)]))
            test += shuffled[: 1 + np.abs(sizes[:-1] - wanted(sizes[-1], kinds)).argmin()]
    if not test:
        raise TexloomError("no class has two images or groups, so none can be held out")
    return np.sort(np.concatenate(test))


def _randoms(seed: int, repeats: int) -> Iterator[tuple[int, np.random.Generator]]:
    return ((repeat, np.random.default_rng([seed, repeat])) for repeat in range(repeats))
