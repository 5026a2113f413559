"""The one place that decides which bands of a raw image are used, and what is left out."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom._utils.limits import MAX_BANDS, MAX_BANDS_READ
from texloom.errors import ImageError, TexloomError
from texloom.images import fills, values
from texloom.images.file_info import PLAIN, FileInfo, info_of, scaled, tagged, without_alpha
from texloom.images.stack import Stack, VolumeStack
from texloom.images.volume import COLOR, with_nan

ColorSpace = Literal["rgb", "hsv", "lab", "opponent", "none"]


class Mismatch(ImageError):
    """An image's bands or depth do not go with those of the images that were calibrated on."""


class AllMasked(TexloomError):
    """The training images have no pixel to learn from."""


class Chosen(NamedTuple):
    """The bands in use of a raw stack."""

    pixels: Array
    """In physical units, if the file gives a scale."""
    missing: Mask | None
    """For each value; `None` if none is."""
    band_count: int
    """Of the image's bands, less any transparency."""
    stored: Array
    """`pixels`, before any scale."""
    fills: dict[float, Mask]
    """Where each undeclared fill is."""

    @property
    def valid(self) -> Mask | None:
        """The pixels at which every band holds a value."""
        if self.missing is None:
            return None
        return np.logical_not(values.in_any_band(self.missing), order="C")


