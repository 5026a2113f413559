"""Checks of a descriptor or a filter bank, for a plugin's own tests."""

from __future__ import annotations

import pickle
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from texloom import persistence
from texloom._utils.arrays import Array, Floats
from texloom.descriptors.base import Descriptor
from texloom.errors import ImageError, RangeWarning
from texloom.features import Extractor
from texloom.features.capabilities import (
    HasDistance,
    HasIndexColumns,
    HasMembers,
    HasPicture,
    MeasuresInPart,
    Mergeable,
    Slides,
)
from texloom.filters.testing import check_filter_bank
from texloom.images.raw_values import RawValues
from texloom.images.stack import Image, Stack

__all__ = ["check_descriptor", "check_filter_bank"]


def check_descriptor(descriptor: Descriptor) -> None:
    """Check that a descriptor keeps the contract that texloom relies on.

    The checks cover feature names, determinism on any number of threads, independence of the batch,
    cloning, pickling, saved state, value types, strides, masks, flat and smallest images, unchanged
    input, and each capability that the descriptor claims.

    Parameters
    ----------
    descriptor : Descriptor
        It is left as it is: the checks fit clones of it on generated images.

    Raises
    ------
    AssertionError
        Lists every check that failed.

    Examples
    --------
    >>> texloom.testing.check_descriptor(texloom.descriptor("color_stats"))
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
    def of(cls, descriptor: Descriptor) -> _Case:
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

    def prepared(self) -> tuple[Descriptor, Image]:
        """The descriptor as its hooks see it, and an image as `measure` gets it."""
        extractor = Extractor.of(self.fitted)
        stacks = extractor.as_measured([extractor.prepare(Stack.of(self.images[1]))])
        return extractor.descriptor, next(iter(stacks[0]))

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
    if case.fitted.value_range is None and not isinstance(case.fitted.calibration_, RawValues):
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
    extractor = Extractor.of(case.fitted)
    ready = extractor.descriptor
    _require(_refuses(ready, np.ma.MaskedArray(image, True)), "a wholly masked image gets a row")
    if not ready.supports_masks:
        _require(_refuses(ready, np.ma.MaskedArray(image, hidden)), "a mask is silently ignored")
        return
    # Preparation zeroes masked pixels, which would hide a descriptor that measures them.
    zeroed = extractor.prepare(Stack.of(np.ma.MaskedArray(image, hidden)))
    filled = replace(zeroed, pixels=np.where(hidden[..., :1], np.uint8(201), zeroed.pixels))
    same = np.allclose(extractor.rows([zeroed]), extractor.rows([filled]), rtol=1e-9, atol=1e-9)
    _require(same, "the values of masked pixels change the features")


def _plain_images(case: _Case) -> None:
    image, side = case.images[1], Extractor.of(case.fitted).descriptor.smallest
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


def _distance(case: _Case) -> None:
    ready, rows = case.prepared()[0], case.rows
    if not isinstance(ready, HasDistance):
        return
    matrix = np.asarray(ready.distance(rows[:2].copy(), rows.copy()))
    _require(matrix.shape == (2, len(rows)), f"2 rows and {len(rows)} give shape {matrix.shape}")
    _require(np.isfinite(matrix).all(), "one is NaN or infinite")
    is_nearest = np.allclose(matrix.diagonal(), matrix.min(axis=1))
    _require(is_nearest, "a row is nearer to another than to itself")
    alone = np.asarray(ready.distance(rows[1:2].copy(), rows[2:].copy()))
    _require(np.allclose(alone, matrix[1:, 2:]), "it depends on the tables' other rows")


def _index_columns(case: _Case) -> None:
    if isinstance(ready := case.prepared()[0], HasIndexColumns):
        columns = np.asarray(ready.index_columns)
        _require(
            columns.ndim == 1 and columns.dtype.kind in "iu", "they are not a list of integers"
        )
        _require(np.isin(columns, range(case.rows.shape[1])).all(), "one is not a feature's index")


def _panels(case: _Case) -> None:
    ready, image = case.prepared()
    for title, panel in (ready.panels(image) if isinstance(ready, HasPicture) else {}).items():
        if isinstance(panel, Mapping):
            fits = all(curve.ndim == 1 or curve.shape[1:] == (2,) for curve in panel.values())
        else:
            fits = panel.ndim in (1, 2) or panel.shape[2:] in ((3,), (4,))
        _require(fits, f"{title!r} is neither bars, a heat map, a picture nor curves")


def _sliding(case: _Case) -> None:
    ready, image = case.prepared()
    if not isinstance(ready, Slides):
        return
    side = max(ready.smallest, 12)
    rows, columns = np.array([[0, side], [3, side + 3]]), np.array([[0, side], [2, side + 5]])
    crops = [
        Image(image.pixels[y:bottom, x:right].copy()) for y, bottom in rows for x, right in columns
    ]
    expected = ready.measure_all([crop.stack() for crop in crops]).reshape(2, 2, -1)
    for features in (np.arange(expected.shape[2]), np.array([expected.shape[2] - 1])):
        slid = ready.slide(image, rows, columns, features)
        _require(slid.shape == (2, 2, len(features)), f"it gives shape {slid.shape}")
        same = np.allclose(slid, expected[..., features], rtol=1e-4, atol=1e-5)
        _require(same, "a window's features are not those of its crop")


def _in_part(case: _Case) -> None:
    ready, image = case.prepared()
    if not isinstance(ready, MeasuresInPart):
        return
    whole = ready.measure_all([image.stack()])
    rows = ready.measure_in_part([image.stack(), Image(image.pixels[:1, :1].copy()).stack()])
    _require(rows.shape == (2, whole.shape[1]), f"2 images give shape {rows.shape}")
    _require(np.allclose(rows[0], whole[0]), "an image that is large enough gets other features")


def _members(case: _Case) -> None:
    extractor = Extractor.of(case.fitted)
    if isinstance(extractor.descriptor, HasMembers):
        prepared = extractor.prepare(Stack.of(np.array(case.images[1])))
        members = map(Extractor, extractor.descriptor.members_)
        joined = np.hstack([member.rows([member.prepare(prepared)]) for member in members])
        _require(
            np.array_equal(joined[0], case.rows[1]), "its row is not its members' rows, joined"
        )


def _merging(case: _Case) -> None:
    first, second = (clone(case.fitted).validated() for _ in range(2))
    if not isinstance(first, Mergeable) or (merged := first.merged_with(second)) is None:
        return
    assert isinstance(merged, Descriptor)
    rows = merged.fit_transform(case.copies())
    column = {name: index for index, name in enumerate(merged.get_feature_names_out())}
    names = case.fitted.get_feature_names_out()
    _require(column.keys() >= set(names), "the merged setting lacks a feature")
    case.expect(rows[:, [column[name] for name in names]], "the merged setting gives other values")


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
    "distance": _distance,
    "index_columns": _index_columns,
    "panels": _panels,
    "slide": _sliding,
    "measure_in_part": _in_part,
    "members_": _members,
    "merged_with": _merging,
}
