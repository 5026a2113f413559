"""Seeded pictures for tests."""

import numpy as np
from scipy import ndimage


def texture(height=48, width=40, bands=3, seed=0, grain=1.0):
    """Smoothed 8-bit noise; `bands=None` gives a 2-D array."""
    noise = np.random.default_rng(seed).normal(size=(height, width, bands or 1))
    smooth = ndimage.gaussian_filter(noise, (grain, grain, 0.5))
    levels = np.clip(128 + 45 * smooth / (smooth.std() or 1), 0, 255).astype(np.uint8)
    return levels if bands else levels[..., 0]
