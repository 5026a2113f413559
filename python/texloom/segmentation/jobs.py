"""A model at work on one raster, a tile at a time."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias, TypeGuard, TypeVar, cast

import numpy as np

from texloom._utils import notebook
from texloom._utils.limits import MAX_PIXELS
from texloom._utils.progress import Progress, silent
from texloom.errors import TexloomError
from texloom.features.windows import Part, part_of
from texloom.images.boxes import Box, tiles_of
from texloom.images.thumbnail import preview
from texloom.parallel.blas import one_blas_thread
from texloom.parallel.ordered import in_order, thread_count
from texloom.segmentation.brightness import UNCHANGED, Exposure
from texloom.segmentation.legend import Legend
from texloom.segmentation.pixel_segmenter import PixelSegmenter
from texloom.segmentation.tiles import NO_CLASS, TilePrediction, TileSegmenter

if TYPE_CHECKING:
    from texloom._utils.arrays import Array
    from texloom._utils.files import PathLike
    from texloom.images.raster import Raster
    from texloom.models import Model
    from texloom.segmentation.pixel_model import PixelModel

T = TypeVar("T")

_SHOWN_SIDE = 384

AnyModel: TypeAlias = "PixelModel | Model"


@dataclasses.dataclass(frozen=True, eq=False)
class Segmentation:
    """A class for every pixel of an image, as `segment` gives it.

    Examples
    --------
    >>> from texloom.segmentation import Segmentation
    >>> Segmentation(np.array([4, 7]), np.array([[0, 1, -1]]), np.ones((1, 3))).labels.tolist()
    [[4, 7, None]]
    """

    classes: Array
    """The model's classes."""
    codes: Array
    """Each pixel's index in `classes`, or −1 where the image has no data."""
    confidence: Array
    """From 0 to 1. It ranks pixels, and is not a calibrated chance."""
    unfamiliar: float = 0.0
    """The share of the image that is unlike the training images."""
    exposure: Exposure = UNCHANGED
    """The gain and the offset that brought the image to the training images' brightness."""
    probabilities: Array | None = None
    """Height × width × classes, if they were asked for; NaN where the image has no data."""

    @property
    def labels(self) -> Array:
        """Each pixel's class, masked where the image has no data."""
        return np.ma.MaskedArray(self.classes.take(self.codes), self.codes == NO_CLASS)

    @property
    def fractions(self) -> dict[Any, float]:
        """Each class's share of the pixels that have data."""
        counts = class_counts(self.codes, len(self.classes))
        shares = counts / max(1, counts.sum())
        return dict(zip(self.classes.tolist(), shares.tolist(), strict=True))

    def _repr_html_(self) -> str:
        step = math.ceil(max(self.codes.shape) / _SHOWN_SIDE)
        codes, colors = self.codes[::step, ::step, None], Legend.of(self.classes).colors
        levels = np.nan_to_num(255 * self.confidence[::step, ::step, None]).astype(np.uint8)
        panels = {"Classes": colors[codes[..., 0]], "Confidence (light is sure)": levels}
        pictures = (
            (preview(np.where(codes == NO_CLASS, np.uint8(255), pixels)), title)
            for title, pixels in panels.items()
        )
        legend = (
            (preview(np.tile(color, (16, 48, 1))), f"{name}: {share:.1%}")
            for color, (name, share) in zip(colors, self.fractions.items(), strict=True)
        )
        return notebook.gallery(pictures) + notebook.gallery(legend)


class Windows(NamedTuple):
    """How a model of whole images is applied."""

    window: int | None = None
    step: int | None = None
    sharpen: bool = True


def _classifies_pixels(model: object) -> TypeGuard[PixelModel]:
    return hasattr(model, "network")


def opened(model: AnyModel | PathLike, windows: Windows) -> AnyModel:
    """A model that can segment in this way, from its file if need be."""
    from texloom.models.kinds import load_model

    found: Any = model
    if isinstance(model, str | os.PathLike):
        found = load_model(model, command="segment")
    if _classifies_pixels(found):
        if windows != Windows():
            raise TexloomError(
                "a window, a step and sharpening are for models of whole images; this one "
                "classifies each pixel"
            )
    elif not hasattr(found, "predict_rows"):
        raise TexloomError(
            f"{found!r:.80} cannot segment; `train_segmenter` makes a model that can"
        )
    elif found.resize is not None:
        raise TexloomError(
            "the model resizes each image, so its textures have no scale in a raster's "
            "pixels: train one without resizing"
        )
    return found


