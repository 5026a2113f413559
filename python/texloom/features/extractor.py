"""A fitted descriptor at work: from raw images to rows of features."""

from __future__ import annotations

import copy
import functools
import itertools
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom._utils.progress import Progress, silent
from texloom.errors import ImageError, RangeWarning, TexloomError
from texloom.features.cache import Cache, open_cache
from texloom.features.capabilities import HasMembers, MeasuresInPart
from texloom.features.distributed import spread
from texloom.features.objects import Objects, crop_levels
from texloom.features.regions import Crops, Regions
from texloom.images.boxes import Box
from texloom.images.calibration import CLIPPED, FLATTENED, Calibration
from texloom.images.image_set import Images, ImageSet, Source
from texloom.images.raw_values import RawValues
from texloom.images.stack import Image, Stack
from texloom.parallel.ordered import stop_if_abandoned

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor

D = TypeVar("D", bound="Descriptor", covariant=True)
G = TypeVar("G", bound="Descriptor")

_BATCH_BYTES_A_THREAD = 1 << 20
_BYTES_A_ROW = 1000
"""Counted for each image beside its pixels, so that tiny ones do not make a huge table."""


class Batch(NamedTuple):
    """Some rows of features, and the region that each describes."""

    indices: list[int]
    """Each row's image, counted in its set. They never fall."""
    boxes: list[Box]
    rows: Floats
    seconds: float
    """What the rows took to compute, now or when they were cached."""
    objects: list[int] | None = None
    """Each row's number in its label image."""
    properties: dict[str, Array] | None = None
    """Columns with each object's size, centroid and raw intensity."""


def fit(descriptor: G, images: Images) -> Extractor[G]:
    """An extractor for a copy of the descriptor, fitted on the images."""
    fitted, images = descriptor.validated(), ImageSet.of(images)
    fitted.calibration_ = fitted.input_calibration().fit(images, fitted.threads)
    fitted.calibrate(_Training(Extractor(fitted), images))
    images.require_some()
    return Extractor(fitted)


