"""Learning, from good images, the `Reference` of one of a bank's maps."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from texloom import _core
from texloom._utils.arrays import Floats
from texloom.filters.capabilities import Comparison
from texloom.filters.planes import Planes
from texloom.inspection.evidence import Evidence, Features, Reference, most_trusted

_MIDDLE = 4
_ADDED = 0.4
"""The share of a border zone's extra variance that is allowed for; the gains see to the rest."""
_RIDGE = 1e-4
_CELLS_AN_IMAGE = 256
_CELLS_FOR_LOOKS = 4096
_LOOKS = 32
_BETWEEN_IMAGES = 0.25
"""The share of the variation between images that counts as noise; the rest makes looks."""
_VARIETY, _MOST_TOLERANCES = 5.5, 9
_LEAST_TYPICAL = 0.5
_LEAST_PEAK = 0.3
_EDGE_PIXELS = 32


def statistics(comparison: Comparison, features: Features) -> Planes:
    """What `fit` needs of one image: each zone's covariance, or a sample of cells × features."""
    valid = most_trusted(features.trust(comparison))
    if comparison.relative:
        return _core.zone_moments(features.planes, valid, comparison.neighbours, features.border)
    rows = features.planes.reshape(len(features.planes), -1).T
    kept = np.arange(len(rows)) if valid is None else np.flatnonzero(valid)
    return rows[np.random.default_rng(0).choice(kept, min(len(kept), _CELLS_AN_IMAGE), False)]


def fit(comparison: Comparison, images: Sequence[Planes]) -> Reference:
    """From each image's `statistics`. Its peak and gains are left for `scaled`."""
    return (_fit_zones if comparison.relative else _fit_looks)(comparison, images)


class Peaks(NamedTuple):
    """The greatest evidence in parts of one image."""

    inner: float
    """Away from the sides."""
    sides: Floats
    """Sides × lines × 2: along each line near a side, and along a mean inner line that runs the
    same way. NaN where the image has no such line."""

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        sides = np.full((4, max(4, _EDGE_PIXELS // evidence.step), 2), np.nan)
        depth, values = min(sides.shape[1], min(evidence.squares.shape) // 3), evidence.squares
        inner = slice(depth, -depth or None)
        rows, columns = np.sqrt(values[:, inner].max(axis=1)), np.sqrt(values[inner].max(axis=0))
        for side, lines in zip(sides, [rows, rows[::-1], columns, columns[::-1]], strict=True):
            side[:depth, 0], side[:depth, 1] = lines[:depth], lines[inner].mean()
        return cls(float(rows[inner].max()), sides)


def scaled(reference: Reference, images: Sequence[Peaks], *, main: bool) -> Reference:
    """With its peak, and with gains that keep good borders as quiet as the middle."""
    lines, inner = np.moveaxis(np.nansum([image.sides for image in images], axis=0), 2, 0)
    if not main:  # Such evidence is near 0 in good images, where a ratio would be noise.
        lines, inner = lines + len(images), inner + len(images)
    gains = np.divide(inner, lines, out=np.ones_like(inner), where=(lines > inner) & (inner > 0))
    usual = np.median([image.inner for image in images]) / np.sqrt(reference.comparison.weight)
    peak = max(float(usual), _LEAST_PEAK) if main else 1
    return replace(reference, peak=peak, gains=gains.astype(np.float32))


def _fit_zones(comparison: Comparison, images: Sequence[Planes]) -> Reference:
    stacked = np.array(images)
    counts = np.isfinite(stacked[:, :, :1, :1]).sum(axis=0)
    zones = np.nansum(stacked, axis=0, dtype=np.float64) / np.maximum(counts, 1)
    middle = _regularised(zones[_MIDDLE], comparison.tolerance)
    # A zone adds the directions in which it varies more than the middle does.
    factor = np.linalg.cholesky(middle)
    whitening = np.linalg.inv(factor)
    ratios, axes = np.linalg.eigh(whitening @ zones @ whitening.T)
    axes = factor @ axes
    added = _ADDED * axes * np.maximum(ratios - 1, 0)[:, None] @ axes.mT
    # The floor is added in every zone, where the image's own covariance cannot dilute it.
    added += comparison.tolerance**2 * np.eye(len(middle))
    added[_MIDDLE] = middle
    return Reference(comparison, added.astype(np.float32))


def _fit_looks(comparison: Comparison, images: Sequence[Planes]) -> Reference:
    from scipy.cluster.vq import kmeans2, vq

    if not (filled := [image for image in images if len(image)]):
        filled = [np.zeros((1, images[0].shape[1]), np.float32)]
    rows = np.concatenate(filled, dtype=np.float64)
    within = np.concatenate([image - image.mean(axis=0) for image in filled], dtype=np.float64)
    between = rows - within - rows.mean(axis=0)
    noise = (within.T @ within + _BETWEEN_IMAGES * between.T @ between) / len(rows)
    # A surface whose good images differ more than their own parts do will have further looks.
    variety = np.sqrt(max(0, between.var(axis=0).mean() - within.var(axis=0).mean()))
    tolerance = min(
        comparison.tolerance + _VARIETY * variety, _MOST_TOLERANCES * comparison.tolerance
    )
    whitening = np.linalg.inv(np.linalg.cholesky(_regularised(noise, tolerance)))
    whitened = np.random.default_rng(0).permutation(rows)[:_CELLS_FOR_LOOKS] @ whitening.T
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of an empty cluster.
        looks = whitened[: max(1, min(_LOOKS, len(whitened) // 16))]
        centres, _ = kmeans2(whitened, looks, iter=6, minit="matrix", check_finite=False)
    typical = float(np.median(vq(whitened, centres)[1] ** 2)) / len(noise)
    matrix, means = (np.ascontiguousarray(array, np.float32) for array in (whitening, centres))
    return Reference(comparison, matrix, means, max(typical, _LEAST_TYPICAL))


def _regularised(covariance: Floats, tolerance: float) -> Floats:
    return covariance + np.diag(_RIDGE * covariance.diagonal() + tolerance**2)
