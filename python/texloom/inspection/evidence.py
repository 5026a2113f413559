"""From a filter bank's features to maps of how unusual each place is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from texloom import _core
from texloom._utils.arrays import Mask
from texloom.filters.base import FeatureMaps
from texloom.filters.capabilities import Comparison
from texloom.filters.planes import Planes, enlarge, gaussian, halve, project, pyramid

STEP = 2
"""Evidence has a value for each square of this many pixels a side."""

_ADAPTATION = 0.8
"""The share of an image's own covariance, beside the good images'."""
_CELLS_A_FEATURE = 30
_BORDER_PIXELS = 20
_LEAST_TYPICAL = 0.05
"""So that an image that is mostly flat does not make the rest of itself look extreme."""
_FAMILIAR = 1.2
"""The greatest `Cues.background` of a look that the good images have."""
_OTHER_CUES_SLOPE, _OTHER_CUES_MARGIN = 2, 0.8
"""Another cue gives heat from this far above its scale, and a heat of 1 half a unit further."""


class Features(NamedTuple):
    """One of a bank's maps, and how much of each cell the mask leaves."""

    planes: Planes
    step: int
    unmasked: Planes | None
    """A share for each cell; `None` without a mask."""

    @classmethod
    def of(cls, maps: Sequence[FeatureMaps], valid: Mask | None) -> list[Self]:
        steps = {step for _, step in maps}
        shares = {} if valid is None else {step: _unmasked(valid, step) for step in steps}
        return [
            cls(np.ascontiguousarray(planes, np.float32), step, shares.get(step))
            for planes, step in maps
        ]

    def trust(self, comparison: Comparison) -> Planes | None:
        """1 well inside the mask, falling to 0 at its border; `None` without a mask."""
        if self.unmasked is None:
            return None
        return ((gaussian(self.unmasked, comparison.clearance) - 0.8) / 0.18).clip(0, 1)

    @property
    def border(self) -> int:
        """The width, in cells, of the zones along the image's sides."""
        return max(3, _BORDER_PIXELS // self.step)


class Evidence(NamedTuple):
    """The logarithm of each cell's distance over the typical one, where that is positive."""

    squares: Planes
    """Times the comparison's weight."""
    step: int
    trust: Planes | None
    level: float
    """The median distance over the one that good images have."""


@dataclass(frozen=True)
class Reference:
    """What good images show in one of a bank's maps."""

    comparison: Comparison
    matrices: Planes
    """If relative: the covariance in the middle of an image, and what each zone along its border
    adds. Otherwise: the whitening matrix."""
    centres: Planes | None = None
    """If not relative: the looks, whitened."""
    typical: float = 1
    """The median distance of good images."""
    peak: float = 1
    """The greatest evidence in a typical good image, for the maps of the main cue."""
    gains: Planes = field(default_factory=lambda: np.ones((4, 1), np.float32))
    """For the lines of cells along the top, bottom, left and right, outermost first."""
    cells_a_feature: int = _CELLS_A_FEATURE
    """If a mask leaves fewer, an image's own covariance is unreliable and gets a smaller share."""

    def distances(self, features: Features, valid: Mask | None) -> Planes:
        """Squared Mahalanobis distances over the number of features: 1 × rows × columns."""
        if self.centres is None:
            adaptation, needed = _ADAPTATION, self.cells_a_feature * self.matrices.shape[-1]
            if valid is not None and (count := int(valid.sum())) < needed:
                adaptation *= count / needed
            zones = valid, self.comparison.neighbours, features.border
            return _core.zone_distances(features.planes, *zones, self.matrices, adaptation)
        whitened = project(self.matrices, features.planes)
        nearest = (project(-2 * self.centres, whitened).T + np.square(self.centres).sum(1)).T.min(0)
        return np.maximum(nearest + np.square(whitened).sum(0), 0)[None] / len(whitened)

    def evidence(self, features: Features, *, familiar: bool = True) -> Evidence:
        """Scaled so that a typical good image peaks at 1.

        What mirroring does to the borders is known only for the looks that are `familiar`.
        """
        step, trust = features.step, features.trust(self.comparison)
        distances = self.distances(features, most_trusted(trust))
        if step < STEP:
            step, distances = STEP, halve(distances)
            trust = None if trust is None else halve(trust)
        if (sigma := self.comparison.smoothing) and trust is not None:
            # Filled pixels are unlike any texture, and must not spread.
            weights = gaussian(trust, sigma) + 1e-6
            distances = gaussian(distances * trust, sigma) / weights
        elif sigma:
            distances = gaussian(distances, sigma)
        median = _core.sampled_median(distances, most_trusted(trust))
        typical = max(median, _LEAST_TYPICAL) if self.centres is None else self.typical
        weight, gains = math.sqrt(self.comparison.weight) / self.peak, self.gains
        if not familiar:
            gains = gains * np.minimum(1, 0.6 + 0.2 * np.arange(gains.shape[1], dtype=np.float32))
        squares = _core.log_evidence(distances, typical, weight, gains)[0]
        if trust is not None:
            squares *= trust**2
        return Evidence(squares, step, trust, median / self.typical)

    def pack(self) -> dict[str, Any]:
        return {
            "cue": self.comparison.cue,
            "neighbours": self.comparison.neighbours,
            "smoothing": self.comparison.smoothing,
            "weight": self.comparison.weight,
            "tolerance": self.comparison.tolerance,
            "clearance": self.comparison.clearance,
            "matrices": self.matrices,
            "centres": self.centres,
            "typical": self.typical,
            "peak": self.peak,
            "gains": self.gains,
            "cells_a_feature": self.cells_a_feature,
        }

    @classmethod
    def unpack(cls, stored: Mapping[str, Any]) -> Self:
        settings = "neighbours", "smoothing", "weight", "tolerance", "clearance"
        relative = stored["centres"] is None
        comparison = Comparison(stored["cue"], relative, *(stored[key] for key in settings))
        learned = "matrices", "centres", "typical", "peak", "gains", "cells_a_feature"
        return cls(comparison, *(stored[key] for key in learned))


class Cues(NamedTuple):
    """An image's evidence for each cue, a value for each `STEP` × `STEP` pixels."""

    maps: list[Planes]
    background: float
    """How unlike the good images most of it is; about 1 for those."""

    @classmethod
    def of(
        cls, references: Sequence[Reference], features: Sequence[Features], shape: tuple[int, int]
    ) -> Self:
        pairs = list(zip(references, features, strict=True))
        looks = {k: r.evidence(own) for k, (r, own) in enumerate(pairs) if r.centres is not None}
        background = max((evidence.level for evidence in looks.values()), default=1)
        by_cue: dict[str, list[tuple[float, Evidence]]] = {}
        for k, (reference, own) in enumerate(pairs):
            evidence = looks.get(k) or reference.evidence(own, familiar=background <= _FAMILIAR)
            comparison = reference.comparison
            by_cue.setdefault(comparison.cue, []).append((comparison.weight, evidence))
        return cls([_pooled(parts, shape) for parts in by_cue.values()], background)


def combined(cues: Sequence[Planes], scales: Sequence[float]) -> Planes:
    """The heat: the main cue over its scale, or another cue where that is far beyond its own."""
    heat = cues[0] / scales[0]
    for cue, scale in zip(cues[1:], scales[1:], strict=True):
        if cue.max() > (start := scale + _OTHER_CUES_MARGIN):
            np.maximum(heat, _OTHER_CUES_SLOPE * (cue - start), out=heat)
    return heat


def quieted(scales: Sequence[float], peaks: Sequence[float]) -> list[float]:
    """Scales under which the other cues give no heat up to these peaks.

    One unusual good image then costs the main cue none of its sensitivity.
    """
    others = zip(scales[1:], peaks[1:], strict=True)
    return [scales[0], *(max(scale, peak - _OTHER_CUES_MARGIN) for scale, peak in others)]


def most_trusted(trust: Planes | None) -> Mask | None:
    """The cells that an image's statistics come from."""
    return None if trust is None else trust > 0.9 * trust.max()


def cells(shape: Sequence[int], step: int = STEP) -> tuple[int, int]:
    return math.ceil(shape[0] / step), math.ceil(shape[1] / step)


def _pooled(parts: list[tuple[float, Evidence]], shape: tuple[int, int]) -> Planes:
    """The weighted root mean square of the evidence."""
    total = sum(weight for weight, _ in parts)
    squares = [(part.squares, part.step) for _, part in parts]
    if trusts := [(w * part.trust**2, part.step) for w, part in parts if part.trust is not None]:
        # Near a mask's border only the fine maps count, and they stand in part for the others.
        share = (_summed(trusts, shape) + 1e-3) / total
        return np.sqrt(_summed(squares, shape) / (total * share**0.25))
    return np.sqrt(_summed(squares, shape) / total)


def _summed(parts: list[tuple[Planes, int]], shape: tuple[int, int]) -> Planes:
    by_step: dict[int, Planes] = {}
    for values, step in parts:
        by_step[step] = by_step[step] + values if step in by_step else values
    first, *others = (
        halve(enlarge(values, step, shape))
        if step % STEP
        else enlarge(values, step // STEP, cells(shape))
        for step, values in by_step.items()
    )
    return sum(others, first)


def _unmasked(valid: Mask, step: int) -> Planes:
    shares = pyramid(valid, step.bit_length())[-1]
    fine = 2 ** (step.bit_length() - 1)
    centres = (
        np.minimum((np.arange(count) * step + step // 2) // fine, length - 1)
        for count, length in zip(cells(valid.shape, step), shares.shape, strict=True)
    )
    return shares[np.ix_(*centres)]
