"""In place of a calibration, for descriptors that measure values in the data's own units."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom.errors import ImageError
from texloom.images.calibration import Calibration
from texloom.images.image_set import ImageSet
from texloom.images.stack import Stack, VolumeStack
from texloom.images.volume import COLOR, Interpolation, Slices, Volume, bounding_box, with_nan

_LUMA = np.array([299, 587, 114])


class _Kind(NamedTuple):
    """What the images of one table must share."""

    dimensions: int
    channels: tuple[str, ...]
    unit: str | None
    names: tuple[str, ...] | None
    """Of all the channels, if they have names and `bands` chooses among them."""


@dataclass(frozen=True)
class RawValues(Calibration):
    """Chooses layers and resamples regions, and leaves the values as they are.

    A prepared stack has the data's own type, may hold NaN, and for a volume has an axis of slices
    before its rows. Colour becomes its luma unless `each`, and other bands stay apart unless
    `gray`, which takes their mean.
    """

    each: bool = False
    spacing: Sequence[float] | None = None
    """To resample to: one for every axis, two within the slices, or three."""
    interpolation: Interpolation = "linear"
    dimensions: int | None = None
    """Of the training images: 3 if they have several slices."""
    layers: Sequence[str] | None = None
    unit: str | None = None
    """Of `spacing`: that of the training images, if they are resampled and state one."""

    def pack(self) -> dict[str, Any]:
        return {
            "dimensions": self.dimensions,
            "layers": self.layers,
            "unit": self.unit,
            "names": self.names,
        }

    def restored(self, stored: Mapping[str, Any]) -> Self:
        dimensions, layers, unit = stored["dimensions"], stored["layers"], stored.get("unit")
        return replace(
            self, dimensions=dimensions, layers=layers, unit=unit, names=stored.get("names")
        )

    def fit(self, images: ImageSet, threads: int) -> Self:
        """Learn the commonest kind of image. A volume is slow to read, so the first decides."""
        kinds = Counter[_Kind]()
        for kind, count in images.map(lambda stack: (self._kind(stack), len(stack))):
            if kind.dimensions == 3:
                kinds = Counter([kind])
                break
            kinds[kind] += count
        images.require_some()
        dimensions, layers, unit, names = kinds.most_common(1)[0][0]
        named = list(names) if names else None
        return replace(self, dimensions=dimensions, layers=list(layers), unit=unit, names=named)

    def layer_names(self) -> list[str] | None:
        if self.layers is None:
            return None if self.each else ["gray"]
        return list(self.layers)

    def require_grid(self, stack: Stack) -> None:
        """Values of any depth compare."""

    def prepare(self, stack: Stack, threads: int = 1) -> Stack:
        """Whole images, with their layers chosen."""
        stack = self.screened(stack)
        self._require_kind(self._kind(stack))
        names = stack.channel_names()
        if isinstance(stack, VolumeStack):
            volume = stack.volume
            layers = self._layers(volume.array.reshape(*volume.shape, -1), names)
            return VolumeStack(replace(volume, array=layers, channels=None), stack.indices)
        layers = self._layers(with_nan(pixels := stack.measurements()), names)
        valid = stack.valid
        if np.ma.is_masked(pixels):
            known = np.asarray(np.isfinite(layers).any(axis=-1))
            valid = known if valid is None else known & valid
        return Stack(layers, valid, stack.indices)

    def region(self, prepared: Stack) -> Stack:
        """What is measured of whole images: the box of the mask, resampled."""
        self._require_every_layer(prepared)
        if self.spacing is None and not isinstance(prepared, VolumeStack):
            return prepared
        volume = prepared.as_volume(0)
        if volume.mask is None:
            whole = tuple(slice(0, side) for side in volume.shape)
            return self.crop(volume, whole, np.ones(volume.shape, bool), prepared.indices[0])
        if (box := bounding_box(volume.mask)) is None:
            raise ImageError("its mask is empty")
        return self.crop(volume, box, volume.mask[box] != 0, prepared.indices[0])

    def crop(self, volume: Volume, box: Slices, inside: Mask, index: int) -> Stack:
        """One region of a prepared volume."""
        if self.spacing is None:
            values = volume.array[box]
        else:
            from texloom.images.volume_resampling import resampled

            steps = self._steps(volume, self.spacing)
            values, inside = resampled(volume.array, box, inside, steps, self.interpolation)
        if volume.shape[0] == 1:
            return Stack(values, inside, (index,))
        return Stack(values[None], inside[None], (index,))

    def _require_every_layer(self, prepared: Stack) -> None:
        is_volume = isinstance(prepared, VolumeStack)
        images = prepared.as_volume(0).array[None] if is_volume else prepared.pixels[:, None]
        # The first voxel nearly always settles it.
        if prepared.layers == 1 or not np.isnan(images[:, 0, 0, 0]).any():
            return
        for is_empty in np.asarray(np.isnan(images).all(axis=(1, 2, 3))):
            if is_empty.any() and not is_empty.all():
                name = (self.layers or prepared.channel_names())[is_empty.argmax()]
                raise ImageError(f"its channel {name} has no data; choose the others with `bands`")

    def _steps(self, volume: Volume, spacing: Sequence[float]) -> list[float]:
        if volume.spacing is None:
            raise ImageError(
                "its own spacing is not known (only extract reads a picture's), so it cannot be "
                "resampled; give it as a volume that has one, such as a NIfTI or a texloom.Volume"
            )
        wanted = [*spacing] * 3 if len(spacing) == 1 else [*volume.spacing, *spacing][-3:]
        if len(spacing) == 2 or volume.shape[0] == 1:
            wanted[0] = volume.spacing[0]
        return [new / old for new, old in zip(wanted, volume.spacing, strict=True)]

    def _positions(self, names: Sequence[str]) -> Sequence[int]:
        """Where the chosen bands are among these channels. Named ones are found by name."""
        if self.bands is None:
            return range(len(names))
        if self.names and _are_given(names) and list(names) != list(self.names):
            wanted = [self.names[band] for band in self.bands]
            if not set(wanted) <= set(names):
                raise ImageError(
                    f"its channels are {', '.join(names)}, and `bands` chooses the others' "
                    f"{', '.join(wanted)}"
                )
            return [names.index(name) for name in wanted]
        if max(self.bands) >= len(names):
            raise ImageError(
                f"it has no band {max(self.bands)}: its {len(names)} are counted from 0"
            )
        return self.bands

    def _kind(self, stack: Stack) -> _Kind:
        names = stack.channel_names()
        chosen = tuple(names[band] for band in self._positions(names))
        is_one = self.gray or (not self.each and (len(chosen) == 1 or chosen == COLOR))
        volume = stack.volume if isinstance(stack, VolumeStack) else None
        dimensions = 3 if volume and volume.shape[0] > 1 else 2
        unit = volume.unit if volume and self.spacing else None
        given = tuple(names) if self.bands is not None and _are_given(names) else None
        return _Kind(dimensions, ("gray",) if is_one else chosen, unit, given)

    def _require_kind(self, kind: _Kind) -> None:
        if self.dimensions not in (None, kind.dimensions):
            raise ImageError(f"it is {kind.dimensions}-D, and the others are {self.dimensions}-D")
        if self.unit and kind.unit not in (None, self.unit):
            raise ImageError(
                f"its pixels are sized in {kind.unit}, and spacing is in the others' {self.unit}"
            )
        expected = self.layer_names()
        if expected is None or list(kind.channels) == expected:
            return
        if self.layers is None:
            raise ImageError(
                f"its {len(kind.channels)} channels are measured apart, so fit the descriptor "
                "first; if it is a stack of slices, give it as a texloom.Volume"
            )
        raise ImageError(
            f"its channels are {', '.join(kind.channels)}, and the others' {', '.join(expected)}"
        )

    def _layers(self, values: Array, names: Sequence[str]) -> Array:
        if self.bands is not None:
            bands = list(self._positions(names))
            values, names = values[..., bands], [names[band] for band in bands]
        if tuple(names) == COLOR and not self.each:
            # Whole weights, so that a grey picture saved as colour keeps its values exactly.
            return np.asarray(values.astype(np.float64) @ _LUMA / 1000)[..., None]
        if self.gray and len(names) > 1:
            return np.asarray(values.mean(axis=-1, dtype=np.float64, keepdims=True))
        return values


def _are_given(names: Sequence[str]) -> bool:
    """Whether channels have names of their own, and not those that stand in for none."""
    return tuple(names) not in (("gray",), COLOR, tuple(f"band{k}" for k in range(len(names))))
