"""Scoring a search by exhaustive comparison."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.preprocessing import StandardScaler
from sklearn.utils import gen_batches

from texloom._utils.arrays import Floats, Integers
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
    if distance is None and standardize:
        scaler = StandardScaler().fit(indexed)
        indexed, queries = scaler.transform(indexed), scaler.transform(queries)
    found = np.concatenate(
        [
            indexed_labels[
                np.argsort((distance or cdist)(queries[some], indexed), kind="stable")[:, :top]
            ]
            for some in gen_batches(len(queries), max(1, _DISTANCES_AT_ONCE // len(indexed)))
        ]
    )
    sizes = np.bincount(indexed_labels, minlength=query_labels.max() + 1)[query_labels]
    return found[:, 0], (found == query_labels[:, None]).sum(axis=1) / sizes.clip(1, top)
