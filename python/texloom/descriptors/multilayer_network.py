"""The weights of the multilayer network: thresholds learned from them, and the graph itself."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from texloom import _core
from texloom._utils.arrays import Floats
from texloom.errors import TexloomError
from texloom.images.stack import Image, Stack

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Network = Literal["N", "W", "B"]
UpperLimit = Literal["coverage", "mean_degree"]

MAX_MATRIX_ENTRIES = 50_000_000
"""Vertices times the neighbours that each could have, of a network that is made a matrix."""

_COVERAGE = 0.9


def weight(gap: ArrayLike, distance: ArrayLike, radius: float) -> Floats:
    """The paper's Equation 3. Thresholds fall exactly on weights, so the order of steps matters."""
    return np.asarray(np.add(gap, 1.0) / 256 * (np.add(distance, 1.0) / (radius + 1)))


def learn_thresholds(
    batches: Iterable[list[Stack]], count: int, upper_limit: UpperLimit, threads: int
) -> Floats:
    """Evenly spaced thresholds, from the weights of N at radius 1."""
    edges, vertices = np.zeros((2, 256)), 0
    for stacks in batches:
        more_edges, more_vertices = _core.multilayer_gaps(stacks, threads)
        edges, vertices = edges + more_edges, vertices + more_vertices
    scaled = 256 * weight(np.arange(256), [[0], [1]], radius=1)
    histogram = np.bincount(np.minimum(scaled, 255).astype(int).ravel(), edges.ravel())
    if upper_limit == "coverage":
        last = np.searchsorted(np.cumsum(histogram) / max(histogram.sum(), 1), _COVERAGE)
    else:
        last = np.searchsorted([2 * edges[scaled > t].sum() <= vertices for t in range(256)], True)
    first = min(int(histogram.argmax()), 256 - count)
    return np.linspace(first / 256, max(min(int(last), 255), first + count - 1) / 256, count)


def adjacency(image: Image, network: Network, radius: float, threshold: float) -> "csr_array":
    """The weights of the edges, between vertices numbered as in ``image.pixels.ravel()``."""
    from scipy.sparse import csr_array

    height, width, layers = image.pixels.shape
    steps = itertools.product(range(-int(radius), int(radius) + 1), repeat=2)
    offsets = [(dy, dx) for dy, dx in steps if np.sqrt(dy * dy + dx * dx) <= radius]
    same = np.eye(layers, dtype=bool)
    allowed = {"N": same | ~same, "W": same, "B": ~same}[network]
    if (entries := height * width * len(offsets) * int(allowed.sum())) > MAX_MATRIX_ENTRIES:
        raise TexloomError(
            f"this network could have {entries:,} entries, and the limit for a matrix is "
            f"{MAX_MATRIX_ENTRIES:,}: crop the image, or take a smaller radius"
        )
    levels = image.pixels.ravel().astype(np.int16)
    valid = np.ones((height, width), bool) if image.valid is None else image.valid
    padded, (y, x) = np.pad(valid, int(radius)), np.nonzero(valid)
    near_layer, far_layer = np.nonzero(allowed)
    found = []
    for dy, dx in offsets:
        pixels = (y * width + x)[padded[y + dy + int(radius), x + dx + int(radius)], None]
        near = (pixels * layers + near_layer).astype(np.int32)
        far = ((pixels + dy * width + dx) * layers + far_layer).astype(np.int32)
        weights = weight(abs(levels[near] - levels[far]), np.sqrt(dy * dy + dx * dx), radius)
        kept = (weights > threshold) & (near != far)
        found.append((weights[kept], near[kept], far[kept]))
    weights, near, far = map(np.concatenate, zip(*found, strict=True))
    return csr_array((weights, (near, far)), shape=(levels.size, levels.size))
