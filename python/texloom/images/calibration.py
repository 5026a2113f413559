"""The one place that decides an image's value range and layers."""

import itertools
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

import numpy as np

from texloom import _core
from texloom._utils.arrays import Array, Levels, Mask
from texloom._utils.limits import MAX_BANDS
from texloom.base.constraints import BeforeValidator, Field
from texloom.errors import ImageError, ParameterError, RangeWarning, TexloomError
from texloom.images import calibration_fit, fills, quantisation, values
from texloom.images.bands import AllMasked as AllMasked
from texloom.images.bands import Bands
from texloom.images.bands import ColorSpace as ColorSpace
from texloom.images.bands import Mismatch as Mismatch
from texloom.images.file_info import PLAIN, info_of
from texloom.images.image_set import ImageSet
from texloom.images.quantisation import Curve
from texloom.images.stack import Stack
from texloom.images.values import Depth


def _in_pairs(given: object) -> object:
    """``LOW,HIGH,LOW,HIGH``, as on the command line, is a pair for each of two bands."""
    match given:
        case [int() | float(), _, _, *_] if len(given) % 2 == 0:
            return list(zip(given[::2], given[1::2], strict=True))
    return given


ValueRange = Annotated[
    tuple[float, float]
    | Annotated[tuple[tuple[float, float], ...], Field(min_length=1, max_length=MAX_BANDS)],
    BeforeValidator(_in_pairs),
]
"""One for all bands, or one for each."""

Nodata = Annotated[
    float | Literal["auto", "none"],
    BeforeValidator(lambda given: "none" if given is None else given),
]

CLIPPED = "most of its values lie outside the value range, and were clipped"
FLATTENED = "the value range leaves a band of it with one level; give a narrower value_range"

_LAYERS = {
    "hsv": ["hue", "saturation", "value"],
    "lab": ["lightness", "a", "b"],
    "opponent": ["intensity", "red_green", "yellow_blue"],
}
_GRAY_LAYER = {"hsv": 2, "lab": 0, "opponent": 0}


def check_value_range(given: ValueRange | None) -> None:
    if given is not None and (np.diff(given) <= 0).any():
        raise ParameterError("value_range should be [low, high], low first", "value_range")


