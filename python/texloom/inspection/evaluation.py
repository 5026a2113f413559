"""Scoring a detector on good and defective images."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Floats, Mask
from texloom._utils.files import PathLike
from texloom._utils.progress import Progress
from texloom.errors import ImageError, TexloomError
from texloom.evaluation.metrics import Curve
from texloom.features.inputs import OnError, raise_error
from texloom.images.labels import read_mask
from texloom.inspection.layout import GOOD, Case, cases_in, with_masks
from texloom.parallel.ordered import in_order, thread_count

if TYPE_CHECKING:
    from texloom.inspection.detector import Detector

OVERLAP_LIMIT = 0.3
"""The false-positive rate up to which the per-region overlap is averaged."""

_RATES = 0, 0.01, 0.05, 0.1
_BINS = 4096


def pixel_counts(heat: Array, truth: Mask, valid: Mask | None = None) -> Floats:
    """Three histograms of heat, which add up over images: of good pixels, of defective pixels,
    and of defective pixels with each 8-connected region weighing 1. Only `valid` pixels count."""
    from scipy import ndimage

    bins = (_BINS * heat / (1 + heat)).astype(np.int16).clip(0, _BINS - 1)
    good, truth = (~truth, truth) if valid is None else (valid & ~truth, valid & truth)
    regions = ndimage.label(truth, np.ones((3, 3)))[0][truth]
    weights = 1 / np.bincount(regions)[regions]
    sides = (bins[good], None), (bins[truth], None), (bins[truth], weights)
    return np.array([np.bincount(found, weight, _BINS) for found, weight in sides], float)


def region_overlap(counts: Floats) -> float:
    """The area under the per-region overlap curve up to `OVERLAP_LIMIT`, over that limit."""
    false, overlap = _curve(counts[2], counts[0]).roc()
    within = false < OVERLAP_LIMIT
    last = np.interp(OVERLAP_LIMIT, false, overlap)
    points = np.append(overlap[within], last), np.append(false[within], OVERLAP_LIMIT)
    return float(np.trapezoid(*points) / OVERLAP_LIMIT)


class Outcome(NamedTuple):
    """Of one test image."""

    path: str
    kind: str
    score: float
    defective: bool
    regions: int
    """In its mask."""
    regions_found: int
    """Those that a defect's box overlaps."""