def start_imports(model: AnyModel, n_jobs: int | None) -> None:
    """Windows need SciPy, which a second core can import in the time that a picture is decoded."""
    if not _classifies_pixels(model) and thread_count(n_jobs) > 1:
        threading.Thread(target=importlib.import_module, args=["scipy.ndimage"]).start()


@dataclasses.dataclass(frozen=True, eq=False)
class Job:
    segmenter: TileSegmenter
    part: Box
    threads: int
    probabilities: bool

    @classmethod
    def of(
        cls,
        model: AnyModel,
        raster: Raster,
        windows: Windows,
        part: Part | None,
        n_jobs: int | None,
        probabilities: bool = False,
        progress: Progress = silent,
    ) -> Self:
        if _classifies_pixels(model):
            n_jobs = model.n_jobs if n_jobs is None else n_jobs
            return cls.of_segmenter(PixelSegmenter.of(model, raster), part, n_jobs, probabilities)
        from texloom.segmentation.segmenter import Segmenter

        model = cast("Model", model)
        n_jobs = model.descriptor.n_jobs if n_jobs is None else n_jobs
        segmenter = Segmenter(model, raster, *windows, n_jobs, progress)
        return cls.of_segmenter(segmenter, part, n_jobs, probabilities)

    @classmethod
    def of_segmenter(
        cls, segmenter: TileSegmenter, part: Part | None, n_jobs: int | None, probabilities: bool
    ) -> Self:
        box = part_of(segmenter.raster.shape, part)
        return cls(segmenter, box, thread_count(n_jobs), probabilities)

    @contextmanager
    def run(
        self,
        finish: Callable[[Box, TilePrediction], T],
        progress: Progress = silent,
        tiles: list[Box] | None = None,
        *,
        portable: bool = True,
    ) -> Iterator[Iterator[T]]:
        """`finish` of each tile, counted from the part's corner, on the thread that made it."""
        tiles = tiles_of(self.part.shape, self.segmenter.side) if tiles is None else tiles
        workers = max(1, min(self.threads, len(tiles), self.segmenter.most_at_once or self.threads))
        work = functools.partial(self._work, finish, self.threads // workers)
        with (
            one_blas_thread(),
            in_order(work, tiles, workers, progress, "segmenting", portable=portable) as results,
        ):
            yield results
        self.segmenter.warn()

    def collect(self, progress: Progress = silent) -> Segmentation:
        shape, classes = self.part.shape, self.segmenter.classes
        if math.prod(shape) * (len(classes) if self.probabilities else 1) > MAX_PIXELS:
            raise TexloomError(
                f"more than {MAX_PIXELS:,} pixels or probabilities are not kept in memory: choose "
                "a part, or stream them to a file with texloom.maps.write_segmentation"
            )
        codes, confidence = np.empty(shape, np.int32), np.empty(shape, np.float32)
        planes = np.empty((len(classes), *shape), np.float32) if self.probabilities else None
        unfamiliar = pixels = 0.0
        with self.run(lambda *both: both, progress, portable=False) as predictions:
            for tile, found in predictions:
                codes[tile.slices], confidence[tile.slices] = found.codes, found.confidence
                if planes is not None:
                    planes[:, *tile.slices] = found.probabilities
                own = np.count_nonzero(found.codes != NO_CLASS)
                unfamiliar, pixels = unfamiliar + own * found.unfamiliar, pixels + own
        share, shares = (
            float(unfamiliar / max(1, pixels)),
            None if planes is None else np.moveaxis(planes, 0, 2),
        )
        return Segmentation(classes, codes, confidence, share, self.segmenter.exposure, shares)

    def _work(self, finish: Callable[[Box, TilePrediction], T], threads: int, tile: Box) -> T:
        return finish(tile, self.segmenter(self.part.piece(tile), self.probabilities, threads))


def class_counts(codes: Array, classes: int) -> Array:
    if classes <= 8:
        return np.array([np.count_nonzero(codes == code) for code in range(classes)])
    return np.bincount(codes.ravel() + 1, minlength=classes + 1)[1:]
