"""A descriptor's features in each of a grid of windows: by sliding if it can, else by cropping."""

from __future__ import annotations

import fnmatch
import itertools
import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from texloom._utils.arrays import Array, Integers, in_blocks
from texloom.errors import ImageError, RangeWarning, TexloomError, unknown_name
from texloom.features.capabilities import HasMembers, Slides
from texloom.features.extractor import Extractor
from texloom.features.raster_fit import blank, naming
from texloom.images.boxes import Box
from texloom.images.calibration import CLIPPED, FLATTENED
from texloom.images.raster import Raster
from texloom.images.stack import Stack
from texloom.parallel.events import Relay

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor

Features = str | int | Sequence[str | int] | None
"""Names, starts of names, patterns with ``*``, or indices counted from 0. `None` is all."""

_MOST_READ_VALUES = 1 << 23
_BATCH_VALUES = 1 << 18


class SlidingWindow:
    """Measures windows of one raster. Several threads may share it; each call keeps to one."""

    def __init__(self, ready: Descriptor, raster: Raster, features: Features = None) -> None:
        self.extractor, self.raster = Extractor(ready).on_one_thread(), raster
        self.descriptor, every = self.extractor.descriptor, self.extractor.names
        self.features = choose_features(every, features)
        self.names: list[str] = [every[index] for index in self.features]
        self._seen = Counter[str]()
        self._note = Relay(self._seen.update)

    def require_window(self, height: int, width: int) -> None:
        """Refuse at once a size that would give nothing but nodata."""
        rows, columns = map(min, (height, width), self.raster.shape)
        try:
            self.extractor.prepare(Stack.of(blank(self.raster, rows, columns)))
        except ImageError as error:
            whose = "the window" if (rows, columns) == (height, width) else self.raster.name
            raise TexloomError(f"{whose} does not suit the descriptor: {error.reason}") from None

    def __call__(self, rows: Integers, columns: Integers) -> Array:
        """Rows × columns × features, for windows whose starts and stops never fall."""
        tile = Box.spanning(rows[0, 0], rows[-1, 1], columns[0, 0], columns[-1, 1])
        if not math.prod(tile.shape):
            return _nothing(rows, columns, self.features)
        if math.prod(tile.shape) * self.raster.bands > _MOST_READ_VALUES:
            # Halving helps only while the windows lie further apart than they are wide.
            spread = [spans[-1, 0] - spans[0, 1] for spans in (rows, columns)]
            if spread[0] >= max(0, spread[1]):
                return np.vstack([self(half, columns) for half in np.array_split(rows, 2)])
            if spread[1] >= 0:
                return np.hstack([self(rows, half) for half in np.array_split(columns, 2)])
        raw = Stack.of(self.raster.read(tile))
        with naming(self.raster):
            prepared = self.descriptor.calibration_.prepare(raw)
            self._note(
                ["read", *[CLIPPED] * len(prepared.clipped), *[FLATTENED] * len(prepared.flattened)]
            )
            if prepared.valid is not None and not self.descriptor.supports_masks:
                self._note(["masked"])
            local = rows - tile.y, columns - tile.x
            return _measure(self.extractor, prepared, *local, self.features)

    def warn(self) -> None:
        """Say, once, what was amiss in the pixels that were read."""
        name, kind = self.raster.name, type(self.descriptor).__name__
        for fault in (CLIPPED, FLATTENED):
            if 2 * self._seen[fault] > self._seen["read"]:
                warnings.warn(f"{name}: {fault}", RangeWarning, stacklevel=3)
        if self._seen["masked"]:
            message = f"{name}: {kind} cannot leave pixels out, so it skips windows with nodata"
            warnings.warn(message, stacklevel=3)


