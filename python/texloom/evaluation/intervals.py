"""How far a score could be from the truth."""

import numpy as np
from scipy import stats

from texloom._utils.arrays import Floats, Integers

CONFIDENCE = 0.95


def interval(values: Floats, groups: Integers, samples: int) -> list[float]:
    """Wilson's interval for the mean of outcomes on a number of distinct `samples`.

    Tiles of one source, and repeated tests of one sample, are not independent trials. The number
    of trials is therefore the one that would give the variance that is seen between groups.
    """
    codes = np.unique(groups, return_inverse=True)[1]
    mean, sizes = values.mean(), np.bincount(codes)
    variance = (np.bincount(codes, values - mean) ** 2).sum() / len(values) ** 2
    if variance > 1e-20:
        trials = min(samples, mean * (1 - mean) / variance)
    else:
        # Groups that all score alike say nothing of their dependence: take it to be total.
        trials = sizes.sum() ** 2 / (sizes**2).sum()
    upper = (1 + CONFIDENCE) / 2
    z = stats.t.ppf(upper, len(sizes) - 1) if 1 < len(sizes) < samples else stats.norm.ppf(upper)
    centre = (mean * trials + z**2 / 2) / (trials + z**2)
    reach = z * np.sqrt(mean * (1 - mean) * trials + z**2 / 4) / (trials + z**2)
    return [float(np.clip(centre - reach, 0, mean)), float(np.clip(centre + reach, mean, 1))]
