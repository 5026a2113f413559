"""multiscale_cn in vectorised numpy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import entr

from reference.gray_cn import forward_pairs


def cut(array, side, step):
    """Rows × columns × layers × windows: with windows last, numpy's inner loops are long."""
    view = sliding_window_view(np.atleast_3d(array), (side, side), axis=(0, 1))[::step, ::step]
    return np.ascontiguousarray(view.transpose(3, 4, 2, 0, 1)).reshape(
        side, side, view.shape[2], -1
    )


def pairs(levels, valid, radius, multilayer):
    """Each pair of vertices once: d², the later's level minus the earlier's (0 if one is masked),
    and the index of each end."""
    side, _, layers, _ = levels.shape
    every = np.s_[:, :]
    for squared, earlier, later in [(0, every, every), *forward_pairs(radius, side, side)]:
        ends = [(slice(None), slice(None))] if squared else []
        if multilayer:
            others = [(a, b) for a, b in np.ndindex(layers, layers) if a < b or (a > b and squared)]
            ends += [(slice(a, a + 1), slice(b, b + 1)) for a, b in others]
        for a, b in ends:
            delta = levels[*later, b] - levels[*earlier, a]
            if valid is not None:
                delta *= valid[earlier] & valid[later]
            yield squared, delta, (*earlier, a), (*later, b)


def weights(image, side, radius=3, multilayer=False, valid=None):
    levels = cut(image, side, side).astype(np.int16)
    mask = None if valid is None else cut(valid, side, side)
    found = pairs(levels, mask, radius, multilayer)
    products = [squared * np.abs(delta[delta != 0]) for squared, delta, *_ in found]
    return np.concatenate(products) / (2 * radius**2 * 255)


def out_degrees(levels, mask, threshold, radius, multilayer):
    degrees = np.zeros(levels.shape, np.uint16 if multilayer else np.uint8)
    for squared, delta, earlier, later in pairs(levels, mask, radius, multilayer):
        limit = int((squared * np.arange(1, 256) / (2 * radius**2 * 255) <= threshold).sum())
        light = np.abs(delta) <= limit
        degrees[earlier] += (light & (delta > 0)).view(np.uint8)
        degrees[later] += (light & (delta < 0)).view(np.uint8)
    return degrees


def describe(
    image, thresholds, windows=(31, 15, 7), step=None, radius=3, multilayer=False, valid=None
):
    rows = []
    for side, threshold in zip(windows, thresholds, strict=True):
        levels = cut(image, side, step or side).astype(np.int16)
        mask = None if valid is None else cut(valid, side, step or side)
        degrees = out_degrees(levels, mask, threshold, radius, multilayer)
        k, (layers, count) = np.arange(int(degrees.max()) + 1), levels.shape[2:]
        bins = degrees + len(k) * np.arange(layers * count).reshape(layers, count)
        bins = bins.ravel() if valid is None else bins[np.broadcast_to(mask, bins.shape)]
        counts = np.bincount(bins, minlength=layers * count * len(k)).reshape(layers, count, -1)
        vertices = counts.sum(2)
        p = counts / np.maximum(vertices, 1)[..., None]
        statistics = [p @ k, p @ k**2, np.einsum("lwk,lwk->lw", p, p), entr(p).sum(2)]
        rows.append([np.average(values, 1, vertices) for values in statistics])
    return np.transpose(rows, (2, 0, 1)).ravel()
