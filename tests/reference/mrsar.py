"""MRSAR in numpy, from the definition: window sums by running totals, and batched solves."""

import itertools

import numpy as np

RIDGE = 1e-4


def neighbours(array, d):
    """The four pairs of opposite neighbours of the pixels that have them, and those pixels."""
    height, width = array.shape

    def shifted(dy, dx):
        return array[d + dy : height - d + dy, d + dx : width - d + dx]

    offsets = [(0, d), (-d, d), (d, 0), (d, d)]
    return [(shifted(dy, dx), shifted(-dy, -dx)) for dy, dx in offsets], shifted(0, 0)


def window_sums(values, window, step):
    for _ in range(2):
        running = np.zeros((len(values), values.shape[1] + 1), np.int32)
        # A total may wrap around; the difference of two is still exact.
        np.cumsum(values, axis=1, dtype=np.int32, out=running[:, 1:])
        values = (running[:, window::step] - running[:, :-window:step]).T
    return values.ravel().astype(float)


def model(gray, valid, d, window, step):
    pairs, centre = neighbours(gray.astype(np.int32), d)
    variables = [first + second for first, second in pairs] + [centre]
    count, kept = float(window * window), slice(None)
    if valid is not None:
        pairs, centre = neighbours(valid, d)
        usable = centre & np.all(pairs, axis=(0, 1))
        variables = [variable * usable for variable in variables]
        count = window_sums(usable, window, step)
        kept = count >= 2 * window
        count = count[kept]

    sums = [window_sums(variable, window, step)[kept] for variable in variables]
    covariance = np.empty((5, 5, len(sums[0])))
    for i, j in itertools.combinations_with_replacement(range(5), 2):
        products = window_sums(variables[i] * variables[j], window, step)[kept]
        covariance[i, j] = covariance[j, i] = (count * products - sums[i] * sums[j]) / count**2

    matrix, target = covariance[:4, :4].T + RIDGE * np.eye(4), covariance[4, :4].T
    theta = np.linalg.solve(matrix, target[..., None])[..., 0]
    residual = covariance[4, 4] - np.einsum("wi,wi->w", theta, target + RIDGE * theta)
    fits = np.column_stack([theta, np.sqrt(residual.clip(0))])
    return np.average(fits, axis=0, weights=None if valid is None else count)


def describe(gray, valid=None, distances=(2, 3, 4), window=21, step=2):
    return np.concatenate([model(gray, valid, d, window, step) for d in distances])
