"""Which samples must never be parted by a fold."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from texloom.arrays import Integers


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