def choose_features(names: list[str], features: Features) -> Integers:
    if features is None:
        return np.arange(len(names))
    chosen: list[int] = []
    for wanted in [features] if isinstance(features, str | int | np.integer) else features:
        if not isinstance(wanted, str):
            if wanted not in range(len(names)):
                raise TexloomError(f"there is no feature {wanted}: they are 0 to {len(names) - 1}")
            chosen.append(wanted)
            continue
        for pattern in (wanted, f"{wanted}_*", f"*_{wanted}", f"*_{wanted}_*"):
            if found := [k for k, name in enumerate(names) if fnmatch.fnmatchcase(name, pattern)]:
                break
        else:
            raise TexloomError(unknown_name("feature", wanted, names[:1000]))
        chosen += found
    if not chosen:
        raise TexloomError("choose at least one feature")
    return np.array(list(dict.fromkeys(chosen)), np.intp)


def _nothing(rows: Integers, columns: Integers, features: Integers) -> Array:
    return np.full((len(rows), len(columns), len(features)), np.nan, np.float32)


def _measure(
    extractor: Extractor[Descriptor],
    prepared: Stack,
    rows: Integers,
    columns: Integers,
    features: Integers,
) -> Array:
    if prepared.valid is not None and not prepared.valid.any():
        return _nothing(rows, columns, features)
    ready = extractor.descriptor
    if isinstance(ready, HasMembers):
        members = list(map(Extractor, ready.members_))
        sizes = [one.width(prepared.layers) for one in members]

        def part(position: int, own: Integers) -> Array:
            seen = members[position].calibration.prepare(prepared)
            return _measure(members[position], seen, rows, columns, own)

    elif isinstance(ready, Slides):
        images, slide = list(extractor.as_measured([prepared])[0]), ready.slide
        sizes = [extractor.width(prepared.layers) // len(images)] * len(images)

        def part(position: int, own: Integers) -> Array:
            return slide(images[position], rows, columns, own)

    else:
        values = _nothing(rows, columns, features)
        crops = _crops(prepared, rows, columns, ready.supports_masks)
        for batch in extractor.measure(crops, are_crops=True):
            if (finite := np.isfinite(batch.rows).all(axis=1)).any():
                cells = np.divmod(np.compress(finite, batch.indices), len(columns))
                values[cells] = batch.rows[finite][:, features]
        return values

    starts = np.cumsum([0, *sizes])
    owners = np.searchsorted(starts, features, side="right") - 1
    if (owners == owners[0]).all():
        values = part(owners[0], features - starts[owners[0]])
    else:
        values, empty = _nothing(rows, columns, features), np.zeros((len(rows), len(columns)), bool)
        for owner in np.unique(owners):
            values[..., owners == owner] = own = part(
                owner, features[owners == owner] - starts[owner]
            )
            empty |= np.isnan(own[..., 0])
        values[empty] = np.nan
    values[np.diff(rows)[:, 0] < ready.smallest] = np.nan
    values[:, np.diff(columns)[:, 0] < ready.smallest] = np.nan
    return values


def _crops(image: Stack, rows: Integers, columns: Integers, takes_masks: bool) -> Iterator[Stack]:
    """Windows of one size together, each with its index in the flattened grid."""
    heights, widths = np.diff(rows)[:, 0], np.diff(columns)[:, 0]
    for shape in itertools.product(
        *(np.unique(own[own > 0]).tolist() for own in (heights, widths))
    ):
        crops = np.moveaxis(sliding_window_view(image.pixels[0], shape, axis=(0, 1)), 2, -1)
        masks = None if image.valid is None else sliding_window_view(image.valid[0], shape)
        cells = np.flatnonzero((heights == shape[0])[:, None] & (widths == shape[1]))
        for some in in_blocks(cells, max(1, min(1024, _BATCH_VALUES // crops[0, 0].size))):
            tops, lefts = rows[some // len(columns), 0], columns[some % len(columns), 0]
            valid = None if masks is None else np.ascontiguousarray(masks[tops, lefts])
            if valid is not None:
                usable = (np.any if takes_masks else np.all)(valid, axis=(1, 2))
                some, tops, lefts, valid = (own[usable] for own in (some, tops, lefts, valid))
            if len(some):
                pixels = np.ascontiguousarray(crops[tops, lefts])
                pixels.flags.writeable = False
                yield Stack(pixels, valid if takes_masks else None, some.tolist())
