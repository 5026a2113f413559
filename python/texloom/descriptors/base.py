"""The descriptor contract: everything that a descriptor need not write for itself."""

import dataclasses
import functools
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, ClassVar, Literal, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from texloom import _core
from texloom._utils.arrays import Array, Floats
from texloom._utils.limits import MAX_BANDS, MAX_THREADS
from texloom.base.component import Component, Several
from texloom.base.scikit import TransformerMixin
from texloom.descriptors.kept import Kept
from texloom.errors import ImageError, ParameterError, RangeWarning, TexloomError
from texloom.images.calibration import Calibration, ColorSpace
from texloom.images.image_set import Images, ImageSet, Source
from texloom.images.stack import Image, Stack

_BATCH_BYTES_A_THREAD = 1 << 20
_cores = functools.cache(joblib.cpu_count)


class Descriptor(TransformerMixin, Component):
    """Turns images into rows of features.

    A subclass declares its parameters as annotated class attributes, and implements `measure`
    and `feature_names`. It sees only validated parameters and prepared, 8-bit images.

    Parameters
    ----------
    n_jobs
        Threads. `None` or -1 is every core, -2 all but one.
    value_range
        The values that become levels 0 and 255. By default 8-bit pictures are used as they are,
        and `fit` spreads other data from its 0.1st to its 99.9th percentile.
    bands
        The bands to use, counted from 0; by default all.
    color_space
        What red, green and blue are converted to. Other bands need "rgb", which converts nothing.
    """

    n_jobs: Annotated[int, Field(le=MAX_THREADS)] | None = None
    value_range: tuple[float, float] | None = None
    bands: Several[Annotated[int, Field(ge=0, lt=MAX_BANDS)]] | None = None
    color_space: ColorSpace = "rgb"

    supports_masks: ClassVar[bool] = False
    """Whether `measure` heeds `Image.valid`. If not, images with masked pixels are refused."""

    # What a subclass implements.

    def measure(self, image: Image) -> ArrayLike:
        """One image's features, or NaN if its mask leaves nothing to measure."""
        raise NotImplementedError(f"{type(self).__name__} must implement measure(image)")

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        """A distinct name for each feature of an image with these layers."""
        raise NotImplementedError(f"{type(self).__name__} must implement feature_names(layers)")

    def calibrate(self, batches: Iterable[list[Stack]]) -> None:
        """Learn from the training images, into attributes that end in ``_``.

        `batches` can be gone through more than once. If `needs_fit` is false, it may be empty.
        """

    @property
    def needs_fit(self) -> bool:
        """Whether there is something to learn even from 8-bit images."""
        return type(self).calibrate is not Descriptor.calibrate

    @property
    def smallest(self) -> int:
        """The least height and width of an image."""
        return 1

    def measure_all(self, stacks: Sequence[Stack]) -> Floats:
        """A row for each image of a batch. Override it if a batch is cheaper than its images."""
        images = [image for stack in stacks for image in stack]
        if self.threads == 1 or len(images) == 1:
            rows = [self.measure(image) for image in images]
        else:
            with ThreadPoolExecutor(self.threads) as pool:
                rows = list(pool.map(self.measure, images))
        flat = [np.asarray(row, np.float64).ravel() for row in rows]
        layers = ["gray"] if stacks[0].layers == 1 else self.calibration_.layer_names()
        width = len(self.feature_names(layers)) if layers else max(map(len, flat))
        for row in flat:
            if len(row) != width and not np.isnan(row).any():
                raise TexloomError(
                    f"{type(self).__name__} has {width} names for {len(row)} features: "
                    "measure must give one value for each of feature_names"
                )
        return np.stack([np.full(width, np.nan) if np.isnan(row).any() else row for row in flat])

    # What users call.

    def fit(self, images: Images, y: object = None) -> Self:
        """Calibrate on training images. Labels are accepted, for pipelines, and never looked at."""
        ready, images = self.validated(), ImageSet.of(images)
        ready.calibration_ = ready.unfitted_calibration().fit(images, ready.threads)
        ready.calibrate(_Training(ready, images))
        images.require_some()
        return self.set_state(ready.get_state())

    def transform(self, images: Images) -> Floats:
        """A row of float64 features for each image."""
        alone = type(images) is list and len(images) == 1
        if alone and (rows := self._shortcut(images[0])) is not None:  # type: ignore[index]
            return rows
        batches = [rows for _, rows in self.transform_batches(images)]
        return (
            np.concatenate(batches) if batches else np.empty((0, len(self.get_feature_names_out())))
        )

    def fit_transform(self, images: Images, y: object = None) -> Floats:
        images = ImageSet.of(images)
        return self.fit(images).transform(images)

    def describe(self, image: Source) -> Floats:
        """One image's features."""
        rows = self._shortcut(image)
        return (next(self.transform_batches(_alone(image)))[1] if rows is None else rows)[0]

    def transform_batches(self, images: Images) -> Iterator[tuple[list[int], Floats]]:
        """`transform` in bounded memory: yields the places of some images, and their rows."""
        ready = self.ready()
        images = images if isinstance(images, ImageSet) else ImageSet(images, memory=0)
        for stacks in ready.batches(images):
            indices = [index for stack in stacks for index in stack.indices]
            yield ready.accept(images, indices, ready.rows(stacks))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        ready = self.ready()
        layers = ready.calibration_.layer_names()
        if layers is None:
            raise _not_fitted("the features depend on the images' bands")
        return np.array(ready.names_for(layers), dtype=object)

    # The steps of `transform`, for caches, maps and pictures. All but `ready` need its result.

    def ready(self) -> Self:
        """A validated, calibrated copy, which is the caller's to keep or change."""
        ready = self.validated()
        if not hasattr(ready, "calibration_"):
            if ready.needs_fit:
                raise _not_fitted(f"{type(self).__name__} learns from images")
            ready.calibration_ = ready.unfitted_calibration()
            ready.calibrate(())
        return ready

    def prepare(self, stack: Stack) -> Stack:
        """Raw images as the descriptor sees them."""
        height, width = stack.pixels.shape[1:3]
        if min(height, width) < (side := self.smallest):
            raise ImageError(f"it is {width} × {height}, and must be at least {side} × {side}")
        prepared = self.calibration_.prepare(stack, self.threads)
        if prepared.valid is not None and not self.supports_masks:
            raise ImageError(f"it has masked pixels, which {type(self).__name__} cannot leave out")
        return prepared

    def prepare_image(self, image: Source) -> Image:
        """One path or array as the descriptor sees it."""
        return next(iter(next(self.batches(_alone(image)))[0]))

    def batches(self, images: ImageSet, *, warn: bool = True) -> Iterator[list[Stack]]:
        """Prepared images, enough at a time to keep every thread busy."""
        batch: list[Stack] = []
        size, layers = 0, None
        for stack in images.map(self.prepare, self.threads):
            if stack.layers != (layers := layers or stack.layers):
                raise TexloomError(
                    f"{images.name(stack.indices[0])} has {stack.layers} bands, and earlier images "
                    f"have {layers}: call fit first, so that they are read alike"
                )
            for index in stack.clipped if warn else ():
                message = "most of its values lie outside the value range, and were clipped"
                warnings.warn(f"{images.name(index)}: {message}", RangeWarning, stacklevel=2)
            batch.append(stack)
            size += stack.pixels.nbytes
            if size >= _BATCH_BYTES_A_THREAD * self.threads:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def rows(self, stacks: Sequence[Stack]) -> Floats:
        """The features of prepared images; a row is NaN where there is nothing to measure."""
        return self.measure_all(stacks)

    def unfitted_calibration(self) -> Calibration:
        return Calibration(self.bands, self.color_space, value_range=self.value_range)

    def names_for(self, layers: Sequence[str]) -> list[str]:
        """The names of the columns of `rows`."""
        return self.feature_names(layers)

    def as_measured(self, stacks: Sequence[Stack]) -> list[Stack]:
        """Prepared images as `calibrate` and `measure_all` get them."""
        return list(stacks)

    def accept(
        self, images: ImageSet, indices: list[int], rows: Floats
    ) -> tuple[list[int], Floats]:
        """Reject the images whose rows are not finite, and return the others."""
        finite = np.asarray(np.isfinite(rows).all(axis=1))
        if finite.all():
            return indices, rows
        reason = "nothing to measure: too few of its pixels are left by its mask or size"
        images.reject(itertools.compress(indices, ~finite), ImageError(reason))
        return list(itertools.compress(indices, finite)), rows[finite]

    @property
    def threads(self) -> int:
        jobs = self.n_jobs or -1
        return jobs if jobs > 0 else max(1, _cores() + 1 + jobs)

    def check(self) -> None:
        if self.n_jobs == 0:
            raise ParameterError("n_jobs=0: give a number of threads, or -1 for all", "n_jobs")
        if self.value_range is not None and self.value_range[0] >= self.value_range[1]:
            raise ParameterError("value_range should be [low, high], low first", "value_range")

    def set_params(self, **parameters: Any) -> Self:
        """Any change but that of `n_jobs` forgets what `fit` learned, which it may contradict."""
        before = self.get_params(deep=False)
        super().set_params(**parameters)
        if any(name != "n_jobs" and v is not before.get(name) for name, v in parameters.items()):
            for name in self.get_state():
                delattr(self, name)
        return self

    def get_state(self) -> dict[str, Any]:
        state = super().get_state()
        if "calibration_" in state:
            state["calibration_"] = state["calibration_"].pack()
        return state

    def set_state(self, state: Mapping[str, Any]) -> Self:
        super().set_state(state)
        if "calibration_" in state:
            self.calibration_ = Calibration.unpack(state["calibration_"])
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "calibration_") or not self.validated().needs_fit

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_kept"}

    def _shortcut(self, image: object) -> Floats | None:
        """One array's row without an `ImageSet`, which would cost more than a fast kernel.

        `None` if there is anything to report: only the long way names images.
        """
        if type(image) is not np.ndarray:
            return None
        kept = vars(self).get("_kept")
        if kept is None or not kept.stands_for(self):
            kept = self._kept = Kept(self)
        try:
            stack = kept.ready.prepare(Stack.of(image))
        except ImageError:
            return None
        if stack.clipped:
            return None
        rows = kept.ready.rows([stack])
        return rows if math.isfinite(rows.sum()) else None


