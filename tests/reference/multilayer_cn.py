"""The multilayer network as a list of edges, straight from its definition."""

import igraph
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.stats import entropy


def edges(image, radius, threshold, network="N"):
    """Each edge once: its ends, numbered as in ``image.ravel()``, and its weight."""
    image = np.ma.atleast_3d(image)
    y, x, layer = np.indices(image.shape).reshape(3, -1)
    levels, absent = image.data.ravel().astype(int), np.ma.getmaskarray(image).any(axis=2)[y, x]
    a, b = KDTree(np.c_[y, x]).query_pairs(radius + 0.01, output_type="ndarray").T
    distance = np.sqrt((y[a] - y[b]) ** 2 + (x[a] - x[b]) ** 2)
    weight = (abs(levels[a] - levels[b]) + 1) / 256 * ((distance + 1) / (radius + 1))
    allowed = {"N": True, "W": layer[a] == layer[b], "B": layer[a] != layer[b]}[network]
    kept = allowed & (distance <= radius) & (weight > threshold) & ~absent[a] & ~absent[b]
    return a[kept], b[kept], weight[kept]


def graph(image, *setting):
    return igraph.Graph(image.size, np.c_[edges(image, *setting)[:2]])


def matrix(image, *setting):
    a, b, weight = edges(image, *setting)
    upper = sparse.csr_array((weight, (a, b)), shape=(image.size, image.size))
    return upper + upper.T


def counts(image, *setting):
    """Each vertex's degree and triangles."""
    linked = (matrix(image, *setting) > 0).astype(np.int32)
    return linked.sum(axis=1), ((linked @ linked) * linked).sum(axis=1) // 2


def statistics(degree, triangles):
    pairs = np.maximum(degree * (degree - 1), 1)
    measures = (degree, degree), (2 * triangles / pairs, np.minimum(200 * triangles // pairs, 99))
    found = []
    for values, bins in measures:
        shares = np.bincount(bins) / len(bins)
        found += [values.mean(), values.std(), shares @ shares, entropy(shares)]
    return found
