"""The descriptor contract as a check that anyone's test suite can call."""

import pickle
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from texloom import persistence
from texloom._utils.arrays import Array, Floats
from texloom.descriptors.base import Descriptor
from texloom.errors import ImageError, RangeWarning
from texloom.images.stack import Stack


def check_descriptor(descriptor: Descriptor) -> None:
    """Raise `AssertionError`, listing every breach of the contract, unless there is none.

    The descriptor itself is left as it is: the checks fit clones of it on generated images.
    """
    if not isinstance(descriptor, Descriptor):
        raise AssertionError(f"{descriptor!r} is not an instance of texloom.Descriptor")
    breaches = []
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", RangeWarning)
        try:
            case = _Case.of(descriptor)
        except Exception as error:
            raise AssertionError(
                f"{descriptor!r} cannot clone, fit and transform: {error}"
            ) from error
        for name, check in _CHECKS.items():
            try:
                check(case)
            except Exception as error:
                breaches.append(f"{name}: {error or type(error).__name__}")
    if breaches:
        raise AssertionError("\n- ".join([f"{descriptor!r} breaks the contract:", *breaches]))


@dataclass
class _Case:
    fitted: Descriptor
    images: list[Array]
    rows: Floats

    @classmethod
    def of(cls, descriptor: Descriptor) -> "_Case":
        ready = descriptor.validated()
        side, bands = max(32, 2 * ready.smallest), max([2, *(ready.bands or ())]) + 1
        rng = np.random.default_rng(0)
        images = []
        for contrast in (20, 50, 90):
            noise = rng.normal(size=(side + 6, side + 4, bands))
            smooth = (noise[1:, 1:] + noise[:-1, 1:] + noise[1:, :-1]) / 2
            images.append((128 + contrast * smooth).clip(0, 255).astype(np.uint8))
        copies = [image.copy() for image in images]
        fitted = clone(descriptor).fit(copies)
        return cls(fitted, images, fitted.transform(copies))

    def copies(self) -> list[Array]:
        return [image.copy() for image in self.images]

    def expect(self, rows: Array, complaint: str) -> None:
        _require(np.array_equal(rows, self.rows), complaint)


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def _table(case: _Case) -> None:
    rows = case.rows
    _require(rows.ndim == 2 and len(rows) == len(case.images), "there is not one row an image")
    _require(rows.dtype == np.float64 and np.isfinite(rows).all(), "rows are not finite float64")


def _names(case: _Case) -> None:
    names, count = case.fitted.get_feature_names_out(), case.rows.shape[1]
    _require(len(names) == count, f"{len(names)} names for {count} features")
    _require(all(isinstance(name, str) and name for name in names), "a name is not text")
    _require(len(set(names)) == len(names), "a name is repeated")


def _determinism(case: _Case) -> None:
    case.expect(case.fitted.transform(case.copies()), "a second transform gives other features")
    for n_jobs in (1, 3):
        again = clone(case.fitted).set_params(n_jobs=n_jobs).fit_transform(case.copies())
        case.expect(again, f"a clone, fitted again with n_jobs={n_jobs}, gives other features")


def _batches(case: _Case) -> None:
    alone = np.stack([case.fitted.describe(image) for image in case.copies()])
    case.expect(alone, "a row depends on the other images of its batch")
    case.expect(case.fitted.transform(np.stack(case.images)), "a 4-D stack gives other features")


def _pickling(case: _Case) -> None:
    copy = pickle.loads(pickle.dumps(case.fitted))
    case.expect(copy.transform(case.copies()), "an unpickled copy gives other features")


def _saved_state(case: _Case) -> None:
    saved = persistence.from_bytes(persistence.to_bytes(case.fitted.get_state()), "the state")
    copy = clone(case.fitted).set_state(saved)
    case.expect(copy.transform(case.copies()), "a restored copy gives other features")


def _types(case: _Case) -> None:
    forms: dict[str, Callable[[Array], Array]] = {"int64": lambda image: image.astype(np.int64)}
    if case.fitted.value_range is None:
        forms["16-bit × 257"] = lambda image: (image * np.uint16(257)).astype(">u2")
        forms["float32 / 255"] = lambda image: image / np.float32(255)
    for name, convert in forms.items():
        rows = clone(case.fitted).fit_transform([convert(image) for image in case.images])
        case.expect(rows, f"the same pictures as {name} give other features")


def _strides(case: _Case) -> None:
    first, second, third = case.copies()
    third.flags.writeable = False
    views = [np.asfortranarray(first), second[::-1, ::-1].copy()[::-1, ::-1], third]
    case.expect(case.fitted.transform(views), "the order of pixels in memory changes the features")


def _unchanged_input(case: _Case) -> None:
    images = case.copies()
    clone(case.fitted).fit(images).transform(images)
    _require(all(map(np.array_equal, images, case.images)), "the caller's arrays were changed")


def _masks(case: _Case) -> None:
    image = case.images[1]
    hidden = np.zeros(image.shape, bool)
    hidden[:4, :5] = hidden[-2, -2] = True
    ready = case.fitted.ready()
    _require(_refuses(ready, np.ma.MaskedArray(image, True)), "a wholly masked image gets a row")
    if not ready.supports_masks:
        _require(_refuses(ready, np.ma.MaskedArray(image, hidden)), "a mask is silently ignored")
        return
    # Preparation zeroes masked pixels, which would hide a descriptor that measures them.
    zeroed = ready.prepare(Stack.of(np.ma.MaskedArray(image, hidden)))
    filled = replace(zeroed, pixels=np.where(hidden[..., :1], np.uint8(201), zeroed.pixels))
    same = np.allclose(ready.rows([zeroed]), ready.rows([filled]), rtol=1e-9, atol=1e-9)
    _require(same, "the values of masked pixels change the features")


def _plain_images(case: _Case) -> None:
    image, side = case.images[1], case.fitted.ready().smallest
    cases = {"a flat image": np.full_like(image, 77), "a black image": np.zeros_like(image)}
    if image.shape[2] == 3:
        cases["a grey image among colour ones"] = image[..., 0]
    for name, plain in cases.items():
        _require(not _refuses(case.fitted, plain), f"{name} gets no features")
    # Many, since a descriptor that learns a codebook cannot be fitted on one small image.
    least = [image[y : y + side, x : x + side] for y in range(16) for x in range(16)]
    rows = clone(case.fitted).fit(least).transform(least[:1])
    _require(np.isfinite(rows).all(), "an image of the smallest size gets no features")


def _sizes(case: _Case) -> None:
    try:
        row = case.fitted.describe(case.images[0][3:, 5:].copy())
    except ImageError:
        return
    _require(len(row) == case.rows.shape[1], "another size of image gets a row of another length")


def _refuses(descriptor: Descriptor, image: Array) -> bool:
    try:
        descriptor.describe(image)
    except ImageError:
        return True
    return False


_CHECKS = {
    "table": _table,
    "names": _names,
    "determinism": _determinism,
    "batches": _batches,
    "pickling": _pickling,
    "saved state": _saved_state,
    "types": _types,
    "strides": _strides,
    "unchanged input": _unchanged_input,
    "masks": _masks,
    "plain images": _plain_images,
    "sizes": _sizes,
}
