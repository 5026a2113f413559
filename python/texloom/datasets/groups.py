"""Groups: the samples that always stay in the same fold."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from texloom._utils.arrays import Integers

T = TypeVar("T")


def alike(keys: Iterable[Hashable | None]) -> list[list[int]]:
    """The indices of each key that occurs more than once. `None` is like nothing else."""
    indices: dict[Hashable, list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        if key is not None:
            indices[key].append(index)
    return [same for same in indices.values() if len(same) > 1]


def join(count: int, sets: Sequence[Sequence[int]]) -> Integers:
    """A group number for each of `count` samples, such that no set is parted."""
    # Importing scipy's connected components would take longer than most data sets do to group.
    pairs = np.array([(same[0], other) for same in sets for other in same[1:]], int).reshape(-1, 2)
    roots = np.arange(count)
    while len(pairs := pairs[roots[pairs[:, 0]] != roots[pairs[:, 1]]]):
        np.minimum.at(roots, roots[pairs].max(axis=1), roots[pairs].min(axis=1))
        while (roots != (further := roots[roots])).any():
            roots = further
    return np.cumsum(roots == np.arange(count))[roots] - 1


def lone_classes(labels: Iterable[T], groups: Integers) -> list[T]:
    """The classes that lie within one group."""
    groups_of: dict[T, set[int]] = defaultdict(set)
    for label, group in zip(labels, groups.tolist(), strict=True):
        groups_of[label].add(group)
    return [label for label, numbers in groups_of.items() if len(numbers) == 1]


def members_of(groups: Integers) -> list[Integers]:
    """The indices of each group's samples."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
