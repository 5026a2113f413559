"""Images too many to decode twice: calibrated on a sample, then described in one pass."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from texloom._utils.arrays import Array
from texloom.errors import ImageError, TexloomError
from texloom.features.extractor import Extractor
from texloom.images.calibration import AllMasked, Calibration, Mismatch
from texloom.images.image_set import ImageSet
from texloom.images.stack import Stack
from texloom.images.volume import Volume

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor

T = TypeVar("T")

PILOT = 16
"""Images. Enough where all there is to learn is their bands and depth."""

SAMPLE = (64, 2000)
"""The least and most images from which anything more is learned. In between, `SAMPLE_BYTES`."""

SAMPLE_BYTES = 250_000_000


class _Recalibrated(Exception):
    """The rows so far were made under a calibration that a later image has changed."""


class Collection(ImageSet):
    """An `ImageSet` that can calibrate a descriptor without going through all of itself."""

    _fitted: "Descriptor | None" = None
    """While `with_fitted` runs, the descriptor that a later image may yet change."""

    def with_fitted(
        self, descriptor: "Descriptor", consume: "Callable[[Extractor[Descriptor]], T]"
    ) -> T:
        """Return `consume` of an extractor, fitted on a sample unless the descriptor is fitted.

        If `consume` meets an image of a kind that the sample lacked and `fit` would have taken in,
        such as colour after grey, it is left by an exception and called again with a new fit.
        Whatever it wrote until then must be discarded.
        """
        if hasattr(descriptor, "calibration_"):
            self.forget()
            return consume(Extractor.of(descriptor))
        self._unfitted = descriptor.validated()
        self._late: list[int] = []
        self._refused: set[str] = set()
        fitted, _ = self._fit()
        self.forget()
        try:
            while True:
                self._fitted = fitted
                try:
                    return consume(Extractor.of(fitted))
                except _Recalibrated:
                    fitted = self._fitted
        finally:
            self._fitted = None

    def screen(self) -> Callable[[Stack], object] | None:
        if self._fitted is None:
            return None
        return functools.partial(_require_grid, self._fitted.calibration_, tuple(self._late))

    def reject(self, indices: Iterable[int], error: ImageError) -> None:
        indices = list(indices)
        provisional = self._fitted is not None and isinstance(error, Mismatch)
        if provisional and error.reason not in self._refused and indices[0] not in self._late:
            self._late.append(indices[0])
            fitted, odd = self._fit()
            if indices[0] not in odd:
                self._fitted = fitted
                raise _Recalibrated
            self._late.pop()
            self._refused.add(error.reason)
        super().reject(indices, error)

    def _fit(self) -> tuple["Descriptor", set[int]]:
        """A fitted descriptor, and the images of its sample that did not go with the rest."""
        sizes: list[int] = []
        ready = self._unfitted.validated()
        if len(self) > PILOT and ready.needs_fit:
            # Only for the sizes: a pilot may be too few for what the descriptor learns.
            calibration = ready.input_calibration()
            self._on_sample(PILOT, sizes, lambda pilot: calibration.fit(pilot, ready.threads))
        else:
            fitted, odd = self._on_sample(PILOT, sizes, ready.fit)
            learned_range = fitted.calibration_.value_range != self._unfitted.value_range
            if len(self) <= PILOT or not (odd or learned_range):
                return fitted, odd
        count = int(np.clip(SAMPLE_BYTES // np.mean(sizes), *SAMPLE))
        return self._on_sample(count, [], self._unfitted.validated().fit)

    def _on_sample(
        self, count: int, sizes: list[int], fit: Callable[[ImageSet], T]
    ) -> tuple[T, set[int]]:
        def load(index: int) -> Array | Volume:
            source = self.load_source(index)
            sizes.append(source.nbytes)
            return source

        # At random, since a stride could fall in step with names such as _red, _green, _blue.
        order = np.random.default_rng(0).permutation(len(self))
        while True:
            self.require_some()
            usable = order[~np.isin(order, list(self.skipped))]
            indices = sorted({*usable[:count].tolist(), *self._late})
            sample = _Sample([functools.partial(load, index) for index in indices], indices, self)
            try:
                return fit(sample), sample.odd
            except AllMasked:
                self.reject(indices, ImageError("nothing to measure: every pixel is masked"))
            except TexloomError:
                if not self.skipped.keys() >= set(indices) or self._late:
                    raise


def _require_grid(calibration: Calibration, exempt: Sequence[int], stack: Stack) -> None:
    if stack.indices[0] not in exempt:
        calibration.require_grid(stack)


class _Sample(ImageSet):
    """Some of a collection. An image that is only the odd one out here is judged again later."""

    def __init__(
        self, loaders: list[Callable[[], Array | Volume]], indices: Sequence[int], whole: Collection
    ) -> None:
        super().__init__(loaders, on_error=lambda _: None, memory=0)
        self.odd: set[int] = set()
        self._indices, self._whole = indices, whole

    def name(self, index: int) -> str:
        return self._whole.name(self._indices[index])

    def reject(self, indices: Iterable[int], error: ImageError) -> None:
        indices = list(indices)
        super().reject(indices, error)
        positions = [self._indices[index] for index in indices]
        if isinstance(error, Mismatch):
            self.odd.update(positions)
        else:
            self._whole.reject(positions, error)
