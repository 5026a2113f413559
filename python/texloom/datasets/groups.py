"""Which samples must never be parted by a fold."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from texloom._utils.arrays import Array, Integers

T = TypeVar("T")


def alike(keys: Iterable[Hashable | None]) -> list[list[int]]:
    """The places of each key that occurs more than once. `None` is like nothing else."""
    places: dict[Hashable, list[int]] = defaultdict(list)
    for place, key in enumerate(keys):
        if key is not None:
            places[key].append(place)
    return [same for same in places.values() if len(same) > 1]


def join(count: int, sets: Sequence[Sequence[int]]) -> Integers:
    """A group number for each of `count` samples, such that no set is parted."""
    pairs = np.array([(same[0], other) for same in sets for other in same[1:]], int).reshape(-1, 2)
    links = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(np.intp)


def lone_classes(labels: Iterable[T], groups: Integers) -> list[T]:
    """The classes that lie within one group."""
    groups_of: dict[T, set[int]] = defaultdict(set)
    for label, group in zip(labels, groups.tolist(), strict=True):
        groups_of[label].add(group)
    return [label for label, numbers in groups_of.items() if len(numbers) == 1]


def members_of(groups: Integers) -> list[Integers]:
    """The places of each group's samples."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def stratified_group_folds(
    labels: Array, groups: Integers, folds: int, random: np.random.Generator
) -> list[Integers]:
    """Deal whole groups, the largest first, each to the fold that has least of its classes.

    scikit-learn's StratifiedGroupKFold does much the same, but takes seconds over a thousand
    groups, and tuning deals again inside every fold.
    """
    codes = np.unique(labels, return_inverse=True)[1]
    members = members_of(groups)
    shuffled = [members[i] for i in random.permutation(len(members))]
    counts = np.zeros((codes.max() + 1, folds), np.intp)
    sizes = np.zeros(folds, np.intp)
    fold_of = np.empty(len(labels), np.intp)
    for group in sorted(shuffled, key=lambda group: (-len(group), codes[group[0]])):
        fold = (counts[codes[group]].sum(axis=0) * (len(labels) + 1) + sizes).argmin()
        np.add.at(counts[:, fold], codes[group], 1)
        sizes[fold] += len(group)
        fold_of[group] = fold
    return [np.flatnonzero(fold_of == fold) for fold in np.flatnonzero(sizes)]
