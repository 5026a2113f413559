"""What a segmenter says of one tile, whatever its kind of model."""

from typing import NamedTuple, Protocol

from texloom._utils.arrays import Array, Levels
from texloom.images.boxes import Box
from texloom.images.raster import Raster
from texloom.segmentation.brightness import Exposure
from texloom.segmentation.legend import Legend

NO_CLASS = -1


class TilePrediction(NamedTuple):
    codes: Array
    """Each pixel's index in the model's classes, or `NO_CLASS`."""
    confidence: Array
    picture: Levels
    """The pixels that were judged: grey, or red, green and blue."""
    unfamiliar: float
    """The share of the pixels with data that are unlike those of the training images."""
    probabilities: Array | None
    """Classes × height × width, if they were asked for."""


class TileSegmenter(Protocol):
    @property
    def raster(self) -> Raster: ...

    @property
    def classes(self) -> Array: ...

    @property
    def legend(self) -> Legend: ...

    @property
    def side(self) -> int:
        """Of its tiles: a multiple of 16."""

    @property
    def exposure(self) -> Exposure:
        """The change that it makes to the raster's values."""

    @property
    def most_at_once(self) -> int | None:
        """The number of tiles that may be worked on together, if memory limits it."""

    def __call__(self, tile: Box, probabilities: bool, threads: int) -> TilePrediction: ...

    def warn(self) -> None:
        """Says what came up in the tiles so far."""
