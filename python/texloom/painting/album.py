"""The images that are painted on, as the page shows them."""

import functools
import io
import math
import threading
from pathlib import Path

import PIL.Image
import PIL.ImageOps

from texloom.datasets.clutter import without_clutter
from texloom.errors import ImageError, TexloomError
from texloom.images.boxes import Box, Shape
from texloom.images.names import image_names
from texloom.images.raster_files import open_raster
from texloom.images.thumbnail import displayed, preview

MAX_PIXELS = 150_000_000
"""Of an image to paint on: its strokes are held whole, and written whole after each change."""

_THUMBNAIL_SIDE = 240


class Album:
    """Images are known by their places in `names`. No file's own bytes are ever sent."""

    def __init__(self, source: Path, strokes: Path) -> None:
        self.source = source
        if source.is_file():
            self.root, self.names = source.parent, [source.name]
        elif strokes.resolve() in (source.resolve(), *source.resolve().parents):
            raise TexloomError(
                f"{strokes} holds the images; give the strokes a folder of their own"
            )
        else:
            self.root, found = source, image_names(source, strokes)
            self.names = [found[place] for place in without_clutter(source, found)[0]]
        self.paths = [self.root / name for name in self.names]
        # One large image is decoded at a time.
        self._decoding = threading.Lock()
        self._shown = functools.lru_cache(2)(self._show)
        self._shapes: dict[int, Shape] = {}
        self.thumbnail = functools.lru_cache(2000)(self._thumbnail)

    def shape(self, image: int) -> Shape:
        if image not in self._shapes:
            with self._decoding:
                self._shown(image, False)
        return self._shapes[image]

    def picture(self, image: int, box: Box, step: int, contrast: bool) -> bytes:
        """A PNG of a box, with one pixel for each `step` × `step`."""
        with self._decoding:
            whole = self._shown(image, contrast)
        part = whole.reduce(step, (box.x, box.y, box.x + box.width, box.y + box.height))
        part.save(encoded := io.BytesIO(), "PNG", compress_level=1)
        return encoded.getvalue()

    def _show(self, image: int, contrast: bool) -> PIL.Image.Image:
        if contrast:
            return PIL.ImageOps.autocontrast(self._shown(image, False), cutoff=1)
        with open_raster(self.paths[image]) as raster:
            _require_small(raster.shape, self.names[image])
            self._shapes[image] = raster.shape
            return displayed(raster.read(raster.whole))

    def _thumbnail(self, image: int) -> bytes:
        with self._decoding, open_raster(self.paths[image]) as raster:
            _require_small(raster.shape, self.names[image])
            return preview(raster.read(raster.whole), _THUMBNAIL_SIDE)


def _require_small(shape: Shape, name: str) -> None:
    if math.prod(shape) > MAX_PIXELS:
        raise ImageError(
            f"up to {MAX_PIXELS // 10**6} megapixels can be painted on; paint on a part of it, or "
            "draw polygons in a GIS",
            name,
        )
