"""ring_cn as its page defines it, in numpy and scipy."""

import numpy as np
from scipy import ndimage, stats

ANGLES = np.arange(8) * np.pi / 4
WITHIN = {0: [25], 1: [25], 2: [25]}
BETWEEN = {0: [120], 1: [60, 180], 3: [0]}


def level(values):
    return np.rint(512 * np.log1p(values / 4)).astype(int)


def smoothed(plane, passes):
    for step in 2 ** np.arange(passes):
        taps = np.zeros(2 * step + 1, int)
        taps[::step] = 1, 2, 1
        plane = (ndimage.correlate1d(ndimage.correlate1d(plane, taps, 0), taps, 1) + 8) // 16
    return plane


def inside(valid, margin):
    return ndimage.minimum_filter(valid, 2 * margin + 1, mode="constant", cval=False)


def ring(plane, radius, counted):
    """The eight points of each counted pixel's ring."""
    y, x = np.nonzero(counted)
    offsets = np.rint(radius * np.column_stack([np.sin(ANGLES), np.cos(ANGLES)])).astype(int)
    return np.array([plane[y + dy, x + dx] for dy, dx in offsets])


def shares(codes, bins):
    return np.bincount(codes, minlength=bins) / len(codes)


def side(values, threshold):
    return np.sign(values) * (np.abs(values) > threshold)


def scale(brightness, radius, passes, counted):
    plane = smoothed(brightness, passes)
    differences = ring(plane, radius, counted) - plane[counted]
    strength = np.abs(differences).sum(axis=0)

    edges = side(differences, strength // 16 + 2)
    degrees = shares(9 * (edges > 0).sum(axis=0) + (edges < 0).sum(axis=0), 81)
    possible = np.add.outer(range(9), range(9)).ravel() <= 8
    bins = np.searchsorted(32 * 1.5 ** np.arange(11), strength)
    balance = np.digitize(np.sign(differences).sum(axis=0), [-4, 0, 1, 5])
    height = side((plane - smoothed(brightness, passes + 1))[counted], 20)
    slope = np.exp(1j * ANGLES[:4]) @ side(differences[:4] - differences[4:], strength // 8)
    return [
        *np.sqrt(degrees[possible]),
        *np.sqrt(shares(bins, 12)),
        bins.mean(),
        bins.std(),
        *np.sqrt(shares(3 * balance + height + 1, 15)),
        *(np.sqrt(np.abs(np.mean(np.sign(slope) ** h))) for h in (1, 2, 4)),
    ]


def network(differences, threshold):
    row = [(differences > threshold).sum(axis=0).mean()]
    for sign in (1, -1):
        degree = (sign * differences > threshold).sum(axis=0)
        share = shares(degree, 9)
        row += [degree.std(), share @ share, stats.entropy(share)]
    return row


def band_pairs(bands):
    cycle = [(a, (a + 1) % bands) for a in range(bands if bands > 2 else bands - 1)]
    return [(a, a) for a in range(bands)] + [pair for ab in cycle for pair in (ab, ab[::-1])]


def describe(image, radii=(1, 2, 4, 7), valid=None):
    image = np.atleast_3d(image)
    valid = np.ones(image.shape[:2], bool) if valid is None else valid
    brightness = level(image.mean(axis=2))
    row = [*np.sqrt(shares(np.digitize(brightness[valid], level(np.arange(16, 256, 16))), 16))]
    bands = level(np.moveaxis(image, 2, 0)) if image.shape[2] > 1 else []
    for band in bands:
        tint = np.clip((band - brightness)[valid] // 8 + 160, 0, 254)
        row += [tint.mean(), tint.std()]
    latest = {}
    for place, radius in enumerate(radii):
        passes = max(k for k in range(6) if 2**k - 1 <= radius / 2)
        counted = inside(valid, radius + 2**passes - 1)
        if counted.any():
            latest["brightness"] = scale(brightness, radius, passes, counted)
        row += latest["brightness"]
        planes = [smoothed(band, passes) for band in bands]
        for a, b in band_pairs(len(bands)):
            thresholds = (WITHIN if a == b else BETWEEN).get(place, [])
            if thresholds and counted.any():
                differences = ring(planes[b], radius, counted) - planes[a][counted]
                networks = [network(differences, threshold) for threshold in thresholds]
                latest[a, b] = networks[0]
                row += np.ravel(networks).tolist()
            else:
                row += latest[a, b] * len(thresholds)
    return np.array(row)
