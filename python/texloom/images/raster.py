"""Images that are read a rectangle at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from texloom._utils.arrays import Array
from texloom.images.boxes import Box
from texloom.images.pixel_size import PixelSize

if TYPE_CHECKING:
    from texloom.images.gdal import Georeference


@dataclass(frozen=True)
class Raster:
    name: str
    shape: tuple[int, int]
    bands: int
    dtype: np.dtype[Any]
    """Carries the `FileInfo`."""
    read: Callable[[Box], Array]
    """Gives rows × columns × bands, as `read_raw` would. Any thread may call it."""
    georeference: "Georeference | None" = None
    reopen: "Callable[[], Raster] | None" = None
    """Opens it in another process, which is what unpickling it does."""
    files: tuple[str, ...] = ()
    """Those that it streams from, such as the pieces of a VRT."""
    pixel_size: PixelSize | None = None

    def __reduce__(self) -> str | tuple[Any, ...]:
        return (self.reopen, ()) if self.reopen else super().__reduce__()

    @property
    def whole(self) -> Box:
        return Box.whole(self.shape)
