"""Small images whose every pixel has a known class, and strokes on them."""

import numpy as np
from scipy import ndimage

SIDE = 192


def _blobs(random, sigma):
    field = ndimage.gaussian_filter(random.normal(size=(SIDE, SIDE)), sigma)
    return field > np.median(field)


def grains(seed):
    """A matrix (1) with dark grains (2) and bright specks of 5 pixels across (3)."""
    random = np.random.default_rng(seed)
    truth = 1 + _blobs(random, 9).astype(np.uint8)
    y, x = np.indices(truth.shape)
    for row, column in 12 + 24 * np.argwhere(random.random((8, 8)) < 0.4):
        truth[np.hypot(y - row, x - column) < 2.9] = 3
    image = ndimage.gaussian_filter(np.array([0.0, 130, 90, 180])[truth], 0.7)
    return (image + random.normal(0, 6, image.shape)).astype(np.uint8), truth


def patches(seed):
    """Two classes that differ in nothing but brightness."""
    random = np.random.default_rng(seed)
    truth = 1 + _blobs(random, 25).astype(np.uint8)
    return 60 + 40.0 * truth + random.normal(0, 5, truth.shape), truth


def textures(seed):
    """Two classes that differ in nothing but direction."""
    random = np.random.default_rng(seed)
    truth = 1 + _blobs(random, 30).astype(np.uint8)
    lying, standing = (
        ndimage.gaussian_filter(random.normal(0, 130, truth.shape), sigmas)
        for sigmas in ((0.6, 3), (3, 0.6))
    )
    return (128 + np.where(truth == 1, lying, standing)).clip(0, 255).astype(np.uint8), truth


def brushed(truth):
    """Short strokes inside the regions."""
    y, x = np.indices(truth.shape)
    inside = ndimage.minimum_filter(truth, 3) == ndimage.maximum_filter(truth, 3)
    return truth * (inside & (abs(y % 48 - 12) < 2) & (x % 64 < 38))
