"""A trained model, applied across a raster."""

import dataclasses
import math
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from texloom._utils.arrays import Array
from texloom._utils.files import PathLike, atomic, refuse_overwriting
from texloom._utils.limits import MAX_PIXELS
from texloom._utils.progress import Progress, silent
from texloom.errors import ImageError, TexloomError
from texloom.features.raster_fit import calibrated
from texloom.features.windows import Part, part_of
from texloom.images import geotiff
from texloom.images.boxes import Box, tiles_of
from texloom.images.image_set import Source
from texloom.images.raster import Raster
from texloom.images.raster_files import open_raster
from texloom.models import Model, load_model
from texloom.parallel.ordered import in_order
from texloom.plugins.resolve import choose_descriptor
from texloom.segmentation.cells import NO_CLASS
from texloom.segmentation.legend import Legend
from texloom.segmentation.preview import Preview
from texloom.segmentation.segmenter import Segmenter, TilePrediction


@dataclasses.dataclass(frozen=True, eq=False)
class Segmentation:
    classes: Array
    """The model's."""
    codes: Array
    """Each pixel's place in `classes`, or −1 where the image has no data."""
    confidence: Array
    """From 0 to 1: the model's in the windows round a pixel, times the class's share there."""

    @property
    def labels(self) -> Array:
        """Each pixel's class, masked where the image has no data."""
        return np.ma.MaskedArray(self.classes[self.codes], self.codes == NO_CLASS)


class Area(NamedTuple):
    value: int
    name: str
    pixels: int


class Files(NamedTuple):
    """What `write_segmentation` writes."""

    classes: Path
    confidence: Path
    preview: Path
    categories: Path

    @classmethod
    def beside(cls, output: PathLike) -> "Files":
        geotiff.check_output(output)
        path = Path(output)
        others = (path.with_suffix(end) for end in (".confidence.tif", ".preview.png"))
        return cls(path, *others, Path(f"{path}.aux.xml"))  # type: ignore[call-arg]


def segment(
    model: Model | PathLike,
    image: Source,
    *,
    window: int | None = None,
    step: int | None = None,
    part: Part | None = None,
    sharpen: bool = True,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """Give every pixel of an image one of a model's classes.

    Parameters
    ----------
    window
        The side of the windows that the model judges. By default, that of its training images.
    step
        The pixels between those windows; by default a quarter of their side. The result has the
        image's own pixels whatever it is.
    part
        Segment only this rectangle: left, top, width and height.
    sharpen
        Whether to redraw the borders between regions with small windows.
    """
    with open_raster(image) as raster:
        job = _Job(model, raster, window, step, part, sharpen, n_jobs, progress)
        if math.prod(job.shape) > MAX_PIXELS:
            raise TexloomError(
                f"more than {MAX_PIXELS:,} pixels are not segmented in memory: choose a part, or "
                "stream them to a file with texloom.maps.write_segmentation"
            )
        codes, confidence = np.empty(job.shape, np.int32), np.empty(job.shape, np.float32)
        with job.run() as predictions:
            for tile, prediction in predictions:
                codes[tile.slices], confidence[tile.slices] = (
                    prediction.codes,
                    prediction.confidence,
                )
    return Segmentation(job.segmenter.model.classes, codes, confidence)


def write_segmentation(
    model: Model | PathLike,
    image: Source,
    output: PathLike,
    *,
    window: int | None = None,
    step: int | None = None,
    part: Part | None = None,
    sharpen: bool = True,
    n_jobs: int | None = None,
    progress: Progress = silent,
    announce: Callable[[str], object] | None = None,
) -> list[Area]:
    """Stream what `segment` gives into the `Files` beside `output`, and return the classes' areas.

    `announce` is told the files' size before the work starts.
    """
    files = Files.beside(output)
    inputs = [given for given in (model, image) if isinstance(given, str | os.PathLike)]
    with open_raster(image) as raster, ExitStack() as stack:
        for file in files:
            refuse_overwriting(file, [*inputs, *raster.files])
        job = _Job(model, raster, window, step, part, sharpen, n_jobs, progress)
        legend, (height, width) = Legend.of(job.segmenter.model.classes), job.shape
        georeference = raster.georeference and raster.georeference.of_cells(
            job.part.y, job.part.x, 1
        )
        side = job.segmenter.side
        percents = geotiff.Layout(
            job.shape, ["confidence (%)"], np.dtype("u1"), 255, side, georeference
        )
        classes = dataclasses.replace(
            percents,
            names=["class"],
            dtype=legend.values.dtype,
            nodata=legend.nodata,
            metadata={f"CLASS_{value}": name for value, name in legend.by_value().items()},
            palette=legend.palette(),
        )
        geotiff.require_room(output, classes.size + 2 * percents.size, "choose a part")
        if announce:
            size = geotiff.in_units(classes.size + percents.size)
            announce(f"{width:,} × {height:,} pixels of class and confidence: up to {size}")

        # Drafts take their names in reverse order, so the classes appear only when all is there.
        written, confidence, picture, categories = (stack.enter_context(atomic(f)) for f in files)
        spool = stack.enter_context(tempfile.TemporaryFile(dir=written.parent))
        preview, lengths = Preview(job.shape, legend), []
        values = np.append(legend.values, legend.nodata)

        def encoded(predictions: Iterator[tuple[Box, TilePrediction]]) -> Iterator[bytes]:
            for tile, prediction in predictions:
                preview.add(tile, prediction)
                percent = np.where(
                    prediction.codes == NO_CLASS, 255, np.rint(100 * prediction.confidence)
                )
                lengths.append(spool.write(percents.encode(percent)))
                yield classes.encode(values[prediction.codes])

        with job.run() as predictions:
            classes.write(written, encoded(predictions))
        if not preview.counts.any():
            raise ImageError("nothing to measure: too few of its pixels have data", raster.name)
        spool.seek(0)
        percents.write(confidence, map(spool.read, lengths))
        preview.save(picture)
        categories.write_bytes(legend.categories())
        geotiff.drop_sidecars(files.classes, files.confidence)
    return list(map(Area, legend.values.tolist(), legend.names, preview.counts.tolist()))


class _Job:
    def __init__(
        self,
        model: Model | PathLike,
        raster: Raster,
        window: int | None,
        step: int | None,
        part: Part | None,
        sharpen: bool,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        model = model if isinstance(model, Model) else load_model(model, command="segment")
        if model.resize is not None:
            raise TexloomError(
                "the model resizes each image, so its textures have no scale in a raster's "
                "pixels: train one without resizing"
            )
        self.part = part_of(raster.shape, part)
        self.shape, self._progress = self.part.shape, progress
        chosen = choose_descriptor(model.descriptor, n_jobs, masked=False)
        ready, self._threads = calibrated(chosen, raster, progress), chosen.threads
        self.segmenter = Segmenter(model, ready, raster, window, step, sharpen)

    @contextmanager
    def run(self) -> Iterator[Iterator[tuple[Box, TilePrediction]]]:
        def work(tile: Box) -> tuple[Box, TilePrediction]:
            return tile, self.segmenter(self.part.piece(tile))

        tiles = tiles_of(self.shape, self.segmenter.side)
        with (
            threadpool_limits(1),
            in_order(work, tiles, self._threads, self._progress, "segmenting") as predictions,
        ):
            yield predictions
        self.segmenter.windows.warn()
