"""edge_region in vectorised numpy."""

import functools

import numpy as np
from scipy.spatial.distance import cdist

NONE = 5


def shifts(array):
    """The nine pixels of every 3 × 3 window, in raster order."""
    height, width = array.shape
    return [array[y : height - 2 + y, x : width - 2 + x] for y, x in np.ndindex(3, 3)]


def label(image, threshold=8, valid=None):
    window = shifts(image.astype(np.int16))
    total = sum(window)
    deviation = sum(np.abs(ninefold - total) for ninefold in shifts(9 * image.astype(np.int16)))
    squares = shifts(image.astype(np.int32) ** 2)
    # With the direction in the two lowest bits, one minimum finds it and breaks ties.
    keys = []
    for direction, end in enumerate([3, 2, 1, 0]):
        line = (window[end] + window[4] + window[8 - end]).astype(np.int32)
        keys.append(4 * (3 * (squares[end] + squares[4] + squares[8 - end]) - line**2) + direction)
    labels = functools.reduce(np.minimum, keys).astype(np.uint8) & 3
    labels = np.where(deviation < 81 * threshold, np.uint8(4), labels)
    if valid is not None:
        labels[~np.all(shifts(valid), axis=0)] = NONE
    return labels


def describe(image, threshold=8, valid=None):
    labels = label(image, threshold, valid)
    window = shifts(image)
    ranges = functools.reduce(np.maximum, window) - functools.reduce(np.minimum, window)
    pixels = np.bincount(labels.ravel(), minlength=6)[:5]
    contrasts = np.bincount(labels.ravel(), ranges.ravel(), 6)[:5] / 255 / np.maximum(pixels, 1)
    neighbours = shifts(np.pad(labels, 1, constant_values=NONE))[5:]
    pairs = sum(np.bincount((6 * labels + other).ravel(), minlength=36) for other in neighbours)
    pairs = pairs.reshape(6, 6)[:5, :5]
    pairs = pairs + pairs.T
    conditional = pairs / np.maximum(pairs.sum(1, keepdims=True), 1)
    return np.concatenate([pixels / pixels.sum(), contrasts, conditional.ravel()])


def distance(first, second):
    total = np.zeros((len(first), len(second)))
    for i in range(5):
        columns = [5 + i, *range(10 + 5 * i, 15 + 5 * i)]
        squares = cdist(first[:, columns], second[:, columns], "sqeuclidean")
        total += np.add.outer(first[:, i] / 2, second[:, i] / 2) * squares
    return total
