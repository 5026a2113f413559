"""A descriptor's features in each of a grid of windows: by sliding if it can, else by cropping."""

import copy
import fnmatch
import itertools
import math
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from texloom._utils.arrays import Array, Integers, Mask
from texloom.descriptors.base import Descriptor
from texloom.descriptors.capabilities import HasMembers, Slides
from texloom.errors import ImageError, RangeWarning, TexloomError, unknown_name
from texloom.features.raster_fit import blank, naming
from texloom.images.boxes import Tile
from texloom.images.raster import Raster
from texloom.images.stack import Stack
from texloom.parallel.events import Relay
from texloom.parallel.ordered import stop_if_abandoned

Features = str | int | Sequence[str | int] | None
"""Names, starts of names, patterns with ``*``, or places counted from 0. `None` is all."""

_MOST_READ_VALUES = 1 << 23
_BATCH_VALUES = 1 << 18


class Measurer:
    """Measures windows of one raster. Several threads may share it; each call keeps to one."""

    def __init__(self, ready: Descriptor, raster: Raster, features: Features = None) -> None:
        self.descriptor, self.raster = _on_one_thread(ready), raster
        every = ready.get_feature_names_out().tolist()
        self.features = _choose(every, features)
        self.names: list[str] = [every[place] for place in self.features]
        self._seen = Counter[str]()
        self._note = Relay(self._seen.update)

    def require_window(self, height: int, width: int) -> None:
        """Refuse at once a size that would give nothing but nodata."""
        rows, columns = map(min, (height, width), self.raster.shape)
        try:
            self.descriptor.prepare(Stack.of(blank(self.raster, rows, columns)))
        except ImageError as error:
            whose = "the window" if (rows, columns) == (height, width) else self.raster.name
            raise TexloomError(f"{whose} does not suit the descriptor: {error.reason}") from None

    def __call__(self, rows: Integers, columns: Integers) -> Array:
        """Rows × columns × features, for windows whose starts and stops never fall."""
        tile = Tile(*(range(spans[0, 0], spans[-1, 1]) for spans in (rows, columns)))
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
            self._note(["read", *["clipped"] * len(prepared.clipped)])
            if prepared.valid is not None and not self.descriptor.supports_masks:
                self._note(["masked"])
            local = rows - tile.rows.start, columns - tile.columns.start
            return _measure(self.descriptor, raw, prepared, *local, self.features)

    def warn(self) -> None:
        """Say, once, what was amiss in the pixels that were read."""
        name, kind = self.raster.name, type(self.descriptor).__name__
        if 2 * self._seen["clipped"] > self._seen["read"]:
            message = f"{name}: most of its values lie outside the value range, and were clipped"
            warnings.warn(message, RangeWarning, stacklevel=3)
        if self._seen["masked"]:
            message = f"{name}: {kind} cannot leave pixels out, so it skips windows with nodata"
            warnings.warn(message, stacklevel=3)


def _on_one_thread(ready: Descriptor) -> Descriptor:
    alone = copy.copy(ready)
    alone.n_jobs = 1
    if isinstance(alone, HasMembers):
        alone.members_ = [_on_one_thread(member) for member in alone.members_]
    return alone


def _choose(names: list[str], features: Features) -> Integers:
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
    ready: Descriptor,
    raw: Stack,
    prepared: Stack,
    rows: Integers,
    columns: Integers,
    features: Integers,
) -> Array:
    if prepared.valid is not None and not prepared.valid.any():
        return _nothing(rows, columns, features)
    layers = ready.calibration_.layer_names() or [f"band{k}" for k in range(prepared.layers)]
    if isinstance(ready, HasMembers):
        members: list[Descriptor] = ready.members_
        sizes = [len(m.names_for(m.calibration_.layer_names() or layers)) for m in members]

        def part(place: int, own: Integers) -> Array:
            seen = members[place].calibration_.prepare(prepared)
            return _measure(members[place], prepared, seen, rows, columns, own)

    elif isinstance(ready, Slides):
        images, slide = list(ready.as_measured([prepared])[0]), ready.slide
        sizes = [len(ready.names_for(layers)) // len(images)] * len(images)

        def part(place: int, own: Integers) -> Array:
            return slide(images[place], rows, columns, own)

    else:
        return _cropped(ready, np.asarray(raw.pixels[0]), prepared.valid, rows, columns, features)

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


def _cropped(
    ready: Descriptor,
    pixels: Array,
    valid: Mask | None,
    rows: Integers,
    columns: Integers,
    features: Integers,
) -> Array:
    """Windows of one size go through the descriptor together, as a stack of small images."""
    values = _nothing(rows, columns, features)
    heights, widths = np.diff(rows)[:, 0], np.diff(columns)[:, 0]
    for shape in itertools.product(np.unique(heights).tolist(), np.unique(widths).tolist()):
        if min(shape) < ready.smallest:
            continue
        crops = np.moveaxis(sliding_window_view(pixels, shape, axis=(0, 1)), 2, -1)
        masks = None if valid is None else sliding_window_view(valid[0], shape)
        cells = np.argwhere((heights == shape[0])[:, None] & (widths == shape[1]))
        count = max(1, min(1024, _BATCH_VALUES // crops[0, 0].size))
        for start in range(0, len(cells), count):
            stop_if_abandoned()
            down, across = cells[start : start + count].T
            kept = None if masks is None else masks[rows[down, 0], columns[across, 0]]
            if kept is not None:
                usable = (np.any if ready.supports_masks else np.all)(kept, axis=(1, 2))
                down, across, kept = down[usable], across[usable], kept[usable]
            if not len(down):
                continue
            batch = Stack(crops[rows[down, 0], columns[across, 0]], kept, range(len(down)))
            try:
                batch = ready.prepare(batch)
            except ImageError:
                # The tile's values were accepted, so it is this cropped size that is not.
                break
            found = ready.rows([batch])
            if (finite := np.isfinite(found).all(axis=1)).any():
                values[down[finite], across[finite]] = found[finite][:, features]
    return values