@dataclass(frozen=True)
class DetectionScores:
    """How well a detector tells defective images from good ones, and locates their defects.

    Examples
    --------
    >>> from texloom.inspection import write_surfaces
    >>> write_surfaces("weave", "weave", good=8, each=2)
    >>> scores = texloom.train_detector("weave").evaluate("weave")
    >>> scores.auroc > 0.9, scores.region_overlap > 0.8
    (True, True)
    """

    outcomes: Sequence[Outcome]
    rule: str
    """The detector's threshold, and where it comes from."""
    counts: Floats | None = None
    """The sum of `pixel_counts`, if there are masks."""

    @property
    def curve(self) -> Curve:
        """Of the images' scores."""
        positive = np.array([outcome.kind != GOOD for outcome in self.outcomes])
        return Curve.of(positive, np.array([outcome.score for outcome in self.outcomes]))

    @property
    def auroc(self) -> float | None:
        """The chance that a defective image scores more than a good one."""
        return self.curve.auc

    @property
    def pixel_auroc(self) -> float | None:
        """The same for pixels."""
        return None if self.counts is None else _curve(self.counts[1], self.counts[0]).auc

    @property
    def region_overlap(self) -> float | None:
        """The mean share of a defect that is found, averaged over the thresholds that flag up to
        30% of the good pixels. Every defect counts alike, whatever its size."""
        return region_overlap(self.counts) if self.counts is not None and self.pixel_auroc else None

    def to_dict(self) -> dict[str, Any]:
        """What ``texloom evaluate --json`` prints. Shares are fractions."""
        kinds: dict[str, dict[str, int]] = {}
        for outcome in self.outcomes:
            counted = kinds.setdefault(outcome.kind, {"images": 0, "flagged": 0})
            counted["images"] += 1
            counted["flagged"] += outcome.defective
        good = kinds.pop(GOOD, {"images": 0, "flagged": 0})
        return {
            "auroc": self.auroc,
            "pixel_auroc": self.pixel_auroc,
            "region_overlap": self.region_overlap,
            "good": good["images"],
            "false_alarms": good["flagged"],
            "defective": sum(counted["images"] for counted in kinds.values()),
            "found": sum(counted["flagged"] for counted in kinds.values()),
            "regions": sum(outcome.regions for outcome in self.outcomes),
            "regions_found": sum(outcome.regions_found for outcome in self.outcomes),
            "kinds": kinds,
            "trade_off": self._trade_off() if self.auroc is not None else [],
        }

    def summary(self) -> str:
        """What ``texloom evaluate`` prints."""
        record = self.to_dict()
        areas = {
            "image AUROC": self.auroc,
            "pixel AUROC": self.pixel_auroc,
            "per-region overlap": self.region_overlap,
        }
        lines = [
            f"{name:<19}{100 * area:6.1f}%" for name, area in areas.items() if area is not None
        ]
        lines += ["", f"At the threshold {self.rule}:"]
        shares = [
            ("false alarms", record["false_alarms"], record["good"]),
            ("defective found", record["found"], record["defective"]),
            *((f"  {k}", n["flagged"], n["images"]) for k, n in record["kinds"].items()),
            ("regions found", record["regions_found"], record["regions"]),
        ]
        lines += [f"{k:<19}{100 * n / of:6.1f}%  {n:,} of {of:,}" for k, n, of in shares if of]
        lines += ["", "false alarms   found   threshold"] if record["trade_off"] else []
        for row in record["trade_off"]:
            # Rounded down, it would flag the good image whose score it is.
            threshold = math.ceil(1000 * row["threshold"]) / 1000
            lines.append(f"{row['false_alarms']:12.1%}{row['found']:8.1%}{threshold:12.3f}")
        return "\n".join(lines).strip()

    def _trade_off(self) -> list[dict[str, float]]:
        """The lowest threshold that keeps to each of some rates of false alarms."""
        is_good = np.array([outcome.kind == GOOD for outcome in self.outcomes])
        scores = np.array([outcome.score for outcome in self.outcomes])
        good = np.sort(scores[is_good])[::-1]
        return [
            {
                "false_alarms": float((good > threshold).mean()),
                "found": float((scores[~is_good] > threshold).mean()),
                "threshold": threshold,
            }
            for threshold in dict.fromkeys(float(good[int(rate * len(good))]) for rate in _RATES)
        ]


def evaluate(
    detector: Detector,
    folder: PathLike,
    truth: PathLike | None,
    masks: PathLike | None,
    on_error: OnError,
    progress: Progress,
) -> DetectionScores:
    """The work of `Detector.evaluate`."""
    cases = cases_in(folder, truth, on_error)
    if masks is not None:
        cases = with_masks(cases, masks, on_error)
    has_truth = any(case.truth for case in cases)
    work = functools.partial(_test, replace(detector, n_jobs=1), has_truth)
    outcomes, counts = [], np.zeros((3, _BINS))
    with in_order(work, cases, thread_count(detector.n_jobs), progress, "testing") as done:
        for found in done:
            if isinstance(found, ImageError):
                (on_error or raise_error)(found)
            else:
                outcomes.append(found[0])
                counts += found[1]
    if not outcomes:
        raise TexloomError("none of the images can be used")
    return DetectionScores(outcomes, detector.rule, counts if has_truth else None)


def _test(
    detector: Detector, has_truth: bool, case: Case
) -> tuple[Outcome, Floats | int] | ImageError:
    from scipy import ndimage

    try:
        valid = read_mask(case.mask, case.path) if case.mask else None
        found = detector.inspect(case.path, valid)
        truth = read_mask(case.truth, case.path) if case.truth else np.zeros(found.heat.shape, bool)
        if truth.shape != found.heat.shape:
            raise ImageError(f"its mask {case.truth} has another size")
    except ImageError as error:
        return ImageError(error.reason, str(case.path))
    labels, count = ndimage.label(truth if valid is None else truth & valid, np.ones((3, 3)))
    hit = {n for defect in found.regions for n in np.unique(labels[defect.box.slices]).tolist()}
    outcome = Outcome(
        str(case.path), case.kind, found.score, found.defective, count, len(hit - {0})
    )
    return outcome, pixel_counts(found.heat, truth, valid) if has_truth else 0


def _curve(positive: Floats, negative: Floats) -> Curve:
    return Curve(np.arange(_BINS, 0.0, -1), positive[::-1].cumsum(), negative[::-1].cumsum())
