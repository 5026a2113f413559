"""gray_cn in vectorised numpy."""

import numpy as np
from scipy.special import entr

THRESHOLDS = np.arange(5, 531, 15) / 1000


def forward_pairs(radius, height, width):
    """For each offset to a later pixel: d², and the slices of the earlier and the later ends."""
    reach = int(radius)
    for dy in range(reach + 1):
        for dx in range(-reach, reach + 1):
            if (dy, dx) > (0, 0) and np.hypot(dy, dx) <= radius and dy < height and abs(dx) < width:
                earlier = np.s_[: height - dy, max(0, -dx) : width - max(0, dx)]
                later = np.s_[dy:, max(0, dx) : width - max(0, -dx)]
                yield dy * dy + dx * dx, earlier, later


def describe(image, radius=3, thresholds=THRESHOLDS, signed=True, valid=None):
    levels, thresholds = image.astype(np.int16), np.asarray(thresholds)
    degrees = np.zeros((len(thresholds), *image.shape), np.uint8)
    for squared, earlier, later in forward_pairs(radius, *image.shape):
        delta = levels[earlier] - levels[later]
        delta = delta if signed else np.abs(delta)
        if valid is not None:
            delta[~(valid[earlier] & valid[later])] = 256
        # Comparing 16-bit differences with a limit is far quicker than comparing weights.
        weights = (squared + radius**2 * np.arange(-255, 256) / 255) / (2 * radius**2)
        limits = (np.searchsorted(weights, thresholds) - 255).tolist()
        for degree, limit in zip(degrees, limits, strict=True):
            edges = (delta < limit).view(np.uint8)
            degree[earlier] += edges
            degree[later] += edges
    row = []
    for degree in degrees:
        counts = np.bincount(degree.ravel() if valid is None else degree[valid])
        p = counts / counts.sum()
        row += [p @ p, entr(p).sum(), p @ np.arange(1, len(p) + 1) ** 2]
    return np.array(row)