@dataclass(frozen=True)
class Calibration(Bands):
    """How raw images become 8-bit layers. One serves a whole set, so that brightness and contrast
    compare between its images. Unfitted, it takes only what needs no learning."""

    gray: bool = False
    apart_if_named: bool = False
    """Whether `gray` gives way to channels that have names."""
    white_points: dict[Depth, int | None] = field(default_factory=dict)
    """The depths seen in training, each with its value for level 255 if it held 8-bit pictures."""
    curves: Sequence[Curve] | None = None
    """Learned: one for each band in use. `value_range` then holds their bodies."""

    def pack(self) -> dict[str, Any]:
        """As JSON values. The keys are part of stored files."""
        return {
            "bands": self.bands,
            "color_space": self.color_space,
            "gray": self.gray,
            "value_range": self.value_range,
            "band_count": self.band_count,
            "whites": dict(self.white_points),
            "nodata": self.nodata,
            "apart_if_named": self.apart_if_named,
            "curves": self.curves and [curve.pack() for curve in self.curves],
            "fills": self.fills,
            "has_alpha": self.has_alpha,
            "is_color": self.is_color,
            "names": self.names,
            "empty": self.empty,
            "applies_scale": self.applies_scale,
        }

    @classmethod
    def unpack(cls, stored: Mapping[str, Any]) -> Self:
        """Format 1 has only the first six keys. The defaults of the others say what it did."""
        curves = stored.get("curves")
        return cls(
            bands=stored["bands"],
            color_space=stored["color_space"],
            gray=stored["gray"],
            value_range=stored["value_range"],
            band_count=stored["band_count"],
            white_points=stored["whites"],
            nodata=stored.get("nodata", "none"),
            apart_if_named=stored.get("apart_if_named", False),
            curves=curves and [Curve.unpack(curve) for curve in curves],
            fills=stored.get("fills", ()),
            has_alpha=stored.get("has_alpha", True),
            is_color=stored.get("is_color", True),
            names=stored.get("names"),
            empty=stored.get("empty", ()),
            applies_scale=stored.get("applies_scale", False),
        )

    def fit(self, images: ImageSet, threads: int) -> Self:
        """Learn from the images. Those that do not go with the majority are rejected by name."""
        return calibration_fit.fit(self, images, threads)

    def after(self, first: "Calibration") -> Self:
        """For the layers that another has prepared, as a member of a concat gets them."""
        if first.gray or (first.band_count is None and first.is_color is None):
            return replace(self, apart_if_named=False)
        if self.bands is not None and first.empty:
            raise TexloomError("with an empty band, set bands on the concat and not on its members")
        names = first.names and first.layer_names()
        layers = len(first.layer_names() or ())
        is_color = bool(first.is_color and layers >= 3) and self.color_space != "none"
        is_color = is_color and max(self.bands or [0]) < 3
        gray = self.gray and not (self.apart_if_named and names)
        return replace(self, gray=gray, apart_if_named=False, names=names, is_color=is_color)

    def prepare(self, stack: Stack, threads: int = 1) -> Stack:
        """Turn a raw stack into a prepared one, leaving the raw pixels unchanged."""
        if self.is_plain_picture(stack):
            pixels = stack.pixels
            if self.color_space != "rgb" or (self.gray and pixels.shape[3] > 1):
                pixels = self._as_layers(pixels, self.sees_color(PLAIN, pixels.shape[3]), threads)
            return Stack(_frozen(pixels), None, stack.indices)
        chosen, info = self.choose(stack), info_of(stack.pixels)
        self.check_bands(chosen.band_count)
        if self.apart_if_named and info.names:
            raise ImageError("its channels are measured apart: fit the descriptor first")
        fills.warn(chosen.fills)
        pixels, valid = chosen.pixels, chosen.valid
        prepared = Stack(pixels, valid, stack.indices)
        if pixels.dtype.kind == "b":
            pixels = pixels * np.uint8(255)
        if self.value_range is not None or pixels.dtype.char != "B":
            levels, outside = self._quantise(pixels, valid)
            flat = values.flattened(pixels, levels, valid) & ~outside
            prepared.clipped = list(itertools.compress(stack.indices, outside))
            prepared.flattened = list(itertools.compress(stack.indices, flat))
            pixels = levels
        pixels = self._as_layers(pixels, self.sees_color(info, chosen.band_count), threads)
        prepared.pixels = _frozen(pixels if valid is None else values.blanked(pixels, valid))
        return prepared

    def warn_of_flat(self, images: ImageSet, threads: int) -> None:
        """Name the images in which the range leaves a band with one level."""
        for indices in images.map(lambda stack: self.prepare(stack).flattened, threads):
            for index in indices:
                warnings.warn(f"{images.name(index)}: {FLATTENED}", RangeWarning, stacklevel=2)

    def require_grid(self, stack: Stack) -> None:
        """Raise if the training images of this depth were 8-bit pictures, and this one is not."""
        if self.value_range is not None or values.depth_of(stack.pixels) == "8-bit":
            return
        chosen = self.choose(stack)
        white = self.white_points.get(depth := values.depth_of(chosen.pixels))
        if white and white not in values.possible_white_points(chosen.pixels, chosen.valid):
            raise Mismatch(f"it uses its {depth} depth, where the other images hold 8-bit pictures")

    def layer_names(self) -> list[str] | None:
        """`None` if they depend on images that `fit` has not seen."""
        if self.gray:
            return ["gray"]
        if self.color_space in _GRAY_LAYER:
            return _LAYERS[self.color_space]
        return self.band_names()

    def ranges(self) -> str | None:
        """The value ranges in words; `None` for 8-bit pictures."""
        if self.value_range is None:
            return None
        pairs = [_in_words(low, high) for low, high in np.reshape(self.value_range, (-1, 2))]
        names = self.band_names() or ()
        if len(pairs) == 1:
            return pairs[0]
        return ", ".join(f"{name} {pair}" for name, pair in zip(names, pairs, strict=False))

    def depth_error(self, depth: Depth) -> ImageError:
        if not self.white_points:
            return ImageError(
                f"its {depth} values need a range: fit the descriptor first, or set value_range"
            )
        return Mismatch(
            f"its {depth} values do not compare with the other images' "
            f"{' and '.join(self.white_points)} ones; convert them to the same depth"
        )

    def is_plain_picture(self, stack: Stack) -> bool:
        """The commonest case, which must cost little beside a kernel on a small image."""
        pixels = stack.pixels
        return (
            type(pixels) is np.ndarray
            and pixels.dtype.char == "B"
            and pixels.dtype.metadata is None
            and stack.valid is None
            and self.value_range is None
            and self.bands is None
            and isinstance(self.nodata, str)
            and not self.empty
            and self.band_count in (None, count := pixels.shape[3])
            and count <= MAX_BANDS
        )

    def _quantise(self, pixels: Array, valid: Mask | None) -> tuple[Levels, Mask]:
        depth, count = values.depth_of(pixels), pixels.shape[3]
        if self.value_range is None:
            white = self.white_points.get(depth) or values.plain_white(
                depth, values.possible_white_points(pixels, valid)
            )
            if not white:
                raise self.depth_error(depth)
            return values.quantise(pixels, valid, 0, white)
        is_new_depth = self.white_points and depth not in self.white_points
        if is_new_depth and not values.are_whole_and_deep(pixels, valid):
            raise self.depth_error(depth)
        if self.curves:
            # Grey and colour images of one set have one curve, however often it is listed.
            curves = list(itertools.islice(itertools.cycle(self.curves), count))
            return quantisation.quantise(pixels, valid, curves)
        lows, highs = np.reshape(self.value_range, (-1, 2)).astype(float).T
        if len(lows) not in (1, count):
            raise ImageError(f"it has {count} bands in use, and value_range has {len(lows)} ranges")
        return values.quantise(pixels, valid, lows, highs)

    def _as_layers(self, levels: Levels, is_color: bool, threads: int) -> Levels:
        count = levels.shape[3]
        if self.color_space in _GRAY_LAYER:
            if count not in (1, 3):
                raise ImageError(
                    f"color_space {self.color_space!r} needs red, green and blue, and it has "
                    f"{count} bands; choose three with `bands`"
                )
            rgb = np.ascontiguousarray(np.broadcast_to(levels, (*levels.shape[:3], 3)))
            levels = _core.convert_color(rgb, self.color_space, threads)
            return levels[..., _GRAY_LAYER[self.color_space], None] if self.gray else levels
        if self.gray and count == 3 and is_color:
            return _core.convert_color(np.ascontiguousarray(levels), "gray", threads)
        if self.gray and count > 1:
            total = levels.sum(axis=3, dtype=np.uint16, keepdims=True)
            return ((total + count // 2) // count).astype(np.uint8)
        if self.gray or self.used is not None or self.band_count in (None, count):
            return levels
        if count == 1:
            return levels.repeat(3, axis=3)
        if (levels != levels[..., :1]).any():
            raise Mismatch("it is in colour, and the other images are grey")
        return levels[..., :1]


def _in_words(low: float, high: float) -> str:
    """With more digits if the range is narrow for its distance from 0."""
    ratio = max(abs(low), abs(high)) / (high - low)
    digits = 3 + int(np.log10(max(1e3, min(ratio, 1e14))))
    return f"{low:.{digits}g} to {high:.{digits}g}"


def _frozen(levels: Levels) -> Levels:
    view = np.ascontiguousarray(levels).view()
    view.setflags(write=False)
    return view