class GrayDescriptor(Descriptor):
    """A descriptor of one layer: `measure` and `calibrate` never see more.

    Parameters
    ----------
    channels
        "gray" describes the grey image: the luma of RGB (as Pillow's mode ``L``), the lightness
        layer of another colour space, or the mean of any other number of bands. "each" describes
        every layer under one calibration, and joins the rows.
    """

    channels: Literal["gray", "each"] = "gray"

    def rows(self, stacks: Sequence[Stack]) -> Floats:
        if self.channels == "gray":
            return self.measure_all(stacks)
        return self.measure_all(self.as_measured(stacks)).reshape(sum(map(len, stacks)), -1)

    def unfitted_calibration(self) -> Calibration:
        return dataclasses.replace(super().unfitted_calibration(), gray=self.channels == "gray")

    def names_for(self, layers: Sequence[str]) -> list[str]:
        names = self.feature_names(["gray"])
        if self.channels == "gray":
            return names
        return [f"{layer}_{name}" for layer in layers for name in names]

    def as_measured(self, stacks: Sequence[Stack]) -> list[Stack]:
        return [stack.split_layers() for stack in stacks]


class KernelDescriptor(Descriptor):
    """A descriptor whose work is done by a Rust kernel, a batch at a time."""

    supports_masks = True

    def kernel(self, layers: int) -> _core.Kernel:
        raise NotImplementedError

    def measure(self, image: Image) -> Floats:
        return self.measure_all([image.stack()])[0]

    def measure_all(self, stacks: Sequence[Stack]) -> Floats:
        return self.kernel(stacks[0].layers).describe(stacks, self.threads)


@dataclasses.dataclass
class _Training:
    """The batches that `calibrate` gets. Nothing is read unless it asks."""

    descriptor: Descriptor
    images: ImageSet

    def __iter__(self) -> Iterator[list[Stack]]:
        return map(self.descriptor.as_measured, self.descriptor.batches(self.images, warn=False))


def _not_fitted(reason: str) -> Exception:
    from sklearn.exceptions import NotFittedError

    return NotFittedError(f"{reason}: call fit first")


def _alone(image: Source) -> ImageSet:
    return ImageSet([image], names=["the image"] if isinstance(image, np.ndarray) else None)
