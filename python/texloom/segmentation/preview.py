"""A small picture of a segmentation, gathered as its tiles go by."""

import functools
import importlib.util
import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from texloom import _core
from texloom._utils import kinds
from texloom._utils.arrays import Array, Levels
from texloom.images.boxes import Box, Shape
from texloom.segmentation.legend import Legend
from texloom.segmentation.tiles import NO_CLASS, TilePrediction

PREVIEW = kinds.marked("preview", signature=rb"(?s)^.PNG.{8}IHDR\x00\x00\x06r.*Matplotlib")

_LONGEST_SIDE, _NARROWEST_PANEL = 640, 340
_GAP, _LINE, _ENTRY = 12, 24, 330
_MOST_ENTRIES = 40
_LONGEST_NAME = 30
_MAGMA = [(0, 0, 4), (81, 18, 124), (183, 55, 121), (252, 137, 97), (252, 253, 191)]


def panels(tile: Box, found: TilePrediction, shape: Shape, legend: Legend) -> Levels:
    """A tile's part of the three panels: the raster, its classes and their confidence."""
    stride = _stride(shape)
    taken = tuple(slice(-side.start % stride, None, stride) for side in tile.slices)
    codes, picture = found.codes[taken], found.picture[taken]
    small = np.empty((3, *codes.shape, 3), np.uint8)
    small[0] = picture
    shade = picture[..., picture.shape[2] // 2, None] // 5
    small[1] = (0.8 * legend.colors).astype(np.uint8).take(codes, axis=0) + shade
    small[2] = _heat().take((100 * found.confidence[taken]).astype(np.uint8), axis=0)
    small[:, codes == NO_CLASS] = 255
    return small


class Preview:
    def __init__(self, shape: Shape) -> None:
        self._stride = _stride(shape)
        self._panels = np.zeros((3, *(-(-side // self._stride) for side in shape), 3), np.uint8)

    def add(self, tile: Box, small: Levels) -> None:
        top, left = (-(-start // self._stride) for start in (tile.y, tile.x))
        self._panels[:, top : top + small.shape[1], left : left + small.shape[2]] = small

    def save(self, path: Path, legend: Legend, counts: Array) -> None:
        """With a legend of the commonest classes."""
        zoom = max(1, _NARROWEST_PANEL // max(self._panels.shape[1:3]))
        height, width = (zoom * side for side in self._panels.shape[1:3])
        pitch = max(width, _NARROWEST_PANEL) + _GAP
        shown = sorted(k for k in np.argsort(-counts)[:_MOST_ENTRIES] if counts[k])
        across, below = 3 * pitch // _ENTRY, _LINE + height + 2 * _GAP
        size = 3 * pitch + _GAP, below + _LINE * math.ceil(len(shown) / across) + _GAP // 2
        page = Image.new("RGB", size, "white")
        draw = ImageDraw.Draw(page)
        for index, title in enumerate(("Image", "Classes", "Confidence (light is sure)")):
            panel = Image.fromarray(self._panels[index])
            left = _GAP + index * pitch
            page.paste(
                panel.resize((width, height), Image.Resampling.NEAREST), (left, _LINE + _GAP)
            )
            draw.text((left, _GAP), title, "black", _font())
        for index, code in enumerate(shown):
            left, top = _GAP + index % across * _ENTRY, below + index // across * _LINE
            draw.rectangle((left, top, left + 22, top + 16), tuple(legend.colors[code].tolist()))
            name = " ".join(legend.names[code][:_LONGEST_NAME].split())
            draw.text(
                (left + 30, top), f"{name}  ({counts[code] / counts.sum():.1%})", "black", _font()
            )
        path.write_bytes(_core.encode_png(np.asarray(page), PREVIEW.mark))


def _stride(shape: Shape) -> int:
    return math.ceil(max(shape) / _LONGEST_SIDE)


@functools.cache
def _heat() -> Levels:
    stops = np.linspace(0, 100, len(_MAGMA))
    shades = [np.interp(np.arange(101), stops, channel) for channel in np.transpose(_MAGMA)]
    return np.column_stack(shades).astype(np.uint8)


@functools.cache
def _font() -> ImageFont.FreeTypeFont:
    """matplotlib's, which has many scripts. Importing matplotlib takes longer than the work."""
    spec = importlib.util.find_spec("matplotlib")
    folder = Path(spec.origin or "").parent if spec else Path()
    return ImageFont.truetype(folder / "mpl-data/fonts/ttf/DejaVuSans.ttf", 14)
