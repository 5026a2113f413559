"""Heat maps for the eye, on one colour scale for all images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import PIL.Image
import PIL.ImageDraw

from texloom import _core
from texloom._utils import kinds
from texloom._utils.arrays import Array, Levels
from texloom.images.boxes import Box
from texloom.images.thumbnail import preview
from texloom.inspection.defects import Defect
from texloom.inspection.evidence import cells
from texloom.inspection.windows import SIDE

if TYPE_CHECKING:
    from texloom.inspection.detector import Piece

HEAT_MAP = kinds.marked("heat map")

SCALE = {
    0.6: (20, 110, 255, 0),
    0.9: (20, 170, 255, 110),
    1.0: (255, 230, 0, 150),
    1.4: (255, 120, 0, 170),
    2.0: (225, 0, 40, 180),
}
"""Red, green, blue and opacity, by the heat over the threshold."""

_TOP = max(SCALE)
_COLOURS = np.transpose(
    [
        np.interp(np.linspace(0, _TOP, 256), list(SCALE), c)
        for c in zip(*SCALE.values(), strict=True)
    ]
).astype(np.uint8)
_MOST_PIXELS, _LONGEST = 1 << 22, 30_000
_CLOSE_UP = 512
_MOST_BOXES = 1000


def overlay(pixels: Levels, ratio: Array, boxes: Sequence[Box] = ()) -> PIL.Image.Image:
    """The image in grey, under the colours of its heat over the threshold, with boxes."""
    gray = _picture(pixels).convert("L").convert("RGBA")
    codes = (ratio * (255 / _TOP)).clip(0, 255).astype(np.uint8)
    picture = PIL.Image.alpha_composite(gray, PIL.Image.fromarray(_COLOURS[codes])).convert("RGB")
    pen = PIL.ImageDraw.Draw(picture)
    for x, y, width, height in boxes[:_MOST_BOXES]:
        pen.rectangle((x - 2, y - 2, x + width + 1, y + height + 1), outline="white")
    return picture


def heat_thumbnail(heat: Array, threshold: float) -> bytes:
    """A small JPEG of a heat map alone, on grey."""
    ratio = _peaks(heat, math.ceil(max(heat.shape) / _CLOSE_UP)) / threshold
    return preview(np.asarray(overlay(np.full((*ratio.shape, 1), 96, np.uint8), ratio)))


class Canvas:
    """Gathers an image's tiles, in bounded memory. A large one is reduced, but keeps its peaks."""

    def __init__(self, shape: tuple[int, int], threshold: float) -> None:
        excess = max(1, math.sqrt(math.prod(shape) / _MOST_PIXELS), max(shape) / _LONGEST)
        self._step, self._threshold = min(SIDE, 2 ** math.ceil(math.log2(excess))), threshold
        self._pixels = np.zeros((*cells(shape, self._step), 1), np.uint8)
        self._heat = np.zeros(cells(shape, self._step), np.float32)
        self._worst: Piece | None = None
        self._peak = 0.0

    def add(self, piece: Piece) -> Piece:
        """Draw a tile, and pass it on."""
        step, heat = self._step, piece.heat
        if (peak := float(heat.max())) > self._peak or self._worst is None:
            self._worst, self._peak = piece, peak
        reduced = self._reduced(piece.tile).slices
        self._heat[reduced] = _peaks(heat, step)
        self._pixels[reduced][..., 0] = np.asarray(_picture(piece.pixels).convert("L").reduce(step))
        return piece

    def png(self, defects: Sequence[Defect]) -> bytes:
        """The whole image's heat map."""
        boxes = [self._reduced(defect.box) for defect in defects]
        picture = overlay(self._pixels, self._heat / self._threshold, boxes)
        return _core.encode_png(np.asarray(picture), HEAT_MAP.mark)

    def close_up(self, defects: Sequence[Defect]) -> tuple[Levels, Levels]:
        """The part round the peak, as it is and as a heat map."""
        assert self._worst is not None
        tile, pixels, heat, _ = self._worst
        side = min(max(_CLOSE_UP, min(heat.shape)), 3 * min(heat.shape) // 2)
        top, left = (
            max(0, min(int(peak) - side // 2, length - side))
            for peak, length in zip(divmod(heat.argmax(), tile.width), heat.shape, strict=True)
        )
        part = Box(left, top, side, side)
        boxes = [defect.box.within(tile.piece(part)) for defect in defects]
        marked = overlay(pixels[part.slices], heat[part.slices] / self._threshold, boxes)
        return np.asarray(_picture(pixels[part.slices])), np.asarray(marked)

    def _reduced(self, box: Box) -> Box:
        height, width = cells(box.shape, self._step)
        return Box(box.x // self._step, box.y // self._step, width, height)


def _peaks(heat: Array, step: int) -> Array:
    """The greatest value in each `step` × `step` pixels."""
    for axis in (0, 1) if step > 1 else ():
        heat = np.maximum.reduceat(heat, np.arange(0, heat.shape[axis], step), axis)
    return heat


def _picture(pixels: Levels) -> PIL.Image.Image:
    if pixels.shape[2] == 3:
        return PIL.Image.fromarray(pixels)
    return PIL.Image.fromarray((pixels.sum(axis=2, dtype="u4") // pixels.shape[2]).astype("u1"))