@dataclass(frozen=True)
class Extractor(Generic[D]):
    """Takes a descriptor through its steps. Made by `fit`, or by `of` where it needs no fit."""

    descriptor: D
    """Validated and calibrated, and the extractor's own."""
    extra: Callable[[Sequence[Stack]], Floats] | None = None
    """Gives further columns for the rows of prepared images. They come last, and are not cached."""

    @staticmethod
    def of(descriptor: G) -> Extractor[G]:
        """For a copy of a descriptor that is fitted, or has nothing to learn."""
        ready = descriptor.validated()
        if not hasattr(ready, "calibration_"):
            if ready.needs_fit:
                raise not_fitted(f"{type(ready).__name__} learns from images")
            ready.calibration_ = ready.input_calibration()
            ready.calibrate(())
        return Extractor(ready)

    @property
    def calibration(self) -> Calibration:
        return self.descriptor.calibration_

    @property
    def names(self) -> list[str]:
        """Of the columns of its rows."""
        if (layers := self.calibration.layer_names()) is None:
            raise not_fitted("the features depend on the images' bands")
        return self.names_for(layers)

    def describe(
        self,
        images: Images,
        regions: Regions | None = None,
        *,
        cache: bool = False,
        warn: bool = True,
        progress: Progress = silent,
        stage: str = "describing",
    ) -> Iterator[Batch]:
        """Yield a row for each image, or for each of its regions, in order and in bounded memory.

        An image with nothing to measure is rejected by its `ImageSet`, and an object is reported
        to it. No batch is empty. Inside `on_cluster`, the workers do the work.

        Parameters
        ----------
        cache
            Compute only the rows that the cache lacks. A worker uses its own machine's cache.
        warn
            Of an image whose values lie outside the value range.
        """
        images = images if isinstance(images, ImageSet) else ImageSet(images, memory=0)
        work = functools.partial(Extractor._describe, cache=cache, warn=warn)
        for batch in spread(work, self, images, regions):
            if batch.indices:
                progress(stage, batch.indices[-1] + 1, len(images))
                yield batch

    def table(self, images: Images, **options: object) -> Batch:
        """All that `describe` gives for whole images, as one batch."""
        images = images if isinstance(images, ImageSet) else ImageSet(images, memory=0)
        indices: list[int] = []
        boxes: list[Box] = []
        rows, seconds = None, 0.0
        for batch in self.describe(images, **options):  # type: ignore[arg-type]
            rows = np.empty((len(images), batch.rows.shape[1])) if rows is None else rows
            rows[len(indices) : len(indices) + len(batch.rows)] = batch.rows
            indices += batch.indices
            boxes += batch.boxes
            seconds += batch.seconds
        rows = np.empty((0, len(self.names))) if rows is None else rows[: len(indices)]
        return Batch(indices, boxes, rows, seconds)

    # The steps of `describe`, for the descriptors that wrap others and for sliding windows.

    def prepare(self, stack: Stack, *, whole: bool = True) -> Stack:
        """Raw images as the descriptor takes them. `whole` is false if they are to be cut up."""
        descriptor = self.descriptor
        if isinstance(raw := descriptor.calibration_, RawValues):
            return raw.region(raw.prepare(stack)) if whole else raw.prepare(stack)
        self._require_size(stack)
        prepared = descriptor.calibration_.prepare(stack, descriptor.threads)
        if whole and prepared.valid is not None and not prepared.valid.any():
            descriptor.calibration_.require_every_band(stack)
        if prepared.valid is not None and not descriptor.supports_masks:
            kind = type(descriptor).__name__
            raise ImageError(f"it has masked pixels, which {kind} cannot leave out")
        if whole:
            descriptor.check_images(prepared)
        return prepared

    def prepare_image(self, image: Source) -> Image:
        """One path or array, prepared."""
        return next(iter(next(self._prepared(ImageSet.alone(image)))[1]))

    def as_measured(self, stacks: Iterable[Stack]) -> list[Stack]:
        """Prepared images as `calibrate` and `measure_all` get them."""
        apart = self.descriptor.measures_layers_apart
        return [stack.split_layers() for stack in stacks] if apart else list(stacks)

    def names_for(self, layers: Sequence[str]) -> list[str]:
        if not self.descriptor.measures_layers_apart:
            return self.descriptor.feature_names(layers)
        names = self.descriptor.feature_names(["gray"])
        return [f"{layer}_{name}" for layer in layers for name in names]

    def width(self, layers: int) -> int:
        """Of the row of a prepared image with so many layers."""
        names = self.calibration.layer_names() or [f"band{band}" for band in range(layers)]
        return len(self.names_for(names))

    def rows(self, stacks: Sequence[Stack]) -> Floats:
        """The features of prepared images; NaN where there is nothing to measure."""
        rows = self.descriptor.measure_all(self.as_measured(stacks))
        return rows.reshape(sum(map(len, stacks)), -1)

    def partial_rows(self, stacks: Sequence[Stack]) -> Floats:
        """`rows` of images of any size, with NaN for each feature that one is too small for."""
        width = self.width(stacks[0].layers)
        rows = np.full((sum(map(len, stacks)), width), np.nan)
        owners = np.repeat(np.arange(len(stacks)), list(map(len, stacks)))
        if (taken := np.array(list(map(self._takes, stacks)))).any():
            rows[taken[owners]] = self.rows(list(itertools.compress(stacks, taken)))
        lacking = np.bincount(owners, np.isnan(rows).any(axis=1)) > 0
        if lacking.any() and isinstance(self.descriptor, MeasuresInPart):
            some = self.as_measured(itertools.compress(stacks, lacking))
            rows[lacking[owners]] = self.descriptor.measure_in_part(some).reshape(-1, width)
        return rows

    def measure(
        self,
        stacks: Iterable[Stack],
        cache: Cache | None = None,
        *,
        are_crops: bool = False,
        in_part: bool = False,
        reject: Callable[[Sequence[int], ImageError], object] | None = None,
    ) -> Iterator[Batch]:
        """`rows` of any number of prepared images, a batch at a time, with their stacks' indices.

        Crops that the descriptor refuses are passed over, and the others are cached by the batch:
        they can be so small that a record for each would cost more than it saves. With
        `in_part`, a descriptor that can gives them its `partial_rows`. `reject` is told of each
        image that raises an `ImageError` as it is measured, and the others keep their rows.
        """
        in_part = in_part and isinstance(self.descriptor, MeasuresInPart)
        compute = functools.partial(self._timed_rows, in_part=in_part)
        is_screened = are_crops and not in_part
        for batch in self._batches(filter(self._takes, stacks) if is_screened else stacks):
            stop_if_abandoned()
            indices = [index for stack in batch for index in stack.indices]
            try:
                if cache is None:
                    rows, seconds = compute(batch)
                else:
                    look_up = cache.by_batch if are_crops else cache.by_image
                    rows, seconds = look_up(batch, compute)
            except ImageError as error:
                if reject is None:
                    raise
                if len(indices) == 1:
                    reject(indices, error)
                else:
                    for one in (one for stack in batch for one in stack.singly()):
                        yield from self.measure(
                            [one], cache, are_crops=are_crops, in_part=in_part, reject=reject
                        )
                continue
            rows = np.hstack([rows, self.extra(batch)]) if self.extra else rows
            boxes = [] if are_crops else [box for stack in batch for box in _whole_boxes(stack)]
            yield Batch(indices, boxes, rows, seconds)

    def on_one_thread(self) -> Extractor[D]:
        alone = copy.copy(self.descriptor)
        alone.n_jobs = 1
        if isinstance(alone, HasMembers):
            alone.members_ = [Extractor(one).on_one_thread().descriptor for one in alone.members_]
        return Extractor(alone, self.extra)

    def _describe(
        self, images: ImageSet, regions: Regions | None, *, cache: bool, warn: bool
    ) -> Iterator[Batch]:
        pairs = self._prepared(images, regions, warn=warn)
        with open_cache(self.descriptor) if cache else nullcontext() as opened:
            for is_cut, run in itertools.groupby(pairs, lambda p: regions and regions.cuts(p[1])):
                if regions and is_cut:
                    yield from self._describe_cut(images, run, regions, opened)
                else:
                    batches = self.measure(
                        (stack for _, stack in run), opened, reject=images.reject
                    )
                    yield from (_finite(batch, images, self.descriptor) for batch in batches)

    def _describe_cut(
        self,
        images: ImageSet,
        pairs: Iterable[tuple[Stack | None, Stack]],
        regions: Regions,
        cache: Cache | None,
    ) -> Iterator[Batch]:
        for raw, stack in pairs:
            for position, index in enumerate(stack.indices):
                try:
                    crops = self._cut(regions, raw, stack, position)
                    yield from self._describe_regions(images, index, crops, regions, cache)
                except ImageError as error:
                    # One that has a name was raised by the set itself.
                    if error.image:
                        raise
                    images.reject([index], error)

    def _cut(self, regions: Regions, raw: Stack | None, prepared: Stack, position: int) -> Crops:
        index = prepared.indices[position]
        if raw is None or not isinstance(regions, Objects):
            if isinstance(self.calibration, RawValues) and self.calibration.spacing:
                raise TexloomError("spacing resamples whole images and objects, and not tiles")
            return regions.cut(prepared.image(position), index)
        if isinstance(self.calibration, RawValues):
            crop = functools.partial(self.calibration.crop, prepared.as_volume(position))
        else:
            crop = functools.partial(crop_levels, prepared.image(position))
        return regions.cut_objects(self.calibration.screened(raw).as_volume(position), index, crop)

    def _describe_regions(
        self, images: ImageSet, index: int, crops: Crops, regions: Regions, cache: Cache | None
    ) -> Iterator[Batch]:
        boxes, stacks, objects, properties = crops
        is_measured = np.zeros(len(boxes), bool)
        reasons: dict[int, str] = {}

        def reject(some: Sequence[int], error: ImageError) -> None:
            if not objects:
                raise error
            reasons.update((objects[k], error.reason) for k in some)

        for batch in self.measure(
            stacks, cache, are_crops=True, in_part=regions.keeps_partial_rows, reject=reject
        ):
            finite = np.isfinite(batch.rows)
            kept = np.asarray((np.any if regions.keeps_partial_rows else np.all)(finite, axis=1))
            some = list(itertools.compress(batch.indices, kept))
            is_measured[some] = True
            own, numbers = [boxes[k] for k in some], objects and [objects[k] for k in some]
            columns = properties and {name: column[some] for name, column in properties.items()}
            yield Batch([index] * len(some), own, batch.rows[kept], batch.seconds, numbers, columns)
        if objects:
            reason = "nothing to measure: it is too small or too thin for the descriptor"
            reason += _left_out_by(self.descriptor)
            for number in itertools.compress(objects, ~is_measured):
                name = f"{images.name(index)}, object {number}"
                images.report(ImageError(reasons.get(number, reason), name))
        elif not is_measured.any():
            reason = "nothing to measure: every part of it is mostly masked, or of the wrong size"
            images.reject([index], ImageError(reason))

    def _prepared(
        self, images: ImageSet, regions: Regions | None = None, *, warn: bool = True
    ) -> Iterator[tuple[Stack | None, Stack]]:
        """Each prepared stack, after its raw one if objects are to be measured in that."""

        def prepare(raw: Stack) -> tuple[Stack | None, Stack]:
            kept = raw if isinstance(regions, Objects) else None
            return kept, self.prepare(raw, whole=not (regions and regions.cuts(raw)))

        layers = None
        for raw, stack in images.map(prepare, self.descriptor.threads):
            if stack.layers != (layers := layers or stack.layers):
                raise TexloomError(
                    f"{images.name(stack.indices[0])} has {stack.layers} bands, and earlier images "
                    f"have {layers}: call fit first, so that they are read alike"
                )
            for indices, message in ((stack.clipped, CLIPPED), (stack.flattened, FLATTENED)):
                for index in indices if warn else ():
                    warnings.warn(f"{images.name(index)}: {message}", RangeWarning, stacklevel=2)
            yield raw, stack

    def _batches(self, stacks: Iterable[Stack]) -> Iterator[list[Stack]]:
        """Enough images at a time to keep every thread busy."""
        batch: list[Stack] = []
        size, enough = 0, _BATCH_BYTES_A_THREAD * self.descriptor.threads
        for stack in stacks:
            batch.append(stack)
            if (size := size + stack.pixels.nbytes + _BYTES_A_ROW * len(stack)) >= enough:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _timed_rows(self, stacks: Sequence[Stack], in_part: bool) -> tuple[Floats, float]:
        began = time.perf_counter()
        rows = self.partial_rows(stacks) if in_part else self.rows(stacks)
        return rows, time.perf_counter() - began

    @functools.cached_property
    def _smallest(self) -> int:
        """Asked once, since a descriptor may work it out from its parameters each time."""
        return self.descriptor.smallest

    def _require_size(self, stack: Stack) -> None:
        height, width = stack.pixels.shape[1:3]
        if min(height, width) < (side := self._smallest):
            raise ImageError(f"it is {width} × {height}, and must be at least {side} × {side}")

    def _takes(self, crops: Stack) -> bool:
        if isinstance(self.calibration, RawValues):
            return True  # Even one pixel has an intensity.
        try:
            self._require_size(crops)
            self.descriptor.check_images(crops)
        except ImageError:
            return False
        return True


