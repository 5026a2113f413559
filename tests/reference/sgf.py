"""Statistical geometrical features in numpy and scipy, from the definition."""

import numpy as np
from scipy import ndimage

THRESHOLDS = np.arange(1, 256)


def regions(binary, rows, columns):
    """The number of 4-connected regions, and their area-weighted irregularity."""
    labels, count = ndimage.label(binary)
    if not count:
        return 0, 0.0
    inside = np.flatnonzero(binary)
    label, y, x = labels.take(inside).astype(np.intp) - 1, rows.take(inside), columns.take(inside)
    area = np.bincount(label)
    y -= (np.bincount(label, y) / area).take(label)
    x -= (np.bincount(label, x) / area).take(label)
    farthest = np.zeros(count)
    np.maximum.at(farthest, label, y * y + x * x)
    irregularity = (1 + np.sqrt(np.pi * farthest)) / np.sqrt(area) - 1
    return count, area @ irregularity / len(inside)


def curves(gray, valid=None, thresholds=THRESHOLDS):
    """Regions of ones, regions of zeros, irregularity of ones, irregularity of zeros."""
    rows, columns = np.indices(gray.shape, float)
    kept = True if valid is None else valid
    found = [
        [regions(binary & kept, rows, columns) for binary in (gray >= level, gray < level)]
        for level in thresholds
    ]
    return np.transpose(found).reshape(4, -1)


def describe(gray, valid=None, counts="per_pixel"):
    found = curves(gray, valid)
    if counts == "per_pixel":
        found[:2] /= gray.size if valid is None else valid.sum()
    row = []
    for curve in found:
        shares = curve / (curve.sum() or 1)
        centroid = shares @ THRESHOLDS
        row += [curve.max(), curve.mean(), centroid, np.sqrt(shares @ (THRESHOLDS - centroid) ** 2)]
    return np.array(row)
