"""The one place that decides an image's mask, value range and layers."""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from texloom import _core
from texloom._utils.arrays import Array, Levels, Mask
from texloom.errors import ImageError, TexloomError
from texloom.images import values
from texloom.images.file_info import plain
from texloom.images.image_set import ImageSet
from texloom.images.stack import Stack
from texloom.images.values import Depth

ColorSpace = Literal["rgb", "hsv", "lab", "opponent"]

_LAYERS = {
    "rgb": ["red", "green", "blue"],
    "hsv": ["hue", "saturation", "value"],
    "lab": ["lightness", "a", "b"],
    "opponent": ["intensity", "red_green", "yellow_blue"],
}
_GRAY_LAYER = {"hsv": 2, "lab": 0, "opponent": 0}


class Mismatch(ImageError):
    """An image's bands or depth do not go with those of the images that were calibrated on."""


class AllMasked(TexloomError):
    """The training images have no pixel to learn from."""


@dataclass(frozen=True)
class Calibration:
    """How raw images become 8-bit layers. One serves a whole set, so that brightness and contrast
    compare between its images. Unfitted, it takes only what needs no learning."""

    bands: Sequence[int] | None = None
    color_space: ColorSpace = "rgb"
    gray: bool = False
    value_range: Sequence[float] | None = None
    """The values that become levels 0 and 255; `None` for 8-bit pictures, however stored."""
    band_count: int | None = None
    """Of the training images, before `bands` chooses among them."""
    white_points: dict[Depth, int | None] = field(default_factory=dict)
    """The depths seen in training, each with its value for level 255 if it held 8-bit pictures."""

    def pack(self) -> dict[str, Any]:
        """As JSON values. The keys are part of stored files."""
        return {
            "bands": self.bands,
            "color_space": self.color_space,
            "gray": self.gray,
            "value_range": self.value_range,
            "band_count": self.band_count,
            "whites": dict(self.white_points),
        }

    @classmethod
    def unpack(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            bands=stored["bands"],
            color_space=stored["color_space"],
            gray=stored["gray"],
            value_range=stored["value_range"],
            band_count=stored["band_count"],
            white_points=stored["whites"],
        )

    def fit(self, images: ImageSet, threads: int) -> Self:
        """Learn from the images. Those that do not go with the majority are rejected by name."""
        kinds: dict[_Kind, list[int]] = defaultdict(list)
        counts: Counter[_Kind] = Counter()
        for indices, kind, count in images.map(self._survey, threads):
            kinds[kind] += indices
            counts[kind] += count
        images.require_some()

        sizes = Counter[int]()
        for kind, indices in kinds.items():
            sizes[3 if kind.bands == 1 else kind.bands] += len(indices)
        band_count = sizes.most_common(1)[0][0]
        if band_count == 3 and not any(kind.bands == 3 for kind in kinds):
            band_count = 1
        fitted = replace(self, band_count=band_count, white_points=self._white_points(kinds))
        for kind, indices in kinds.items():
            try:
                fitted._check_bands(kind.bands)
                if kind.depth not in fitted.white_points and not fitted._converts(kind):
                    raise fitted._depth_error(kind.depth)
            except ImageError as error:
                images.reject(indices, error)
                del counts[kind]
        images.require_some()
        if not counts.total():
            raise AllMasked("every pixel of every image is masked")
        if self.value_range is not None or all(fitted.white_points.values()):
            return fitted
        chosen = images.map(self._choose, threads)
        pieces = (piece for pixels, valid in chosen for piece in values.measured(pixels, valid))
        return replace(fitted, value_range=values.robust_range(pieces, counts.total()))

    def prepare(self, stack: Stack, threads: int = 1) -> Stack:
        """Turn a raw stack into a prepared one, leaving the raw pixels unchanged."""
        stack = _plain(stack)
        if self._takes_as_is(stack):
            return Stack(_frozen(stack.pixels), None, stack.indices)
        self._check_bands(stack.layers)
        pixels, valid = self._choose(stack)
        clipped: Sequence[int] = ()
        if pixels.dtype.kind == "b":
            pixels = pixels * np.uint8(255)
        are_levels = self.value_range is None and pixels.dtype.char == "B"
        if not are_levels:
            pixels, outside = values.quantise(pixels, valid, *self._limits(pixels, valid))
            clipped = np.compress(outside, stack.indices).tolist()
        pixels = self._layers(pixels, threads)
        pixels = pixels if valid is None else values.blanked(pixels, valid)
        return Stack(_frozen(pixels), valid, stack.indices, clipped)

    def require_grid(self, stack: Stack) -> None:
        """Raise if the training images of this depth were 8-bit pictures, and this one is not."""
        depth = values.depth_of(stack.pixels)
        white = (
            self.white_points.get(depth) if self.value_range is None and depth != "8-bit" else None
        )
        if white and white not in values.possible_white_points(*self._choose(stack)):
            raise Mismatch(f"it uses its {depth} depth, where the other images hold 8-bit pictures")

    def layer_names(self) -> list[str] | None:
        """`None` if they depend on images that `fit` has not seen."""
        if self.gray:
            return ["gray"]
        if self.color_space != "rgb":
            return _LAYERS[self.color_space]
        if self.bands is not None:
            return [f"band{band}" for band in self.bands]
        if self.band_count is None:
            return None
        numbered = [f"band{band}" for band in range(self.band_count)]
        return {1: ["gray"], 3: _LAYERS["rgb"]}.get(self.band_count, numbered)

    def _takes_as_is(self, stack: Stack) -> bool:
        """The commonest case, which must cost little beside a kernel on a small image."""
        pixels = stack.pixels
        return (
            type(pixels) is np.ndarray
            and pixels.dtype.char == "B"
            and stack.valid is None
            and self.value_range is None
            and self.bands is None
            and self.color_space == "rgb"
            and self.band_count in (None, pixels.shape[3])
            and (not self.gray or pixels.shape[3] == 1)
        )

    def _survey(self, stack: Stack) -> tuple[Sequence[int], "_Kind", int]:
        stack = _plain(stack)
        pixels, valid = self._choose(stack)
        count = pixels.size if valid is None else int(valid.sum()) * pixels.shape[3]
        kind = _Kind(
            stack.layers, values.depth_of(pixels), values.possible_white_points(pixels, valid)
        )
        return stack.indices, kind, count

    def _white_points(self, kinds: dict["_Kind", list[int]]) -> dict[Depth, int | None]:
        white_points: dict[Depth, int | None] = {}
        sizes = Counter[Depth]()
        for kind, indices in kinds.items():
            sizes[kind.depth] += len(indices)
            shared = (
                white
                for white in kind.white_points
                if all(white in other.white_points for other in kinds if other.depth == kind.depth)
            )
            white_points[kind.depth] = next(shared, None)
        if self.value_range is None:
            comparable = all(white_points.values())
        else:
            comparable = "8-bit" not in white_points or 1 < self.value_range[1] <= 255
        if not comparable:
            # Nothing says how these depths' values relate, so only the commonest depth stays.
            commonest = sizes.most_common(1)[0][0]
            return {commonest: white_points[commonest]}
        return white_points

    def _converts(self, kind: "_Kind") -> bool:
        """Whether an image of a depth that did not stay is plainly an 8-bit picture, among such."""
        among_pictures = self.value_range is None and all(self.white_points.values())
        return among_pictures and _plain_white(kind.depth, kind.white_points) is not None

    def _check_bands(self, count: int) -> None:
        expected = self.band_count
        if expected not in (None, count) and {expected, count} != {1, 3}:
            raise Mismatch(f"it has {count} bands, where the other images have {expected}")

    def _choose(self, stack: Stack) -> tuple[Array, Mask | None]:
        """The chosen bands, and the pixels at which all of them hold a value."""
        stack = _plain(stack)
        pixels = stack.pixels
        if self.bands is not None:
            if max(self.bands) >= (3 if stack.layers == 1 else stack.layers):
                raise ImageError(
                    f"it has no band {max(self.bands)}: its {stack.layers} are counted from 0"
                )
            pixels = pixels[..., [0 if stack.layers == 1 else band for band in self.bands]]
        if type(pixels) is np.ndarray and stack.valid is None and pixels.dtype.kind != "f":
            return pixels, None
        missing = [] if stack.valid is None else [~stack.valid]
        if np.ma.is_masked(pixels):
            missing.append(values.in_any_band(np.ma.getmaskarray(pixels)))
        pixels = np.asarray(pixels)
        if pixels.dtype.kind == "f":
            missing.append(values.in_any_band(~np.isfinite(pixels)))
        if not any(part.any() for part in missing):
            return pixels, None
        return pixels, np.logical_not(functools.reduce(np.logical_or, missing), order="C")

    def _limits(self, pixels: Array, valid: Mask | None) -> Sequence[float]:
        """The values for levels 0 and 255."""
        depth = values.depth_of(pixels)
        if self.value_range is not None:
            if (
                self.white_points
                and depth not in self.white_points
                and not _whole_and_deep(pixels, valid)
            ):
                raise self._depth_error(depth)
            return self.value_range
        if white := self.white_points.get(depth):
            return 0, white
        if white := _plain_white(depth, values.possible_white_points(pixels, valid)):
            return 0, white
        raise self._depth_error(depth)

    def _depth_error(self, depth: Depth) -> ImageError:
        if not self.white_points:
            return ImageError(
                f"its {depth} values need a range: fit the descriptor first, or set value_range"
            )
        return Mismatch(
            f"its {depth} values do not compare with the other images' "
            f"{' and '.join(self.white_points)} ones; convert them to the same depth"
        )

    def _layers(self, levels: Levels, threads: int) -> Levels:
        count = levels.shape[3]
        if self.color_space != "rgb":
            if count not in (1, 3):
                raise ImageError(
                    f"color_space {self.color_space!r} needs red, green and blue, and it has "
                    f"{count} bands; choose three with `bands`"
                )
            rgb = np.ascontiguousarray(np.broadcast_to(levels, (*levels.shape[:3], 3)))
            levels = _core.convert_color(rgb, self.color_space, threads)
            return levels[..., _GRAY_LAYER[self.color_space], None] if self.gray else levels
        if self.gray and count == 3:
            return _core.convert_color(np.ascontiguousarray(levels), "gray", threads)
        if self.gray and count > 1:
            total = levels.sum(axis=3, dtype=np.uint16, keepdims=True)
            return ((total + count // 2) // count).astype(np.uint8)
        if self.gray or self.bands is not None or self.band_count in (None, count):
            return levels
        if count == 1:
            return levels.repeat(3, axis=3)
        if (levels != levels[..., :1]).any():
            raise Mismatch("it is in colour, and the other images are grey")
        return levels[..., :1]


@dataclass(frozen=True)
class _Kind:
    """What `fit` needs to know of an image."""

    bands: int
    depth: Depth
    white_points: tuple[int, ...]


def _plain(stack: Stack) -> Stack:
    if stack.pixels.dtype.metadata is None:
        return stack
    return replace(stack, pixels=Stack.of(plain(stack.pixels[0])).pixels)


def _frozen(levels: Levels) -> Levels:
    view = np.ascontiguousarray(levels).view()
    view.setflags(write=False)
    return view


def _plain_white(depth: Depth, possible: tuple[int, ...]) -> int | None:
    """The value for level 255, if one image alone can tell."""
    # 16-bit values under 256 could as well be a dark picture as an 8-bit one.
    return None if not possible or (depth == "16-bit" and possible[0] == 255) else possible[0]


def _whole_and_deep(pixels: Array, valid: Mask | None) -> bool:
    """Whether these could be another depth's values, merely stored in a different type."""
    if values.depth_of(pixels) == "8-bit":
        return False
    return all((piece == np.rint(piece)).all() for piece in values.measured(pixels, valid))