@dataclass
class _Training:
    """The batches that `calibrate` gets. Nothing is read unless it asks."""

    extractor: Extractor[Descriptor]
    images: ImageSet

    def __iter__(self) -> Iterator[list[Stack]]:
        stacks = (stack for _, stack in self.extractor._prepared(self.images, warn=False))
        return map(self.extractor.as_measured, self.extractor._batches(stacks))


def _whole_boxes(stack: Stack) -> list[Box]:
    return [Box.whole(stack.pixels.shape[-3:])] * len(stack)


def _left_out_by(descriptor: Descriptor) -> str:
    """The end of a reason, where a region that is large enough can lose all its values."""
    is_raw = isinstance(descriptor.calibration_, RawValues)
    return ", after any NaN, nodata, resampling and re-segmentation" if is_raw else ""


def _finite(batch: Batch, images: ImageSet, descriptor: Descriptor) -> Batch:
    """Reject the images whose rows are not finite, and return the others."""
    finite = np.asarray(np.isfinite(batch.rows).all(axis=1))
    if finite.all():
        return batch
    reason = "nothing to measure: too few of its pixels are left by its mask or size"
    reason += _left_out_by(descriptor)
    images.reject(itertools.compress(batch.indices, ~finite), ImageError(reason))
    indices, boxes = (list(itertools.compress(part, finite)) for part in batch[:2])
    return Batch(indices, boxes, batch.rows[finite], batch.seconds)  # type: ignore[arg-type]


def not_fitted(reason: str) -> Exception:
    from sklearn.exceptions import NotFittedError

    return NotFittedError(f"{reason}: call fit first")