@dataclass(frozen=True)
class Bands:
    """The first half of a `Calibration`. Where a field is `None`, each file is judged by itself."""

    bands: Sequence[int] | None = None
    color_space: ColorSpace = "rgb"
    value_range: Any = None
    """A pair, or a pair for each band in use; `None` for 8-bit pictures, however stored."""
    nodata: float | Literal["auto", "none"] = "auto"
    band_count: int | None = None
    """Of the training images, before `bands` chooses among them."""
    fills: Sequence[float] | None = None
    """The undeclared fill values that are left out."""
    has_alpha: bool | None = None
    """Whether a band that is tagged as alpha is transparency, and not data."""
    is_color: bool | None = None
    """Whether three bands in use are red, green and blue."""
    names: Sequence[str] | None = None
    """Of all the channels."""
    empty: Sequence[int] = ()
    """The bands that held no value, and are not used."""
    applies_scale: bool = True

    def choose(self, stack: Stack, most: int = MAX_BANDS) -> Chosen:
        """The bands in use, in the training images' order, and the values that are left out."""
        pixels, info = self._without_transparency(stack.pixels)
        count, order = pixels.shape[3], self._order(info, pixels.shape[3])
        pixels = pixels if order is None else pixels[..., order]
        if pixels.shape[3] > most:
            raise ImageError(
                f"it has {count} bands, and the limit is {most}: choose some with `bands`. "
                "In an array, bands go last: height × width × bands"
            )
        is_whole = type(pixels) is np.ndarray and stack.valid is None and not info.scaling
        if is_whole and pixels.dtype.kind in "bu" and isinstance(self.nodata, str):
            return Chosen(pixels, None, count, pixels, {})
        stored = np.asarray(pixels)
        masks = fills.found(stored, self._fills())
        missing = [*masks.values(), *([] if stack.valid is None else [~stack.valid[..., None]])]
        if np.ma.is_masked(pixels):
            declared = np.ma.getmaskarray(pixels)
            masks = {v: mask for v, mask in masks.items() if (mask & ~declared).any()}
            missing.append(declared)
        if stored.dtype.kind == "f":
            missing.append(~np.isfinite(stored))
        if not isinstance(self.nodata, str):
            missing.append(fills.stated(stored, self.nodata, self.sees_color(info, count)))
        missing = [np.broadcast_to(part, stored.shape) for part in missing if part.any()]
        physical = stored
        if info.scaling and self.applies_scale:
            physical = scaled(stored, [info.scaling[band] for band in order or range(count)])
        left_out = functools.reduce(np.logical_or, missing) if missing else None
        return Chosen(physical, left_out, count, stored, masks)

    def screened(self, stack: Stack) -> Stack:
        """Every band of a raw stack in physical units, with transparency and fills masked."""
        if isinstance(stack, VolumeStack):
            return self._screened_volume(stack)
        info, is_stated = info_of(stack.pixels), not isinstance(self.nodata, str)
        if (
            info is PLAIN
            and not is_stated
            and not fills.found(np.asarray(stack.pixels), self._fills())
        ):
            return stack
        every = Bands(
            nodata=self.nodata,
            fills=self.fills,
            has_alpha=self.has_alpha,
            applies_scale=self.applies_scale,
        )
        most = MAX_BANDS if self.bands is None else MAX_BANDS_READ
        chosen = every.choose(stack, most)
        if chosen.fills and self.fills is None:
            every = replace(every, fills=list(fills.in_image(stack.pixels[0])))
            chosen = every.choose(stack, most)
        fills.warn(chosen.fills)
        pixels = chosen.pixels
        pixels = pixels if chosen.missing is None else np.ma.MaskedArray(pixels, chosen.missing)
        names = info.names and info.names[: chosen.band_count]
        return replace(stack, pixels=tagged(pixels, FileInfo(names, info.color)))

    def require_every_band(self, stack: Stack) -> None:
        """Name a band of a whole image that holds no value, where others do."""
        if (missing := self.choose(stack).missing) is None:
            return
        if (empty := np.asarray(missing.all(axis=(0, 1, 2)))).any() and not empty.all():
            band = (self.used or range(len(empty)))[int(empty.argmax())]
            raise ImageError(f"its band {band} holds no value; choose the others with `bands`")

    def check_bands(self, count: int) -> None:
        expected = self.band_count
        is_gray_and_color = {expected, count} == {1, 3} and self.is_color is not False
        if expected not in (None, count) and not is_gray_and_color:
            raise Mismatch(f"it has {count} bands, where the other images have {expected}")

    def sees_color(self, info: FileInfo, count: int) -> bool:
        """Whether the first three bands in use of an image with `count` bands are a colour."""
        if self.is_color is not None:
            return self.is_color
        if self.color_space != "rgb":
            return self.color_space != "none"
        is_rgb = count == 1 or (count == 3 if info.color is None else info.color)
        return is_rgb and max((self.used or [0])[:3]) < 3

    @property
    def used(self) -> Sequence[int] | None:
        """The bands in use, unless they are simply all."""
        if not self.empty:
            return self.bands
        every = range(self.band_count or 0) if self.bands is None else self.bands
        return [band for band in every if band not in self.empty]

    def band_names(self) -> list[str] | None:
        """Of the bands in use, before they are converted or mixed."""
        if self.names:
            return [self.names[band] for band in self.used or range(len(self.names))]
        if self.used is not None:
            return [f"band{band}" for band in self.used]
        if self.band_count is None:
            return None
        if self.band_count == 3 and self.is_color is not False:
            return list(COLOR)
        return ["gray"] if self.band_count == 1 else [f"band{k}" for k in range(self.band_count)]

    def _screened_volume(self, stack: VolumeStack) -> Stack:
        """A volume's mask is its region, so a fill becomes NaN."""
        volume = stack.volume
        rows = Stack.of(volume.array.reshape(-1, volume.shape[2], stack.layers))
        if (screened := self.screened(rows)) is rows or not np.ma.is_masked(screened.pixels):
            return stack
        array = with_nan(screened.pixels).reshape(volume.array.shape)
        return VolumeStack(replace(volume, array=array), stack.indices)

    def _without_transparency(self, raw: Array) -> tuple[Array, FileInfo]:
        if (info := info_of(raw)) is PLAIN:
            return raw, info
        pixels = tagged(raw, PLAIN)
        if info.alpha is None:
            return pixels, info
        others = pixels.shape[3] - (info.alpha != "opaque")
        is_alpha = info.alpha != "data" if self.has_alpha is None else self.has_alpha
        if is_alpha and not (self.bands and max(self.bands) == others >= 3):
            return (pixels if info.alpha == "opaque" else without_alpha(pixels)), info
        if info.alpha == "data":
            return pixels, info
        data, missing = np.asarray(pixels), np.ma.getmaskarray(pixels)[..., :others]
        if info.alpha == "opaque":
            full = np.full_like(data[..., :1], np.iinfo(data.dtype).max)
            data = np.concatenate([data, full], axis=3)
        missing = np.concatenate([missing, missing.all(axis=3, keepdims=True)], axis=3)
        return np.ma.MaskedArray(data, missing), info

    def _order(self, info: FileInfo, count: int) -> list[int] | None:
        """Where each band in use is in this image."""
        used = self.used
        if used is not None and max(used) >= (3 if count == 1 else count):
            raise ImageError(f"it has no band {max(used)}: its {count} are counted from 0")
        own, names = info.names, self.names
        if own and names and list(own) != list(names) and not set(own).isdisjoint(names):
            wanted = [names[band] for band in used or range(len(names))]
            if not set(wanted) <= set(own):
                raise Mismatch(
                    f"its channels are {', '.join(own)}, where the other images have "
                    f"{', '.join(names)}"
                )
            return [own.index(name) for name in wanted]
        return None if used is None else [0 if count == 1 else band for band in used]

    def _fills(self) -> Sequence[float]:
        if self.nodata != "auto":
            return ()
        if self.fills is not None or self.value_range is None:
            return fills.CANDIDATES if self.fills is None else self.fills
        lows, highs = np.reshape(self.value_range, (-1, 2)).T
        return [value for value in fills.CANDIDATES if fills.far_below(lows, highs, value).all()]
