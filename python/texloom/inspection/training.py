"""Training a defect detector on good images."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from texloom._utils.files import PathLike
from texloom._utils.progress import Progress, silent
from texloom.errors import ImageError, TexloomError
from texloom.features.inputs import OnError
from texloom.filters.base import Bank, FilterBank
from texloom.filters.capabilities import Comparison, GuidesDetection
from texloom.filters.planes import Planes
from texloom.images.image_set import Images, ImageSet
from texloom.images.stack import Stack
from texloom.inspection import references
from texloom.inspection.detector import Conditions, Detector, at_pixels
from texloom.inspection.evidence import Cues, Reference, combined, quieted
from texloom.inspection.layout import good_images
from texloom.inspection.threshold import GoodScores, check_rate, outliers
from texloom.inspection.windows import ALL_MASKED, Window, open_scene, tiles
from texloom.parallel.blas import one_blas_thread
from texloom.parallel.ordered import in_order, thread_count
from texloom.plugins.registry import filter_bank
from texloom.plugins.resolve import resolve

T = TypeVar("T")

FEWEST = 4
_FOLDS = 5
_MOST_WINDOWS = 200
"""That the references are learned from. The threshold comes from all the images."""
_FEWEST_WINDOWS, _TRIMS = 24, (0, 3, 1, 5, 2, 7)
"""Few images are also seen trimmed, so that their borders cut a weave at every phase."""
_LEAST_SCALE = 0.4


def train_detector(
    images: Images | PathLike,
    false_alarms: float = 0.01,
    *,
    masks: PathLike | None = None,
    bank: Bank = None,
    n_jobs: int | None = None,
    on_error: OnError = None,
    progress: Progress = silent,
) -> Detector:
    """Learn what a surface looks like without defects.

    A few images that look defective are set aside, and named in the detector's `set_aside`.

    Parameters
    ----------
    images
        Four or more good images of any sizes, at one scale: paths, arrays, or a folder. Of a folder
        in MVTec's layout, ``train/good`` is used. Masked or NaN pixels are ignored.
    false_alarms
        The share of new good images that may be flagged. A rate r needs 1 / r images; with fewer,
        the threshold is extrapolated, and the detector's `caveat` says so.
    masks
        For image files: a folder with a mask for each, or one mask for all. Black is ignored.
    bank
        A filter bank or its name. By default `surface`, with more levels for larger images.
    n_jobs
        Threads, here and for large images later; by default all. They change no result.
    on_error
        Told of each image that is skipped. Without it, such an image raises.
    progress
        Is told how far each stage of the work has come.

    Returns
    -------
    Detector

    Examples
    --------
    >>> from texloom.inspection import surface
    >>> good = [surface("steel", seed)[0] for seed in range(20)]
    >>> detector = texloom.train_detector(good, false_alarms=0.05)
    >>> detector.inspect(surface("steel", 99, defect="scratch")[0]).defective
    True
    """
    check_rate(false_alarms)
    if isinstance(images, str | os.PathLike) or masks is not None:
        images = good_images(images, masks, on_error)
    elif on_error or not isinstance(images, ImageSet):
        images = ImageSet(images, on_error=on_error)
    trainer = _Trainer(images, bank, thread_count(n_jobs), progress)
    with one_blas_thread():
        detector, scores = trainer.train(list(trainer.shapes), false_alarms)
        is_bad = outliers(np.array(list(scores.values())))
        bad = {index: scores[index] for index, flag in zip(scores, is_bad, strict=True) if flag}
        if bad:
            detector, _ = trainer.train([i for i in scores if i not in bad], false_alarms)
    set_aside = {images.name(index): score for index, score in bad.items()}
    return replace(detector, set_aside=set_aside, n_jobs=n_jobs)


class _Trainer:
    """Goes through the images three times: for covariances, for peaks, and for scores.

    Each image's peaks and score come from the references of a fold that lacks it.
    """

    def __init__(self, images: ImageSet, bank: Bank, threads: int, progress: Progress) -> None:
        self.images, self.threads, self.progress = images, threads, progress
        given = filter_bank() if bank is None else resolve("filter_bank", bank).validated()
        _require_enough(len(images))
        self.bank: FilterBank = given.fit(images)
        self.shapes = {i: s for some in images.map(_shapes, threads) for i, s in some.items()}
        if isinstance(self.bank, GuidesDetection):
            self.bank.suit(float(np.median([min(shape) for shape in self.shapes.values()])))

    def train(self, indices: list[int], false_alarms: float) -> tuple[Detector, dict[int, float]]:
        """The detector, and each image's held-out score."""
        some = indices[:: math.ceil(len(indices) / _MOST_WINDOWS)]
        windows = sum(len(tiles(self.shapes[index])) for index in some)
        every = math.ceil(windows / _MOST_WINDOWS)
        trims = _TRIMS if windows < _FEWEST_WINDOWS else (0,)
        statistics = self._each("learning", some, self._statistics, every, trims)
        order = [index for index in indices if index not in self.images.skipped]
        folds = min(_FOLDS, len(statistics))
        fold_of = {index: position % folds for position, index in enumerate(order)}
        fold_of |= {index: position % folds for position, index in enumerate(statistics)}

        def without(fold: int, found: Mapping[int, list[list[T]]]) -> Iterator[Sequence[T]]:
            """For each of the bank's maps, its entries for the windows of the other folds."""
            kept = (w for index, own in found.items() if fold_of[index] != fold for w in own)
            return zip(*kept, strict=True)

        # The last fold holds out nothing, and becomes the detector.
        comparisons = self._comparisons(len(next(iter(statistics.values()))[0]))
        fitted = [
            list(map(references.fit, comparisons, without(fold, statistics)))
            for fold in range(folds + 1)
        ]
        peaks = self._each(
            "measuring", some, lambda i, w: _peaks(fitted[fold_of[i]], w), every, trims
        )
        scaled = [
            [
                references.scaled(one, own, main=one.comparison.cue == comparisons[0].cue)
                for one, own in zip(unscaled, without(fold, peaks), strict=True)
            ]
            for fold, unscaled in enumerate(fitted)
        ]
        held_out = self._each("scoring", order, lambda i, w: _outcome(scaled[fold_of[i]], w))
        cues = np.array([np.max([found for found, _ in own], axis=0) for own in held_out.values()])
        # Beyond the few bad images that there may be, which would hide their like.
        usual = [np.median(cues[:, 0]), *np.quantile(cues[:, 1:], 0.75, axis=0, method="lower")]
        scales = np.maximum(usual, _LEAST_SCALE).tolist()
        scores = combined(list(cues.T), scales).astype(float)
        quiet = quieted(scales, cues.max(axis=0).tolist())
        kept = np.sort(combined(list(cues.T), quiet).astype(float))
        good = GoodScores(kept, max(math.prod(self.shapes[i]) for i in held_out))
        seen = [Conditions.median([one for _, one in own]) for own in held_out.values()]
        limits, threshold = np.quantile(seen, [0, 1], axis=0), good.threshold(false_alarms)
        detector = Detector(self.bank, scaled[-1], quiet, good, limits, threshold, false_alarms)
        return detector, dict(zip(held_out, scores.tolist(), strict=True))

    def _comparisons(self, count: int) -> list[Comparison]:
        if isinstance(self.bank, GuidesDetection):
            return self.bank.comparisons(self.bank.layers)
        return [Comparison()] * count

    def _statistics(self, _: int, window: Window) -> list[Planes]:
        comparisons = self._comparisons(len(window.features))
        return list(map(references.statistics, comparisons, window.features))

    def _each(
        self,
        stage: str,
        indices: list[int],
        work: Callable[[int, Window], T],
        every: int = 1,
        trims: Sequence[int] = (0,),
    ) -> dict[int, list[T]]:
        """`work` of one window in `every` of each image, with each of the `trims`."""

        def of_image(index: int) -> list[T] | ImageError:
            try:
                with open_scene(self.images.load(index)) as scene:
                    windows = (scene.window(self.bank, b, t) for b in scene.tiles for t in trims)
                    chosen = itertools.islice(filter(None, windows), 0, None, every)
                    found = [work(index, window) for window in chosen]
            except ImageError as error:
                return error
            return found or ImageError(ALL_MASKED)

        indices, outcomes = [i for i in indices if i not in self.images.skipped], {}
        with in_order(of_image, indices, self.threads, self.progress, stage) as done:
            for index, outcome in zip(indices, done, strict=True):
                if isinstance(outcome, ImageError):
                    self.images.reject([index], outcome)
                else:
                    outcomes[index] = outcome
        _require_enough(len(self.images.kept))
        return outcomes


def _shapes(stack: Stack) -> dict[int, tuple[int, int]]:
    return dict.fromkeys(stack.indices, (stack.pixels.shape[1], stack.pixels.shape[2]))


def _peaks(fitted: list[Reference], window: Window) -> list[references.Peaks]:
    return [
        references.Peaks.of(found) for found in map(Reference.evidence, fitted, window.features)
    ]


def _outcome(scaled: list[Reference], window: Window) -> tuple[list[float], Conditions]:
    """Each cue's peak, and the conditions."""
    cues = Cues.of(scaled, window.features, window.shape)
    peaks = [float(at_pixels(cue, window).max()) for cue in cues.maps]
    return peaks, Conditions(cues.background, window.brightness)


def _require_enough(count: int) -> None:
    if count < FEWEST:
        raise TexloomError(
            f"a detector needs at least {FEWEST} good images, not {count}; "
            "a large image can be cut into several"
        )
