"""Scoring a search by exhaustive comparison."""

import numpy as np

from texloom._utils.arrays import Floats, Integers, in_blocks
from texloom.base.scaling import scaling
from texloom.classifiers.capabilities import Distance

_DISTANCES_AT_ONCE = 1 << 22


def retrieve(
    indexed: Floats,
    queries: Floats,
    indexed_labels: Integers,
    query_labels: Integers,
    *,
    top: int,
    distance: Distance | None,
    standardize: bool,
) -> tuple[Integers, Floats]:
    """For each query, the nearest row's label, and the share of its class's indexed rows that are
    among the `top` nearest. A class with more than `top` of them can still reach 1."""
    from scipy.spatial.distance import cdist

    if distance is None and standardize:
        centre, scale = scaling(indexed)
        indexed, queries = (indexed - centre) * scale, (queries - centre) * scale
    blocks = in_blocks(queries, max(1, _DISTANCES_AT_ONCE // len(indexed)))
    distances = ((distance or cdist)(block, indexed) for block in blocks)
    found = np.vstack([indexed_labels[np.argsort(d, kind="stable")[:, :top]] for d in distances])
    sizes = np.bincount(indexed_labels, minlength=query_labels.max() + 1)[query_labels]
    return found[:, 0], (found == query_labels[:, None]).sum(axis=1) / sizes.clip(1, top)
